// Arrays of padded structs copied whole between every address space, and a table of structs with narrow fields.
// check: launch(1, 32, words(32 * 6), zeros(32 * 6, "u4"))
#include "gpu.h"
struct Vec { int x, y, z; };
struct Particle { Vec at; u8 kind, age; i16 charge; u64 id; };
struct Kind { i8 push[3]; bool heavy; u16 life; };
static __device__ const Kind kinds[3] = {{{1, -2, 3}, true, 500}, {{-128, 127, 0}, false, 7}, {{}, true, 65535}};
static __device__ __noinline__ Vec operator+(Vec a, const Vec &b) { return {a.x ^ b.x, a.y ^ b.y, a.z ^ b.z}; }
static __device__ __noinline__ Particle step(Particle p) {
  Kind kind = kinds[p.kind % 3];
  p.at = p.at + Vec{kind.push[0], kind.push[1], kind.push[p.age % 3]};
  p.age += kind.life, p.charge >>= kind.heavy, p.id += u32(p.at.y);
  return p;
}
KERNEL particles(const Particle *in, Particle *out) {
  __shared__ Particle s[32];
  Particle history[4] = {in[threadIdx.x]};
  for (int i = 1; i < 3; i++) history[i] = step(history[i - 1]);
  s[threadIdx.x] = history[history[0].kind % 4];
  __syncthreads();
  out[threadIdx.x] = step(s[31 - threadIdx.x]);
}
