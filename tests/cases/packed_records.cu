// Unaligned fields, bit-fields and unions, in records that share words with their neighbours.
// check: launch(1, 64, octets(64 * 19), zeros(64, "u8"))
#include "gpu.h"
struct __attribute__((packed)) Record { u8 tag; u32 word; i16 half; u64 wide; i32 low : 5, mid : 17; u32 high : 10; };
union Pun { u64 wide; float real[2]; u16 halves[4]; i8 bytes[8]; };
KERNEL packed_records(Record *records, u64 *out) {
  Record &r = records[threadIdx.x];
  Pun pun = {r.wide};
  pun.real[r.tag & 1] = r.mid * 0.25f;
  pun.halves[r.tag >> 1 & 3] += r.half;
  out[threadIdx.x] = pun.wide + pun.bytes[r.tag >> 5] + r.low;
  r.wide += u64(r.word) << 9, r.word = r.mid * r.high, r.half >>= 3, r.mid = r.low, r.high++;
}
