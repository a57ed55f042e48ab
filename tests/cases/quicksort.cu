// Recursion over global and shared memory with a comparison passed by pointer, and a long chain of tail calls.
// check: launch(1, 8, words(96), zeros(8, "u4"))
#include "gpu.h"
static __device__ bool ascending(u32 a, u32 b) { return a < b; }
static __device__ bool by_low_byte(u32 a, u32 b) { return u8(a) < u8(b); }
static __device__ void sort(u32 *first, u32 *last, bool (*before)(u32, u32)) {
  if (last - first < 2) return;
  u32 *split = first, pivot = last[-1];
  for (u32 *p = first; p != last; p++)
    if (p == last - 1 || before(*p, pivot)) { u32 held = *p; *p = *split, *split++ = held; }
  sort(first, split - 1, before), sort(split, last, before);
}
static __device__ u32 pong(u32 n, u32 x);
static __device__ __noinline__ u32 ping(u32 n, u32 x) { if (!n) return x; [[clang::musttail]] return pong(n - 1, x * 3); }
static __device__ __noinline__ u32 pong(u32 n, u32 x) { if (!n) return ~x; [[clang::musttail]] return ping(n - 1, x + n); }
KERNEL quicksort(u32 *data, u32 *out) {
  __shared__ u32 s[8 * 6];
  u32 t = threadIdx.x, *own = data + 12 * t;
  sort(own, own + 12, t & 1 ? ascending : by_low_byte);
  for (u32 i = 0; i < 6; i++) s[6 * t + i] = own[2 * i] * 77;
  sort(s + 6 * t, s + 6 * t + 6, ascending);
  out[t] = ping(5000 + t, s[6 * t + 2]);
}
