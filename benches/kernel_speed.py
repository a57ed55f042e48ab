#!/usr/bin/env python3
"""Times each kernel that has a `// bench:` line on CUDA, as Warpline and as NVRTC compile it, and compares results.

Warpline gets clang's unoptimised IR. Ratios are time over NVRTC's: lower is better.
Compiling needs clang; timing needs an NVIDIA GPU, CuPy and cuda-bindings. To do them on different machines, use
--compile-to on one and --ptx on the other.
"""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [ROOT / "tests/cases", ROOT / "benches/kernels"]
INCLUDE = ROOT / "tests/cases/include"
CLANG_FLAGS = ["-std=c++20", "-w", "-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "--cuda-feature=+ptx80", "-nocudainc", "-nocudalib", "-fgpu-rdc", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]
BENCH_LINE = re.compile(r"^// bench: (.*)$", re.MULTILINE)
ROUNDS = 21


@dataclass
class Launch:
    """What a `// bench:` line states."""

    grid: int | tuple[int, ...]
    block: int | tuple[int, ...]
    args: tuple[Any, ...]
    shared: int = 0
    globals: dict[str, np.ndarray] = field(default_factory=dict)
    tolerance: float = 2e-4
    twin: str = ""  # For a coroutine, which NVRTC lacks: the case that does the same without one.


def read_launch(source: Path) -> Launch:
    rng = np.random.default_rng(1)
    vocabulary = {
        "launch": lambda grid, block, *args, **rest: Launch(grid, block, args, **rest),
        "floats": lambda n, low=-1, high=1: rng.random(n, "f4") * np.float32(high - low) + np.float32(low),
        "words": lambda n: rng.integers(0, 1 << 32, n, "u4"),
        "octets": lambda n: rng.integers(0, 256, n, "u1"),
        "below": lambda n, limit: rng.integers(0, limit, n, "i4"),
        "offsets": lambda n, total: np.r_[0, np.sort(rng.integers(0, total, n - 1)), total].astype("i4"),
        "zeros": lambda n, dtype="f4": np.zeros(n, dtype),
        "struct": lambda *parts: np.void(b"".join(part.tobytes() for part in parts)),
        "array": np.array,
        "i32": np.int32,
        "u64": np.uint64,
        "f32": np.float32,
    }
    return eval(BENCH_LINE.findall(source.read_text())[0], vocabulary)


def read_twin(source: Path) -> str:
    """The launch's `twin`, without making its buffers."""
    return "".join(re.findall(r'^// bench: .*twin="(\w+)"', source.read_text(), re.MULTILINE))


def bench_sources(only: str) -> list[Path]:
    sources = [source for folder in FOLDERS for source in sorted(folder.glob("*.cu"))]
    return [source for source in sources if re.search(only, source.stem) and BENCH_LINE.search(source.read_text())]


def emit_llvm_ir(source: Path, folder: Path, clang: str) -> Path:
    ir = folder / f"{source.stem}.ll"
    subprocess.run([clang, *CLANG_FLAGS, "-I", INCLUDE, source, "-o", ir], check=True)
    return ir


def compile_with_warpline(source: Path, folder: Path, options: argparse.Namespace) -> None:
    ir = emit_llvm_ir(source, folder, options.clang)
    subprocess.run([options.warpline, "compile", ir, "--target", "ptx", "-o", ir.with_suffix(".ptx")], check=True)


def compile_with_nvrtc(source: Path) -> bytes:
    import cupy
    from cuda.bindings import nvrtc

    _, program = nvrtc.nvrtcCreateProgram(source.read_bytes(), source.name.encode(), 0, [], [])
    flags = [f"-arch=sm_{cupy.cuda.Device().compute_capability}", "-std=c++20", f"-I{INCLUDE}"]
    if nvrtc.nvrtcCompileProgram(program, len(flags), [flag.encode() for flag in flags])[0]:
        sys.exit(f"NVRTC cannot compile {source}")
    cubin = b" " * nvrtc.nvrtcGetCUBINSize(program)[1]
    nvrtc.nvrtcGetCUBIN(program, cubin)
    return cubin


class Run:
    """One build of a kernel, with buffers of its own."""

    def __init__(self, image: bytes, kernel: str, launch: Launch) -> None:
        import cupy

        self.module = cupy.cuda.function.Module()
        start = time.perf_counter()
        self.module.load(image)
        self.function = self.module.get_function(kernel)
        self.load_milliseconds = (time.perf_counter() - start) * 1e3
        for name, value in launch.globals.items():
            cupy.cuda.runtime.memcpy(self.module.get_global_var(name), value.ctypes.data, value.nbytes, 1)

        def to_device(arg: Any) -> Any:
            if isinstance(arg, np.void):
                return np.frombuffer(arg.tobytes(), [("bytes", "u1", arg.nbytes)])
            return cupy.asarray(arg) if isinstance(arg, np.ndarray) else arg

        self.launch = launch
        self.args = tuple(map(to_device, launch.args))
        self.buffers = [arg for arg in self.args if isinstance(arg, cupy.ndarray)]

    def milliseconds(self) -> float:
        import cupy

        grid, block = (size if isinstance(size, tuple) else (size,) for size in (self.launch.grid, self.launch.block))
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        self.function(grid, block, self.args, shared_mem=self.launch.shared)
        end.record()
        end.synchronize()
        return cupy.cuda.get_elapsed_time(start, end)

    def agrees_with(self, buffers: list[Any]) -> bool:
        """Integers must equal these buffers', and floats be near, relative to the largest here."""

        def agree(got: Any, want: Any) -> bool:
            if want.dtype.kind != "f":
                return bool((got == want).all())
            return bool((abs(got - want) <= self.launch.tolerance * abs(want).max()).all())

        return all(map(agree, buffers, self.buffers))


def measure(sources: list[Path], folders: list[Path]) -> bool:
    """Prints the table, and returns whether every result was right."""
    print(f"{'':16}{'NVRTC ms':>10}" + "".join(f"{folder.name[:11]:>12}" for folder in folders))
    rows, loads, all_right = [], [], True
    for source in sources:
        launch = read_launch(source)
        twin = source.with_stem(launch.twin or source.stem)
        runs = [Run(compile_with_nvrtc(twin), twin.stem, launch)]
        runs += [Run((folder / f"{source.stem}.ptx").read_bytes() + b"\0", source.stem, launch) for folder in folders]
        for run in runs:
            run.milliseconds()
        right = [runs[0].agrees_with(run.buffers) for run in runs[1:]]
        # The builds take turns, so that a change of clock rate touches all alike.
        rounds = [[run.milliseconds() for run in runs] for _ in range(ROUNDS)]
        base, *times = map(statistics.median, zip(*rounds))
        rows.append([own / base for own in times])
        cells = (f"{ratio:12.2f}" if ok else f"{'WRONG':>12}" for ratio, ok in zip(rows[-1], right))
        print(f"{source.stem:16}{base:10.3f}" + "".join(cells), flush=True)
        all_right &= all(right)
        loads.append(runs[1].load_milliseconds)
    print(f"{'geomean':26}" + "".join(f"{statistics.geometric_mean(column):12.3f}" for column in zip(*rows)))
    print(f"The driver compiles a PTX file in {statistics.median(loads):.0f} ms (median), {max(loads):.0f} at most.")
    return all_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--warpline", default=ROOT / "target/release/warpline", help="path of the binary")
    parser.add_argument("--clang", default="clang++", help="clang 19 or later")
    parser.add_argument("--only", default="", help="regular expression on kernel names")
    parser.add_argument("--compile-to", type=Path, metavar="FOLDER", help="only write the PTX files there")
    parser.add_argument("--ptx", type=Path, nargs="+", metavar="FOLDER", help="only time these folders' PTX files")
    options = parser.parse_args()
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    sources = bench_sources(options.only)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.compile_to or Path(scratch) / "warpline"
        if not options.ptx:
            folder.mkdir(parents=True, exist_ok=True)
            for source in sources:
                compile_with_warpline(source, folder, options)
        return 0 if options.compile_to or measure(sources, options.ptx or [folder]) else 1


if __name__ == "__main__":
    sys.exit(main())
