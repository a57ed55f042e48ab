// Every index and size in three dimensions, and scalar parameters of every width.
// check: launch((2, 3, 2), (3, 5, 2), i8(-3), u8(1), u64(0x123456789a), i16(-300), f32(1.5), zeros(360, "i8"))
#include "gpu.h"
KERNEL three_dimensions(i8 a, bool b, u64 c, i16 d, float e, i64 *out) {
  u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  out[block * blockDim.x * blockDim.y * blockDim.z + thread] =
      a * int(threadIdx.z) + (b ? c * blockIdx.y : 0) + d * int(gridDim.z) + int(e * threadIdx.y);
}
