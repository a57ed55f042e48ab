// Compiles a kernel that calls a function which does not exist yet: a hook writes it when the linker asks.
//
//   cc deferred.c $(pkg-config --cflags --libs warpline) -o deferred && ./deferred
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <warpline.h>

static const char KERNEL[] = "wir 1\n"
                             "declare func @fifth(f32) -> f32 deferred(\"power 5\")\n"
                             "kernel @raise_all(%data: ptr) {\n"
                             "  %i = local_id x\n"
                             "  %at = ptr_add %data, %i * 4\n"
                             "  %x: f32 = load %at\n"
                             "  %y = call @fifth(%x)\n"
                             "  store %at, %y\n"
                             "  return\n"
                             "}\n";

static void check(WarplineError *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", warpline_error_text(error));
  warpline_error_free(error);
  exit(1);
}

static const char *text_of(const WarplineRecord *record, const char *field) {
  return warpline_record_string(warpline_record_field(record, field));
}

// Defines the job "power N" as N - 1 multiplications.
static WarplineError *write_power(void *user, const WarplineRecord *job, WarplineModule *module) {
  int exponent;
  if (sscanf(text_of(job, "key"), "power %d", &exponent) != 1 || exponent < 1)
    return warpline_error_new("this language has only positive powers", NULL, 0, 0);
  ++*(int *)user;

  WarplineBuilder *b;
  WarplineError *error = warpline_module_define(module, text_of(job, "header"), &b);
  if (error) return error;
  WarplineHandle x = warpline_builder_arg(b, 0), product = x;
  for (int i = 1; i < exponent; i++)
    product = warpline_builder_emit(b, "fmul %0, %1", (WarplineHandle[]){product, x}, 2);
  warpline_builder_emit(b, "return %0", &product, 1);
  error = warpline_builder_finish(b);
  warpline_builder_free(b);
  return error;
}

int main(void) {
  int jobs = 0;
  WarplineHooks *hooks = warpline_hooks_new(&jobs);
  check(warpline_hooks_on_resolve_deferred(hooks, write_power));

  WarplineCompiler *compiler;
  WarplineInput *input;
  WarplineArtifact *artifact;
  check(warpline_compiler_new("{\"target\": \"ptx\", \"profile\": {\"sm\": 80}}", &compiler));
  check(warpline_input_from_bytes("kernel.wir", KERNEL, strlen(KERNEL), &input));
  check(warpline_compile(compiler, &input, 1, hooks, &artifact));

  const WarplineRecord *kernels = warpline_record_field(warpline_artifact_reflection(artifact), "kernels");
  printf("// jobs: %d, entry point: %s\n", jobs, text_of(warpline_record_item(kernels, 0), "entry_point"));
  fputs(warpline_artifact_code(artifact), stdout);

  warpline_artifact_free(artifact);
  warpline_input_free(input);
  warpline_compiler_free(compiler);
  warpline_hooks_free(hooks);
  return 0;
}
