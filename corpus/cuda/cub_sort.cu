#include "workload.h"
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

const int COUNT = sized(1 << 24, 1 << 15);

struct Less {
  __device__ bool operator()(float a, float b) const { return a < b; }
};

WORKLOAD(cub_radix_sort) { WITH_STORAGE(cub::DeviceRadixSort::SortKeys, words(COUNT), zeros<unsigned>(COUNT), COUNT); }
HELD_OUT(cub_merge_sort) { WITH_STORAGE(cub::DeviceMergeSort::SortKeys, uniform(COUNT), COUNT, Less()); }
