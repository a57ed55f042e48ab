// Halves and bfloats: stored at odd indexes, accumulated in loops, passed as scalars and packed in pairs.
// check: launch(1, 33, f16(0.75), floats(132).astype("f2"), floats(33, -100, 100), zeros(33, "u2"), zeros(33, "f2"), tolerance=4e-3)
#include "gpu.h"
typedef _Float16 half2 __attribute__((ext_vector_type(2)));
KERNEL small_floats(_Float16 scale, const half2 *pairs, float *reals, __bf16 *brain, _Float16 *out) {
  __shared__ _Float16 s[33];
  u32 t = threadIdx.x;
  half2 sum = 0;
  for (u32 i = 0; i < 2; i++) sum += pairs[t + 33 * i] * scale;
  s[t] = sum.x > sum.y ? sum.x : -sum.y;
  __syncthreads();
  out[t] = s[32 - t] / (_Float16)(t + 1) + (_Float16)(int)(s[t] * (_Float16)0);
  brain[t] = (__bf16)reals[t];
  reals[t] = (float)brain[t] * 2;
}
