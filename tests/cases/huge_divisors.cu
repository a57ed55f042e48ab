// The reciprocal of a divisor over 2^126 is subnormal, and a GPU that multiplies by it gives zero.
// check: launch(1, 4, array([3e38, -1e38, 2e38, 8e37], "f4"), zeros(16))
#include "gpu.h"
KERNEL huge_divisors(const float *in, float *out) {
  u32 t = threadIdx.x;
  for (u32 i = 0; i < 3; i++) out[4 * i + t] = in[t] / in[i];
  out[12 + t] = in[t] / 1.5e38f;
}
