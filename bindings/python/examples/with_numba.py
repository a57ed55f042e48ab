"""Draws the basins of Newton's method for z^3 = 1 with a Numba kernel: `python with_numba.py DEVICE PICTURE.ppm`."""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numba import cuda

import warpline.numba

STEPS = 32


@cuda.jit
def newton(image: Any) -> None:
    column, row = cuda.grid(2)
    height, width, _ = image.shape
    if row >= height or column >= width:
        return
    z = np.complex64(complex(column + 0.5 - width / 2, row + 0.5 - height / 2) * (3 / width))
    one, three = np.complex64(1), np.complex64(3)
    steps = 0
    while steps < STEPS and abs(z * z * z - one) > 1e-3:
        z -= (z * z * z - one) / (three * z * z)
        steps += 1
    # Each root has a channel of its own, which is brighter where it was reached sooner.
    root = round(math.atan2(z.imag, z.real) / (2 * math.pi / 3)) % 3
    for channel in range(3):
        image[row, column, channel] = (255 if channel == root else 64) * (STEPS - steps) // STEPS


def draw(size: int) -> np.ndarray:
    image = cuda.device_array((size, size, 3), np.uint8)
    blocks = math.ceil(size / 16)
    newton[(blocks, blocks), (16, 16)](image)
    return image.copy_to_host()


def main(device: Any, picture: str, size: int = 512) -> None:
    warpline.numba.enable(device)
    Path(picture).write_bytes(f"P6 {size} {size} 255\n".encode() + draw(size).tobytes())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
