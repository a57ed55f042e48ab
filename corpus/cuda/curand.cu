#include "workload.h"
#include <curand_kernel.h>
extern "C" __global__ void philox(float *y, unsigned long long seed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  curandStatePhilox4_32_10_t state;
  curand_init(seed, i, 0, &state);
  float sum = 0;
  for (int k = 0; k < 64; k++) sum += curand_normal(&state);
  y[i] = sum;
}
extern "C" __global__ void xorwow(float *y, unsigned long long seed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  curandState state;
  curand_init(seed, i, 0, &state);
  y[i] = curand_uniform(&state);
}
extern "C" __global__ void philox_words(uint4 *y, unsigned long long seed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  curandStatePhilox4_32_10_t state;
  curand_init(seed, i, 0, &state);
  y[i] = curand4(&state);
}

const int BLOCKS = sized(8192, 32);

WORKLOAD(curand_philox_normal) { philox<<<BLOCKS, 256>>>(zeros(BLOCKS * 256), 7); }
WORKLOAD(curand_philox_words) { philox_words<<<8 * BLOCKS, 256>>>((uint4 *)zeros<unsigned>(4 * 8 * BLOCKS * 256), 7); }
HELD_OUT(curand_xorwow) { xorwow<<<BLOCKS / 32, 256>>>(zeros(BLOCKS / 32 * 256), 7); }
