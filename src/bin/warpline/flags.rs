//! The flags that several subcommands share, and the compiler options that they stand for.

use clap::{Args, ValueEnum};
use std::path::PathBuf;
use warpline::{Constant, OptLevel, Options, Policy, Specialization, Target, TargetOptions};

/// What to link.
#[derive(Args, Debug, Default, PartialEq)]
pub struct LinkFlags {
    /// LLVM IR text (.ll), Warpline IR (.wir), WGSL (.wgsl) or SPIR-V (.spv); `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// A module from which only what is needed is taken
    #[arg(long = "library", short = 'l', value_name = "FILE")]
    pub libraries: Vec<PathBuf>,
    /// Take this kernel and drop those not named
    #[arg(long = "kernel", value_name = "NAME")]
    pub kernels: Vec<String>,
    /// Hide every symbol but the kernels and those given with --keep
    #[arg(long)]
    internalize: bool,
    /// Keep this symbol, and keep it visible
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    keep: Vec<String>,
}

impl LinkFlags {
    /// The inputs and the libraries.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.iter().chain(&self.libraries)
    }

    /// The default options for `target`, with these flags.
    pub fn options(&self, target: Target) -> Options {
        let mut options = Options::new(target);
        options.kernels.clone_from(&self.kernels);
        options.keep.clone_from(&self.keep);
        options.policy = if self.internalize { Policy::Internalize } else { Policy::External };
        options
    }
}

/// What to link, and how to compile it.
#[derive(Args, Debug, Default, PartialEq)]
pub struct BuildFlags {
    #[command(flatten)]
    pub link: LinkFlags,
    /// 2 optimises; 0 does only what the target needs
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level", value_parser = parse_level)]
    pub level: OptLevel,
    /// Allow every fast-math liberty on every float operation
    #[arg(long)]
    fast_math: bool,
    /// Do f64 arithmetic in f32 on a device without f64
    #[arg(long)]
    demote_f64: bool,
    /// Fix the workgroup size of kernels that state none
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_dimensions)]
    workgroup_size: Option<[u32; 3]>,
    /// The size of dynamic shared memory
    #[arg(long, value_name = "BYTES")]
    pub shared_bytes: Option<u32>,
    /// Pass the parameters at these positions in one binding, each with its own offset
    #[arg(long, value_name = "N,N...", value_parser = parse_positions)]
    share_binding: Vec<Positions>,
    /// Each thread's stack for recursion, on a target that has none
    #[arg(long, value_name = "BYTES")]
    stack_bytes: Option<u32>,
    /// The size of the heap of a program that allocates [default: 8388608]
    #[arg(long, value_name = "BYTES")]
    heap_bytes: Option<u32>,
    /// The room for printed text, on a target that has no printf [default: 1048576]
    #[arg(long, value_name = "BYTES")]
    print_bytes: Option<u32>,
    /// Fix a global, an override, a kernel parameter or KERNEL:PARAMETER to a number, or to bytes:HEX
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_specialization)]
    specialize: Vec<Specialization>,
    /// Refuse a program that still has any of these after optimisation
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    forbid: Vec<Forbidden>,
    #[command(flatten)]
    pub watch: crate::watch::WatchFlags,
    #[command(flatten)]
    profile: ProfileFlags,
}

impl BuildFlags {
    /// The options for `target`'s baseline profile, with these flags.
    pub fn options(&self, target: Target) -> Options {
        self.options_over(TargetOptions::new(target))
    }

    /// The options for a device that is already described. Flags that were given override the description.
    pub fn options_over(&self, mut target: TargetOptions) -> Options {
        target.demote_f64 |= self.demote_f64;
        target.workgroup_size = self.workgroup_size.or(target.workgroup_size);
        target.dynamic_shared_bytes = self.shared_bytes.or(target.dynamic_shared_bytes);
        target.stack_bytes = self.stack_bytes.unwrap_or(target.stack_bytes);
        target.print_bytes = self.print_bytes.unwrap_or(target.print_bytes);
        target.shared_bindings.extend(self.share_binding.iter().map(|group| group.0.clone()));
        self.profile.apply(&mut target);
        let mut options = self.link.options(target.target);
        options.target = target;
        options.level = self.level;
        options.fast_math = self.fast_math;
        options.heap_bytes = self.heap_bytes.unwrap_or(options.heap_bytes);
        options.specializations.clone_from(&self.specialize);
        options.forbid.exceptions = self.forbid.contains(&Forbidden::Exceptions);
        options.forbid.allocation = self.forbid.contains(&Forbidden::Allocation);
        options.forbid.runtime_calls = self.forbid.contains(&Forbidden::RuntimeCalls);
        options
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Forbidden {
    Exceptions,
    Allocation,
    RuntimeCalls,
}

#[derive(Args, Debug, Default, PartialEq)]
#[command(next_help_heading = "Device profile")]
struct ProfileFlags {
    /// PTX: the compute capability [default: sm_70]
    #[arg(long, value_name = "sm_NN", value_parser = parse_arch)]
    arch: Option<u32>,
    /// SPIR-V: the Vulkan version [default: 1.2]
    #[arg(long, value_name = "1.N", value_parser = parse_vulkan)]
    vulkan: Option<(u32, u32)>,
    /// What the device has beyond the target's baseline
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    enable: Vec<Feature>,
    /// What the device lacks of the target's baseline
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    disable: Vec<Feature>,
    /// The size of the device's subgroups
    #[arg(long, value_name = "LANES", value_parser = parse_subgroup_size)]
    subgroup_size: Option<u32>,
    /// The most storage buffers that a kernel can bind
    #[arg(long, value_name = "COUNT")]
    max_storage_buffers: Option<u32>,
    /// The most shared memory that a workgroup can have
    #[arg(long, value_name = "BYTES")]
    max_shared_bytes: Option<u32>,
    /// Clamp every index into a buffer or an array, and trap on pointers that the host stored
    #[arg(long)]
    bounds_checks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Feature {
    F16,
    F64,
    I64,
    I64Atomics,
    Subgroups,
}

impl ProfileFlags {
    fn apply(&self, target: &mut TargetOptions) {
        let profile = &mut target.profile;
        profile.sm = self.arch.unwrap_or(profile.sm);
        profile.vulkan = self.vulkan.unwrap_or(profile.vulkan);
        profile.subgroup_size = self.subgroup_size.or(profile.subgroup_size);
        profile.max_storage_buffers = self.max_storage_buffers.unwrap_or(profile.max_storage_buffers);
        profile.max_shared_bytes = self.max_shared_bytes.unwrap_or(profile.max_shared_bytes);
        profile.bounds_checks |= self.bounds_checks;
        for (features, present) in [(&self.enable, true), (&self.disable, false)] {
            for feature in features {
                *match feature {
                    Feature::F16 => &mut profile.f16,
                    Feature::F64 => &mut profile.f64,
                    Feature::I64 => &mut profile.i64,
                    Feature::I64Atomics => &mut profile.i64_atomics,
                    Feature::Subgroups => &mut profile.subgroups,
                } = present;
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Positions(Vec<u32>);

fn parse_numbers(text: &str) -> Option<Vec<u32>> {
    text.split(',').map(|number| number.trim().parse().ok()).collect()
}

fn parse_positions(text: &str) -> Result<Positions, &'static str> {
    parse_numbers(text)
        .filter(|group| group.len() > 1)
        .map(Positions)
        .ok_or("expected two or more positions, as in 0,2")
}

/// Reads `X`, `X,Y` or `X,Y,Z`; a dimension that is left out is 1.
pub fn parse_dimensions(text: &str) -> Result<[u32; 3], &'static str> {
    let given = parse_numbers(text).filter(|given| given.len() <= 3 && !given.contains(&0));
    let given = given.ok_or("expected one to three positive numbers, as in 16,16")?;
    Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
}

fn parse_specialization(text: &str) -> Result<Specialization, &'static str> {
    let (name, value) = text.rsplit_once('=').ok_or("expected NAME=VALUE, as in n=1024")?;
    let value = parse_constant(value).ok_or("the value is no number, `true`, `false` or bytes:HEX")?;
    Ok(Specialization::new(name, value))
}

fn parse_constant(text: &str) -> Option<Constant> {
    if let Some(digits) = text.strip_prefix("bytes:") {
        let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        return (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>().map(Constant::Bytes);
    }
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().map(Constant::from);
    }
    // As an integer, -0 would lose its sign.
    let whole = text.parse().ok().filter(|_| text != "-0").map(Constant::Int);
    whole
        .or_else(|| text.parse::<f64>().ok().map(Constant::from))
        .or_else(|| text.parse::<bool>().ok().map(Constant::from))
}

/// Reads what follows `-O`.
pub fn parse_level(text: &str) -> Result<OptLevel, &'static str> {
    match text {
        "0" => Ok(OptLevel::O0),
        "2" => Ok(OptLevel::O2),
        _ => Err("the levels are -O0 and -O2"),
    }
}

fn parse_arch(text: &str) -> Result<u32, &'static str> {
    let number = text.strip_prefix("sm_").and_then(|number| number.parse().ok());
    number.filter(|number| (70..1000).contains(number)).ok_or("expected sm_70 or later, as in sm_90")
}

fn parse_vulkan(text: &str) -> Result<(u32, u32), &'static str> {
    let minor = text.strip_prefix("1.").and_then(|minor| minor.parse().ok());
    minor.filter(|minor| (1..=4).contains(minor)).map(|minor| (1, minor)).ok_or("expected 1.1, 1.2, 1.3 or 1.4")
}

fn parse_subgroup_size(text: &str) -> Result<u32, &'static str> {
    text.parse()
        .ok()
        .filter(|&lanes: &u32| lanes.is_power_of_two() && lanes <= 128)
        .ok_or("expected a power of two up to 128")
}
