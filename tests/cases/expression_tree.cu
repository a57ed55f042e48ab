// Recursion through virtual calls, on a tree that each thread builds in its own memory.
// check: launch(1, 32, words(32), zeros(32, "u4"))
#include "gpu.h"
struct Node { DEV virtual u32 value() const { return 1; } };
struct Leaf : Node { u32 n; DEV u32 value() const override { return n; } };
struct Sum : Node { const Node *a, *b; DEV u32 value() const override { return a->value() + b->value(); } };
struct Product : Sum { DEV u32 value() const override { return a->value() * (b->value() | 1); } };
KERNEL expression_tree(const u32 *in, u32 *out) {
  u32 x = in[threadIdx.x];
  Node one;
  Leaf leaf;
  Sum sums[5];
  Product products[5];
  const Node *made[7] = {&one, &leaf};
  leaf.n = x;
  for (u32 i = 0; i < 5; i++, x /= 13) {
    Sum &next = x & 1 ? sums[i] : products[i];
    next.a = made[i + 1], next.b = made[x % (i + 2)], made[i + 2] = &next;
  }
  out[threadIdx.x] = made[6]->value();
}
