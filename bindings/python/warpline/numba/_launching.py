"""Loading and launching Numba's kernels on a Warpline device."""

import ctypes
import types
import warnings
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

from numba.cuda import args, dispatcher
from numba.cuda.codegen import CUDA_TRIPLE, CUDACodeLibrary
from numba.cuda.cudadrv import devicearray, driver

from .. import Input, Kernel, Source
from . import _sources
from ._context import COMPUTE_CAPABILITY, Context, Global
from ._sources import Replacement

# `launch` below, and Numba's `_Kernel.launch`, `call` and `__call__`.
CALLS_FROM_THE_LAUNCH = 5


def replacements(context: Context) -> list[Replacement]:
    loaded: weakref.WeakKeyDictionary[CUDACodeLibrary, Function] = weakref.WeakKeyDictionary()

    def get_cufunc(library: CUDACodeLibrary) -> Function:
        if library not in loaded:
            loaded[library] = Function(_load(context, library))
        return loaded[library]

    def to_device(hint: args.ArgHint, afterwards: list[Callable[[], object]], stream: Any = 0) -> Any:
        host = hint.value
        array, is_copy = devicearray.auto_device(host, copy=getattr(hint, "copy_input", True))
        # This refuses another device's array.
        context.address_of(array)
        if is_copy and array.size and isinstance(hint, args.Out) and host.flags.writeable:
            afterwards.append(lambda: context.device_to_host(host, array, array.alloc_size))
        else:
            afterwards.append(lambda: array)
        return array._strided_memory_view_shim

    def launch(stream: Any, config: Any, kernel: Kernel, *values: Any) -> None:
        pairs = zip(kernel.params, values, strict=True)
        arguments = [_argument(context, param["ty"], value) for param, value in pairs]
        kernel(arguments, grid=config.grid, block=config.block, shared_bytes=config.shmem_size)
        if context.queue.kind == "interp":
            # A fault is then raised by the line that launched the kernel.
            for race in context.queue.synchronize().warnings:
                warnings.warn(race.text, RuntimeWarning, stacklevel=CALLS_FROM_THE_LAUNCH)

    return [
        (CUDACodeLibrary, "get_cufunc", get_cufunc),
        (args.In, "to_device", to_device),
        (args.Out, "to_device", to_device),
        (dispatcher, "LaunchConfig", types.SimpleNamespace),
        (dispatcher, "launch", launch),
    ]


class Function:
    """What Numba takes for a loaded kernel, and for the module that it is in."""

    initialized = True

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.name = kernel, kernel.name

    @property
    def module(self) -> "Function":
        return self

    @property
    def attrs(self) -> NoReturn:
        raise NotImplementedError("only the device `cuda` reports the registers and memory that a kernel uses")

    def get_global_symbol(self, name: str) -> tuple[Global, int]:
        variable = Global(self.kernel.program, name)
        return variable, variable.size

    def set_shared_memory_carveout(self, carveout: int) -> None:
        """It is only a hint to NVIDIA's cache."""


def _load(context: Context, library: CUDACodeLibrary) -> Kernel:
    kind, options = context.queue.kind, _sources.options(library)
    libraries: list[Input] = [_sources.support("atomics.ll")]
    if library.use_cooperative:
        if kind != "interp":
            raise NotImplementedError(f"`{library.name}` uses a grid group, which needs the device `cuda` or `interp`")
        libraries.append(_sources.support("grid_sync.ll"))
    if kind != "interp" and any(hasattr(it, "__cuda_array_interface__") for it in library.referenced_objects.values()):
        if kind != "vulkan":
            raise NotImplementedError(f"`{library.name}` captures a device array; on `{kind}`, pass it as an argument")
        options["profile"] = {"buffer_addresses": True}
    # Numba's own callback only warns about LTO.
    callbacks = [*library._setup_functions, *library._teardown_functions]
    if any(not callback.__module__.startswith("numba.cuda._internal.") for callback in callbacks):
        raise NotImplementedError(f"`{library.name}` links code with a callback, which needs the device `cuda`")
    for file in _sources.linked_files(library):
        ptx, name = _sources.as_ptx(file, COMPUTE_CAPABILITY), _sources.name_of(file)
        if ptx is None:
            raise driver.LinkerError(f"`{kind}` cannot run {name}; link its CUDA C++ or its PTX instead")
        libraries.append(Source(f"{name}.ptx", ptx))
    inputs = _sources.modules(library)
    if "g" in library._nvvm_options:
        # CUDA lets a host write any global, and Numba clears this one before each launch.
        declaration = f'@"{library._entry_name}__errcode__" = external externally_initialized global i32'
        inputs.append(Source("exception.ll", f'target triple = "{CUDA_TRIPLE}"\n{declaration}\n'))
    return context.queue.load(inputs, libraries=libraries, **options).kernel(library._entry_name)


def _argument(context: Context, type: str, value: Any) -> object:
    if isinstance(value, ctypes._SimpleCData):
        value = value.value
    if type.startswith("ptr"):
        return context.memory.find(int(value)) if value else None
    return value
