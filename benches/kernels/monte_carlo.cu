// Random walks: a 64-bit generator, and a logarithm, root, cosine and exponential at each step.
// bench: launch(1 << 13, 256, i32(64), zeros(1 << 21), tolerance=1e-3)
#include "gpu.h"
struct Pcg {
  u64 state;
  DEV float uniform() {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    u32 bits = (state >> 18 ^ state) >> 27, turn = state >> 59;
    return ((bits >> turn | bits << (-turn & 31)) / 256 + 1) * 0x1p-24f;
  }
  DEV float normal() {
    float radius = sqrtf(-2 * logf(uniform()));
    return radius * cosf(6.2831853f * uniform());
  }
};
KERNEL monte_carlo(int steps, float *out) {
  Pcg random{global_x() * 0x9e3779b97f4a7c15ull};
  float price = 1, total = 0;
  for (int i = 0; i < steps; i++) total += price *= expf(0.001f + 0.02f * random.normal());
  out[global_x()] = fmaxf(total / steps - 1, 0);
}
