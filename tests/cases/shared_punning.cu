// Dynamic shared memory carved into arrays of several types, and read back as others.
// check: launch(2, 32, floats(256), zeros(64, "u4"), shared=1024)
#include "gpu.h"
KERNEL shared_punning(const float4 *in, u32 *out) {
  DYNAMIC_SHARED(float4, vectors);
  u64 *wides = (u64 *)(vectors + 32);
  u16 *halves = (u16 *)(wides + 32);
  u8 *bytes = (u8 *)(halves + 32);
  bool *flags = (bool *)(bytes + 33);
  u32 t = threadIdx.x, other = 31 - t;
  vectors[t] = in[global_x()], wides[t] = u64(t) << 40 | t * 77, halves[t] = t * 2001, bytes[t] = ~t, flags[t] = t % 3;
  __syncthreads();
  u32 word;
  __builtin_memcpy(&word, (u8 *)vectors + other * 16 + t % 13, 4);
  out[global_x()] = word + (wides[other] >> 20) + halves[other] + bytes[other] * flags[other] + ((u8 *)wides)[t * 8 + 5];
}
