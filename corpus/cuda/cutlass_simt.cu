#include "cutlass_version.h"
#include "workload.h"
#include <cutlass/gemm/device/gemm.h>

using Rows = cutlass::layout::RowMajor;
using Gemm = cutlass::gemm::device::Gemm<float, Rows, float, Rows, float, Rows>;

WORKLOAD(cutlass_gemm) {
  const int n = sized(2048, 256);
  float *c = uniform(n * n);
  Gemm()({{n, n, n}, {uniform(n * n), n}, {uniform(n * n), n}, {c, n}, {c, n}, {1, .5}});
}
