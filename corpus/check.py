"""Compiles each program to PTX, has ptxas assemble that, and runs the kernels whose results are known."""

import os
import tempfile
from pathlib import Path

from . import known_results
from .program import Program
from .tools import Failure, in_parallel, run


def check_program(program: Program, warpline: Path, cases: list[known_results.Case]) -> str:
    """What was shown of it."""
    files = program.build()
    with tempfile.NamedTemporaryFile(suffix=".ptx") as ptx:
        run(warpline, "compile", *files, f"--arch={program.arch}", "-o", ptx.name)
        run("ptxas", "--compile-only", "-O0", f"-arch={program.arch}", ptx.name, "-o", os.devnull)
    for case in cases:
        case.check(warpline, files)
    return ", ".join(["assembled", *(f"ran {case.kernel}" for case in cases)])


def check(programs: list[Program], warpline: Path) -> bool:
    cases = list(known_results.cases())

    def passes(program: Program) -> bool:
        own_cases = [case for case in cases if program.name.startswith(f"{case.program}.")]
        try:
            print(f"{program.name}: {check_program(program, warpline, own_cases)}", flush=True)
        except Failure as failure:
            print(f"{program.name}: FAILED: {failure}", flush=True)
            return False
        return True

    verdicts = in_parallel(passes, programs)
    print(f"{sum(verdicts)} of {len(programs)} programs pass")
    return all(verdicts)
