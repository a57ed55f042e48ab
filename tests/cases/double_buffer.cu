// A local table of pointers to shared arrays, which clang initialises from a constant that holds their addresses.
// check: launch(2, 32, u32(5), words(64))
#include "gpu.h"
static __device__ __noinline__ u32 *side(u32 round) {
  __shared__ u32 even[32], odd[33];
  u32 *sides[] = {even, odd + 1};
  return sides[round % 2];
}
KERNEL double_buffer(u32 rounds, u32 *data) {
  u32 t = threadIdx.x;
  side(0)[t] = data[global_x()];
  for (u32 round = 0; round < rounds; round++) {
    __syncthreads();
    side(round + 1)[t] = side(round)[t] * 3 + side(round)[(t + 1) % 32];
  }
  data[global_x()] = side(rounds)[t];
}
