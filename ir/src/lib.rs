//! Warpline's SSA IR: modules, builder, text form, verifier and analyses.
//!
//! A [`Module`] holds [`Function`]s and [`Global`]s. A function's [`Body`] is a graph of [`Block`]s with parameters,
//! joined by [`Edge`]s that carry arguments. Every instruction, block parameter and constant is one [`Inst`] row,
//! named by its [`Value`].

pub mod analysis;
#[allow(unsafe_code)]
mod arena;
mod body;
mod builder;
mod content;
mod convention;
mod diagnostic;
mod entities;
pub mod eval;
pub mod format;
pub mod formula;
mod function;
mod global;
mod inst;
mod interface;
pub mod intrinsic;
mod location;
mod module;
mod opcode;
pub mod rewrite;
mod role;
pub mod scratch;
pub mod ssa;
mod terms;
pub mod text;
mod texture;
mod types;
mod verify;
pub mod wide;

pub use body::{Body, EdgeData, SlotData, Unroll, Walk};
pub use builder::{Builder, Generator, Operand};
pub use convention::Convention;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
pub use diagnostic::{Diagnostic, Diagnostics, Note, Place, Severity};
pub use entities::{Block, Data, Edge, FuncId, GlobalId, Scope, Slot, Str, Value, Values, Var};
pub use function::{Dispatch, Function, Inline, Kernel, Layout, Linkage, Param, Passing};
pub use global::{Global, Init, Reloc};
pub use inst::{AtomicOp, Axis, Bits, Flags, FloatCond, Imm, Inst, IntCond, Mem, MemScope, Order, Scan};
pub use interface::{BuiltIn, Interface, Interpolation, Member, Output, Precision, Sampling, Stage, Varying};
pub use intrinsic::Intrinsic;
pub use location::{Loc, ScopeData};
pub use module::{Module, Symbol};
pub use opcode::{Op, Shape, Traits};
pub use role::{Binding, BindingKind, Override, OverrideKind, Role, TextureAccess, TextureKind};
pub use terms::{Expression, Operator, Term, Terms};
pub use texture::{Channel, Dimension, Level, TexelFormat, TextureMode, TextureOperation, TextureQuery, TextureType};
pub use types::{MatrixType, MatrixUse, Space, Type};
pub use verify::{Allow, verify, verify_body, verify_body_with, verify_with};
