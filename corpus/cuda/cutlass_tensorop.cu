#include "cutlass_version.h"
#include "workload.h"
#include <cutlass/gemm/device/gemm.h>

using cutlass::gemm::GemmShape;
using Half = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Gemm = cutlass::gemm::device::Gemm<Half, Rows, Half, cutlass::layout::ColumnMajor, float, Rows, float,
    cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, GemmShape<128, 128, 32>, GemmShape<64, 64, 32>, GemmShape<16, 8, 16>>;

WORKLOAD(cutlass_tensor_gemm) {
  const int n = sized(4096, 256);
  const Half *a = (Half *)uniform<__half>(n * n), *b = (Half *)uniform<__half>(n * n);
  float *c = uniform(n * n);
  Gemm()({{n, n, n}, {a, n}, {b, n}, {c, n}, {c, n}, {1, .5}});
}
