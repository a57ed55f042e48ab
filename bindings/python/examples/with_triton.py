"""Draws the Mandelbrot set with a Triton kernel, on any device.  usage: with_triton.py [DEVICE] [PICTURE.pgm]"""

import sys
from pathlib import Path

import numpy as np
import triton
import triton.language as tl

import warpline.triton


@triton.jit
def mandelbrot(picture: tl.tensor, width: int, height: int, ROUNDS: tl.constexpr, BLOCK: tl.constexpr) -> None:
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    cx = (pixel % width) * (3.0 / width) - 2.2
    cy = (pixel // width) * (2.4 / height) - 1.2
    x, y, inside = cx, cy, tl.zeros([BLOCK], tl.float32)
    for _ in range(ROUNDS):
        stays = x * x + y * y < 4
        inside += stays.to(tl.float32)
        x, y = tl.where(stays, x * x - y * y + cx, x), tl.where(stays, 2 * x * y + cy, y)
    shade = tl.where(inside == ROUNDS, 0.0, 255 * tl.sqrt(inside / ROUNDS))
    tl.store(picture + pixel, shade.to(tl.uint8), pixel < width * height)


def draw(width: int, height: int) -> np.ndarray:
    picture = np.zeros((height, width), np.uint8)
    mandelbrot[(triton.cdiv(picture.size, 256),)](picture, width, height, ROUNDS=64, BLOCK=256)
    return picture


def main(device: str = "vulkan", path: str = "mandelbrot.pgm") -> None:
    warpline.triton.enable(device)  # type: ignore[arg-type]
    Path(path).write_bytes(b"P5 600 480 255\n" + draw(600, 480).tobytes())
    print(f"wrote {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
