"""Real kernels that the interpreter runs, beside results that NumPy computes or that are published."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .tools import Failure, Word, run


@dataclass
class Case:
    program: str
    kernel: str
    """A regular expression that matches within the name of one kernel."""
    grid: str
    block: int
    arguments: list[np.ndarray | float]
    expected: dict[int, np.ndarray]
    """The final contents of the arguments at these positions."""
    shared_bytes: int = 0

    def check(self, warpline: Path, files: list[Path]) -> None:
        [kernel] = re.findall(rf"ptx_kernel void @(\w*{self.kernel}\w*)", "".join(map(Path.read_text, files)))
        command: list[Word] = [warpline, "run", *files, f"--kernel={kernel}", f"--shared-bytes={self.shared_bytes}"]
        with tempfile.TemporaryDirectory() as scratch:
            for position, argument in enumerate(self.arguments):
                if isinstance(argument, np.ndarray):
                    np.save(path := f"{scratch}/in{position}.npy", argument)
                command.append(f"--arg={path if isinstance(argument, np.ndarray) else argument}")
            run(*command, f"--grid={self.grid}", f"--block={self.block}", f"--out-dir={scratch}")
            for position, want in self.expected.items():
                got = np.load(f"{scratch}/arg{position}.npy")
                if not (np.allclose(got, want, 1e-5, 1e-5) if got.dtype.kind == "f" else np.array_equal(got, want)):
                    raise Failure(f"{self.kernel} leaves {got} in argument {position}, not {want}")


def cases() -> Iterator[Case]:
    random = np.random.default_rng(1)
    x, out = random.random((3, 100), "f4") - 0.5, np.zeros((3, 100), "f4")
    words = random.integers(0, 1 << 32, 1024, "u4")
    few, others = random.integers(1, 40, (2, 512), "i4")

    def zeros(*shape: int) -> np.ndarray:
        return np.zeros(shape, "i4")

    normalized = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 0.001)
    yield Case("cuda/norm", "8norm_f32ILi32E", "3", 32, [x, out, 100, 100, 0, 0, 0.001], {1: normalized})
    yield Case("cuda/argsort", "sort_order0", "1,3", 128, [x, zeros(3, 100), 100, 128], {1: x.argsort()}, 512)
    equal = np.array([(few == others).sum(), 0])
    yield Case("cuda/count-equal", "count_equal", "4", 32, [few, others, zeros(2), 128, 512], {2: equal})
    counts = np.bincount(words.view("u1"))
    yield Case("cuda/atomics", "byte_histogram", "2", 192, [words, 1024, zeros(256)], {2: counts})
    distinct = np.array([len(set(few))])
    yield Case("cuda/atomics", "count_distinct", "8", 64, [few, zeros(64), 63, zeros(1)], {3: distinct})
    # Random123's test vector for Philox 4x32-10, with a counter and a key of zero.
    philox = np.array([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8], "u4")
    yield Case("cuda/curand", "philox_words", "1", 1, [np.zeros(4, "u4"), 0], {0: philox})
