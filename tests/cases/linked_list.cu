// Lists threaded through private, shared and global memory, sorted by relinking.
// check: launch(1, 16, words(128), zeros(64, "u4"), zeros(16, "u4"))
#include "gpu.h"
struct Node { Node *next; u32 *key; };
DEV void insert(Node **head, Node *node) {
  while (*head && *(*head)->key < *node->key) head = &(*head)->next;
  node->next = *head, *head = node;
}
KERNEL linked_list(u32 *in, u32 *scratch, u32 *out) {
  __shared__ Node pool[16 * 3];
  __shared__ u32 keys[16];
  u32 t = threadIdx.x, own = in[t] * 7;
  Node local[4], *head = nullptr;
  keys[t] = ~in[t], scratch[t] = in[t] ^ 0x80000000;
  for (u32 i = 0; i < 7; i++) {
    Node *node = i % 2 ? &pool[t * 3 + i / 2] : &local[i / 2];
    node->key = i == 0 ? &own : i == 1 ? &keys[t] : i == 2 ? &scratch[t] : &in[i * 16 + t];
    insert(&head, node);
  }
  u32 hash = 0;
  for (Node *node = head; node; node = node->next) hash = hash * 31 + (*node->key)++;
  out[t] = hash + own + keys[t];
}
