//! One function's code.
//!
//! A scalar, a vector, a matrix or a small struct is a list of IR values. A value with an array in it lies in memory
//! that nothing changes while the value is in scope.

mod constants;
mod expressions;
mod functions;
mod kernels;
mod memory;
mod statements;
mod threads;

pub use constants::{evaluate, fix_override};
pub use functions::function;
pub use kernels::kernel;

use super::Outcome;
use super::program::Program;
use super::types::Ty;
use crate::shader::Lanes;
use naga::proc::TypeResolution;
use naga::valid::FunctionInfo;
use naga::{Expression, GlobalVariable, Handle, Override, Span, TypeInner};
use rustc_hash::FxHashMap;
use warpline_ir::{Builder, Diagnostic, Function, Place, Value, Var};

type Expr = Handle<Expression>;

/// What an expression yields.
#[derive(Clone)]
enum Val {
    Scalars(Lanes),
    /// A pointer, or a value that is kept in memory.
    Memory(Address),
    /// A pointer to a local variable whose scalars are consecutive variables of the IR.
    Variables(Var),
}

#[derive(Clone, Copy)]
struct Address {
    pointer: Value,
    offset: u32,
    /// For what ends in a run-time array, the bytes from `pointer` to the end of the buffer.
    room: Value,
}

impl Address {
    fn new(pointer: Value) -> Self {
        Self { pointer, offset: 0, room: Value::NONE }
    }

    fn advanced(self, bytes: u32) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

impl From<Value> for Val {
    fn from(value: Value) -> Self {
        Self::Scalars(smallvec::smallvec![value])
    }
}

struct Translator<'a, 'p> {
    program: &'a mut Program<'p>,
    b: Builder<'a>,
    /// The function whose expressions are meant; `None` while they are the module's.
    function: Option<(&'p naga::Function, &'p FunctionInfo)>,
    values: Vec<Option<Val>>,
    arguments: Vec<Val>,
    locals: Vec<Val>,
    globals: FxHashMap<Handle<GlobalVariable>, Address>,
    overrides: FxHashMap<Handle<Override>, Value>,
    /// Whether each override that is met gets fixed at its default.
    fixes_overrides: bool,
    /// Where a result that is kept in memory goes.
    result: Option<Address>,
    exits: statements::Exits,
}

impl<'a, 'p> Translator<'a, 'p> {
    /// Starts the body of `target`, which has its parameters.
    fn new(
        program: &'a mut Program<'p>,
        target: &'a mut Function,
        function: Option<(&'p naga::Function, &'p FunctionInfo)>,
    ) -> Self {
        Self {
            program,
            b: Builder::define(target),
            function,
            values: vec![None; function.map_or(0, |(function, _)| function.expressions.len())],
            arguments: Vec::new(),
            locals: Vec::new(),
            globals: FxHashMap::default(),
            overrides: FxHashMap::default(),
            fixes_overrides: false,
            result: None,
            exits: statements::Exits::default(),
        }
    }

    /// An expression's value. One that no statement has evaluated is a constant, an argument or a variable's address.
    fn value(&mut self, expr: Expr) -> Outcome<Val> {
        match self.function.and_then(|_| self.values[expr.index()].clone()) {
            Some(known) => Ok(known),
            None => self.expression(expr),
        }
    }

    fn lanes(&mut self, expr: Expr) -> Outcome<Lanes> {
        match self.value(expr)? {
            Val::Scalars(lanes) if !lanes.is_empty() => Ok(lanes),
            _ => Err(self.unsupported("this operand")),
        }
    }

    fn scalar(&mut self, expr: Expr) -> Outcome<Value> {
        Ok(self.lanes(expr)?[0])
    }

    fn address(&mut self, expr: Expr) -> Outcome<Address> {
        match self.value(expr)? {
            Val::Memory(address) => Ok(address),
            _ => Err(self.unsupported("this operation on a local variable")),
        }
    }

    fn define(&mut self, expr: Expr, value: Val) {
        self.values[expr.index()] = Some(value);
    }

    fn resolution(&self, expr: Expr) -> &'p TypeResolution {
        let info = self.program.info;
        self.function.map_or_else(|| &info[expr], |(_, info)| &info[expr].ty)
    }

    fn inner(&self, expr: Expr) -> &'p TypeInner {
        self.resolution(expr).inner_with(&self.program.source.types)
    }

    /// An expression's type; for a pointer, that of what it points to.
    fn ty(&self, expr: Expr) -> Ty {
        match (self.resolution(expr), pointee(self.program, self.inner(expr))) {
            (_, Some(pointee)) => pointee,
            (&TypeResolution::Handle(handle), _) => self.program.types.of(handle),
            (TypeResolution::Value(inner), _) => Ty::simple(inner),
        }
    }

    fn locate(&mut self, span: Span) {
        self.b.loc = self.program.places.loc(span).unwrap_or(self.b.loc);
    }

    fn error(&self, message: String, help: &str) -> Box<Diagnostic> {
        let place = Place::new(self.program.places.file, self.b.loc.line, self.b.loc.column);
        Diagnostic::error(message).at(place).help(help).into()
    }

    fn unsupported(&self, what: &str) -> Box<Diagnostic> {
        let help = "keep to buffers and the built-in functions of compute shaders, or choose another entry point";
        self.error(format!("Warpline does not support {what}"), help)
    }
}

fn pointee(program: &Program, inner: &TypeInner) -> Option<Ty> {
    match *inner {
        TypeInner::Pointer { base, .. } => Some(program.types.of(base)),
        TypeInner::ValuePointer { size, scalar, .. } => Some(Ty::vector(scalar, size.map_or(1, |size| size as u32))),
        _ => None,
    }
}
