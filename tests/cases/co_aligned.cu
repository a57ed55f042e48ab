// Over-aligned locals and arrays with disjoint lives in a frame, whose addresses are handed out.
// check: launch(1, 32, words(32), zeros(32, "u4"))
#include "coro.h"
struct alignas(64) Line { u32 words[4]; };
static __device__ Generator<u32 *> buffers(u8 small, u32 seed) {
  {
    Line line = {{seed, small, 2, 3}};
    co_yield line.words + seed % 4;
    seed += line.words[0] ^ line.words[1] ^ line.words[2] ^ line.words[3];
  }
  u32 copy = seed;
  {
    u32 table[6];
    for (u32 i = 0; i < 6; i++) table[i] = seed * i;
    co_yield table + small % 6;
    co_yield &copy;
    seed = table[seed % 6] + copy + small;
  }
  co_yield &seed;
}
KERNEL co_aligned(const u32 *in, u32 *out) {
  u32 x = in[threadIdx.x], hash = 0;
  for (auto g = buffers(x >> 8, x); g.next();) hash = hash * 31 + *g.value(), *g.value() += hash;
  out[threadIdx.x] = hash;
}
