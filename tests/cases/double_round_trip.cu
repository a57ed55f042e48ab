// A double that is narrowed and widened again loses its low bits.
// check: launch(1, 4, array([0.1, 1.000000001, 16777217, -2.5], "f8"), zeros(8, "u8"))
#include "gpu.h"
KERNEL double_round_trip(const double *in, double *out) {
  u32 t = threadIdx.x;
  out[t] = double(float(in[t]));
  out[4 + t] = in[t] - double(float(in[t]));
}
