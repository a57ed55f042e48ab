extern "C" __attribute__((global)) void k(float *x) { x[__nvvm_read_ptx_sreg_tid_x()] *= 2; }
