"""Triton's NVIDIA back end, up to unoptimised LLVM IR, and Warpline from there."""

import contextlib
import dataclasses
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

from triton import knobs
from triton.backends import backends
from triton.backends.nvidia import compiler as nvidia

from .. import Compiler, Source, _native


def _skip(*_: object) -> None:
    pass


# Triton's own stage, with an `llvm` that neither links nor optimises. Its module is left as it is, so that a stock
# back end that something still holds never files unoptimised code under the stock key.
_llvm = SimpleNamespace(**{**vars(nvidia.llvm), "link_extern_libs": _skip, "optimize_module": _skip})
_make_llir = FunctionType(nvidia.CUDABackend.make_llir.__code__, {**vars(nvidia), "llvm": _llvm})


@functools.cache
def cache_key() -> str:
    """Tells this build of Warpline from LLVM, and from every other build."""
    with open(_native.__file__, "rb") as library:
        return f"warpline-{hashlib.file_digest(library, 'sha256').hexdigest()}"


@contextlib.contextmanager
def installed(backend: type) -> Iterator[None]:
    stock = backends["nvidia"]
    backends["nvidia"] = dataclasses.replace(stock, compiler=backend)
    try:
        yield
    finally:
        backends["nvidia"] = stock


class _Backend(nvidia.CUDABackend):
    def make_llir(self, src: Any, metadata: dict[str, Any], options: Any, capability: int) -> str:
        metadata["name"] = src.get_entry_func_name()
        text: str = _make_llir(self, src, metadata, options, capability)
        return text


@functools.lru_cache(16)
def _compiler(sm: str, version: int, libraries: tuple[tuple[str, str], ...], contract: bool, line_tables: bool) -> Compiler:
    """Kept, so that libdevice is opened once. A library is its path and its hash."""
    return Compiler(
        "ptx",
        libraries=[Path(path) for path, _ in libraries],
        profile={"sm": sm, "ptx_version": (version // 10, version % 10)},
        contract=contract,
        line_tables=line_tables,
    )


class PtxBackend(_Backend):
    """Makes PTX, which Triton assembles and launches."""

    def make_ptx(self, src: str, metadata: dict[str, Any], opt: Any, capability: int) -> str:
        compiler = _compiler(
            nvidia.sm_arch_from_capability(capability),
            nvidia.get_ptx_version_from_options(opt, capability),
            tuple((path, nvidia.file_hash(path)) for _, path in opt.extern_libs),
            opt.enable_fp_fusion,
            not knobs.compilation.disable_line_info,
        )
        artifact = compiler.compile(Source("triton.ll", src))
        if "name" not in metadata:
            metadata["name"] = artifact.reflection["kernels"][0]["name"]
        if knobs.nvidia.dump_nvptx:
            print(artifact.text)
        return artifact.text

    def hash(self) -> str:
        return f"{super().hash()}-{cache_key()}"


class PortableBackend(_Backend):
    """Stops at LLVM IR, which the device compiles for what it has when it loads the kernel."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.binary_ext = "llir"

    def parse_options(self, opts: dict[str, Any]) -> Any:
        # Without a version Triton asks ptxas for one.
        return super().parse_options({**opts, "ptx_version": opts.get("ptx_version") or 86})

    def add_stages(self, stages: dict[str, Any], options: Any, language: Any) -> None:
        super().add_stages(stages, options, language)
        del stages["ptx"], stages["cubin"]

    def hash(self) -> str:
        return f"{self.target.arch}-warpline-llir"
