// Coroutines that start at once and free themselves at their end, some before their creator gets control back.
// check: launch(1, 32, words(32), zeros(32, "u4"))
#include "coro.h"
struct Never : std::suspend_always {
  DEV bool await_ready() noexcept { return true; }
};
struct Event {
  struct Waiter : std::suspend_always {
    Event &event;
    Waiter *next;
    std::coroutine_handle<> handle;
    DEV void await_suspend(std::coroutine_handle<> h) { handle = h, next = event.first, event.first = this; }
    DEV u32 await_resume() { return event.value; }
  } *first = nullptr;
  u32 value;
  DEV Waiter operator co_await() { return {{}, *this}; }
  DEV void fire(u32 v) {
    Waiter *waiter = first;
    value = v, first = nullptr;
    for (Waiter *next; waiter; waiter = next) next = waiter->next, waiter->handle.resume();
  }
};
struct Detached {
  struct promise_type {
    template <class... A> static DEV void *operator new(unsigned long n, Arena &a, A &...) { return a.take(n); }
    static DEV void operator delete(void *frame, unsigned long n) { __builtin_memset(frame, 0xee, n); }
    DEV Detached get_return_object() { return {}; }
    DEV Never initial_suspend() noexcept { return {}; }
    DEV Never final_suspend() noexcept { return {}; }
    DEV void return_void() {}
    DEV void unhandled_exception() {}
  };
};
static __device__ Detached listen(Arena &, Event &event, u32 &total, u8 times) {
  u64 seen = times;
  while (times--) seen = seen * 1000003 + co_await event;
  total = total * 7 + u32(seen >> 13);
}
KERNEL co_eager(const u32 *in, u32 *out) {
  Arena arena;
  Event event;
  u32 x = in[threadIdx.x], total = 1;
  for (u32 i = 0; i < 3; i++) listen(arena, event, total, x >> 2 * i & 3);
  while (event.first) event.fire(x = x * 5 + 1);
  out[threadIdx.x] = total;
}
