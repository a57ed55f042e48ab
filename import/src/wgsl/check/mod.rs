//! From nodes to typed instructions, by WGSL's rules.
//!
//! The checker is a stack machine. Each node takes its operands from the stack and leaves its result there. A constant
//! gets an instruction only once something that is not constant takes it.

mod access;
mod attributes;
mod builtins;
mod constructors;
mod control;
mod entry_points;
mod functions;
mod globals;
mod operands;
mod operators;
mod overloads;
mod pointers;
mod predeclared;
mod statements;
mod textures;
mod types;

pub use entry_points::fields;

use super::code::{Function, FunctionId, GlobalId, InstId, Shader};
use super::constants::{Constant, Constants};
use super::error::{Outcome, Position, fail};
use super::syntax::{Declaration, DeclarationId, Kind, Node, Symbol, Syntax};
use super::types::{Member, Memory, Scalar, Space, Ty};
use attributes::Attributes;
use predeclared::{Callee, Generator};
use smallvec::SmallVec;
use warpline_ir::{EntityRef, SecondaryMap, TexelFormat, TextureAccess};

/// What an expression is.
#[derive(Clone, Copy, Default)]
struct Operand {
    form: Form,
    /// The type of a value, what a reference leads to, or the type that is named.
    ty: Ty,
    at: Position,
}

#[derive(Clone, Copy, Default)]
enum Form {
    Constant(Constant),
    /// A value that is known once overrides are.
    Override(InstId),
    Runtime(InstId),
    Reference(InstId),
    /// These lanes of a reference to a vector.
    Lanes(InstId, [u8; 4]),
    /// A variable or an override, which gets an instruction wherever it is named.
    Global(GlobalId),
    #[default]
    Type,
    Generator(Generator),
    Function(FunctionId),
    /// With its template argument as its type.
    Builtin(&'static Callee),
    Space(Space),
    Access(TextureAccess),
    Format(TexelFormat),
}

type Operands = SmallVec<[Operand; 4]>;

/// Gives the number that the caller has fixed an override at.
pub type Fixer<'f> = dyn FnMut(&str) -> Option<f64> + 'f;

struct Checker<'a, 's> {
    syntax: &'s Syntax<'a>,
    fix: &'s mut Fixer<'s>,
    shader: Shader<'a>,
    stack: Vec<Operand>,
    /// What each declaration that has been checked is.
    declared: SecondaryMap<DeclarationId, Operand>,
    /// What each predeclared name that has been met is.
    predeclared: Vec<Option<Operand>>,
    attributes: Attributes,
    /// The members so far of a struct.
    members: Vec<(Member<'a>, Option<u32>, Option<u32>)>,
    member_names: Vec<(Symbol, Position)>,
    override_ids: rustc_hash::FxHashMap<u16, Position>,
    /// The function that is being checked.
    function: Function<'a>,
    is_in_body: bool,
    locals: Vec<Operand>,
    usage: functions::Usage,
    control: control::Control,
    /// For each `&&` and `||` whose right operand is being checked, where its instructions start.
    right_operands: Vec<usize>,
    /// How many of those are never evaluated, so that a constant in them may have no value.
    unevaluated: u32,
}

/// Checks these declarations, each of which follows those that it uses.
pub fn check<'a>(syntax: &mut Syntax<'a>, order: &[DeclarationId], fix: &mut Fixer) -> Outcome<Shader<'a>> {
    let text_bytes = syntax.files.iter().map(|file| file.text.len()).sum();
    let mut shader =
        Shader { constants: Constants::new(std::mem::take(&mut syntax.numbers), text_bytes), ..Shader::default() };
    shader.code.insts.reserve(syntax.nodes.len());
    let mut checker = Checker {
        syntax,
        fix: &mut |name| fix(name),
        shader,
        stack: Vec::new(),
        declared: SecondaryMap::with_capacity(syntax.declarations.len()),
        predeclared: vec![None; syntax.symbols.len()],
        attributes: Attributes::default(),
        members: Vec::new(),
        member_names: Vec::new(),
        override_ids: Default::default(),
        function: Function::default(),
        is_in_body: false,
        locals: Vec::new(),
        usage: Default::default(),
        control: Default::default(),
        right_operands: Vec::new(),
        unevaluated: 0,
    };
    for &id in order {
        checker.declaration(&syntax.declarations[id])?;
        checker.declared[id] = checker.stack.pop().unwrap_or_default();
    }
    Ok(checker.shader)
}

impl<'a> Checker<'a, '_> {
    /// Leaves what is declared on the stack.
    fn declaration(&mut self, declaration: &Declaration) -> Outcome {
        let nodes = &self.syntax.nodes[declaration.nodes.clone()];
        for (position, &node) in nodes.iter().enumerate() {
            let Some(mut operand) = self.node(node, declaration)? else { continue };
            // A load must come before the effects of the operands that follow, so it cannot wait for its user.
            if matches!(operand.form, Form::Reference(_) | Form::Lanes(..)) {
                let next = nodes[position + 1].kind;
                if !matches!(next, Kind::Member(_) | Kind::Subscript | Kind::AddressOf | Kind::Target) {
                    operand = self.load(operand)?;
                }
            }
            self.stack.push(operand);
        }
        Ok(())
    }

    fn node(&mut self, Node { kind, at }: Node, declaration: &Declaration) -> Outcome<Option<Operand>> {
        let name = || declaration.name.map_or("", |name| self.syntax.symbols.text(name));
        let operand = match kind {
            Kind::Literal(scalar, constant) => {
                self.require_scalar(scalar, at)?;
                Operand { form: Form::Constant(constant), ty: scalar.into(), at }
            }
            Kind::Local(local) => {
                self.check_not_skipped(local, at)?;
                Operand { at, ..self.locals[local as usize] }
            }
            Kind::Name(symbol) => Operand { at, ..self.predeclared(symbol, at)? },
            Kind::Global(id) => match self.declared[id] {
                Operand { form: Form::Global(global), .. } => self.global(global, at),
                other => Operand { at, ..other },
            },
            Kind::Path(_) => unreachable!("paths have been resolved"),
            Kind::Template(count) => self.template(count, at)?,
            Kind::Call(call) => return self.call(call, at),
            Kind::Member(name) => self.member(name, at)?,
            Kind::Index => self.index(at)?,
            Kind::Unary(op) => self.unary(op, at)?,
            Kind::AddressOf => self.address_of(at)?,
            Kind::Dereference => self.dereference(at)?,
            Kind::Binary(op) => self.binary(op, at)?,
            Kind::Logical(op) => self.logical(op, at)?,
            Kind::Reload => self.load(self.stack[self.stack.len() - 1])?,
            Kind::Increment(op) => self.increment(op, at)?,
            Kind::Const(parts) if !self.is_in_body => self.constant(parts, at)?,
            Kind::Var(parts) if !self.is_in_body => self.global_variable(parts, at)?,
            Kind::Override(parts) => self.declare_override(parts, at)?,
            Kind::Alias => Operand { ty: self.pop_type()?, form: Form::Type, at },
            Kind::Struct => self.structure(name(), at)?,
            Kind::EndOfFunction => self.end_function(at)?,
            Kind::Function => return self.begin_function(name(), declaration).map(|()| None),
            _ => return self.statement(kind, at).map(|()| None),
        };
        Ok(Some(operand))
    }

    fn pop(&mut self) -> Operand {
        self.stack.pop().expect("the parser puts operands first")
    }

    fn pop_many(&mut self, count: u32) -> Operands {
        let start = self.stack.len() - count as usize;
        let operands = Operands::from_slice(&self.stack[start..]);
        self.stack.truncate(start);
        operands
    }

    fn predeclared(&mut self, symbol: Symbol, at: Position) -> Outcome<Operand> {
        if let Some(known) = self.predeclared[symbol.index()] {
            return Ok(known);
        }
        let name = &self.syntax.symbols[symbol];
        let Some((form, ty)) = predeclared::find(name) else { fail!(at, "`{name}` is not declared") };
        self.require_scalar(ty.shape().scalar, at)?;
        Ok(*self.predeclared[symbol.index()].insert(Operand { form, ty, at }))
    }

    fn require_scalar(&self, scalar: Scalar, at: Position) -> Outcome {
        require(scalar != Scalar::F16 || self.syntax.extensions.f16, "f16", at)
    }

    fn memory_of(&self, inst: InstId) -> Memory {
        self.shader.code[inst].memory.expect("a reference or a pointer has its memory")
    }
}

fn require(is_enabled: bool, extension: &str, at: Position) -> Outcome {
    if !is_enabled {
        fail!(at, "this needs the extension `{extension}`"; &format!("start the shader with `enable {extension};`"));
    }
    Ok(())
}
