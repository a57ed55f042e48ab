//! What a front end needs to build and read modules.

pub use warpline_ir::text::{parse, print, print_function};
pub use warpline_ir::verify;
pub use warpline_ir::{
    AtomicOp, Axis, Block, Body, Builder, Data, Dispatch, Edge, EdgeData, Flags, FloatCond, FuncId, Function,
    Generator, Global, GlobalId, Imm, Init, Inline, Inst, IntCond, Intrinsic, Kernel, Layout, Linkage, Loc, Mem,
    MemScope, Module, Op, Operand, Order, Param, Passing, Reloc, Scan, Scope, ScopeData, Slot, Space, Str, Symbol,
    Type, Unroll, Value, Values, Var, Walk,
};
pub use warpline_ir::{
    Binding, BindingKind, BuiltIn, Channel, Dimension, Expression, Interface, Interpolation, Level, Member, Operator,
    Output, Override, OverrideKind, Precision, Role, Sampling, Stage, Term, Terms, TexelFormat, TextureAccess,
    TextureKind, TextureMode, TextureOperation, TextureQuery, TextureType, Varying,
};
pub use warpline_passes::runtime::declare;

use crate::Diagnostics;

/// Verifies `other`, and links all of it into `module`. A hook can thus supply code as text. The handles of `module`
/// stay good, but after an error from the linker it is of no further use.
///
/// ```
/// use warpline::{Source, ir};
///
/// let mut module = ir::parse("main.wir", "wir 1\ndeclare func @one() -> i32")?;
/// let one = Source::new("one.wir", "wir 1\nfunc @one() -> i32 {\n  return 1\n}");
/// ir::link(&mut module, one.parse()?)?;
/// assert!(module.function_ids().all(|func| !module[func].is_declaration()));
/// # Ok::<(), warpline::Diagnostics>(())
/// ```
pub fn link(module: &mut Module, other: Module) -> Result<(), Diagnostics> {
    verify(&other)?;
    warpline_passes::link::merge(module, other).map(drop)
}

/// The function that the job `key` will define, declared under that same name if the module lacks it.
/// [`Hooks::resolve_deferred`](crate::Hooks::resolve_deferred) is asked for it when the module is linked.
pub fn defer(module: &mut Module, key: &str, params: &[Type], results: &[Type]) -> Result<FuncId, Diagnostics> {
    let func = declare(module, key, params, results)?;
    if module[func].is_declaration() {
        module[func].deferred = Some(module[func].name());
    }
    Ok(func)
}
