"""How a front end takes part in a build."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from . import _native
from ._artifact import Artifact
from ._building import Builder, Module, Value, handle_of, wrap


@dataclass(frozen=True)
class Job:
    """A function that a module has declared as deferred. `header` is what to give `Module.define`."""

    key: str
    name: str
    params: tuple[str, ...]
    results: tuple[str, ...]
    is_kernel: bool
    header: str


class Hooks:
    """A front end's steps in a build, in the order in which they come. Override those that you need.

    A module or a builder is good only until the method returns. An exception ends the build, and reaches its caller.
    """

    def cache_key(self) -> bytes | str | None:
        """Names all that decides what these hooks do. With a cache it is an error to have none."""
        return None

    def setup_module(self, module: Module) -> None:
        """Prepares the empty module that a deferred job is about to fill."""

    def resolve_deferred(self, job: Job, module: Module) -> None:
        """Defines the job's function in `module`. It is asked once for each key."""

    def finish_module(self, module: Module) -> None:
        """Gets each input and each job's module, before it is linked."""

    def process_linked_module(self, module: Module) -> None:
        """Gets the whole program exactly once: every job and library is in, and nothing is optimised."""

    def emit_raise(self, module: Module, builder: Builder, format: str, args: list[Value]) -> None:
        """Writes what a `raise` does. If the block is left open, the runtime reports the message and traps."""

    def emit_alloc(self, module: Module, builder: Builder, size: Value) -> Value | None:
        """Writes an `alloc`, and returns a `ptr` that is aligned to 16. `None` leaves it to the runtime."""
        return None

    def finish_ir(self, module: Module) -> None:
        """Gets the optimised program, just before its kernels are converted."""

    def activate(self, artifact: Artifact) -> None:
        """Gets the code, whether it was just compiled or came from the cache."""


def callbacks(hooks: Hooks | None) -> "_native._Callbacks":
    """The cache key, and each overridden method as a function of the native module's objects."""
    if hooks is None:
        return None
    if not isinstance(hooks, Hooks):
        raise TypeError(f"`hooks` must be an instance of a subclass of warpline.Hooks, not {hooks!r}")

    def with_module(name: str) -> Callable[[_native.Module], None]:
        def call(module: _native.Module) -> None:
            getattr(hooks, name)(wrap(Module, module))

        return call

    def resolve_deferred(job: str, module: _native.Module) -> None:
        fields = json.loads(job)
        fields.update(params=tuple(fields["params"]), results=tuple(fields["results"]))
        hooks.resolve_deferred(Job(**fields), wrap(Module, module))

    def emit_raise(module: _native.Module, builder: _native.Builder, format: str, args: list[int]) -> None:
        hooks.emit_raise(wrap(Module, module), wrap(Builder, builder), format, list(map(Value, args)))

    def emit_alloc(module: _native.Module, builder: _native.Builder, size: int) -> int | None:
        address = hooks.emit_alloc(wrap(Module, module), wrap(Builder, builder), Value(size))
        return None if address is None else handle_of(address)

    def activate(code: bytes, reflection: str) -> None:
        hooks.activate(Artifact(code, reflection))

    def is_overridden(name: str) -> bool:
        return getattr(getattr(hooks, name), "__func__", None) is not getattr(Hooks, name)

    every: dict[str, Callable[..., int | None]] = {
        **{name: with_module(name) for name in ("setup_module", "finish_module", "process_linked_module", "finish_ir")},
        "resolve_deferred": resolve_deferred,
        "emit_raise": emit_raise,
        "emit_alloc": emit_alloc,
        "activate": activate,
    }
    key = hooks.cache_key()
    return key.encode() if isinstance(key, str) else key, {name: every[name] for name in filter(is_overridden, every)}
