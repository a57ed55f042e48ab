// What ggml's launchers ask of the rest of ggml.
#pragma once
#include "ggml-cuda/common.cuh"
#include "workload.h"

void ggml_abort(const char *, int, const char *, ...) { abort(); }
void ggml_cuda_error(const char *, const char *, const char *, int, const char *) { abort(); }
int ggml_cuda_get_device() { return 0; }

const ggml_cuda_device_info &ggml_cuda_info() {
  static ggml_cuda_device_info info;
  auto &device = info.devices[0];
  device.cc = GGML_CUDA_CC_AMPERE;
  device.smpb = device.smpbo = 48 << 10;
  device.warp_size = WARP_SIZE;
  cudaDeviceGetAttribute(&device.nsm, cudaDevAttrMultiProcessorCount, 0);
  return info;
}

// Quantised blocks are scales in f16 beside arbitrary bits, so any run of small halves is valid.
template <class Block> const Block *blocks(size_t count) { return (Block *)uniform<half>(count * sizeof(Block) / 2); }

// The shape of a language model's activations.
const int ROWS = sized(8192, 16), COLUMNS = 4096, SIZE = ROWS * COLUMNS;
