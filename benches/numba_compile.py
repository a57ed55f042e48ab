"""Times Numba from Python source to a cubin, with libNVVM and with Warpline. It needs numba-cuda, and no GPU."""

import math
import statistics
import time
import types
from typing import Any
from unittest import mock

from numba import cuda, float32
from numba.cuda import dispatcher
from numba.cuda.codegen import CUDACodeLibrary
from numba.cuda.core import sigutils

import warpline.numba

ROUNDS = 5


def saxpy(a: Any, x: Any, y: Any) -> None:
    i = cuda.grid(1)
    if i < y.size:
        y[i] += a * x[i]


def matmul(a: Any, b: Any, c: Any) -> None:
    tile_a, tile_b = cuda.shared.array((16, 16), float32), cuda.shared.array((16, 16), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], 16):
        tile_a[y, x], tile_b[y, x] = a[row, start + x], b[start + y, column]
        cuda.syncthreads()
        for k in range(16):
            total += tile_a[y, k] * tile_b[k, x]
        cuda.syncthreads()
    c[row, column] = total


def histogram(x: Any, counts: Any) -> None:
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        cuda.atomic.add(counts, min(int(x[i] * counts.size), counts.size - 1), 1)


def option_price(spot: Any, strike: Any, years: Any, price: Any) -> None:
    i = cuda.grid(1)
    spread = 0.3 * math.sqrt(years[i])
    d = (math.log(spot[i] / strike[i]) + 0.065 * years[i]) / spread
    paid = strike[i] * math.exp(-0.02 * years[i]) * math.erfc((spread - d) / math.sqrt(2))
    price[i] = (spot[i] * math.erfc(-d / math.sqrt(2)) - paid) / 2


def mandelbrot(image: Any) -> None:
    x, y = cuda.grid(2)
    c, z, steps = complex(x / 256 - 2, y / 256 - 1), 0j, 0
    while steps < 255 and abs(z) < 2:
        z, steps = z * z + c, steps + 1
    image[y, x] = steps


def stencil(old: Any, new: Any) -> None:
    x, y = cuda.grid(2)
    if 0 < x < old.shape[1] - 1 and 0 < y < old.shape[0] - 1:
        new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4


KERNELS = {
    saxpy: "(f4, f4[::1], f4[::1])",
    matmul: "(f4[:, ::1], f4[:, ::1], f4[:, ::1])",
    histogram: "(f4[::1], i4[::1])",
    option_price: "(f8[::1], f8[::1], f8[::1], f8[::1])",
    mandelbrot: "(u1[:, ::1],)",
    stencil: "(f8[:, ::1], f8[:, ::1])",
}


def seconds(function: Any, signature: str) -> float:
    """What a first launch does before it loads the code, with `cuda.jit`'s defaults."""
    arguments, _ = sigutils.normalize_signature(signature)
    start = time.process_time()
    dispatcher._Kernel(function, arguments, lto=True).library.get_cubin()
    return time.process_time() - start


def main() -> None:
    ratios = []
    print(f"{'kernel':14} libNVVM ms  Warpline ms  ratio")
    for function, signature in KERNELS.items():
        rounds = []
        for _ in range(1 + ROUNDS):
            stock = seconds(function, signature)
            warpline.numba.enable()
            rounds.append((stock, seconds(function, signature)))
            warpline.numba.disable()
        # The first round also compiles the parts of Numba's library that the kernel uses.
        stock, ours = map(statistics.median, zip(*rounds[1:]))
        ratios.append(ours / stock)
        print(f"{function.__name__:14} {stock * 1000:10.1f} {ours * 1000:12.1f} {ours / stock:6.2f}")
    print(f"geometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    with (
        mock.patch.object(dispatcher, "get_current_device", lambda: types.SimpleNamespace(compute_capability=(9, 0))),
        mock.patch.object(CUDACodeLibrary, "_ensure_cc", lambda *_: (9, 0, "a")),
    ):
        main()
