// Pointers inside a by-value struct, a null one among them, and a struct that the kernel changes.
// check: launch(1, 32, struct(pointer(floats(96)), i32(3), f32(0.5), null(), pointer(zeros(32)), octets(8)), null())
#include "gpu.h"
struct View { const float *in; int stride; float scale; const float *bias; float *out; u8 picks[8]; };
static __device__ __noinline__ void advance(View &view, int by) { view.in += by * view.stride, view.out += by; }
KERNEL pointer_fields(View view, const float *mask) {
  advance(view, threadIdx.x);
  float x = view.in[view.picks[threadIdx.x % 8] % 3] * view.scale;
  *view.out = x + (view.bias ? *view.bias : 1) + (mask ? mask[threadIdx.x] : 2);
}
