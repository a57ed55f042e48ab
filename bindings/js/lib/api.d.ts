import type { Settings } from "./settings.js";

export type { Profile } from "./settings.js";

declare global {
  /** Completed by WebGPU's own types, where the program has them. */
  interface GPUDevice {}
  interface GPUBuffer {}
}

/**
 * Loads the compiler. Await it once before any other call.
 * @param wasm The package's WebAssembly file, if it is not beside its JavaScript.
 */
export function init(wasm?: URL | string | Uint8Array | ArrayBuffer): Promise<void>;

/**
 * Links the inputs and compiles them.
 * @throws {WarplineError}
 */
export function compile(inputs: Input[], options: Options): Artifact;

/**
 * Only links. The result is `.wir` text that may still declare symbols, and can be an input or a library.
 * @throws {WarplineError}
 */
export function link(inputs: Input[], options?: Omit<Options, "target">): string;

/**
 * An artifact's code as text. SPIR-V is disassembled.
 * @throws {WarplineError}
 */
export function text(artifact: Artifact): string;

/**
 * Queues a kernel of a WGSL artifact at once. The promise waits for it only if it may print, trap or write to a typed
 * array, and those arrays are then updated. A trap is an error.
 * @throws {WarplineError}
 */
export function launch(device: GPUDevice, artifact: Artifact, launch: Launch): Promise<{ printed: string }>;

/** A buffer on the device with a copy of the data, padded to a multiple of four bytes. Free it with `destroy`. */
export function upload(device: GPUDevice, data: ArrayBufferView): GPUBuffer;

/**
 * Waits for the launches so far, and copies a buffer's bytes.
 * @throws {WarplineError}
 */
export function download(device: GPUDevice, buffer: GPUBuffer): Promise<ArrayBuffer>;

/** Every error of one call. */
export class WarplineError extends Error {
  private constructor();
  readonly diagnostics: Diagnostic[];
  /** What a kernel printed before it trapped. */
  readonly printed: string;
}

/** A file. Its name is what diagnostics show, and its extension gives the language: wgsl, spv, ll or wir. */
export interface Input {
  name: string;
  source: string | ArrayBufferView;
}

export type Target = "wgsl" | "spirv" | "msl" | "ptx" | "wir";

/** X, Y and Z; those left out are 1. */
export type Dimensions = number | number[];

export interface Options extends Settings {
  target: Target;
  /** Files from which only what the inputs declare is taken. */
  libraries?: Input[];
}

/** Plain data: it can be stored, or sent to a worker. */
export interface Artifact {
  /** UTF-8 text, or SPIR-V's little-endian words. */
  code: Uint8Array;
  reflection: Reflection;
  /** The optimiser's decisions, if they were asked for. */
  remarks: Diagnostic[];
}

export interface Diagnostic {
  severity: "error" | "remark";
  message: string;
  place: Place | null;
  notes: { message: string; place: Place | null }[];
  /** The way out. */
  help: string | null;
  /** All of the above, written out. */
  text: string;
}

/** Lines and columns count from 1, and 0 is unknown. Columns count bytes of UTF-8. */
export interface Place {
  file: string;
  line: number;
  column: number;
}

export interface Launch {
  /** Needed if the artifact has several kernels. */
  kernel?: string;
  /** Workgroups. */
  grid: Dimensions;
  /** Threads of a workgroup. Needed unless the code fixes them. */
  block?: Dimensions;
  /** The size of dynamic shared memory. */
  sharedBytes?: number;
  /** One for each parameter, but for those whose `role` is a size or an override. */
  args?: Argument[];
  /** Values for a shader's overrides, by name or id. The others keep their defaults. */
  overrides?: Record<string, number | boolean>;
  /** Globals to write first, by name. */
  globals?: Record<string, ArrayBufferView>;
}

/** A number is read as its parameter's type, and `null` is a null pointer. */
export type Argument = number | bigint | boolean | null | Buffer | ByValue;

/** A typed array is copied to the device and back. A `GPUBuffer`, or a range of one, is used where it is. */
export type Buffer = ArrayBufferView | GPUBuffer | { buffer: GPUBuffer; offset?: number; size?: number };

/** The bytes of a struct, a vector or a 16-bit float. */
export interface ByValue {
  bytes: ArrayBufferView;
  /** The buffers that a struct points to, by the offset of each address. */
  buffers?: Record<number, Buffer>;
}

/** All that a host needs to launch an artifact. It is the JSON that the command line's `--reflect` writes. */
export interface Reflection {
  target: Target;
  kernels: KernelInfo[];
  globals: { name: string; symbol: string | null; space: string; size: number; externally_initialized: boolean }[];
  coroutines: { name: string; frame_bytes: number }[];
  /** The traps and prints. */
  messages: {
    format: string;
    args: string[];
    place: string | null;
    calls: { callee: string; caller: string; place: string | null }[];
  }[];
  /** What the code needs of the device, such as `f16` or `subgroups`. */
  requires: string[];
  /** For WGSL, with the option `sourceMap`. As JSON it is a standard source map. */
  source_map?: { version: 3; sources: string[]; names: string[]; mappings: string };
}

export interface KernelInfo {
  /** Its name in the source. */
  name: string;
  /** Its name in the code. */
  entry_point: string;
  params: ParamInfo[];
  workgroup_size: Setting[];
  max_threads: number | null;
  /** The only subgroup size that it is right for. */
  subgroup_size: number | null;
  shared_bytes: number;
  dynamic_shared_bytes: Setting | null;
  bindings: BindingInfo[];
  /** The globals in its state binding. */
  state: { globals: { name: string; offset: number; size: number; initial: number[] }[] } | null;
}

/** A fixed number; or with an `id`, the default of an override or a specialisation constant. */
export interface Setting {
  value: number;
  id: number | null;
}

export interface ParamInfo {
  name: string;
  /** Its type in the text form, or `bytes` for a struct. */
  ty: string;
  size: number;
  align: number;
  uniform_offset: number | null;
  /** Those of its eight-byte words that the kernel follows, each with a position among the kernel's bindings. */
  addresses: { offset: number; binding: number; offset_at: number | null; certain: boolean }[];
  /** What WGSL or SPIR-V input declared it as. */
  role?:
    | { kind: "binding"; group: number; binding: number; access: "read" | "read_write" | "uniform"; min_size: number }
    | { kind: "size_of"; param: number }
    | { kind: "override"; ty: "bool" | "i32" | "u32" | "f32"; id: number; by_name: boolean; default: number | null };
}

export interface BindingInfo {
  name: string;
  group: number;
  binding: number;
  role: "buffer" | "uniform_buffer" | "uniforms" | "state" | "sizes" | "push_constants";
  read_only: boolean;
  min_size: number;
  stride: number;
}
