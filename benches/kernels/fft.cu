// A Stockham transform of 512 points in shared memory, on a struct of two floats.
// bench: launch(1 << 16, 256, floats(512), floats(1 << 26), zeros(1 << 26))
#include "gpu.h"
struct alignas(8) Complex {
  float re, im;
  DEV Complex operator+(Complex o) const { return {re + o.re, im + o.im}; }
  DEV Complex operator-(Complex o) const { return {re - o.re, im - o.im}; }
  DEV Complex operator*(Complex o) const { return {re * o.re - im * o.im, re * o.im + im * o.re}; }
};
KERNEL fft(const Complex *__restrict__ twiddles, const Complex *__restrict__ in, Complex *__restrict__ out) {
  __shared__ Complex s[2][512];
  u32 t = threadIdx.x, side = 0;
  in += blockIdx.x * 512, out += blockIdx.x * 512;
  s[0][t] = in[t], s[0][t + 256] = in[t + 256];
  for (u32 span = 1; span < 512; span *= 2, side ^= 1) {
    __syncthreads();
    u32 k = t % span, to = (t - k) * 2 + k;
    Complex a = s[side][t], b = s[side][t + 256] * twiddles[k * (256 / span)];
    s[side ^ 1][to] = a + b, s[side ^ 1][to + span] = a - b;
  }
  __syncthreads();
  out[t] = s[side][t], out[t + 256] = s[side][t + 256];
}
