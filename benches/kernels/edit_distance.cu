// Dynamic programming on bytes, with one row of the table in registers.
// bench: launch(1 << 12, 256, i32(64), octets(1 << 26) & 3, octets(16) & 3, zeros(1 << 20, "u4"))
#include "gpu.h"
DEV int least(int a, int b) { return a < b ? a : b; }
KERNEL edit_distance(int length, const u8 *__restrict__ texts, const u8 *__restrict__ word, u32 *__restrict__ out) {
  int row[17];
  for (int j = 0; j <= 16; j++) row[j] = j;
  for (int i = 0; i < length; i++) {
    u8 letter = texts[(u64)i * gridDim.x * blockDim.x + global_x()];
    int diagonal = row[0]++;
    for (int j = 1; j <= 16; j++) {
      int above = row[j];
      row[j] = least(least(above, row[j - 1]) + 1, diagonal + (letter != word[j - 1]));
      diagonal = above;
    }
  }
  out[global_x()] = row[16];
}
