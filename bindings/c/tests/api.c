// Calls every function of the C API, rightly and wrongly. It runs under a leak checker.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <warpline.h>

static void fail(int line, const char *what) {
  fprintf(stderr, "api.c:%d: %s\n", line, what);
  exit(1);
}

// `words` is NULL if the call should succeed.
static void expect(int line, WarplineError *error, const char *words) {
  if (words ? !strstr(warpline_error_text(error), words) : error != NULL)
    fail(line, error ? warpline_error_text(error) : "no error");
  warpline_error_free(error);
}

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) expect(__LINE__, call, NULL)
#define FAILS(call, words) expect(__LINE__, call, words)
#define EMIT(b, text, ...) \
  warpline_builder_emit(b, text, (WarplineHandle[]){__VA_ARGS__}, sizeof((WarplineHandle[]){__VA_ARGS__}) / 8)
#define FIELD warpline_record_field
#define ITEM warpline_record_item
#define SAYS(record, text) (strcmp(warpline_record_string(record), text) == 0)

static const char STORE[] = "wir 1\nkernel @k(%p: ptr) {\nstore %p, i32 7\nreturn\n}";
static const char CALL[] = "wir 1\ndeclare func @f() -> i32\nkernel @k(%p: ptr) {\n%x = call @f()\nstore %p, %x\nreturn\n}";

static WarplineInput *input_of(const char *text) {
  WarplineInput *input;
  OK(warpline_input_from_bytes("test.wir", text, strlen(text), &input));
  return input;
}

static WarplineCompiler *compiler_of(const char *options) {
  WarplineCompiler *compiler;
  OK(warpline_compiler_new(options, &compiler));
  return compiler;
}

static WarplineError *compile(const char *options, const char *text, WarplineHooks *hooks, WarplineArtifact **out) {
  WarplineCompiler *compiler = compiler_of(options);
  WarplineInput *input = input_of(text);
  WarplineError *error = warpline_compile(compiler, &input, 1, hooks, out);
  warpline_compiler_free(compiler);
  warpline_input_free(input);
  return error;
}

static int code_has(const WarplineArtifact *artifact, const char *words) {
  return strstr(warpline_artifact_code(artifact), words) != NULL;
}

static void every_target(void) {
  const char *rows[][2] = {{"{\"target\": \"ptx\"}", ".entry k"},
                           {"{\"target\": \"wgsl\"}", "@compute"},
                           {"{\"target\": \"msl\"}", "kernel void"}};
  WarplineArtifact *artifact;
  for (int i = 0; i < 3; i++) {
    OK(compile(rows[i][0], STORE, NULL, &artifact));
    CHECK(code_has(artifact, rows[i][1]) && strlen(warpline_artifact_code(artifact)) == warpline_artifact_size(artifact));
    warpline_artifact_free(artifact);
  }
  OK(compile("{\"target\": \"spirv\", \"workgroup_size\": 32}", STORE, NULL, &artifact));
  CHECK(*(const uint32_t *)warpline_artifact_code(artifact) == 0x07230203 && warpline_artifact_size(artifact) % 4 == 0);

  const WarplineRecord *kernels = FIELD(warpline_artifact_reflection(artifact), "kernels"), *kernel = ITEM(kernels, 0);
  CHECK(warpline_record_count(kernels) == 1 && SAYS(FIELD(kernel, "name"), "k"));
  const WarplineRecord *width = ITEM(FIELD(kernel, "workgroup_size"), 0);
  CHECK(warpline_record_number(FIELD(width, "value"), -1) == 32 && !FIELD(width, "id"));
  CHECK(strcmp(warpline_record_json(width), "{\"id\":null,\"value\":32}") == 0);
  CHECK(warpline_record_number(FIELD(ITEM(FIELD(kernel, "bindings"), 0), "read_only"), -1) == 0);
  CHECK(!ITEM(kernels, 1) && !FIELD(kernels, "name") && !FIELD(kernel, NULL) && !warpline_record_string(kernel));
  CHECK(warpline_record_number(FIELD(ITEM(NULL, 0), "x"), -1) == -1 && warpline_record_count(NULL) == 0);
  CHECK(strcmp(warpline_record_json(warpline_artifact_remarks(artifact)), "[]") == 0);
  warpline_artifact_free(artifact);
}

static void diagnostics(void) {
  WarplineArtifact *artifact = (WarplineArtifact *)&artifact;
  WarplineError *error = compile("{\"target\": \"ptx\"}", "wir 1\nkernel @k() {\n  stare\n}", NULL, &artifact);
  const WarplineRecord *first = ITEM(warpline_error_diagnostics(error), 0), *place = FIELD(first, "place");
  CHECK(!artifact && SAYS(FIELD(first, "severity"), "error") && SAYS(FIELD(place, "file"), "test.wir"));
  CHECK(warpline_record_number(FIELD(place, "line"), 0) == 3 && warpline_record_number(FIELD(place, "column"), 0) == 3);
  FAILS(error, "stare");
}

static void bad_arguments(void) {
  WarplineCompiler *compiler;
  WarplineInput *input = NULL;
  WarplineArtifact *artifact;
  WarplineModule *module;
  WarplineBuilder *b;
  char *text;
  FAILS(warpline_compiler_new(NULL, &compiler), "`options` is null");
  FAILS(warpline_compiler_new("{\"target\": \"ptx\"}", NULL), "`out` is null");
  FAILS(warpline_compiler_new("{\"target\": ", &compiler), "invalid options");
  FAILS(warpline_compiler_new("{\"target\": \"hlsl\"}", &compiler), "`hlsl`");
  FAILS(warpline_compiler_new("{\"target\": \"ptx\", \"fastmath\": true}", &compiler), "`fastmath`");
  FAILS(warpline_compiler_new("\xff", &compiler), "not UTF-8");
  FAILS(warpline_compile(NULL, &input, 1, NULL, &artifact), "`compiler` is null");
  compiler = compiler_of("{\"target\": \"ptx\"}");
  FAILS(warpline_compile(compiler, NULL, 1, NULL, &artifact), "`inputs` is null");
  FAILS(warpline_compile(compiler, &input, 1, NULL, &artifact), "`inputs[0]` is null");
  FAILS(warpline_compile(compiler, &input, (size_t)-1, NULL, &artifact), "not negative");
  FAILS(warpline_compile(compiler, NULL, 0, NULL, &artifact), "nothing to compile");
  FAILS(warpline_link(compiler, &input, 1, NULL, &module), "`inputs[0]` is null");
  FAILS(warpline_compiler_add_library(compiler, NULL), "`library` is null");
  FAILS(warpline_compiler_set_cache(compiler, NULL), "`cache` is null");
  warpline_compiler_free(compiler);
  FAILS(warpline_input_from_bytes("a.wir", NULL, 1, &input), "`bytes` is null");
  FAILS(warpline_input_from_file("no such file.wir", &input), "cannot read");
  FAILS(warpline_input_from_module(NULL, &input), "`module` is null");
  FAILS(warpline_module_add(NULL, NULL), "`module` is null");
  FAILS(warpline_module_print(NULL, &text), "`module` is null");
  FAILS(warpline_module_define(NULL, "func @f()", &b), "`module` is null");
  CHECK(warpline_builder_add_block(b) == 0);
  FAILS(warpline_builder_finish(b), "`builder` is null");
  FAILS(warpline_hooks_on_activate(NULL, NULL), "`hooks` is null");
  FAILS(warpline_artifact_read_state(NULL, "k", NULL, 0, &text), "`artifact` is null");
  FAILS(warpline_error_new(NULL, NULL, 0, 0), "`message` is null");
  CHECK(!warpline_artifact_code(NULL) && !warpline_artifact_reflection(NULL) && !*warpline_error_text(NULL));
  warpline_compiler_free(NULL), warpline_input_free(NULL), warpline_artifact_free(NULL), warpline_module_free(NULL);
  warpline_builder_free(NULL), warpline_hooks_free(NULL), warpline_cache_free(NULL), warpline_string_free(NULL);
}

// Builds the sum of 0 to 9 and more, which the optimiser folds to one number.
static void building(void) {
  WarplineModule *module = warpline_module_new();
  WarplineInput *input = input_of("wir 1\nfunc @\"a pair\"() -> i32, i32 {\nreturn 1, 1000\n}");
  OK(warpline_module_add(module, input));
  warpline_input_free(input);

  WarplineBuilder *b;
  FAILS(warpline_module_define(module, "kernel k", &b), "in the header `kernel k`");
  OK(warpline_module_define(module, "kernel @k(%out: ptr) at \"sum.lang\":1", &b));
  WarplineHandle stranger = warpline_builder_arg(b, 0);
  CHECK(EMIT(b, "add %0, %1", stranger) == 0 && warpline_builder_arg(b, 0) == 0);
  FAILS(warpline_builder_finish(b), "there is no operand `%1`");
  warpline_builder_free(b);
  OK(warpline_module_define(module, "kernel @k(%out: ptr)", &b));
  EMIT(b, "store %0, i32 1", stranger);
  FAILS(warpline_builder_finish(b), "not from this builder");
  warpline_builder_free(b);
  OK(warpline_module_define(module, "kernel @k(%out: ptr) at \"sum.lang\":1", &b));
  warpline_builder_set_place(b, 12, 5);
  EMIT(b, "return %0", warpline_builder_int(b, "i32", 1));
  FAILS(warpline_builder_finish(b), "sum.lang:12:5");
  warpline_builder_free(b);

  OK(warpline_module_define(module, "kernel @k(%out: ptr)", &b));
  FAILS(warpline_input_from_module(module, &input), "still being built");
  WarplineHandle sum = warpline_builder_slot(b, 4, 4), loop = warpline_builder_add_block(b);
  WarplineHandle done = warpline_builder_add_block(b), i = warpline_builder_add_param(b, loop, "i32");
  WarplineHandle pair = EMIT(b, "call @%0()", warpline_builder_string(b, "a pair"));
  EMIT(b, "store %0, %1", sum, warpline_builder_result(b, pair, 1));
  EMIT(b, "jump %0(0)", loop);
  warpline_builder_switch_to(b, loop);
  WarplineHandle total = EMIT(b, "add %0, %1", EMIT(b, "%x: i32 = load %0", sum), i);
  EMIT(b, "store %0, %1", sum, total);
  WarplineHandle next = EMIT(b, "add %0, 1", i);
  EMIT(b, "branch %0, %1(%2), %3", EMIT(b, "icmp slt %0, %1", next, warpline_builder_int(b, "i32", 10)), loop, next, done);
  warpline_builder_switch_to(b, done);
  WarplineHandle extra = EMIT(b, "%x: i32 = fptosi %0", warpline_builder_float(b, "f32", 200.5));
  EMIT(b, "store %0, %1", warpline_builder_arg(b, 0), EMIT(b, "add %0, %1", total, extra));
  warpline_builder_emit(b, "return", NULL, 0);
  OK(warpline_builder_finish(b));
  FAILS(warpline_builder_finish(b), "is finished");

  OK(warpline_input_from_module(module, &input));
  warpline_module_free(module);
  warpline_builder_free(b);
  WarplineCompiler *compiler = compiler_of("{\"target\": \"wir\"}");
  WarplineArtifact *artifact;
  OK(warpline_compile(compiler, &input, 1, NULL, &artifact));
  CHECK(code_has(artifact, "i32 1245"));
  warpline_artifact_free(artifact), warpline_compiler_free(compiler), warpline_input_free(input);
}

static void linking(void) {
  WarplineCompiler *compiler = compiler_of("{\"target\": \"wir\"}");
  WarplineInput *inputs[] = {input_of(CALL), input_of("wir 1\nfunc @f() -> i32 {\nreturn 41\n}")};
  WarplineModule *module;
  WarplineArtifact *artifact;
  char *text;
  OK(warpline_link(compiler, inputs, 2, NULL, &module));
  OK(warpline_module_print(module, &text));
  CHECK(strstr(text, "return 41") && strstr(text, "kernel @k"));
  FAILS(warpline_compile(compiler, inputs, 1, NULL, &artifact), "`f`");
  OK(warpline_compiler_add_library(compiler, inputs[1]));
  OK(warpline_compile(compiler, inputs, 1, NULL, &artifact));
  CHECK(code_has(artifact, "i32 41"));
  warpline_string_free(text), warpline_module_free(module), warpline_artifact_free(artifact);
  warpline_input_free(inputs[0]), warpline_input_free(inputs[1]), warpline_compiler_free(compiler);
}

static void symbols(void) {
  WarplineModule *module = warpline_module_new();
  WarplineInput *input = input_of(CALL);
  WarplineRecord *list;
  char *text;
  OK(warpline_module_add(module, input));
  FAILS(warpline_module_rename(module, "f", "k"), "cannot be renamed");
  FAILS(warpline_module_rename(module, "none", "g"), "no symbol `none`");
  OK(warpline_module_rename(module, "f", "g"));
  FAILS(warpline_module_defer(module, "k", "key"), "not a declared function");
  OK(warpline_module_defer(module, "g", "key"));
  OK(warpline_module_print(module, &text));
  CHECK(strstr(text, "call @g()") && strstr(text, "deferred(\"key\")"));
  OK(warpline_module_symbols(module, &list));
  CHECK(warpline_record_count(list) == 2 && warpline_record_number(FIELD(ITEM(list, 0), "is_function"), 0) == 1);
  CHECK(SAYS(FIELD(ITEM(list, 0), "name"), "g") && SAYS(FIELD(ITEM(list, 0), "linkage"), "declare"));
  warpline_record_free(list), warpline_string_free(text), warpline_input_free(input), warpline_module_free(module);
}

// Each hook adds a letter to the log that `user` is.
static WarplineError *on_setup(void *user, WarplineModule *module) {
  warpline_module_free(module);
  return strcat(user, "s"), NULL;
}
static WarplineError *on_finish(void *user, WarplineModule *module) { return (void)module, strcat(user, "m"), NULL; }
static WarplineError *on_linked(void *user, WarplineModule *module) { return (void)module, strcat(user, "l"), NULL; }
static WarplineError *on_ir(void *user, WarplineModule *module) { return (void)module, strcat(user, "i"), NULL; }

static WarplineError *on_job(void *user, const WarplineRecord *job, WarplineModule *module) {
  CHECK(SAYS(FIELD(job, "key"), "size") && SAYS(ITEM(FIELD(job, "results"), 0), "i64"));
  WarplineInput *input = input_of("wir 1\nfunc @f() -> i64 {\nreturn 48\n}");
  WarplineError *error = warpline_module_add(module, input);
  warpline_input_free(input);
  return strcat(user, "j"), error;
}

static WarplineError *on_raise(void *user, WarplineModule *module, WarplineBuilder *b, const char *format,
                               const WarplineHandle *args, size_t count) {
  CHECK(strcmp(format, "bad %d") == 0 && count == 1);
  FAILS(warpline_module_clear(module), "cannot clear");
  FAILS(warpline_builder_finish(b), "cannot be finished");
  warpline_builder_free(b);
  EMIT(b, "trap %0, %1", warpline_builder_string(b, "worse \"%d\""), args[0]);
  return strcat(user, "r"), NULL;
}

static WarplineError *on_alloc(void *user, WarplineModule *module, WarplineBuilder *b, WarplineHandle bytes,
                               WarplineHandle *address) {
  WarplineInput *input = input_of("wir 1\nglobal @pool size(64) align(16) = zero");
  WarplineError *error = warpline_module_add(module, input);
  warpline_input_free(input);
  *address = EMIT(b, "ptr_add @pool, %0 * 1", bytes);
  return strcat(user, "a"), error;
}

static WarplineError *on_activate(void *user, const WarplineArtifact *artifact) {
  CHECK(code_has(artifact, "worse") && code_has(artifact, "@pool"));
  return strcat(user, "!"), NULL;
}

static WarplineError *refuse(void *user, WarplineModule *module) {
  return (void)user, (void)module, warpline_error_new("not today", "front.lang", 4, 2);
}

static WarplineError *misbuild(void *user, WarplineModule *module, WarplineBuilder *b, WarplineHandle bytes,
                               WarplineHandle *address) {
  *address = EMIT(b, "allot %0", bytes);
  return (void)user, (void)module, NULL;
}

static void hooks_and_cache(void) {
  const char *text = "wir 1\ndeclare func @f() -> i64 deferred(\"size\")\nkernel @k(%out: ptr, %n: i32) {\n"
                     "%size = call @f()\n%p = alloc %size\nstore %out, %p\nraise \"bad %d\", %n\n}";
  const char *wir = "{\"target\": \"wir\"}";
  char log[64] = "";
  WarplineHooks *hooks = warpline_hooks_new(log);
  WarplineArtifact *artifact;
  FAILS(compile(wir, text, hooks, &artifact), "`resolve_deferred`");
  OK(warpline_hooks_on_setup_module(hooks, on_setup));
  OK(warpline_hooks_on_resolve_deferred(hooks, on_job));
  OK(warpline_hooks_on_finish_module(hooks, on_finish));
  OK(warpline_hooks_on_process_linked_module(hooks, refuse));
  FAILS(compile(wir, text, hooks, &artifact), "front.lang:4:2: error: not today");
  OK(warpline_hooks_on_process_linked_module(hooks, on_linked));
  OK(warpline_hooks_on_emit_alloc(hooks, misbuild));
  FAILS(compile(wir, text, hooks, &artifact), "in the instruction `allot %0`");
  OK(warpline_hooks_on_emit_alloc(hooks, on_alloc));
  OK(warpline_hooks_on_emit_raise(hooks, on_raise));
  OK(warpline_hooks_on_finish_ir(hooks, on_ir));
  OK(warpline_hooks_on_activate(hooks, on_activate));

  WarplineCompiler *compiler = compiler_of(wir);
  WarplineInput *input = input_of(text);
  WarplineCache *cache;
  OK(warpline_cache_new(1 << 20, NULL, &cache));
  OK(warpline_compiler_set_cache(compiler, cache));
  warpline_cache_free(cache);
  FAILS(warpline_compile(compiler, &input, 1, hooks, &artifact), "without a key");
  OK(warpline_hooks_set_cache_key(hooks, "v1", 2));
  const char *miss_then_hit[] = {"msjmlari!", "sjm!"};
  for (int i = 0; i < 2; i++) {
    log[0] = 0;
    OK(warpline_compile(compiler, &input, 1, hooks, &artifact));
    if (strcmp(log, miss_then_hit[i]) != 0) fail(__LINE__, log);
    warpline_artifact_free(artifact);
  }
  warpline_hooks_free(hooks), warpline_input_free(input), warpline_compiler_free(compiler);
}

static void reading_state(void) {
  WarplineArtifact *artifact;
  OK(compile("{\"target\": \"ptx\"}", "wir 1\nkernel @k(%n: i32) {\ntrap \"got %d\", %n\n}", NULL, &artifact));
  // A trap, its thread and workgroup, and the first message with its argument.
  uint32_t report[] = {1, 5, 0, 0, 2, 0, 0, 1, 42};
  char *printed;
  FAILS(warpline_artifact_read_state(artifact, "other", report, sizeof report, &printed), "no kernel `other`");
  FAILS(warpline_artifact_read_state(artifact, "k", report, sizeof report, &printed), "trapped: got 42");
  warpline_string_free(printed);
  report[0] = 0;
  OK(warpline_artifact_read_state(artifact, "k", report, sizeof report, &printed));
  CHECK(!*printed);
  warpline_string_free(printed), warpline_artifact_free(artifact);
}

static void *compile_with(void *compiler) {
  WarplineInput *input = input_of(STORE);
  WarplineArtifact *artifact;
  OK(warpline_compile(compiler, &input, 1, NULL, &artifact));
  warpline_input_free(input);
  return artifact;
}

static void threads(void) {
  WarplineCompiler *compiler = compiler_of("{\"target\": \"ptx\"}");
  WarplineArtifact *expected = compile_with(compiler);
  pthread_t workers[4];
  for (int i = 0; i < 4; i++) CHECK(pthread_create(&workers[i], NULL, compile_with, compiler) == 0);
  for (int i = 0; i < 4; i++) {
    void *artifact;
    CHECK(pthread_join(workers[i], &artifact) == 0);
    CHECK(strcmp(warpline_artifact_code(artifact), warpline_artifact_code(expected)) == 0);
    warpline_artifact_free(artifact);
  }
  warpline_artifact_free(expected), warpline_compiler_free(compiler);
}

static const char ADD[] =
    "wir 1\nglobal @calls externally_initialized = i32 0\n"
    "kernel @add(%n: i32, %pair: ptr by_value(16, 8)) {\n%from: ptr = load %pair\n%to: ptr = load %pair + 8\n"
    "%x: i32 = load %from\n%y = add %x, %n\nstore %to, %y\n%old = atomic_rmw add @calls, i32 1\n"
    "print \"%d\\n\", %y\nreturn\n}\nkernel @stop(%p: ptr) {\ntrap \"stop\"\n}";

static void count_release(void *count) { ++*(int *)count; }

static void running(void) {
  WarplineDevice *device;
  WarplineCompiler *compiler;
  WarplineProgram *program;
  WarplineKernel *add, *stop;
  WarplineArray *own, *shared, *view;
  WarplineInput *input = input_of(ADD);
  FAILS(warpline_device_open("metal", &device), "no device `metal`");
  OK(warpline_device_open("interp", &device));
  CHECK(strcmp(warpline_device_name(device), "the interpreter") == 0);
  FAILS(warpline_device_compiler(device, "{\"fast\": 1}", &compiler), "unknown field `fast`");
  OK(warpline_device_compiler(device, NULL, &compiler));
  OK(warpline_load(device, compiler, &input, 1, NULL, &program));
  FAILS(warpline_program_kernel(program, "sub", &add), "no kernel `sub`");
  OK(warpline_program_kernel(program, "add", &add));
  OK(warpline_program_kernel(program, "stop", &stop));
  CHECK(SAYS(FIELD(ITEM(warpline_kernel_params(add), 0), "ty"), "i32"));

  int32_t n = 5, host[2] = {1, 2}, got[2], is_done;
  int releases = 0;
  uint32_t one[3] = {1, 1, 1};
  FAILS(warpline_array_new(device, NULL, SIZE_MAX, &own), "out of memory");
  OK(warpline_array_new(device, NULL, sizeof got, &own));
  OK(warpline_array_write(own, &n, sizeof n));
  OK(warpline_array_import(device, (uintptr_t)host, sizeof host, count_release, &releases, &shared));
  FAILS(warpline_array_view(shared, 8, 4, &view), "do not fit");
  OK(warpline_array_view(shared, 4, 4, &view));
  CHECK(warpline_array_size(view) == 4 && warpline_array_exported_address(view) == (uintptr_t)&host[1]);
  CHECK(warpline_array_address(view) == warpline_array_address(shared) + 4);

  WarplineArguments *arguments = warpline_arguments_new(), *other = warpline_arguments_new();
  FAILS(warpline_arguments_put_array(arguments, 0, own), "no struct");
  OK(warpline_arguments_push_bytes(arguments, &n, sizeof n));
  FAILS(warpline_kernel_launch(add, arguments, one, one), "takes 2 arguments");
  OK(warpline_arguments_push_bytes(arguments, (char[16]){0}, 16));
  OK(warpline_arguments_put_array(arguments, 0, own));
  OK(warpline_arguments_put_array(arguments, 8, view));
  warpline_arguments_set_strict(arguments, 1);
  warpline_arguments_set_timed(arguments, 1), warpline_arguments_set_shared_bytes(arguments, 16);
  FAILS(warpline_kernel_launch(add, arguments, one, NULL), "states no workgroup size");
  WarplineRecord *globals;
  OK(warpline_program_globals(program, &globals));
  CHECK(strstr(warpline_record_json(globals), "\"calls\""));
  warpline_record_free(globals);
  OK(warpline_program_write_global(program, "calls", &n, sizeof n));
  OK(warpline_kernel_launch(add, arguments, one, one));
  warpline_arguments_free(arguments), warpline_array_free(shared), warpline_array_free(view);
  OK(warpline_program_read_global(program, "calls", got, 4));
  FAILS(warpline_program_read_global(program, "calls", got, 8), "has 4 bytes");
  char *printed = warpline_device_take_printed(device), *warnings = warpline_device_take_warnings(device);
  CHECK(strcmp(warnings, "[]") == 0);
  warpline_string_free(warnings);
  CHECK(got[0] == 6 && host[1] == 10 && releases == 1 && strcmp(printed, "10\n") == 0);
  CHECK(warpline_device_take_seconds(device) >= 0 && warpline_device_take_seconds(device) == -1);

  OK(warpline_arguments_push_array(other, own));
  OK(warpline_kernel_launch(stop, other, one, one));
  FAILS(warpline_device_synchronize(device), "the kernel trapped: stop");
  OK(warpline_device_wait(device, 60000, &is_done));
  OK(warpline_arguments_set_override(other, "n", 1));
  FAILS(warpline_kernel_launch(stop, other, one, one), "no open override `n`");
  FAILS(warpline_arguments_push_texture(other, own, "rgb8", "2d", one, 1), "no format");
  FAILS(warpline_arguments_push_sampler(other, "cubic"), "no setting of a sampler");
  FAILS(warpline_device_set_stream(device, NULL), "only `cuda` has streams");
  WarplineArtifact *ptx;
  WarplineProgram *none;
  OK(compile("{\"target\": \"ptx\"}", STORE, NULL, &ptx));
  FAILS(warpline_load_artifact(device, ptx, &none), "interp cannot run ptx");
  warpline_device_cancel(device), warpline_device_free(device), warpline_program_free(program);
  OK(warpline_array_read(own, got, sizeof got));
  CHECK(is_done == 1 && got[0] == 5 && got[1] == 0);
  warpline_string_free(printed), warpline_arguments_free(other), warpline_artifact_free(ptx), warpline_array_free(own);
  warpline_kernel_free(add), warpline_kernel_free(stop), warpline_compiler_free(compiler), warpline_input_free(input);
}

int main(void) {
  every_target();
  diagnostics();
  bad_arguments();
  building();
  linking();
  symbols();
  hooks_and_cache();
  reading_state();
  threads();
  running();
  printf("warpline %s: the C API passed\n", warpline_version());
  return 0;
}
