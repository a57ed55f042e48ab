// Bytes and shorts: signed division, comparison and conversion, in loops whose counters wrap.
// check: launch(1, 64, octets(128).view("i1"), octets(256).view("i2"), zeros(256, "i4"))
#include "gpu.h"
typedef i8 i8x4 __attribute__((ext_vector_type(4)));
KERNEL narrow_integers(const i8 *bytes, const i16 *shorts, int *out) {
  u32 t = threadIdx.x;
  i8 a = bytes[t], b = bytes[64 + t] | 1;
  i16 c = shorts[t], d = shorts[64 + t] >> t % 14 | 1;
  out[t] = i8(a / b) * 1000 + i8(a % b) + i16(c / d) * 7 + i16(c % d) + u8(a) / u8(b) + u16(c) % u16(d);
  int steps = 0;
  for (u8 i = a; i != u8(b); i += 3) steps += i8(i) < 0 ? 1 : 2;
  out[64 + t] = steps;
  out[128 + t] = int(a * 0.5f) + i16(c * 0.9f) + u8(u8(b) * 0.7f) + (a < b ? a : b) + (c < 0 ? -c : c);
  i8x4 v = ((const i8x4 *)bytes)[t % 32], w = (v.wzyx >> 2) + (v > v.yzwx);
  out[192 + t] = __builtin_bit_cast(int, w) + w[t % 4];
}
