//! Subgroups that the device's are too small for. The workgroup [meets](super::lockstep) before each operation, and each
//! thread writes its operand to a table in shared memory, from which the others read.

use super::lockstep::{meet_at, start_block_at};
use crate::common::is_subgroup_op;
use crate::shader::expand::Reduction;
use crate::shader::program::{Home, Length, RootData, Shader};
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{AtomicOp, Body, Builder, Imm, IntCond, Op, Shape, Type, Value};

/// Shuffles whose operands are all known share a meeting, up to this many operands.
const MAX_COLUMNS: u32 = 8;

/// What threads tell each other at one meeting.
#[derive(Default)]
struct Meeting {
    /// The operation that it comes before.
    before: Value,
    /// What each writes to its row of the table.
    operands: Vec<Value>,
    /// The vote of each that has come, which goes to its subgroup's mask.
    vote: Option<Value>,
    /// Whether the mask is of those that vote no, as `vote_all` needs.
    is_inverted: bool,
}

/// Where that goes, for a workgroup of some size.
#[derive(Clone, Copy)]
pub struct Layout {
    pub lanes: u32,
    /// The most threads in a workgroup, in whole subgroups.
    pub threads: u32,
}

impl Layout {
    /// The shared memory that it takes, with so many columns in the table.
    pub fn bytes(self, columns: u32) -> u32 {
        (4 * self.threads).saturating_mul(columns).next_multiple_of(16)
            + (4 * self.threads / self.lanes).next_multiple_of(16)
    }
}

/// Leaves no subgroup operation. It takes no more than `room` bytes of shared memory if it can, and returns how many.
pub fn emulate_subgroups(shader: &mut Shader, layout: Layout, room: u32, scratch: &Bump) -> u32 {
    let max_columns = (1..=MAX_COLUMNS).rfind(|&columns| layout.bytes(columns) <= room).unwrap_or(1);
    let (meetings, operations) = plan(&mut shader.body, max_columns as usize, scratch);
    let columns = meetings.iter().map(|meeting| meeting.operands.len() as u32).max().unwrap_or(0);
    let mut bytes = 0;
    let mut root = |name: &str, words: u32, atomic| {
        bytes += (4 * words).next_multiple_of(16);
        let (name, length) = (name.into(), Length::Fixed(words));
        let data = RootData { name, home: Home::Workgroup, element: Type::I32, atomic, length };
        Imm::Element {
            root: if words == 0 { 0 } else { shader.roots.push(data).as_u32() },
            lane: None,
            op: AtomicOp::Or,
        }
    };
    let has_votes = meetings.iter().any(|meeting| meeting.vote.is_some());
    let table = root("lanes", columns * layout.threads, false);
    let masks = root("votes", u32::from(has_votes) * layout.threads / layout.lanes, true);

    let body = &mut shader.body;
    let b = &mut Builder::before(body, body.first(body.entry()).unwrap_or_default());
    let thread = b.op(Op::LocalIndex, Type::I32, &[], Imm::None);
    let lane = b.and(thread, i64::from(layout.lanes - 1));
    let (first, subgroup) = (b.sub(thread, lane), b.lshr(thread, i64::from(layout.lanes.ilog2())));
    let exchange = Exchange { layout, table, masks, thread, lane, first, subgroup };
    // Splitting blocks from the end moves each instruction once.
    let (mut blocks, mut unstarted) = (Vec::new(), meetings.iter().rev().peekable());
    for &(operation, column) in operations.iter().rev() {
        let (mut b, rest) = Builder::split_before(body, operation);
        if unstarted.next_if(|meeting| meeting.before == operation).is_some() {
            let start = b.add_block();
            b.jump(start, &[]);
            b.switch_to(start);
            blocks.push(start);
        }
        let result = exchange.read(&mut b, operation, column);
        b.jump(rest, &[]);
        match result {
            Some(result) => body.replace(operation, result),
            None => body.remove(operation),
        }
    }
    blocks.reverse();
    body.resolve_aliases();
    meet_at(shader, &blocks, &mut |b, number, has_come| exchange.write(b, &meetings[number], has_come), scratch);
    bytes
}

/// WGSL has no barrier for a subgroup, so the workgroup meets at each.
pub fn widen_subgroup_barriers(shader: &mut Shader, scratch: &Bump) {
    let body = &mut shader.body;
    let all = body.blocks().flat_map(|block| body.insts(block));
    let barriers = Vec::from_iter(all.filter(|&value| body[value].op == Op::SubgroupBarrier));
    let blocks = Vec::from_iter(barriers.iter().rev().map(|&barrier| start_block_at(body, barrier)));
    barriers.into_iter().for_each(|barrier| body.remove(barrier));
    if !blocks.is_empty() {
        meet_at(shader, &blocks, &mut |b, _, _| _ = b.barrier(), scratch);
    }
}

/// The meetings, and each operation with the column that it reads, both in the order of the code.
fn plan(body: &mut Body, max_columns: usize, scratch: &Bump) -> (Vec<Meeting>, Vec<(Value, u32)>) {
    let (mut meetings, mut operations, always) = (Vec::<Meeting>::new(), Vec::new(), body.int(Type::I1, 1));
    // How many meetings come before each value.
    let mut met = Table::new(body.num_values(), 0, scratch);
    for block in body.blocks() {
        let mut is_open = false;
        for value in body.insts(block) {
            let op = body[value].op;
            let operand = body.operands(value).first().copied().unwrap_or_default();
            let mut column = 0;
            if op.shape() == Shape::Shuffle {
                let is_known = body.block_of(operand) != Some(block) || met[operand] < meetings.len();
                let operands = meetings.last().map_or(&[][..], |meeting| &meeting.operands);
                column = operands.iter().position(|&other| other == operand).unwrap_or(operands.len());
                if !(is_open && is_known && column < max_columns) {
                    meetings.push(Meeting { before: value, ..Meeting::default() });
                    (is_open, column) = (true, 0);
                }
                let last = meetings.len() - 1;
                let operands = &mut meetings[last].operands;
                operands.extend((column == operands.len()).then_some(operand));
            } else if is_subgroup_op(op) && !matches!(op, Op::LaneId | Op::SubgroupSize) {
                let (operands, vote) = match op {
                    Op::SubgroupReduce => (vec![operand], Some(always)),
                    Op::SubgroupBarrier => (vec![], None),
                    _ => (vec![], Some(operand)),
                };
                meetings.push(Meeting { before: value, operands, vote, is_inverted: op == Op::VoteAll });
                is_open = false;
            }
            operations.extend(is_subgroup_op(op).then_some((value, column as u32)));
            met[value] = meetings.len();
        }
    }
    (meetings, operations)
}

/// The table, the masks, and this thread's place in them.
struct Exchange {
    layout: Layout,
    table: Imm,
    masks: Imm,
    thread: Value,
    lane: Value,
    /// The first thread of its subgroup.
    first: Value,
    subgroup: Value,
}

impl Exchange {
    fn cell(&self, b: &mut Builder, thread: Value, column: u32) -> Value {
        if column == 0 { thread } else { b.add(thread, i64::from(column * self.layout.threads)) }
    }

    /// The first barrier waits for those that still read what the last meeting left.
    fn write(&self, b: &mut Builder, meeting: &Meeting, has_come: Value) {
        b.barrier();
        for (column, &operand) in (0..).zip(&meeting.operands) {
            let operands = [self.cell(b, self.thread, column), b.reinterpret(Type::I32, b.resolve(operand))];
            b.op(Op::ElemStore, Type::VOID, &operands, self.table);
        }
        if let Some(vote) = meeting.vote {
            let [zero, one] = [0, 1].map(|number| b.int(Type::I32, number));
            b.op(Op::ElemStore, Type::VOID, &[self.subgroup, zero], self.masks);
            b.barrier();
            let vote = if meeting.is_inverted { b.not(b.resolve(vote)) } else { b.resolve(vote) };
            let (counts, bit) = (b.and(has_come, vote), b.shl(one, self.lane));
            let bit = b.select(counts, bit, zero);
            b.op(Op::ElemRmw, Type::I32, &[self.subgroup, bit], self.masks);
        }
        if meeting.vote.is_some() || !meeting.operands.is_empty() {
            b.barrier();
        }
    }

    fn operand_of(&self, b: &mut Builder, lane: Value, column: u32, ty: Type) -> Value {
        let thread = b.add(self.first, lane);
        let cell = self.cell(b, thread, column);
        let bits = b.op(Op::ElemLoad, Type::I32, &[cell], self.table);
        b.reinterpret(ty, bits)
    }

    /// The result of an operation, after its meeting.
    fn read(&self, b: &mut Builder, operation: Value, column: u32) -> Option<Value> {
        let (inst, lanes) = (b[operation], self.layout.lanes);
        let mask = |b: &mut Builder| b.op(Op::ElemLoad, Type::I32, &[self.subgroup], self.masks);
        Some(match (inst.op, inst.imm) {
            (Op::LaneId, _) => self.lane,
            (Op::SubgroupSize, _) => b.int(Type::I32, lanes.into()),
            (Op::Shuffle | Op::ShuffleXor, _) => {
                let selector = b.operands(operation)[1];
                let source = if inst.op == Op::ShuffleXor { b.xor(self.lane, selector) } else { selector };
                let source = b.and(source, i64::from(lanes - 1));
                self.operand_of(b, source, column, inst.ty)
            }
            (Op::Ballot, Imm::Index(1..)) => b.int(Type::I32, 0),
            (Op::Ballot, _) => mask(b),
            (Op::VoteAll | Op::VoteAny, _) => {
                let votes = mask(b);
                b.icmp(if inst.op == Op::VoteAll { IntCond::Eq } else { IntCond::Ne }, votes, 0)
            }
            (Op::SubgroupReduce, Imm::Reduce(op, scan)) => {
                let (members, size) = (mask(b), b.int(Type::I32, lanes.into()));
                let reduction = Reduction { operand: inst.args[0], op, scan };
                reduction.fold_lanes(b, &[members], (self.lane, size), |b, lane| self.operand_of(b, lane, 0, inst.ty))
            }
            _ => return None,
        })
    }
}
