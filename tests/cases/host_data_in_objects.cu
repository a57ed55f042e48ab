// One class, and one coroutine, keeps numbers from a buffer where the other keeps a pointer. The switch over
// possible callees has an arm that would follow those numbers, and never takes it.
// check: launch(1, 32, words(36), zeros(32, "u4"))
#include "coro.h"
struct Source { virtual __device__ u32 get(u32 i) const = 0; };
struct Copy : Source {
  u32 words[4];
  __device__ u32 get(u32 i) const override { return words[i & 3]; }
};
struct View : Source {
  const u32 *words;
  __device__ u32 get(u32 i) const override { return words[i]; }
};
__device__ __noinline__ u32 ask(const Source &source, u32 i) { return source.get(i); }

static __device__ Job checking(Arena &, u32 word) { if (word == 12345) __trap(); co_return; }
static __device__ Job counting(Arena &, u32 *count) { ++*count; co_return; }

KERNEL host_data_in_objects(const u32 *in, u32 *out) {
  u32 t = threadIdx.x;
  Copy copy;
  for (int i = 0; i < 4; i++) copy.words[i] = in[t + i];
  View view;
  view.words = in;
  out[t] = ask(copy, t) + ask(view, t);

  Arena first, second;
  Job checks[2] = {checking(first, in[t]), checking(first, in[t + 1])};
  checks[t & 1].handle.resume();
  __syncthreads();
  Job counts[2] = {counting(second, out + t), counting(second, out + t)};
  counts[t & 1].handle.resume();
}
