#!/usr/bin/env python3
"""Compiles generated LLVM IR of two sizes, ten times apart, and prints how time and peak memory grow on each target.

Times are processor time in this process. Needs Linux and the warpline package.
"""

from __future__ import annotations

import argparse
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import warpline

TARGETS: list[warpline.Target] = ["ptx", "spirv", "msl", "wgsl"]
DECLARATIONS = "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
RUNS = 21


def straight(i: int) -> str:
    return f"""  %a{i} = mul i32 %v{i}, {2 * i + 3}
  %b{i} = lshr i32 %a{i}, {i % 13 + 1}
  %c{i} = xor i32 %a{i}, %b{i}
  %k{i} = and i32 %c{i}, 255
  %p{i} = getelementptr i32, ptr %in, i32 %k{i}
  %l{i} = load i32, ptr %p{i}
  %d{i} = add i32 %l{i}, %c{i}
  %e{i} = shl i32 %d{i}, 3
  store i32 %e{i}, ptr %mine
  %v{i + 1} = sub i32 %e{i}, %v{i}
"""


def branch(i: int) -> str:
    return f"""  %k{i} = and i32 %v{i}, {1 << i % 16}
  %c{i} = icmp eq i32 %k{i}, 0
  br i1 %c{i}, label %then{i}, label %else{i}
then{i}:
  %a{i} = mul i32 %v{i}, {2 * i + 3}
  store i32 %a{i}, ptr %mine
  br label %join{i}
else{i}:
  %l{i} = load i32, ptr %in
  %b{i} = add i32 %v{i}, %l{i}
  br label %join{i}
join{i}:
  %v{i + 1} = phi i32 [ %a{i}, %then{i} ], [ %b{i}, %else{i} ]
"""


def loop(i: int) -> str:
    return f"""  br label %before{i}
before{i}:
  br label %loop{i}
loop{i}:
  %i{i} = phi i32 [ 0, %before{i} ], [ %j{i}, %loop{i} ]
  %s{i} = phi i32 [ %v{i}, %before{i} ], [ %v{i + 1}, %loop{i} ]
  %p{i} = getelementptr i32, ptr %in, i32 %i{i}
  %l{i} = load i32, ptr %p{i}
  %v{i + 1} = xor i32 %s{i}, %l{i}
  %j{i} = add nsw i32 %i{i}, 1
  %c{i} = icmp slt i32 %j{i}, %n
  br i1 %c{i}, label %loop{i}, label %after{i}
after{i}:
"""


def kernel(name: str, pieces: Sequence[Callable[[int], str]]) -> str:
    """A kernel with ten instructions for each piece."""
    return f"""define ptx_kernel void @{name}(i32 %n, ptr %in, ptr %out) {{
entry:
  %v0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %mine = getelementptr i32, ptr %out, i32 %v0
{"".join(piece(i) for i, piece in enumerate(pieces))}  store i32 %v{len(pieces)}, ptr %mine
  ret void
}}
"""


SHAPES: dict[str, Callable[[int], str]] = {
    "straight code": lambda size: kernel("big", [straight] * (size // 10)),
    "branches": lambda size: kernel("big", [branch] * (size // 10)),
    "loops": lambda size: kernel("big", [loop] * (size // 10)),
    "kernels": lambda size: "".join(kernel(f"k{i}", [straight, branch] * 4 + [loop] * 2) for i in range(size // 100)),
}


def milliseconds(text: str, target: warpline.Target) -> float:
    start = time.process_time()
    warpline.compile(text, target)
    return (time.process_time() - start) * 1e3


def peak_megabytes(text: str, target: warpline.Target) -> float:
    """How far one compile raises this process's peak memory."""

    def peak() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    warpline.compile(kernel("small", [straight]) + DECLARATIONS, target)
    before = peak()
    warpline.compile(text, target)
    return peak() - before


def measure(texts: list[str], target: warpline.Target) -> list[tuple[float, float]]:
    """Each text's time, in the round with the median ratio of times, and its peak memory."""
    rounds = [[milliseconds(text, target) for text in texts] for _ in range(RUNS)]
    median = sorted(rounds, key=lambda times: times[-1] / times[0])[RUNS // 2]
    # A new process for each, as this one has freed memory to use again.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return list(zip(median, pool.map(peak_megabytes, texts, repeat(target))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression on `SHAPE TARGET`")
    options = parser.parse_args()
    print("| Input | Target | 10,000 (ms) | 100,000 (ms) | Growth | 10,000 (MB) | 100,000 (MB) | Growth |")
    print("|---|---|" + "---:|" * 6)
    for shape, generate in SHAPES.items():
        texts = [generate(size) + DECLARATIONS for size in (10_000, 100_000)]
        for target in (target for target in TARGETS if re.search(options.only, f"{shape} {target}")):
            (t1, m1), (t2, m2) = measure(texts, target)
            cells = f"{t1:.1f} | {t2:.0f} | {t2 / t1:.1f}x | {m1:.1f} | {m2:.0f} | {m2 / m1:.1f}x"
            print(f"| {shape} | {target} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
