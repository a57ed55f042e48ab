"""The options of a compile, which docs/options.md describes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Target: TypeAlias = Literal["ptx", "spirv", "msl", "wgsl", "wir"]


class Profile(TypedDict, total=False):
    """How the device differs from the target's baseline."""

    sm: int
    vulkan: tuple[int, int]
    f16: bool
    f64: bool
    i64: bool
    i64_atomics: bool
    subgroups: bool
    subgroup_size: int
    max_storage_buffers: int
    max_shared_bytes: int
    bounds_checks: bool


class Options(TypedDict, total=False):
    """The keyword arguments that decide what a program compiles to."""

    optimize: bool
    fast_math: bool
    demote_f64: bool
    remarks: bool
    kernels: Sequence[str]
    internalize: bool
    keep: Sequence[str]
    forbid: Sequence[Literal["exceptions", "allocation", "runtime-calls"]]
    workgroup_size: int | Sequence[int]
    shared_bytes: int
    shared_bindings: Sequence[Sequence[int]]
    stack_bytes: int
    heap_bytes: int
    print_bytes: int
    max_deferred_jobs: int
    specialize: Mapping[str, float | bytes]
    profile: Profile


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"an option cannot be a {type(value).__name__}")


def encode(target: Target, options: Options) -> str:
    return json.dumps({**options, "target": target}, default=_plain, allow_nan=False)
