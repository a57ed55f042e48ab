// A recursion with barriers on the way down and up. Its depth is the same for the whole block.
// check: launch(2, 32, u32(32), words(64))
#include "gpu.h"
static __device__ __noinline__ void scan(u32 *s, u32 n, u32 stride) {
  if (stride >= n) return;
  u32 right = (threadIdx.x + 1) * 2 * stride - 1;
  if (right < n) s[right] += s[right - stride];
  __syncthreads();
  scan(s, n, 2 * stride);
  if (right + stride < n) s[right + stride] += s[right];
  __syncthreads();
}
KERNEL recursive_barriers(u32 n, u32 *data) {
  __shared__ u32 s[32];
  s[threadIdx.x] = data[global_x()];
  __syncthreads();
  scan(s, n, 1);
  data[global_x()] = s[threadIdx.x];
}
