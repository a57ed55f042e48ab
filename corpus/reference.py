"""What nvcc's build of a workload does on CUDA."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .records import Json, compared, initial_contents, kernels_of
from .tools import Failure, in_parallel


@dataclass
class Reference:
    """The arrays are NumPy's or CuPy's. A buffer that the launches leave as it was is the same array in both lists."""

    initial: list[Any]
    results: list[Any]
    milliseconds: Callable[[], float] | None = None

    def on_host(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        arrays = {id(array): array for array in self.initial + self.results}
        copies = {key: array if isinstance(array, np.ndarray) else array.get() for key, array in arrays.items()}
        return [copies[id(array)] for array in self.initial], [copies[id(array)] for array in self.results]


class Nvcc:
    def __init__(self, jobs: list[tuple[Path, Json]], scratch: Path) -> None:
        try:
            import cupy

            from . import gpu
        except ImportError:
            raise Failure("this needs CuPy and an NVIDIA GPU, or `--small` and a bundle that has run on one") from None
        self.cupy, self.gpu, self.stream = cupy, gpu, cupy.cuda.Stream(non_blocking=True)

        def assemble(source: Path) -> gpu.Module:
            kernels = [kernel for other, record in jobs if other == source for kernel in kernels_of(record)]
            return gpu.Module(source.with_suffix(".nvcc.ptx"), kernels, "ptxas", scratch)

        sources = sorted({source for source, _ in jobs})
        self.modules = dict(zip(sources, in_parallel(assemble, sources)))

    def run(self, source: Path, record: Json, initial: list[np.ndarray] | None = None) -> Reference:
        """Without `initial` contents, the GPU makes them, which is much quicker."""
        self.stream.use()
        arrays = list(map(self.cupy.asarray, initial)) if initial else initial_contents(record, self.cupy)
        workload = self.gpu.Workload(record, arrays)
        graph = workload.capture(self.modules[source])
        pairs = zip(compared(record, arrays), workload.results(graph))
        results = [after if (before.view("u1") != after.view("u1")).any() else before for before, after in pairs]
        self.stream.synchronize()
        return Reference(arrays, results, partial(workload.milliseconds, graph))
