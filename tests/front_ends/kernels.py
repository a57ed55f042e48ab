"""The kernels behind numba_*.ll: float32 throughout, contiguous 1-D arrays, strided 2-D ones."""

import math

from numba import cuda, float32
from numba.cuda.cudadrv.devicearray import DeviceNDArray as Array


def saxpy(a: float, x: Array, y: Array, out: Array) -> None:
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a * x[i] + y[i]


def blur(src: Array, dst: Array) -> None:
    i, j = cuda.grid(2)
    if 0 < i < src.shape[0] - 1 and j < src.shape[1]:
        dst[i, j] = (src[i - 1, j] + 2 * src[i, j] + src[i + 1, j]) * 0.25


def reduce(x: Array, out: Array) -> None:
    s = cuda.shared.array(256, float32)
    t = cuda.threadIdx.x
    i = cuda.grid(1)
    s[t] = math.exp(x[i]) if i < x.size else float32(0)
    cuda.syncthreads()
    d = 128
    while d >= 32:
        if t < d:
            s[t] += s[t + d]
        cuda.syncthreads()
        d //= 2
    if t < 32:
        v = s[t]
        for k in (16, 8, 4, 2, 1):
            v += cuda.shfl_down_sync(0xFFFFFFFF, v, k)
        if t == 0:
            cuda.atomic.add(out, 0, v)
            cuda.atomic.max(out, 1, v)
