// An edge filter on pixels of four bytes, through a tile with a halo.
// bench: launch((256, 512), (32, 8), i32(8192), i32(4096), octets(1 << 27), zeros(1 << 25, "u1"))
#include "gpu.h"
struct alignas(4) Pixel { u8 r, g, b, a; };
DEV int within(int v, int size) { return v < 0 ? 0 : v >= size ? size - 1 : v; }
DEV int magnitude(int v) { return v < 0 ? -v : v; }
KERNEL sobel(int w, int h, const Pixel *__restrict__ in, u8 *__restrict__ out) {
  __shared__ short grey[10][34];
  for (int i = threadIdx.y * 32 + threadIdx.x; i < 10 * 34; i += 256) {
    Pixel p = in[within(blockIdx.y * 8 + i / 34 - 1, h) * w + within(blockIdx.x * 32 + i % 34 - 1, w)];
    grey[i / 34][i % 34] = (77 * p.r + 150 * p.g + 29 * p.b) >> 8;
  }
  __syncthreads();
  const int weights[3] = {1, 2, 1};
  int x = threadIdx.x, y = threadIdx.y, across = 0, down = 0;
  for (int k = 0; k < 3; k++) {
    across += weights[k] * (grey[y + k][x + 2] - grey[y + k][x]);
    down += weights[k] * (grey[y + 2][x + k] - grey[y][x + k]);
  }
  int edge = magnitude(across) + magnitude(down);
  out[global_y() * w + global_x()] = edge > 255 ? 255 : edge;
}
