// A matrix times a vector, one thread to a column: fast only with many loads in flight.
// bench: launch(128, 128, i32(4096), i32(16384), floats(1 << 26), floats(4096), zeros(16384))
#include "gpu.h"
KERNEL column_sums(int rows, int cols, const float *matrix, const float *weights, float *out) {
  int col = global_x();
  float sum = 0;
  for (int row = 0; row < rows; row++) sum += matrix[row * cols + col] * weights[row];
  out[col] = sum;
}
