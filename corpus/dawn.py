"""Replays a workload's launches as WGSL in Dawn, from the reflection alone."""

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

import warpline

from .records import Json, Place, kernels_of, place_of, pointers_in
from .replay import like
from .tools import Failure

HOST = ["node", "tests/hosts/dawn/host.js", "--raise-limits"]
FIRST_TAG = 0x3000


def shared_bindings(pointers: list[dict[int, Place]]) -> list[list[int]]:
    """The parameters that reach each buffer which is passed twice, or from past its start."""
    places = [(param, place) for param, found in enumerate(pointers) for place in found.values()]
    uses = Counter(place.buffer for _, place in places)
    shared = {place.buffer for _, place in places if place.offset or uses[place.buffer] > 1}
    return [sorted({param for param, place in places if place.buffer == buffer}) for buffer in sorted(shared)]


class Bindings:
    """The bytes of each binding for one launch, and where each buffer is among them."""

    def __init__(self, kernel: Json, arguments: list[list[int]], pointers: list[dict[int, Place]], arrays: list[Any]) -> None:
        self.contents = [bytearray() for _ in kernel["bindings"]]
        self.roles = [binding["role"] for binding in kernel["bindings"]]
        self.homes: dict[int, tuple[int, int]] = {}
        for param, found in zip(kernel["params"], pointers, strict=True):
            for address in param["addresses"]:
                if (place := found.get(address["offset"])) and place.buffer not in self.homes:
                    self.homes[place.buffer] = address["binding"], len(self.contents[address["binding"]])
                    self.contents[address["binding"]] += arrays[place.buffer].tobytes()
        for data, binding in zip(self.contents, kernel["bindings"]):
            data += bytes(max(0, max(binding["min_size"], 1) - len(data)))
            data += bytes(-len(data) % 16)
        for param, argument, found in zip(kernel["params"], arguments, pointers):
            if (start := param["uniform_offset"]) is not None:
                self.write("uniforms", start, bytes(argument))
                for at, place in found.items():
                    offset = self.homes.get(place.buffer, (0, 0))[1] + place.offset
                    self.write("uniforms", start + at, np.array([offset, FIRST_TAG + place.buffer], "u4").tobytes())
        for placed in kernel["state"]["globals"] if kernel["state"] else []:
            self.write("state", placed["offset"], bytes(placed["initial"]))

    def write(self, role: str, offset: int, data: bytes) -> None:
        self.contents[self.roles.index(role)][offset : offset + len(data)] = data


class Dawn:
    def __init__(self, source: Path, record: Json) -> None:
        self.record = record
        self.module = warpline.link(source, kernels=sorted(set(kernels_of(record))))

    def results(self, initial: list[np.ndarray]) -> list[np.ndarray]:
        arrays = [np.pad(array.view("u1"), (0, -array.nbytes % 16)) for array in initial]
        with subprocess.Popen(HOST, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as self.host:
            device = self.answer()
            self.profile: warpline.Profile = {
                "f16": device["f16"],
                "max_storage_buffers": device["maxStorageBuffers"],
                "max_shared_bytes": device["maxSharedBytes"],
            }
            if device["subgroupSize"]:
                self.profile["subgroup_size"] = device["subgroupSize"]
            for step in self.record["steps"]:
                if "kernel" in step:
                    self.launch(step, arrays)
                elif place := place_of(self.record, step["fill"]):
                    arrays[place.buffer][place.offset :][: step["size"]] = step["byte"]
        return like(initial, iter(arrays))

    def answer(self) -> Any:
        assert self.host.stdout
        if not (line := self.host.stdout.readline()):
            raise Failure("Dawn has ended")
        return json.loads(line)

    def launch(self, step: Json, arrays: list[np.ndarray]) -> None:
        pointers = [pointers_in(self.record, argument) for argument in step["arguments"]]
        artifact = warpline.compile(
            self.module,
            "wgsl",
            kernels=[step["kernel"]],
            workgroup_size=step["block"],
            shared_bytes=step["shared"],
            shared_bindings=shared_bindings(pointers),
            profile=self.profile,
        )
        (kernel,) = artifact.reflection["kernels"]
        bindings = Bindings(kernel, step["arguments"], pointers, arrays)
        job = {"code": artifact.text, "entryPoint": kernel["entry_point"], "constants": {}, "grid": step["grid"]}
        contents = self.run(job, kernel["bindings"], bindings.contents)
        if kernel["state"]:
            artifact.read_state(kernel["name"], contents[bindings.roles.index("state")])
        for buffer, (binding, start) in bindings.homes.items():
            arrays[buffer][:] = np.frombuffer(contents[binding], "u1", arrays[buffer].size, start)

    def run(self, job: Json, bindings: list[Json], contents: list[bytearray]) -> list[bytes]:
        with tempfile.TemporaryDirectory() as scratch:
            files, entries = [Path(scratch, str(binding["binding"])) for binding in bindings], []
            for file, binding, data in zip(files, bindings, contents):
                file.write_bytes(data)
                storage = "read-only-storage" if binding["read_only"] else "storage"
                kind = "uniform" if binding["role"] == "uniforms" else storage
                entries.append({"group": 0, "binding": binding["binding"], "type": kind, "file": str(file)})
            print(json.dumps(job | {"bindings": entries}), file=self.host.stdin, flush=True)
            if failure := self.answer():
                raise Failure(failure)
            return [file.read_bytes() for file in files]
