// Doubles in shared memory, as parameters, through their bits, and to and from every integer width.
// check: launch(1, 32, f64(1.000000001), floats(32, -1000, 1000).astype("f8"), zeros(64, "i8"), tolerance=1e-13)
#include "gpu.h"
KERNEL double_mix(double scale, double *data, i64 *out) {
  __shared__ double s[32];
  u32 t = threadIdx.x;
  double x = s[t] = data[t];
  __syncthreads();
  out[t] = i64(x * 0x1p40) + i16(x) + u32(x < 0 ? -x : x);
  out[32 + t] = __builtin_bit_cast(i64, s[31 - t]) >> 20 ^ ((const u16 *)s)[4 * t + 3];
  data[t] = __builtin_fma(s[t ^ 1], scale, __builtin_floor(x)) / 3 + double(u64(t) << 58 | 1) * 0x1p-58 + float(x);
}
