//! One kernel's function: its variables, its statements, and the order in which expressions are evaluated.

use super::NagaEmitter;
use super::memory::Storage;
use super::stages::Outputs;
use crate::reflection::KernelInfo;
use crate::shader::emit::{Structured, Unwritable};
use crate::shader::program::Root;
use crate::shader::structure::{Case, Stmt};
use naga::{Expression, Function, Handle, LocalVariable, Range, Span, Statement, SwitchCase, SwitchValue};
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Imm, Op, Type, Value, Var};

pub type Expr = Handle<Expression>;

/// What an instruction has become.
pub enum Translated {
    Value(Expr),
    /// It has no result.
    Statement,
}

/// naga writes an expression that is used once inside its user, by recursion. After this many operations one gets a
/// name, which keeps lines readable and within every compiler's limits.
const MAX_INLINED: u8 = 4;

pub struct Builder<'a> {
    pub emitter: &'a mut NagaEmitter,
    pub kernel: &'a Structured<'a>,
    pub body: &'a Body,
    pub info: &'a mut KernelInfo,
    pub function: Function,
    pub roots: Vec<Storage>,
    /// The variable of each texture and sampler.
    pub handles: Vec<Expr>,
    pub outputs: Outputs,
    /// MSL's buffer of sizes, once it is needed.
    pub sizes: Option<Expr>,
    /// For each type, the variable through which constants are hidden.
    pub hideouts: Vec<(Type, Expr)>,
    pub values: Table<'a, Value, Option<Expr>>,
    /// How many operations each value's expression holds.
    inlined: Table<'a, Value, u8>,
    vars: Table<'a, Var, Option<Expr>>,
    /// The statements of the list that is being built.
    block: naga::Block,
    /// The first and last of the expressions that no `Emit` covers yet.
    pending: Option<(Expr, Expr)>,
    /// The first instruction that has no translation. The function is then of no use.
    unwritable: Option<Unwritable>,
}

pub fn build(
    emitter: &mut NagaEmitter,
    kernel: &Structured,
    info: &mut KernelInfo,
    scratch: &Bump,
) -> Result<Function, Unwritable> {
    let body = &kernel.shader.body;
    let mut builder = Builder {
        emitter,
        kernel,
        body,
        info,
        function: Function::default(),
        roots: Vec::new(),
        handles: Vec::new(),
        outputs: Outputs::default(),
        sizes: None,
        hideouts: Vec::new(),
        values: Table::new(body.num_values(), None, scratch),
        inlined: Table::new(body.num_values(), 0, scratch),
        vars: Table::new(body.vars.len(), None, scratch),
        block: naga::Block::new(),
        pending: None,
        unwritable: None,
    };
    builder.function.body = builder.nested(|this| {
        let roots =
            this.declare_outputs().and_then(|()| kernel.shader.roots.keys().map(|it| this.declare_root(it)).collect());
        let Some(roots) = roots else { return this.unwritable = body.values().next().map(Unwritable) };
        this.roots = roots;
        this.handles = (0..kernel.shader.handles.len()).map(|position| this.declare_handle(position)).collect();
        kernel.stmts.iter().for_each(|stmt| this.statement(stmt));
        if this.function.result.is_some() && !matches!(kernel.stmts.last(), Some(Stmt::Return)) {
            this.statement(&Stmt::Return);
        }
    });
    builder.unwritable.map_or(Ok(builder.function), Err)
}

impl Builder<'_> {
    pub fn add(&mut self, expression: Expression) -> Expr {
        let is_evaluated_here = !expression.needs_pre_emit()
            && !matches!(
                expression,
                Expression::AtomicResult { .. }
                    | Expression::WorkGroupUniformLoadResult { .. }
                    | Expression::SubgroupBallotResult
                    | Expression::SubgroupOperationResult { .. }
            );
        if !is_evaluated_here {
            self.flush();
        }
        let handle = self.function.expressions.append(expression, Span::UNDEFINED);
        if is_evaluated_here {
            self.pending = Some((self.pending.map_or(handle, |(first, _)| first), handle));
        }
        handle
    }

    fn flush(&mut self) {
        if let Some((first, last)) = self.pending.take() {
            self.block.push(Statement::Emit(Range::new_from_bounds(first, last)), Span::UNDEFINED);
        }
    }

    pub fn push(&mut self, statement: Statement) {
        self.flush();
        self.block.push(statement, Span::UNDEFINED);
    }

    /// Gives an expression a `let` of its own.
    pub fn name(&mut self, expression: Expr, name: &str) -> Expr {
        self.function.named_expressions.insert(expression, name.into());
        expression
    }

    /// The pointer to a new variable.
    pub fn local(&mut self, name: &str, ty: Handle<naga::Type>) -> Expr {
        let variable = LocalVariable { name: Some(name.into()), ty, init: None };
        let variable = self.function.local_variables.append(variable, Span::UNDEFINED);
        self.add(Expression::LocalVariable(variable))
    }

    /// The statements that `fill` adds, as a list of their own.
    pub fn nested(&mut self, fill: impl FnOnce(&mut Self)) -> naga::Block {
        self.flush();
        let outer = std::mem::take(&mut self.block);
        fill(self);
        self.flush();
        std::mem::replace(&mut self.block, outer)
    }

    fn list(&mut self, stmts: &[Stmt]) -> naga::Block {
        self.nested(|this| stmts.iter().for_each(|stmt| this.statement(stmt)))
    }

    fn statement(&mut self, stmt: &Stmt) {
        let statement = match *stmt {
            Stmt::Code(block) => return self.body.insts(block).for_each(|inst| self.instruction(inst)),
            Stmt::If { condition, then: [], otherwise } => {
                let condition = self.value(condition);
                Statement::If {
                    condition: self.not(condition),
                    accept: self.list(otherwise),
                    reject: naga::Block::new(),
                }
            }
            Stmt::If { condition, then, otherwise } => Statement::If {
                condition: self.value(condition),
                accept: self.list(then),
                reject: self.list(otherwise),
            },
            Stmt::Switch { selector, cases } => {
                Statement::Switch { selector: self.value(selector), cases: self.cases(cases) }
            }
            Stmt::Loop { body, .. } => {
                Statement::Loop { body: self.list(body), continuing: naga::Block::new(), break_if: None }
            }
            Stmt::Break => Statement::Break,
            Stmt::Continue => Statement::Continue,
            Stmt::Return => self.finish(),
        };
        self.push(statement);
    }

    fn cases(&mut self, cases: &[Case<Stmt>]) -> Vec<SwitchCase> {
        let mut all = Vec::with_capacity(cases.len());
        for case in cases {
            let (value, others) = match *case.values {
                [ref others @ .., last] => (SwitchValue::U32(last), others),
                [] => (SwitchValue::Default, case.values),
            };
            let falls =
                |&value| SwitchCase { value: SwitchValue::U32(value), body: naga::Block::new(), fall_through: true };
            all.extend(others.iter().map(falls));
            all.push(SwitchCase { value, body: self.list(case.body), fall_through: false });
        }
        all
    }

    fn variable(&mut self, var: Var) -> Expr {
        let pointer = self.vars[var].unwrap_or_else(|| {
            let ty = self.emitter.ty(self.body.vars[var]);
            self.local("v", ty)
        });
        *self.vars[var].insert(pointer)
    }

    fn instruction(&mut self, value: Value) {
        match self.translate(value) {
            Some(Translated::Value(result)) => self.values[value] = Some(result),
            Some(Translated::Statement) => {}
            None => _ = self.unwritable.get_or_insert(Unwritable(value)),
        }
    }

    /// `None`, here and below, is for an instruction with no translation.
    fn translate(&mut self, value: Value) -> Option<Translated> {
        let inst = &self.body[value];
        match (inst.op, inst.imm) {
            (Op::VarGet, Imm::Var(var)) => {
                let pointer = self.variable(var);
                Some(Translated::Value(self.add(Expression::Load { pointer })))
            }
            (Op::VarSet, Imm::Var(var)) => {
                let store = Statement::Store { pointer: self.variable(var), value: self.value(inst.args[0]) };
                self.push(store);
                Some(Translated::Statement)
            }
            (_, Imm::Element { root, lane, op }) => self.access(inst, Root::from_u32(root), lane, op),
            (_, Imm::Texture(_)) => self.texture_operation(value),
            (_, Imm::Query(query)) => self.texture_query(value, query).map(Translated::Value),
            (Op::Derivative, _) => self.derivative(value).map(Translated::Value),
            (Op::Discard, _) => {
                self.push(Statement::Kill);
                Some(Translated::Statement)
            }
            (op, _) if op.is_pure() && !self.body.operands(value).is_empty() => {
                let result = self.arithmetic(value)?;
                let inlined = 1 + self.body.operands(value).iter().map(|&operand| self.inlined[operand]).sum::<u8>();
                self.inlined[value] = if inlined < MAX_INLINED { inlined } else { 0 };
                Some(Translated::Value(if inlined < MAX_INLINED { result } else { self.name(result, "t") }))
            }
            _ => self.thread_operation(value),
        }
    }
}
