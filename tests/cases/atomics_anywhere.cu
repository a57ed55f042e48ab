// Atomics that shaders lack: on floats, bytes and halves, signed beside unsigned, and through a pointer to anywhere.
// check: launch(2, 64, words(128), zeros(8, "u4"), zeros(4), zeros(7, "u1"), zeros(3, "u2"), zeros(128, "u4"))
#include "gpu.h"
static __device__ u32 tally[2];
KERNEL atomics_anywhere(const u32 *in, u32 *words, float *reals, u8 *bytes, u16 *halves, u32 *out) {
  __shared__ u32 local[2];
  __shared__ float sum;
  u32 i = global_x(), v = in[i], own = 5;
  if (threadIdx.x == 0) local[0] = local[1] = 0, sum = 0;
  __syncthreads();
  atomicMin((i32 *)words, (i32)v);
  atomicMax((i32 *)words + 1, (i32)v);
  atomicMax(words + 2, v);
  atomicXor(words + 3, v);
  atomicAdd(reals + v % 3, (float)(v % 64));
  atomicAdd(&sum, 0.25f * (v % 16));
  atomicAdd(bytes + v % 7, (u8)v);
  atomicMax((i16 *)halves + v % 2, (i16)(v >> 9));
  for (u16 guess = 0, seen; (seen = atomicCAS(halves + 2, guess, (u16)(guess + v))) != guess;) guess = seen;
  u32 *choices[] = {words + 4 + v % 4, local + v % 2, tally, &own};
  atomicAdd(choices[v >> 8 & 3], v >> 20);
  __syncthreads();
  out[i] = own + 3 * local[0] + 5 * local[1] + (u32)(4 * sum);
}
