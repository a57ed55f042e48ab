// Initialisers that point to each other, to themselves, to strings and to functions.
// check: launch(1, 32, words(32), zeros(32, "u4"))
#include "gpu.h"
struct State { const State *on[2]; const char *name; u32 (*step)(u32); };
static __device__ u32 up(u32 x) { return x * 3 + 1; }
static __device__ u32 flip(u32 x) { return ~x >> 1; }
extern __device__ const State ring[2];
__device__ const State hub = {{&hub, &ring[1]}, "hub", up};
__device__ const State ring[2] = {{{&hub, &ring[1]}, "ring zero", flip}, {{ring, &hub}, "ring one" + 4, nullptr}};
KERNEL cyclic_globals(const u32 *in, u32 *out) {
  const State *state = &hub;
  u32 hash = 0;
  for (u32 bits = in[threadIdx.x]; bits; bits /= 2) {
    state = state->on[bits & 1];
    for (const char *c = state->name; *c; c++) hash = hash * 33 + *c;
    if (state->step) hash = state->step(hash);
  }
  out[threadIdx.x] = hash + (state == ring);
}
