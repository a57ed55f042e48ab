// Awaiters that decide whether to suspend, in a switch and an irreducible loop, and one that resumes another.
// check: launch(1, 32, words(32), zeros(32, "u4"))
#include "coro.h"
struct Maybe {
  u32 &x;
  DEV bool await_ready() { return x % 5 == 0; }
  DEV bool await_suspend(std::coroutine_handle<>) { return (x = x * 69069 + 1) >> 31; }
  DEV u32 await_resume() { return x >> 28; }
};
struct Poke : std::suspend_always {
  std::coroutine_handle<> other;
  DEV void await_suspend(std::coroutine_handle<>) { other.resume(); }
};
static __device__ Job ticker(Arena &, u32 &x) {
  for (u32 ticks = 1;; ticks++) { x += ticks; co_await std::suspend_always{}; }
}
static __device__ Job worker(Arena &, u32 &x, std::coroutine_handle<> other) {
  u32 fuel = 6, sum = 0;
  if (x & 1) goto middle;
  while (fuel--) {
    sum += co_await Maybe{x};
  middle:
    switch (co_await Maybe{x} % 4) {
      case 0: co_await Poke{{}, other}; [[fallthrough]];
      case 1: sum *= 3; continue;
      case 2: if (sum > 40) co_return;
    }
    x ^= sum;
  }
}
KERNEL co_conditional(const u32 *in, u32 *out) {
  Arena arena;
  u32 x = in[threadIdx.x], resumes = 0;
  auto clock = ticker(arena, x).handle, work = worker(arena, x, clock).handle;
  while (!work.done()) work.resume(), resumes++;
  work.destroy(), clock.destroy();
  out[threadIdx.x] = x + resumes;
}
