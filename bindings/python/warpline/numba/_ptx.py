"""Warpline in libNVVM's place: PTX for Numba's code libraries, which nvJitLink then assembles."""

import contextlib
from collections.abc import Sequence
from typing import Any, NoReturn

from numba.cuda.codegen import CUDACodeLibrary, JITCUDACodegen
from numba.cuda.core import config
from numba.cuda.cudadrv import nvrtc, nvvm
from numba.cuda.cudadrv.libs import get_cudalib
from numba.cuda.cudadrv.linkable_code import PTXSource

from .. import Error, Input, Module, Source, __version__, compile
from .._devices import DeviceKind
from . import _sources
from ._sources import Capability, Replacement

# What libNVVM 12 and 13 answer. Numba writes it into each module.
NVVM_IR_VERSION = (2, 0, 3, 1)
_STOCK_CACHE_KEY = JITCUDACodegen.magic_tuple


def replacements(device: DeviceKind) -> list[Replacement]:
    # Numba's own answers need NVRTC, which the other devices can do without.
    stock_key = _STOCK_CACHE_KEY if device == "cuda" else lambda _: ()
    architecture = nvrtc.get_arch_option if device == "cuda" else lambda *parts: "".join(map(str, parts))

    def compile_ptx(library: CUDACodeLibrary, capability: Capability, linked: Sequence[Input] = ()) -> str:
        return _compile(library, architecture(*capability).removeprefix("compute_"), linked)

    def get_asm_strs(library: CUDACodeLibrary, cc: Capability | None = None) -> list[str]:
        capability = library._ensure_cc(cc)
        key = ("warpline", *capability)
        if key not in library._ptx_cache:
            library._ptx_cache[key] = [compile_ptx(library, capability)]
        return list(library._ptx_cache[key])

    def link_sources(library: CUDACodeLibrary, capability: Capability) -> tuple[str, list[Any]]:
        """The PTX, and the files that are not in it."""
        inlined, others = _partition(library, capability) if library._lto else ([], _sources.linked_files(library))
        return compile_ptx(library, capability, inlined) if inlined else library.get_asm_str(capability), others

    def link_all(library: CUDACodeLibrary, linker: Any, cc: Capability, ignore_nonlto: bool = False) -> None:
        ptx, others = link_sources(library, cc)
        # nvJitLink can optimise only LTO-IR, which only libNVVM writes.
        linker.lto = False
        linker.add_ptx(ptx.encode())
        for file in others:
            linker.add_file_guess_ext(file)
        if library.needs_cudadevrt:
            linker.add_file_guess_ext(get_cudalib("cudadevrt", static=True))

    return [
        (CUDACodeLibrary, "get_asm_strs", get_asm_strs),
        (CUDACodeLibrary, "get_lto_ptx", lambda library, cc=None: link_sources(library, library._ensure_cc(cc))[0]),
        (CUDACodeLibrary, "get_ltoir", _refuse_lto_ir),
        (CUDACodeLibrary, "_link_all", link_all),
        (JITCUDACodegen, "magic_tuple", lambda codegen: (*stock_key(codegen), "warpline", __version__, device)),
        (nvvm, "is_available", lambda: True),
        (nvvm.NVVM, "get_ir_version", lambda _: NVVM_IR_VERSION),
    ]


def _compile(library: CUDACodeLibrary, architecture: str, linked: Sequence[Input]) -> str:
    options = _sources.options(library)
    options["profile"] = {"sm": f"sm_{architecture}"}
    options["relocatable"] = True
    # Only `debug` and `lineinfo` make a compile unit.
    options["line_tables"] = any("\n!llvm.dbg.cu = " in text for text in library.llvm_strs)
    inputs = [*_sources.modules(library), *linked]
    ptx = compile(inputs, "ptx", libraries=_sources.support("atomics.ll"), **options).text
    if config.DUMP_ASSEMBLY:
        print(f"ASSEMBLY {library.name}".center(80, "-"), ptx, "=" * 80, sep="\n")
    return ptx


def _partition(library: CUDACodeLibrary, capability: Capability) -> tuple[list[Module], list[Any]]:
    """The linked files to optimise with the kernel, as LTO would, and those to leave to nvJitLink.

    Every `float16` operation is a call into such a file. One that calls out is left, so that it keeps CUDA's own heap.
    """
    inlined, others = [], []
    for file in _sources.linked_files(library):
        ptx, name = _sources.as_ptx(file, capability), _sources.name_of(file)
        if ptx is not None and b".extern .func" not in ptx:
            with contextlib.suppress(Error):
                inlined.append(Module(Source(f"{name}.ptx", ptx)))
                continue
        others.append(file if ptx is None else PTXSource(ptx, name))
    return inlined, others


def _refuse_lto_ir(library: CUDACodeLibrary, cc: Capability | None = None) -> NoReturn:
    raise NotImplementedError(
        'only libNVVM writes LTO-IR; ask for `output="ptx"`, or call `warpline.numba.disable()` first'
    )
