// SHA-256's compression: a sliding window that stays in registers only if all 64 rounds are unrolled.
// bench: launch(1 << 15, 256, words(16), zeros(1 << 23, "u4"), globals={"round_keys": words(64)})
#include "gpu.h"
__constant__ u32 round_keys[64];
DEV u32 rotr(u32 v, int n) { return v >> n | v << (32 - n); }
KERNEL sha256(const u32 *__restrict__ message, u32 *__restrict__ out) {
  u32 w[16], h[8];
  for (int i = 0; i < 16; i++) w[i] = message[i] ^ global_x();
  for (int i = 0; i < 8; i++) h[i] = 0x9e3779b9u * (i + 1);
#pragma unroll
  for (int i = 0; i < 64; i++) {
    if (i >= 16) {
      u32 a = w[(i + 1) % 16], b = w[(i + 14) % 16];
      w[i % 16] += (rotr(a, 7) ^ rotr(a, 18) ^ a >> 3) + w[(i + 9) % 16] + (rotr(b, 17) ^ rotr(b, 19) ^ b >> 10);
    }
    u32 t1 = h[7] + (rotr(h[4], 6) ^ rotr(h[4], 11) ^ rotr(h[4], 25)) + (h[4] & h[5] ^ ~h[4] & h[6]);
    u32 t2 = (rotr(h[0], 2) ^ rotr(h[0], 13) ^ rotr(h[0], 22)) + (h[0] & h[1] ^ h[0] & h[2] ^ h[1] & h[2]);
    t1 += round_keys[i] + w[i % 16];
    for (int j = 7; j > 0; j--) h[j] = h[j - 1];
    h[4] += t1, h[0] = t1 + t2;
  }
  u32 digest = 0;
  for (u32 word : h) digest ^= word;
  out[global_x()] = digest;
}
