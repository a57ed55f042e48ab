// Conversions between floats and 64-bit integers, and each way of rounding, compared as bits.
// check: launch(1, 64, words(128).view("u8"), floats(64, -9, 9), zeros(64 * 6, "u8"))
#include "gpu.h"
DEV u64 bits(float x) { return __builtin_bit_cast(u32, x); }
KERNEL conversions(const u64 *wides, const float *reals, u64 *out) {
  u32 t = threadIdx.x;
  u64 n = wides[t] >> t, *o = out + 6 * t;
  float x = reals[t], scaled = x * __builtin_bit_cast(float, (127 + t % 59) << 23), tie = int(t) - 31.5f;
  o[0] = bits(n) << 32 | bits(i64(wides[t]) >> t);
  o[1] = i64(scaled), o[2] = u64(fabsf(scaled) * 4);
  o[3] = bits(__builtin_roundf(tie)) << 32 | bits(__builtin_rintf(tie) + 64);
  o[4] = bits(__builtin_ceilf(x) + 16) << 32 | bits(__builtin_truncf(x) + floorf(x) + 32);
  o[5] = bits(__builtin_copysignf(tie, x)) << 32 | bits(u32(wides[t]));
}
