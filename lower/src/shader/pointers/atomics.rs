//! Atomic operations on elements: the target's own where it has them, else a loop around compare-exchange.

use super::access::{Access, Port};
use crate::common::updated;
use crate::shader::program::RootData;
use warpline_ir::{AtomicOp, IntCond, Op, Value};

impl Access<'_> {
    /// Whether no single operation on an element of `root` does the job.
    pub(super) fn needs_loop(&self, root: &RootData) -> bool {
        use AtomicOp::*;
        let native = match self.inst.mem().op {
            _ if self.inst.op != Op::AtomicRmw => true,
            Exchange | Add | Sub | And | Or | Xor | UMin | UMax => true,
            // In MSL and WGSL the sign belongs to the element's type.
            SMin | SMax => self.target == crate::Target::SpirV,
            FAdd => root.element.is_float(),
            _ => false,
        };
        root.atomic && self.is_atomic() && self.writes() && !(native && self.ty.bytes() == root.element.bytes())
    }
}

impl Port<'_, '_> {
    /// An atomic store, read-modify-write or compare-exchange. A loop needs the builder to be at the end of a block.
    pub(super) fn modify_atomically(&mut self, access: &Access) -> Option<Value> {
        let (inst, index) = (access.inst, self.index(access.pointer.offset));
        let old = if access.needs_loop(self.root) {
            self.modify_in_loop(access, index)
        } else {
            let (op, count) = match inst.op {
                Op::AtomicStore => (Op::ElemStore, 2),
                Op::AtomicRmw => (Op::ElemRmw, 2),
                _ => (Op::ElemCas, 3),
            };
            let mut operands = [index; 3];
            for (operand, &given) in operands[1..count].iter_mut().zip(&inst.args[1..]) {
                *operand = self.b.reinterpret(self.root.element, given);
            }
            self.element_op(op, inst.mem().op, &operands[..count])
        };
        (inst.op != Op::AtomicStore).then(|| self.b.reinterpret(access.ty, old))
    }

    fn modify_in_loop(&mut self, access: &Access, index: Value) -> Value {
        let element = self.root.element;
        let shift = (access.ty.bytes() < element.bytes()).then(|| self.shift(access.pointer.offset));
        let first_guess = self.read(index);
        let (attempt, done) = (self.b.add_block(), self.b.add_block());
        let guess = self.b.add_param(attempt, element);
        self.b.jump(attempt, &[first_guess]);

        self.b.switch_to(attempt);
        let old = match shift {
            Some(shift) => self.extract_part(guess, shift, access.ty),
            None => self.b.reinterpret(access.ty, guess),
        };
        let new = updated(self.b, access.inst, old);
        let new = match shift {
            Some(shift) => {
                let (bits, others) = self.position_part(new, shift);
                let kept = self.b.and(guess, others);
                self.b.or(kept, bits)
            }
            None => self.b.reinterpret(element, new),
        };
        let seen = self.element_op(Op::ElemCas, AtomicOp::Exchange, &[index, guess, new]);
        let succeeded = self.b.icmp(IntCond::Eq, seen, guess);
        self.b.branch_with(succeeded, (done, &[]), (attempt, &[seen]));
        self.b.switch_to(done);
        old
    }
}
