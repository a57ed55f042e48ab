"""The fixture that numba-cuda's tests ask for, which its wheel lacks, and a record of each test's outcome."""

import json
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="class")
def initialize_from_pytest_config(request: pytest.FixtureRequest) -> None:
    request.cls._dump_failed_filechecks = False


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Takes only the tests that are listed in `chosen.json`, if there is one."""
    chosen = Path("chosen.json")
    if chosen.exists():
        names = set(json.loads(chosen.read_text()))
        items[:] = [item for item in items if item.nodeid in names]


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    is_subtest = isinstance(report, pytest.SubtestReport)
    is_outcome = report.failed or (not is_subtest and (report.skipped or report.when == "call"))
    if "PYTEST_XDIST_WORKER" in os.environ or not is_outcome:
        return
    crash = getattr(report.longrepr, "reprcrash", None)
    cause = crash.message if crash else report.longreprtext
    record = {"test": report.nodeid, "outcome": report.outcome, "cause": cause[:2000], "seconds": report.duration}
    with open("outcomes.jsonl", "a") as file:
        print(json.dumps(record), file=file)
