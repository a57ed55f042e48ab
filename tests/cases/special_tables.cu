// Infinities, NaN, negative zero and subnormals must keep their bits through tables, selects, loops and stores.
// check: launch(1, 32, below(32, 8), zeros(128, "u4"))
#include "gpu.h"
constexpr float INF = __builtin_inff();
static __device__ const float table[8] = {INF, -INF, -0.0f, 0, 3.4028235e38f, -1.1754944e-38f, 1, 1e-45f};
KERNEL special_tables(const u32 *in, float *out) {
  u32 t = threadIdx.x;
  float x = table[in[t] % 7], least = INF, most = -INF, nan = t & 1 ? __builtin_nanf("") : x;
  for (u32 i = 0; i < t % 4; i++) least = fminf(least, i ? nan * 0 + 5 : 7), most = most < x ? x : most;
  out[t] = table[in[t]], out[32 + t] = t % 4 < 2 ? least : 0, out[64 + t] = -most;
  ((u32 *)out)[96 + t] = __builtin_isnan(nan) + 2 * __builtin_isinf(x) + 4 * __builtin_signbit(x) +
                         8 * __builtin_isfinite(nan) + 16 * __builtin_isnormal(x) + 32 * (nan >= x);
}
