#include "workload.h"
#include <cub/device/device_reduce.cuh>

const int COUNT = sized(1 << 26, 1 << 16);

WORKLOAD(cub_sum) { WITH_STORAGE(cub::DeviceReduce::Sum, uniform(COUNT, 0, 1), zeros(1), COUNT); }

HELD_OUT(cub_argmax) {
  auto *greatest = (cub::KeyValuePair<int, int> *)zeros<int>(2);
  WITH_STORAGE(cub::DeviceReduce::ArgMax, uniform<int>(COUNT, 0, 1 << 30), greatest, COUNT);
}
