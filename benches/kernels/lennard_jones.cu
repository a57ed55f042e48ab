// Forces over a neighbour list, in f64, with a division and a cut-off.
// bench: launch(1 << 12, 128, i32(64), below(1 << 25, 1 << 14), floats(1 << 21, 0, 8).astype("f8"), zeros(3 << 19, "f8"))
#include "gpu.h"
struct alignas(16) Atom { double x, y, z, charge; };
KERNEL lennard_jones(int count, const int *__restrict__ near, const Atom *__restrict__ atoms, double *__restrict__ force) {
  u32 i = global_x(), n = gridDim.x * blockDim.x;
  Atom me = atoms[i];
  double fx = 0, fy = 0, fz = 0;
  for (int k = 0; k < count; k++) {
    Atom other = atoms[near[k * n + i]];
    double dx = me.x - other.x, dy = me.y - other.y, dz = me.z - other.z, r2 = dx * dx + dy * dy + dz * dz + 1;
    if (r2 < 30) {
      double inverse = 1 / r2, sixth = inverse * inverse * inverse, push = inverse * sixth * (2 * sixth - 1);
      fx += dx * push, fy += dy * push, fz += dz * push;
    }
  }
  force[3 * i] = fx, force[3 * i + 1] = fy, force[3 * i + 2] = fz;
}
