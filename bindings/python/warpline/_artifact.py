"""Compiled code."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from . import _native
from ._diagnostics import Diagnostic

SPIRV_MAGIC = (0x07230203).to_bytes(4, "little")


@dataclass(frozen=True)
class Artifact:
    """Code, and in `reflection` all that a host needs to launch it. It is plain data, and can be pickled."""

    code: bytes = field(repr=False)
    _reflection_json: str = field(repr=False)
    remarks: tuple[Diagnostic, ...] = ()

    @cached_property
    def reflection(self) -> dict[str, Any]:
        """Decoded when it is first asked for, since that takes a tenth of a small kernel's compile time."""
        decoded: dict[str, Any] = json.loads(self._reflection_json)
        return decoded

    @property
    def text(self) -> str:
        """The code of any target but SPIR-V."""
        if self.code.startswith(SPIRV_MAGIC):
            raise ValueError("SPIR-V is not text; use `code`")
        return self.code.decode()

    def read_state(self, kernel: str, state: bytes | bytearray | memoryview) -> str:
        """Reads the state binding that your own launch left: gives what the kernel printed, or raises its trap."""
        return _native.read_state(self._reflection_json, kernel, bytes(state))
