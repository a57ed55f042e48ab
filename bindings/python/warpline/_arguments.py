"""Values as the arguments that the native module knows."""

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Array, plain
from ._exchange import is_in_cuda_memory

if TYPE_CHECKING:
    from ._devices import Device


@dataclass(frozen=True)
class Texture:
    """An array as a texture, where the array alone does not say enough.

    `format` is WebGPU's name for how to read its elements. With more `levels`, each launch makes mip levels of it.
    """

    texels: np.ndarray | Array
    format: str | None = None
    levels: int = 1


def bytes_of(value: np.ndarray | np.generic | bytes) -> bytes:
    """Its elements in C's order."""
    if isinstance(value, bytes):
        return bytes(value)
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"expected an array, a NumPy scalar or bytes, not {value!r}, which has no fixed size")
    plain(value.dtype)
    return value.tobytes()


def _as_array(device: "Device", value: object) -> Array | None:
    """`None` if it is no array at all."""
    if isinstance(value, Array):
        return value
    if device.kind == "cuda" and is_in_cuda_memory(value):
        return device.from_dlpack(value)
    if hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__"):
        raise TypeError(f"this {type(value).__name__} is not on the device; put it there with `Device.array`")
    return None


def _struct(device: "Device", fields: tuple[Any, ...]) -> tuple[bytes, list[tuple[int, Array]]]:
    packed, addresses = b"", []
    for field in fields:
        array = _as_array(device, field)
        is_address = field is None or array is not None
        align = 8 if is_address else field.dtype.alignment if isinstance(field, np.generic) else 1
        packed += bytes(-len(packed) % align)
        if array is not None:
            addresses.append((len(packed), array))
        packed += bytes(8) if is_address else bytes_of(field)
    return packed, addresses


def convert(device: "Device", value: object) -> object:
    """Any argument but an `Array`, a Python number and `None`, which need no converting."""
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.integer | np.bool_):
        return int(value)
    if isinstance(value, str):
        return value
    if isinstance(value, Texture):
        if not isinstance(value.format, str | None) or not 0 < operator.index(value.levels) < 1 << 32:
            raise TypeError("a texture's `format` is a string, and its `levels` a positive integer")
        if (texels := _as_array(device, value.texels)) is None:
            raise TypeError(f"a texture's texels are an array, not {type(value.texels).__name__}")
        return texels, value.format, value.levels
    if isinstance(value, tuple):
        return _struct(device, value)
    if isinstance(value, bytes | np.generic):
        return bytes_of(value), []
    array = _as_array(device, value)
    if array is None:
        raise TypeError(f"an argument is an array, a number, None, bytes or a tuple, not {type(value).__name__}")
    return array
