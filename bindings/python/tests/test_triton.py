import importlib
import os
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import warpline

triton = (importlib.import_module if os.environ.get("CI") == "true" else pytest.importorskip)("triton")
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice

import warpline.triton

PACKAGE = Path(__file__).resolve().parents[1]
portable = pytest.mark.parametrize("device", ["interp", "vulkan", "webgpu"], indirect=True)
random = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    yield
    warpline.triton.disable()


@triton.jit
def scale(x, out, n, factor, x_stride, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + i, tl.load(x + i * x_stride, i < n) * factor, i < n)


@triton.jit
def gelu_rows(x, out, n, B: tl.constexpr):
    column = tl.arange(0, B)
    v = tl.load(x + tl.program_id(0) * n + column, column < n, other=0.0)
    tl.store(out + tl.program_id(0), tl.sum(v * (1 + libdevice.erf(v * 0.70710678)) / 2))


@triton.jit
def product(a, b, c, N: tl.constexpr):
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


@portable
def test_reductions_math_and_matrices(device):
    import math

    warpline.triton.enable(device)
    x, sums = random.standard_normal((3, 200), "f4"), np.zeros(3, "f4")
    gelu_rows[(3,)](x, sums, 200, B=256)
    np.testing.assert_allclose(sums, (x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2).sum(1), rtol=1e-5)
    a, b = random.integers(-4, 5, (2, 32, 32)).astype("f2")
    c = np.zeros((32, 32), "f4")
    product[(1,)](a, b, c, N=32)
    assert np.array_equal(c, a @ b)


@portable
def test_views_keep_their_strides_alignment_and_overlap(device):
    warpline.triton.enable(device)
    grid = np.arange(64, dtype="f4").reshape(8, 8)
    expected = grid.copy()
    expected[7, 1:7] = expected[:6, 3] * 2
    scale[(1,)](grid[:6, 3], grid[7, 1:], 6, np.float32(2), x_stride=8, B=128)
    assert np.array_equal(grid, expected)
    expected[0, 4:] = expected[0, :4] * 3
    scale[(1,)](grid, grid[0, 4:], 4, 3.0, 1, B=128)
    assert np.array_equal(grid, expected)


@portable
def test_arrays_on_the_device(device):
    opened = warpline.triton.enable(device)
    x, out = opened.array(np.arange(1025, dtype="f4")), opened.zeros(1024)
    for start in (0, 1):
        scale[lambda meta: (triton.cdiv(meta["out"].size, meta["B"]),)](x[start:], out, 1024, 2.0, 1, B=512)
        assert np.array_equal(out.numpy(), np.arange(start, 1024 + start) * 2)


def test_a_cpu_tensor_is_known_by_its_methods():
    def tensor(array, kind="cpu"):
        return SimpleNamespace(
            data_ptr=lambda: array.ctypes.data,
            element_size=lambda: 4,
            stride=lambda: (1,),
            shape=array.shape,
            dtype="torch.float32",
            device=SimpleNamespace(type=kind),
        )

    warpline.triton.enable("interp")
    x, out = np.arange(4, dtype="f4"), np.zeros(4, "f4")
    scale[(1,)](tensor(x), tensor(out), 4, 2.0, 1, B=128)
    assert out.tolist() == [0, 2, 4, 6]
    with pytest.raises(TypeError, match="CPU tensor"):
        scale[(1,)](tensor(x, "cuda"), out, 4, 2.0, 1, B=128)


def test_a_failed_launch_leaves_the_arrays():
    warpline.triton.enable("interp")
    x, out = np.ones(4, "f4"), np.zeros(8, "f4")
    with pytest.raises(warpline.Error) as caught:
        scale[(1,)](x, out, 8, 2.0, 1, B=128)
    place = caught.value.diagnostics[0].place
    assert "tl.load(x + i * x_stride" in Path(place.file).read_text().splitlines()[place.line - 1]
    with pytest.raises(ValueError, match="negative stride"):
        scale[(1,)](x[::-1], out, 4, 2.0, -1, B=128)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        scale[(1,)](x, out, 4, 2.0, 1, B=128)
    assert not out.any()


@triton.jit
def checked(x):
    v = tl.load(x)
    tl.device_print("value", v)
    tl.device_assert(v < 10, "too large")


@portable
def test_prints_and_assertions(device, capsys):
    warpline.triton.enable(device)
    checked[(1,)](np.array([7], "i4"), num_warps=1, debug=True)
    assert "value: 7" in capsys.readouterr().out
    with pytest.raises(warpline.Error, match="too large"):
        checked[(1,)](np.array([12], "i4"), num_warps=1, debug=True)


@triton.autotune([triton.Config({"N": 128}), triton.Config({"N": 32})], key=[], reset_to_zero=["total"], restore_value=["x"])
@triton.jit
def transposed_total(x, total, N: tl.constexpr):
    row, column = tl.arange(0, N)[:, None], tl.arange(0, N)[None, :]
    inside = (row < 32) & (column < 32)
    tile = tl.load(x + row * 32 + column, inside, other=0.0)
    tl.atomic_add(total, tl.sum(tl.dot(tile, tile)))
    tl.debug_barrier()
    tl.store(x + row * 32 + column, tile + 1, inside)


@pytest.mark.parametrize("device", ["vulkan"], indirect=True)
def test_the_autotuner_passes_over_tiles_that_do_not_fit(device):
    opened = warpline.triton.enable(device)
    x, total = opened.array(np.ones(1024, "f4")), np.zeros(1, "f4")
    transposed_total[(1,)](x, total)
    assert transposed_total.best_config.kwargs == {"N": 32}
    assert total[0] == 32**3 and (x.numpy() == 2).all()


def test_the_cache_keeps_the_compilers_apart():
    def ptx():
        signature = {"x": "*fp32", "out": "*fp32", "n": "i32", "B": "constexpr"}
        kernel = triton.compile(triton.compiler.ASTSource(gelu_rows, signature, {"B": 256}), GPUTarget("cuda", 90, 32))
        assert kernel.name == "gelu_rows" and kernel.asm["cubin"].startswith(b"\x7fELF") and ".loc" in kernel.asm["ptx"]
        return kernel.asm["ptx"]

    stock = ptx()
    assert warpline.triton.enable() is None
    ours = ptx()
    warpline.triton.disable()
    assert "Generated by LLVM" in stock and "Generated by LLVM" not in ours
    assert ptx() == stock


def test_another_version_is_refused(monkeypatch):
    monkeypatch.setattr(triton, "__version__", "3.2.0")
    with pytest.raises(RuntimeError, match=r"serves Triton 3\.6, but 3\.2\.0"):
        warpline.triton.enable("interp")


@pytest.mark.parametrize("device", ["vulkan"], indirect=True)
def test_the_example(device, tmp_path):
    example = runpy.run_path(str(PACKAGE / "examples/with_triton.py"))
    example["main"](device, tmp_path / "set.pgm")
    picture = np.frombuffer((tmp_path / "set.pgm").read_bytes()[-600 * 480 :], np.uint8).reshape(480, 600)
    assert picture[240, 440] == 0 and picture[240, 530] > 0


@pytest.mark.parametrize("device", ["vulkan"], indirect=True)
def test_the_manual(device, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (PACKAGE.parents[1] / "docs/triton.md").read_text(), re.DOTALL)
    (tmp_path / "manual.py").write_text("\n".join(block for block in blocks if "torch" not in block))
    assert runpy.run_path(str(tmp_path / "manual.py"))["total"].numpy().tolist() == [1, 2, 3, 4]
