// CUDA's built-ins on the CPU, where each case's expected results come from.
#pragma once
#include <dlfcn.h>
#include <grid.h>

#define __device__
#define __global__
#define __shared__ static
#define __constant__
#define __noinline__
#define __launch_bounds__(n)
#define INTRINSIC inline
#define ATOMIC_ORDER __ATOMIC_RELAXED
#define DYNAMIC_SHARED(type, name) alignas(16) static type name[49152 / sizeof(type)]
#define threadIdx grid::position
#define blockIdx grid::block
#define blockDim grid::block_size
#define gridDim grid::size

extern "C" {
float expf(float), logf(float), sinf(float), cosf(float), tanhf(float), powf(float, float), sqrtf(float);
float fabsf(float), floorf(float), fminf(float, float), fmaxf(float, float);
void *malloc(unsigned long) noexcept;
void free(void *) noexcept;
int printf(const char *, ...);
}
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline void __trap() { __builtin_trap(); }

// The conversion to bfloat, which older runtime libraries lack. It rounds to nearest, ties to even.
extern "C" __attribute__((weak)) __bf16 __truncsfbf2(float x) {
  u32 bits = __builtin_bit_cast(u32, x);
  return __builtin_bit_cast(__bf16, u16(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}

inline void __syncthreads() { grid::barrier(); }
inline int __syncthreads_count(int vote) { return grid::barrier(vote); }
inline int __syncthreads_or(int vote) { return grid::barrier(vote) != 0; }
inline int __syncthreads_and(int vote) { return grid::barrier(!vote) == 0; }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __syncwarp() { grid::meet(0); }
inline u32 __ballot_sync(u32, bool vote) { return grid::ballot(vote); }
inline bool __any_sync(u32, bool vote) { return grid::ballot(vote) != 0; }
inline bool __all_sync(u32, bool vote) { return grid::ballot(!vote) == 0; }

namespace host {
// Reads lane `source` of this thread's segment, or keeps `value` if the segment has no such lane.
template <class T> T shuffle(T value, u32 source, u32 width) {
  grid::Meeting meeting = grid::meet_with(value);
  return source < width ? grid::value_of<T>(meeting, grid::index % grid::LANES / width * width + source) : value;
}

template <class... Parameters> void call(void (*kernel)(Parameters...), char **arguments) {
  // Braces evaluate in order.
  struct Call {
    Call(void (*kernel)(Parameters...), Parameters &...values) { kernel(values...); }
  } call{kernel, *reinterpret_cast<Parameters *>(*arguments++)...};
}
}  // namespace host

template <class T> T __shfl_sync(u32, T v, u32 lane, u32 width = 32) { return host::shuffle(v, lane % width, width); }
template <class T> T __shfl_xor_sync(u32, T v, u32 bits) { return host::shuffle(v, grid::index % 32 ^ bits, 32); }
template <class T> T __shfl_up_sync(u32, T v, u32 delta, u32 width = 32) {
  return host::shuffle(v, grid::index % width - delta, width);
}
template <class T> T __shfl_down_sync(u32, T v, u32 delta, u32 width = 32) {
  return host::shuffle(v, grid::index % width + delta, width);
}
