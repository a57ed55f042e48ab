// A coroutine that nobody owns: it starts at once, is resumed from inside its own `await_suspend`, and frees itself.
// check: launch(1, 32, below(32, 7), zeros(32, "u4"))
#include "coro.h"
struct Never : std::suspend_always {
  DEV bool await_ready() noexcept { return true; }
};
struct Detached {
  struct promise_type : LazyPromise {
    static DEV void *operator new(unsigned long n) { return malloc(n); }
    static DEV void operator delete(void *p) { free(p); }
    DEV Detached get_return_object() { return {}; }
    DEV Never initial_suspend() { return {}; }
    DEV Never final_suspend() noexcept { return {}; }
    DEV void return_void() {}
  };
};
struct AtOnce {
  u32 value;
  DEV bool await_ready() { return value & 1; }
  DEV void await_suspend(std::coroutine_handle<> h) { value += 5, h.resume(); }
  DEV u32 await_resume() { return value; }
};
struct Sometimes {
  std::coroutine_handle<> &parked;
  u32 value;
  DEV bool await_ready() { return false; }
  DEV bool await_suspend(std::coroutine_handle<> h) { return value % 3 && (parked = h).frame; }
  DEV u32 await_resume() { return value * 2; }
};
static __device__ Detached run(u32 n, u32 &hash, std::coroutine_handle<> &parked) {
  for (u32 i = 0; i < n; i++) {
    u32 first = co_await AtOnce{i}, second = co_await Sometimes{parked, i + n};
    hash = hash * 31 + first + second;
  }
}
KERNEL co_inline_resume(const u32 *in, u32 *out) {
  u32 hash = 0;
  std::coroutine_handle<> parked;
  run(in[threadIdx.x], hash, parked);
  for (auto next = parked; next.frame; next = parked) parked = {}, hash ^= 9, next.resume();
  out[threadIdx.x] = hash;
}
