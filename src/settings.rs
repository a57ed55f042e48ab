//! The [`Options`] by name, as the command's flags and the C, Python and JavaScript APIs have them.
//!
//! Those interfaces are all derived from these tables, so a new option is one more row. A front end can offer its own
//! users the same options from them. A later version may add variants to [`Kind`] and [`Flag`].

use crate::{OptLevel, Options, Policy, SmSuffix, Specialization};

/// One option.
#[derive(Debug)]
#[non_exhaustive]
pub struct Setting {
    /// Its name in C and Python. JavaScript has it in camel case.
    pub name: &'static str,
    /// How the command line gives it.
    pub flag: Flag,
    /// What value it takes, and what that value does.
    pub kind: Kind,
    /// The value that changes nothing, if there is one and it is the same for every target.
    pub default: Option<&'static str>,
    /// What it means, in one sentence without a full stop.
    pub doc: &'static str,
}

/// How the command line gives a setting. Long names are without their dashes.
#[derive(Clone, Copy, Debug)]
pub enum Flag {
    /// It cannot.
    None,
    /// `--NAME`, which turns a switch on.
    Bare(&'static str),
    /// `--NAME VALUE`, with what the help calls the value. For a list, it is repeated to give each item.
    Value(&'static str, &'static str),
    /// `--NAME ITEM,ITEM`, which can be repeated too.
    Commas(&'static str, &'static str),
    /// `--enable NAME` or `--disable NAME`.
    Feature(&'static str),
    /// `-O2` for on, and `-O0` for off.
    Level,
    /// `-Os` for on.
    SizeLevel,
}

/// The type of a setting, with the function that applies a value of it. A list's function adds one item.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// On or off.
    Switch(fn(&mut Options, bool)),
    /// A count or a size.
    Integer(fn(&mut Options, u32)),
    /// A major and a minor version.
    Version(fn(&mut Options, (u32, u32))),
    /// One to three sizes, of which those left out are 1.
    Dimensions(fn(&mut Options, [u32; 3])),
    /// A word or a number, which the function reads. An error says what it expected.
    Word(fn(&mut Options, &str) -> Result<(), &'static str>),
    /// A list of names.
    Names(fn(&mut Options, String)),
    /// A list of any of these words.
    Choices(&'static [Choice]),
    /// A list of groups of positions.
    Groups(fn(&mut Options, Vec<u32>)),
    /// Names, each with a constant.
    Constants(fn(&mut Options, Specialization)),
}

/// A word, and the function that applies it.
pub type Choice = (&'static str, fn(&mut Options));

/// What is linked. Only these apply to a build that stops after linking.
pub static LINKING: &[Setting] = &[
    Setting {
        name: "kernels",
        flag: Flag::Value("kernel", "NAME"),
        kind: Kind::Names(|options, name| options.kernels.push(name)),
        default: None,
        doc: "Take only the kernels that are named, instead of all",
    },
    Setting {
        name: "internalize",
        flag: Flag::Bare("internalize"),
        kind: Kind::Switch(|options, on| options.policy = if on { Policy::Internalize } else { Policy::External }),
        default: Some("false"),
        doc: "Hide every symbol but the kernels and those that are kept",
    },
    Setting {
        name: "keep",
        flag: Flag::Commas("keep", "NAME"),
        kind: Kind::Names(|options, name| options.keep.push(name)),
        default: None,
        doc: "Keep these symbols, and keep them visible",
    },
    Setting {
        name: "defines",
        flag: Flag::Commas("define", "NAME[=VALUE]"),
        kind: Kind::Names(|options, define| options.defines.push(define)),
        default: None,
        doc: "Turn on these features of WESL; each VALUE is also constants::NAME",
    },
    Setting {
        name: "packages",
        flag: Flag::Value("package", "NAME=FOLDER"),
        kind: Kind::Names(|options, package| options.packages.push(package)),
        default: None,
        doc: "Find the modules of a package of WESL in a folder, given as NAME=FOLDER",
    },
];

/// How it is compiled.
pub static COMPILING: &[Setting] = &[
    Setting {
        name: "optimize",
        flag: Flag::Level,
        kind: Kind::Switch(|options, on| match (on, options.level) {
            (false, _) => options.level = OptLevel::O0,
            (true, OptLevel::O0) => options.level = OptLevel::O2,
            (true, _) => {}
        }),
        default: Some("true"),
        doc: "Optimise, instead of doing only what the target needs",
    },
    Setting {
        name: "optimize_size",
        flag: Flag::SizeLevel,
        kind: Kind::Switch(|options, on| match (on, options.level) {
            (true, OptLevel::O2) => options.level = OptLevel::Os,
            (false, OptLevel::Os) => options.level = OptLevel::O2,
            _ => {}
        }),
        default: Some("false"),
        doc: "When optimising, prefer code that is small and that a driver compiles quickly",
    },
    Setting {
        name: "minify",
        flag: Flag::Bare("minify"),
        kind: Kind::Switch(|options, on| options.target.minify = on),
        default: Some("false"),
        doc: "WGSL: use no layout, and the shortest names for all but entry points and overrides",
    },
    Setting {
        name: "source_map",
        flag: Flag::None,
        kind: Kind::Switch(|options, on| options.target.source_map = on),
        default: Some("false"),
        doc: "WGSL: put a source map in the reflection, as `compile --source-map FILE` writes it",
    },
    Setting {
        name: "fast_math",
        flag: Flag::Bare("fast-math"),
        kind: Kind::Switch(|options, on| options.fast_math = on),
        default: Some("false"),
        doc: "Allow every fast-math liberty on every float operation",
    },
    Setting {
        name: "contract",
        flag: Flag::Bare("contract"),
        kind: Kind::Switch(|options, on| options.floats.contract = on),
        default: Some("false"),
        doc: "Allow any float product to be fused with a sum",
    },
    Setting {
        name: "flush_to_zero",
        flag: Flag::Bare("flush-to-zero"),
        kind: Kind::Switch(|options, on| options.floats.flush_to_zero = on),
        default: Some("false"),
        doc: "Take subnormal f32 operands and results as zero",
    },
    Setting {
        name: "approximate_division",
        flag: Flag::Bare("approximate-division"),
        kind: Kind::Switch(|options, on| options.floats.approximate_division = on),
        default: Some("false"),
        doc: "Allow an f32 quotient to be off by two units in the last place",
    },
    Setting {
        name: "approximate_sqrt",
        flag: Flag::Bare("approximate-sqrt"),
        kind: Kind::Switch(|options, on| options.floats.approximate_sqrt = on),
        default: Some("false"),
        doc: "Allow the hardware's approximation of an f32 square root",
    },
    Setting {
        name: "line_tables",
        flag: Flag::Bare("line-tables"),
        kind: Kind::Switch(|options, on| options.target.line_tables = on),
        default: Some("false"),
        doc: "PTX: give each instruction its source line, for profilers and debuggers",
    },
    Setting {
        name: "demote_f64",
        flag: Flag::Bare("demote-f64"),
        kind: Kind::Switch(|options, on| options.target.demote_f64 = on),
        default: Some("false"),
        doc: "Do f64 arithmetic in f32 on a device without f64",
    },
    Setting {
        name: "relocatable",
        flag: Flag::Bare("relocatable"),
        kind: Kind::Switch(|options, on| options.target.relocatable = on),
        default: Some("false"),
        doc: "PTX: leave undefined symbols for a later link, by nvJitLink or nvlink",
    },
    Setting {
        name: "workgroup_size",
        flag: Flag::Value("workgroup-size", "X[,Y,Z]"),
        kind: Kind::Dimensions(|options, size| options.target.workgroup_size = Some(size)),
        default: None,
        doc: "Fix the workgroup size of kernels that state none",
    },
    Setting {
        name: "shared_bytes",
        flag: Flag::Value("shared-bytes", "BYTES"),
        kind: Kind::Integer(|options, bytes| options.target.dynamic_shared_bytes = Some(bytes)),
        default: None,
        doc: "Fix the size of dynamic shared memory",
    },
    Setting {
        name: "shared_bindings",
        flag: Flag::Value("share-binding", "N,N..."),
        kind: Kind::Groups(|options, group| options.target.shared_bindings.push(group)),
        default: None,
        doc: "Pass the parameters at these positions in one binding, each with its own offset",
    },
    Setting {
        name: "stack_bytes",
        flag: Flag::Value("stack-bytes", "BYTES"),
        kind: Kind::Integer(|options, bytes| options.target.stack_bytes = bytes),
        default: Some("1024"),
        doc: "The size of each thread's stack for `alloca`, and of that for recursion on shaders",
    },
    Setting {
        name: "heap_bytes",
        flag: Flag::Value("heap-bytes", "BYTES"),
        kind: Kind::Integer(|options, bytes| options.heap_bytes = bytes),
        default: Some("8388608"),
        doc: "The size of the heap of a program that allocates",
    },
    Setting {
        name: "print_bytes",
        flag: Flag::Value("print-bytes", "BYTES"),
        kind: Kind::Integer(|options, bytes| options.target.print_bytes = bytes),
        default: Some("1048576"),
        doc: "The room for one launch's printed text, on a target that has no printf",
    },
    Setting {
        name: "specialize",
        flag: Flag::Value("specialize", "NAME=VALUE"),
        kind: Kind::Constants(|options, constant| options.specializations.push(constant)),
        default: None,
        doc: "Fix a global, an override, a kernel parameter or KERNEL:PARAMETER to a constant",
    },
    Setting {
        name: "forbid",
        flag: Flag::Commas("forbid", "WHAT"),
        kind: Kind::Choices(&[
            ("exceptions", |options| options.forbid.exceptions = true),
            ("allocation", |options| options.forbid.allocation = true),
            ("runtime-calls", |options| options.forbid.runtime_calls = true),
        ]),
        default: None,
        doc: "Refuse a program that still has any of these after optimisation",
    },
    Setting {
        name: "max_deferred_jobs",
        flag: Flag::None,
        kind: Kind::Integer(|options, count| options.max_deferred_jobs = count),
        default: Some("100000"),
        doc: "The most deferred jobs in one build",
    },
];

/// How the device differs from the target's baseline. The bindings have these within an option called `profile`.
pub static PROFILE: &[Setting] = &[
    Setting {
        name: "sm",
        flag: Flag::Value("arch", "sm_NN"),
        kind: Kind::Word(|options, word| {
            let profile = &mut options.target.profile;
            (profile.sm, profile.sm_suffix) = SmSuffix::split(word).ok_or("expected an architecture, as in sm_90")?;
            Ok(())
        }),
        default: Some("sm_70"),
        doc: "PTX: the compute capability, as in 90, sm_90 or sm_90a",
    },
    Setting {
        name: "ptx_version",
        flag: Flag::Value("ptx-version", "N.N"),
        kind: Kind::Version(|options, version| options.target.profile.ptx_version = Some(version)),
        default: None,
        doc: "PTX: the version to state, instead of the oldest that will do",
    },
    Setting {
        name: "vulkan",
        flag: Flag::Value("vulkan", "1.N"),
        kind: Kind::Version(|options, version| options.target.profile.vulkan = version),
        default: Some("1.2"),
        doc: "SPIR-V: the Vulkan version",
    },
    Setting {
        name: "f16",
        flag: Flag::Feature("f16"),
        kind: Kind::Switch(|options, on| options.target.profile.f16 = on),
        default: None,
        doc: "The device has arithmetic and storage of f16",
    },
    Setting {
        name: "f64",
        flag: Flag::Feature("f64"),
        kind: Kind::Switch(|options, on| options.target.profile.f64 = on),
        default: None,
        doc: "The device has arithmetic and storage of f64",
    },
    Setting {
        name: "i64",
        flag: Flag::Feature("i64"),
        kind: Kind::Switch(|options, on| options.target.profile.i64 = on),
        default: None,
        doc: "The device has arithmetic and storage of i64",
    },
    Setting {
        name: "i64_atomics",
        flag: Flag::Feature("i64-atomics"),
        kind: Kind::Switch(|options, on| options.target.profile.i64_atomics = on),
        default: None,
        doc: "The device has atomics on i64",
    },
    Setting {
        name: "subgroups",
        flag: Flag::Feature("subgroups"),
        kind: Kind::Switch(|options, on| options.target.profile.subgroups = on),
        default: None,
        doc: "The device has subgroup operations",
    },
    Setting {
        name: "special_floats",
        flag: Flag::Feature("special-floats"),
        kind: Kind::Switch(|options, on| options.target.profile.special_floats = on),
        default: None,
        doc: "SPIR-V: the device can keep NaN, infinities and the sign of zero, in each float type that it has",
    },
    Setting {
        name: "round_to_nearest",
        flag: Flag::Feature("round-to-nearest"),
        kind: Kind::Switch(|options, on| options.target.profile.round_to_nearest = on),
        default: None,
        doc: "SPIR-V: the device can round to nearest even, in each float type that it has",
    },
    Setting {
        name: "f16_subnormals",
        flag: Flag::Feature("f16-subnormals"),
        kind: Kind::Switch(|options, on| options.target.profile.f16_subnormals = on),
        default: None,
        doc: "SPIR-V: the device can keep the subnormals of f16",
    },
    Setting {
        name: "f32_subnormals",
        flag: Flag::Feature("f32-subnormals"),
        kind: Kind::Switch(|options, on| options.target.profile.f32_subnormals = on),
        default: None,
        doc: "SPIR-V: the device can keep the subnormals of f32",
    },
    Setting {
        name: "f64_subnormals",
        flag: Flag::Feature("f64-subnormals"),
        kind: Kind::Switch(|options, on| options.target.profile.f64_subnormals = on),
        default: None,
        doc: "SPIR-V: the device can keep the subnormals of f64",
    },
    Setting {
        name: "reconvergence",
        flag: Flag::Feature("reconvergence"),
        kind: Kind::Switch(|options, on| options.target.profile.reconvergence = on),
        default: None,
        doc: "SPIR-V: the device has maximal reconvergence, so lanes meet again after every branch",
    },
    Setting {
        name: "storage_8",
        flag: Flag::Feature("8-bit-storage"),
        kind: Kind::Switch(|options, on| options.target.profile.storage_8 = on),
        default: None,
        doc: "SPIR-V: buffers can hold 8-bit values",
    },
    Setting {
        name: "storage_16",
        flag: Flag::Feature("16-bit-storage"),
        kind: Kind::Switch(|options, on| options.target.profile.storage_16 = on),
        default: None,
        doc: "SPIR-V: buffers can hold 16-bit values",
    },
    Setting {
        name: "float_atomics",
        flag: Flag::Feature("float-atomics"),
        kind: Kind::Switch(|options, on| options.target.profile.float_atomics = on),
        default: None,
        doc: "SPIR-V: buffers and shared memory have an atomic sum of f32",
    },
    Setting {
        name: "shared_layout",
        flag: Flag::Feature("shared-layout"),
        kind: Kind::Switch(|options, on| options.target.profile.shared_layout = on),
        default: None,
        doc: "SPIR-V: shared variables can overlap, and hold 8- and 16-bit values",
    },
    Setting {
        name: "buffer_addresses",
        flag: Flag::Feature("buffer-addresses"),
        kind: Kind::Switch(|options, on| options.target.profile.buffer_addresses = on),
        default: None,
        doc: "SPIR-V: pointers are device addresses, and buffers need no bindings",
    },
    Setting {
        name: "cooperative_matrices",
        flag: Flag::Feature("cooperative-matrices"),
        kind: Kind::Switch(|options, on| options.target.profile.cooperative_matrices = on),
        default: None,
        doc: "SPIR-V: subgroups of 32 lanes multiply 16 by 16 matrices of f16, and each lane holds eight elements",
    },
    Setting {
        name: "speculates_loads",
        flag: Flag::Feature("speculates-loads"),
        kind: Kind::Switch(|options, on| options.target.profile.speculates_loads = on),
        default: None,
        doc: "SPIR-V: the driver may load from a uniform address in code that no lane runs, as lavapipe does",
    },
    Setting {
        name: "subgroup_size",
        flag: Flag::Value("subgroup-size", "LANES"),
        kind: Kind::Integer(|options, lanes| options.target.profile.subgroup_size = Some(lanes)),
        default: None,
        doc: "The size of the device's subgroups",
    },
    Setting {
        name: "max_storage_buffers",
        flag: Flag::Value("max-storage-buffers", "COUNT"),
        kind: Kind::Integer(|options, count| options.target.profile.max_storage_buffers = count),
        default: None,
        doc: "The most storage buffers that a kernel can bind",
    },
    Setting {
        name: "max_shared_bytes",
        flag: Flag::Value("max-shared-bytes", "BYTES"),
        kind: Kind::Integer(|options, bytes| options.target.profile.max_shared_bytes = bytes),
        default: None,
        doc: "The most shared memory that a workgroup can have",
    },
    Setting {
        name: "bounds_checks",
        flag: Flag::Bare("bounds-checks"),
        kind: Kind::Switch(|options, on| options.target.profile.bounds_checks = on),
        default: Some("false"),
        doc: "Clamp every index into a buffer or an array",
    },
];
