//! What a [`Compiler`](crate::Compiler) is asked for.

use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::{SmSuffix, Target, TargetOptions};
use warpline_passes::convert::Specialization;
use warpline_passes::float_modes::FloatModes;
use warpline_passes::opt::OptLevel;
use warpline_passes::runtime::Forbid;

/// Which symbols others can see once the program is linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// A visible symbol keeps its name, linkage, address space and flags, used or not.
    #[default]
    External,
    /// Only kernels and the symbols in [`Options::keep`] stay visible.
    Internalize,
}

/// Everything that decides what a module compiles to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The format and the device.
    pub target: TargetOptions,
    /// How hard the optimiser works.
    pub level: OptLevel,
    /// Whether every float operation gets every fast-math flag.
    pub fast_math: bool,
    /// Contraction, flushing to zero and approximation, each alone.
    pub floats: FloatModes,
    /// The kernels to compile; all of them if this is empty.
    pub kernels: Vec<String>,
    /// Which symbols stay visible.
    pub policy: Policy,
    /// Symbols that stay, and stay visible, whatever the policy.
    pub keep: Vec<String>,
    /// Kernel arguments and globals that are fixed at compile time.
    pub specializations: Vec<Specialization>,
    /// WESL's features, each as `NAME` or `NAME=VALUE`. A feature is on unless its value is `false`. A value, which is
    /// a number, `true` or `false`, is also the constant `constants::NAME`.
    pub defines: Vec<String>,
    /// The folders of WESL's packages, each as `NAME=FOLDER`.
    pub packages: Vec<String>,
    /// What no kernel may reach once it is optimised.
    pub forbid: Forbid,
    /// The size of the default heap, which only a program that allocates has. The default is 8 MiB.
    pub heap_bytes: u32,
    /// The most deferred jobs in one build, so that an endless chain is an error. The default is 100,000.
    pub max_deferred_jobs: u32,
}

impl Options {
    /// Optimised code for the target's baseline profile.
    pub fn new(target: Target) -> Self {
        Self {
            target: TargetOptions::new(target),
            level: OptLevel::O2,
            fast_math: false,
            floats: FloatModes::default(),
            kernels: Vec::new(),
            policy: Policy::External,
            keep: Vec::new(),
            specializations: Vec::new(),
            defines: Vec::new(),
            packages: Vec::new(),
            forbid: Forbid::default(),
            heap_bytes: 8 << 20,
            max_deferred_jobs: 100_000,
        }
    }

    /// Optimised code for an open device.
    #[cfg(feature = "interp")]
    pub fn for_device(device: &crate::run::Device) -> Self {
        Self { target: device.target_options(), ..Self::new(device.kind().target()) }
    }

    /// Refuses what no device can be. Every build starts with this; a front end may ask sooner.
    pub fn check(&self) -> Result<(), Diagnostics> {
        let profile = &self.target.profile;
        let cause = if !(70..1000).contains(&profile.sm) {
            format!("`sm` is {}, and must be from 70 (sm_70) to 999", profile.sm)
        } else if profile.sm_suffix == Some(SmSuffix::Architecture) && profile.sm < 90 {
            "`sm` can end in `a` only from sm_90".into()
        } else if profile.sm_suffix == Some(SmSuffix::Family) && profile.sm < 100 {
            "`sm` can end in `f` only from sm_100".into()
        } else if profile.ptx_version.is_some_and(|(major, minor)| major > 99 || minor > 9) {
            "`ptx_version` must be a version of PTX, as in 8.7".into()
        } else if !((1, 1)..=(1, 4)).contains(&profile.vulkan) {
            "`vulkan` must be from 1.1 to 1.4".into()
        } else if profile.subgroup_size.is_some_and(|lanes| !lanes.is_power_of_two() || lanes > 128) {
            "`subgroup_size` must be a power of two up to 128".into()
        } else if self.target.workgroup_size.is_some_and(|size| size.contains(&0)) {
            "`workgroup_size` must be at least 1 in each dimension".into()
        } else if let Some(define) = self.defines.iter().find(|define| !is_define(define)) {
            format!("the define `{define}` must be a name, perhaps with `=` and a number, `true` or `false`")
        } else if let Some(package) = self.packages.iter().find(|package| !package.contains('=')) {
            format!("the package `{package}` must be given as NAME=FOLDER")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(format!("invalid options: {cause}")).into())
    }

    /// Whether the code leaves to WGSL all that WGSL does by itself.
    pub(crate) fn is_small_wgsl(&self) -> bool {
        self.target.target == Target::Wgsl && self.level == OptLevel::Os
    }

    /// What the back end is told.
    pub(crate) fn for_back_end(&self) -> TargetOptions {
        let mut target = self.target.clone();
        target.optimize &= self.level != OptLevel::O0;
        target.for_size |= self.level == OptLevel::Os;
        target
    }
}

fn is_define(define: &str) -> bool {
    let (name, value) = define.split_once('=').unwrap_or((define, "true"));
    let is_number = value.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
        && value.chars().all(|c| c.is_ascii_alphanumeric() || ".+-".contains(c));
    !name.is_empty()
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        && (is_number || matches!(value, "true" | "false"))
}
