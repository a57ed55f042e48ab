"""Devices, the programs that they have loaded, and launches."""

import functools
import json
import math
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import DTypeLike

from . import _exchange, _native
from ._arguments import bytes_of, convert
from ._arrays import Array, plain, shape_of
from ._artifact import Artifact
from ._building import Inputs, native_inputs
from ._diagnostics import Diagnostic, Error, diagnostics_from_json
from ._hooks import Hooks, callbacks
from ._keywords import Options
from ._options import encode

DeviceKind: TypeAlias = Literal["interp", "vulkan", "webgpu", "cuda"]
Sizes: TypeAlias = int | Sequence[int]


@dataclass(frozen=True)
class Result:
    """What kernels printed, and how long a timed one ran, by the device's own clock where it has one.

    `warnings` are the interpreter's: races in buffers, and indexes that were clamped.
    """

    printed: str
    seconds: float | None
    warnings: tuple[Diagnostic, ...] = ()
    """What the interpreter found suspect: races in buffers, and clamped indexes."""


class Device:
    """A device and its queue. It closes when it, its arrays and its programs have all gone. Threads can share it.

    CUDA works in the context that torch and CuPy use, on the GPU that is current and on `stream` or the default one.
    At each wait, unless `echo` is false, what kernels print goes to standard output and each warning is a `RuntimeWarning`.
    """

    def __init__(self, kind: DeviceKind = "interp", *, stream: Any = None, echo: bool = True) -> None:
        self._start(kind, _native.Device(kind, False), echo)
        if stream is not None:
            self.stream = stream

    def _start(self, kind: DeviceKind, native: _native.Device, echo: bool) -> None:
        self._kind, self._native, self._echo = kind, native, echo

    @property
    def kind(self) -> DeviceKind:
        return self._kind

    @property
    def name(self) -> str:
        """The device's own name."""
        return self._native.name()

    @property
    def max_threads(self) -> int:
        """The most threads that a block can have."""
        return self._native.max_threads()

    @property
    def max_shared_bytes(self) -> int:
        """The most shared memory that a block can have."""
        return self._native.max_shared_bytes()

    @property
    def stream(self) -> int | None:
        """On CUDA, the handle of the stream. It can be set to a stream of torch or CuPy, which takes up the queue."""
        return self._native.stream()

    @stream.setter
    def stream(self, stream: Any) -> None:
        self._native.set_stream(_exchange.stream_handle(stream), stream)

    def __repr__(self) -> str:
        return f"<warpline.Device {self._kind}: {self.name}>"

    def zeros(self, shape: Sizes, dtype: DTypeLike = np.float32) -> Array:
        """A new array of zeros."""
        shape, dtype = shape_of(shape), plain(dtype)
        memory = self._native.zeros(min(math.prod(shape) * dtype.itemsize, (1 << 64) - 1))
        return Array._over(self, memory, shape, dtype)

    def array(self, values: Any, dtype: DTypeLike | None = None) -> Array:
        """A copy of the host's values. On CUDA, an array that is already in the GPU's memory is shared instead."""
        if self._kind == "cuda" and _exchange.is_in_cuda_memory(values):
            shared = self.from_dlpack(values)
            if dtype is not None and shared.dtype != dtype:
                raise TypeError(f"the array has the dtype {shared.dtype}; convert it with its own library")
            return shared
        values = np.asarray(values, dtype)
        array = self.zeros(values.shape, values.dtype)
        array.write(values)
        return array

    def from_dlpack(self, array: Any) -> Array:
        """Shares an array's memory, by DLPack or the CUDA array interface: the GPU's on CUDA, the host's on `interp`."""
        return Array._over(self, *_exchange.share(self, array))

    def load(
        self, inputs: Inputs | Artifact, *, libraries: Inputs = (), hooks: Hooks | None = None, **options: Unpack[Options]
    ) -> "Program":
        """Links the inputs and compiles them for this device, or takes an artifact that was compiled for it."""
        if not isinstance(inputs, Artifact):
            sources = native_inputs(inputs), native_inputs(libraries, "library")
            return Program(self, self._native.load(encode("wir", options), *sources, callbacks(hooks)))
        if libraries or hooks or options:
            raise TypeError("an artifact is already compiled, so it takes no libraries, hooks or options")
        return Program(self, self._native.load_artifact(inputs.code, inputs._reflection_json))

    def synchronize(self) -> Result:
        """Waits for all queued work. The first trap since the last wait is an `Error`."""
        printed, found = self._wait() or self._collect()
        return Result(printed, self._native.take_seconds(), found)

    def _wait(self) -> tuple[str, tuple[Diagnostic, ...]] | None:
        """Without `echo`, what has arrived is left for `synchronize`."""
        try:
            self._native.wait()
        except Error as error:
            if self._echo:
                print(error.printed, end="", file=sys.stdout)
            raise
        if not self._echo:
            return None
        printed, found = self._collect()
        if printed:
            print(printed, end="", file=sys.stdout)
        for warning in found:
            warnings.warn(warning.text, RuntimeWarning, stacklevel=3)
        return printed, found

    def _collect(self) -> tuple[str, tuple[Diagnostic, ...]]:
        return self._native.take_printed(), diagnostics_from_json(self._native.take_warnings())


class Program:
    """Kernels on a device, and the globals and the heap that they share from launch to launch. `Device.load` makes one."""

    def __init__(self, device: Device, native: _native.Program) -> None:
        self._device, self._native = device, native

    @property
    def device(self) -> Device:
        return self._device

    @property
    def kernels(self) -> list[str]:
        """The names of its kernels."""
        return self._native.kernels()

    @property
    def globals(self) -> dict[str, int]:
        """The size in bytes of each global that the host can read."""
        return dict(self._native.globals())

    def kernel(self, name: str | None = None) -> "Kernel":
        """The kernel with this name in the source, or else the only one."""
        kernel = Kernel(self._native, name, functools.partial(convert, self._device))
        kernel._program = self
        return kernel

    def write_global(self, name: str, value: np.ndarray | np.generic | bytes) -> None:
        """Queues a write over the start of an externally initialised global."""
        self._native.write_global(name, bytes_of(value))

    def read_global(self, name: str, dtype: DTypeLike = np.uint8) -> np.ndarray:
        """Waits for the device, and gives a copy of a global as a row of elements."""
        self._device._wait()
        return np.frombuffer(bytearray(self._native.read_global(name)), plain(dtype))


class Kernel(_native.Kernel):
    """One kernel of a program. `Program.kernel` makes one.

    `kernel(args, grid=, block=)` checks the arguments and queues a launch. Its trap, and what it prints, arrive at the
    next wait. `block` can be left out if the kernel states its workgroup size. `shared_bytes` is the size of dynamic
    shared memory, `overrides` are a shader's, and `timed` has `synchronize` give the kernel's time. On the interpreter
    `max_steps` bounds the launch, and `strict` makes its first warning an error.
    """

    _program: Program

    @property
    def program(self) -> Program:
        return self._program

    @functools.cached_property
    def params(self) -> list[dict[str, Any]]:
        """The parameters that take arguments, as the reflection describes them."""
        params: list[dict[str, Any]] = json.loads(self._params())
        return params

    def __repr__(self) -> str:
        return f"<warpline.Kernel {self.name} on {self._program.device.kind}>"

    def compile(
        self,
        args: Sequence[object] = (),
        *,
        block: Sizes | None = None,
        shared_bytes: int | None = None,
        overrides: Mapping[str, float] | None = None,
    ) -> Artifact | None:
        """The code that such a launch runs, which is made now and kept. The interpreter has none."""
        compiled = self._compile(args, block, shared_bytes, overrides)
        return compiled and Artifact(*compiled)
