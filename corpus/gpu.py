"""Runs a bundle's workloads on an NVIDIA GPU as each compiler built them, compares their buffers, and times them."""

import json
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from . import objects
from .records import Json, agreement, compared, initial_contents, kernels_of, place_of
from .tools import Failure, in_parallel, run

COMPILERS = ["nvcc", "llvm", "warpline"]
ROUNDS = 21
ATOMIC = re.compile(r"\b(atom\.|red\.|ld\.(relaxed|acquire))")


def source_names(symbols: list[str]) -> list[str]:
    """Each kernel's C++ name. The compilers mangle `static` and parameter types differently."""
    names = run("c++filt", "--no-params", "--no-recurse-limit", stdin="\n".join(symbols))
    # A static function as a template argument is `&_INTERNAL_1a2b::f` from nvcc, and `&(f(float))` from clang.
    return re.sub(r"&_INTERNAL_\w+::|&\((\w+)\(.*?\)\)", r"&\1", names).splitlines()


def exact_architecture(ptx: Path) -> str:
    """The only compute capability that can run this code; empty if later ones can too."""
    return "".join(re.findall(r"(?m)^\.target sm_(\d+)a", ptx.read_text()))


class Module:
    """One compiler's build of a source file's kernels. All go through the same ptxas."""

    def __init__(self, ptx: Path, wanted: list[str], ptxas: str, scratch: Path) -> None:
        self.text = ptx.read_text()
        entries = re.findall(r"\.entry (\w+)", self.text)
        by_source_name = dict(zip(source_names(entries), entries))
        self.entries = {kernel: by_source_name[name] for kernel, name in zip(wanted, source_names(wanted))}
        self.cubin = scratch / f"{ptx.stem}.cubin"
        arch = f"-arch=sm_{cupy.cuda.Device(0).compute_capability}{'a' if exact_architecture(ptx) else ''}"
        run(ptxas, arch, f"--entry={','.join(self.entries.values())}", ptx, "-o", self.cubin)
        self.loaded = cupy.RawModule(path=str(self.cubin))

    def function(self, kernel: str) -> Any:
        return self.loaded.get_function(self.entries[kernel])

    def has_atomics(self, kernel: str) -> bool:
        code = self.text.partition(f".entry {self.entries[kernel]}(")[2]
        return bool(ATOMIC.search(code.partition(".entry ")[0]))


class Workload:
    """Recorded launches, and buffers to replay them on."""

    def __init__(self, record: Json, initial: list[Any]) -> None:
        self.record, self.initial = record, initial
        self.arrays = [array.copy() for array in initial]
        self.objects = {it["placeholder"]: objects.make(it, self.relocated(it["address"])) for it in record["objects"]}

    def relocated(self, word: int) -> int:
        place = place_of(self.record, word)
        return self.arrays[place.buffer].data.ptr + place.offset if place else word

    def argument(self, recorded: list[int]) -> np.ndarray:
        """A record of one element, which CuPy passes by value."""
        data = np.array(recorded, "u1")
        words = data[: len(data) // 8 * 8].view("u8")
        words[:] = np.array([self.relocated(word) for word in words.tolist()], "u8")
        for position, word in enumerate(words.tolist()):
            if made := self.objects.get(word):
                words[position:][: len(made.words)] = made.words
        return data.view([("bytes", "u1", (len(data),))])

    def prepare(self, step: Json, module: Module, stream: Any) -> Callable[[], None]:
        if "fill" in step:
            address = self.relocated(step["fill"])
            return partial(cupy.cuda.runtime.memsetAsync, address, step["byte"], step["size"], stream.ptr)
        function, arguments = module.function(step["kernel"]), tuple(map(self.argument, step["arguments"]))
        function.max_dynamic_shared_size_bytes = max(step["shared"], function.max_dynamic_shared_size_bytes)
        for attribute, value in step["attributes"]:
            cupy.cuda.driver.funcSetAttribute(function.kernel.ptr, attribute, value)
        return partial(function, tuple(step["grid"]), tuple(step["block"]), arguments, shared_mem=step["shared"])

    def capture(self, module: Module) -> Any:
        """The steps as a graph, so that the host's speed does not count."""
        stream = cupy.cuda.get_current_stream()
        launches = [self.prepare(step, module, stream) for step in self.record["steps"]]
        stream.begin_capture()
        for launch in launches:
            launch()
        return stream.end_capture()

    def milliseconds(self, graph: Any) -> float:
        """Runs it on the initial contents of the buffers."""
        for array, initial in zip(self.arrays, self.initial):
            array[...] = initial
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        graph.launch()
        end.record()
        end.synchronize()
        return cupy.cuda.get_elapsed_time(start, end)

    def results(self, graph: Any) -> list[Any]:
        self.milliseconds(graph)
        results = compared(self.record, self.arrays)
        if agreement(results, compared(self.record, self.initial)) == "same":
            raise Failure("the launches change no buffer")
        return [array.copy() for array in results]


@dataclass
class Row:
    name: str
    is_held_out: bool
    has_atomics: bool
    agreement: dict[str, str]
    milliseconds: dict[str, float]
    registers: dict[str, int]

    def over(self, peer: str) -> float:
        return self.milliseconds["warpline"] / self.milliseconds[peer]

    def cells(self, with_times: bool) -> list[str]:
        checks = [self.name, "yes" if self.has_atomics else "", self.agreement["nvcc"], self.agreement["llvm"]]
        figures = [f"{self.milliseconds[compiler]:.3f}" for compiler in COMPILERS]
        figures += [f"{self.over('nvcc'):.2f}", f"{self.over('llvm'):.2f}", ", ".join(map(str, self.registers.values()))]
        return checks + (figures if with_times else [""] * len(figures))


def measure(record: Json, modules: dict[str, Module]) -> Row:
    workload, kernels = Workload(record, initial_contents(record, cupy)), kernels_of(record)
    graphs = {compiler: workload.capture(module) for compiler, module in modules.items()}
    ours = workload.results(graphs["warpline"])
    agreements = {peer: agreement(ours, workload.results(graphs[peer])) for peer in ("nvcc", "llvm")}
    # The builds take turns, so that a change of clock rate touches all alike.
    rounds = [[workload.milliseconds(graph) for graph in graphs.values()] for _ in range(ROUNDS)]
    times = dict(zip(graphs, map(statistics.median, zip(*rounds))))
    registers = {name: max(module.function(kernel).num_regs for kernel in kernels) for name, module in modules.items()}
    has_atomics = any(map(modules["llvm"].has_atomics, kernels))
    return Row(record["name"], record["is_held_out"], has_atomics, agreements, times, registers)


def measure_all(bundle: Path, ptxas: str, only: str) -> Iterator[Row]:
    records = {
        path.stem: wanted
        for path in sorted(bundle.glob("*.json"))
        if exact_architecture(path.with_suffix(".llvm.ptx")) in ("", cupy.cuda.Device(0).compute_capability)
        and (wanted := [record for record in json.loads(path.read_text()) if re.search(only, record["name"])])
    }
    if not records:
        raise Failure(f"{bundle} has no such workload")
    with tempfile.TemporaryDirectory() as scratch, cupy.cuda.Stream(non_blocking=True):

        def assemble(build: tuple[str, str]) -> Module:
            stem, compiler = build
            kernels = [kernel for record in records[stem] for kernel in kernels_of(record)]
            return Module(bundle / f"{stem}.{compiler}.ptx", kernels, ptxas, Path(scratch))

        builds = [(stem, compiler) for stem in records for compiler in COMPILERS]
        modules = dict(zip(builds, in_parallel(assemble, builds)))
        for stem, wanted in records.items():
            for record in wanted:
                try:
                    yield measure(record, {compiler: modules[stem, compiler] for compiler in COMPILERS})
                except (Failure, RuntimeError) as error:
                    # After a fault in a kernel, the driver refuses all further work.
                    raise Failure(f"{record['name']}: {error}") from error


def summarize(title: str, rows: list[Row]) -> None:
    if rows:
        nvcc, llvm = (statistics.geometric_mean(row.over(peer) for row in rows) for peer in ("nvcc", "llvm"))
        worst = max(rows, key=lambda row: row.over("llvm"))
        print(f"{title} ({len(rows)}): geometric mean {nvcc:.3f} of nvcc's time and {llvm:.3f} of LLVM's;", end=" ")
        print(f"the worst is {worst.name}, at {worst.over('llvm'):.2f} of LLVM's.")


def compare(bundle: Path, ptxas: str, only: str, with_held_out: bool) -> bool:
    """Prints the table, and returns whether every result agrees with both peers'."""
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), end="\n\n")
    print("| Workload | Atomics | As nvcc's | As LLVM's | nvcc (ms) | LLVM (ms) | Warpline (ms) |", end=" ")
    print("Over nvcc | Over LLVM | Registers |\n" + "|---" * 4 + "|---:" * 6 + "|")
    rows = []
    for row in measure_all(bundle, ptxas, only):
        rows.append(row)
        print(f"| {' | '.join(row.cells(with_held_out or not row.is_held_out))} |", flush=True)
    timed = [row for row in rows if with_held_out or not row.is_held_out]
    print()
    summarize("Not held out", [row for row in timed if not row.is_held_out])
    summarize("Held out", [row for row in timed if row.is_held_out])
    summarize("With atomics", [row for row in timed if row.has_atomics])
    return not any("WRONG" in row.agreement.values() for row in rows)
