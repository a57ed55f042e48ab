"""What one of Numba's code libraries gives Warpline: its modules, its options and the files that it links."""

import functools
import importlib.resources
from pathlib import Path
from typing import Any, TypeAlias

from numba.cuda.codegen import CUDACodeLibrary
from numba.cuda.cudadrv import nvrtc
from numba.cuda.cudadrv.driver import LinkerError
from numba.cuda.cudadrv.linkable_code import CUSource, LinkableCode, PTXSource

from .. import Module, Options, Source

Replacement: TypeAlias = tuple[object, str, object]
"""One of Numba's modules or classes, the name of its attribute, and what takes its place."""

Capability: TypeAlias = tuple[Any, ...]
"""A compute capability: major, minor and perhaps a suffix."""


def modules(library: CUDACodeLibrary) -> list[Source]:
    # Numba lists a module once for each path of calls that reaches it.
    texts = dict.fromkeys(library.llvm_strs)
    return [Source(f"{library.name}.{position}.ll", text) for position, text in enumerate(texts)]


def options(library: CUDACodeLibrary) -> Options:
    """libNVVM's options, with its defaults."""
    nvvm = library._nvvm_options
    is_fast = bool(nvvm.get("fastmath"))
    return Options(
        optimize=nvvm.get("opt", 3) != 0,
        contract=is_fast or bool(nvvm.get("fma", True)),
        flush_to_zero=is_fast or bool(nvvm.get("ftz", False)),
        approximate_division=is_fast or not nvvm.get("prec_div", True),
        approximate_sqrt=is_fast or not nvvm.get("prec_sqrt", True),
    )


@functools.cache
def support(name: str) -> Module:
    """One of this package's files of functions that Numba only declares."""
    return Module(Source(name, (importlib.resources.files(__package__) / name).read_text()))


def linked_files(library: CUDACodeLibrary) -> list[LinkableCode | str]:
    """In a fixed order, which Numba's set lacks."""
    return sorted(library._linking_files, key=name_of)


def name_of(file: LinkableCode | str) -> str:
    return str(getattr(file, "name", file))


def as_ptx(file: LinkableCode | str, capability: Capability) -> bytes | None:
    """A linked file as PTX, or `None` if it is not source code. NVRTC compiles CUDA C++."""
    if isinstance(file, CUSource):
        return _compile_cuda(file.data, file.name, capability)
    if isinstance(file, PTXSource):
        return file.data.encode() if isinstance(file.data, str) else bytes(file.data)
    if not isinstance(file, str) or Path(file).suffix not in (".cu", ".ptx"):
        return None
    try:
        contents = Path(file).read_bytes()
    except FileNotFoundError:
        raise LinkerError(f"{file} not found") from None
    return _compile_cuda(contents, Path(file).name, capability) if file.endswith(".cu") else contents


def _compile_cuda(source: str | bytes, name: str, capability: Capability) -> bytes:
    compiled, _ = nvrtc.compile(source, name, capability)
    return bytes(compiled.code).rstrip(b"\0")
