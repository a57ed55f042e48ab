"""Errors and remarks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Place:
    """A position in a file. Lines and columns count from 1, and 0 is unknown. Columns count bytes of UTF-8."""

    file: str
    line: int
    column: int


@dataclass(frozen=True)
class Note:
    """A further fact, such as one step of a call chain."""

    message: str
    place: Place | None


@dataclass(frozen=True)
class Diagnostic:
    """One error, warning or remark. `help` is the way out, and `text` is all of it written out."""

    severity: str
    message: str
    place: Place | None
    notes: tuple[Note, ...]
    help: str | None
    text: str

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """Every error of one call. `printed` is what a kernel printed before it trapped."""

    def __init__(self, diagnostics: Sequence[Diagnostic], printed: str = "") -> None:
        super().__init__(diagnostics, printed)
        self.diagnostics = tuple(diagnostics)
        self.printed = printed

    def __str__(self) -> str:
        return "\n".join(diagnostic.text for diagnostic in self.diagnostics)


def _place(record: dict[str, Any]) -> Place | None:
    return record["place"] and Place(**record["place"])


def _diagnostic(record: dict[str, Any]) -> Diagnostic:
    notes = tuple(Note(note["message"], _place(note)) for note in record["notes"])
    return Diagnostic(record["severity"], record["message"], _place(record), notes, record["help"], record["text"])


def diagnostics_from_json(text: str) -> tuple[Diagnostic, ...]:
    return () if text == "[]" else tuple(map(_diagnostic, json.loads(text)))


def error_from_json(text: str, printed: str) -> Error:
    """How the native module makes its exceptions."""
    return Error(diagnostics_from_json(text), printed)
