"""The options of a compile, which docs/options.md describes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from ._keywords import Options

Target: TypeAlias = Literal["ptx", "spirv", "msl", "wgsl", "wir"]


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"an option cannot be a {type(value).__name__}")


_ENCODER = json.JSONEncoder(default=_plain, allow_nan=False)


def encode(target: Target, options: Options) -> str:
    return _ENCODER.encode({**options, "target": target})
