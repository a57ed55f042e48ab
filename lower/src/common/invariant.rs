//! Finds the loads from memory that nothing writes during a launch.

use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Flags, Function, Imm, Module, Op, Value};

/// Flags as invariant each load through a read-only global, or through a kernel's `noalias` parameter that is never
/// written and never escapes. `body` is `function`'s.
pub fn mark_invariant_loads(module: &Module, function: &Function, body: &mut Body, scratch: &Bump) {
    let is_unaliased = |position: usize| function.kernel.is_some() && function.params[position].noalias;
    if !(0..function.params.len()).any(is_unaliased) && !module.globals().values().any(|global| global.read_only) {
        return;
    }
    let mut families = Families { parents: Table::new(body.num_values(), Value::NONE, scratch), written: Value::NONE };
    for (_, &param) in body.params(body.entry()).iter().enumerate().filter(|&(position, _)| !is_unaliased(position)) {
        families.may_be_written(param);
    }
    for value in body.values() {
        match body[value].imm {
            Imm::Global(global) if module[global].read_only => {}
            _ if body.is_floating(value) && body.ty(value).is_ptr() => families.may_be_written(value),
            _ if body.is_placed(value) => families.follow(body, value),
            _ => {}
        }
    }
    for value in body.values() {
        let inst = &mut body[value];
        if inst.op == Op::Load && !inst.flags.contains(Flags::VOLATILE) && families.is_only_read(inst.args[0]) {
            inst.flags |= Flags::INVARIANT;
        }
    }
}

/// Pointers that may derive from each other, as a union-find forest.
struct Families<'a> {
    parents: Table<'a, Value, Value>,
    /// A member of the one family of all pointers to memory that may be written.
    written: Value,
}

impl Families<'_> {
    fn root(&mut self, mut pointer: Value) -> Value {
        while let Some(parent) = self.parents[pointer].some() {
            self.parents[pointer] = self.parents[parent].some().unwrap_or(parent);
            pointer = self.parents[pointer];
        }
        pointer
    }

    fn join(&mut self, a: Value, b: Value) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            self.parents[a] = b;
        }
    }

    fn may_be_written(&mut self, pointer: Value) {
        self.written = self.written.some().unwrap_or(pointer);
        self.join(pointer, self.written);
    }

    fn is_only_read(&mut self, pointer: Value) -> bool {
        self.written == Value::NONE || self.root(pointer) != self.root(self.written)
    }

    fn follow(&mut self, body: &Body, value: Value) {
        let op = body[value].op;
        let derives = matches!(op, Op::PtrAdd | Op::SpaceCast | Op::Select);
        for &operand in body.operands(value).iter().filter(|&&operand| body.ty(operand).is_ptr()) {
            if derives {
                self.join(value, operand);
            } else if !matches!(op, Op::Load | Op::ICmp) || body[value].flags.contains(Flags::VOLATILE) {
                self.may_be_written(operand);
            }
        }
        for result in body.results(value).filter(|&result| !derives && body.ty(result).is_ptr()) {
            self.may_be_written(result);
        }
        for edge in body.edges_of(value) {
            let passed = body.params(body[edge].to).iter().zip(body.edge_args(edge));
            for (&param, &arg) in passed.filter(|&(_, &arg)| body.ty(arg).is_ptr() && body[arg].op != Op::Undef) {
                self.join(param, arg);
            }
        }
    }
}
