// 128-bit arithmetic: products, carries, shifts by any amount, comparisons, division, and conversion.
// check: launch(1, 64, words(512).view("u8"), zeros(64 * 10, "u8"))
#include "gpu.h"
typedef unsigned __int128 u128;
static __device__ __noinline__ u128 mix(u128 a, u128 b) { return a * b + (a ^ b); }
KERNEL int128(const u128 *in, u128 *out) {
  u32 t = threadIdx.x;
  u128 a = in[t], b = in[64 + t] >> 2 * t | 1, *o = out + 5 * t;
  o[0] = mix(a, b) - (u128(u64(a)) * u64(b) >> 64);
  o[1] = a << 2 * t ^ __int128(a) >> (127 - t);
  o[2] = a / b + a % b;
  o[3] = __int128(a) / __int128(t & 1 ? b : -b) ^ __int128(a) % 1000003;
  o[4] = (a < b) + 2 * (__int128(a) < __int128(b)) + (u128(__builtin_clzg(b) + __builtin_popcountg(a)) << 100);
}
