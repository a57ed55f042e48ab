"""Compiles Numba's `@cuda.jit` with Warpline in place of libNVVM, and runs it on any device. See docs/numba.md."""

import contextlib
import importlib.metadata
import typing
from unittest import mock

from .._devices import DeviceKind

__all__ = ["TESTED_VERSION", "disable", "enable"]

TESTED_VERSION = "0.30.4"
"""The release of numba-cuda that this was tested with. Its other patch releases are accepted too."""

_patches = contextlib.ExitStack()


def enable(device: DeviceKind = "cuda") -> None:
    """From now on Warpline compiles Numba's kernels, and they run on `device`. If this fails, nothing has changed."""
    if device not in typing.get_args(DeviceKind):
        raise ValueError(f"there is no device {device!r}; choose one of {', '.join(typing.get_args(DeviceKind))}")
    _check_numba()
    from . import _context, _launching, _lines, _nvrtc, _ptx

    replacements = _ptx.replacements(device)
    if device != "cuda":
        context = _context.context_of(device)
        replacements += [*_context.replacements(context), *_launching.replacements(context)]
        replacements += [*_lines.replacements(), *_nvrtc.replacements()]
    disable()
    for owner, name, value in replacements:
        _patches.enter_context(mock.patch.object(owner, name, value))


def disable() -> None:
    """Gives Numba back its own compiler and driver."""
    _patches.close()


def _check_numba() -> None:
    install = f"pip install 'numba-cuda[cu13]=={TESTED_VERSION}'"
    try:
        version = importlib.metadata.version("numba-cuda")
    except importlib.metadata.PackageNotFoundError:
        raise ImportError(f"warpline.numba needs numba-cuda; run `{install}`") from None
    # What is replaced is not Numba's public interface, and changes from one minor release to the next.
    if version.split(".")[:2] != TESTED_VERSION.split(".")[:2]:
        raise ImportError(f"warpline.numba cannot serve numba-cuda {version}; run `{install}`")

    from numba.cuda.core import config

    if config.ENABLE_CUDASIM:
        raise RuntimeError("Numba's simulator compiles nothing; unset NUMBA_ENABLE_CUDASIM, and use the device `interp`")
