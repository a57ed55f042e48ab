#define _CG_CLUSTER_INTRINSICS_AVAILABLE
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
extern "C" __global__ void __cluster_dims__(2, 1, 1) neighbours(int *y) {
  __shared__ int mine;
  auto cluster = cg::this_cluster();
  mine = blockIdx.x;
  cluster.sync();
  y[blockIdx.x] = *cluster.map_shared_rank(&mine, cluster.block_rank() ^ 1);
  cluster.sync();
}
