// Exits from three nested loops to every level, with values that differ on each way out.
// check: launch(1, 64, words(64), zeros(128, "u4"))
#include "gpu.h"
KERNEL labelled_exits(const u32 *in, u32 *out) {
  u32 x = in[threadIdx.x], way = 0, i = 0, j = 0, k = 0;
  for (i = 0; i < 6; i++) {
    for (j = 0; j < 5; j++) {
      for (k = 0; k < 4; k++) {
        x = x * 1664525 + 1013904223;
        if (x >> 26 == 0) { way = 1; goto done; }
        if (x >> 26 == 1) { out[2 * threadIdx.x] = x; return; }
        if (x >> 28 == 2) goto next_i;
        if (x >> 28 == 3) goto next_j;
        if (x >> 28 == 4) break;
        if (x >> 28 == 5) continue;
        x ^= k;
      }
      x += j;
    next_j:;
    }
    x ^= i << 8;
  next_i:;
  }
  way = 2;
done:
  out[2 * threadIdx.x] = x, out[2 * threadIdx.x + 1] = way << 12 | i << 8 | j << 4 | k;
}
