#define _CG_CLUSTER_INTRINSICS_AVAILABLE
#include "workload.h"
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

// Each thread mixes in a word from the shared memory of each block in its cluster.
extern "C" __global__ void neighbours(unsigned *x) {
  __shared__ unsigned mine[256];
  auto cluster = cg::this_cluster();
  unsigned at = blockIdx.x * blockDim.x + threadIdx.x, mixed = cluster.block_rank();
  if (cluster.num_blocks() != 4) __trap();
  mine[threadIdx.x] = x[at];
  cluster.sync();
  for (unsigned rank = 0; rank < cluster.num_blocks(); rank++)
    mixed = 31 * mixed + cluster.map_shared_rank(mine, rank)[255 - threadIdx.x];
  cluster.sync();
  x[at] = mixed;
}

WORKLOAD(cluster_exchange) {
  // clang 22 ignores `__cluster_dims__` in CUDA.
  cudaFuncSetAttribute(neighbours, cudaFuncAttributeRequiredClusterWidth, 4);
  cudaFuncSetAttribute(neighbours, cudaFuncAttributeRequiredClusterHeight, 1);
  cudaFuncSetAttribute(neighbours, cudaFuncAttributeRequiredClusterDepth, 1);
  neighbours<<<1 << 16, 256>>>(words(1 << 24));
}
