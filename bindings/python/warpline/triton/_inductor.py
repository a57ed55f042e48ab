"""torch.compile: its worker processes, and its caches of whole graphs."""

import contextlib
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from . import _backend
from ._patching import replaced, when_imported


@contextlib.contextmanager
def installed() -> Iterator[None]:
    """Importing Inductor takes seconds, so that is left to a program that uses it."""
    with contextlib.ExitStack() as patches:
        patches.enter_context(
            when_imported("torch._inductor.async_compile", lambda module: patches.enter_context(_patched(module)))
        )
        yield


@contextlib.contextmanager
def _patched(async_compile: ModuleType) -> Iterator[None]:
    import torch
    from torch._inductor.codecache import CacheBase
    from torch.utils import _triton

    if not (hasattr(async_compile, "_worker_compile_triton") and hasattr(CacheBase, "get_system")):
        raise RuntimeError(f"Warpline cannot reach the compile workers of PyTorch {torch.__version__}; it was tested with 2.11")
    stock_system = CacheBase.get_system

    def system() -> dict[str, Any]:
        # A cached graph holds its kernels' code, so its key must name their compiler.
        return {**stock_system(), "compiler": _backend.cache_key()}

    def forget_backend() -> None:
        _triton.triton_backend.cache_clear()
        _triton.triton_hash_with_backend.cache_clear()

    forget_backend()
    try:
        with (
            replaced(async_compile, "_worker_compile_triton", _compile_in_worker),
            replaced(CacheBase, "get_system", staticmethod(system)),
        ):
            yield
    finally:
        forget_backend()


def _compile_in_worker(*task: Any) -> Any:
    """A task names this function, so a worker loads Warpline whenever it was started, and for that task alone."""
    from torch._inductor.runtime.compile_tasks import _worker_compile_triton

    with _backend.installed(_backend.PtxBackend):
        return _worker_compile_triton(*task)
