// Integers of 3 to 100 bits, which wrap at their own width.
// check: launch(1, 64, words(128).view("u8"), zeros(64 * 6, "u8"))
#include "gpu.h"
template <int N> DEV u64 churn(u64 seed) {
  unsigned _BitInt(N) u = seed, v = seed >> 7 | 1;
  for (int i = 0; i < 3; i++) u = u * v + (u >> (N / 2)) - (v << (N - 1));
  _BitInt(N) s = u;
  return u64(u / v) + u64(s >> (N / 3)) * 3 + u64(s % _BitInt(N)(3)) * 5 + (s < _BitInt(N)(v)) + u64(u >> (N - 2));
}
KERNEL odd_widths(const u64 *in, u64 *out) {
  u64 x = in[threadIdx.x], *o = out + 6 * threadIdx.x;
  o[0] = churn<3>(x), o[1] = churn<13>(x), o[2] = churn<24>(x);
  o[3] = churn<33>(x), o[4] = churn<48>(x), o[5] = churn<100>(x);
}
