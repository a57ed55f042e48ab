// ggml's kernels that reduce or sort rows.
#include "ggml_workload.h"

#include "ggml-cuda/argmax.cu"
#include "ggml-cuda/argsort.cu"
#include "ggml-cuda/count-equal.cu"
#include "ggml-cuda/cross-entropy-loss.cu"
#include "ggml-cuda/norm.cu"
#include "ggml-cuda/softmax.cu"
#include "ggml-cuda/sumrows.cu"

WORKLOAD(ggml_rms_norm) { rms_norm_f32_cuda(uniform(SIZE), zeros(SIZE), COLUMNS, ROWS, 1, 1, COLUMNS, 0, 0, 1e-6f, 0); }
HELD_OUT(ggml_norm) { norm_f32_cuda(uniform(SIZE), zeros(SIZE), COLUMNS, ROWS, 1, 1, COLUMNS, 0, 0, 1e-6f, 0); }
WORKLOAD(ggml_group_norm) { group_norm_f32_cuda(uniform(SIZE), zeros(SIZE), 1024, 1e-6f, SIZE / 1024, SIZE, 0); }
WORKLOAD(ggml_sum_rows) { sum_rows_f32_cuda(uniform(SIZE), zeros(ROWS), COLUMNS, ROWS, 0); }
HELD_OUT(ggml_argmax) { argmax_f32<<<ROWS, 1024>>>(uniform(SIZE), zeros<int>(ROWS), COLUMNS); }

WORKLOAD(ggml_argsort) {
  argsort_f32_i32_cuda(uniform(ROWS * 1024), zeros<int>(ROWS * 1024), 1024, ROWS, GGML_SORT_ORDER_ASC, 0);
}

WORKLOAD(ggml_count_equal) {
  count_equal<<<512, WARP_SIZE>>>(uniform<int>(SIZE, 0, 4), uniform<int>(SIZE, 0, 4), (int64_t *)zeros<int>(2), SIZE / 512, SIZE);
}

HELD_OUT(ggml_cross_entropy) {
  const size_t shared = COLUMNS * sizeof(float);
  cross_entropy_loss_f32<true><<<ROWS, WARP_SIZE, shared>>>(uniform(SIZE), uniform(SIZE, 0, 1), zeros(ROWS), COLUMNS, ROWS);
}

WORKLOAD(ggml_soft_max) {
  soft_max_params p = {};
  p.ncols = p.ne00 = COLUMNS, p.ne01 = ROWS, p.ne02 = p.ne03 = p.ne12 = p.ne13 = 1;
  p.nb11 = COLUMNS * sizeof(half), p.scale = 4;
  soft_max_f32_cuda(uniform(SIZE), uniform<half>(SIZE), nullptr, zeros(SIZE), p, 0);
}
