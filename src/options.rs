//! What a [`Compiler`](crate::Compiler) is asked for.

use warpline_lower::{Target, TargetOptions};
use warpline_passes::convert::Specialization;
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
    /// The kernels to compile; all of them if this is empty.
    pub kernels: Vec<String>,
    /// Which symbols stay visible.
    pub policy: Policy,
    /// Symbols that stay, and stay visible, whatever the policy.
    pub keep: Vec<String>,
    /// Kernel arguments and globals that are fixed at compile time.
    pub specializations: Vec<Specialization>,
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
            kernels: Vec::new(),
            policy: Policy::External,
            keep: Vec::new(),
            specializations: Vec::new(),
            forbid: Forbid::default(),
            heap_bytes: 8 << 20,
            max_deferred_jobs: 100_000,
        }
    }
}
