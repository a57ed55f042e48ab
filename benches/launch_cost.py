"""What a launch from Python costs, beside wgpu-py's and CuPy's on the same device; and whether launches and loads leak.

usage: launch_cost.py [--leaks] [DEVICE...]

The kernel does next to nothing, whatever its arrays' size, so the time is that of launching it: of a thousand launches
and the wait for them, the best of several rounds. wgpu-py is given a pipeline and a bind group that are already made.
"""

import gc
import resource
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import warpline

SAXPY = Path(__file__).resolve().parents[1] / "examples" / "saxpy.wir"
ELEMENTS = (64, 1 << 24)
LAUNCHES, ROUNDS = 1000, 7

Launcher = tuple[Callable[[], object], Callable[[], object]]
"""What launches once, and what waits."""


def ours(kind: Any, elements: int) -> Launcher:
    device = warpline.Device(kind)
    saxpy, x, y = device.load(SAXPY).kernel(), device.zeros(elements), device.zeros(elements)
    return lambda: saxpy([1, 2.0, x, y], grid=1, block=64), device.synchronize


def with_cupy(elements: int) -> Launcher:
    import cupy

    source = """extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }"""
    saxpy, n, a = cupy.RawKernel(source, "saxpy"), np.int32(1), np.float32(2)
    x, y = cupy.zeros(elements, "f4"), cupy.zeros(elements, "f4")
    return lambda: saxpy((1,), (64,), (n, a, x, y)), cupy.cuda.Stream.null.synchronize


def with_wgpu(elements: int) -> Launcher:
    import wgpu

    device = wgpu.gpu.request_adapter_sync(power_preference="high-performance").request_device_sync()
    artifact = warpline.compile(SAXPY, "wgsl", workgroup_size=64)
    stage = {"module": device.create_shader_module(code=artifact.text), "entry_point": "saxpy"}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
    buffers = [device.create_buffer(size=size, usage=usage) for size in (4 * elements, 4 * elements, 16)]
    device.queue.write_buffer(buffers[2], 0, np.int32(1).tobytes() + np.float32(2).tobytes())
    entries = [{"binding": binding, "resource": {"buffer": buffer}} for binding, buffer in enumerate(buffers)]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def launch() -> None:
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, group)
        compute.dispatch_workgroups(1)
        compute.end()
        device.queue.submit([encoder.finish()])

    return launch, lambda: device.queue.read_buffer(buffers[1], 0, 4)


def microseconds(*launchers: Launcher) -> list[float]:
    """They take turns, so that each meets the same state of the machine."""
    best = [float("inf")] * len(launchers)
    for _ in range(ROUNDS):
        for position, (launch, wait) in enumerate(launchers):
            start = time.perf_counter()
            for _ in range(LAUNCHES):
                launch()
            wait()
            best[position] = min(best[position], (time.perf_counter() - start) / LAUNCHES * 1e6)
    return best


def compare(kind: str) -> None:
    library, theirs = ("cupy", with_cupy) if kind == "cuda" else ("wgpu", with_wgpu)
    others = [theirs] if kind != "interp" and find_spec(library) else []
    for elements in ELEMENTS:
        own, *rest = microseconds(ours(kind, elements), *(other(elements) for other in others))
        print(f"{kind:8}{4 * elements:>10} bytes {own:8.1f} us", *(f"{library} {it:.1f} us" for it in rest), sep="   ")


def resident_kilobytes() -> int:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() >> 10


def find_leaks(kind: Any) -> None:
    device, source = warpline.Device(kind), warpline.Source(SAXPY.name, SAXPY.read_text())
    saxpy, x = device.load(source).kernel(), device.zeros(64)
    actions: list[tuple[str, int, Callable[[], object]]] = [
        ("launches", 100_000, lambda: saxpy([1, 2.0, x, device.zeros(64)], grid=1, block=1)),
        ("loads", 10_000, lambda: device.load(source).kernel()([1, 2.0, x, x], grid=1, block=1)),
    ]
    for name, count, action in actions:
        sizes = []
        # The first rounds fill the queue and the allocators' pools.
        for repeats in (count // 5, count):
            for _ in range(repeats):
                action()
            device.synchronize()
            sizes.append(resident_kilobytes())
        print(f"{kind:8}{count:>10} {name:9} {sizes[1] - sizes[0]:+} KiB of {sizes[0]}")


def main() -> None:
    kinds = [word for word in sys.argv[1:] if word != "--leaks"] or list(warpline.devices())
    for kind in kinds:
        (find_leaks if "--leaks" in sys.argv else compare)(kind)


if __name__ == "__main__":
    main()
