//! A structured shader as a syntax tree, with one statement for each instruction.

mod arithmetic;
mod expressions;
mod idioms;
mod memory;
mod roots;
mod signs;
mod textures;
mod threads;
mod varyings;

use super::declarations::Declarations;
use super::overrides::Overrides;
use super::syntax::{Expr, Local, LocalKind, Stmt, Stmts, Tree, Ty};
use super::text::{Global, Text};
use crate::reflection::KernelInfo;
use crate::shader::emit::{Structured, Unwritable};
use crate::shader::program::Root;
use crate::shader::structure::Stmt as Structure;
use signs::Signs;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Diagnostic, EntityRef, Imm, Op, PrimaryMap, Value, Var};

/// An entry point.
pub struct Function<'a> {
    pub tree: Tree<'a>,
    pub parameters: Vec<(Input, Local)>,
    /// What follows the arrow; empty if there is none.
    pub result: Text,
    pub stmts: Stmts,
    /// The variable of each buffer, with its position in the reflection.
    pub bindings: Vec<(usize, Global)>,
    /// The variable of each texture and sampler.
    pub handles: Vec<Global>,
    /// The override for each dimension that is open.
    pub workgroup_size: Vec<Option<Global>>,
}

/// Where a parameter's value comes from.
pub enum Input {
    BuiltIn(&'static str),
    /// It has these attributes.
    Varying(Text),
}

/// What an instruction has become.
enum Translated {
    Value(Expr),
    /// An expression that costs nothing, and is repeated at each use.
    Name(Expr),
    Statement(Stmt),
    /// The value of an output.
    Output(Root, Expr),
}

struct Translator<'a, 'm> {
    module: &'m mut Declarations,
    kernel: &'a Structured<'a>,
    body: &'a Body,
    info: &'m KernelInfo,
    scratch: &'a Bump,
    signs: Signs<'a>,
    tree: Tree<'a>,
    overrides: Overrides<'a>,
    parameters: Vec<(Input, Local)>,
    outputs: varyings::Outputs,
    bindings: Vec<(usize, Global)>,
    handles: Vec<Global>,
    workgroup_size: Vec<Option<Global>>,
    roots: PrimaryMap<Root, roots::Storage<'a>>,
    values: Table<'a, Value, Option<Expr>>,
    vars: Table<'a, Var, Option<Local>>,
    /// The list that is being built.
    stmts: Stmts,
}

pub fn translate<'a>(
    module: &mut Declarations,
    kernel: &'a Structured<'a>,
    info: &KernelInfo,
    scratch: &'a Bump,
) -> Result<Function<'a>, Unwritable> {
    let body = &kernel.shader.body;
    let overrides = Overrides::declare(module, kernel.shader, info);
    let sizes = info.workgroup_size.iter().zip(["workgroup_size_x", "workgroup_size_y", "workgroup_size_z"]);
    let workgroup_size = sizes.map(|(&size, name)| overrides.setting(module, size, name)).collect();
    let mut translator = Translator {
        module,
        kernel,
        body,
        info,
        scratch,
        signs: Signs::new(kernel.shader, info, scratch),
        tree: Tree::default(),
        parameters: Vec::new(),
        outputs: Default::default(),
        bindings: Vec::new(),
        handles: Vec::new(),
        overrides,
        workgroup_size,
        roots: PrimaryMap::new(),
        values: Table::new(body.num_values(), None, scratch),
        vars: Table::new(body.vars.len(), None, scratch),
        stmts: Vec::new(),
    };
    translator.roots = kernel.shader.roots.keys().map(|root| translator.declare_root(root)).collect();
    (0..kernel.shader.handles.len()).for_each(|position| translator.declare_handle(position));
    let result = translator.declare_outputs();
    kernel.stmts.iter().try_for_each(|stmt| translator.statement(stmt))?;
    if result != Text::default() {
        translator.add_return(&[]);
    }
    let Translator { tree, parameters, stmts, bindings, handles, workgroup_size, .. } = translator;
    Ok(Function { tree, parameters, result, stmts, bindings, handles, workgroup_size })
}

impl<'a> Translator<'a, '_> {
    fn list(&mut self, stmts: &[Structure]) -> Result<Stmts, Unwritable> {
        let outer = std::mem::take(&mut self.stmts);
        stmts.iter().try_for_each(|stmt| self.statement(stmt))?;
        Ok(std::mem::replace(&mut self.stmts, outer))
    }

    fn statement(&mut self, stmt: &Structure) -> Result<(), Unwritable> {
        let translated = match *stmt {
            Structure::Code(block) => return self.code(block),
            Structure::If { condition, then, otherwise } => {
                Stmt::If { condition: self.value(condition), arms: [self.list(then)?, self.list(otherwise)?] }
            }
            Structure::Switch { selector, cases } => Stmt::Switch {
                selector: self.value(selector),
                values: cases.iter().map(|case| case.values.to_vec()).collect(),
                cases: cases.iter().map(|case| self.list(case.body)).collect::<Result<_, _>>()?,
            },
            Structure::Loop { body, .. } => Stmt::repeat(self.list(body)?),
            Structure::Return => {
                self.add_return(&[]);
                return Ok(());
            }
            _ if matches!(self.stmts.last(), Some(Stmt::Return(_))) => return Ok(()),
            Structure::Break => Stmt::Break,
            Structure::Continue => Stmt::Continue,
        };
        self.stmts.push(translated);
        Ok(())
    }

    /// Variables that are set together are set in the order in which their values were computed. Then each value can
    /// be folded into its assignment and still read the old values of the others.
    fn code(&mut self, block: Block) -> Result<(), Unwritable> {
        let body = self.body;
        let mut insts = warpline_ir::scratch::List::from_iter_in(body.insts(block), self.scratch);
        let mut written = self.writes_all_outputs(block).then(Vec::new);
        for run in insts.chunk_by_mut(|&a, &b| body[a].op == Op::VarSet && body[b].op == Op::VarSet) {
            if run.len() > 1 {
                self.order_assignments(run);
            }
            run.iter().try_for_each(|&value| self.instruction(value, &mut written))?;
        }
        written.iter().for_each(|written| self.add_return(written));
        Ok(())
    }

    fn order_assignments(&self, run: &mut [Value]) {
        let body = self.body;
        let mut vars = rustc_hash::FxHashSet::default();
        if run.iter().all(|&set| vars.insert(body[set].imm)) {
            let computed = |value: Value| self.values[value].filter(|_| body[value].op != Op::VarGet);
            run.sort_by_key(|&set| computed(body[set].args[0]).map(Expr::index));
        }
    }

    /// Outputs go to `written`, or else to their variables.
    fn instruction(&mut self, value: Value, written: &mut Option<Vec<(Root, Expr)>>) -> Result<(), Unwritable> {
        self.tree.loc = self.body.loc(value);
        match self.translate(value).ok_or(Unwritable(value))? {
            Translated::Value(result) => self.values[value] = Some(self.bind(result)),
            Translated::Name(result) => self.values[value] = Some(result),
            Translated::Statement(stmt) => self.stmts.push(stmt),
            Translated::Output(root, value) => match written {
                Some(written) => written.push((root, value)),
                None => self.stmts.extend(self.tree.as_local(self.roots[root].base).map(|it| Stmt::Set(it, value))),
            },
        }
        Ok(())
    }

    /// `None`, here and below, is for an instruction with no translation.
    fn translate(&mut self, value: Value) -> Option<Translated> {
        let inst = &self.body[value];
        match (inst.op, inst.imm) {
            (Op::VarGet, Imm::Var(var)) => {
                let variable = self.variable(var);
                Some(Translated::Value(self.tree.locals[variable].expr))
            }
            (Op::VarSet, Imm::Var(var)) => {
                let variable = self.variable(var);
                let assigned = self.value_as(inst.args[0], self.tree.locals[variable].ty.is_signed);
                Some(Translated::Statement(Stmt::Set(variable, assigned)))
            }
            (_, Imm::Element { root, lane, op }) => self.access(inst, Root::from_u32(root), lane, op),
            (_, Imm::Texture(_)) => self.texture_operation(value),
            (_, Imm::Query(query)) => self.texture_query(value, query).map(Translated::Value),
            (Op::Derivative, _) => self.derivative(value).map(Translated::Value),
            (Op::Discard, _) => Some(Translated::Statement(Stmt::Discard)),
            (Op::Extract, Imm::Index(lane)) => {
                let vector = self.value(inst.args[0]);
                Some(Translated::Name(self.lane(vector, lane as u8)))
            }
            _ if let Some(position) = self.thread_position(value) => Some(Translated::Name(position)),
            _ if let Some(shorter) = self.idiom(value) => Some(Translated::Value(shorter)),
            (op, _) if op.is_pure() && !self.body.operands(value).is_empty() => {
                self.arithmetic(value).map(Translated::Value)
            }
            _ => self.thread_operation(value),
        }
    }

    /// Notes that WGSL cannot say what the current instruction does, or else what the kernel declares.
    fn refuse(&mut self, what: &str, help: &str) {
        let error = Diagnostic::error(format!("WGSL cannot express {what}")).help(help);
        let error = self.kernel.module.locate(error, self.kernel.shader.func, self.body, self.tree.loc);
        self.module.error.get_or_insert(error);
    }

    fn variable(&mut self, var: Var) -> Local {
        let local = self.vars[var].unwrap_or_else(|| {
            let ty = Ty::new(self.body.vars[var], self.signs.is_variable_signed(var));
            self.tree.add_local(LocalKind::Variable, ty, "")
        });
        *self.vars[var].insert(local)
    }
}
