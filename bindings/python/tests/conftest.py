import os

import pytest

import warpline


@pytest.fixture(params=["interp", "vulkan", "webgpu", "cuda"])
def device(request: pytest.FixtureRequest) -> str:
    """Each device that is here. CI must have all but CUDA."""
    if request.param not in warpline.devices():
        is_required = os.environ.get("CI") == "true" and request.param != "cuda"
        (pytest.fail if is_required else pytest.skip)(f"found no {request.param} device")
    return request.param
