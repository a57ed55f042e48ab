// Type-erased closures of several signatures, kept in shared memory, compared, and returned from functions.
// check: launch(1, 32, words(32), zeros(32, "u4"))
#include "gpu.h"
struct Closure { void *state; u64 (*call)(void *, u8, float); };
template <class F> DEV Closure erase(F &f) { return {&f, [](void *p, u8 a, float b) -> u64 { return (*(F *)p)(a, b); }}; }
typedef void (*Edit)(u32 &);
static __device__ void rotate(u32 &x) { x = x << 5 | x >> 27; }
static __device__ void negate(u32 &x) { x = -x; }
static __device__ __noinline__ Edit edit_for(u32 x) { return x % 3 == 0 ? nullptr : x % 3 == 1 ? rotate : negate; }
KERNEL closures(const u32 *in, u32 *out) {
  __shared__ Edit edits[32];
  u32 x = in[threadIdx.x], calls = 0;
  edits[threadIdx.x] = edit_for(x);
  __syncthreads();
  auto add = [&](u8 a, float b) { return calls++, u64(x) * a + u32(b); };
  Closure inner = erase(add);
  auto twice = [inner, in](u8 a, float b) { return inner.call(inner.state, a, b) + inner.call(inner.state, in[a % 32], 1); };
  Closure both[] = {inner, erase(twice)};
  for (u32 i = 0; i < 4; i++) {
    Edit edit = edits[(threadIdx.x + i) % 32];
    if (edit) edit(x);
    x += both[x >> 9 & 1].call(both[x >> 9 & 1].state, x >> 16, i * 2.5f) >> 3 ^ (edit == rotate);
  }
  out[threadIdx.x] = x + calls;
}
