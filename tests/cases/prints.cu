// Formatted output from many threads, in a loop and on both sides of a barrier.
// check: launch(2, 4, words(8))
#include "gpu.h"
KERNEL prints(const u32 *in) {
  u32 x = in[global_x()];
  printf("thread %u: %d %08x %c|%-6s|%5.2f\n", global_x(), x, x >> 4, 'a' + x % 26, "text", (x % 64) * 0.25f);
  printf("[%*.*f] [%.*s]\n", threadIdx.x + 6, 3, x % 8 * 0.5f, 2, "text");
  __syncthreads();
  for (u32 i = 0; i < threadIdx.x; i++) printf("%llu %lld 100%%\n", u64(x) << 20 | i, -i64(x));
}
