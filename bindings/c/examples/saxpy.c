// Loads a kernel on a device, launches it, and prints its result: saxpy DEVICE examples/saxpy.wir
#include <stdio.h>
#include <stdlib.h>
#include <warpline.h>

static void check(WarplineError *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", warpline_error_text(error));
  exit(1);
}

int main(int argc, char **argv) {
  if (argc != 3) return fprintf(stderr, "usage: saxpy DEVICE FILE\n"), 2;
  WarplineDevice *device;
  WarplineCompiler *compiler;
  WarplineInput *input;
  WarplineProgram *program;
  WarplineKernel *saxpy;
  check(warpline_device_open(argv[1], &device));
  check(warpline_device_compiler(device, NULL, &compiler));
  check(warpline_input_from_file(argv[2], &input));
  check(warpline_load(device, compiler, &input, 1, NULL, &program));
  check(warpline_program_kernel(program, "saxpy", &saxpy));

  int32_t n = 3;
  float a = 2, xs[] = {1, 2, 3}, ys[] = {10, 20, 30};
  WarplineArray *x, *y;
  check(warpline_array_new(device, xs, sizeof xs, &x));
  check(warpline_array_new(device, ys, sizeof ys, &y));

  WarplineArguments *arguments = warpline_arguments_new();
  check(warpline_arguments_push_bytes(arguments, &n, sizeof n));
  check(warpline_arguments_push_bytes(arguments, &a, sizeof a));
  check(warpline_arguments_push_array(arguments, x));
  check(warpline_arguments_push_array(arguments, y));
  check(warpline_kernel_launch(saxpy, arguments, (uint32_t[]){1, 1, 1}, (uint32_t[]){64, 1, 1}));
  check(warpline_array_read(y, ys, sizeof ys));
  printf("%g %g %g\n", ys[0], ys[1], ys[2]);

  warpline_arguments_free(arguments), warpline_array_free(x), warpline_array_free(y), warpline_kernel_free(saxpy);
  warpline_program_free(program), warpline_input_free(input), warpline_compiler_free(compiler);
  warpline_device_free(device);
  return 0;
}
