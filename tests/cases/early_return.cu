// Threads past the end of the data return before the barriers, as CUDA allows.
// check: launch(2, 64, i32(100), words(100), zeros(128, "u4"))
#include "gpu.h"
KERNEL early_return(int n, const u32 *in, u32 *out) {
  __shared__ u32 s[64];
  if (global_x() >= n) return;
  u32 t = threadIdx.x, live = n - blockIdx.x * 64 < 64 ? n - blockIdx.x * 64 : 64, x = in[global_x()];
  for (u32 step = 1; step < 8; step *= 2) {
    s[t] = x;
    __syncthreads();
    x = x * 3 + s[(t + step) % live];
    __syncthreads();
  }
  out[global_x()] = x;
}
