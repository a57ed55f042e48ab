// Two buffers swap roles each round, starting in any of the four address spaces, and are indexed backwards.
// check: launch(1, 32, i32(5), words(32), zeros(32, "u4"), globals={"table": words(32)})
#include "gpu.h"
__constant__ u32 table[32];
KERNEL ping_pong(int rounds, u32 *data, u32 *out) {
  __shared__ u32 s[32];
  u32 local[32], t = threadIdx.x, *from = data, *to = s;
  for (int i = 0; i < 32; i++) local[i] = t * i;
  for (i64 round = 0; round < rounds; round++) {
    const u32 *extra = round % 3 == 0 ? table + 31 : round % 3 == 1 ? local + 31 : from + 31;
    to[t] = from[(t + 1) % 32] * 3 + extra[-i64(t)];
    __syncthreads();
    u32 *held = from;
    from = to, to = held;
  }
  out[t] = from[31 - t];
}
