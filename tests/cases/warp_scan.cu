// Shuffles in each direction and in segments, votes, and a whole warp under a guard.
// check: launch(1, 96, words(96), zeros(96 * 4, "u4"))
#include "gpu.h"
KERNEL warp_scan(const u32 *in, u32 *out) {
  __shared__ u32 s[96];
  u32 t = threadIdx.x, lane = t % 32, x = in[t], sum = x, *o = out + 4 * t;
  for (u32 step = 1; step < 32; step *= 2) {
    u32 below = __shfl_up_sync(~0u, sum, step);
    if (lane >= step) sum += below;
  }
  o[0] = sum;
  o[1] = __shfl_down_sync(~0u, x, 3, 8) ^ __shfl_sync(~0u, x, x >> 8, 16) * 3 ^ __shfl_up_sync(~0u, x, 2, 4) * 5;
  o[2] = __builtin_popcount(__ballot_sync(~0u, x & 1) & ((1u << lane) - 1));
  if (t / 32 == 1) {
    while (__any_sync(~0u, x > 1000)) x /= 3;
    s[t] = x + __all_sync(~0u, x < 990);
    __syncwarp();
    o[3] = s[t ^ 5];
  }
}
