"""Turns Warpline on in every process of a run of numba-cuda's tests, those that the tests start included."""

import os

if (device := os.environ.get("WARPLINE_NUMBA_DEVICE")) and not os.environ.get("NUMBA_ENABLE_CUDASIM"):
    import warpline.numba

    warpline.numba.enable(device)  # type: ignore[arg-type]
