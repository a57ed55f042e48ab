// An else-if chain and a nest of ifs, each far deeper than a browser lets statements nest; and a switch on 64 bits.
// check: launch(2, 128, words(256), zeros(768, "u4"))
#include "gpu.h"
#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define NINETY(F) TEN(F, 1) TEN(F, 2) TEN(F, 3) TEN(F, 4) TEN(F, 5) TEN(F, 6) TEN(F, 7) TEN(F, 8) TEN(F, 9)
#define ELSE_IF(n) if ((x = x * 69069 + n) >> 25 == n) out[i] = in[n] + x; else
#define OPEN(n) if ((y = y * 69069 + in[n]) >> 26) {
#define CLOSE(n) y ^= y >> n % 13 + 1; }
#define CASE(n) case u64(n) << 33 | n % 4: z += in[n + 1]; if (n % 3) break;
KERNEL long_chains(const u32 *in, u32 *out) {
  u32 i = global_x(), x = in[i], y = x, z = x;
  NINETY(ELSE_IF) out[i] = x;
  NINETY(OPEN) NINETY(CLOSE)
  out[256 + i] = y;
  switch (u64(i / 2) << 33 | i / 2 % 4 + i % 2) { NINETY(CASE) default: z = ~z; }
  out[512 + i] = z;
}
