"""Host memory that a launch uses, copied to the device and back.

A Triton kernel gets a pointer and works out its own addresses, so what is copied is the bytes that an array spans, as
they lie. Arrays that overlap share one copy.
"""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import Array, Device

# Triton compiles for pointers that are multiples of this, if the host's are.
_ALIGNMENT = 16


@dataclass(frozen=True)
class Span:
    """The addresses from an array's first element to the end of its last."""

    start: int
    end: int
    is_writable: bool

    @staticmethod
    def of(array: Any) -> "Span":
        if isinstance(array, np.ndarray):
            start, size, strides, is_writable = array.ctypes.data, array.itemsize, array.strides, array.flags.writeable
        elif getattr(getattr(array, "device", None), "type", None) == "cpu":
            start, size, is_writable = array.data_ptr(), array.element_size(), True
            strides = tuple(stride * size for stride in array.stride())
        else:
            raise TypeError(
                f"a pointer is a NumPy array, an array of Warpline or a CPU tensor, but this {type(array).__name__} is none"
            )
        reaches = [(extent - 1) * stride for extent, stride in zip(array.shape, strides, strict=True)]
        if 0 in array.shape:
            return Span(start, start, is_writable)
        if min(reaches, default=0) < 0:
            raise ValueError("an array has a negative stride, so it starts before its pointer; pass a copy")
        return Span(start, start + sum(reaches) + size, is_writable)


def _host_bytes(start: int, end: int) -> np.ndarray:
    return np.frombuffer(memoryview((ctypes.c_ubyte * (end - start)).from_address(start)), np.uint8)


class Staging:
    """Copies of spans, whose arrays the caller keeps alive."""

    def __init__(self, device: Device, spans: list[Span]) -> None:
        groups: list[list[Span]] = []
        end = 0
        for span in sorted(set(spans), key=lambda span: span.start):
            if not groups or span.start >= end:
                groups.append([])
            groups[-1].append(span)
            end = max(end, span.end)
        self.views: dict[Span, Array] = {}
        self._copies: list[tuple[int, Array, list[Span]]] = []
        for group in groups:
            start, end = group[0].start, max(span.end for span in group)
            padding = start % _ALIGNMENT
            copy = device.zeros(padding + end - start, np.uint8)[padding:]
            copy.write(_host_bytes(start, end))
            self._copies.append((start, copy, group))
            self.views |= {span: copy[span.start - start : span.end - start] for span in group}

    def write_back(self) -> None:
        """Waits, and writes what changed to the host: all of it, or after an error none."""
        writes = []
        for start, copy, group in self._copies:
            after = copy.numpy()
            before = _host_bytes(start, start + after.size)
            changed = after != before
            for span in group:
                part = slice(span.start - start, span.end - start)
                if span.is_writable and changed[part].any():
                    writes.append((before[part], after[part]))
                    changed[part] = False
            if changed.any():
                raise ValueError("the kernel wrote to an array that is read-only; pass a copy")
        for before, after in writes:
            before[...] = after
