"""A Warpline device in the place of CUDA's context: Numba's memory, copies, streams and events with no driver."""

import contextlib
import ctypes
import functools
import os
import time
import types
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numba import cuda
from numba.cuda.cext import mviewbuf
from numba.cuda.cudadrv import devices, driver
from numba.cuda.cudadrv.error import CudaDriverError
from numba.cuda.memory_management import nrt

from .. import Array, Device, Program
from .._devices import DeviceKind
from ._memory import AddressSpace
from ._sources import Replacement

# The last that is not tied to one architecture. It has `bfloat16` and the 8-bit floats.
COMPUTE_CAPABILITY = (8, 9)


@functools.cache
def context_of(kind: DeviceKind) -> "Context":
    """There is one for each kind, so that arrays still work after `disable` and another `enable`."""
    return Context(Device(kind))


def replacements(context: "Context") -> list[Replacement]:
    runtime = types.SimpleNamespace(
        ensure_context=lambda: contextlib.nullcontext(context.select(None)),
        get_or_create_context=context.select,
        reset=context.synchronize,
    )

    def memset(pointer: Any, byte: int, count: int | None = None, stream: Any = 0) -> None:
        context.memset(pointer, byte, pointer.size if count is None else count)

    return [
        (devices, "_runtime", runtime),
        (devices._DeviceList, "lst", [context.device]),
        (devices._DeviceList, "current", context.device),
        (driver.Driver, "is_available", True),
        (driver.Driver, "get_device", lambda _, devnum=0: context.select(devnum).device),
        (nrt._Runtime, "allocate", _refuse_statistics),
        (driver, "host_to_device", context.host_to_device),
        (driver, "device_to_host", context.device_to_host),
        (driver, "device_to_device", context.device_to_device),
        (driver, "device_memset", context.memset),
        (driver.MemoryPointer, "memset", memset),
        (cuda, "event_elapsed_time", Event.elapsed_time),
    ]


def _refuse_statistics(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError("only the device `cuda` counts the allocations of Numba's runtime")


class DeviceInfo(contextlib.nullcontext[None]):
    """What `cuda.get_current_device()` gives. The limits are those that Numba's own kernels size their launches by."""

    id = 0
    compute_capability = COMPUTE_CAPABILITY
    supports_float16 = supports_bfloat16 = supports_fp8 = True
    WARP_SIZE = 32
    MULTIPROCESSOR_COUNT = 1

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.name = device.name
        self.MAX_THREADS_PER_BLOCK, self.MAX_SHARED_MEMORY_PER_BLOCK = device.max_threads, device.max_shared_bytes

    def __repr__(self) -> str:
        return f"<Warpline device {self.name!r}>"


class Stream(driver.Stream):
    """Every stream is the device's one queue."""

    def __init__(self, device: Device) -> None:
        super().__init__(driver.binding.CUstream(0))
        self._device = device

    def synchronize(self) -> None:
        self._device.synchronize()

    def add_callback(self, callback: Callable[["Stream", int, Any], object], arg: Any = None) -> None:
        self.synchronize()
        callback(self, 0, arg)


class Event:
    """Recording one waits for the queue, and reads the host's clock."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._seconds: float | None = None

    def record(self, stream: Any = 0) -> None:
        self._device.synchronize()
        self._seconds = time.perf_counter()

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        """What it marks has ended."""

    def wait(self, stream: Any = 0) -> None:
        """What it marks has ended."""

    def elapsed_time(self, evtend: "Event") -> float:
        """In milliseconds."""
        if self._seconds is None or evtend._seconds is None:
            raise CudaDriverError("the event has not been recorded")
        return (evtend._seconds - self._seconds) * 1000


class MappedMemory(driver.MemoryPointer, mviewbuf.MemAlloc):
    """Device memory that is also a buffer of the host's."""

    _bufptr_: int
    _buflen_: int


class Global:
    """A kernel's global. Numba clears and reads those that hold an exception."""

    def __init__(self, program: Program, name: str) -> None:
        self._program, self._name, self.size = program, name, program.globals[name]

    def memset(self, byte: int, stream: Any = 0) -> None:
        self._program.write_global(self._name, bytes([byte]) * self.size)

    def read(self) -> np.ndarray:
        return self._program.read_global(self._name)


class _Allocation:
    """Its memory is freed when it goes."""


class Context:
    """What `cuda.current_context()` gives."""

    def __init__(self, device: Device) -> None:
        self.queue, self.device, self.memory = device, DeviceInfo(device), AddressSpace()
        self._process = os.getpid()

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a context on `{self.queue.kind}` has no `{name}`; that needs the device `cuda`")

    def select(self, number: int | None) -> "Context":
        if os.getpid() != self._process:
            raise CudaDriverError("CUDA initialized before forking; start processes with `spawn` instead")
        if number:
            raise IndexError(f"there is no device {number}; `{self.queue.kind}` is device 0")
        return self

    def synchronize(self) -> None:
        self.queue.synchronize()

    def defer_cleanup(self) -> contextlib.AbstractContextManager[None]:
        """Freeing memory never waits for the device."""
        return contextlib.nullcontext()

    def create_stream(self, ptr: int = 0) -> Stream:
        return Stream(self.queue)

    get_default_stream = get_legacy_default_stream = get_per_thread_default_stream = create_stream
    create_external_stream = create_stream

    def create_event(self, timing: bool = True) -> Event:
        return Event(self.queue)

    def get_max_potential_block_size(self, **_: Any) -> tuple[int, int]:
        return 0, self.device.MAX_THREADS_PER_BLOCK

    def get_active_blocks_per_multiprocessor(self, func: Any, blocksize: int, memsize: int) -> int:
        """The interpreter holds any number of blocks at once, so this only keeps a cooperative grid quick."""
        return max(1, 4096 // blocksize)

    def memalloc(self, bytesize: int) -> Any:
        return self._pointer(driver.MemoryPointer, self.queue.zeros(max(bytesize, 1), np.uint8), bytesize)

    def memhostalloc(self, bytesize: int, mapped: bool = False, portable: bool = False, wc: bool = False) -> Any:
        host = np.zeros(max(bytesize, 1), np.uint8)
        return self._map(host, bytesize) if mapped else host

    def memallocmanaged(self, bytesize: int, attach_global: bool = True) -> Any:
        return self.memhostalloc(bytesize, mapped=True)

    def mempin(self, owner: Any, pointer: int, size: int, mapped: bool = False) -> Any:
        return self._map(_host_bytes(owner, pointer, size), size) if mapped else owner

    def _map(self, host: np.ndarray, size: int) -> Any:
        if self.queue.kind != "interp":
            raise CudaDriverError(f"`{self.queue.kind}` has no mapped or managed memory; use `cuda.to_device`")
        pointer = self._pointer(MappedMemory, self.queue.from_dlpack(host), size)
        pointer._bufptr_, pointer._buflen_ = host.ctypes.data, size
        return pointer

    def _pointer(self, kind: type, array: Array, size: int) -> Any:
        address = self.memory.add(array)
        # The pointer and each of its views hold the owner.
        owner = _Allocation()
        weakref.finalize(owner, self.memory.remove, address)
        return kind(self, driver.binding.CUdeviceptr(address), size, owner=owner)

    def address_of(self, memory: Any) -> int:
        """Of one of Numba's device arrays or pointers, which must be this device's."""
        if getattr(memory, "gpu_data", memory).context is not self:
            raise CudaDriverError(f"the array is on another device than `{self.queue.kind}`; copy it through the host")
        return driver.device_pointer(memory) or 0

    def _bytes(self, memory: Any, size: int) -> Array:
        return self.memory.find(self.address_of(memory), size)

    def host_to_device(self, dst: Any, src: Any, size: int, stream: Any = 0) -> None:
        self._bytes(dst, size).write(_host_bytes(src, driver.host_pointer(src, readonly=True), size))

    def device_to_host(self, dst: Any, src: Any, size: int, stream: Any = 0) -> None:
        copy = src.read() if isinstance(src, Global) else self._bytes(src, size).numpy()
        _host_bytes(dst, driver.host_pointer(dst), size)[:] = copy

    def device_to_device(self, dst: Any, src: Any, size: int, stream: Any = 0) -> None:
        self._bytes(dst, size).write(self._bytes(src, size).numpy())

    def memset(self, dst: Any, val: int, size: int, stream: Any = 0) -> None:
        self._bytes(dst, size).write(np.uint8(val & 0xFF))


def _host_bytes(owner: object, address: int, size: int) -> np.ndarray:
    memory: Any = (ctypes.c_uint8 * size).from_address(address)
    memory.owner = owner
    return np.frombuffer(memory, np.uint8)
