// Generated from src/settings.rs by bindings/common/tests/declarations.rs.

/** What decides what a program compiles to. */
export interface Settings {
  /** Take only the kernels that are named, instead of all. */
  kernels?: string[];
  /** Hide every symbol but the kernels and those that are kept. The default is false. */
  internalize?: boolean;
  /** Keep these symbols, and keep them visible. */
  keep?: string[];
  /** Turn on these features of WESL; each VALUE is also constants::NAME. */
  defines?: string[];
  /** Find the modules of a package of WESL in a folder, given as NAME=FOLDER. */
  packages?: string[];
  /** Optimise, instead of doing only what the target needs. The default is true. */
  optimize?: boolean;
  /** When optimising, prefer code that is small and that a driver compiles quickly. The default is false. */
  optimizeSize?: boolean;
  /** WGSL: use no layout, and the shortest names for all but entry points and overrides. The default is false. */
  minify?: boolean;
  /** WGSL: put a source map in the reflection, as `compile --source-map FILE` writes it. The default is false. */
  sourceMap?: boolean;
  /** Allow every fast-math liberty on every float operation. The default is false. */
  fastMath?: boolean;
  /** Allow any float product to be fused with a sum. The default is false. */
  contract?: boolean;
  /** Take subnormal f32 operands and results as zero. The default is false. */
  flushToZero?: boolean;
  /** Allow an f32 quotient to be off by two units in the last place. The default is false. */
  approximateDivision?: boolean;
  /** Allow the hardware's approximation of an f32 square root. The default is false. */
  approximateSqrt?: boolean;
  /** PTX: give each instruction its source line, for profilers and debuggers. The default is false. */
  lineTables?: boolean;
  /** Do f64 arithmetic in f32 on a device without f64. The default is false. */
  demoteF64?: boolean;
  /** PTX: leave undefined symbols for a later link, by nvJitLink or nvlink. The default is false. */
  relocatable?: boolean;
  /** Fix the workgroup size of kernels that state none. */
  workgroupSize?: number | number[];
  /** Fix the size of dynamic shared memory. */
  sharedBytes?: number;
  /** Pass the parameters at these positions in one binding, each with its own offset. */
  sharedBindings?: number[][];
  /** The size of each thread's stack for `alloca`, and of that for recursion on shaders. The default is 1024. */
  stackBytes?: number;
  /** The size of the heap of a program that allocates. The default is 8388608. */
  heapBytes?: number;
  /** The room for one launch's printed text, on a target that has no printf. The default is 1048576. */
  printBytes?: number;
  /** Fix a global, an override, a kernel parameter or KERNEL:PARAMETER to a constant. */
  specialize?: Record<string, number | boolean | number[]>;
  /** Refuse a program that still has any of these after optimisation. */
  forbid?: ("exceptions" | "allocation" | "runtime-calls")[];
  /** The most deferred jobs in one build. The default is 100000. */
  maxDeferredJobs?: number;
  /** List the optimiser's decisions in the artifact; a cache hit has none. */
  remarks?: boolean;
  /** How the device differs from the target's baseline. */
  profile?: Profile;
}

export interface Profile {
  /** PTX: the compute capability, as in 90, sm_90 or sm_90a. The default is sm_70. */
  sm?: number | string;
  /** PTX: the version to state, instead of the oldest that will do. */
  ptxVersion?: [number, number];
  /** SPIR-V: the Vulkan version. The default is 1.2. */
  vulkan?: [number, number];
  /** The device has arithmetic and storage of f16. */
  f16?: boolean;
  /** The device has arithmetic and storage of f64. */
  f64?: boolean;
  /** The device has arithmetic and storage of i64. */
  i64?: boolean;
  /** The device has atomics on i64. */
  i64Atomics?: boolean;
  /** The device has subgroup operations. */
  subgroups?: boolean;
  /** SPIR-V: the device can keep NaN, infinities and the sign of zero, in each float type that it has. */
  specialFloats?: boolean;
  /** SPIR-V: the device can round to nearest even, in each float type that it has. */
  roundToNearest?: boolean;
  /** SPIR-V: the device can keep the subnormals of f16. */
  f16Subnormals?: boolean;
  /** SPIR-V: the device can keep the subnormals of f32. */
  f32Subnormals?: boolean;
  /** SPIR-V: the device can keep the subnormals of f64. */
  f64Subnormals?: boolean;
  /** SPIR-V: the device has maximal reconvergence, so lanes meet again after every branch. */
  reconvergence?: boolean;
  /** SPIR-V: buffers can hold 8-bit values. */
  storage8?: boolean;
  /** SPIR-V: buffers can hold 16-bit values. */
  storage16?: boolean;
  /** SPIR-V: buffers and shared memory have an atomic sum of f32. */
  floatAtomics?: boolean;
  /** SPIR-V: shared variables can overlap, and hold 8- and 16-bit values. */
  sharedLayout?: boolean;
  /** SPIR-V: pointers are device addresses, and buffers need no bindings. */
  bufferAddresses?: boolean;
  /** SPIR-V: subgroups of 32 lanes multiply 16 by 16 matrices of f16, and each lane holds eight elements. */
  cooperativeMatrices?: boolean;
  /** SPIR-V: the driver may load from a uniform address in code that no lane runs, as lavapipe does. */
  speculatesLoads?: boolean;
  /** The size of the device's subgroups. */
  subgroupSize?: number;
  /** The most storage buffers that a kernel can bind. */
  maxStorageBuffers?: number;
  /** The most shared memory that a workgroup can have. */
  maxSharedBytes?: number;
  /** Clamp every index into a buffer or an array. The default is false. */
  boundsChecks?: boolean;
}
