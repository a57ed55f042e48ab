import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import warpline

PACKAGE = Path(__file__).resolve().parents[1]


def example(name):
    return runpy.run_path(str(PACKAGE / "examples" / name))


@pytest.mark.parametrize("device", ["webgpu"], indirect=True)
def test_wgpu(device, capsys):
    example("with_wgpu.py")["main"]()
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "wgpu computed [1. 3. 5. 7.]" and "3 squared is 9" in lines


def test_the_kernel_that_cupy_gets():
    x, y = np.arange(4, dtype="f4"), np.ones(4, "f4")
    warpline.run(example("with_cupy.py")["saxpy"](), [3, 2.0, x, y], grid=2, block=2)
    assert y.tolist() == [1, 3, 5, 1]


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_cupy(device, capsys):
    pytest.importorskip("cupy")
    example("with_cupy.py")["main"]()
    assert capsys.readouterr().out == "CuPy computed [1. 3. 5. 7.]\n"


def test_the_manual(monkeypatch):
    root = PACKAGE.parents[1]
    monkeypatch.chdir(root)
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})  # noqa: S102
