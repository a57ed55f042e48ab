"""Running a kernel on NumPy arrays."""

import contextlib
import functools
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

from . import _native
from ._building import Inputs, native_inputs
from ._diagnostics import Error
from ._hooks import Hooks, callbacks
from ._keywords import Options
from ._options import encode


@dataclass(frozen=True)
class Result:
    """What a kernel printed, and how long it ran, by the device's own clock where it has one."""

    printed: str
    seconds: float | None


@dataclass
class Request:
    """What the native module runs."""

    options: str
    inputs: list[_native.Input]
    libraries: list[_native.Input]
    grid: list[int]
    block: list[int] | None
    args: list[object]
    buffers: list[bytes]
    globals: list[tuple[str, bytes]]
    overrides: list[tuple[str, float]]
    max_steps: int | None


@functools.cache
def _open(device: str) -> _native.Gpu:
    return _native.Gpu(device)


def devices() -> dict[str, str]:
    """Each `device` that `run` can use here, and its own name."""
    found = {"interp": "the interpreter"}
    for device in ("vulkan", "webgpu", "cuda"):
        with contextlib.suppress(Error):
            found[device] = _open(device).name()
    return found


def _triple(sizes: int | Sequence[int], what: str) -> list[int]:
    given = [operator.index(size) for size in (sizes if isinstance(sizes, Iterable) else [sizes])]
    if not 1 <= len(given) <= 3 or not all(0 < size < 1 << 32 for size in given):
        raise ValueError(f"`{what}` must be one to three positive 32-bit integers, not {sizes!r}")
    return [*given, 1, 1][:3]


def run(
    inputs: Inputs,
    args: Sequence[object] = (),
    *,
    grid: int | Sequence[int],
    block: int | Sequence[int] | None = None,
    device: Literal["interp", "vulkan", "webgpu", "cuda"] = "interp",
    kernel: str | None = None,
    globals: Mapping[str, Any] | None = None,
    overrides: Mapping[str, float] | None = None,
    max_steps: int | None = None,
    libraries: Inputs = (),
    hooks: Hooks | None = None,
    **options: Unpack[Options],
) -> Result:
    """Compiles a kernel for a device, runs it once, and updates the arrays among `args`.

    `block` can be left out if the kernel states its workgroup size.
    A trap is an `Error`, and leaves the arrays as they were. `globals` are arrays that the host writes first,
    `overrides` are a shader's, and `max_steps` bounds the interpreter.
    """
    # NumPy is slow to import, and a program that only compiles does not need it.
    from ._arguments import Buffers, bytes_of

    if not isinstance(args, list | tuple):
        raise TypeError(f"`args` must be a list or a tuple, not {type(args).__name__}")
    if kernel is not None:
        options["kernels"] = [kernel]
    if globals and options.get("internalize"):
        options["keep"] = [*options.get("keep", ()), *globals]
    buffers = Buffers()
    request = Request(
        options=encode("wir", options),
        inputs=native_inputs(inputs),
        libraries=native_inputs(libraries, "library"),
        grid=_triple(grid, "grid"),
        block=None if block is None else _triple(block, "block"),
        args=[buffers.argument(value) for value in args],
        buffers=buffers.contents,
        globals=[(name, bytes_of(value)) for name, value in (globals or {}).items()],
        overrides=list((overrides or {}).items()),
        max_steps=max_steps,
    )
    results, printed, seconds = _native.run(None if device == "interp" else _open(device), request, callbacks(hooks))
    buffers.update(results)
    return Result(printed, seconds)
