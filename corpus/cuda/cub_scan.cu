// Scans by decoupled look-back.
#include "workload.h"
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

constexpr int COUNT = 1 << 25;

WORKLOAD(cub_scan) { WITH_STORAGE(cub::DeviceScan::ExclusiveSum, uniform<int>(COUNT, 0, 16), zeros<int>(COUNT), COUNT); }

HELD_OUT(cub_unique) {
  WITH_STORAGE(cub::DeviceSelect::Unique, uniform<int>(COUNT, 0, 3), zeros<int>(COUNT), zeros<int>(1), COUNT);
}
