//! What a [`Compiler`](crate::Compiler) is asked for.

use warpline_lower::{Target, TargetOptions};
use warpline_passes::opt::OptLevel;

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
        }
    }
}
