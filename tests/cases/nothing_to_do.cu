// A kernel with no parameters and no effect, beside one with a loop that never ends.
// check: launch(1, 1)
#include "gpu.h"
KERNEL nothing_to_do() {}
KERNEL never_launched(volatile u32 *flag) {
  for (;;) *flag = 1;
}
