// One warp to a row, which it holds in registers as float4s.
// bench: launch(1 << 14, 128, floats(1 << 26), floats(1024), zeros(1 << 26))
#include "gpu.h"
DEV float warp_sum(float v) {
  for (int lanes = 16; lanes > 0; lanes >>= 1) v += __shfl_xor_sync(~0u, v, lanes);
  return v;
}
KERNEL layer_norm(const float4 *__restrict__ in, const float4 *__restrict__ gain, float4 *__restrict__ out) {
  u32 lane = threadIdx.x % 32, first = global_x() / 32 * 256;
  float4 row[8];
  float sum = 0, squares = 0;
  for (int i = 0; i < 8; i++) {
    float4 v = row[i] = in[first + i * 32 + lane];
    sum += v.x + v.y + v.z + v.w, squares += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  }
  float mean = warp_sum(sum) / 1024, scale = rsqrtf(warp_sum(squares) / 1024 - mean * mean + 1e-5f);
  for (int i = 0; i < 8; i++) {
    float4 v = row[i], g = gain[i * 32 + lane];
    auto norm = [&](float x, float by) { return (x - mean) * scale * by; };
    out[first + i * 32 + lane] = {norm(v.x, g.x), norm(v.y, g.y), norm(v.z, g.z), norm(v.w, g.w)};
  }
}
