// A safe language's checks, none of which fires, in divergent loops between barriers and in a shared callee.
// check: launch(2, 64, u32(128), u32(3), below(128, 6), words(128))
#include "gpu.h"
struct Slice {
  u32 *data;
  u64 length;
  __device__ __noinline__ u32 &operator[](u64 i) const { if (i >= length) __trap(); return data[i]; }
};
KERNEL checked_stencil(u32 n, u32 rounds, u32 *reach, u32 *data) {
  __shared__ u32 cells[64];
  Slice s = {cells, 64}, global = {data, n}, reaches = {reach, n};
  u32 t = threadIdx.x;
  s[t] = global[global_x()];
  while (rounds--) {
    __syncthreads();
    u32 sum = 0;
    for (u32 d = 0; d <= reaches[global_x()]; d++) {
      if (t + d >= 64) break;
      if (__builtin_add_overflow(sum, s[t + d] >> 4, &sum)) __trap();
    }
    __syncthreads();
    s[t] = sum;
  }
  global[global_x()] = s[t];
}
