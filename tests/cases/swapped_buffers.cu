// Pointers that change places in a loop with barriers: two shared arrays, and two buffers.
// check: launch(1, 64, i32(5), words(64), zeros(64, "u4"), floats(256), zeros(256))
#include "gpu.h"
KERNEL swapped_buffers(int rounds, u32 *a, u32 *b, const float4 *quads, float4 *out) {
  __shared__ float4 ping[64], pong[64];
  u32 t = threadIdx.x;
  float4 *from = ping, *to = pong;
  from[t] = quads[t];
  for (int round = 0; round < rounds; round++) {
    __syncthreads();
    float4 left = from[(t + 63) % 64];
    to[t] = {left.y, left.z, from[t].w, left.x};
    b[t] = a[(t + 1) % 64] * 3 + round;
    float4 *quad = from;
    from = to, to = quad;
    u32 *word = a;
    a = b, b = word;
  }
  out[t] = from[t];
}
