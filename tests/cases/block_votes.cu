// Loops with barriers whose exits are uniform, though only a vote or a load from shared memory says so.
// check: launch(2, 64, below(128, 500), zeros(128, "u4"))
#include "gpu.h"
KERNEL block_votes(const u32 *in, u32 *out) {
  __shared__ u32 trips, s[64];
  u32 t = threadIdx.x, x = in[global_x()], rounds = 0;
  while (__syncthreads_or(x > 3)) x = x > 3 ? x / 2 : x, rounds++;
  rounds += 100 * __syncthreads_count(x & 1) + 10000 * __syncthreads_and(x < 4);
  if (t == 17) trips = in[global_x()] % 5 + 1;
  __syncthreads();
  for (u32 i = 0; i < trips; i++) {
    s[t] = x + i;
    __syncthreads();
    x += s[63 - t];
    __syncthreads();
  }
  if (in[blockIdx.x] & 1) {
    s[t] = x;
    __syncthreads();
    x ^= s[t / 2] << 4;
  }
  out[global_x()] = x * 65536 + rounds;
}
