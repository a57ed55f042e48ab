"""Generated from src/settings.rs by bindings/common/tests/declarations.rs."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict


class Profile(TypedDict, total=False):
    """How the device differs from the target's baseline."""

    sm: int | str
    """PTX: the compute capability, as in 90, sm_90 or sm_90a. The default is sm_70."""
    ptx_version: tuple[int, int]
    """PTX: the version to state, instead of the oldest that will do."""
    vulkan: tuple[int, int]
    """SPIR-V: the Vulkan version. The default is 1.2."""
    f16: bool
    """The device has arithmetic and storage of f16."""
    f64: bool
    """The device has arithmetic and storage of f64."""
    i64: bool
    """The device has arithmetic and storage of i64."""
    i64_atomics: bool
    """The device has atomics on i64."""
    subgroups: bool
    """The device has subgroup operations."""
    special_floats: bool
    """SPIR-V: the device can keep NaN, infinities and the sign of zero, in each float type that it has."""
    round_to_nearest: bool
    """SPIR-V: the device can round to nearest even, in each float type that it has."""
    f16_subnormals: bool
    """SPIR-V: the device can keep the subnormals of f16."""
    f32_subnormals: bool
    """SPIR-V: the device can keep the subnormals of f32."""
    f64_subnormals: bool
    """SPIR-V: the device can keep the subnormals of f64."""
    reconvergence: bool
    """SPIR-V: the device has maximal reconvergence, so lanes meet again after every branch."""
    storage_8: bool
    """SPIR-V: buffers can hold 8-bit values."""
    storage_16: bool
    """SPIR-V: buffers can hold 16-bit values."""
    float_atomics: bool
    """SPIR-V: buffers and shared memory have an atomic sum of f32."""
    shared_layout: bool
    """SPIR-V: shared variables can overlap, and hold 8- and 16-bit values."""
    buffer_addresses: bool
    """SPIR-V: pointers are device addresses, and buffers need no bindings."""
    cooperative_matrices: bool
    """SPIR-V: subgroups of 32 lanes multiply 16 by 16 matrices of f16, and each lane holds eight elements."""
    speculates_loads: bool
    """SPIR-V: the driver may load from a uniform address in code that no lane runs, as lavapipe does."""
    subgroup_size: int
    """The size of the device's subgroups."""
    max_storage_buffers: int
    """The most storage buffers that a kernel can bind."""
    max_shared_bytes: int
    """The most shared memory that a workgroup can have."""
    bounds_checks: bool
    """Clamp every index into a buffer or an array. The default is false."""


class Options(TypedDict, total=False):
    """The keyword arguments that decide what a program compiles to."""

    kernels: Sequence[str]
    """Take only the kernels that are named, instead of all."""
    internalize: bool
    """Hide every symbol but the kernels and those that are kept. The default is false."""
    keep: Sequence[str]
    """Keep these symbols, and keep them visible."""
    defines: Sequence[str]
    """Turn on these features of WESL; each VALUE is also constants::NAME."""
    packages: Sequence[str]
    """Find the modules of a package of WESL in a folder, given as NAME=FOLDER."""
    optimize: bool
    """Optimise, instead of doing only what the target needs. The default is true."""
    optimize_size: bool
    """When optimising, prefer code that is small and that a driver compiles quickly. The default is false."""
    minify: bool
    """WGSL: use no layout, and the shortest names for all but entry points and overrides. The default is false."""
    source_map: bool
    """WGSL: put a source map in the reflection, as `compile --source-map FILE` writes it. The default is false."""
    fast_math: bool
    """Allow every fast-math liberty on every float operation. The default is false."""
    contract: bool
    """Allow any float product to be fused with a sum. The default is false."""
    flush_to_zero: bool
    """Take subnormal f32 operands and results as zero. The default is false."""
    approximate_division: bool
    """Allow an f32 quotient to be off by two units in the last place. The default is false."""
    approximate_sqrt: bool
    """Allow the hardware's approximation of an f32 square root. The default is false."""
    line_tables: bool
    """PTX: give each instruction its source line, for profilers and debuggers. The default is false."""
    demote_f64: bool
    """Do f64 arithmetic in f32 on a device without f64. The default is false."""
    relocatable: bool
    """PTX: leave undefined symbols for a later link, by nvJitLink or nvlink. The default is false."""
    workgroup_size: int | Sequence[int]
    """Fix the workgroup size of kernels that state none."""
    shared_bytes: int
    """Fix the size of dynamic shared memory."""
    shared_bindings: Sequence[Sequence[int]]
    """Pass the parameters at these positions in one binding, each with its own offset."""
    stack_bytes: int
    """The size of each thread's stack for `alloca`, and of that for recursion on shaders. The default is 1024."""
    heap_bytes: int
    """The size of the heap of a program that allocates. The default is 8388608."""
    print_bytes: int
    """The room for one launch's printed text, on a target that has no printf. The default is 1048576."""
    specialize: Mapping[str, float | bytes]
    """Fix a global, an override, a kernel parameter or KERNEL:PARAMETER to a constant."""
    forbid: Sequence[Literal["exceptions", "allocation", "runtime-calls"]]
    """Refuse a program that still has any of these after optimisation."""
    max_deferred_jobs: int
    """The most deferred jobs in one build. The default is 100000."""
    remarks: bool
    """List the optimiser's decisions in the artifact; a cache hit has none."""
    profile: Profile
    """How the device differs from the target's baseline."""
