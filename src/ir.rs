//! What a front end needs to build and read modules.

pub use warpline_ir::text::{parse, print, print_function};
pub use warpline_ir::verify;
pub use warpline_ir::{
    AtomicOp, Axis, Binding, BindingKind, Block, Body, Builder, Data, Edge, Flags, FloatCond, FuncId, Function,
    Generator, Global, GlobalId, Imm, Init, Inline, Inst, IntCond, Kernel, Layout, Linkage, Loc, Mem, MemScope, Module,
    Op, Operand, Order, Override, OverrideKind, Param, Reloc, Role, Scan, Scope, ScopeData, Slot, Space, Str, Symbol,
    Type, Unroll, Value, Var,
};
pub use warpline_passes::runtime::declare;

/// The function that the job `key` will define, declared under that same name if the module lacks it.
/// [`Hooks::resolve_deferred`](crate::Hooks::resolve_deferred) is asked for it when the module is linked.
pub fn defer(module: &mut Module, key: &str, params: &[Type], results: &[Type]) -> Result<FuncId, crate::Diagnostics> {
    let func = declare(module, key, params, results)?;
    if module[func].is_declaration() {
        module[func].deferred = Some(module[func].name());
    }
    Ok(func)
}
