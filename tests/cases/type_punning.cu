// One memory read and written as many types, at every alignment.
// check: launch(1, 32, octets(32 * 32), zeros(32 * 40, "u1"), zeros(32 * 8, "u4"))
#include "gpu.h"
struct __attribute__((packed)) Packed { u8 tag; u64 wide; u16 half; float real; u32 word; bool flag; };
template <class T> DEV T peek(const u8 *p) { T v; __builtin_memcpy(&v, p, sizeof v); return v; }
template <class T> DEV void poke(u8 *p, T v) { __builtin_memcpy(p, &v, sizeof v); }
static __device__ const u8 text[] = "pack my box with five dozen liquor jugs";
KERNEL type_punning(const u8 *in, u8 *bytes, u32 *out) {
  __shared__ union { float4 quads[32]; float reals[128]; u32 words[128]; u16 halves[256]; u64 wides[64]; } s;
  u32 t = threadIdx.x, *o = out + 8 * t;
  const u8 *row = in + 32 * t;
  u64 wide = peek<u64>(row + t % 11);
  ((Packed *)bytes)[t] = {row[0], wide, peek<u16>(row + t % 4), (float)row[1], peek<u32>(text + t), row[2] > 99};
  poke(bytes + 32 * 20 + 9 * t, wide * 3);

  s.quads[t] = {1.f * t, 2.f * t, 0.5f, -1.f * row[3]};
  __syncthreads();
  o[0] = peek<u32>((u8 *)&s + 4 * (row[4] % 128));
  o[1] = peek<u64>((u8 *)&s + 8 * (row[5] % 64)) >> 20;
  __syncthreads();
  poke((u8 *)&s + 2 * t, (u16)(row[6] * 257));
  __syncthreads();
  o[2] = peek<u32>((u8 *)&s + t);

  u64 own[4] = {wide, ~wide, wide << 9, t};
  poke((u8 *)own + t % 29, peek<u32>(row + 3));
  ((i8 *)own)[row[7] % 32] = -3;
  o[3] = own[t % 4] >> 13;
  o[4] = peek<i16>((u8 *)own + row[8] % 31);
  o[5] = ((i8 *)own)[row[9] % 32];
  const Packed &other = ((Packed *)bytes)[31 - t];
  o[6] = other.wide >> 24;
  o[7] = other.half + other.word + other.flag + (u32)other.real;
}
