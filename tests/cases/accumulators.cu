// Loops that update one place in memory in every round: alone, beside what may be the same place, and with early exits.
// check: launch(1, 32, below(32, 7), words(64), words(128), words(128))
#include "gpu.h"
KERNEL accumulators(const int *__restrict__ counts, const u32 *__restrict__ in, u32 *__restrict__ own, u32 *mixed) {
  int t = threadIdx.x, n = counts[t];
  u32 *a = own + 4 * t, *b = mixed + 4 * t;
  for (int k = 0; k < n; k++) a[0] += in[t + k], a[1] ^= a[0];
  for (int k = 0; k < n; k++) {
    a[2] = a[2] * 3 + k;
    if (in[k + t] % 4 == 0) break;
    a[3] += a[2];
  }
  for (int k = 0; k < n; k++) b[0] += b[k % 4] >> 1;
  for (int k = 0; k < n; k++) b[1] += 5, b[k % 4] ^= k;
  for (int k = 0; k < n; k++) b[2] += 0x10001, ((u8 *)b)[9] += 3;
}
