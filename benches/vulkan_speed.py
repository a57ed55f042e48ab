#!/usr/bin/env python3
"""Times each kernel that has a `// bench:` line as SPIR-V on Vulkan, by timestamp queries, beside NVRTC's build on
CUDA on the same GPU, and compares their results. Ratios are time over NVRTC's: lower is better.

Needs an NVIDIA GPU with its Vulkan driver, CuPy and cuda-bindings; and clang, unless --ir names a folder that
`kernel_speed.py --compile-to` has filled.
"""

from __future__ import annotations

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from kernel_speed import ROOT, ROUNDS, Launch, Run, bench_sources, compile_with_nvrtc, emit_llvm_ir, read_launch


def run_on_vulkan(warpline: str, ir: Path, launch: Launch, scratch: Path) -> tuple[float, list[np.ndarray]]:
    """The time in ms, and the buffers after one launch."""

    def saved(name: str, value: Any) -> str:
        if not isinstance(value, (np.ndarray, np.void)):
            return str(value)
        np.save(scratch / name, np.frombuffer(value.tobytes(), "u1") if isinstance(value, np.void) else value)
        return str(scratch / f"{name}.npy")

    grid, block = (",".join(map(str, np.atleast_1d(size))) for size in (launch.grid, launch.block))
    command = [warpline, "run", str(ir), "--on=vulkan", "--time", f"--warm-up={ROUNDS}", f"--out-dir={scratch}"]
    command += [f"--grid={grid}", f"--block={block}", f"--shared-bytes={launch.shared}"]
    command += [f"--arg={saved(f'in{i}', arg)}" for i, arg in enumerate(launch.args)]
    command += [f"--global={name}={saved(name, value)}" for name, value in launch.globals.items()]
    report = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    time = re.search(r"ran for ([\d.]+) ms", report)
    if not time:
        raise RuntimeError(report.strip())
    arrays = [i for i, arg in enumerate(launch.args) if isinstance(arg, np.ndarray)]
    return float(time[1]), [np.load(scratch / f"arg{i}.npy") for i in arrays]


def measure(source: Path, options: argparse.Namespace, scratch: Path) -> float | None:
    """Prints one row, and returns its ratio if the result is right."""
    import cupy

    launch = read_launch(source)
    twin = source.with_stem(launch.twin or source.stem)
    ir = options.ir / f"{source.stem}.ll" if options.ir else emit_llvm_ir(source, scratch, options.clang)
    reference = Run(compile_with_nvrtc(twin), twin.stem, launch)
    reference.milliseconds()
    try:
        time, buffers = run_on_vulkan(options.warpline, ir, launch, scratch)
    except RuntimeError as error:
        print(f"{source.stem:16}{error}", flush=True)
        return None
    is_right = reference.agrees_with([cupy.asarray(buffer) for buffer in buffers])
    base = statistics.median(reference.milliseconds() for _ in range(ROUNDS))
    print(f"{source.stem:16}{base:10.3f}{time:11.3f}{time / base:8.2f}{'' if is_right else '  WRONG'}", flush=True)
    return time / base if is_right else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--warpline", default=str(ROOT / "target/release/warpline"), help="path of the binary")
    parser.add_argument("--clang", default="clang++", help="clang 19 or later")
    parser.add_argument("--only", default="", help="regular expression on kernel names")
    parser.add_argument("--ir", type=Path, metavar="FOLDER", help="take each kernel's LLVM IR from there")
    options = parser.parse_args()
    print(f"{'':16}{'NVRTC ms':>10}{'Vulkan ms':>11}{'ratio':>8}")
    ratios = []
    for source in bench_sources(options.only):
        with tempfile.TemporaryDirectory() as scratch:
            ratios.append(measure(source, options, Path(scratch)))
    print(f"{'geomean':37}{statistics.geometric_mean(ratio for ratio in ratios if ratio):8.3f}")
    return 0 if all(ratios) else 1


if __name__ == "__main__":
    sys.exit(main())
