#!/usr/bin/env python3
"""Times the way to PTX for each kernel that has a `// bench:` line: Warpline beside LLVM and NVRTC. No GPU is needed.

Warpline and LLVM (llvmlite: parse, O3 pipeline, emit) get clang's unoptimised IR; NVRTC gets the C++ source, so its
time includes a C++ front end. LLVM and NVRTC run warm in this process. Warpline runs cold as a process of its own,
less the time of `warpline --version`. Each figure is the least of several runs.
Needs clang, llvmlite, and cuda-bindings with NVRTC.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from cuda.bindings import nvrtc
from kernel_speed import INCLUDE, ROOT, bench_sources, emit_llvm_ir, read_twin


def least_milliseconds(action: Callable[[], Any], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def with_llvm(machine: Any, text: str) -> None:
    module = llvm.parse_assembly(text, llvm.create_context())
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    machine.emit_assembly(module)


def with_nvrtc(source: Path) -> None:
    _, program = nvrtc.nvrtcCreateProgram(source.read_bytes(), source.name.encode(), 0, [], [])
    flags = [b"-arch=compute_80", b"-std=c++20", f"-I{INCLUDE}".encode()]
    if nvrtc.nvrtcCompileProgram(program, len(flags), flags)[0]:
        sys.exit(f"NVRTC cannot compile {source}")
    nvrtc.nvrtcDestroyProgram(program)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--warpline", default=str(ROOT / "target/release/warpline"), help="path of the binary")
    parser.add_argument("--clang", default="clang++", help="clang 19 or later")
    parser.add_argument("--only", default="", help="regular expression on kernel names")
    options = parser.parse_args()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine("sm_80", opt=3)

    def process(*args: str | Path) -> float:
        command = [options.warpline, *args]
        return least_milliseconds(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL), 4)

    print("| Kernel | Warpline (ms) | LLVM (ms) | NVRTC (ms) | LLVM / Warpline |\n|---|---:|---:|---:|---:|")
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        for source in bench_sources(options.only):
            ir = emit_llvm_ir(source, Path(scratch), options.clang)
            # They take turns, so that a change in the machine's speed touches all alike.
            by_llvm = partial(with_llvm, machine, ir.read_text())
            turns = [
                (process("compile", ir, "-o", ir.with_suffix(".ptx")), process("--version"), least_milliseconds(by_llvm, 1))
                for _ in range(10)
            ]
            whole, start_up, theirs = map(min, zip(*turns))
            ours = whole - start_up
            nvidia = "" if read_twin(source) else f"{least_milliseconds(partial(with_nvrtc, source), 3):.0f}"
            ratios.append(theirs / ours)
            print(f"| {source.stem} | {ours:.2f} | {theirs:.1f} | {nvidia} | {ratios[-1]:.0f}x |", flush=True)
    print(f"| geometric mean | | | | {statistics.geometric_mean(ratios):.1f}x |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
