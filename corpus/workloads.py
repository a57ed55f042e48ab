"""Builds each `WORKLOAD` of corpus/cuda three ways, into a bundle that `gpu.py` runs.

A bundle has, for each source file, `STEM.json` with its workloads, and `STEM.COMPILER.ptx` from each compiler.
For `devices.py` it also has clang's IR as `STEM.ll`, and the same workloads at their small sizes as `small/STEM.json`.
"""

import json
import os
import re
import shutil
from pathlib import Path

from . import packages
from .cuda_programs import CLANG, DRIVERS, HEADERS, architecture, clang, language_flags, llvm_ir
from .tools import BUILT, Word, in_parallel, make, run

KEPT = BUILT / "workloads"
RECORDER = DRIVERS / "recorder.cpp"
DECLARATION = re.compile(r"^(?:WORKLOAD|HELD_OUT)\((\w+)\)", re.MULTILINE)


def by_llvm(source: Path) -> Path:
    """LLVM's back end on clang's -O2 IR."""
    ir, target = llvm_ir(source, "O2"), ["--target=nvptx64-nvidia-cuda", f"-march={architecture(source)}"]
    flags = ["-w", "-O2", "-Xclang", "-disable-llvm-passes", "-Xclang", "-target-feature", "-Xclang", "+ptx87", "-S"]
    return make(KEPT / f"{source.stem}.llvm.ptx", [CLANG, *target, *flags, ir], [ir])


def by_nvcc(source: Path) -> Path:
    flags = [f"-arch={architecture(source)}", "--expt-relaxed-constexpr", "-ptx"]
    command: list[Word] = [packages.nvcc_tools() / "nvcc", *language_flags(), *flags, source]
    return make(KEPT / f"{source.stem}.nvcc.ptx", command, [source, *HEADERS])


def parameter_sizes(ptx: str) -> dict[str, list[int]]:
    """The bytes of each parameter of each kernel."""
    parameter = re.compile(r"\.[a-z](\d+) [^,\[]*(?:\[(\d+)\])?")
    kernels = re.findall(r"\.entry (\w+)\(([^)]*)\)", ptx)
    return {name: [int(bits) // 8 * int(n or 1) for bits, n in parameter.findall(text)] for name, text in kernels}


def record(source: Path, recorder: Path, *environment: str) -> list[dict]:
    """Runs the source's host code against the recorder."""
    # clang registers kernels only if there is device code to embed. Host code that no workload reaches is not linked.
    flags = ["--cuda-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", os.devnull, "-ffunction-sections"]
    host = make(KEPT / f"{source.stem}.o", [*clang(source), *flags, "-c"], [source, *HEADERS])
    program = make(KEPT / source.stem, [CLANG, host, recorder, "-Wl,--gc-sections"], [host, recorder])
    kernels = parameter_sizes(by_llvm(source).read_text())
    signatures = "".join(f"{name} {' '.join(map(str, sizes))}\n" for name, sizes in kernels.items())
    return [json.loads(line) for line in run("env", *environment, program, stdin=signatures).splitlines()]


def build(bundle: Path, warpline: Path, form: str, only: str) -> None:
    """Only Warpline's PTX is made afresh each time."""
    command: list[Word] = [CLANG, f"-I{packages.cuda_toolkit()}/include", f"-I{DRIVERS}/include", "-c", RECORDER]
    recorder = make(KEPT / "recorder.o", command, [RECORDER, *HEADERS])
    (bundle / "small").mkdir(parents=True, exist_ok=True)

    def add(source: Path) -> None:
        (bundle / f"{source.stem}.json").write_text(json.dumps(record(source, recorder)))
        (bundle / "small" / f"{source.stem}.json").write_text(json.dumps(record(source, recorder, "SMALL=1")))
        shutil.copy(llvm_ir(source, form), bundle / f"{source.stem}.ll")
        for ptx in (by_llvm(source), by_nvcc(source)):
            shutil.copy(ptx, bundle)
        ours = bundle / f"{source.stem}.warpline.ptx"
        run(warpline, "compile", llvm_ir(source, form), "--arch", architecture(source), "-o", ours)

    def is_wanted(source: Path) -> bool:
        return any(re.search(only, name) for name in DECLARATION.findall(source.read_text()))

    in_parallel(add, filter(is_wanted, sorted(DRIVERS.glob("*.cu"))))
