// A loop with two entries and a barrier in each half; the whole block takes one path.
// check: launch(4, 32, u32(7), words(128))
#include "gpu.h"
KERNEL irreducible_barriers(u32 rounds, u32 *data) {
  __shared__ u32 a[32], b[32];
  u32 t = threadIdx.x, x = data[global_x()];
  if (blockIdx.x & 1) goto second;
first:
  a[t] = x;
  __syncthreads();
  x += a[(t + 1) % 32];
  if (rounds-- == 0) goto end;
second:
  b[t] = x;
  __syncthreads();
  if (x & 1) x ^= b[(t + 5) % 32] >> 1;
  if (rounds-- != 0) goto first;
end:
  data[global_x()] = x;
}
