// Generators that are chosen at run time, left empty, kept in an array, lent out, replaced in a loop, and recursive.
// check: launch(1, 32, below(32, 7), zeros(32, "u4"))
#include "range.h"
static __device__ Range<u32> count(u32 from, u32 to) {
  for (u32 i = from; i < to; i++) co_yield i * 3;
}
static __device__ Range<u32> tree(u32 depth, u32 id) {
  co_yield id;
  for (u32 side = 0; depth && side < 2; side++)
    for (u32 v : tree(depth - 1, id * 2 + side)) co_yield v;
}
static __device__ Range<u32> pick(u32 n) {
  if (n & 1) return count(0, n);
  return tree(n % 3, 1);
}
static __device__ __noinline__ u32 drain(Range<u32> &source) {
  u32 hash = 0;
  for (u32 v : source) hash = hash * 7 + v;
  return hash;
}
KERNEL co_owners(const u32 *in, u32 *out) {
  u32 n = in[threadIdx.x], hash = 0;
  for (u32 v : pick(n)) hash = hash * 31 + v;
  Range<u32> row[3];
  for (u32 i = 0; i < 3; i++) row[i] = count(i, n);
  for (u32 i = 0; i < 3; i++) hash = hash * 5 + drain(row[(i + n) % 3]);
  Range<u32> current;
  for (u32 i = 0; i < n; i++) {
    auto next = count(i, n);
    for (u32 v : current) hash += v;
    current = moved(next);
  }
  out[threadIdx.x] = hash;
}
