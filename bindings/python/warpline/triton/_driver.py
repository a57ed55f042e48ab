"""A Triton driver over a device of Warpline."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.runtime import Autotuner, JITFunction, OutOfResources

from .. import Array, Device, Error, Kernel, Source
from ._patching import replaced
from ._staging import Span, Staging
from ._tensors import as_triton_takes

# For Volta, Triton multiplies matrices in scalar code, which every device runs at its own speed.
_TARGET = GPUTarget("cuda", 70, 32)


@contextlib.contextmanager
def installed(device: Device) -> Iterator[None]:
    with (
        replaced(triton.runtime.driver, "_active", _Driver(device)),
        replaced(JITFunction, "run", _taking_arrays(JITFunction.run)),
        replaced(Autotuner, "run", _taking_arrays(Autotuner.run)),
    ):
        yield


def _taking_arrays(stock: Callable[..., Any]) -> Callable[..., Any]:
    def run(self: object, /, *args: Any, **kwargs: Any) -> Any:
        return stock(self, *map(as_triton_takes, args), **{name: as_triton_takes(value) for name, value in kwargs.items()})

    return run


def _parameters(types: Iterable[Any], values: Iterable[Any]) -> Iterator[tuple[bool, Any]]:
    """For each parameter of the compiled kernel, whether it is a pointer, and its argument."""
    for ty, value in zip(types, values, strict=True):
        if isinstance(ty, tuple):
            yield from _parameters(ty, value)
        elif ty.startswith("tensordesc"):
            layout = [*value.shape, *value.strides]
            yield True, value.base
            yield from ((False, number) for number in [*layout, value.padding == "nan", *layout])
        elif ty != "constexpr":
            yield ty.startswith("*"), value


class _Launcher:
    """Launches one compiled kernel."""

    def __init__(self, device: Device, source: Any, metadata: Any) -> None:
        if metadata.global_scratch_size or metadata.profile_scratch_size or metadata.launch_cooperative_grid:
            raise RuntimeError(f"`{metadata.name}` needs scratch memory or a cooperative launch, which only `cuda` has")
        self._device, self._metadata, self._types = device, metadata, list(source.signature.values())
        self._threads = metadata.num_warps * _TARGET.warp_size
        self._kernel: Kernel | None = None

    def __call__(self, x: int, y: int, z: int, _stream: object, code: bytes, *rest: Any) -> None:
        _, description, on_enter, on_exit, *values = rest
        if on_enter:
            on_enter(description)
        if x and y and z:
            self._launch(code, (x, y, z), values)
        if on_exit:
            on_exit(description)

    def _launch(self, code: bytes, grid: tuple[int, int, int], values: list[Any]) -> None:
        args = [
            Span.of(value) if is_pointer and not isinstance(value, Array | None) else value
            for is_pointer, value in _parameters(self._types, values)
        ]
        staging = Staging(self._device, [arg for arg in args if isinstance(arg, Span)])
        # The last two are the scratch pointers.
        args = [staging.views[arg] if isinstance(arg, Span) else arg for arg in args] + [None, None]
        self._kernel = self._kernel or self._load(code, args)
        self._kernel(args, grid=grid, block=self._threads, shared_bytes=self._metadata.shared)
        staging.write_back()

    def _load(self, code: bytes, args: list[Any]) -> Kernel:
        metadata = self._metadata
        # The built-in math library stands in for libdevice, since it is made for these devices.
        libraries = [Path(path) for name, path in metadata.extern_libs if name != "libdevice"]
        program = self._device.load(Source("triton.ll", code), libraries=libraries, contract=metadata.enable_fp_fusion)
        kernel = program.kernel(metadata.name)
        try:
            kernel.compile(args, block=self._threads, shared_bytes=metadata.shared)
        except Error as error:
            # If less shared memory cures it, the autotuner must get the error that makes it try other tiles.
            kernel.compile(args, block=self._threads, shared_bytes=min(metadata.shared, 16))
            resource = "shared memory, of which emulated warps take some more"
            raise OutOfResources(metadata.shared, self._device.max_shared_bytes, resource) from error
        return kernel


class _Event:
    """What `triton.testing.do_bench` times with."""

    def __init__(self, device: Device) -> None:
        self._device, self._seconds = device, 0.0

    def record(self) -> None:
        self._device.synchronize()
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: "_Event") -> float:
        return (end._seconds - self._seconds) * 1000


class _Driver(DriverBase):
    def __init__(self, device: Device) -> None:
        self._device = device
        self.utils = self

    @classmethod
    def is_active(cls) -> bool:
        return True

    def launcher_cls(self, source: Any, metadata: Any) -> _Launcher:
        return _Launcher(self._device, source, metadata)

    def load_binary(self, name: str, code: bytes, shared: int, device: int) -> tuple[bytes, bytes, int, int, int]:
        """The module, the function, its registers, its spills and its most threads. Only the launcher has the options."""
        return code, code, 0, 0, self._device.max_threads

    def get_device_properties(self, device: int) -> dict[str, int]:
        return {"max_shared_mem": self._device.max_shared_bytes, "warpSize": _TARGET.warp_size}

    def get_current_target(self) -> GPUTarget:
        return _TARGET

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def map_python_to_cpp_type(self, ty: str) -> str:
        raise RuntimeError("Triton's ahead-of-time compiler writes code for `cuda` alone")

    def get_benchmarker(self) -> Any:
        return triton.testing.do_bench

    def get_device_interface(self) -> SimpleNamespace:
        return SimpleNamespace(synchronize=self._device.synchronize, Event=lambda enable_timing: _Event(self._device))

    def get_empty_cache_for_benchmark(self) -> None:
        pass

    def clear_cache(self, cache: None) -> None:
        pass
