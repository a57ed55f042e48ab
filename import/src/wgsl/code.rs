//! A shader that has been checked: its globals and functions, and their typed instructions.
//!
//! Conversions and loads are explicit, constants are folded, and control flow is still marked as in the syntax.

use super::constants::{Constant, Constants};
use super::error::Position;
use super::syntax::{Mark, Unary};
use super::types::{Memory, Space, Ty, Types};
use crate::shader::builtins::Math;
use crate::shader::builtins::operators::{Binary, Relation};
use crate::shader::threads;
use std::ops::Range;
use warpline_ir::{AtomicOp, Axis, BuiltIn, EntityRef, Interpolation, Precision, PrimaryMap, Sampling, Scan, Stage};
use warpline_ir::{TextureMode, TextureQuery, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(u32);
entity_impl!(InstId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId);

/// Each global and function follows those that it uses.
#[derive(Default)]
pub struct Shader<'a> {
    pub types: Types<'a>,
    pub constants: Constants,
    pub code: Code,
    pub globals: PrimaryMap<GlobalId, Global<'a>>,
    pub functions: PrimaryMap<FunctionId, Function<'a>>,
    /// The arrays and structs that `const` has named.
    pub table_names: rustc_hash::FxHashMap<Constant, &'a str>,
}

#[derive(Default)]
pub struct Code {
    pub insts: Vec<Inst>,
    operands: Vec<InstId>,
}

#[derive(Clone, Copy)]
pub struct Inst {
    pub op: Op,
    /// That of its value; for a reference or a pointer, that of what it leads to.
    pub ty: Ty,
    /// For a reference or a pointer.
    pub memory: Option<Memory>,
    pub at: Position,
    /// Where its operands end. They start where those of the instruction before end.
    operands_end: u32,
}

#[derive(Clone, Copy)]
pub enum Op {
    Constant(Constant),
    /// A variable's address, a handle, or an override's value.
    Global(GlobalId),
    Parameter(u32),
    /// A variable, with its first value if it is not zero.
    Local {
        /// Whether it is indexed at run time or passed by pointer.
        needs_address: bool,
    },
    Load,
    Store,
    /// A member or an element: a reference to it if the operand is a reference, and else its value.
    Part(u32),
    /// The same, at an index that is computed.
    Element,
    Swizzle([u8; 4]),
    /// A composite of its parts, or a vector or a matrix of all their lanes.
    Compose,
    Splat,
    Convert,
    Bitcast,
    Unary(Unary),
    Binary(Binary),
    Math(Math),
    /// The second operand if the third is true, and else the first.
    Select,
    Relation(Relation),
    Builtin(Builtin),
    /// With its operands in the order of the IR's instruction.
    Texture(warpline_ir::Op, TextureMode),
    Call(FunctionId),
    /// States that the next instruction must be in uniform control flow.
    RequireUniform,
    /// Skips to the matching `Logical` if its operand decides the result of `&&` or `||`.
    ShortCircuit(Binary),
    /// With the right operand.
    Logical,
    Nothing,
    If,
    Else,
    Loop,
    BreakUnless,
    Continuing,
    BreakIf,
    Switch,
    /// With the numbers that choose it.
    Case {
        is_default: bool,
    },
    End {
        /// Whether all that enter the statement go on to the next.
        reconverges: bool,
    },
    Break,
    Continue,
    Return,
    Discard,
}

/// A built-in function that no constant expression may call.
#[derive(Clone, Copy, PartialEq)]
pub enum Builtin {
    /// Of an array, or of a buffer.
    Length,
    /// Of a buffer at an offset, perhaps with a size.
    View,
    /// With no axis, the sum of both magnitudes.
    Derivative(Option<Axis>, Precision),
    AtomicLoad,
    AtomicStore,
    /// The operation is that for unsigned integers.
    Atomic(AtomicOp),
    CompareExchange,
    Barrier {
        is_shared_only: bool,
    },
    SubgroupBarrier,
    UniformLoad,
    Ballot,
    Elect,
    Vote(warpline_ir::Op),
    /// The operation is that for unsigned integers.
    Reduce(AtomicOp, Scan),
    Gather(Gather),
    /// The width stands for the size along every axis.
    Query(TextureQuery),
}

/// Which lane of the subgroup a value comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Gather {
    First,
    Broadcast,
    Shuffle,
    Xor,
    Up,
    Down,
    QuadBroadcast,
    /// With the bits of the lane's number that are flipped.
    QuadSwap(u8),
}

pub struct Global<'a> {
    pub name: &'a str,
    pub at: Position,
    pub ty: Ty,
    pub initial: Option<InstId>,
    pub kind: GlobalKind,
}

#[derive(Clone, Copy)]
pub enum GlobalKind {
    Variable { memory: Memory, binding: Option<(u32, u32)>, is_volatile: bool },
    Override(Override),
}

#[derive(Clone, Copy)]
pub struct Override {
    pub id: Option<u16>,
    /// What the caller has fixed it at.
    pub fixed: Option<Constant>,
    /// An instruction that reads it, which the arrays of this length share.
    pub value: InstId,
    /// Whether an expression outside function bodies reads it.
    pub is_read_at_module_scope: bool,
}

/// How memory is used.
#[derive(Clone, Copy, Default)]
pub struct Accesses {
    pub reads: bool,
    pub writes: bool,
    /// For a buffer, the size of the largest type that it is viewed as.
    pub viewed_bytes: u32,
}

impl Accesses {
    pub const READ: Self = Self { reads: true, writes: false, viewed_bytes: 0 };
    pub const WRITE: Self = Self { reads: false, writes: true, viewed_bytes: 0 };
}

#[derive(Default)]
pub struct Function<'a> {
    pub name: &'a str,
    pub at: Position,
    pub is_in_first_file: bool,
    pub mark: Option<Mark>,
    pub must_use: bool,
    pub parameters: Vec<Parameter<'a>>,
    pub result: Ty,
    pub result_io: Io,
    /// The first instructions are its parameters.
    pub code: Range<usize>,
    /// All that it or its callees so much as name, in order.
    pub globals: Vec<(GlobalId, Accesses)>,
    /// Only those that it calls itself.
    pub callees: Vec<FunctionId>,
    /// For each stage, something in it or in a callee that the stage cannot do.
    pub unfit_for: [Option<Position>; 3],
    /// Whether it or a callee has [`Op::RequireUniform`].
    pub requires_uniformity: bool,
    pub stage: Option<Stage>,
    pub workgroup_size: Option<[InstId; 3]>,
    pub has_subgroup_size: bool,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub ty: Ty,
    pub io: Io,
    /// For a pointer.
    pub accesses: Accesses,
}

/// The attributes that make something an input or an output of a stage.
#[derive(Clone, Copy, Default)]
pub struct Io {
    pub at: Position,
    pub built_in: Option<BuiltInValue>,
    pub location: Option<u32>,
    pub blend_source: Option<u8>,
    pub interpolation: Option<(Interpolation, Sampling)>,
    pub is_invariant: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltInValue {
    Varying(BuiltIn),
    Thread(threads::Position),
    GlobalIndex,
    WorkgroupIndex,
}

impl Io {
    pub fn is_given(&self) -> bool {
        self.built_in.is_some() || self.location.is_some()
    }
}

impl Global<'_> {
    pub fn space(&self) -> Option<Space> {
        if let GlobalKind::Variable { memory, .. } = self.kind { Some(memory.space) } else { None }
    }
}

impl Code {
    pub fn push(&mut self, op: Op, ty: Ty, memory: Option<Memory>, operands: &[InstId], at: Position) -> InstId {
        self.operands.extend_from_slice(operands);
        self.insts.push(Inst { op, ty, memory, at, operands_end: self.operands.len() as u32 });
        InstId::new(self.insts.len() - 1)
    }

    pub fn truncate(&mut self, length: usize) {
        self.insts.truncate(length);
        self.operands.truncate(self.insts.last().map_or(0, |last| last.operands_end as usize));
    }

    pub fn operands(&self, inst: InstId) -> &[InstId] {
        let start = inst.index().checked_sub(1).map_or(0, |before| self.insts[before].operands_end);
        &self.operands[start as usize..self[inst].operands_end as usize]
    }

    /// The variable or the parameter that a reference or a pointer leads into.
    pub fn root(&self, mut inst: InstId) -> InstId {
        while matches!(self[inst].op, Op::Part(_) | Op::Element | Op::Builtin(Builtin::View)) {
            inst = self.operands(inst)[0];
        }
        inst
    }

    /// The instructions of an expression outside function bodies, in order. Those are trees, and so share none.
    pub fn expression(&self, root: InstId) -> Vec<InstId> {
        let (mut found, mut next) = (vec![root], 0);
        while let Some(&inst) = found.get(next) {
            found.extend(self.operands(inst));
            next += 1;
        }
        found.reverse();
        found
    }
}

impl std::ops::Index<InstId> for Code {
    type Output = Inst;

    fn index(&self, inst: InstId) -> &Inst {
        &self.insts[inst.index()]
    }
}

impl std::ops::IndexMut<InstId> for Code {
    fn index_mut(&mut self, inst: InstId) -> &mut Inst {
        &mut self.insts[inst.index()]
    }
}

/// Skips the instructions that nothing reaches, in a walk over a function.
#[derive(Default)]
pub struct DeadCode {
    /// How many statements have opened in them.
    depth: u32,
}

impl DeadCode {
    /// `is_reachable` says whether the instruction before leads to this one.
    pub fn skips(&mut self, op: Op, is_reachable: bool) -> bool {
        match op {
            _ if is_reachable => return false,
            Op::Else | Op::Case { .. } | Op::Continuing | Op::End { .. } if self.depth == 0 => return false,
            Op::If | Op::Loop | Op::Switch => self.depth += 1,
            Op::End { .. } => self.depth -= 1,
            _ => {}
        }
        true
    }
}
