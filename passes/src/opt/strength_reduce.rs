//! Strength reduction: turns an address such as `matrix[row * width + column]`, in a loop over `row`, into a pointer
//! that moves on by one row in each iteration. Unrolled, that is one instruction for each access rather than three.

use super::flow::Flow;
use super::unroll::preheader;
use warpline_ir::analysis::{InductionVariable, Loop, Loops};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Builder, Edge, Flags, Op, Type, Value};

/// Each new pointer takes two registers for the whole loop.
const MAX_POINTERS: usize = 4;

/// The address `base + (counter * width + column) * scale`, where only the counter changes in the loop.
#[derive(Clone, Copy)]
struct StridedAddress {
    address: Value,
    counter: InductionVariable,
    width: Value,
    column: Option<Value>,
    /// Bytes for each unit of `width`, in one iteration.
    stride: u32,
}

/// Rewrites the innermost loops, and returns whether it changed any. It leaves dead code.
pub(super) fn reduce_addresses(body: &mut Body, flow: &Flow, loops: &Loops, scratch: &Bump) -> bool {
    let mut addresses = List::new_in(scratch);
    let mut changed = false;
    for this in loops.all().filter(|&this| loops.is_innermost(this)) {
        let insts = loops.blocks(this).iter().flat_map(|&block| body.insts(block));
        addresses.clear();
        addresses.extend(insts.filter_map(|address| StridedAddress::find(body, flow, loops, this, address)));
        if (1..=MAX_POINTERS).contains(&addresses.len()) {
            let before = preheader(body, flow, loops, this);
            let entry = body.edge(body.terminator(before), 0);
            addresses.iter().for_each(|address| address.rewrite(body, entry));
            changed = true;
        }
    }
    body.resolve_aliases();
    changed
}

/// Whether a sum or a product is the same in 64 bits.
fn is_exact(body: &Body, value: Value) -> bool {
    body.ty(value) == Type::I64 || body[value].flags.contains(Flags::NSW)
}

/// The operands of `value` in both orders, if it is this operation and is exact.
fn exact_operands(body: &Body, value: Value, op: Op) -> impl Iterator<Item = (Value, Value)> + use<> {
    let ([a, b, _], matches) = (body[value].args, body[value].op == op && is_exact(body, value));
    [(a, b), (b, a)].into_iter().filter(move |_| matches)
}

impl StridedAddress {
    fn find(body: &Body, flow: &Flow, loops: &Loops, this: Loop, address: Value) -> Option<Self> {
        let is_invariant = |value| loops.is_invariant(this, body, value);
        let [base, index, _] = body[address].args;
        if body[address].op != Op::PtrAdd || !is_invariant(base) {
            return None;
        }
        let sum = exact_operands(body, index, Op::Add).find(|&(_, column)| is_invariant(column));
        let (counter, width) = exact_operands(body, sum.map_or(index, |(product, _)| product), Op::Mul)
            .filter(|&(_, width)| is_invariant(width))
            .find_map(|(row, width)| Some((InductionVariable::of(body, &flow.cfg, loops, this, row)?, width)))
            .filter(|(counter, _)| is_exact(body, counter.next))?;
        let step = i32::try_from(counter.step.constant(body)?).ok()?;
        let stride = step.checked_mul(body[address].number().try_into().ok()?)?;
        Some(Self { address, counter, width, column: sum.map(|(_, column)| column), stride: stride.try_into().ok()? })
    }

    fn rewrite(self, body: &mut Body, entry: Edge) {
        let (inst, first_row) = (body[self.address], self.counter.passed_by(body, entry));
        let back_edge = self.counter.back_edge;
        // In 64 bits, since only the iterations that compute the address promise that its index fits.
        let mut b = Builder::before(body, body.terminator(body.source(entry)));
        let [first_row, width] = [first_row, self.width].map(|factor| b.resize_signed(Type::I64, factor));
        let rows = b.mul(first_row, width);
        let start = self.column.map_or(inst.args[0], |column| b.ptr_add(inst.args[0], column, inst.number()));
        let first = b.ptr_add(start, rows, inst.number());

        let pointer = body.add_param(body[entry].to, inst.ty);
        let next =
            Builder::before(body, body.terminator(body.source(back_edge))).ptr_add(pointer, self.width, self.stride);
        body.push_edge_arg(entry, first);
        body.push_edge_arg(back_edge, next);
        body.replace(self.address, pointer);
    }
}
