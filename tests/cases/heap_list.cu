// Memory from malloc, linked into a list, walked and freed.
// check: launch(2, 8, below(16, 5), zeros(16, "u4"))
#include "gpu.h"
struct Node { Node *next; u32 value; };
KERNEL heap_list(const u32 *in, u32 *out) {
  Node *head = nullptr;
  for (u32 i = 0; i <= in[global_x()]; i++) {
    Node *node = (Node *)malloc(sizeof(Node));
    *node = {head, i * global_x() + 1}, head = node;
  }
  u32 hash = 0;
  for (Node *next; head; head = next) hash = hash * 31 + head->value, next = head->next, free(head);
  out[global_x()] = hash;
}
