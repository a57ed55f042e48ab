// The usual uses of atomics, through NVIDIA's own headers.
#include "workload.h"

constexpr int BINS = 256, WARPS = 6;
const int COUNT = sized(1 << 25, 1 << 15), BLOCKS = sized(1056, 12), SUMS = sized(1 << 20, 1 << 10);

// Each warp counts bytes in its own part of shared memory, and the block adds those up at the end.
extern "C" __global__ void byte_histogram(const unsigned *data, unsigned count, unsigned *bins) {
  __shared__ unsigned partial[WARPS * BINS];
  for (int i = threadIdx.x; i < WARPS * BINS; i += blockDim.x) partial[i] = 0;
  __syncthreads();
  unsigned *mine = partial + threadIdx.x / 32 * BINS;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += blockDim.x * gridDim.x) {
    unsigned word = data[i];
    for (int shift = 0; shift < 32; shift += 8) atomicAdd(mine + (word >> shift & 255), 1);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) {
    unsigned sum = 0;
    for (int warp = 0; warp < WARPS; warp++) sum += partial[warp * BINS + bin];
    atomicAdd(bins + bin, sum);
  }
}

extern "C" __global__ void scatter_add(const int *indexes, const float *values, float *sums) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(sums + indexes[i], values[i]);
}

// Inserts keys other than 0 into an open-addressed table.
extern "C" __global__ void count_distinct(const unsigned *keys, unsigned *table, unsigned mask, unsigned *distinct) {
  unsigned key = keys[blockIdx.x * blockDim.x + threadIdx.x], found;
  for (unsigned slot = key * 0x9e3779b1 >> 7; (found = atomicCAS(table + (slot & mask), 0, key)) && found != key;) slot++;
  int added = __syncthreads_count(found == 0);
  if (threadIdx.x == 0) atomicAdd(distinct, added);
}

// The block that takes the last ticket finds the greatest of all the blocks' results.
extern "C" __global__ void last_block_max(const int *data, int count, volatile int *partial, unsigned *tickets, int *out) {
  __shared__ int greatest;
  __shared__ bool is_last;
  if (threadIdx.x == 0) greatest = 0;
  __syncthreads();
  int mine = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += blockDim.x * gridDim.x) mine = max(mine, data[i]);
  atomicMax(&greatest, mine);
  __syncthreads();
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = greatest;
    __threadfence();
    is_last = atomicInc(tickets, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x) atomicMax(out, partial[i]);
}

WORKLOAD(byte_histogram) { byte_histogram<<<BLOCKS, WARPS * 32>>>(words(COUNT), COUNT, zeros<unsigned>(BINS)); }
WORKLOAD(scatter_add) { scatter_add<<<COUNT / 256, 256>>>(uniform<int>(COUNT, 0, SUMS), uniform(COUNT), zeros(SUMS)); }

WORKLOAD(count_distinct) {
  const unsigned keys = COUNT / 4, slots = keys;
  count_distinct<<<keys / 256, 256>>>(uniform<unsigned>(keys, 1, slots / 2), (unsigned *)scratch(4 * slots), slots - 1, zeros<unsigned>(1));
}

HELD_OUT(last_block_max) {
  last_block_max<<<BLOCKS, 256>>>(uniform<int>(COUNT, 0, 1 << 30), COUNT, zeros<int>(BLOCKS), zeros<unsigned>(1), zeros<int>(1));
}
