"""What the recorder has noted of a workload, and how its results are compared. Arrays are NumPy's or CuPy's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Json = dict[str, Any]

# Relative to a buffer's largest element. Compilers fuse products differently, and float atomics come in any order.
TOLERANCES = {"float16": 2e-3, "float32": 1e-4}


@dataclass(frozen=True)
class Place:
    """A byte of one of a workload's buffers."""

    buffer: int
    offset: int


def kernels_of(record: Json) -> list[str]:
    return [step["kernel"] for step in record["steps"] if "kernel" in step]


def initial_contents(record: Json, library: Any) -> list[Any]:
    """Each library makes the same numbers on every machine."""
    random = library.random.RandomState(1)
    return [
        (it["low"] + (it["high"] - it["low"]) * random.random_sample(it["count"])).astype(it["dtype"])
        for it in record["buffers"]
    ]


def place_of(record: Json, word: int) -> Place | None:
    for position, buffer in enumerate(record["buffers"]):
        if 0 <= (offset := word - buffer["address"]) <= buffer["count"] * np.dtype(buffer["dtype"]).itemsize:
            return Place(position, offset)
    return None


def pointers_in(record: Json, argument: list[int]) -> dict[int, Place]:
    """Where an argument's words lead, by their offsets in it."""
    words = {at: int.from_bytes(argument[at : at + 8], "little") for at in range(0, len(argument) - 7, 8)}
    return {at: place for at, word in words.items() if (place := place_of(record, word))}


def compared(record: Json, arrays: list[Any]) -> list[Any]:
    return [array for array, buffer in zip(arrays, record["buffers"], strict=True) if buffer["is_compared"]]


def agreement(ours: list[Any], theirs: list[Any]) -> str:
    def is_near(got: Any, want: Any) -> bool:
        if want.dtype.kind != "f":
            return False
        return bool(abs(got - want).max() <= TOLERANCES[want.dtype.name] * abs(want).max() < float("inf"))

    # Bits are quicker to compare than f16, and equal even where they are no number.
    pairs = zip(ours, theirs, strict=True)
    unequal = [(got, want) for got, want in pairs if (got.view("u1") != want.view("u1")).any() and (got != want).any()]
    return "same" if not unequal else "near" if all(is_near(*pair) for pair in unequal) else "WRONG"
