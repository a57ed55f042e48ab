//! Watching a build: dumps, timings and remarks.

use super::{Pass, Unit};
use std::time::Duration;
use warpline_ir::{Body, Diagnostic, FuncId, Module};

/// A part of the pipeline that many passes make up. A build skips those that it does not need, and may repeat some.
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

    /// A pass has run on the ordinary body of one function, which the module lacks meanwhile.
    /// Passes and their names may change in any release.
    fn after_pass(&mut self, _pass: &'static str, _module: &Module, _func: FuncId, _body: &Body) {}

    /// Any pass has run, on whatever it works on: the module, a function, a shader or the target's code.
    fn snapshot(&mut self, _snapshot: &Snapshot) {}

    /// Whether to time each pass, for [`Snapshot::time`]. It needs a clock, which WebAssembly lacks.
    fn wants_timings(&self) -> bool {
        false
    }

    /// Whether the optimiser should take the time to explain its decisions.
    fn wants_remarks(&self) -> bool {
        false
    }

    /// One such decision.
    fn remark(&mut self, _remark: Diagnostic) {}
}

/// What a pass has just left.
pub struct Snapshot<'a> {
    pub(super) pass: Pass,
    pub(super) time: Option<Duration>,
    pub(super) unit: &'a dyn Unit,
}

impl Snapshot<'_> {
    /// The pass.
    pub fn pass(&self) -> Pass {
        self.pass
    }

    /// How long it took, if the observer [wants timings](Observer::wants_timings).
    pub fn time(&self) -> Option<Duration> {
        self.time
    }

    /// What it worked on, as text. The text is for people, and may show forms that the parser does not read.
    pub fn text(&self) -> String {
        self.unit.print()
    }

    /// The program as it now stands, as an ordinary module that the interpreter can run; `None` after a writer.
    /// Other kernels that are being compiled meanwhile may lack their bodies.
    pub fn to_module(&self) -> Option<Module> {
        self.unit.to_module()
    }
}
