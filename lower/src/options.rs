//! What to emit, and what the device can do.

use serde::{Deserialize, Serialize};
use warpline_ir::{Imm, Module, Type, intrinsic};

/// An output format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Target {
    /// NVIDIA's PTX.
    Ptx,
    /// SPIR-V for Vulkan.
    SpirV,
    /// The Metal Shading Language.
    Msl,
    /// The WebGPU Shading Language.
    Wgsl,
    /// Warpline's own text form, linked and optimised.
    Wir,
}

impl Target {
    /// The name on the command line and in the reflection.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Ptx => "ptx",
            Self::SpirV => "spirv",
            Self::Msl => "msl",
            Self::Wgsl => "wgsl",
            Self::Wir => "wir",
        }
    }
}

/// The letter after an architecture's number, which trades later devices for more instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SmSuffix {
    /// As in `sm_90a`: the code runs on this architecture alone.
    Architecture,
    /// As in `sm_100f`: the code runs on this architecture and the later ones of its family.
    Family,
}

impl SmSuffix {
    /// How it is written.
    pub const fn letter(self) -> &'static str {
        match self {
            Self::Architecture => "a",
            Self::Family => "f",
        }
    }

    /// Reads an architecture such as `sm_80`, `sm_90a` or `100f`, and gives its number and its suffix.
    pub fn split(architecture: &str) -> Option<(u32, Option<Self>)> {
        let word = architecture.strip_prefix("sm_").unwrap_or(architecture);
        let suffix = [Self::Architecture, Self::Family].into_iter().find(|suffix| word.ends_with(suffix.letter()));
        Some((word.strip_suffix(suffix.map_or("", Self::letter))?.parse().ok()?, suffix))
    }
}

/// What a device has. What it lacks is emulated or refused.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Profile {
    /// PTX: the compute capability, such as 80 for `sm_80`.
    pub sm: u32,
    /// PTX: the suffix of `sm`. With `None`, the code gets an `a` only if one of its instructions needs that.
    pub sm_suffix: Option<SmSuffix>,
    /// PTX: the version to state, as major and minor. With `None`, it is the oldest that will do.
    pub ptx_version: Option<(u32, u32)>,
    /// SPIR-V: the Vulkan version, as major and minor.
    pub vulkan: (u32, u32),
    /// Arithmetic and storage of f16.
    pub f16: bool,
    /// Arithmetic and storage of f64.
    pub f64: bool,
    /// Arithmetic and storage of i64.
    pub i64: bool,
    /// Atomics on i64.
    pub i64_atomics: bool,
    /// Subgroup operations.
    pub subgroups: bool,
    /// SPIR-V: the device can keep NaN, infinities and the sign of zero, in each float type that it has.
    pub special_floats: bool,
    /// SPIR-V: the device can round to nearest even, in each float type that it has.
    pub round_to_nearest: bool,
    /// SPIR-V: the device can keep the subnormals of f16.
    pub f16_subnormals: bool,
    /// SPIR-V: the device can keep the subnormals of f32.
    pub f32_subnormals: bool,
    /// SPIR-V: the device can keep the subnormals of f64.
    pub f64_subnormals: bool,
    /// SPIR-V: the device has maximal reconvergence, so lanes meet again after every branch.
    pub reconvergence: bool,
    /// SPIR-V: buffers can hold 8-bit values.
    pub storage_8: bool,
    /// SPIR-V: buffers can hold 16-bit values.
    pub storage_16: bool,
    /// SPIR-V: buffers and shared memory have an atomic sum of f32.
    pub float_atomics: bool,
    /// SPIR-V: shared variables can overlap, and hold 8- and 16-bit values.
    pub shared_layout: bool,
    /// SPIR-V: pointers are device addresses, and buffers need no bindings.
    pub buffer_addresses: bool,
    /// SPIR-V: subgroups of 32 lanes multiply 16 by 16 matrices of f16, and each lane holds eight elements.
    pub cooperative_matrices: bool,
    /// SPIR-V: the driver may load from an address that all lanes share even where none of them runs, as lavapipe does.
    pub speculates_loads: bool,
    /// The size of a subgroup, if it is known.
    pub subgroup_size: Option<u32>,
    /// The most storage buffers that one kernel can bind.
    pub max_storage_buffers: u32,
    /// The most shared memory that one workgroup can have, in bytes.
    pub max_shared_bytes: u32,
    /// Whether every index into a buffer or an array is clamped. WGSL's own rules always do that.
    pub bounds_checks: bool,
}

impl Profile {
    /// What nearly every device for `target` has.
    pub fn baseline(target: Target) -> Self {
        let (max_storage_buffers, max_shared_bytes) = match target {
            Target::Wgsl => (8, 16 << 10),
            Target::Msl => (29, 32 << 10),
            Target::SpirV => (32, 32 << 10),
            Target::Ptx | Target::Wir => (u32::MAX, 48 << 10),
        };
        Self {
            sm: 70,
            sm_suffix: None,
            ptx_version: None,
            vulkan: (1, 2),
            f16: !matches!(target, Target::Wgsl | Target::SpirV),
            f64: !matches!(target, Target::Wgsl | Target::Msl),
            i64: target != Target::Wgsl,
            i64_atomics: !matches!(target, Target::Wgsl | Target::Msl),
            subgroups: true,
            special_floats: true,
            round_to_nearest: false,
            f16_subnormals: false,
            f32_subnormals: false,
            f64_subnormals: false,
            reconvergence: false,
            storage_8: false,
            storage_16: false,
            float_atomics: false,
            shared_layout: false,
            buffer_addresses: false,
            cooperative_matrices: false,
            speculates_loads: false,
            subgroup_size: (target == Target::Ptx).then_some(32),
            max_storage_buffers,
            max_shared_bytes,
            bounds_checks: false,
        }
    }

    /// Each optional feature's name, as in `--enable` and the reflection's `requires`, and whether the device has it.
    pub fn features(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
        [
            ("f16", self.f16),
            ("f64", self.f64),
            ("i64", self.i64),
            ("i64-atomics", self.i64_atomics),
            ("subgroups", self.subgroups),
            ("special-floats", self.special_floats),
            ("round-to-nearest", self.round_to_nearest),
            ("f16-subnormals", self.f16_subnormals),
            ("f32-subnormals", self.f32_subnormals),
            ("f64-subnormals", self.f64_subnormals),
            ("reconvergence", self.reconvergence),
            ("8-bit-storage", self.storage_8),
            ("16-bit-storage", self.storage_16),
            ("float-atomics", self.float_atomics),
            ("shared-layout", self.shared_layout),
            ("buffer-addresses", self.buffer_addresses),
            ("cooperative-matrices", self.cooperative_matrices),
        ]
        .into_iter()
    }
}

/// How to emit a module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TargetOptions {
    /// The format.
    pub target: Target,
    /// The device.
    pub profile: Profile,
    /// Whether the back end does work that only makes the code faster. It never does at `OptLevel::O0`.
    pub optimize: bool,
    /// Whether it prefers code that is small, and quick for a driver to compile. It always does at `OptLevel::Os`.
    pub for_size: bool,
    /// Whether WGSL has the shortest names, and no space that it can do without.
    pub minify: bool,
    /// Whether the reflection of WGSL has a source map.
    pub source_map: bool,
    /// Whether PTX says which source line each instruction comes from.
    pub line_tables: bool,
    /// Whether f64 arithmetic is done in f32 on a device without it. Otherwise it is done there exactly, in integers.
    pub demote_f64: bool,
    /// The workgroup size of kernels that state none. `None` leaves it open where the target can.
    pub workgroup_size: Option<[u32; 3]>,
    /// The size of dynamic shared memory. `None` leaves it open where the target can.
    pub dynamic_shared_bytes: Option<u32>,
    /// The bytes of each thread's stack for `stack_alloc`, and of the one for recursion on a target that has none.
    pub stack_bytes: u32,
    /// The room for one launch's printed output on a target without `printf`, in bytes.
    pub print_bytes: u32,
    /// Groups of kernel parameters, by position, that the host passes in one binding, each with its own offset.
    pub shared_bindings: Vec<Vec<u32>>,
    /// Shaders: emits only this kernel. Each global and function then has the place that it has for any other kernel of
    /// the module that is emitted so, which lets a host compile kernels as it needs them and keep one state binding.
    pub only_kernel: Option<String>,
    /// PTX: whether the code is for a later link, by nvJitLink or nvlink, so that undefined symbols stay `.extern`.
    pub relocatable: bool,
}

impl TargetOptions {
    /// Whether a module's `wmma` goes to the device's cooperative matrices. Either all of it does or none, since the
    /// portable definitions put a fragment's elements in another order.
    pub fn uses_matrix_hardware(&self, module: &Module) -> bool {
        let profile = &self.profile;
        let has_warps = profile.subgroups && profile.subgroup_size.is_none_or(|lanes| lanes == 32);
        if !(self.target == Target::SpirV
            && profile.cooperative_matrices
            && profile.f16
            && has_warps
            && profile.vulkan >= (1, 2))
        {
            return false;
        }
        let bodies = module.functions().values().map(|function| &function.body);
        let rows = bodies.flat_map(|body| body.placed().map(|value| body[value].imm)).filter_map(|imm| match imm {
            Imm::Intrinsic(id) => Some(intrinsic::row(id)).filter(|row| row.is_opaque),
            _ => None,
        });
        let has_textures = module.kernels().any(|kernel| module[kernel].param_types().any(Type::is_handle));
        !has_textures && rows.map(|row| row.matrix.is_some()).min() == Some(true)
    }

    /// Whether pointers to buffers are the device's own addresses, on a target that would otherwise bind them.
    #[cfg(any(feature = "spirv", feature = "msl", feature = "wgsl"))]
    pub(crate) fn uses_addresses(&self) -> bool {
        self.target == Target::SpirV && self.profile.buffer_addresses
    }

    /// Whether f64 arithmetic is done in integers.
    pub fn emulates_f64(&self) -> bool {
        self.lacks_f64() && !self.demote_f64
    }

    /// Whether f64 arithmetic is done in f32.
    pub fn demotes_f64(&self) -> bool {
        self.lacks_f64() && self.demote_f64
    }

    fn lacks_f64(&self) -> bool {
        !self.profile.f64 && !matches!(self.target, Target::Ptx | Target::Wir)
    }

    /// Optimised code for the target's baseline profile.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            profile: Profile::baseline(target),
            optimize: true,
            for_size: false,
            minify: false,
            source_map: false,
            line_tables: false,
            demote_f64: false,
            workgroup_size: None,
            dynamic_shared_bytes: None,
            stack_bytes: 1024,
            print_bytes: 1 << 20,
            shared_bindings: Vec::new(),
            only_kernel: None,
            relocatable: false,
        }
    }
}
