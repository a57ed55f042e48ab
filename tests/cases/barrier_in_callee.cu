// Barriers inside a function that is not inlined, is called twice, and is reached through a pointer.
// check: launch(2, 64, u32(1), words(128))
#include "gpu.h"
static __device__ __noinline__ u32 block_sum(u32 x) {
  __shared__ u32 s[64];
  s[threadIdx.x] = x;
  for (u32 half = 32; __syncthreads(), half; half /= 2)
    if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];
  x = s[0];
  __syncthreads();
  return x;
}
static __device__ __noinline__ u32 twice(u32 x) { return block_sum(x * block_sum(x)); }
KERNEL barrier_in_callee(u32 which, u32 *data) {
  u32 (*const choices[])(u32) = {block_sum, twice};
  data[global_x()] += choices[(which + blockIdx.x) % 2](data[global_x()]);
}
