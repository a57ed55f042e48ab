#!/usr/bin/env python3
"""Times LLVM IR text to PTX in one process, as an embedder would: Warpline beside LLVM. No GPU is needed.

LLVM parses, runs its O3 pipeline and emits PTX, and is spared linking libdevice. Each figure is the least processor
time of several runs, so threads gain nothing. Needs the warpline package and llvmlite.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import llvmlite.binding as llvm
from kernel_speed import bench_sources, emit_llvm_ir

import warpline

SM = 90
TURNS = 3


def processor_milliseconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return (time.process_time() - start) * 1e3


def measure(text: str, machine: llvm.TargetMachine) -> tuple[float, float]:
    """Warpline's time and LLVM's. They take turns, so that a change in the machine's speed touches both alike."""

    def by_warpline() -> None:
        warpline.compile(text, "ptx", profile={"sm": SM})

    def by_llvm() -> None:
        module = llvm.parse_assembly(text, llvm.create_context())
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
        passes.getModulePassManager().run(module, passes)
        machine.emit_assembly(module)

    ours, theirs = [], []
    for _ in range(TURNS):
        ours += [processor_milliseconds(by_warpline) for _ in range(5)]
        theirs.append(processor_milliseconds(by_llvm))
    return min(ours), min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="*", help="LLVM IR; by default, each kernel with a `// bench:` line")
    parser.add_argument("--clang", default="clang++", help="clang 19 or later, for those kernels")
    options = parser.parse_args()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(f"sm_{SM}", "+ptx87", opt=3)

    print("| Kernel | Warpline (ms) | LLVM (ms) | LLVM / Warpline |\n|---|---:|---:|---:|")
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        for path in options.files or (emit_llvm_ir(file, Path(scratch), options.clang) for file in bench_sources("")):
            ours, theirs = measure(path.read_text(), machine)
            ratios.append(theirs / ours)
            print(f"| {path.name.partition('.')[0]} | {ours:.2f} | {theirs:.1f} | {ratios[-1]:.0f}x |", flush=True)
    print(f"| **Geometric mean** | | | {statistics.geometric_mean(ratios):.1f}x |")


if __name__ == "__main__":
    main()
