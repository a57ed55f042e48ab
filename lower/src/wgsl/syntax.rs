//! The syntax tree of one function.

use super::text::Global;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};
use warpline_ir::{Loc, PrimaryMap, Type, entity_impl};

/// An expression. Several users may share one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Expr(u32);
entity_impl!(Expr, "expr");

/// A name within a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Local(u32);
entity_impl!(Local, "local");

/// A scalar or a vector, with the sign that the IR leaves to each operation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty {
    pub ir: Type,
    pub is_signed: bool,
}

impl Ty {
    /// Also stands for each array and struct, whose types are never asked for.
    pub const VOID: Self = Self { ir: Type::VOID, is_signed: false };
    pub const BOOL: Self = Self { ir: Type::I1, is_signed: false };
    pub const U32: Self = Self { ir: Type::I32, is_signed: false };
    pub const F32: Self = Self { ir: Type::F32, is_signed: false };

    pub fn new(ir: Type, is_signed: bool) -> Self {
        Self { ir, is_signed: is_signed && has_sign(ir) }
    }

    pub fn lane(self) -> Self {
        Self { ir: self.ir.lane(), ..self }
    }

    pub fn with_lanes(self, lanes: u32) -> Self {
        Self { ir: self.ir.lane().with_lanes(lanes).unwrap_or(self.ir), ..self }
    }
}

impl From<Type> for Ty {
    fn from(ir: Type) -> Self {
        Self { ir, is_signed: false }
    }
}

/// Whether WGSL has a signed and an unsigned form of this type.
pub fn has_sign(ty: Type) -> bool {
    matches!(ty.lane(), Type::I32 | Type::I64)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Not,
    Complement,
    AddressOf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    GreaterEqual,
    Greater,
    LessEqual,
}

impl Binary {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", ">=", ">", "<="][self as usize]
    }

    /// For a comparison, the one with the opposite result on integers.
    pub fn inverse(self) -> Option<Self> {
        use Binary::*;
        let position = (self as usize).checked_sub(Equal as usize)?;
        Some([NotEqual, Equal, GreaterEqual, Less, LessEqual, Greater][position])
    }

    pub fn is_comparison(self) -> bool {
        self.inverse().is_some()
    }

    pub fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Multiply | Self::And | Self::Or | Self::Xor)
    }
}

/// What keeps a call in its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    /// It needs the same threads to execute it, so it stays between the same branches.
    Convergent,
    /// It changes or orders memory.
    Memory,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind<'a> {
    /// These bits in every lane.
    Literal(u64),
    Local(Local),
    Global(Global),
    Unary(Unary),
    Binary(Binary),
    /// A built-in function.
    Call(&'static str, Effect),
    /// A conversion, or a vector of the operands.
    Construct,
    Bitcast,
    /// A struct, of which the first operand is the name.
    Apply,
    Index,
    Member(&'a str),
    /// As many of these lanes as the type has.
    Swizzle([u8; 4]),
}

#[derive(Clone)]
pub struct ExprData<'a> {
    pub kind: Kind<'a>,
    pub ty: Ty,
    pub operands: SmallVec<[Expr; 4]>,
    /// Whether WGSL evaluates it when the shader or the pipeline is made.
    pub is_constant: bool,
    pub loc: Loc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LocalKind {
    Parameter,
    /// It is set once, and used only in the rest of that list.
    Value,
    /// It is only ever set as a whole.
    Variable,
    /// It is stored to in parts. An array has its length.
    Memory(Option<u32>),
}

pub struct LocalData<'a> {
    pub kind: LocalKind,
    /// For an array, the element.
    pub ty: Ty,
    /// What the source called it; empty if that is not known.
    pub name: &'a str,
    /// The expression that names it.
    pub expr: Expr,
}

pub type Stmts = Vec<Stmt>;

pub enum Stmt {
    Set(Local, Expr),
    /// With `is_mutable` a `var`, else a `let`.
    Declare {
        local: Local,
        value: Option<Expr>,
        is_mutable: bool,
    },
    Store {
        place: Expr,
        value: Expr,
    },
    /// Evaluates an expression, and drops any result.
    Evaluate(Expr),
    If {
        condition: Expr,
        arms: [Stmts; 2],
    },
    /// The cases' values, of which the default has none, and their statements.
    Switch {
        selector: Expr,
        values: Vec<Vec<u32>>,
        cases: Vec<Stmts>,
    },
    Loop(Box<Loop>),
    Break,
    Continue,
    Return(Option<Expr>),
    Discard,
}

/// A `loop`, a `while` or a `for`. Only the last step before printing makes the latter two.
#[derive(Default)]
pub struct Loop {
    pub start: Option<Stmt>,
    pub condition: Option<Expr>,
    pub step: Option<Stmt>,
    pub body: Stmts,
}

impl Stmt {
    pub fn repeat(body: Stmts) -> Self {
        Self::Loop(Box::new(Loop { body, ..Loop::default() }))
    }

    /// The expressions that it evaluates itself, before any list within it.
    pub fn exprs(&self) -> impl Iterator<Item = Expr> + use<> {
        let (first, second) = match *self {
            Self::Set(_, only) | Self::Evaluate(only) => (Some(only), None),
            Self::If { condition: only, .. } | Self::Switch { selector: only, .. } => (Some(only), None),
            Self::Declare { value, .. } | Self::Return(value) => (value, None),
            Self::Store { place, value } => (Some(place), Some(value)),
            Self::Loop(ref it) => (it.condition, None),
            Self::Break | Self::Continue | Self::Discard => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The statements in the parentheses of a `for`.
    pub fn header(&self) -> impl Iterator<Item = &Stmt> {
        let parts = if let Self::Loop(it) = self { [it.start.as_ref(), it.step.as_ref()] } else { [None; 2] };
        parts.into_iter().flatten()
    }

    /// The lists within it. The structuriser bounds how deeply they nest.
    pub fn lists(&self) -> &[Stmts] {
        match self {
            Self::If { arms, .. } => arms,
            Self::Switch { cases, .. } => cases,
            Self::Loop(it) => std::slice::from_ref(&it.body),
            _ => &[],
        }
    }

    pub fn lists_mut(&mut self) -> &mut [Stmts] {
        match self {
            Self::If { arms, .. } => arms,
            Self::Switch { cases, .. } => cases,
            Self::Loop(it) => std::slice::from_mut(&mut it.body),
            _ => &mut [],
        }
    }
}

/// The expressions and names that a function's statements refer to.
#[derive(Default)]
pub struct Tree<'a> {
    pub exprs: PrimaryMap<Expr, ExprData<'a>>,
    pub locals: PrimaryMap<Local, LocalData<'a>>,
    /// The source place of the expressions that are being added.
    pub loc: Loc,
}

impl<'a> Index<Expr> for Tree<'a> {
    type Output = ExprData<'a>;

    fn index(&self, expr: Expr) -> &Self::Output {
        &self.exprs[expr]
    }
}

impl IndexMut<Expr> for Tree<'_> {
    fn index_mut(&mut self, expr: Expr) -> &mut Self::Output {
        &mut self.exprs[expr]
    }
}

impl<'a> Tree<'a> {
    pub fn add(&mut self, kind: Kind<'a>, ty: Ty, operands: &[Expr]) -> Expr {
        let is_constant = match kind {
            Kind::Local(_) | Kind::Global(_) | Kind::Call(_, Effect::Convergent | Effect::Memory) => false,
            _ => operands.iter().all(|&operand| self[operand].is_constant),
        };
        self.exprs.push(ExprData { kind, ty, operands: SmallVec::from_slice(operands), is_constant, loc: self.loc })
    }

    pub fn add_local(&mut self, kind: LocalKind, ty: Ty, name: &'a str) -> Local {
        let expr = self.add(Kind::Local(self.locals.next_key()), ty, &[]);
        self.locals.push(LocalData { kind, ty, name, expr })
    }

    pub fn as_local(&self, expr: Expr) -> Option<Local> {
        if let Kind::Local(local) = self[expr].kind { Some(local) } else { None }
    }

    pub fn as_literal(&self, expr: Expr) -> Option<u64> {
        if let Kind::Literal(bits) = self[expr].kind { Some(bits) } else { None }
    }

    /// The opposite of a condition.
    pub fn not(&mut self, condition: Expr) -> Expr {
        let ExprData { kind, ty, ref operands, .. } = self[condition];
        match (kind, &operands[..]) {
            (Kind::Unary(Unary::Not), &[inner]) => inner,
            (Kind::Binary(operator), &[left, right])
                if let Some(inverse) = operator.inverse().filter(|_| !self[left].ty.ir.is_float()) =>
            {
                self.add(Kind::Binary(inverse), ty, &[left, right])
            }
            _ => self.add(Kind::Unary(Unary::Not), ty, &[condition]),
        }
    }

    /// Whether two expressions are spelt the same. Like the next, it recurses only as deeply as values are folded.
    pub fn are_same(&self, a: Expr, b: Expr) -> bool {
        let (a, b) = (&self[a], &self[b]);
        (a.kind, a.ty, a.operands.len()) == (b.kind, b.ty, b.operands.len())
            && a.operands.iter().zip(&b.operands).all(|(&a, &b)| self.are_same(a, b))
    }

    pub fn for_each_local(&self, expr: Expr, visit: &mut impl FnMut(Local)) {
        match self[expr].kind {
            Kind::Local(local) => visit(local),
            _ => self[expr].operands.iter().for_each(|&operand| self.for_each_local(operand, visit)),
        }
    }

    /// Visits each local that a statement itself sets or uses.
    pub fn for_each_mention(&self, stmt: &Stmt, visit: &mut impl FnMut(Local)) {
        stmt.exprs().for_each(|expr| self.for_each_local(expr, visit));
        if let Stmt::Set(local, _) | Stmt::Declare { local, .. } = *stmt {
            visit(local);
        }
    }
}
