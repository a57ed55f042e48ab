//! One kernel's function: its variables, its statements, and the encoding of instructions.

use super::declarations::Declarations;
use super::layout::has_shared_layout;
use super::memory::Storage;
use crate::reflection::KernelInfo;
use crate::shader::emit::{Structured, Unwritable};
use crate::shader::program::Root;
use crate::shader::structure::{Case, Stmt};
use rspirv::spirv::{FunctionControl, LoopControl, Op as Spv, SelectionControl, StorageClass, Word};
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Body, Imm, Op, Type, Unroll, Value, Var};

/// What the module must say about a function.
pub struct Written {
    pub id: Word,
    /// The globals that its entry point lists.
    pub interface: Vec<Word>,
    /// The bitwise or of the widths of the floats that it computes with.
    pub float_widths: u32,
}

pub struct Writer<'a> {
    pub declarations: &'a mut Declarations,
    pub kernel: &'a Structured<'a>,
    pub body: &'a Body,
    pub info: &'a KernelInfo,
    pub roots: Table<'a, Root, Storage>,
    /// The variable and the type of each texture and sampler.
    pub handles: Vec<(Word, Word)>,
    /// Whether its shared variables are blocks.
    pub has_shared_layout: bool,
    pub written: Written,
    code: &'a mut Vec<Word>,
    scratch: &'a Bump,
    /// 0 for a value with no id so far.
    ids: Table<'a, Value, Word>,
    vars: Table<'a, Var, Word>,
    /// The innermost loop's merge block and continue target.
    loop_labels: (Word, Word),
    /// The first instruction that has no translation. The code is then of no use.
    unwritable: Option<Unwritable>,
}

pub fn write(
    declarations: &mut Declarations,
    code: &mut Vec<Word>,
    kernel: &Structured,
    info: &KernelInfo,
    scratch: &Bump,
) -> Result<Written, Unwritable> {
    let body = &kernel.shader.body;
    code.reserve(6 * body.num_values());
    let (void, kernel_type) = (declarations.ty(Type::VOID), declarations.kernel_type());
    let mut writer = Writer {
        written: Written { id: declarations.builder.id(), interface: Vec::new(), float_widths: 0 },
        declarations,
        kernel,
        body,
        info,
        roots: Table::new(kernel.shader.roots.len(), Storage::NONE, scratch),
        handles: Vec::new(),
        has_shared_layout: has_shared_layout(kernel.shader),
        code,
        scratch,
        ids: Table::new(body.num_values(), 0, scratch),
        vars: Table::new(body.vars.len(), 0, scratch),
        loop_labels: (0, 0),
        unwritable: None,
    };
    writer.put(Spv::Function, &[void, writer.written.id, FunctionControl::NONE.bits(), kernel_type]);
    let entry = writer.fresh();
    writer.put(Spv::Label, &[entry]);
    for (var, &ty) in &body.vars {
        let ty = writer.declarations.ty(ty);
        writer.vars[var] = writer.local(ty);
    }
    for root in kernel.shader.roots.keys() {
        let first = body.values().next().unwrap_or_default();
        writer.roots[root] = writer.declare_root(root).ok_or(Unwritable(first))?;
    }
    writer.handles = (0..kernel.shader.handles.len()).map(|position| writer.declare_handle(position)).collect();
    if writer.statements(kernel.stmts) {
        writer.put(Spv::Return, &[]);
    }
    writer.put(Spv::FunctionEnd, &[]);
    writer.unwritable.map_or(Ok(writer.written), Err)
}

impl Writer<'_> {
    pub fn fresh(&mut self) -> Word {
        self.declarations.builder.id()
    }

    pub fn put(&mut self, op: Spv, operands: &[Word]) {
        self.code.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.code.extend_from_slice(operands);
    }

    /// An instruction with a result, whose type has the id `ty`.
    pub fn put_typed(&mut self, op: Spv, ty: Word, operands: &[Word]) -> Word {
        let id = self.fresh();
        self.code.extend_from_slice(&[(operands.len() as u32 + 3) << 16 | op as u32, ty, id]);
        self.code.extend_from_slice(operands);
        id
    }

    /// An instruction with a result.
    pub fn compute(&mut self, op: Spv, ty: Type, operands: &[Word]) -> Word {
        let ty = self.declarations.ty(ty);
        self.put_typed(op, ty, operands)
    }

    /// A variable of the function. All must come before its first other instruction.
    ///
    /// It starts as zero, since a narrow store merges into a word, and what is computed from an undefined word may be
    /// undefined too.
    pub fn local(&mut self, ty: Word) -> Word {
        let (pointer, zero) = (self.declarations.pointer(StorageClass::Function, ty), self.declarations.zero(ty));
        self.put_typed(Spv::Variable, pointer, &[StorageClass::Function as u32, zero])
    }

    /// A value's id; 0 for none.
    pub fn id(&mut self, value: Value) -> Word {
        if self.ids.get(value) == 0 && value != Value::NONE {
            // `undef` becomes 0: it may be any value, but must be the same one at each use.
            self.ids[value] = self.declarations.constant(self.body.ty(value), self.body.as_const(value).unwrap_or(0));
        }
        self.ids.get(value)
    }

    /// Returns whether the last block is still open.
    fn statements(&mut self, stmts: &[Stmt]) -> bool {
        for stmt in stmts {
            match *stmt {
                Stmt::Code(block) => self.body.insts(block).for_each(|inst| self.instruction(inst)),
                Stmt::If { condition, then, otherwise } => self.selection(condition, [then, otherwise]),
                Stmt::Switch { selector, cases } => self.switch(selector, cases),
                Stmt::Loop { body, unroll } => self.repetition(body, unroll),
                Stmt::Break => self.put(Spv::Branch, &[self.loop_labels.0]),
                Stmt::Continue => self.put(Spv::Branch, &[self.loop_labels.1]),
                Stmt::Return => self.put(Spv::Return, &[]),
            }
        }
        !matches!(stmts.last(), Some(Stmt::Break | Stmt::Continue | Stmt::Return))
    }

    /// Statements that start at `label` and, unless they jump, go on to `next`.
    fn arm(&mut self, label: Word, stmts: &[Stmt], next: Word) {
        self.put(Spv::Label, &[label]);
        if self.statements(stmts) {
            self.put(Spv::Branch, &[next]);
        }
    }

    fn selection(&mut self, condition: Value, sides: [&[Stmt]; 2]) {
        let (condition, merge) = (self.id(condition), self.fresh());
        let labels = sides.map(|side| if side.is_empty() { merge } else { self.fresh() });
        self.put(Spv::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.put(Spv::BranchConditional, &[condition, labels[0], labels[1]]);
        for (label, side) in labels.into_iter().zip(sides).filter(|&(label, _)| label != merge) {
            self.arm(label, side, merge);
        }
        self.put(Spv::Label, &[merge]);
    }

    fn switch(&mut self, selector: Value, cases: &[Case<Stmt>]) {
        let (selector, merge, scratch) = (self.id(selector), self.fresh(), self.scratch);
        let labels = &*scratch.alloc_slice_fill_with(cases.len(), |_| self.fresh());
        let mut operands = List::from_iter_in([selector, labels[cases.len() - 1]], scratch);
        for (case, &label) in cases.iter().zip(labels) {
            operands.extend(case.values.iter().flat_map(|&value| [value, label]));
        }
        self.put(Spv::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.put(Spv::Switch, &operands);
        for (case, &label) in cases.iter().zip(labels) {
            self.arm(label, case.body, merge);
        }
        self.put(Spv::Label, &[merge]);
    }

    fn repetition(&mut self, stmts: &[Stmt], unroll: Unroll) {
        let [header, first, repeat, merge] = [(); 4].map(|()| self.fresh());
        let control = match unroll {
            Unroll::Never => LoopControl::DONT_UNROLL,
            Unroll::Full => LoopControl::UNROLL,
            _ => LoopControl::NONE,
        };
        self.put(Spv::Branch, &[header]);
        self.put(Spv::Label, &[header]);
        self.put(Spv::LoopMerge, &[merge, repeat, control.bits()]);
        self.put(Spv::Branch, &[first]);
        let outer = std::mem::replace(&mut self.loop_labels, (merge, repeat));
        self.arm(first, stmts, repeat);
        self.loop_labels = outer;
        self.arm(repeat, &[], header);
        self.put(Spv::Label, &[merge]);
    }

    fn instruction(&mut self, value: Value) {
        match self.translate(value) {
            Some(id) => self.ids[value] = id,
            None => _ = self.unwritable.get_or_insert(Unwritable(value)),
        }
    }

    /// The result's id, or 0 if it has none. `None`, here and below, is for an instruction with no translation.
    fn translate(&mut self, value: Value) -> Option<Word> {
        let inst = &self.body[value];
        match (inst.op, inst.imm) {
            (Op::VarGet, Imm::Var(var)) => Some(self.compute(Spv::Load, inst.ty, &[self.vars[var]])),
            (Op::VarSet, Imm::Var(var)) => {
                let stored = self.id(inst.args[0]);
                self.put(Spv::Store, &[self.vars[var], stored]);
                Some(0)
            }
            (_, Imm::Element { root, lane, op }) => self.access(inst, Root::from_u32(root), lane, op),
            (_, Imm::Texture(_)) => self.texture_operation(value),
            (_, Imm::Query(query)) => self.texture_query(value, query),
            (Op::MatrixProduct | Op::MatrixGet | Op::MatrixSet, _) => Some(self.matrix_operation(inst)),
            (Op::Derivative, _) => self.derivative(value),
            (Op::Discard, _) => {
                self.discard();
                Some(0)
            }
            (op, _) if op.is_pure() && !self.body.operands(value).is_empty() => self.arithmetic(value),
            _ => self.thread_operation(value),
        }
    }
}
