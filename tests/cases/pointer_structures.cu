// Lists and trees whose links live on the stack, in shared memory, in a buffer and in cyclic initialisers.
// check: launch(1, 32, words(32), zeros(32 * 8, "u4"), zeros(32 * 4, "u4"))
#include "gpu.h"
struct Node { const Node *next; u32 value; };
extern __device__ const Node ring[3];
__device__ const Node ring[3] = {{ring + 2, 5}, {ring, 7}, {ring + 1, 11}};
static __device__ u32 counters[4] = {1, 2, 3, 4};
static __device__ u32 *cursors[2] = {counters + 3, counters + 1};
static __device__ __noinline__ u32 walk(const Node *node, u32 most) {
  u32 sum = 0;
  for (; node && most; node = node->next, most--) sum = sum * 3 + node->value;
  return sum;
}
KERNEL pointer_structures(const u32 *in, u32 *out, u32 *pool) {
  __shared__ Node shared[32];
  u32 t = threadIdx.x, v = in[t];
  Node *pooled = (Node *)pool + t;
  *pooled = {v & 1 ? ring + v % 3 : nullptr, v};
  shared[t] = {t % 5 ? shared + t - 1 : pooled, v >> 3};
  Node own[3] = {{shared + t, 1}, {own, v >> 7}, {own + (v >> 2 & 1), t}};
  __syncthreads();
  out[8 * t] = walk(own + v % 3, 12);
  out[8 * t + 1] = walk(ring + t % 3, t);
  out[8 * t + 2] = *cursors[v & 1] + cursors[v >> 1 & 1][-1];
  out[8 * t + 3] = (shared[t].next == pooled) + 2 * (pooled->next == nullptr) + 4 * (own[2].next == own);
  out[8 * t + 4] = ring[t % 3].next - ring;
  __syncthreads();
  // Addresses differ between targets.
  pooled->next = nullptr;
}
