#include "workload.h"

// Turns an image about its corner, with the hardware's filtering and clamping.
extern "C" __global__ void rotate(cudaTextureObject_t image, float *out, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * side + x] = tex2D<float>(image, (15 * x - 5 * y) / 16.f, (5 * x + 15 * y) / 16.f);
}

WORKLOAD(texture_rotate) {
  const int side = 4096;
  cudaResourceDesc resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {uniform(side * side), {32, 0, 0, 0, cudaChannelFormatKindFloat}, side, side, 4 * side};
  cudaTextureDesc sampling = {{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
  cudaTextureObject_t image;
  cudaCreateTextureObject(&image, &resource, &sampling, nullptr);
  rotate<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(image, zeros(side * side), side);
}
