// ggml's kernels that give each element or block a thread.
#include "ggml_workload.h"

#include "ggml-cuda/convert.cu"
#include "ggml-cuda/im2col.cu"
#include "ggml-cuda/opt-step-adamw.cu"
#include "ggml-cuda/pool2d.cu"
#include "ggml-cuda/quantize.cu"
#include "ggml-cuda/rope.cu"
#include "ggml-cuda/unary.cu"
#include "ggml-cuda/upscale.cu"

WORKLOAD(ggml_gelu) { unary_cuda<op_gelu>(uniform(SIZE, -4, 4), zeros(SIZE), SIZE, 0); }
WORKLOAD(ggml_dequantize_q4_K) { dequantize_row_q4_K_cuda(blocks<block_q4_K>(SIZE / QK_K), zeros<half>(SIZE), SIZE, 0); }
HELD_OUT(ggml_dequantize_q6_K) { dequantize_row_q6_K_cuda(blocks<block_q6_K>(SIZE / QK_K), zeros(SIZE), SIZE, 0); }

HELD_OUT(ggml_swiglu) {
  unary_gated_cuda<op_silu>(uniform(SIZE, -4, 4), uniform(SIZE), zeros(SIZE), SIZE, COLUMNS, COLUMNS, COLUMNS, 0);
}

WORKLOAD(ggml_quantize_q8_1) {
  void *out = zeros<unsigned char>(SIZE / QK8_1 * sizeof(block_q8_1));
  quantize_row_q8_1_cuda(uniform(SIZE), nullptr, out, GGML_TYPE_Q4_0, COLUMNS, COLUMNS, 0, 0, COLUMNS, ROWS, 1, 1, 0);
}

WORKLOAD(ggml_rope) {
  const int width = 128, heads = COLUMNS / width;
  rope_neox_cuda<true>(uniform(SIZE), zeros(SIZE), width, heads, width, COLUMNS, width, ROWS * heads,
                       uniform<int>(ROWS, 0, 256), 1, 10000, 0, 1, {}, nullptr, 0);
}

WORKLOAD(ggml_adamw) {
  opt_step_adamw_f32_cuda(uniform(SIZE), uniform(SIZE), uniform(SIZE), uniform(SIZE, 0, 1), uniform(7, .5, .9), SIZE, 0);
}

WORKLOAD(ggml_im2col) {
  const int side = 128, area = side * side, channels = sized(256, 1);
  im2col_cuda_f16(uniform(channels * area), zeros<half>(9 * channels * area), side, side, side, side, 3, 3, channels, 1,
                  area, channels * area, 1, 1, 1, 1, 1, 1, 0);
}

HELD_OUT(ggml_pool2d) {
  pool2d_nchw_kernel_f32_f32_cuda(256, 256, 128, 128, 3, 3, 2, 2, 1, 1, SIZE / 4, uniform(SIZE), zeros(SIZE / 4),
                                  GGML_OP_POOL_AVG, 0);
}

WORKLOAD(ggml_upscale) {
  const int side = 128, row = side * sizeof(float), planes = SIZE / (4 * side * side);
  upscale_f32_bilinear_cuda(uniform(SIZE / 4), zeros(SIZE), sizeof(float), row, side * row, planes * side * row, side,
                            side, 2 * side, 2 * side, planes, 1, 2, 2, 1, 1, .5f, 0);
}
