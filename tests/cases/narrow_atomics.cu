// Atomics on bytes and shorts, beside plain stores to their neighbours, and through a pointer to either space.
// check: launch(2, 64, words(128), zeros(136, "u1"), zeros(6, "u2"), zeros(2, "u4"))
#include "gpu.h"
KERNEL narrow_atomics(const u32 *in, u8 *bytes, u16 *shorts, u32 *totals) {
  __shared__ u32 local;
  u32 x = in[global_x()];
  if (threadIdx.x == 0) local = 0;
  __syncthreads();
  atomicAdd(bytes + x % 7, u8(x >> 8)), bytes[7 + global_x()] = x;
  atomicMax(shorts + x % 3, u16(x >> 16)), atomicMin((i16 *)shorts + 3, i16(x));
  for (u16 guess = 0, seen; (seen = atomicCAS(shorts + 5, guess, u16(guess + x))) != guess;) guess = seen;
  atomicAdd(x & 256 ? &local : totals, x);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(totals + 1, local);
}
