// Binary search: a chain of dependent loads, and a branch that should be a select.
// bench: launch(1 << 15, 256, i32(1 << 16), offsets(1 << 16, 1 << 30), below(1 << 23, 1 << 30), zeros(1 << 23, "i4"))
#include "gpu.h"
KERNEL search(int n, const int *__restrict__ sorted, const int *__restrict__ keys, int *__restrict__ out) {
  int key = keys[global_x()], low = 0, high = n;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  out[global_x()] = low;
}
