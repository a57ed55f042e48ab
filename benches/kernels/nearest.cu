// The assignment step of k-means, with its arguments in a struct and nothing declared unaliased.
// bench: launch(1 << 13, 256, struct(array([64, 1 << 21], "i4")), floats(1 << 24), floats(512), zeros(1 << 21))
#include "gpu.h"
struct Sizes { int centres, points; };
KERNEL nearest(Sizes sizes, const float *points, const float *centres, float *out) {
  int i = global_x();
  if (i >= sizes.points) return;
  float point[8], best = 3e38f;
  for (int d = 0; d < 8; d++) point[d] = points[d * sizes.points + i];
  for (int c = 0; c < sizes.centres; c++) {
    float distance = 0;
    for (int d = 0; d < 8; d++) distance += (point[d] - centres[c * 8 + d]) * (point[d] - centres[c * 8 + d]);
    if (distance < best) best = distance;
  }
  out[i] = best;
}
