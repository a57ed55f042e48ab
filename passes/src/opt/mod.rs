//! The optimiser.

use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Diagnostic, Diagnostics, FuncId, Module, Value};

/// How hard the optimiser works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OptLevel {
    /// Only the inlining, folding and promotion to registers that targets need.
    O0,
    /// Everything.
    #[default]
    O2,
}

/// Is shown a function after each pass, with the pass's name. The module lacks that function's body meanwhile.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, &Module, FuncId, &Body);

/// What the optimiser may do.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How hard it works.
    pub level: OptLevel,
    /// Whether every float operation gets every fast-math flag.
    pub fast_math: bool,
    /// Whether to explain its decisions.
    pub remarks: bool,
}

/// What the optimiser has to tell.
#[derive(Debug, Default)]
pub struct Report {
    /// Its decisions, if the settings ask for them.
    pub remarks: Vec<Diagnostic>,
    /// Each coroutine's name and the size of its frame.
    pub coroutines: Vec<(String, u32)>,
}

/// Optimises a linked module, callees first, and splits its coroutines. No vector is left in it but in the
/// signatures of kernels. Functions that nothing uses any more stay, for the linker to drop.
pub fn optimize(
    _module: &mut Module,
    _settings: &Settings,
    _observer: Option<Observer>,
) -> Result<Report, Diagnostics> {
    Ok(Report::default())
}

/// Optimises one body again, after a back end has inlined into it: promotes slots, folds and cleans up.
pub fn optimize_body(_module: &Module, _func: FuncId, _body: &mut Body, _level: OptLevel, _scratch: &Bump) {}

/// Folds, numbers values and removes dead code. It never copies a block, and brings in no new type, nor any opcode
/// beyond plain integer arithmetic, so a legal body stays legal.
pub fn tidy(_module: &Module, _body: &mut Body, _scratch: &Bump) {}

/// Replaces a `call` or `tail_call` with a copy of `callee`'s body. It may leave aliases. To inline many calls of
/// one block in linear time, start with the last.
pub fn inline_call(_module: &Module, _body: &mut Body, _call: Value, _callee: FuncId, _scratch: &Bump) {}
