"""Running a kernel once on NumPy arrays."""

import contextlib
import dataclasses
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from . import _native
from ._arguments import Texture
from ._arrays import Array
from ._building import Inputs
from ._devices import Device, DeviceKind, Result, Sizes
from ._diagnostics import Error
from ._hooks import Hooks
from ._keywords import Options

# Each GPU stays open, and runs take turns at it, so that each gets its own trap and prints.
_gpus: dict[str, tuple[Device, contextlib.AbstractContextManager[Any]]] = {}


def _open(kind: DeviceKind) -> tuple[Device, contextlib.AbstractContextManager[Any]]:
    if opened := _gpus.get(kind):
        return opened
    device = object.__new__(Device)
    device._start(kind, _native.Device(kind, True), echo=False)
    return (device, contextlib.nullcontext()) if kind == "interp" else _gpus.setdefault(kind, (device, threading.RLock()))


@contextlib.contextmanager
def _closed_if_interrupted(device: Device) -> Iterator[None]:
    """An interrupted kernel may never end, so later runs do not queue behind it."""
    try:
        yield
    except BaseException as exception:
        if not isinstance(exception, Error):
            _gpus.pop(device.kind, None)
        raise


def devices() -> dict[str, str]:
    """Each kind of device that can be opened here, and its own name."""
    found: dict[str, str] = {}
    for kind in ("interp", "vulkan", "webgpu", "cuda"):
        with contextlib.suppress(Error):
            found[kind] = _open(kind)[0].name
    return found


def _layout(array: np.ndarray) -> object:
    """Equal for arrays that are the same bytes in the same order."""
    start = array.__array_interface__["data"][0]
    return (start, array.nbytes) if array.flags.c_contiguous else (start, array.shape, array.strides, array.itemsize)


class _Copies:
    """The distinct arrays among a launch's arguments, and the copy of each on the device."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.copies: list[tuple[list[np.ndarray], Array]] = []

    def of(self, value: object) -> object:
        """The value with copies in place of its arrays."""
        if isinstance(value, tuple):
            return tuple(map(self.of, value))
        if isinstance(value, Texture) and isinstance(texels := self.of(value.texels), Array):
            return dataclasses.replace(value, texels=texels)
        if not isinstance(value, np.ndarray):
            return value
        for views, copy in self.copies:
            if _layout(views[0]) == _layout(value):
                views.append(value)
                return Array._over(self.device, copy, value.shape, value.dtype)
            if np.shares_memory(views[0], value):
                raise ValueError("two arguments overlap in part; pass the whole array twice, or copy one")
        self.copies.append(([value], self.device.array(value)))
        return self.copies[-1][1]

    def write_back(self) -> None:
        """Writes what changed into the arrays: all of it, or after an error none."""
        writes = []
        for views, copy in self.copies:
            after = copy.numpy().tobytes()
            if after != views[0].tobytes():
                array = next((view for view in views if view.flags.writeable), None)
                if array is None:
                    raise ValueError("the kernel wrote to an array that is read-only; pass a copy")
                writes.append((array, np.frombuffer(after, array.dtype).reshape(array.shape)))
        for array, result in writes:
            array[...] = result


def run(
    inputs: Inputs,
    args: Sequence[object] = (),
    *,
    grid: Sizes,
    block: Sizes | None = None,
    device: DeviceKind = "interp",
    kernel: str | None = None,
    globals: Mapping[str, Any] | None = None,
    overrides: Mapping[str, float] | None = None,
    max_steps: int | None = None,
    strict: bool = False,
    libraries: Inputs = (),
    hooks: Hooks | None = None,
    **options: Unpack[Options],
) -> Result:
    """Compiles a kernel for a device, runs it once, and updates the arrays among `args`.

    `block` can be left out if the kernel states its workgroup size.
    A trap is an `Error`, and leaves the arrays as they were. `globals` are arrays that the host writes first,
    `overrides` are a shader's, and `max_steps` bounds the interpreter. With `strict`, its first warning is an error.
    """
    if not isinstance(args, list | tuple):
        raise TypeError(f"`args` must be a list or a tuple, not {type(args).__name__}")
    if kernel is not None:
        options["kernels"] = [kernel]
    if globals and options.get("internalize"):
        options["keep"] = [*options.get("keep", ()), *globals]
    opened, turn = _open(device)
    loaded, copies = opened.load(inputs, libraries=libraries, hooks=hooks, **options).kernel(), _Copies(opened)
    with turn:
        args = [copies.of(value) for value in args]
        for name, value in (globals or {}).items():
            loaded.program.write_global(name, value)
        if hooks and device != "cuda" and (artifact := loaded.compile(args, block=block, overrides=overrides)):
            hooks.activate(artifact)
        loaded(args, grid=grid, block=block, overrides=overrides, timed=True, max_steps=max_steps, strict=strict)
        with _closed_if_interrupted(opened):
            result = opened.synchronize()
        copies.write_back()
    return result
