"""Triton, and so torch.compile, with Warpline in place of LLVM. It was tested with Triton 3.6 and PyTorch 2.11."""

import atexit
import contextlib
import gc

import triton

from .. import Device
from .._devices import DeviceKind

__all__ = ["disable", "enable"]

_SERVED = "3.6"
_patches = contextlib.ExitStack()


def enable(device: DeviceKind | Device = "cuda") -> Device | None:
    """Compiles every Triton kernel with Warpline from now on, for this device.

    On CUDA, Triton's own driver launches them and the result is `None`. Otherwise it is the device that they run on.
    """
    if not triton.__version__.startswith(f"{_SERVED}."):
        raise RuntimeError(
            f"Warpline serves Triton {_SERVED}, but {triton.__version__} is installed; run `pip install 'triton=={_SERVED}.*'`"
        )
    if triton.knobs.runtime.interpret:
        raise RuntimeError("TRITON_INTERPRET is set, so Triton compiles nothing; unset it, and use the device `interp`")
    from . import _backend, _driver, _inductor

    is_cuda = (device.kind if isinstance(device, Device) else device) == "cuda"
    opened = None if is_cuda else device if isinstance(device, Device) else Device(device)
    disable()
    with contextlib.ExitStack() as patches:
        patches.callback(_forget_kernels)
        if opened:
            patches.enter_context(_backend.installed(_backend.PortableBackend))
            patches.enter_context(_driver.installed(opened))
        else:
            patches.enter_context(_backend.installed(_backend.PtxBackend))
            patches.enter_context(_inductor.installed())
        _patches.push(patches.pop_all())
    _forget_kernels()
    return opened


def disable() -> None:
    """Gives Triton its own compiler and driver back."""
    _patches.close()


# Left to the collector, the patches would be undone after the modules that they need have gone.
atexit.register(disable)


def _forget_kernels() -> None:
    """Each kernel keeps its code and its best configuration in memory, whatever compiler and device they are for."""
    from triton.compiler.compiler import max_shared_mem
    from triton.runtime import Autotuner, JITFunction

    max_shared_mem.cache_clear()
    # Triton keeps no list of its kernels, but an object refers to its class.
    for found in gc.get_referrers(JITFunction, *JITFunction.__subclasses__(), Autotuner, *Autotuner.__subclasses__()):
        if issubclass(type(found), JITFunction):
            found.device_caches.clear()
        elif issubclass(type(found), Autotuner):
            found.cache.clear()
