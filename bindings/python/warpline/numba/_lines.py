"""Python's line numbers in every function, so that errors name them without `lineinfo=True`."""

from typing import Any

from llvmlite import ir
from numba.cuda import debuginfo

from ._sources import Replacement


def replacements() -> list[Replacement]:
    return [(debuginfo, "DummyDIBuilder", LineBuilder)]


class LineBuilder(debuginfo.DummyDIBuilder):
    """Numba's own builder also describes every variable and type, which is slow and warns about generated code."""

    def __init__(self, module: ir.Module, filepath: str, cgctx: Any, directives_only: bool) -> None:
        self._module = module
        self._file = module.add_debug_info("DIFile", {"filename": filepath, "directory": ""})

    def mark_subprogram(self, function: ir.Function, qualname: str, argnames: Any, argtypes: Any, line: int) -> None:
        fields = {"name": qualname, "file": self._file, "line": line}
        self._scope = self._module.add_debug_info("DISubprogram", fields, is_distinct=True)
        function.set_metadata("dbg", self._scope)

    def mark_location(self, builder: ir.IRBuilder, line: int) -> None:
        builder.debug_metadata = self._module.add_debug_info("DILocation", {"line": line, "scope": self._scope})
