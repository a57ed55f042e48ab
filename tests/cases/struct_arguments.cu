// By-value structs that are indexed at run time, written, and packed so that fields straddle words.
// check: launch(1, 32, struct(words(9)), struct(octets(15)), u64(0x1234567890), zeros(32 * 4, "u4"))
#include "gpu.h"
struct Table { u32 entries[9]; };
struct __attribute__((packed)) Tight { u8 a; u32 b; u16 c; u64 d; };
KERNEL struct_arguments(Table table, Tight tight, u64 wide, u32 *out) {
  u32 t = threadIdx.x, *o = out + 4 * t;
  table.entries[t % 9] += t;
  o[0] = table.entries[t * 5 % 9] + table.entries[8];
  o[1] = tight.a + tight.b * t + tight.c;
  o[2] = tight.d >> t;
  o[3] = wide >> t;
}
