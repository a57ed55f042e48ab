//! Watching a build: dumps, timings and remarks.

use warpline_ir::{Body, Diagnostic, FuncId, Module};

/// A step of the pipeline. A build skips those that it does not need, and may repeat some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// One input was parsed.
    Parse,
    /// One input was verified.
    Verify,
    /// Inputs, deferred jobs and libraries were linked.
    Link,
    /// The module was optimised, and its coroutines split.
    Optimize,
    /// `raise`, `alloc` and `free` were lowered.
    Runtime,
    /// Kernels were converted: the module is ready for a back end.
    Convert,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: &[Stage] = &[Self::Parse, Self::Verify, Self::Link, Self::Optimize, Self::Runtime, Self::Convert];

    /// The name on the command line.
    pub const fn name(self) -> &'static str {
        ["parse", "verify", "link", "optimize", "runtime", "convert"][self as usize]
    }
}

/// Is shown a build's progress, and cannot change its result. A cache hit shows nothing.
pub trait Observer {
    /// A stage has ended.
    fn after_stage(&mut self, _stage: Stage, _module: &Module) {}

    /// A pass of the optimiser has run on one function. The module lacks that function's body meanwhile.
    /// Passes and their names may change in any release.
    fn after_pass(&mut self, _pass: &'static str, _module: &Module, _func: FuncId, _body: &Body) {}

    /// Whether the optimiser should take the time to explain its decisions.
    fn wants_remarks(&self) -> bool {
        false
    }

    /// One such decision.
    fn remark(&mut self, _remark: Diagnostic) {}
}
