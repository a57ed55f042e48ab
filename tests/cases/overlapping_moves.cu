// Copies and fills of run-time length and alignment, overlapping in both directions, in each address space.
// check: launch(1, 16, octets(16 * 48), below(64, 16))
#include "gpu.h"
KERNEL overlapping_moves(u8 *data, const u32 *picks) {
  __shared__ u8 s[16 * 48];
  const u32 *pick = picks + 4 * threadIdx.x;
  u8 local[48], *own = data + 48 * threadIdx.x, *shared = s + 48 * threadIdx.x;
  __builtin_memcpy(local, own, 48);
  __builtin_memmove(local + pick[0], local + pick[1], pick[2] + 16);
  __builtin_memcpy(shared, local, 48);
  __builtin_memset(shared + pick[3], pick[0], pick[1]);
  __builtin_memmove(shared + pick[1], shared + pick[0], 23);
  __builtin_memmove(own + pick[2], pick[3] % 3 == 0 ? local : pick[3] % 3 == 1 ? shared : own + 7, pick[0] * 2);
  for (u32 i = 0; i < 48; i++) own[i] ^= shared[47 - i];
}
