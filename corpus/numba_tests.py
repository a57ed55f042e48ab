"""numba-cuda's own tests/cudapy, with Warpline as the compiler."""

import collections
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from .tools import BUILT, SOURCES, Failure, run

LEAST_ON_THE_INTERPRETER = 1000
LEAST_SHARE_ON_CUDA = 0.97
# Tests that look for the way libNVVM spells its PTX, or for its DWARF sections.
MATCHING_PTX = re.compile(
    r"""test_atomics.*::test_atomic_add_double(_global)?(_[23])?$
    | test_casting.*_to_float16_ptx$
    | test_compiler.*::test_(c_abi_.*|compile_defaults_to_c_abi|device_function|.*_with_debug|fastmath|launch_bounds.*)$
    | test_debug.*::test_(dump_assembly|debuginfo_asm|debuginfo_in_asm|environment_override|linecache_source)$
    | test_fastmath.py
    | ::test_(hneg|fp16_neg|fp16_abs)_ptx$
    | test_optimization.py
    | test_sync.*_codegen$""",
    re.VERBOSE,
)
# Their grids would keep the interpreter busy for minutes.
TOO_LARGE_TO_INTERPRET = [
    "test_intrinsics.py::TestCudaIntrinsic::test_issue_9229",
    "test_laplace.py::TestCudaLaplace::test_laplace_small",
    "test_matmul.py::test_cuda_matmul",
]


def check(python: Path, library: Path, device: str, only: str, jobs: str) -> bool:
    """On `cuda`, libNVVM then gets the tests that failed, to show which of them it passes."""
    folder = _prepare(python, library, device)
    outcomes = _run(python, folder, device, only, jobs)
    outcomes = {test: outcome for test, outcome in outcomes.items() if not MATCHING_PTX.search(test)}
    failures = {test: cause for test, (outcome, cause) in outcomes.items() if outcome == "failed"}
    counts = collections.Counter(outcome for outcome, _ in outcomes.values())
    if device == "cuda" and failures:
        (folder / "chosen.json").write_text(json.dumps([*failures]))
        stock = _run(python, folder, "", only, jobs)
        failures = {test: cause for test, cause in failures.items() if test in stock and stock[test][0] == "passed"}
    for test, cause in sorted(failures.items()):
        print(f"{test.removeprefix('cudapy/')}: {cause.partition(chr(10))[0][:200]}")
    print("Those that match libNVVM's PTX text are not counted.")
    print(f"{device}: {counts['passed']} passed, {counts['failed']} failed and {counts['skipped']} were skipped")
    if device == "cuda":
        share = counts["passed"] / max(1, counts["passed"] + len(failures))
        print(f"libNVVM passes {len(failures)} of those that failed, so Warpline passes {share:.1%} of its tests")
        return share >= LEAST_SHARE_ON_CUDA
    return counts["passed"] >= LEAST_ON_THE_INTERPRETER if device == "interp" and not only else not failures


def _prepare(python: Path, library: Path, device: str) -> Path:
    """A folder with the tests, and with Warpline's package."""
    if not library.exists():
        raise Failure(f"found no {library}; run `cargo build --release -p warpline-python`")
    package = Path(run(python, "-c", "import numba_cuda; print(numba_cuda.__path__[0])").strip())
    folder = (BUILT / "numba" / device).resolve()
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(SOURCES / "numba", folder)
    for part in ("cudapy", "data"):
        shutil.copytree(package / "numba/cuda/tests" / part, folder / part)
    shutil.copytree("bindings/python/warpline", folder / "warpline")
    shutil.copy(library, folder / "warpline/_native.abi3.so")
    (folder / "pytest.ini").touch()
    return folder


def _run(python: Path, folder: Path, device: str, only: str, jobs: str) -> dict[str, tuple[str, str]]:
    """Each test's outcome and its cause. With no device, libNVVM compiles."""
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, "WARPLINE_NUMBA_DEVICE": device}
    name = device or "libnvvm"
    pytest = [str(python.absolute()), "-m", "pytest", "cudapy", "-q", "--tb=short", "--continue-on-collection-errors"]
    pytest += ["-k", only, "--numprocesses", jobs, "--dist=worksteal", "--max-worker-restart=100"]
    pytest += [f"--deselect=cudapy/{test}" for test in TOO_LARGE_TO_INTERPRET if device == "interp"]
    with open(folder / f"{name}.log", "w") as log:
        subprocess.run(pytest, cwd=folder, env=environment, stdout=log, stderr=log, check=False)
    if not (folder / "outcomes.jsonl").exists():
        raise Failure(f"no test ran; see {log.name}")
    outcomes: dict[str, tuple[str, str]] = {}
    for line in (folder / "outcomes.jsonl").rename(folder / f"{name}.jsonl").read_text().splitlines():
        record = json.loads(line)
        # A test fails if any of its subtests does.
        if outcomes.get(record["test"], ("",))[0] != "failed":
            outcomes[record["test"]] = record["outcome"], record["cause"]
    return outcomes
