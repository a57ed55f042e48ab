// Tasks that await tasks recursively, return values, and transfer back to their awaiter when they end.
// check: launch(1, 16, words(16), zeros(16, "u4"))
#include "coro.h"
// Frames die in reverse order, so `fibonacci` uses the arena as a stack.
struct Task {
  struct promise_type : LazyPromise {
    u32 result;
    std::coroutine_handle<> awaiter = std::noop_coroutine();
    template <class... A> static DEV void *operator new(unsigned long n, Arena &a, A &...) { return a.take(n); }
    static DEV void operator delete(void *) {}
    DEV Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    DEV void return_value(u32 value) { result = value; }
    struct Back : std::suspend_always {
      DEV std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> h) noexcept {
        return h.promise().awaiter;
      }
    };
    DEV Back final_suspend() noexcept { return {}; }
  };
  std::coroutine_handle<promise_type> handle;
  DEV ~Task() { handle.destroy(); }
  DEV bool await_ready() { return false; }
  DEV std::coroutine_handle<> await_suspend(std::coroutine_handle<> h) { return handle.promise().awaiter = h, handle; }
  DEV u32 await_resume() { return handle.promise().result; }
};
static __device__ Task fibonacci(Arena &arena, u32 n, u32 seed) {
  if (n < 2) co_return seed + n;
  u32 mark = arena.used, first = co_await fibonacci(arena, n - 1, seed);
  arena.used = mark;
  u32 second = co_await fibonacci(arena, n - 2, seed * 3);
  arena.used = mark;
  co_return first + second;
}
KERNEL co_tasks(const u32 *in, u32 *out) {
  Arena arena;
  Task task = fibonacci(arena, threadIdx.x % 6, in[threadIdx.x]);
  task.handle.resume();
  out[threadIdx.x] = task.await_resume() + task.handle.done();
}
