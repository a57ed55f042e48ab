//! Turns an address such as `matrix[row * width + column]`, in a loop over `row`, into a pointer that moves on by one
//! row in each round. Unrolled, that is one instruction for each access rather than three.

use super::flow::Flow;
use super::unroll::preheader;
use warpline_ir::analysis::{Loop, Loops};
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Builder, Edge, Flags, Op, Type, Value};

/// Each new pointer takes two registers for the whole loop.
const MAX_POINTERS: usize = 4;

/// The address `base + (counter * width + column) * scale`, where only the counter changes in the loop.
#[derive(Clone, Copy)]
struct Walk {
    address: Value,
    counter: Value,
    width: Value,
    column: Option<Value>,
    /// Bytes for each unit of `width`, in one round.
    stride: u32,
}

/// Rewrites the innermost loops, and returns whether it changed any. It leaves dead code.
pub(super) fn walk_with_pointers(body: &mut Body, flow: &Flow, loops: &Loops, scratch: &Bump) -> bool {
    let mut walks = List::new_in(scratch);
    let mut changed = false;
    for this in loops.all().filter(|&this| loops.is_innermost(this)) {
        let Some(repeat) = only_repeat(body, flow, loops, this) else { continue };
        let insts = loops.blocks(this).iter().flat_map(|&block| body.insts(block));
        walks.clear();
        walks.extend(insts.filter_map(|address| Walk::find(body, loops, this, repeat, address)));
        if (1..=MAX_POINTERS).contains(&walks.len()) {
            let before = preheader(body, flow, loops, this);
            let entry = body.edge(body.terminator(before), 0);
            walks.iter().for_each(|walk| walk.rewrite(body, entry, repeat));
            changed = true;
        }
    }
    body.resolve_aliases();
    changed
}

/// The edge that starts the loop's next round, if there is just one.
pub(super) fn only_repeat(body: &Body, flow: &Flow, loops: &Loops, this: Loop) -> Option<Edge> {
    let incoming = flow.cfg.incoming(loops.header(this)).iter().copied();
    let mut repeats = incoming.filter(|&edge| loops.contains(this, body.source(edge)));
    repeats.next().filter(|_| repeats.next().is_none())
}

/// The operands of `value` in both orders, if it is this operation and its result is exact in 64 bits.
fn exact_operands(body: &Body, value: Value, op: Op) -> impl Iterator<Item = (Value, Value)> + use<> {
    let (inst, [a, b, _]) = (body[value], body[value].args);
    let is_exact = inst.op == op && (inst.ty == Type::I64 || inst.flags.contains(Flags::NSW));
    [(a, b), (b, a)].into_iter().filter(move |_| is_exact)
}

impl Walk {
    fn find(body: &Body, loops: &Loops, this: Loop, repeat: Edge, address: Value) -> Option<Self> {
        let is_fixed = |value| body.block_of(value).is_none_or(|block| !loops.contains(this, block));
        let [base, index, _] = body[address].args;
        if body[address].op != Op::PtrAdd || !is_fixed(base) {
            return None;
        }
        let sum = exact_operands(body, index, Op::Add).find(|&(_, column)| is_fixed(column));
        let (counter, width) = exact_operands(body, sum.map_or(index, |(product, _)| product), Op::Mul)
            .find(|&(counter, width)| body[counter].op == Op::Param && is_fixed(width))
            .filter(|&(counter, _)| body.block_of(counter) == Some(loops.header(this)))?;
        let next = body.edge_args(repeat)[body[counter].number() as usize];
        let (_, step) = exact_operands(body, next, Op::Add).find(|&(previous, _)| previous == counter)?;
        let stride = i32::try_from(body.as_int(step)?).ok()?.checked_mul(body[address].number().try_into().ok()?)?;
        Some(Self { address, counter, width, column: sum.map(|(_, column)| column), stride: stride.try_into().ok()? })
    }

    fn rewrite(self, body: &mut Body, entry: Edge, repeat: Edge) {
        let (inst, first_row) = (body[self.address], body.edge_args(entry)[body[self.counter].number() as usize]);
        // In 64 bits, since only the rounds that compute the address promise that its index fits.
        let mut b = Builder::before(body, body.terminator(body.source(entry)));
        let [first_row, width] = [first_row, self.width].map(|factor| b.resize_signed(Type::I64, factor));
        let rows = b.mul(first_row, width);
        let start = self.column.map_or(inst.args[0], |column| b.ptr_add(inst.args[0], column, inst.number()));
        let first = b.ptr_add(start, rows, inst.number());

        let pointer = body.add_param(body[entry].to, inst.ty);
        let next =
            Builder::before(body, body.terminator(body.source(repeat))).ptr_add(pointer, self.width, self.stride);
        body.push_edge_arg(entry, first);
        body.push_edge_arg(repeat, next);
        body.replace(self.address, pointer);
    }
}
