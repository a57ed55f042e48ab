#include "workload.h"
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
extern "C" __global__ void __launch_bounds__(128) block_sort(const unsigned *in, unsigned *out) {
  using Sort = cub::BlockRadixSort<unsigned, 128, 8>;
  __shared__ Sort::TempStorage room;
  unsigned keys[8];
  cub::LoadDirectStriped<128>(threadIdx.x, in + blockIdx.x * 1024, keys);
  Sort(room).SortBlockedToStriped(keys);
  cub::StoreDirectStriped<128>(threadIdx.x, out + blockIdx.x * 1024, keys);
}
extern "C" __global__ void __launch_bounds__(128) block_scan(const int *in, int *out) {
  using Load = cub::BlockLoad<int, 128, 8, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<int, 128, 8, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, 128, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ union { Load::TempStorage load; Store::TempStorage store; Scan::TempStorage scan; } room;
  int items[8];
  Load(room.load).Load(in + blockIdx.x * 1024, items);
  __syncthreads();
  Scan(room.scan).ExclusiveSum(items, items);
  __syncthreads();
  Store(room.store).Store(out + blockIdx.x * 1024, items);
}
extern "C" __global__ void __launch_bounds__(128) block_reduce(const float *in, float *out) {
  using Reduce = cub::BlockReduce<float, 128>;
  __shared__ Reduce::TempStorage room;
  float total = Reduce(room).Sum(in[blockIdx.x * 128 + threadIdx.x]);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

const int COUNT = sized(1 << 25, 1 << 14);

WORKLOAD(cub_block_sort) { block_sort<<<COUNT / 1024, 128>>>(words(COUNT), zeros<unsigned>(COUNT)); }
HELD_OUT(cub_block_scan) { block_scan<<<COUNT / 1024, 128>>>(uniform<int>(COUNT, 0, 1000), zeros<int>(COUNT)); }
WORKLOAD(cub_block_reduce) { block_reduce<<<COUNT / 128, 128>>>(uniform(COUNT), zeros(COUNT / 128)); }
