//! What a front end needs to build and read modules.

pub use crate::pending::{parse, print, print_function, verify};
pub use warpline_ir::{
    AtomicOp, Axis, Block, Body, Builder, Data, Edge, Flags, FloatCond, FuncId, Function, Global, GlobalId, Imm, Init,
    Inline, Inst, IntCond, Kernel, Layout, Linkage, Loc, Mem, MemScope, Module, Op, Operand, Order, Param, Reloc, Scan,
    Scope, ScopeData, Slot, Space, Str, Symbol, Type, Unroll, Value, Var,
};
