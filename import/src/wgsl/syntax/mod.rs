//! From text to nodes.
//!
//! A declaration is a run of nodes in postfix order: operands come before what takes them, and control flow is marked
//! as in WebAssembly. So only the parser recurses, and every later step is a loop.

mod attributes;
mod conditions;
mod declarations;
mod expressions;
mod lexer;
mod numbers;
mod parser;
mod statements;
mod words;

pub use words::{Symbol, Symbols};

use super::constants::Constant;
use super::error::{File, Position};
use super::types::Scalar;
use crate::shader::builtins::operators::Binary;
use rustc_hash::FxHashMap;
use std::ops::Range;
use warpline_ir::{PrimaryMap, Stage, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeclarationId(u32);
entity_impl!(DeclarationId);

/// All the files that have been parsed.
#[derive(Default)]
pub struct Syntax<'a> {
    pub files: Vec<File<'a>>,
    /// For each file.
    pub scopes: Vec<ModuleScope>,
    pub symbols: Symbols<'a>,
    pub nodes: Vec<Node>,
    pub declarations: PrimaryMap<DeclarationId, Declaration>,
    /// The scalars of constants, starting with the literals.
    pub numbers: Vec<u64>,
    /// WESL's qualified names.
    pub paths: Vec<Vec<Symbol>>,
    pub extensions: Extensions,
    /// Whether the first file has turned off the uniformity rule for derivatives.
    allows_derivatives: bool,
}

/// What one file declares and imports.
#[derive(Default)]
pub struct ModuleScope {
    pub declarations: Range<u32>,
    pub declared: FxHashMap<Symbol, DeclarationId>,
    /// Each with the index of its path.
    pub imported: FxHashMap<Symbol, u32>,
}

/// The extensions that must be enabled before they are used.
#[derive(Clone, Copy, Default)]
pub struct Extensions {
    pub f16: bool,
    pub clip_distances: bool,
    pub dual_source_blending: bool,
    pub primitive_index: bool,
    pub atomic_vectors: bool,
}

#[derive(Clone)]
pub struct Declaration {
    /// An assertion has none.
    pub name: Option<Symbol>,
    pub at: Position,
    pub file: u32,
    pub nodes: Range<usize>,
    pub mark: Option<Mark>,
}

/// A comment by which WGSL links.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Import,
    Export,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub kind: Kind,
    pub at: Position,
}

/// What a node is. A count is that of the operands before it.
#[derive(Clone, Copy)]
pub enum Kind {
    Literal(Scalar, Constant),
    /// A function's parameters and local declarations are numbered in order.
    Local(u32),
    /// Any other name. Once names are resolved, it is one that WGSL predeclares.
    Name(Symbol),
    /// A qualified name, until names are resolved.
    Path(u32),
    Global(DeclarationId),
    /// What it applies to comes before its arguments, as for a call.
    Template(u32),
    Call(Call),
    Member(Symbol),
    /// Between what is indexed and the index.
    Subscript,
    Index,
    Unary(Unary),
    AddressOf,
    Dereference,
    Binary(Binary),
    /// Between the operands of `&&` or `||`.
    ShortCircuit(Binary),
    /// After them.
    Logical(Binary),

    /// After the left side of an assignment.
    Target,
    /// The value that the target has now, for a compound assignment.
    Reload,
    /// Adds one to that value, or subtracts one.
    Increment(Binary),
    Assign,
    /// `_ = `.
    Ignore,
    Assert,
    If,
    Else,
    Loop,
    /// The condition of a `for` or a `while`.
    BreakUnless,
    Continuing,
    BreakIf,
    Switch,
    Case {
        count: u32,
        is_default: bool,
    },
    /// Of an `if`, a loop or a `switch`.
    End,
    Break,
    Continue,
    Return {
        has_value: bool,
    },
    Discard,

    /// It belongs to the next node that declares something.
    Attribute(Attribute),
    Let(Parts),
    Const(Parts),
    Override(Parts),
    Var(Parts),
    Alias,
    Field(Symbol),
    Struct,
    Function,
    Parameter(Symbol),
    Result,
    Body,
    EndOfFunction,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub count: u32,
    pub is_statement: bool,
    /// Whether a diagnostic filter lets a derivative here be in non-uniform control flow.
    pub allows_derivatives: bool,
}

/// Which operands the declaration of a value or a variable has, in this order.
#[derive(Clone, Copy)]
pub struct Parts {
    pub name: Symbol,
    /// The address space and the access mode.
    pub qualifiers: u8,
    pub has_type: bool,
    pub has_value: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy)]
pub enum Attribute {
    /// One with a number as its operand.
    Number(Numeric),
    BuiltIn(Symbol),
    Interpolate(warpline_ir::Interpolation, warpline_ir::Sampling),
    Invariant,
    MustUse,
    Stage(Stage),
    WorkgroupSize(u8),
    Volatile,
    Coherent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numeric {
    Align,
    Binding,
    BlendSource,
    Group,
    Id,
    Location,
    Size,
    SubgroupSize,
}

impl Numeric {
    pub const ALL: [(Self, &str); 8] = [
        (Self::Align, "align"),
        (Self::Binding, "binding"),
        (Self::BlendSource, "blend_src"),
        (Self::Group, "group"),
        (Self::Id, "id"),
        (Self::Location, "location"),
        (Self::Size, "size"),
        (Self::SubgroupSize, "subgroup_size"),
    ];
}

/// How an operator is written.
pub fn spelling(op: Binary) -> &'static str {
    ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">="][op as usize]
}
