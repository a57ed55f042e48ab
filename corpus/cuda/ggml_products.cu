// ggml's quantised matrix product and its recurrent attention.
#include "ggml_workload.h"

#include "ggml-cuda/gla.cu"
#include "ggml-cuda/mmq.cuh"
#include "ggml-cuda/wkv.cu"

constexpr int HEAD = 64;
const int SEQUENCES = sized(16, 2), TOKENS = sized(2048, 16), HEADS = sized(32, 4), CHANNELS = HEADS * HEAD;
const int ACTIVATIONS = TOKENS * CHANNELS, STATE = SEQUENCES * CHANNELS * HEAD;

WORKLOAD(ggml_wkv6) {
  rwkv_wkv_f32<HEAD><<<SEQUENCES * HEADS, HEAD>>>(SEQUENCES, TOKENS, CHANNELS, HEADS, uniform(ACTIVATIONS),
      uniform(ACTIVATIONS), uniform(ACTIVATIONS), uniform(CHANNELS), uniform(ACTIVATIONS, 0, 1), uniform(STATE),
      zeros(ACTIVATIONS + STATE));
}

HELD_OUT(ggml_gated_attention) {
  gated_linear_attn_f32<HEAD><<<SEQUENCES * HEADS, HEAD>>>(SEQUENCES, TOKENS, CHANNELS, HEADS, .125f,
      uniform(ACTIVATIONS), uniform(ACTIVATIONS), uniform(ACTIVATIONS), uniform(ACTIVATIONS, 0, 1), uniform(STATE),
      zeros(ACTIVATIONS + STATE));
}

WORKLOAD(ggml_mul_mat_q4_0) {
  const int rows = sized(ROWS, 128), batch = sized(512, 64);
  constexpr int tile = 64, warps = 8, cc = GGML_CUDA_CC_AMPERE;
  const auto *weights = (const char *)blocks<block_q4_0>(rows * COLUMNS / QK4_0);
  const auto *inputs = (const int *)blocks<block_q8_1_mmq>(batch * COLUMNS / (4 * QK8_1) + get_mmq_x_max_host(cc));
  const size_t shared = mmq_get_nbytes_shared<GGML_TYPE_Q4_0>(tile, get_mmq_y_host(cc), cc, WARP_SIZE, warps);
  // The grid divides the tiles, so no tile is shared between blocks and none needs fixing up.
  mul_mat_q<GGML_TYPE_Q4_0, tile, false><<<sized(128, 1), dim3(WARP_SIZE, warps), shared>>>(weights, inputs, nullptr, nullptr,
      zeros(rows * batch), nullptr, COLUMNS, rows, batch, COLUMNS / QK4_0, batch, rows, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0);
}
