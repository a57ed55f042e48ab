// The CUDA subset that the cases use, for three compilers: NVRTC (built in),
// clang with no CUDA toolkit, and clang for the CPU (the reference).
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;

#if defined(__CUDACC_RTC__)
#elif defined(__CUDA__)
#include "clang_device.h"
#else
#include "host.h"
#endif

#if !defined(__CUDACC_RTC__)
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };

// ATOMIC_ORDER is what the compiler's own CUDA headers would give. Unlike those, these take any width.
#define ATOMIC(name, operation) \
  template <class T> INTRINSIC T name(T *p, T v) { return __atomic_##operation(p, v, ATOMIC_ORDER); }
ATOMIC(atomicAdd, fetch_add)
ATOMIC(atomicSub, fetch_sub)
ATOMIC(atomicMin, fetch_min)
ATOMIC(atomicMax, fetch_max)
ATOMIC(atomicAnd, fetch_and)
ATOMIC(atomicOr, fetch_or)
ATOMIC(atomicXor, fetch_xor)
ATOMIC(atomicExch, exchange_n)
template <class T> INTRINSIC T atomicCAS(T *p, T expected, T v) {
  __atomic_compare_exchange_n(p, &expected, v, false, ATOMIC_ORDER, ATOMIC_ORDER);
  return expected;
}
#endif

#ifndef DYNAMIC_SHARED
#define DYNAMIC_SHARED(type, name) extern __shared__ type name[]
#endif
#define KERNEL extern "C" __global__ void
#define DEV __device__ inline

DEV u32 global_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
DEV u32 global_y() { return blockIdx.y * blockDim.y + threadIdx.y; }
