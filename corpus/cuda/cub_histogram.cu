#include "workload.h"
#include <cub/device/device_histogram.cuh>

const int COUNT = sized(1 << 26, 1 << 16);

WORKLOAD(cub_histogram) {
  WITH_STORAGE(cub::DeviceHistogram::HistogramEven, uniform<unsigned char>(COUNT, 0, 256), zeros<int>(256), 257, 0, 256, COUNT);
}

// With this many bins, each block counts in global memory.
HELD_OUT(cub_wide_histogram) {
  WITH_STORAGE(cub::DeviceHistogram::HistogramEven, uniform(COUNT, 0, 1), zeros<int>(2048), 2049, 0.f, 1.f, COUNT);
}
