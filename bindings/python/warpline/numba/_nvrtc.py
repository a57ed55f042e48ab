"""NVRTC with no driver. The `Program` of cuda.core asks the driver whether it could load the PTX."""

from typing import Any

from cuda.bindings import nvrtc as binding
from cuda.core import ObjectCode, ProgramOptions
from numba.cuda.cudadrv import driver, nvrtc

from ._sources import Replacement


def replacements() -> list[Replacement]:
    return [(nvrtc, "Program", Program)]


class Program:
    """As much of cuda.core's class as Numba uses."""

    def __init__(self, source: str, language: str, options: ProgramOptions) -> None:
        self._source, self._options = source, options

    def compile(self, target: str, logs: Any) -> ObjectCode:
        if target != "ptx":
            raise NotImplementedError(f"only the device `cuda` takes {target}")
        name, flags = self._options.name, self._options.as_bytes("nvrtc")
        _, program = binding.nvrtcCreateProgram(self._source.encode(), name.encode(), 0, [], [])
        try:
            [status] = binding.nvrtcCompileProgram(program, len(flags), flags)
            log = _output(program, binding.nvrtcGetProgramLogSize, binding.nvrtcGetProgramLog).decode(errors="replace")
            if status != binding.nvrtcResult.NVRTC_SUCCESS:
                raise driver.LinkerError(f"NVRTC cannot compile {name}:\n{log}")
            if log:
                logs.write(log)
            return ObjectCode.from_ptx(_output(program, binding.nvrtcGetPTXSize, binding.nvrtcGetPTX), name=name)
        finally:
            binding.nvrtcDestroyProgram(program)


def _output(program: Any, get_size: Any, get: Any) -> bytes:
    buffer = bytearray(get_size(program)[1])
    get(program, buffer)
    return bytes(buffer).rstrip(b"\0")
