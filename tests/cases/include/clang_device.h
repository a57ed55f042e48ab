// What the CUDA headers would declare, in terms of clang's builtins and libdevice's names.
#pragma once
#include <__clang_cuda_builtin_vars.h>

#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(n) __attribute__((launch_bounds(n)))
#define INTRINSIC __device__ inline __attribute__((always_inline))

extern "C" {
__device__ float __nv_expf(float), __nv_logf(float), __nv_sinf(float), __nv_cosf(float);
__device__ float __nv_rsqrtf(float), __nv_tanhf(float), __nv_powf(float, float);
__device__ void *malloc(unsigned long);
__device__ void free(void *);
__device__ int printf(const char *, ...);
}
INTRINSIC float expf(float x) { return __nv_expf(x); }
INTRINSIC float logf(float x) { return __nv_logf(x); }
INTRINSIC float sinf(float x) { return __nv_sinf(x); }
INTRINSIC float cosf(float x) { return __nv_cosf(x); }
INTRINSIC float tanhf(float x) { return __nv_tanhf(x); }
INTRINSIC float powf(float x, float y) { return __nv_powf(x, y); }
INTRINSIC float rsqrtf(float x) { return __nv_rsqrtf(x); }
INTRINSIC float sqrtf(float x) { return __builtin_sqrtf(x); }
INTRINSIC float fabsf(float x) { return __builtin_fabsf(x); }
INTRINSIC float floorf(float x) { return __builtin_floorf(x); }
INTRINSIC float fminf(float x, float y) { return __builtin_fminf(x, y); }
INTRINSIC float fmaxf(float x, float y) { return __builtin_fmaxf(x, y); }
INTRINSIC void __trap() { __builtin_trap(); }

// NVIDIA's atomics are relaxed, but reach the IR through builtins that clang up to 22 writes as seq_cst.
#define ATOMIC_ORDER (__clang_major__ <= 22 ? __ATOMIC_SEQ_CST : __ATOMIC_RELAXED)

INTRINSIC int __syncthreads_count(int vote) { return __nvvm_bar0_popc(vote); }
INTRINSIC int __syncthreads_or(int vote) { return __nvvm_bar0_or(vote); }
INTRINSIC int __syncthreads_and(int vote) { return __nvvm_bar0_and(vote); }
INTRINSIC void __threadfence() { __nvvm_membar_gl(); }
INTRINSIC void __syncwarp() { __nvvm_bar_warp_sync(~0u); }
INTRINSIC u32 __ballot_sync(u32 mask, bool vote) { return __nvvm_vote_ballot_sync(mask, vote); }
INTRINSIC bool __any_sync(u32 mask, bool vote) { return __nvvm_vote_any_sync(mask, vote); }
INTRINSIC bool __all_sync(u32 mask, bool vote) { return __nvvm_vote_all_sync(mask, vote); }

#define SHUFFLE(name, mode, last, T, type) \
  INTRINSIC T name(u32 mask, T v, u32 lane, u32 width = 32) { \
    return __nvvm_shfl_sync_##mode##_##type(mask, v, lane, (32 - width) << 8 | last); \
  }
#define SHUFFLES(name, mode, last) SHUFFLE(name, mode, last, float, f32) SHUFFLE(name, mode, last, u32, i32)
SHUFFLES(__shfl_sync, idx, 31)
SHUFFLES(__shfl_xor_sync, bfly, 31)
SHUFFLES(__shfl_up_sync, up, 0)
SHUFFLES(__shfl_down_sync, down, 31)
