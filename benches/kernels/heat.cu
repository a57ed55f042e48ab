// A seven-point stencil that marches along z and keeps three planes in registers.
// bench: launch((16, 64), (32, 8), i32(512), i32(256), floats(1 << 26), zeros(1 << 26))
#include "gpu.h"
KERNEL heat(int n, int depth, const float *__restrict__ in, float *__restrict__ out) {
  int x = global_x(), y = global_y(), plane = n * n;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  int at = y * n + x;
  float below = in[at], here = in[at + plane];
  for (int z = 1; z < depth - 1; z++) {
    at += plane;
    float above = in[at + plane];
    out[at] = 0.4f * here + 0.1f * (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + below + above);
    below = here, here = above;
  }
}
