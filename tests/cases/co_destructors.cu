// Destroying a coroutine at each of its suspensions runs just the destructors of what is alive there.
// check: launch(1, 16, zeros(16, "u4"))
#include "coro.h"
struct Guard {
  u32 &log, id;
  DEV Guard(u32 &log, u32 id) : log(log), id(id) { log = log * 11 + id; }
  DEV ~Guard() { log = log * 13 + id; }
};
static __device__ Generator<u32> scopes(u32 &log) {
  Guard outer(log, 1);
  co_yield 1;
  for (u32 i = 0; i < 3; i++) {
    Guard inner(log, 2 + i);
    co_yield i;
    if (i == 1) {
      Guard pair[2] = {{log, 6}, {log, 7}};
      co_yield 9;
      continue;
    }
    co_yield Guard(log, 8).id;
  }
  if (log & 1) co_return;
  co_yield log;
}
KERNEL co_destructors(u32 *out) {
  u32 log = threadIdx.x / 10;
  {
    auto g = scopes(log);
    for (u32 steps = threadIdx.x % 10; steps && g.next(); steps--) log += g.value();
  }
  out[threadIdx.x] = log;
}
