"""Compiled code."""

import json
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._diagnostics import Diagnostic


@dataclass(frozen=True)
class Artifact:
    """Code, and in `reflection` all that a host needs to launch it. It is plain data, and can be pickled."""

    code: bytes = field(repr=False)
    reflection: dict[str, Any]
    remarks: tuple[Diagnostic, ...] = ()

    @property
    def text(self) -> str:
        """The code of any target but SPIR-V."""
        if self.reflection["target"] == "spirv":
            raise ValueError("SPIR-V is not text; use `code`")
        return self.code.decode()

    def read_state(self, kernel: str, state: bytes | bytearray | memoryview) -> str:
        """Reads the state binding that your own launch left: gives what the kernel printed, or raises its trap."""
        return _native.read_state(json.dumps(self.reflection), kernel, bytes(state))
