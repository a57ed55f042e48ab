// Every integer atomic and a float sum, on shared and global memory, with results that no order changes.
// check: launch(3, 64, words(192), array([0, 0, -1, 0, -1, 0, 0, 0, 0, 0], "u4"), zeros(2), zeros(192, "u4"))
#include "gpu.h"
KERNEL atomic_kinds(const u32 *in, u32 *cells, float *sums, u32 *tickets) {
  __shared__ int least;
  __shared__ float sum;
  u32 x = in[global_x()];
  if (threadIdx.x == 0) least = 0, sum = 0;
  __syncthreads();
  atomicAdd(cells, x), atomicSub(cells + 1, x), atomicMin(cells + 2, x), atomicMax(cells + 3, x);
  atomicAnd(cells + 4, x | 0x0f0f0f0f), atomicOr(cells + 5, 1u << x % 29), atomicXor(cells + 6, x);
  atomicMax((int *)cells + 7, int(x)), atomicMin(&least, int(x));
  atomicAdd(&sum, float(x % 16)), atomicAdd(sums, 0.5f);
  atomicExch(tickets + atomicAdd(cells + 8, 1u), 7u);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd((int *)cells + 9, least >> 2), atomicAdd(sums + 1, sum);
}
