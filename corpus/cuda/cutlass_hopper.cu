#include "cutlass_version.h"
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
void run(Gemm::Params &params) { Gemm::run(params); }
