"""Checks that Warpline's builds of ggml's Vulkan shaders write what the originals write."""

import json
import os
import shutil
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from .program import Program
from .tools import Failure, in_parallel, run
from .vulkan_host import Device
from .vulkan_launches import Launch, launch_of

BUFFER_BYTES = 256 << 10
FLAGS = ["--enable=f16", "--max-storage-buffers=29", "--max-shared-bytes=65536"]
# Relative to the largest element that a shader writes. Drivers fuse products, and subgroups sum in any order.
TOLERANCES = {"float16": 2e-3, "float32": 1e-4}
TOLERANCE_OF_HALF_ARITHMETIC = 1e-2
OP_CAPABILITY, OP_INT, OP_FLOAT, OP_STRUCT, OP_POINTER, OP_VARIABLE, OP_DECORATE = 17, 21, 22, 30, 32, 59, 71
OPS_OF_SEQUENCES, BINDING, FLOAT16 = (23, 24, 28, 29), 33, 9

# Several shaders need subgroups of 16 lanes or more, and lavapipe's have 8 by default.
os.environ.setdefault("LP_NATIVE_VECTOR_WIDTH", "512")

Buffers = dict[int, np.ndarray]


class Shader:
    """An original shader, and the random buffers that it starts with."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self.code = path, path.stem, path.read_bytes()
        self.computes_halves = False
        self.scalars: dict[int, set[str]] = defaultdict(set)
        words, at = np.frombuffer(self.code, "u4").tolist(), 5
        inside: dict[int, set[str]] = defaultdict(set)
        bindings = {}
        while at < len(words):
            op, operands = words[at] & 0xFFFF, words[at + 1 : at + (words[at] >> 16)]
            at += 1 + len(operands)
            if op == OP_CAPABILITY:
                self.computes_halves |= operands == [FLOAT16]
            elif op == OP_DECORATE and operands[1] == BINDING:
                bindings[operands[0]] = operands[2]
            elif op in (OP_INT, OP_FLOAT):
                inside[operands[0]] = {f"float{operands[1]}" if op == OP_FLOAT else "uint8"}
            elif op in (*OPS_OF_SEQUENCES, OP_STRUCT, OP_POINTER):
                parts = operands[1:2] if op in OPS_OF_SEQUENCES else operands[1 + (op == OP_POINTER) :]
                inside[operands[0]] = set().union(*(inside[part] for part in parts))
            elif op == OP_VARIABLE and operands[1] in bindings:
                self.scalars[bindings[operands[1]]] |= inside[operands[0]]

    def launch(self, subgroup_size: int) -> Launch:
        launch = launch_of(self.name, subgroup_size)
        assert launch
        return launch

    def inputs(self, launch: Launch) -> Buffers:
        random, buffers = np.random.RandomState(zlib.crc32(self.name.encode())), {}
        for binding, scalars in sorted(self.scalars.items()):
            if binding in launch.integers:
                buffers[binding] = np.resize(np.array(launch.integers[binding], "u4"), BUFFER_BYTES // 4)
            elif scalars in ({"float32"}, {"float16"}):
                dtype = np.dtype(min(scalars))
                buffers[binding] = random.uniform(-1, 1, BUFFER_BYTES // dtype.itemsize).astype(dtype)
            else:
                # Any two bytes of a quantised block may be its scale, so all are small and finite as an f16.
                buffers[binding] = random.randint(0, 1 << 16, BUFFER_BYTES // 2, "u2") & 0x9FFF | 0x1000
        return buffers

    def run_on_vulkan(self, code: bytes) -> Buffers:
        with Device() as device:
            launch = self.launch(device.subgroup_size)
            inputs = self.inputs(launch)
            contents = {binding: array.tobytes() for binding, array in inputs.items()}
            results = device.dispatch(code, launch.constants, launch.pushed_bytes(), [*launch.grid, 1, 1][:3], contents)
        return {binding: np.frombuffer(results[binding], array.dtype) for binding, array in inputs.items()}

    def run_with_warpline(self, warpline: Path, device: str, lanes: int, specialize: bool, scratch: Path) -> Buffers:
        launch = self.launch(lanes)
        buffers, reflection = self.inputs(launch), scratch / "reflection.json"
        run(
            warpline,
            "compile",
            self.path,
            "-O0",
            "--target=spirv",
            *FLAGS,
            "--reflect",
            reflection,
            "-o",
            scratch / "code",
        )
        arguments, bound = [], {}
        for position, param in enumerate(json.loads(reflection.read_text())["kernels"][0]["params"]):
            role = param["role"]
            if role["kind"] == "override" and role["id"] in launch.constants:
                arguments.append(
                    f"--{'specialize' if specialize else 'override'}={param['name']}={launch.constants[role['id']]}"
                )
            elif role["kind"] == "binding":
                if role["access"] != "push_constants":
                    bound[position] = role["binding"]
                array = buffers[bound[position]] if position in bound else np.frombuffer(launch.pushed_bytes(), "u4")
                np.save(scratch / f"in{position}.npy", array)
                arguments.append(f"--arg={scratch}/in{position}.npy")
        grid = ",".join(map(str, launch.grid))
        run(warpline, "run", self.path, f"--on={device}", f"--grid={grid}", f"--out-dir={scratch}/out", *arguments)
        return buffers | {binding: np.load(scratch / f"out/arg{position}.npy") for position, binding in bound.items()}

    def compare(self, results: Buffers, changes: Buffers) -> str:
        """`changes` has, for each binding, the bits that the original flipped."""
        verdict = "same"
        for binding, before in self.inputs(self.launch(32)).items():
            expected, got = (before.view("u1") ^ changes[binding]).view(before.dtype), results[binding]
            if expected.tobytes() == got.tobytes():
                continue
            tolerance = TOLERANCES.get(before.dtype.name, 0)
            tolerance = TOLERANCE_OF_HALF_ARITHMETIC if tolerance and self.computes_halves else tolerance
            written = expected[(expected != before) & np.isfinite(expected)]
            is_near = np.isclose(got, expected, 0, tolerance * float(np.abs(written).max(initial=0)), equal_nan=True)
            if not is_near.all():
                at = int(np.argmin(is_near))
                count = np.count_nonzero(~is_near)
                raise Failure(f"{count} elements of binding {binding} differ: [{at}] is {got[at]}, not {expected[at]}")
            verdict = "near"
        return verdict


def has_launch(program: Program) -> bool:
    return launch_of(Path(program.name).name, 32) is not None


def record(programs: list[Program], bundle: Path) -> list[Path]:
    """Runs the originals, and keeps each in `bundle` with what it changed."""

    def record_one(program: Program) -> Path:
        shader = Shader(*program.build())
        results = shader.run_on_vulkan(shader.code)
        inputs = shader.inputs(shader.launch(32))
        changes = {str(binding): array.view("u1") ^ results[binding].view("u1") for binding, array in inputs.items()}
        if not any(change.any() for change in changes.values()):
            raise Failure(f"the launch of {shader.name} writes nothing")
        np.savez_compressed(bundle / f"{shader.name}.npz", allow_pickle=False, **changes)
        return Path(shutil.copy(shader.path, bundle))

    bundle.mkdir(parents=True, exist_ok=True)
    return in_parallel(record_one, programs)


def check(originals: list[Path], warpline: Path, device: str, lanes: int, specialize: bool) -> bool:
    def passes(path: Path) -> bool:
        shader = Shader(path)
        changes = {int(binding): change for binding, change in np.load(path.with_suffix(".npz")).items()}
        try:
            with tempfile.TemporaryDirectory() as folder:
                if device == "host":
                    ours = Path(folder, "ours.spv")
                    run(warpline, "compile", path, "--target=spirv", "--vulkan=1.3", *FLAGS, "-o", ours)
                    results = shader.run_on_vulkan(ours.read_bytes())
                else:
                    results = shader.run_with_warpline(warpline, device, lanes, specialize, Path(folder))
            print(f"{shader.name}: {shader.compare(results, changes)}", flush=True)
        except Failure as failure:
            print(f"{shader.name}: FAILED: {failure}", flush=True)
            return False
        return True

    verdicts = in_parallel(passes, originals)
    print(f"{sum(verdicts)} of {len(verdicts)} shaders write what the originals do")
    return bool(verdicts) and all(verdicts)
