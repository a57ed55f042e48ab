// An interpreter: a sparse switch with fall-through, a private stack, and a program in constant memory.
// check: launch(1, 32, words(32), zeros(32, "u4"))
#include "gpu.h"
enum Op : u8 { PUSH = 3, DUP = 17, SWAP = 18, ADD = 64, SUB, MUL = 99, SHR = 130, SKIP_IF_ODD = 200, LOOP = 254, HALT };
static __device__ const u8 program[] = {
    DUP, PUSH, 5, SHR, SWAP, PUSH, 33, MUL, SKIP_IF_ODD, 3, PUSH, 7, SUB, ADD, LOOP, 0, HALT};
KERNEL bytecode(const u32 *in, u32 *out) {
  u32 stack[8], *top = stack, loops = threadIdx.x % 7;
  *top = in[threadIdx.x];
  for (const u8 *pc = program;;) {
    switch (*pc++) {
      case PUSH: *++top = *pc++; continue;
      case DUP: top[1] = top[0], top++; continue;
      case SWAP: { u32 held = top[0]; top[0] = top[-1], top[-1] = held; continue; }
      case SUB: *top = -*top; [[fallthrough]];
      case ADD: top[-1] += *top; break;
      case MUL: top[-1] *= *top; break;
      case SHR: top[-1] >>= *top; break;
      case SKIP_IF_ODD: pc += *top & 1 ? *pc + 1 : 1; continue;
      case LOOP: pc = loops-- ? program + *pc : pc + 1; continue;
      case HALT: out[threadIdx.x] = *top + (top - stack); return;
      default: __builtin_unreachable();
    }
    top--;
  }
}
