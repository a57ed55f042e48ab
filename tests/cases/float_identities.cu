// Identities of real numbers that do not hold for floats, on all triples of awkward values. Results are compared as bits.
// check: launch(27, 64, array([0, -0.0, 1, -1, 0.1, 0.75, 16777216, -16777218, 3e38, inf, -inf, nan], "f4"), zeros(1728 * 32, "u4"))
#include "gpu.h"
#pragma clang fp contract(off)
DEV u32 bits(float x) { return x != x ? 1 : __builtin_bit_cast(u32, x); }
KERNEL float_identities(const float *in, u32 *out) {
  __shared__ float staged[64];
  u32 i = global_x(), t = threadIdx.x, *o = out + 32 * i;
  float a = in[i % 12], b = in[i / 12 % 12], c = in[i / 144];
  const float inf = __builtin_inff();
  // Cancellation.
  *o++ = bits((a + b) - a);
  *o++ = bits(-a + (b + a));
  *o++ = bits(a - (a - c));
  *o++ = bits(c - c);
  *o++ = bits((b + c) - (b + c));
  *o++ = bits(floorf(a) - floorf(floorf(a)));
  staged[t] = a + c;
  *o++ = bits(staged[t ^ (i >> 20)] - c);
  float sum = a, lost = 0;
  for (u32 round = 0; round < 3; round++) {
    float term = b - lost, next = sum + term;
    lost = (next - sum) - term, sum = next;
  }
  *o++ = bits(sum), *o++ = bits(lost);
  // Constants.
  *o++ = bits((a + 12582912.0f) - 12582912.0f);
  *o++ = bits((b + 16777216.0f) + c);
  *o++ = bits(a * 1e30f * 1e-30f);
  *o++ = bits((c + 1.0f) * 3.0f);
  *o++ = bits(a * 0.0f);
  *o++ = bits(a + 0.0f);
  *o++ = bits(0.0f - b);
  *o++ = bits(a * float(b < c));
  // Products.
  *o++ = bits(a * b + a * c);
  *o++ = bits(a * a - b * c);
  *o++ = bits(-(a - b));
  // Round trips.
  *o++ = bits(float(_Float16(a)));
  *o++ = bits(float(_Float16(a) + _Float16(b)));
  *o++ = bits(float(i32(fminf(fmaxf(-b, -100), 100))));
  *o++ = u32(float(i * 1000003 | 1));
  // NaN and infinity.
  *o++ = (a + b > a) + 2 * (a + 1 < 16777216.0f) + 4 * (a * b == inf) + 8 * (fabsf(a * c) < inf);
  *o++ = !(a < b) + 2 * !(a >= c) + 4 * (a < b && a < c) + 8 * (b * b >= 0);
  *o++ = bits(a < b ? a : b);
  *o++ = bits(c > 0.5f ? 0.5f : c);
  *o++ = bits(fmaxf(a * b, 0.5f));
  *o++ = bits(!(a <= c) ? a : c);
  *o++ = bits((a + 1) * b);
  *o++ = bits(fminf(c, c) - c);
}
