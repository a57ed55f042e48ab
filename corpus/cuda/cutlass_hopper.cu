#include "cutlass_version.h"
#include "workload.h"
// CUDA 13 aligns a tensor map to 128 bytes, and 12 to 64. All builds must lay their parameters out alike.
#define alignas(bytes) alignas(64)
#include <cuda.h>
#undef alignas
// CUTLASS leaves this out under clang, but a tensor map cannot be used from a copy in local memory.
#define CUTLASS_GRID_CONSTANT __grid_constant__
#include <cutlass/cutlass.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
using namespace cute;
using Half = cutlass::half_t; using Rows = cutlass::layout::RowMajor; using Columns = cutlass::layout::ColumnMajor;
using Block = Shape<_128, _128, _64>; using Cluster = Shape<_1, _1, _1>;
using Arch = cutlass::arch::Sm90; using Class = cutlass::arch::OpClassTensorOp;
using Finish = cutlass::epilogue::collective::CollectiveBuilder<Arch, Class, Block, Cluster, cutlass::epilogue::collective::EpilogueTileAuto,
    float, float, float, Rows, 4, float, Rows, 4, cutlass::epilogue::collective::EpilogueScheduleAuto>::CollectiveOp;
using Loop = cutlass::gemm::collective::CollectiveBuilder<Arch, Class, Half, Rows, 8, Half, Columns, 8, float, Block, Cluster,
    cutlass::gemm::collective::StageCount<4>, cutlass::gemm::collective::KernelScheduleAuto>::CollectiveOp;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int>, Loop, Finish>>;

WORKLOAD(cutlass_hopper_gemm) {
  const int n = 4096;
  const Half *a = (Half *)uniform<__half>(n * n), *b = (Half *)uniform<__half>(n * n);
  float *c = uniform(n * n);
  const Stride<int64_t, _1, int64_t> rows = {n, {}, 0};
  Gemm().run({cutlass::gemm::GemmUniversalMode::kGemm, {n, n, n}, {a, rows, b, rows}, {{1, .5}, c, rows, c, rows}});
}
