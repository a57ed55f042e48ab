// Warpline's C API. cbindgen writes this file from bindings/c/src; docs/c.md is its manual.
//
// Errors     A function that returns a `WarplineError *` gives NULL on success. After an error its `out` is NULL.
//            NULL for an argument is an error, unless its description allows it. No panic leaves a function.
// Ownership  What comes through `out`, from a `_new` function or as an error is yours: pass it to its `_free`, which
//            also takes NULL. Objects can be freed in any order. A returned `const` pointer lasts as long as the object
//            that it came from, and a hook's arguments until the hook returns. Strings and bytes are copied.
// Threads    Any thread can use any object. Calls that take it as `const` can run at the same time; others cannot.
// Strings    UTF-8, ended by a zero.

#ifndef WARPLINE_H
#define WARPLINE_H

#include <stddef.h>
#include <stdint.h>

// The arguments and the settings of a launch. It keeps its arrays alive, and can be launched many times.
typedef struct WarplineArguments WarplineArguments;

// Bytes on a device, or a view of some of them. The memory is freed when its last view has gone and no queued work
// uses it.
typedef struct WarplineArray WarplineArray;

// Code, and all that a host needs to launch it.
typedef struct WarplineArtifact WarplineArtifact;

// Writes one function. It keeps its first error, and ignores what follows, so only `warpline_builder_finish` needs
// checking. A hook's builder reports its error when the hook returns.
typedef struct WarplineBuilder WarplineBuilder;

// Artifacts in memory, and optionally in a folder. Compilers with different options can share one.
typedef struct WarplineCache WarplineCache;

// Options, libraries and a cache. It keeps no state of any one build.
typedef struct WarplineCompiler WarplineCompiler;

// A device and its queue, which does launches and writes in order. Its arrays and programs keep it open.
typedef struct WarplineDevice WarplineDevice;

// Every error of one call.
typedef struct WarplineError WarplineError;

// A front end's callbacks. They run on the thread that compiles. Each returns NULL, or an error that ends the build
// and is then no longer the hook's to free. None may throw or `longjmp` out. Setting one to NULL removes it.
typedef struct WarplineHooks WarplineHooks;

// Something to compile, link or use as a library. It never changes, and can be used many times.
typedef struct WarplineInput WarplineInput;

// One kernel of a program, which it keeps alive.
typedef struct WarplineKernel WarplineKernel;

// Functions and globals that can be added to.
typedef struct WarplineModule WarplineModule;

// Kernels on a device, and the globals and the heap that they share from launch to launch.
typedef struct WarplineProgram WarplineProgram;

// Read-only data in the shape of JSON. A null in it is a NULL record. Each function here takes NULL, or a record of
// another kind, as one that has nothing, so calls can be chained.
typedef struct WarplineRecord WarplineRecord;

// A value, a block or a string of one builder; 0 after an error.
typedef uint64_t WarplineHandle;

// A hook that gets a module, and may change it.
typedef struct WarplineError *(*WarplineModuleHook)(void *user, struct WarplineModule *module);

// Defines a deferred function in `module`. `job` has `key`, `name`, `params`, `results`, `is_kernel`, and the `header`
// to give `warpline_module_define`.
typedef struct WarplineError *(*WarplineJobHook)(void *user,
                                                 const struct WarplineRecord *job,
                                                 struct WarplineModule *module);

// Writes what a `raise` does. If the builder's block is left open, the runtime reports the message and traps.
typedef struct WarplineError *(*WarplineRaiseHook)(void *user,
                                                   struct WarplineModule *module,
                                                   struct WarplineBuilder *builder,
                                                   const char *format,
                                                   const WarplineHandle *args,
                                                   size_t count);

// Writes an `alloc`, and sets `*address` to a `ptr` that is aligned to 16. If that stays 0, the runtime allocates.
typedef struct WarplineError *(*WarplineAllocHook)(void *user,
                                                   struct WarplineModule *module,
                                                   struct WarplineBuilder *builder,
                                                   WarplineHandle bytes,
                                                   WarplineHandle *address);

// A hook that gets the code.
typedef struct WarplineError *(*WarplineArtifactHook)(void *user, const struct WarplineArtifact *artifact);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *warpline_version(void);

// The code: text, or SPIR-V's words. It is aligned to four bytes, and a zero follows it.
const void *warpline_artifact_code(const struct WarplineArtifact *artifact);

// The size of the code in bytes, without that zero.
size_t warpline_artifact_size(const struct WarplineArtifact *artifact);

// The kernels and their ABI, as docs/targets.md describes them.
const struct WarplineRecord *warpline_artifact_reflection(const struct WarplineArtifact *artifact);

// The optimiser's decisions as a list of diagnostics, if the option `remarks` asked for them.
const struct WarplineRecord *warpline_artifact_remarks(const struct WarplineArtifact *artifact);

// Reads a finished kernel's state binding, or PTX's report memory. `out` gets what it printed, to be freed with
// `warpline_string_free`. A trap is an error, and the only one after which `out` is not NULL.
struct WarplineError *warpline_artifact_read_state(const struct WarplineArtifact *artifact,
                                                   const char *kernel,
                                                   const void *state,
                                                   size_t size,
                                                   char **out);

// Frees an artifact.
void warpline_artifact_free(struct WarplineArtifact *artifact);

// Starts the function with this header in the text form, such as `kernel @scale(%data: ptr, %by: f32)`. The module
// declares it from now on, and defines it once the builder is finished.
struct WarplineError *warpline_module_define(struct WarplineModule *module,
                                             const char *header,
                                             struct WarplineBuilder **out);

// Appends one instruction in the text form, in which `%0`, `%1`... are the operands: "fadd %0, %1",
// "%x: f32 = load %0", "branch %0, %1, %2(%3)". If it has one result, the handle is that value.
WarplineHandle warpline_builder_emit(struct WarplineBuilder *builder,
                                     const char *instruction,
                                     const WarplineHandle *operands,
                                     size_t count);

// One result of an instruction that has several.
WarplineHandle warpline_builder_result(struct WarplineBuilder *builder, WarplineHandle instruction, size_t position);

// One of the function's arguments.
WarplineHandle warpline_builder_arg(struct WarplineBuilder *builder, size_t position);

// A whole number as a constant of a type such as "i32". It must fit, as signed or as unsigned.
WarplineHandle warpline_builder_int(struct WarplineBuilder *builder, const char *type, int64_t number);

// The nearest constant of a float type.
WarplineHandle warpline_builder_float(struct WarplineBuilder *builder, const char *type, double number);

// A string, quoted as need be: a format, inline assembly, or a symbol's name, as in "call @%0(%1)".
WarplineHandle warpline_builder_string(struct WarplineBuilder *builder, const char *text);

// The address of a new stack slot. The optimiser keeps a slot that serves as a variable in registers.
WarplineHandle warpline_builder_slot(struct WarplineBuilder *builder, uint32_t size, uint32_t align);

// A new block.
WarplineHandle warpline_builder_add_block(struct WarplineBuilder *builder);

// A new last parameter of a block.
WarplineHandle warpline_builder_add_param(struct WarplineBuilder *builder, WarplineHandle block, const char *type);

// Goes on at the end of a block.
void warpline_builder_switch_to(struct WarplineBuilder *builder, WarplineHandle block);

// Gives the instructions that follow this place in the file that the header names with `at "FILE"`.
void warpline_builder_set_place(struct WarplineBuilder *builder, uint32_t line, uint32_t column);

// Verifies the function and puts it in its module. After an error it stays a declaration, and can be defined again.
struct WarplineError *warpline_builder_finish(struct WarplineBuilder *builder);

// Frees a builder, finished or not. It does nothing to a hook's.
void warpline_builder_free(struct WarplineBuilder *builder);

// A compiler. `options` is a JSON object, such as `{"target": "ptx", "profile": {"sm": 90}}`; see docs/options.md.
struct WarplineError *warpline_compiler_new(const char *options, struct WarplineCompiler **out);

// Adds a library, from which each build takes only what it declares. Earlier libraries come first.
struct WarplineError *warpline_compiler_add_library(struct WarplineCompiler *compiler,
                                                    const struct WarplineInput *library);

// Looks each compile up in `cache` first.
struct WarplineError *warpline_compiler_set_cache(struct WarplineCompiler *compiler, const struct WarplineCache *cache);

// Links the inputs, which it does not change, and compiles them. `hooks` may be NULL.
struct WarplineError *warpline_compile(const struct WarplineCompiler *compiler,
                                       struct WarplineInput *const *inputs,
                                       size_t count,
                                       const struct WarplineHooks *hooks,
                                       struct WarplineArtifact **out);

// Only links. The module may still declare symbols. `hooks` may be NULL.
struct WarplineError *warpline_link(const struct WarplineCompiler *compiler,
                                    struct WarplineInput *const *inputs,
                                    size_t count,
                                    const struct WarplineHooks *hooks,
                                    struct WarplineModule **out);

// Frees a compiler.
void warpline_compiler_free(struct WarplineCompiler *compiler);

// A cache that keeps at most `memory_bytes` in memory, and 1 GiB in `folder` unless that is NULL.
struct WarplineError *warpline_cache_new(size_t memory_bytes, const char *folder, struct WarplineCache **out);

// As `warpline_cache_new`, with at most `folder_bytes` in the folder.
struct WarplineError *warpline_cache_new_bounded(size_t memory_bytes,
                                                 const char *folder,
                                                 uint64_t folder_bytes,
                                                 struct WarplineCache **out);

// Frees a cache. Compilers that have it keep it.
void warpline_cache_free(struct WarplineCache *cache);

// An error for a hook to return. `file` may be NULL; `line` and `column` count from 1, and 0 is unknown.
struct WarplineError *warpline_error_new(const char *message, const char *file, uint32_t line, uint32_t column);

// The errors written out, with their places, notes and help. NULL gives "".
const char *warpline_error_text(const struct WarplineError *error);

// The errors as a list. Each has `severity`, `message`, `place` (`file`, `line`, `column`), `notes`, `help` and `text`.
const struct WarplineRecord *warpline_error_diagnostics(const struct WarplineError *error);

// Frees an error.
void warpline_error_free(struct WarplineError *error);

// Hooks that do nothing so far. Each callback gets `user`, which may be anything.
struct WarplineHooks *warpline_hooks_new(void *user);

// Names all that decides what the hooks do. With a cache it is an error to have no key.
struct WarplineError *warpline_hooks_set_cache_key(struct WarplineHooks *hooks, const void *key, size_t size);

// For each deferred job, on its empty module.
struct WarplineError *warpline_hooks_on_setup_module(struct WarplineHooks *hooks, WarplineModuleHook hook);

// Once for each job key.
struct WarplineError *warpline_hooks_on_resolve_deferred(struct WarplineHooks *hooks, WarplineJobHook hook);

// For each input and each job's module, before it is linked.
struct WarplineError *warpline_hooks_on_finish_module(struct WarplineHooks *hooks, WarplineModuleHook hook);

// Exactly once, with all jobs and libraries in, before optimisation.
struct WarplineError *warpline_hooks_on_process_linked_module(struct WarplineHooks *hooks, WarplineModuleHook hook);

// For each `raise` that survives optimisation.
struct WarplineError *warpline_hooks_on_emit_raise(struct WarplineHooks *hooks, WarplineRaiseHook hook);

// For each `alloc` that survives optimisation.
struct WarplineError *warpline_hooks_on_emit_alloc(struct WarplineHooks *hooks, WarplineAllocHook hook);

// Once, on the optimised module, before kernels are converted.
struct WarplineError *warpline_hooks_on_finish_ir(struct WarplineHooks *hooks, WarplineModuleHook hook);

// Once, with the code, on a cache hit too.
struct WarplineError *warpline_hooks_on_activate(struct WarplineHooks *hooks, WarplineArtifactHook hook);

// Frees hooks, but not `user`.
void warpline_hooks_free(struct WarplineHooks *hooks);

// LLVM IR, `.wir` or WGSL text, bitcode or SPIR-V. Diagnostics show `name`, whose extension gives the language; without
// one the contents do. It is parsed when it is used.
struct WarplineError *warpline_input_from_bytes(const char *name,
                                                const void *bytes,
                                                size_t size,
                                                struct WarplineInput **out);

// The contents of a file.
struct WarplineError *warpline_input_from_file(const char *path, struct WarplineInput **out);

// A copy of a module as it is now.
struct WarplineError *warpline_input_from_module(const struct WarplineModule *module, struct WarplineInput **out);

// Frees an input.
void warpline_input_free(struct WarplineInput *input);

// An empty module.
struct WarplineModule *warpline_module_new(void);

// Links all of an input into a module. If the input does not parse or verify, the module is as it was. If linking
// fails, the module is of no further use.
struct WarplineError *warpline_module_add(struct WarplineModule *module, const struct WarplineInput *input);

// A module's functions and globals as a list, to be freed with `warpline_record_free`. Each has `name`, `is_function`
// and `linkage`, which is a word of the text form such as "external" or "declare".
struct WarplineError *warpline_module_symbols(const struct WarplineModule *module, struct WarplineRecord **out);

// Gives a function or a global a name that no other has. Its uses follow it.
struct WarplineError *warpline_module_rename(struct WarplineModule *module, const char *name, const char *new_name);

// Makes a declared function the deferred job `key`, whichever language declared it.
struct WarplineError *warpline_module_defer(struct WarplineModule *module, const char *name, const char *key);

// Removes everything, so that a hook can add a rewritten text in its place.
struct WarplineError *warpline_module_clear(struct WarplineModule *module);

// A module's text form, to be freed with `warpline_string_free`.
struct WarplineError *warpline_module_print(const struct WarplineModule *module, char **out);

// Frees a string that came through `out`, and whose length has not changed.
void warpline_string_free(char *string);

// Frees a module. It does nothing to a hook's.
void warpline_module_free(struct WarplineModule *module);

// The field with this name, or NULL.
const struct WarplineRecord *warpline_record_field(const struct WarplineRecord *record, const char *name);

// How many items a list has.
size_t warpline_record_count(const struct WarplineRecord *record);

// A list's item, or NULL.
const struct WarplineRecord *warpline_record_item(const struct WarplineRecord *record, size_t position);

// A string's text, or NULL.
const char *warpline_record_string(const struct WarplineRecord *record);

// A number, or 0 or 1 for a boolean; otherwise `fallback`.
double warpline_record_number(const struct WarplineRecord *record, double fallback);

// All of a record as JSON.
const char *warpline_record_json(const struct WarplineRecord *record);

// Frees a record that came through `out`. Any other belongs to the object that it came from.
void warpline_record_free(struct WarplineRecord *record);

// Opens the best device of a kind: "interp", "vulkan", "webgpu" or "cuda". CUDA works in the primary context of the GPU
// that is current, or else of the first, and on its default stream.
struct WarplineError *warpline_device_open(const char *kind, struct WarplineDevice **out);

// The device's own name.
const char *warpline_device_name(const struct WarplineDevice *device);

// A compiler for this device's target and profile. `options` is a JSON object with no `target`, or NULL.
struct WarplineError *warpline_device_compiler(const struct WarplineDevice *device,
                                               const char *options,
                                               struct WarplineCompiler **out);

// Waits for all queued work. The first trap since the last wait is an error.
struct WarplineError *warpline_device_synchronize(const struct WarplineDevice *device);

// As `warpline_device_synchronize`, but gives up after a time. `is_done` gets 1 if the work is done, and otherwise 0.
struct WarplineError *warpline_device_wait(const struct WarplineDevice *device,
                                           uint32_t milliseconds,
                                           int32_t *is_done);

// Ends the interpreter's queued launches, so that the next wait fails. A GPU runs on.
void warpline_device_cancel(const struct WarplineDevice *device);

// What finished launches have printed since this was last called, to be freed with `warpline_string_free`. CUDA writes
// to standard output by itself.
char *warpline_device_take_printed(const struct WarplineDevice *device);

// The interpreter's warnings since this was last called: races in buffers, and indexes that were clamped. They are a JSON
// list of diagnostics, to be freed with `warpline_string_free`.
char *warpline_device_take_warnings(const struct WarplineDevice *device);

// How long the last timed launch ran, once it has been waited for; -1 if there was none, or the device has no clock.
double warpline_device_take_seconds(const struct WarplineDevice *device);

// Makes CUDA queue on another `CUstream`, behind the work that is queued so far. NULL is the default stream. The stream
// must last until another is set, or the device closes.
struct WarplineError *warpline_device_set_stream(const struct WarplineDevice *device, void *stream);

// Frees this handle to a device.
void warpline_device_free(struct WarplineDevice *device);

// No arguments so far.
struct WarplineArguments *warpline_arguments_new(void);

// Adds a scalar, a struct, or the contents of a uniform buffer or of push constants. Eight zeros are a null pointer.
struct WarplineError *warpline_arguments_push_bytes(struct WarplineArguments *arguments,
                                                    const void *bytes,
                                                    size_t size);

// Adds an array, for a pointer or a binding.
struct WarplineError *warpline_arguments_push_array(struct WarplineArguments *arguments,
                                                    const struct WarplineArray *array);

// Puts an array's address at byte `offset` of the struct that was added last.
struct WarplineError *warpline_arguments_put_array(struct WarplineArguments *arguments,
                                                   uint32_t offset,
                                                   const struct WarplineArray *array);

// Adds a texture whose texels are in an array: each mip level in turn, and in it each layer or plane and each row.
// `format` and `dimension` are WebGPU's words, such as "rgba8unorm" and "2d". `size` has the width, the height, and the
// depth or the layers.
struct WarplineError *warpline_arguments_push_texture(struct WarplineArguments *arguments,
                                                      const struct WarplineArray *texels,
                                                      const char *format,
                                                      const char *dimension,
                                                      const uint32_t *size,
                                                      uint32_t levels);

// Adds a sampler, from WebGPU's words with commas between them, such as "linear,repeat".
struct WarplineError *warpline_arguments_push_sampler(struct WarplineArguments *arguments, const char *settings);

// Gives a shader's override a value, by its name or id.
struct WarplineError *warpline_arguments_set_override(struct WarplineArguments *arguments,
                                                      const char *name,
                                                      double value);

// Sets the size of dynamic shared memory.
void warpline_arguments_set_shared_bytes(struct WarplineArguments *arguments, uint32_t bytes);

// Unless `timed` is 0, measures how long the kernel runs, for `warpline_device_take_seconds`.
void warpline_arguments_set_timed(struct WarplineArguments *arguments, int32_t timed);

// Unless `strict` is 0, the interpreter's first warning fails the launch.
void warpline_arguments_set_strict(struct WarplineArguments *arguments, int32_t strict);

// Frees a launch's arguments. Launches that are queued do not need them.
void warpline_arguments_free(struct WarplineArguments *arguments);

// An array with a copy of `size` bytes, or of zeros if `bytes` is NULL.
struct WarplineError *warpline_array_new(const struct WarplineDevice *device,
                                         const void *bytes,
                                         size_t size,
                                         struct WarplineArray **out);

// An array in memory of your own, with no copy: the GPU's on "cuda", and the host's on "interp". Unless it is NULL,
// `release` is called once, on any thread, when nothing uses the memory any more. That is so after an error too.
struct WarplineError *warpline_array_import(const struct WarplineDevice *device,
                                            uint64_t address,
                                            size_t size,
                                            void (*release)(void *user),
                                            void *user,
                                            struct WarplineArray **out);

// The `size` bytes of an array that start at `offset`.
struct WarplineError *warpline_array_view(const struct WarplineArray *array,
                                          size_t offset,
                                          size_t size,
                                          struct WarplineArray **out);

// Its size in bytes.
size_t warpline_array_size(const struct WarplineArray *array);

// Its address in kernels, to store in another array or a global; 0 where kernels reach only their arguments.
uint64_t warpline_array_address(const struct WarplineArray *array);

// Where other code finds it, with no copy: a `CUdeviceptr` on "cuda", a pointer on "interp", and otherwise 0.
uint64_t warpline_array_exported_address(const struct WarplineArray *array);

// Queues a write over the start of an array.
struct WarplineError *warpline_array_write(const struct WarplineArray *to, const void *bytes, size_t size);

// Waits as `warpline_device_synchronize` does, and copies the first `size` bytes of an array.
struct WarplineError *warpline_array_read(const struct WarplineArray *from, void *bytes, size_t size);

// Frees an array or a view.
void warpline_array_free(struct WarplineArray *array);

// Links the inputs and loads them, with a compiler from `warpline_device_compiler`. `hooks` may be NULL. A shader is
// finished when a launch first needs it, so that is when its target's refusals come.
struct WarplineError *warpline_load(const struct WarplineDevice *device,
                                    const struct WarplineCompiler *compiler,
                                    struct WarplineInput *const *inputs,
                                    size_t count,
                                    const struct WarplineHooks *hooks,
                                    struct WarplineProgram **out);

// Loads finished code. It serves only the launches that it was compiled for.
struct WarplineError *warpline_load_artifact(const struct WarplineDevice *device,
                                             const struct WarplineArtifact *artifact,
                                             struct WarplineProgram **out);

// The globals that the host can read, as a list in the shape of the reflection's. Free it with `warpline_record_free`.
struct WarplineError *warpline_program_globals(const struct WarplineProgram *program, struct WarplineRecord **out);

// Queues a write over the start of an externally initialised global.
struct WarplineError *warpline_program_write_global(const struct WarplineProgram *program,
                                                    const char *name,
                                                    const void *bytes,
                                                    size_t size);

// Waits as `warpline_device_synchronize` does, and copies the first `size` bytes of a global.
struct WarplineError *warpline_program_read_global(const struct WarplineProgram *program,
                                                   const char *name,
                                                   void *bytes,
                                                   size_t size);

// The kernel with this name in the source.
struct WarplineError *warpline_program_kernel(const struct WarplineProgram *program,
                                              const char *name,
                                              struct WarplineKernel **out);

// Frees this handle to a program.
void warpline_program_free(struct WarplineProgram *program);

// The parameters that take arguments, as a list in the shape of the reflection's.
const struct WarplineRecord *warpline_kernel_params(const struct WarplineKernel *kernel);

// Checks a launch and queues it. `grid` and `block` have three numbers each; `block` may be NULL if the kernel states its
// workgroup size. A trap, and what the kernel prints, arrive at the next wait.
struct WarplineError *warpline_kernel_launch(const struct WarplineKernel *kernel,
                                             struct WarplineArguments *arguments,
                                             const uint32_t *grid,
                                             const uint32_t *block);

// Frees a kernel.
void warpline_kernel_free(struct WarplineKernel *kernel);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WARPLINE_H */
