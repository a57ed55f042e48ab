// More pointer parameters than WebGPU has bindings, though only six are used as addresses.
// check: launch(1, 32, words(32), words(1), words(32), null(), words(32), words(1), words(32), words(1), words(32), words(1), i32(32), zeros(32, "u4"))
#include "gpu.h"
KERNEL many_buffers(const u32 *a, u32 *, const u32 *b, u32 *, const u32 *c, u32 *, const u32 *d, u32 *unused,
                    const u32 *e, u32 *, int n, u32 *out) {
  const u32 *all[] = {a, b, c, d, e};
  u32 sum = unused != nullptr;
  for (const u32 *first = all[threadIdx.x % 5], *p = first + n; p != first;) sum = sum * 3 + *--p;
  out[threadIdx.x] = sum;
}
