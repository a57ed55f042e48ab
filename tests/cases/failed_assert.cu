// A failed assertion in a callee, between barriers, reports its text.
// check: launch(2, 64, u32(100), zeros(128, "u4"), trap="i < n")
#include "gpu.h"
extern "C" __device__ void __assertfail(const char *, const char *, u32, const char *, unsigned long);
__device__ __noinline__ u32 checked(u32 i, u32 n) {
  if (i >= n) __assertfail("i < n", "failed_assert.cu", __LINE__, __func__, 1);
  return i;
}
KERNEL failed_assert(u32 n, u32 *out) {
  __shared__ u32 s[64];
  s[threadIdx.x] = 1;
  __syncthreads();
  s[threadIdx.x] += checked(global_x(), n);
  __syncthreads();
  out[global_x()] = s[63 - threadIdx.x];
}
