// Booleans in loop-carried variables, in memory and in short circuits with side effects.
// check: launch(1, 64, words(64), zeros(64, "u1"), zeros(64, "u4"))
#include "gpu.h"
static __device__ __noinline__ bool draw(u32 &x) { return (x = x * 1664525 + 12345) >> 31; }
KERNEL boolean_logic(const u32 *in, bool *flags, u32 *out) {
  u32 x = in[threadIdx.x];
  bool a = x & 1, b = x & 2, c = false, seen[9] = {};
  do {
    bool held = a;
    a = b ^ c, b = held || draw(x) && !seen[x % 9], c = c ? a > b : a <= held;
    seen[x % 7] |= c;
  } while (draw(x) || draw(x) && (a || draw(x)));
  flags[threadIdx.x] = a != seen[2];
  out[threadIdx.x] = x - b + (-int(c) & 96) + u32(float(a) * 3);
}
