// Generators that own generators, three deep, made in loops and abandoned early.
// check: launch(1, 32, below(32, 7), zeros(32, "u4"))
#include "coro.h"
static __device__ Generator<u32> count(u32 from, u32 to) {
  while (from < to) co_yield from++;
}
static __device__ Generator<u32> triangle(u32 n) {
  for (auto rows = count(0, n); rows.next();)
    for (auto columns = count(0, 100); columns.next() && columns.value() <= rows.value();)
      co_yield rows.value() * 16 + columns.value();
}
static __device__ Generator<u64> zipped(u32 n) {
  auto a = triangle(n), b = count(5, 20);
  while (a.next() && b.next()) co_yield u64(a.value()) << 32 | b.value();
}
KERNEL co_nested(const u32 *in, u32 *out) {
  u32 hash = 0;
  for (u32 round = 0; round < 2; round++)
    for (auto g = zipped(in[threadIdx.x] + round); g.next();) hash = hash * 31 + (g.value() >> 32) * u32(g.value());
  out[threadIdx.x] = hash;
}
