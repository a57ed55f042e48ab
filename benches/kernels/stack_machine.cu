// An interpreter: a switch in a loop, and a stack that must stay in local memory.
// bench: launch(1 << 12, 256, i32(256), octets(256), zeros(1 << 20, "u4"))
#include "gpu.h"
KERNEL stack_machine(int length, const u8 *__restrict__ code, u32 *__restrict__ out) {
  u32 stack[16] = {}, depth = 0, top = global_x();
  for (int pc = 0; pc < length; pc++) {
    u32 operand = code[pc] >> 3;
    switch (code[pc] & 7) {
      case 0: stack[depth++ % 16] = top; break;
      case 1: top += stack[--depth % 16]; break;
      case 2: top *= 2 * operand + 1; break;
      case 3: top ^= top >> operand % 15 + 1; break;
      case 4: top += top % 7; break;
      case 5: if (operand & 1) pc++; break;
      case 6: top = top << 5 | top >> 27; break;
      default: top -= operand;
    }
  }
  out[global_x()] = top;
}
