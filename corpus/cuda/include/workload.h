// A workload is host code that declares buffers and launches kernels on them. It runs once, with no GPU, against
// recorder.cpp, so it cannot read a buffer. Its launches are then replayed with each compiler's kernels.
#pragma once
#include <stddef.h>

struct __half;

namespace recorder {
bool is_small();
bool add_workload(const char *name, bool is_held_out, void (*launch)());
void *add_buffer(const char *dtype, size_t count, double low, double high, bool is_compared);

// NumPy's name for the type.
inline const char *dtype(unsigned char *) { return "u1"; }
inline const char *dtype(int *) { return "i4"; }
inline const char *dtype(unsigned *) { return "u4"; }
inline const char *dtype(__half *) { return "f2"; }
inline const char *dtype(float *) { return "f4"; }
} // namespace recorder

#define DEFINE_WORKLOAD(name, is_held_out) \
  static void launch_##name(); \
  static bool has_##name = recorder::add_workload(#name, is_held_out, launch_##name); \
  static void launch_##name()

#define WORKLOAD(name) DEFINE_WORKLOAD(name, false)
// One that the optimiser is not tuned on. Its results are always checked, but it is timed only on request.
#define HELD_OUT(name) DEFINE_WORKLOAD(name, true)

// A size that keeps a GPU busy, or one that a driver with no GPU can finish.
inline int sized(int full, int small) { return recorder::is_small() ? small : full; }

// Random numbers from `low` up to `high`, which is left out.
template <class T = float> T *uniform(size_t count, double low = -1, double high = 1) {
  return (T *)recorder::add_buffer(recorder::dtype((T *)nullptr), count, low, high, true);
}

template <class T = float> T *zeros(size_t count) { return uniform<T>(count, 0, 0); }

inline unsigned *words(size_t count) { return uniform<unsigned>(count, 0, 1ull << 32); }

// Zeroed memory whose final contents may differ from run to run.
inline void *scratch(size_t bytes) { return recorder::add_buffer("u1", bytes, 0, 0, false); }

// Calls one of CUB's device-wide algorithms, with the temporary storage that it asks for.
#define WITH_STORAGE(algorithm, ...) \
  [](auto... arguments) { \
    size_t bytes = 0; \
    algorithm(nullptr, bytes, arguments...); \
    algorithm(scratch(bytes), bytes, arguments...); \
  }(__VA_ARGS__)
