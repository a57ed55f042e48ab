// Two coroutines with barriers, resumed in turn through handles in an array: the flow must stay provably uniform.
// check: launch(2, 32, u32(3), words(64))
#include "coro.h"
static __device__ Job shift(Arena &, u32 *s, u32 &x, u32 rounds, u32 by) {
  for (u32 i = 0; i < rounds; i++) {
    s[threadIdx.x] = x;
    __syncthreads();
    u32 theirs = s[(threadIdx.x + by) % 32];
    __syncthreads();
    co_await std::suspend_always{};
    x = x * 3 + theirs;
  }
}
KERNEL co_lockstep(u32 rounds, u32 *data) {
  __shared__ u32 s[32];
  Arena arena;
  u32 x = data[global_x()];
  Job jobs[] = {shift(arena, s, x, rounds, 1), shift(arena, s, x, rounds + blockIdx.x, 7)};
  for (u32 turn = 0; !jobs[0].handle.done() || !jobs[1].handle.done(); turn++)
    if (!jobs[turn % 2].handle.done()) jobs[turn % 2].handle.resume();
  for (Job job : jobs) job.handle.destroy();
  data[global_x()] = x;
}
