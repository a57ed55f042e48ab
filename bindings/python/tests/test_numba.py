"""The Numba adaptor. scripts/bindings runs this with the Python that has numba-cuda."""

import importlib.metadata
import inspect
import math
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba import cuda
from numba.cuda.cudadrv import nvvm
from numba.cuda.cudadrv.error import CudaDriverError

import warpline
import warpline.numba

PACKAGE = Path(__file__).resolve().parents[1]
pytestmark = pytest.mark.filterwarnings("ignore:Grid size", "ignore:Host array")
on_the_interpreter = pytest.mark.parametrize("device", ["interp"], indirect=True)


@pytest.fixture(autouse=True)
def without_libnvvm(monkeypatch):
    monkeypatch.setattr(nvvm, "CompilationUnit", lambda _: pytest.fail("libNVVM was used"))
    yield
    warpline.numba.disable()


@pytest.fixture
def enabled(device):
    warpline.numba.enable(device)
    return device


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.py_func)
    return first + next(position for position, line in enumerate(lines) if text in line)


def test_arrays_views_and_scalars(enabled):
    @cuda.jit
    def axpy(a, x, y, negate, pair):
        row, column = cuda.grid(2)
        if row < y.shape[0] and column < y.shape[1]:
            y[row, column] += (-a if negate else a) * x[row, column] + pair[0] * pair[1].imag

    x, y = np.arange(48, dtype="f4").reshape(6, 8), np.ones((3, 4), "f8", order="F")
    on_device = cuda.to_device(x)
    axpy[(1, 1), (4, 4)](np.float32(2), on_device[5::-2, 1:5], y, True, (np.int8(-3), 2j))
    assert np.array_equal(y, 1 - 2 * x[5::-2, 1:5] - 6)

    copy = cuda.device_array_like(x)
    copy.copy_to_device(on_device)
    copy[1, 2:4] = 9
    x[1, 2:4] = 9
    assert np.array_equal(copy.copy_to_host(), x) and copy[2, 3] == 19


def test_shared_memory_warps_and_atomics(enabled):
    @cuda.jit(device=True)
    def warp_sum(value):
        for distance in (16, 8, 4, 2, 1):
            value += cuda.shfl_xor_sync(0xFFFFFFFF, value, distance)
        return value

    @cuda.jit
    def statistics(x, totals):
        tile, i = cuda.shared.array(0, np.float32), cuda.threadIdx.x
        tile[i] = x[cuda.grid(1)]
        cuda.syncthreads()
        total = warp_sum(tile[63 - i])
        if cuda.laneid == 0:
            cuda.atomic.sub(totals, 0, total)
        cuda.atomic.max(totals, 1, tile[i])
        cuda.atomic.min(totals, 2, tile[i])
        cuda.atomic.nanmin(totals, 3, tile[i])

    totals = np.array([0, 0, np.nan, np.nan], "f4")
    statistics[2, 64, 0, 256](np.arange(128, dtype="f4") + 1, totals)
    np.testing.assert_array_equal(totals, [-128 * 129 / 2, 128, np.nan, 1])


def test_linked_cuda_sources(enabled):
    source = 'extern "C" __device__ int twice(int* result, int x) { *result = 2 * x; return 0; }'
    twice = cuda.declare_device("twice", "int32(int32)", link=cuda.CUSource(source))

    @cuda.jit
    def kernel(halves, numbers):
        halves[0] = cuda.fp16.hsqrt(halves[0] * halves[1])
        numbers.reshape(2, 2)[1, 1] = twice(numbers[1])

    halves, numbers = np.array([2, 8], "f2"), np.arange(4, dtype="i4")
    kernel[1, 1](halves, numbers)
    assert halves[0] == 4 and numbers[3] == 2


def test_exceptions(enabled):
    @cuda.jit(debug=True, opt=False)
    def check(x):
        if x[cuda.grid(1)] < 0:
            raise ValueError("negative")

    for _ in range(2):
        with pytest.raises(ValueError, match=r"tid=\[0, 0, 1\] ctaid=\[0, 0, 1\]: negative"):
            check[2, 2](np.array([1, 1, 1, -1]))
        check[2, 2](np.ones(4, int))


def test_print(enabled, capfd):
    @cuda.jit
    def greet(x):
        print("thread", cuda.grid(1), x, x > 1)

    greet[1, 1](2.5)
    cuda.synchronize()
    assert capfd.readouterr().out == "thread 0 2.500000 True\n"


def test_streams_events_and_forall(enabled):
    @cuda.jit
    def fill(x):
        i = cuda.grid(1)
        if i < x.size:
            x[i] = i

    stream, start, end = cuda.stream(), cuda.event(), cuda.event()
    x, pinned = cuda.device_array(2000, np.int32, stream=stream), cuda.pinned_array(2000, np.int32)
    start.record(stream)
    fill.forall(x.size, stream=stream)(x)
    end.record(stream)
    x.copy_to_host(pinned, stream)
    stream.synchronize()
    assert pinned.tolist() == list(range(2000)) and cuda.event_elapsed_time(start, end) > 0


def test_captured_arrays(enabled):
    table = cuda.to_device(np.arange(4) * 3)

    @cuda.jit
    def look_up(x):
        x[0] = table[x[0]]

    x = np.array([2])
    if enabled == "webgpu":
        with pytest.raises(NotImplementedError, match="pass it as an argument"):
            look_up[1, 1](x)
    else:
        look_up[1, 1](x)
        assert x[0] == 6


def test_the_example(enabled, tmp_path):
    runpy.run_path(str(PACKAGE / "examples/with_numba.py"))["main"](enabled, tmp_path / "newton.ppm", 24)
    header, pixels = (tmp_path / "newton.ppm").read_bytes().split(b"\n", 1)
    image = np.frombuffer(pixels, np.uint8).reshape(24, 24, 3)
    roots = [image[12 + round(8 * math.sin(t)), 12 + round(8 * math.cos(t))] for t in np.arange(3) * 2 * math.pi / 3]
    assert header == b"P6 24 24 255" and np.argmax(roots, 1).tolist() == [0, 1, 2]


@on_the_interpreter
def test_a_fault_names_its_line(enabled):
    @cuda.jit(device=True)
    def following(x, i):
        return x[i + 1]

    @cuda.jit
    def shift(x, y):
        y[cuda.grid(1)] = following(x, cuda.grid(1))

    with pytest.raises(warpline.Error, match="out-of-bounds read") as raised:
        shift[1, 4](np.zeros(4), np.zeros(4))
    [fault] = raised.value.diagnostics
    assert (fault.place.file, fault.place.line) == (__file__, line_of(following, "return"))
    assert f"{__file__}:{line_of(shift, 'following(')}" in fault.text


@on_the_interpreter
def test_a_race_names_its_lines(enabled):
    @cuda.jit
    def reverse(x):
        tile, i = cuda.shared.array(64, np.int64), cuda.threadIdx.x
        tile[i] = x[i]
        x[i] = tile[63 - i]

    @cuda.jit
    def count(total):
        total[0] += 1

    with pytest.raises(warpline.Error, match="race") as raised:
        reverse[1, 64](np.arange(64))
    assert all(f"{__file__}:{line_of(reverse, text)}" in str(raised.value) for text in ["tile[i] =", "tile[63"])
    with pytest.warns(RuntimeWarning, match=rf"test_numba.py:{line_of(count, '+=')}\b.*race"):
        count[2, 1](np.zeros(1))


@on_the_interpreter
def test_grid_groups_and_managed_memory(enabled):
    @cuda.jit
    def rotate(x):
        i = cuda.grid(1)
        for _ in range(2):
            following = x[(i + 1) % x.size]
            cuda.cg.this_grid().sync()
            x[i] = following
            cuda.cg.this_grid().sync()

    x = cuda.managed_array(6, np.int32)
    x[:] = range(6)
    rotate[3, 2](x)
    assert x.tolist() == [2, 3, 4, 5, 0, 1]


@pytest.mark.parametrize("device", ["vulkan"], indirect=True)
def test_arrays_stay_with_their_device(enabled):
    x = cuda.to_device(np.arange(3))
    warpline.numba.enable("interp")
    for use in (x.copy_to_host, lambda: cuda.jit(lambda x: None)[1, 1](x)):
        with pytest.raises(CudaDriverError, match="another device"):
            use()
    warpline.numba.enable(enabled)
    assert x.copy_to_host().tolist() == [0, 1, 2]


def divide(x):
    x[0] = x[1] * x[2] + x[3] / x[4]


def test_the_options_reach_the_ptx():
    def ptx(**options):
        return cuda.compile_ptx(divide, "void(float32[::1])", cc=(8, 0), **options)[0]

    warpline.numba.enable("cuda")
    plain = ptx(launch_bounds=64)
    # With no rounding named, ptxas may fuse the product.
    assert all(part in plain for part in [".target sm_80", "mul.f32", "div.rn.f32", ".maxntid 64"])
    assert ".loc" not in plain and re.search(r"(div|rcp)\.approx\.ftz\.f32", ptx(fastmath=True))
    assert re.search(rf"\.loc\s+\d+ {divide.__code__.co_firstlineno + 1}\b", ptx(lineinfo=True))
    with pytest.raises(NotImplementedError, match="only libNVVM writes LTO-IR"):
        cuda.compile(divide, "void(float32[::1])", cc=(8, 0), output="ltoir")


@pytest.mark.parametrize("device", ["vulkan"], indirect=True)
def test_the_cache_keeps_compilers_apart(device, tmp_path):
    script = tmp_path / "cached.py"
    script.write_text("""
import numpy, warpline.numba
from numba import cuda

def increment(x):
    x[0] += 1

for device in ["interp", "vulkan", "interp"]:
    warpline.numba.enable(device)
    kernel, x = cuda.jit(cache=True)(increment), numpy.ones(1)
    kernel[1, 1](x)
    print(int(x[0]), len(kernel.stats.cache_hits), "warpline" in kernel.targetctx.codegen().magic_tuple())
""")
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True, check=False)
    assert done.stdout.splitlines() == ["2 0 True", "2 0 True", "2 1 True"], done.stderr


def test_disable_and_refusals(monkeypatch):
    def replaceable():
        return dict(vars(cuda.codegen.CUDACodeLibrary)), dict(vars(cuda.cudadrv.driver)), cuda.cudadrv.devices._runtime

    before = replaceable()
    warpline.numba.enable("interp")
    assert cuda.is_available() and replaceable() != before
    warpline.numba.enable("cuda")
    warpline.numba.disable()
    with pytest.raises(ValueError, match="no device 'metal'"):
        warpline.numba.enable("metal")
    monkeypatch.setattr(importlib.metadata, "version", lambda _: "0.22.1")
    with pytest.raises(ImportError, match=r"cannot serve numba-cuda 0\.22\.1"):
        warpline.numba.enable("interp")
    assert replaceable() == before


@pytest.mark.parametrize("device", ["vulkan"], indirect=True)
def test_the_manual(device):
    blocks = re.findall(r"```python\n(.*?)```", (PACKAGE.parents[1] / "docs/numba.md").read_text(), re.DOTALL)
    names = {"__name__": __name__}
    exec("\n".join(blocks), names)  # noqa: S102
    assert names["shift"].signatures
