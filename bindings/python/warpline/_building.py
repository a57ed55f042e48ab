"""Inputs, modules, and writing their functions."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, TypeAlias, TypeVar

from . import _native


class Source:
    """Text or SPIR-V with the name that diagnostics show. Its extension gives the language, or else the contents do."""

    def __init__(self, name: str, contents: str | bytes) -> None:
        self._native = _native.Input.from_bytes(name, contents.encode() if isinstance(contents, str) else contents)


@dataclass(frozen=True)
class Value:
    """An argument, a constant, a block's parameter or an instruction of one builder."""

    _handle: int


@dataclass(frozen=True)
class Block:
    """A block of one builder, and its parameters."""

    _handle: int
    params: tuple[Value, ...]


def handle_of(item: Value | Block) -> int:
    if not isinstance(item, Value | Block):
        raise TypeError(f"expected a Value or a Block, not {item!r}; `Builder.constant` makes a value of a number")
    return item._handle


class Builder:
    """Writes one function. As a context manager it finishes the function, or after an exception gives it up."""

    _native: _native.Builder

    def __init__(self) -> None:
        raise TypeError("`Module.define` makes a builder")

    def emit(self, instruction: str, *operands: Value | Block | str) -> Value:
        """Appends one instruction in the text form, in which `%0`, `%1`... are the operands.

        A `str` is quoted as need be: a format, inline assembly, or a symbol's name, as in `call @%0(%1)`.
        """
        handles = [self._native.string(it) if isinstance(it, str) else handle_of(it) for it in operands]
        return Value(self._native.emit(instruction, handles))

    def result(self, instruction: Value, position: int) -> Value:
        """One result of an instruction that has several."""
        return Value(self._native.result(handle_of(instruction), position))

    def arg(self, position: int) -> Value:
        """One of the function's arguments."""
        return Value(self._native.arg(position))

    def constant(self, type: str, number: float) -> Value:
        """A number of a type such as `"f32"`. An integer must fit, as signed or as unsigned."""
        return Value(self._native.constant(type, number))

    def slot(self, size: int, align: int) -> Value:
        """The address of a new stack slot. The optimiser keeps a slot that serves as a variable in registers."""
        return Value(self._native.slot(size, align))

    def add_block(self, *types: str) -> Block:
        """A new block with parameters of these types."""
        block = self._native.add_block()
        return Block(block, tuple(Value(self._native.add_param(block, type)) for type in types))

    def switch_to(self, block: Block) -> None:
        """Goes on at the end of a block."""
        self._native.switch_to(handle_of(block))

    def set_place(self, line: int, column: int = 0) -> None:
        """Gives the instructions that follow this place in the file that the header names with `at "FILE"`."""
        self._native.set_place(line, column)

    def type_of(self, value: Value) -> str:
        """A value's type in the text form."""
        return self._native.type_of(handle_of(value))

    def finish(self) -> None:
        """Verifies the function and puts it in its module. After an error it stays a declaration."""
        self._native.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception: type[BaseException] | None, *_: object) -> None:
        if exception is None:
            self.finish()
        else:
            self._native.abandon()


class Module:
    """Functions and globals that can be added to. `str` gives its text form."""

    def __init__(self, inputs: "Inputs" = ()) -> None:
        self._native = _native.Module()
        self.add(inputs)

    def add(self, inputs: "Inputs") -> None:
        """Links all of each input into it. If linking fails, the module is of no further use."""
        for input in native_inputs(inputs):
            self._native.add(input)

    def clear(self) -> None:
        """Removes everything, so that a hook can add a rewritten text in its place."""
        self._native.clear()

    def define(self, header: str) -> Builder:
        """Starts the function with this header in the text form, such as `kernel @scale(%data: ptr, %by: f32)`."""
        return wrap(Builder, self._native.define(header))

    def __str__(self) -> str:
        return self._native.print()


Input: TypeAlias = str | bytes | os.PathLike[str] | Source | Module
Inputs: TypeAlias = Input | Iterable[Input]

_Wrapper = TypeVar("_Wrapper", Module, Builder)


def wrap(kind: type[_Wrapper], native: _native.Module | _native.Builder) -> _Wrapper:
    wrapper = object.__new__(kind)
    vars(wrapper)["_native"] = native
    return wrapper


def _native_input(input: Input, name: str) -> _native.Input:
    match input:
        case str() if re.fullmatch(r"[^\n;]*\.(ll|wir|wgsl|spv)", input[:4096]):
            raise ValueError(f"a str is a program's text; for a file, pass pathlib.Path({input!r})")
        case str() | bytes():
            return Source(name, input)._native
        case os.PathLike():
            return _native.Input.from_file(input)
        case Source():
            return input._native
        case Module():
            return input._native.to_input()
    raise TypeError(f"an input is text, bytes, a path, a Source or a Module, not {type(input).__name__}")


def native_inputs(inputs: Inputs, role: str = "input") -> list[_native.Input]:
    if isinstance(inputs, str | bytes) or not isinstance(inputs, Iterable):
        return [_native_input(inputs, f"<{role}>")]
    return [_native_input(input, f"<{role} {position}>") for position, input in enumerate(inputs)]
