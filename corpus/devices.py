"""Runs a bundle's workloads on Warpline's devices, and sets their buffers and times beside those of nvcc's build."""

import json
import os
import re
import statistics
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

import warpline

from .cuda_programs import ARCHITECTURES
from .dawn import Dawn
from .records import Json, agreement, compared, initial_contents
from .reference import Nvcc, Reference
from .replay import Replay
from .tools import Failure

ROUNDS = 11
# So many workloads are checked at once, each on devices of its own. They are then timed one by one.
WAVE = min(os.cpu_count() or 1, 16)

Job = tuple[Path, Json]
Opened = dict[str, warpline.Device]


@dataclass
class Row:
    name: str
    agreements: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    milliseconds: dict[str, float] = field(default_factory=dict)

    def over_nvcc(self, device: str) -> float | None:
        return self.milliseconds[device] / self.milliseconds["nvcc"] if device in self.milliseconds else None

    def cells(self) -> list[str]:
        cells = [self.name, *([f"{self.milliseconds['nvcc']:.3f}"] if self.milliseconds else [])]
        for device, word in self.agreements.items():
            cells.append(f"{word}, {ratio:.2f}" if (ratio := self.over_nvcc(device)) else word)
        return cells


def jobs_of(bundle: Path, only: str, is_small: bool) -> list[Job]:
    """Hopper's instructions, tensor maps and texture objects are left out, since only CUDA has them."""
    return [
        (bundle / f"{path.stem}.ll", record)
        for path in sorted((bundle / "small" if is_small else bundle).glob("*.json"))
        for record in json.loads(path.read_text())
        if re.search(only, record["name"]) and path.stem not in ARCHITECTURES and not record["objects"]
    ]


def open_replay(device: str, job: Job, opened: Opened) -> Replay | Dawn:
    if device == "dawn":
        return Dawn(*job)
    if (kind := "vulkan" if device == "addresses" else device) not in opened:
        opened[kind] = warpline.Device(cast(Any, kind))
    return Replay(opened[kind], *job, {"buffer_addresses": True} if device == "addresses" else {})


def check(devices: list[str], job: Job, reference: Reference, opened: Opened) -> tuple[Row, dict[str, Replay]]:
    """Also gives the replays that ran, to be timed."""
    row = Row(job[1]["name"])
    replays: dict[str, Replay] = {}
    initial, results = reference.on_host()
    for device in devices:
        try:
            replay = open_replay(device, job, opened)
            row.agreements[device] = agreement(compared(job[1], replay.results(initial)), results)
        except (warpline.Error, Failure) as error:
            row.agreements[device], row.errors[device] = "error", str(error)
        else:
            replays |= {device: replay} if isinstance(replay, Replay) else {}
    return row, replays


def recording(job: Job) -> Path:
    return job[0].parent / "small" / f"{job[1]['name']}.npz"


def record_missing(jobs: list[Job], scratch: Path) -> None:
    """CUDA's results for the small sizes are kept in the bundle, for machines that have no NVIDIA GPU."""
    if missing := [job for job in jobs if not recording(job).exists()]:
        nvcc = Nvcc(missing, scratch)
        for job in missing:
            _, results = nvcc.run(*job, initial_contents(job[1], np)).on_host()
            unfinished = recording(job).with_suffix(".part.npz")
            np.savez_compressed(unfinished, *results)
            unfinished.rename(recording(job))


def recorded(source: Path, record: Json) -> Reference:
    return Reference(initial_contents(record, np), list(np.load(recording((source, record))).values()))


def measure_all(jobs: list[Job], devices: list[str], is_small: bool) -> Iterator[Row]:
    places: list[Opened] = [{} for _ in range(WAVE)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(WAVE) as pool:
        if is_small:
            record_missing(jobs, Path(scratch))
        reference_of = recorded if is_small else Nvcc(jobs, Path(scratch)).run
        for start in range(0, len(jobs), WAVE):
            wave = jobs[start:][:WAVE]
            references = [reference_of(*job) for job in wave]
            checks = list(pool.map(partial(check, devices), wave, references, places))
            for reference, (row, replays) in zip(references, checks):
                if reference.milliseconds:
                    timers = {"nvcc": reference.milliseconds} | {name: it.milliseconds for name, it in replays.items()}
                    for name, timer in timers.items():
                        row.milliseconds[name] = statistics.median(timer() for _ in range(ROUNDS))
                yield row


def compare(bundle: Path, only: str, devices: list[str], is_small: bool) -> bool:
    """Prints the table, and returns whether each device ran some workload and gave no wrong result."""
    if not (jobs := jobs_of(bundle, only, is_small)):
        raise Failure(f"{bundle} has no such workload")
    heads = ["Workload", *([] if is_small else ["nvcc (ms)"]), *devices]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    rows = []
    for row in measure_all(jobs, devices, is_small):
        rows.append(row)
        print(f"| {' | '.join(row.cells())} |", flush=True)
    print()
    for row in rows:
        for device, error in row.errors.items():
            print(f"{row.name} on {device}: {error.splitlines()[0]}")
    passes = True
    for device in devices:
        right = [row for row in rows if row.agreements[device] in ("same", "near")]
        ratios = [ratio for row in right if (ratio := row.over_nvcc(device))]
        mean = f", in {statistics.geometric_mean(ratios):.3f} of nvcc's time (geometric mean)" if ratios else ""
        print(f"{device}: {len(right)} of {len(rows)} give CUDA's results{mean}.")
        passes &= bool(right) and all(row.agreements[device] != "WRONG" for row in rows)
    return passes
