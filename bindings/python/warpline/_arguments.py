"""NumPy's arrays and scalars as a launch's buffers and arguments."""

from typing import Any

import numpy as np


def bytes_of(value: np.ndarray | np.generic | bytes) -> bytes:
    """Its elements in C's order."""
    if isinstance(value, bytes):
        return bytes(value)
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"expected an array, a NumPy scalar or bytes, not {value!r}, which has no fixed size")
    if value.dtype.hasobject or not value.dtype.isnative:
        raise TypeError(f"a kernel cannot read the dtype {value.dtype}; convert it with `astype`")
    return value.tobytes()


def _element_type(dtype: np.dtype) -> str | None:
    kind = {"f": "f", "i": "i", "u": "i"}.get(dtype.kind)
    return kind and f"{kind}{dtype.itemsize * 8}"


def _layout(array: np.ndarray) -> object:
    """Equal for arrays that are the same bytes in the same order."""
    start = array.__array_interface__["data"][0]
    return (start, array.nbytes) if array.flags.c_contiguous else (start, array.shape, array.strides, array.itemsize)


class Buffers:
    """The distinct arrays among a launch's arguments, and their contents before it."""

    def __init__(self) -> None:
        self.views: list[list[np.ndarray]] = []
        self.contents: list[bytes] = []

    def _position(self, array: np.ndarray) -> int:
        for position, views in enumerate(self.views):
            if _layout(views[0]) == _layout(array):
                views.append(array)
                return position
            if np.shares_memory(views[0], array):
                raise ValueError("two arguments overlap in part; pass the whole array twice, or copy one")
        self.contents.append(bytes_of(array))
        self.views.append([array])
        return len(self.views) - 1

    def _struct(self, fields: tuple[Any, ...]) -> tuple[bytes, list[tuple[int, int]]]:
        packed, addresses = b"", []
        for field in fields:
            is_address = field is None or isinstance(field, np.ndarray)
            align = 8 if is_address else field.dtype.alignment if isinstance(field, np.generic) else 1
            packed += bytes(-len(packed) % align)
            if isinstance(field, np.ndarray):
                addresses.append((len(packed), self._position(field)))
            packed += bytes(8) if is_address else bytes_of(field)
        return packed, addresses

    def argument(self, value: object) -> object:
        """One argument as the native module takes it."""
        match value:
            case np.ndarray():
                return self._position(value), _element_type(value.dtype), value.dtype.kind == "i"
            case tuple():
                return self._struct(value)
            case None | int() | float():
                return value
            case np.bool_() | np.integer() | np.floating():
                return value.item()
            case bytes() | np.generic():
                return bytes_of(value), []
        raise TypeError(f"an argument is an array, a number, None, bytes or a tuple, not {type(value).__name__}")

    def update(self, results: list[bytes]) -> None:
        """Writes what changed into the arrays: all of it, or after an error none."""
        writes = []
        for views, before, after in zip(self.views, self.contents, results, strict=True):
            if after != before:
                array = next((view for view in views if view.flags.writeable), None)
                if array is None:
                    raise ValueError("the kernel wrote to an array that is read-only; pass a copy")
                writes.append((array, np.frombuffer(after, array.dtype).reshape(array.shape)))
        for array, result in writes:
            array[...] = result
