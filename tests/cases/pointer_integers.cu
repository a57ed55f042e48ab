// Pointers as integers: tags in the low bits, rounding up, differences, and an exchange by exclusive or.
// check: launch(1, 32, words(64), words(64), zeros(128, "u4"))
#include "gpu.h"
KERNEL pointer_integers(u32 *a, u32 *b, u32 *out) {
  u32 t = threadIdx.x, *o = out + 4 * t;
  alignas(16) u32 local[12];
  for (u32 i = 0; i < 12; i++) local[i] = a[t] + i;
  u64 tagged[3] = {u64(a + t) | 1, u64(b + t) | 2, u64(local + t % 8) | 3}, picked = tagged[b[t] % 3];
  o[0] = *(u32 *)(picked & ~3ull) + (picked & 3);
  u32 *rounded = (u32 *)((u64(local + t % 7) + 15) / 16 * 16);
  o[1] = *rounded + (rounded - local);
  u64 p = u64(a + t), q = u64(b + 32 + t);
  if (a[t] & 4) p ^= q, q ^= p, p ^= q;
  o[2] = *(u32 *)p - *(u32 *)q;
  u32 *end = a + 64, *at = a + a[t] % 64;
  o[3] = (end - at) + 100 * (at < a + 32) + 1000 * ((u32 *)p == b + 32 + t) + 10000 * (u64(at) % 16);
}
