"""Compiling and linking."""

import os
from typing import Unpack

from . import _native
from ._artifact import Artifact
from ._building import Inputs, Module, native_inputs, wrap
from ._diagnostics import diagnostics_from_json
from ._hooks import Hooks, callbacks
from ._keywords import Options
from ._options import Target, encode


class Cache:
    """Artifacts in memory, and in `folder` if there is one. Threads and compilers can share it."""

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        memory_bytes: int = 64 << 20,
        folder_bytes: int | None = None,
    ) -> None:
        self._native = _native.Cache(memory_bytes, folder, folder_bytes)

    @property
    def hits(self) -> int:
        """The compiles that it answered."""
        return self._native.counts()[0]

    @property
    def misses(self) -> int:
        """The compiles that it did not."""
        return self._native.counts()[1]


class Compiler:
    """Options, libraries that are parsed once, and a cache. Many threads can use it at once."""

    def __init__(
        self, target: Target, *, libraries: Inputs = (), cache: Cache | None = None, **options: Unpack[Options]
    ) -> None:
        native_cache = None if cache is None else cache._native
        self._native = _native.Compiler(encode(target, options), native_inputs(libraries, "library"), native_cache)

    def compile(self, inputs: Inputs, *, hooks: Hooks | None = None) -> Artifact:
        """Links the inputs and compiles them."""
        code, reflection, remarks = self._native.compile(native_inputs(inputs), callbacks(hooks))
        return Artifact(code, reflection, diagnostics_from_json(remarks))

    def link(self, inputs: Inputs, *, hooks: Hooks | None = None) -> Module:
        """Only links. The module may still declare symbols, and can be an input or a library later."""
        return wrap(Module, self._native.link(native_inputs(inputs), callbacks(hooks)))


def compile(
    inputs: Inputs,
    target: Target,
    *,
    libraries: Inputs = (),
    hooks: Hooks | None = None,
    cache: Cache | None = None,
    **options: Unpack[Options],
) -> Artifact:
    """Links the inputs and compiles them. An input is text, bytes, a path, a `Source` or a `Module`."""
    return Compiler(target, libraries=libraries, cache=cache, **options).compile(inputs, hooks=hooks)


def link(inputs: Inputs, *, libraries: Inputs = (), hooks: Hooks | None = None, **options: Unpack[Options]) -> Module:
    """Only links. The module may still declare symbols, and can be an input or a library later."""
    return Compiler("wir", libraries=libraries, cache=None, **options).link(inputs, hooks=hooks)
