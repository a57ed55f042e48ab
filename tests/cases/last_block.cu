// The last block to finish adds up the others' results: a fence, a ticket, and a mutable global.
// check: launch(5, 32, words(160), zeros(5, "u4"), zeros(1, "u4"), needs="fences")
#include "gpu.h"
__device__ u32 finished = 10;
KERNEL last_block(const u32 *in, volatile u32 *partial, u32 *total) {
  __shared__ u32 sum;
  __shared__ bool is_last;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, in[global_x()]);
  __syncthreads();
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicAdd(&finished, 1u) == 10 + gridDim.x - 1;
  }
  __syncthreads();
  if (is_last) {
    __syncthreads();
    if (threadIdx.x < gridDim.x) atomicAdd(total, partial[threadIdx.x]);
  }
}
