// Pointers compared, subtracted, rounded, tagged and hidden in integers.
// check: launch(1, 32, words(128), words(128), zeros(32 * 12, "u4"))
#include "gpu.h"
static __device__ __noinline__ u64 hide(const u32 *p, u64 key) { return (u64)p ^ key; }
KERNEL pointer_arithmetic(const u32 *a, const u32 *b, u32 *out) {
  u32 t = threadIdx.x, v = a[t], *o = out + 12 * t;
  // Backwards to one before the start.
  for (const u32 *p = a + t; p >= a; p--) o[0] = o[0] * 5 + *p;
  const u32 *begin = (v & 1 ? a : b) + t, *end = begin + v % 7, *p = begin;
  while (p != end && *p % 5) p++;
  o[1] = p - begin;
  o[2] = (p < end) + 2 * (begin == a + t) + 4 * (begin != b + t);
  o[3] = *(const u32 *)(hide(begin, v * 0x100000001ull) ^ v * 0x100000001ull);
  u64 tagged = (u64)begin | v >> 4 & 3 | (u64)(v >> 8 & 0xff) << 56;
  o[4] = *(const u32 *)(tagged << 8 >> 8 & ~3ull) + (tagged & 3) + (tagged >> 56);

  alignas(32) u32 own[24];
  for (u32 i = 0; i < 24; i++) own[i] = b[i] + t;
  o[5] = *(u32 *)(((u64)(own + t % 9) + 31) / 32 * 32);
  o[6] = (u64)(own + t % 24) % 32;

  // Two halves, a link made of two addresses, and an offset that leads from one pointer to another.
  volatile u32 halves[2] = {(u32)(u64)begin, (u32)((u64)begin >> 32)};
  o[7] = *(const u32 *)((u64)halves[1] << 32 | halves[0]);
  volatile u64 link = (u64)(a + t) ^ (u64)(own + t % 24);
  o[8] = *(const u32 *)(link ^ (u64)(a + t)) + 3 * *(const u32 *)(link ^ (u64)(own + t % 24));
  o[9] = *(const u32 *)((u64)b + ((const char *)(a + 2 * t) - (const char *)a));
  const u32 *before = b - 100 - t;
  volatile u64 stored = (u64)before;
  o[10] = ((const u32 *)stored)[103 + 2 * t] + ((const u32 *)stored < b);
  const u32 *maybe = v & 2 ? nullptr : v & 4 ? own : b;
  o[11] = maybe ? maybe[3] : 77;
}
