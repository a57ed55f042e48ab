"""LLVM's own tests of its NVPTX back end and of switch-resumed coroutines.

A test applies if LLVM compiles it for nvptx64 and ptxas assembles the result. It passes if the same holds for Warpline.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import packages
from .tools import BUILT, Failure, Word, in_parallel, make, run

KEPT = BUILT / "llvm"
OLDEST_SM = 75
"""The oldest architecture that ptxas 13 knows."""
TRIPLE = "-mtriple=nvptx64-nvidia-cuda"


@dataclass(frozen=True)
class Suite:
    name: str
    folder: str
    marker: str
    """What the text of each of its tests has."""
    passes: str
    """What `opt` must do before `llc` can take a test."""
    min_share: float


SUITES = [
    Suite("nvptx", "CodeGen/NVPTX", "", "verify", 0.95),
    Suite("coroutines", "Transforms/Coroutines", "@llvm.coro.id(", "default<O1>", 1),
]


def architectures(text: str) -> list[str]:
    """Those that a test's commands name, newest first."""
    named = {(int(sm), suffix) for sm, suffix in re.findall(r"-mcpu=sm_(\d+)([af]?)", text)}
    known = {max(arch, (OLDEST_SM, "")) for arch in named | {(OLDEST_SM, "")}}
    return [f"sm_{sm}{suffix}" for sm, suffix in sorted(known, reverse=True)]


def assemble(ptx: Path, arch: str) -> None:
    command: list[Word] = [packages.nvcc_tools() / "ptxas", "--compile-only", "-O0", f"-arch={arch}", ptx]
    make(ptx.with_suffix(".cubin"), command, [ptx])


def llvm_compiles(suite: Suite, test: Path, arch: str) -> bool:
    bitcode, ptx = test.with_suffix(".bc"), test.with_suffix(".llvm.ptx")
    try:
        run("opt-22", TRIPLE, f"-passes={suite.passes}", test, "-o", bitcode)
        run("llc-22", f"-mcpu={arch}", "-mattr=+ptx90", bitcode, "-o", ptx)
        assemble(ptx, arch)
    except Failure:
        return False
    return True


def applicable_architecture(suite: Suite, test: Path) -> str:
    """Empty if there is none. The answer is kept for the next run."""
    kept = test.with_suffix(".arch")
    if not kept.exists():
        kept.write_text(next((arch for arch in architectures(test.read_text()) if llvm_compiles(suite, test, arch)), ""))
    return kept.read_text()


def tests(suite: Suite, only: str) -> Iterator[Path]:
    """Copies with no triple and no data layout, so that both compilers take them as nvptx64's."""
    (KEPT / suite.name).mkdir(parents=True, exist_ok=True)
    for original in sorted((packages.llvm_tests() / suite.folder).glob("*.ll")):
        text = original.read_text()
        if suite.marker in text and re.search(only, f"{suite.name}/{original.stem}"):
            copy = KEPT / suite.name / original.name
            copy.write_text(re.sub(r"(?m)^target (triple|datalayout) .*", "", text))
            yield copy


def check_suite(suite: Suite, warpline: Path, only: str) -> bool:
    def verdict(test: Path) -> bool | None:
        """`None` if the test does not apply."""
        if not (arch := applicable_architecture(suite, test)):
            return None
        ptx = test.with_suffix(".warpline.ptx")
        try:
            run(warpline, "compile", test, f"--arch={arch}", "--relocatable", "-o", ptx)
            assemble(ptx, arch)
        except Failure as failure:
            cause = next((line for line in str(failure).splitlines() if "error" in line), failure)
            print(f"{suite.name}/{test.stem}: {cause}", flush=True)
            return False
        return True

    verdicts = in_parallel(verdict, tests(suite, only))
    passed, failed = verdicts.count(True), verdicts.count(False)
    print(f"{suite.name}: {passed} of {passed + failed} tests pass, and {verdicts.count(None)} more do not apply")
    return passed >= suite.min_share * (passed + failed)


def check(warpline: Path, only: str) -> bool:
    # Without these, no test would apply.
    for tool in ("opt-22", "llc-22", packages.nvcc_tools() / "ptxas"):
        run(tool, "--version")
    verdicts = [check_suite(suite, warpline, only) for suite in SUITES]
    return all(verdicts)
