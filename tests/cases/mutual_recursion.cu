// Mutual recursion with local arrays, pointers into callers' frames, and a struct result.
// check: launch(1, 32, words(32), zeros(64, "u4"))
#include "gpu.h"
struct Tally { u32 hash; u16 calls; u8 depth; };
static __device__ Tally odd(u32 n, u32 *above);
static __device__ __noinline__ Tally even(u32 n, u32 *above) {
  if (n == 0) return {*above, 1, 0};
  u32 mine[3] = {*above + n, n, 7};
  Tally left = odd(n - 1, mine + *above % 3), right = odd(n / 2, above);
  *above ^= mine[n % 3];
  return {left.hash * 3 + right.hash, u16(left.calls + right.calls), u8(left.depth + 1)};
}
static __device__ __noinline__ Tally odd(u32 n, u32 *above) {
  *above = *above * 5 + 1;
  Tally below = even(n - (n > 0), above);
  below.calls++;
  return below;
}
KERNEL mutual_recursion(const u32 *in, u32 *out) {
  u32 root = in[threadIdx.x];
  Tally tally = even(threadIdx.x % 9, &root);
  out[threadIdx.x] = tally.hash + root, out[32 + threadIdx.x] = tally.calls << 8 | tally.depth;
}
