"""A GPU kernel compiler to embed: LLVM IR, WGSL, SPIR-V or its own IR in; PTX, SPIR-V, MSL and WGSL out."""

import importlib
from typing import TYPE_CHECKING, Any

from ._artifact import Artifact
from ._building import Block, Builder, Input, Inputs, Module, Source, Value
from ._compiling import Cache, Compiler, compile, link
from ._diagnostics import Diagnostic, Error, Note, Place
from ._hooks import Hooks, Job
from ._keywords import Options, Profile
from ._native import VERSION as __version__
from ._options import Target

if TYPE_CHECKING:
    from ._arguments import Texture
    from ._arrays import Array
    from ._devices import Device, Kernel, Program, Result
    from ._running import devices, run

# These need NumPy, which is slow to import, so a program that only compiles never loads them.
_LAZY = {
    "Array": "._arrays",
    "Texture": "._arguments",
    **dict.fromkeys(["Device", "Kernel", "Program", "Result"], "._devices"),
    **dict.fromkeys(["devices", "run"], "._running"),
}

__all__ = [
    "Array",
    "Artifact",
    "Block",
    "Builder",
    "Cache",
    "Compiler",
    "Device",
    "Diagnostic",
    "Error",
    "Hooks",
    "Input",
    "Inputs",
    "Job",
    "Kernel",
    "Module",
    "Note",
    "Options",
    "Place",
    "Profile",
    "Program",
    "Result",
    "Source",
    "Target",
    "Texture",
    "Value",
    "__version__",
    "compile",
    "devices",
    "link",
    "run",
]


def _publish(name: str, item: Any) -> Any:
    # Tracebacks and pickles then name what is public.
    if isinstance(item, type):
        item.__module__ = __name__
    globals()[name] = item
    return item


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _publish(name, getattr(importlib.import_module(_LAZY[name], __name__), name))


for _name in set(__all__) - set(_LAZY):
    _publish(_name, globals()[_name])
