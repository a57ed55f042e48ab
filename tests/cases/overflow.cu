// Checked and saturating arithmetic, and the bit intrinsics, at every width.
// check: launch(1, 64, words(256).view("u8"), zeros(64 * 9, "u8"))
#include "gpu.h"
template <class T> DEV u64 checked(T a, T b) {
  T sum, difference, product;
  u64 flags = __builtin_add_overflow(a, b, &sum) + 2 * __builtin_sub_overflow(a, b, &difference) +
              4 * __builtin_mul_overflow(a, b, &product);
  u64 saturated = u64(__builtin_elementwise_add_sat(a, b)) * 3 + u64(__builtin_elementwise_sub_sat(a, b));
  return ((u64(sum) * 5 + u64(difference)) * 7 + u64(product) + (sizeof a < 4 ? 0 : saturated)) * 8 + flags;
}
KERNEL overflow(const u64 *in, u64 *out) {
  u32 t = threadIdx.x;
  u64 a = in[t], b = i64(in[64 + t]) >> t, *o = out + 9 * t;
  o[0] = checked<u8>(a, b), o[1] = checked<i8>(a, b), o[2] = checked<u16>(a, b), o[3] = checked<i16>(a, b);
  o[4] = checked<u32>(a, b), o[5] = checked<i32>(a, b), o[6] = checked<u64>(a, b), o[7] = checked<i64>(a, b);
  o[8] = __builtin_bswap64(a) ^ __builtin_bitreverse64(b) ^ __builtin_rotateleft64(a, t * 3) ^ __builtin_bswap16(a) ^
         __builtin_rotateright8(a, t) ^ __builtin_rotateleft16(b, t) << 8 ^ __builtin_bitreverse8(a) << 20 ^
         __builtin_ctzg(a << t, 64) << 3 ^ __builtin_clzg(u16(b), 16) ^ __builtin_parityll(b);
}
