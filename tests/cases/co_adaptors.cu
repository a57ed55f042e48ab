// Generators that yield by address, lent to a chain of others; and one whose allocation may fail.
// check: launch(1, 32, below(32, 7), zeros(32, "u4"))
#include "range.h"
static __device__ Range<u32, MayFail> count(u32 from, u32 to) {
  for (u32 i = from; i < to; i++) co_yield i * 3;
}
template <class R, class F> static __device__ Range<u32> map(R &source, F f) {
  for (u32 v : source) co_yield f(v);
}
static __device__ Range<u32> odd(Range<u32> &source) {
  for (u32 v : source)
    if (v & 1) co_yield v;
}
static __device__ Range<u32> take(Range<u32> &source, u32 n) {
  for (u32 v : source) {
    if (!n--) co_return;
    co_yield v;
  }
}
KERNEL co_adaptors(const u32 *in, u32 *out) {
  u32 n = in[threadIdx.x], hash = 0;
  auto numbers = count(1, 40);
  auto shifted = map(numbers, [n](u32 x) { return x + n; });
  auto kept = odd(shifted);
  for (u32 v : take(kept, n)) hash = hash * 31 + v;
  out[threadIdx.x] = hash;
}
