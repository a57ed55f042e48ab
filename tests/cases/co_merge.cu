// Generators passed by reference to another, chosen at run time, with struct values and narrow state.
// check: launch(1, 32, words(32), zeros(32, "u4"))
#include "coro.h"
struct Item { u16 key; bool last; float weight; };
struct Range { u8 first, step; u16 count; };
static __device__ Generator<Item> items(Range range, _Float16 weight) {
  bool odd = false;
  for (u16 i = 0; i < range.count; i++, odd = !odd)
    co_yield {u16(range.first + i * range.step), i + 1 == range.count, odd ? float(weight) : 1};
}
static __device__ Generator<Item> merged(Generator<Item> &a, Generator<Item> &b) {
  bool has[2] = {a.next(), b.next()};
  while (has[0] || has[1]) {
    bool second = !has[0] || has[1] && b.value().key < a.value().key;
    Generator<Item> &from = second ? b : a;
    co_yield from.value();
    has[second] = from.next();
  }
}
KERNEL co_merge(const u32 *in, u32 *out) {
  u32 x = in[threadIdx.x], hash = 0;
  auto a = items({u8(x), 9, u16(x >> 29)}, 2), b = items({u8(x >> 8), 40, 4}, 8);
  for (auto g = merged(a, b); g.next();) hash = hash * 31 + g.value().key * u32(g.value().weight) + g.value().last;
  out[threadIdx.x] = hash;
}
