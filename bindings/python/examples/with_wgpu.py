"""Compiles a kernel to WGSL, and launches it with the `wgpu` package from the reflection alone."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import wgpu

import warpline

# Each array is copied to a buffer of its own, which gets a new tag.
TAGS = cycle(range(0x3000, 0x4000))


def contents_of_bindings(kernel: dict[str, Any], args: list[Any]) -> list[bytearray]:
    """The bytes of each binding, for arguments that are arrays and NumPy scalars."""
    contents = [bytearray(binding["min_size"]) for binding in kernel["bindings"]]
    roles = [binding["role"] for binding in kernel["bindings"]]

    def write(binding: int, offset: int, data: bytes) -> None:
        contents[binding][offset : offset + len(data)] = data

    for param, arg in zip(kernel["params"], args, strict=True):
        as_data = arg
        if isinstance(arg, np.ndarray):
            as_data = np.uint64(next(TAGS) << 32)
            for address in param["addresses"]:
                write(address["binding"], 0, arg.tobytes())
        if param["uniform_offset"] is not None:
            write(roles.index("uniforms"), param["uniform_offset"], as_data.tobytes())
    for placed in kernel["state"]["globals"] if kernel["state"] else []:
        write(roles.index("state"), placed["offset"], bytes(placed["initial"]))
    return [data + bytes(-len(data) % binding["stride"]) for data, binding in zip(contents, kernel["bindings"])]


def launch(device: Any, artifact: warpline.Artifact, groups: int, args: list[Any]) -> str:
    """Runs the artifact's first kernel, updates the arrays, and gives what it printed."""
    kernel = artifact.reflection["kernels"][0]
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_SRC
    buffers = [device.create_buffer_with_data(data=data, usage=usage) for data in contents_of_bindings(kernel, args)]
    shader = device.create_shader_module(code=artifact.text)
    stage = {"module": shader, "entry_point": kernel["entry_point"]}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entries = [{"binding": it["binding"], "resource": {"buffer": at}} for it, at in zip(kernel["bindings"], buffers)]

    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries))
    compute.dispatch_workgroups(groups)
    compute.end()
    device.queue.submit([encoder.finish()])

    printed = ""
    for binding, buffer in zip(kernel["bindings"], buffers):
        if binding["role"] == "state":
            printed = artifact.read_state(kernel["name"], device.queue.read_buffer(buffer))
    for param, arg in zip(kernel["params"], args):
        for address in param["addresses"] if isinstance(arg, np.ndarray) else []:
            if not kernel["bindings"][address["binding"]]["read_only"]:
                arg.flat = np.frombuffer(device.queue.read_buffer(buffers[address["binding"]]), arg.dtype, arg.size)
    return printed


def main() -> None:
    examples = Path(__file__).resolve().parents[3] / "examples"
    device = wgpu.gpu.request_adapter_sync().request_device_sync()

    n = 1000
    x, y = np.arange(n, dtype="f4"), np.ones(n, "f4")
    saxpy = warpline.compile(examples / "saxpy.wir", "wgsl", workgroup_size=64)
    launch(device, saxpy, (n + 63) // 64, [np.int32(n), np.float32(2), x, y])
    np.testing.assert_array_equal(y, 2 * x + 1)
    print("wgpu computed", y[:4])

    squares = warpline.compile(examples / "squares.wir", "wgsl", workgroup_size=4)
    print(launch(device, squares, 1, []), end="")


if __name__ == "__main__":
    main()
