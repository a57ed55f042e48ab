"""Replays a workload's launches on a `warpline.Device`."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import warpline

from .records import Json, Place, kernels_of, place_of, pointers_in

COPY_BLOCK = 256
COPY = """wir 1
kernel @copy(%count: i32, %from: ptr noalias, %to: ptr noalias) {
  %row = group_id y
  %width = group_count x
  %column = group_id x
  %before = mul %row, %width
  %group = add %before, %column
  %size = group_size x
  %first = mul %group, %size
  %local = local_id x
  %i = add %first, %local
  %inside = icmp slt %i, %count
  branch %inside, work, done
work:
  %source = ptr_add %from, %i * 4
  %target = ptr_add %to, %i * 4
  %word: i32 = load %source
  store %target, %word
  jump done
done:
  return
}"""


def like(originals: list[np.ndarray], contents: Iterator[np.ndarray]) -> list[np.ndarray]:
    """Takes the padding off again."""
    return [data.view("u1")[: it.nbytes].view(it.dtype) for it, data in zip(originals, contents, strict=True)]


class Replay:
    def __init__(self, device: warpline.Device, source: Path, record: Json, profile: warpline.Profile) -> None:
        self.device, self.record = device, record
        self.program = device.load(source, kernels=sorted(set(kernels_of(record))), profile=profile)
        self.copy = device.load(COPY).kernel()

    def upload(self, initial: list[np.ndarray]) -> None:
        # A kernel may take plain bytes as elements of any type.
        self.initial = [self.device.zeros(array.nbytes + -array.nbytes % 16, "V1") for array in initial]
        for array, values, buffer in zip(self.initial, initial, self.record["buffers"]):
            if buffer["low"] or buffer["high"]:
                array[: values.nbytes].write(values.view("V1"))
        self.arrays = [self.device.zeros(array.shape, array.dtype) for array in self.initial]

    def view(self, place: Place) -> warpline.Array:
        return self.arrays[place.buffer][place.offset :]

    def argument(self, recorded: list[int]) -> bytes | tuple[bytes | warpline.Array, ...]:
        fields: list[bytes | warpline.Array] = []
        end = 0
        for at, place in pointers_in(self.record, recorded).items():
            fields += [bytes(recorded[end:at]), self.view(place)]
            end = at + 8
        if not fields:
            return bytes(recorded)
        return (*fields, bytes(recorded[end:]))

    def reset(self) -> None:
        for initial, array in zip(self.initial, self.arrays):
            # No dimension of a WebGPU grid need exceed 65,535.
            side = math.isqrt(array.nbytes // 4 // COPY_BLOCK) + 1
            self.copy([array.nbytes // 4, initial, array], grid=(side, side), block=COPY_BLOCK)

    def milliseconds(self) -> float:
        """Runs it on the initial contents of the buffers, and adds up the kernels' times by the device's clock."""
        steps = [(step, list(map(self.argument, step.get("arguments", [])))) for step in self.record["steps"]]
        self.reset()
        seconds = 0.0
        for step, arguments in steps:
            if "kernel" in step:
                kernel = self.program.kernel(step["kernel"])
                kernel(arguments, grid=step["grid"], block=step["block"], shared_bytes=step["shared"], timed=True)
                seconds += self.device.synchronize().seconds or math.nan
            elif place := place_of(self.record, step["fill"]):
                self.view(place)[: step["size"]].view("u1").write(np.uint8(step["byte"]))
        return 1000 * seconds

    def results(self, initial: list[np.ndarray]) -> list[np.ndarray]:
        self.upload(initial)
        self.milliseconds()
        return like(initial, (array.numpy() for array in self.arrays))
