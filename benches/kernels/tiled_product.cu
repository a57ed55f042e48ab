// The textbook matrix product: one element a thread, and a loop over a shared tile with no pragma.
// bench: launch((64, 64), (32, 32), i32(2048), floats(1 << 22), floats(1 << 22), zeros(1 << 22))
#include "gpu.h"
KERNEL tiled_product(int n, const float *a, const float *b, float *c) {
  __shared__ float as[32][32], bs[32][32];
  int x = threadIdx.x, y = threadIdx.y, row = global_y(), col = global_x();
  float sum = 0;
  for (int first = 0; first < n; first += 32) {
    as[y][x] = a[row * n + first + x], bs[y][x] = b[(first + y) * n + col];
    __syncthreads();
    for (int k = 0; k < 32; k++) sum += as[y][k] * bs[k][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}
