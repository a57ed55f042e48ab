// Duff's device, and a state machine whose every state jumps into the others.
// check: launch(1, 32, words(64), zeros(64, "u4"))
#include "gpu.h"
KERNEL duff(const u32 *in, u32 *out) {
  u32 t = threadIdx.x, count = t + 1, rounds = (count + 3) / 4, sum = 0;
  const u32 *from = in + t;
  switch (count % 4) {
    case 0: do { sum = sum * 3 + *from++;
    case 3:      sum = sum * 5 + *from++;
    case 2:      sum = sum * 7 + *from++;
    case 1:      sum = sum * 9 + *from++;
            } while (--rounds);
  }
  out[t] = sum;
  u32 x = in[t], y = 1, fuel = 40;
  if (x & 1) goto b;
  if (x & 2) goto c;
a:
  if (!fuel--) goto end;
  y += x, x = x * 5 + 1;
  if (x & 64) goto c;
b:
  if (!fuel--) goto end;
  for (u32 n = x >> 30; n; n--)
    if ((y = y * 3 ^ n) % 5 == 0) goto a;
  if (y & 8) goto d;
c:
  if (!fuel--) goto end;
  x ^= y >> 3;
  if (x & 16) goto b;
d:
  y ^= x;
  if (y & 4) goto a;
  goto c;
end:
  out[32 + t] = x + y;
}
