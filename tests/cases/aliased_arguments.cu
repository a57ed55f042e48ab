// One buffer passed for two parameters: a store through one must be seen through the other.
// check: launch(1, 32, words(32), buffer(0), zeros(32, "u4"))
#include "gpu.h"
KERNEL aliased_arguments(u32 *a, const u32 *b, u32 *out) {
  u32 t = threadIdx.x, before = b[t];
  a[t] = before * 3 + 1;
  out[t] = b[t] - before + (a == b);
}
