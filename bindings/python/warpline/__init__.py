"""A GPU kernel compiler to embed: LLVM IR, WGSL, SPIR-V or its own IR in; PTX, SPIR-V, MSL and WGSL out."""

from ._artifact import Artifact
from ._building import Block, Builder, Input, Inputs, Module, Source, Value
from ._compiling import Cache, Compiler, compile, link
from ._diagnostics import Diagnostic, Error, Note, Place
from ._hooks import Hooks, Job
from ._keywords import Options, Profile
from ._native import VERSION as __version__
from ._options import Target
from ._running import Result, devices, run

__all__ = [
    "Artifact",
    "Block",
    "Builder",
    "Cache",
    "Compiler",
    "Diagnostic",
    "Error",
    "Hooks",
    "Input",
    "Inputs",
    "Job",
    "Module",
    "Note",
    "Options",
    "Place",
    "Profile",
    "Result",
    "Source",
    "Target",
    "Value",
    "__version__",
    "compile",
    "devices",
    "link",
    "run",
]

# Tracebacks and pickles then name what is public.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
