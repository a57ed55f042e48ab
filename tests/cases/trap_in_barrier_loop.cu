// One thread traps in the third round of a loop with barriers. The rest must not wait for it for ever.
// check: launch(2, 64, u32(2), words(128), trap="the kernel trapped")
#include "gpu.h"
KERNEL trap_in_barrier_loop(u32 bad_round, u32 *data) {
  __shared__ u32 s[64], done;
  u32 t = threadIdx.x, x = data[global_x()];
  for (u32 round = 0;; round++) {
    if (round == bad_round && global_x() == 69) __trap();
    s[t] = x;
    if (t == 5) done = round == 6;
    __syncthreads();
    x += s[63 - t];
    if (done) break;
    __syncthreads();
  }
  data[global_x()] = x;
}
