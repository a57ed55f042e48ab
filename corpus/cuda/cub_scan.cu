// Scans by decoupled look-back.
#include "workload.h"
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

const int COUNT = sized(1 << 25, 1 << 15);

WORKLOAD(cub_scan) { WITH_STORAGE(cub::DeviceScan::ExclusiveSum, uniform<int>(COUNT, 0, 16), zeros<int>(COUNT), COUNT); }

HELD_OUT(cub_unique) {
  WITH_STORAGE(cub::DeviceSelect::Unique, uniform<int>(COUNT, 0, 3), zeros<int>(COUNT), zeros<int>(1), COUNT);
}
