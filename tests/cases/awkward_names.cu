// Names that a target reserves, predeclares or cannot spell, on a kernel, its parameters and its globals.
// check: launch(1, 32, u32(3), words(32), zeros(32, "u4"), kernel="select", globals={"_": words(1), "gl_Position": words(1)})
#include "gpu.h"
__constant__ u32 _[1], gl_Position[1];
__device__ u32 vec4[2] = {1, 2}, größe = 5, __hidden$1 = 6;
namespace metal { __device__ u32 min = 7; }
KERNEL select(u32 f32, const u32 *array, u32 *bitcast) {
  __shared__ u32 threadgroup[32], WARP_SZ[32];
  u32 t = threadIdx.x;
  threadgroup[t] = array[t] < f32 ? f32 : array[t], WARP_SZ[t] = vec4[t % 2];
  __syncthreads();
  bitcast[t] = threadgroup[31 - t] + WARP_SZ[t ^ 1] + _[0] + gl_Position[0] * größe + __hidden$1 * metal::min;
}
