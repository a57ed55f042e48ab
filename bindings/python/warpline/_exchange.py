"""Sharing memory and streams with other libraries: DLPack, and the CUDA array interface."""

import math
import operator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _native

if TYPE_CHECKING:
    from ._arrays import Array
    from ._devices import Device

ElementType: TypeAlias = tuple[int, int, int]
"""DLPack's code, bits and lanes."""

Import: TypeAlias = tuple[_native.Array, tuple[int, ...], np.dtype, int, ElementType | None]
"""The arguments of `Array._over`."""

HOST = (1, 0)
DEVICE_TYPES = {"interp": 1, "cuda": 2, "vulkan": 7, "webgpu": 15}
CUDA_MANAGED = 13
KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
# Both protocols call the default stream 1, and forbid 0.
DEFAULT_STREAM = 1


def place_of(device: "Device") -> tuple[int, int]:
    return DEVICE_TYPES[device.kind], device._native.index()


def stream_handle(stream: Any) -> int:
    """The `CUstream` of torch's stream, CuPy's, one that has the CUDA stream protocol, or a number."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    return operator.index(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))


def is_in_cuda_memory(value: Any) -> bool:
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in (DEVICE_TYPES["cuda"], CUDA_MANAGED)
    return hasattr(value, "__cuda_array_interface__")


def share(device: "Device", value: Any) -> Import:
    """Another library's array, with no copy. The device's stream waits for the work that has been queued on it."""
    if device.kind not in ("interp", "cuda"):
        raise BufferError(f"{device.kind} cannot use another library's memory; copy it with `Device.array`")
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(device, value)
    if device.kind == "cuda" and hasattr(value, "__cuda_array_interface__"):
        return _from_cuda_array_interface(device, value)
    raise TypeError(f"a {type(value).__name__} is no array that {device.kind} can share")


def _from_dlpack(device: "Device", value: Any) -> Import:
    kind, index = value.__dlpack_device__()
    if (DEVICE_TYPES["cuda"] if kind == CUDA_MANAGED else kind, index) != place_of(device):
        raise BufferError(f"the array is on another device, DLPack's {(int(kind), index)}, than {device!r}")
    stream = None if device.stream is None else device.stream or DEFAULT_STREAM
    try:
        capsule = value.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        # This is how the protocol has a consumer find a producer from before version 1.
        capsule = value.__dlpack__(stream=stream)
    memory, shape, (code, bits, lanes) = _native.from_dlpack(device._native, capsule)
    if code in KINDS and lanes == 1 and bits % 8 == 0:
        return memory, tuple(shape), np.dtype(f"{KINDS[code]}{bits // 8}"), 0, None
    if bits * lanes not in (8, 16, 32, 64):
        raise BufferError(f"the array's elements have {bits * lanes} bits")
    return memory, tuple(shape), np.dtype(f"u{bits * lanes // 8}"), 0, (code, bits, lanes)


def _from_cuda_array_interface(device: "Device", value: Any) -> Import:
    interface = value.__cuda_array_interface__
    shape, (address, is_read_only) = tuple(interface["shape"]), interface["data"]
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and "descr" in interface:
        dtype = np.dtype(interface["descr"])
    if is_read_only or interface.get("mask") is not None:
        raise BufferError("the array is read-only or masked; pass a copy")
    if not np.lib.stride_tricks.as_strided(np.empty(1, dtype), shape, interface.get("strides")).flags.c_contiguous:
        raise BufferError("the array is not contiguous in row order; pass a contiguous one")
    memory = device._native.adopt(address, math.prod(shape) * dtype.itemsize, value)
    if interface.get("stream") is not None:
        device._native.order_streams(interface["stream"], device.stream or DEFAULT_STREAM)
    return memory, shape, dtype, 0, None


def to_dlpack(
    array: "Array",
    stream: int | None,
    max_version: tuple[int, int] | None,
    wanted: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    device, own = array.device, place_of(array.device)
    wanted = own if wanted is None else (int(wanted[0]), wanted[1])
    if wanted == HOST and copy is not False and (copy or own != HOST) and array._foreign_type is None:
        # NumPy takes a version only from 2.1 on.
        version: dict[str, Any] = {"max_version": max_version} if max_version else {}
        return array.numpy().__dlpack__(**version)
    if copy or wanted != own or array._exported_address() is None:
        raise BufferError(f"an array on {device.kind} cannot be exported so; ask for a copy on the CPU, or use `numpy`")
    code = next((code for code, kind in KINDS.items() if kind == array.dtype.kind), None)
    if code is None:
        raise BufferError(f"DLPack has no type for {array.dtype}")
    if device.stream is None:
        device._wait()
    elif stream != -1:
        device._native.order_streams(device.stream, stream or DEFAULT_STREAM)
    element = array._foreign_type or (code, array.dtype.itemsize * 8, 1)
    return _native.to_dlpack(array, own, element, array.shape, max_version is not None and max_version[0] >= 1)


def cuda_array_interface(array: "Array") -> dict[str, Any]:
    if array.device.kind != "cuda":
        raise AttributeError(f"an array on {array.device.kind} has no CUDA array interface")
    return {
        "version": 3,
        "shape": array.shape,
        "typestr": array.dtype.str,
        "descr": array.dtype.descr,
        "data": (array._exported_address() if array.size else 0, False),
        "strides": None,
        "stream": array.device.stream or DEFAULT_STREAM,
    }
