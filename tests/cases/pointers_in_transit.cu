// Pointers that travel through a union, a struct copy, bytes, shared memory and a device buffer.
// check: launch(1, 32, words(64), words(64), zeros(32, "u8"), zeros(128, "u4"))
#include "gpu.h"
struct Span { u8 flag; const u32 *at; u16 length; };
union Cell { const u32 *pointer; u32 halves[2]; };
static __device__ __noinline__ Span tail(Span span) { return {span.flag, span.at + 1, u16(span.length - 1)}; }
KERNEL pointers_in_transit(const u32 *a, const u32 *b, const u32 **mailbox, u32 *out) {
  __shared__ Span spans[32];
  u32 t = threadIdx.x, *o = out + 4 * t;
  spans[t] = {u8(t), a[t] & 1 ? a + t : b + t, 9};
  mailbox[t] = b[t] & 1 ? a + 63 - t : b + 63 - t;
  __syncthreads();
  Span copies[2] = {spans[31 - t], tail(spans[t ^ 1])};
  o[0] = copies[a[t] >> 31].at[2] + copies[b[t] >> 31].length;
  o[1] = *mailbox[t ^ 3];
  Cell from = {copies[0].at}, to;
  to.halves[t & 1] = from.halves[t & 1], to.halves[~t & 1] = from.halves[~t & 1];
  o[2] = *to.pointer;
  u8 bytes[16];
  const u32 *unpacked;
  __builtin_memcpy(bytes + t % 8, &copies[1].at, 8), __builtin_memcpy(&unpacked, bytes + t % 8, 8);
  o[3] = unpacked[-1];
  __syncthreads();
  mailbox[t] = nullptr;
}
