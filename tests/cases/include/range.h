// A generator as libraries write it: movable, possibly empty, iterable, and yielding by address.
#pragma once
#include "coro.h"

template <class T> DEV T &&moved(T &value) { return static_cast<T &&>(value); }

template <class T, class Base = LazyPromise> struct Range {
  struct promise_type : Base {
    const T *current;
    static DEV void *operator new(unsigned long n) noexcept { return malloc(n); }
    static DEV void operator delete(void *p) { free(p); }
    DEV Range get_return_object() { return Range(std::coroutine_handle<promise_type>::from_promise(*this)); }
    DEV std::suspend_always yield_value(const T &v) { current = &v; return {}; }
    DEV void return_void() {}
  };
  struct End {};
  struct Iterator {
    std::coroutine_handle<promise_type> handle;
    DEV bool operator!=(End) const { return handle.frame && !handle.done(); }
    DEV void operator++() { handle.resume(); }
    DEV const T &operator*() const { return *handle.promise().current; }
  };
  std::coroutine_handle<promise_type> handle;
  DEV explicit Range(std::coroutine_handle<promise_type> h = {}) : handle(h) {}
  DEV Range(Range &&other) : handle(other.handle) { other.handle = {}; }
  DEV void operator=(Range &&other) {
    if (handle.frame) handle.destroy();
    handle = other.handle, other.handle = {};
  }
  DEV ~Range() { if (handle.frame) handle.destroy(); }
  DEV Iterator begin() {
    if (handle.frame) handle.resume();
    return {handle};
  }
  DEV End end() { return {}; }
};

struct MayFail : LazyPromise {
  static DEV Range<u32, MayFail> get_return_object_on_allocation_failure() { return Range<u32, MayFail>(); }
};
