//! Partial evaluation: runs code on its known constants, without changing it, to see what a copy would fold to.

use super::simplify::taken_edge;
use warpline_ir::analysis::pointers::{split_offset, underlying_object};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Edge, Imm, Op, Value, eval};

/// No GPU divides integers in hardware: it takes about this many instructions.
const DIVISION_COST: usize = 20;

/// A constant, or a pointer at a constant distance from `base`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Known {
    base: Value,
    bits: u64,
}

/// What a copy of one block would be.
#[derive(Default)]
pub(super) struct Estimate {
    /// The instructions that would be left.
    pub cost: usize,
    /// The instructions that were looked at.
    pub steps: usize,
    /// Whether an index into a stack slot would become constant.
    pub fixes_slot_index: bool,
    /// The edge taken, if a branch or switch would fold.
    pub taken: Option<Edge>,
}

pub(super) struct PartialEvaluator<'a> {
    /// What is known of each value, and in which run that was found.
    known: Table<'a, Value, (u32, Option<Known>)>,
    run: u32,
}

impl<'a> PartialEvaluator<'a> {
    pub fn new(body: &Body, scratch: &'a Bump) -> Self {
        Self { known: Table::new(body.num_values(), (0, None), scratch), run: 1 }
    }

    /// Forgets all that earlier blocks computed.
    pub fn restart(&mut self) {
        self.run += 1;
    }

    pub fn set(&mut self, value: Value, known: Option<Known>) {
        self.known[value] = (self.run, known);
    }

    pub fn get(&self, body: &Body, value: Value) -> Option<Known> {
        match (self.known[value], body.as_const(value)) {
            (_, Some(bits)) => Some(Known { base: Value::NONE, bits }),
            ((run, known), _) if run == self.run => known,
            _ => body.ty(value).is_ptr().then(|| {
                let (base, offset) = split_offset(body, value);
                Known { base, bits: offset as u64 }
            }),
        }
    }

    fn constant(&self, body: &Body, value: Value) -> Option<u64> {
        self.get(body, value).filter(|known| known.base == Value::NONE).map(|known| known.bits)
    }

    /// Runs a block whose parameters have been set.
    pub fn block(&mut self, body: &Body, block: Block) -> Estimate {
        let mut seen = Estimate::default();
        for value in body.insts(block) {
            let inst = &body[value];
            let known = if inst.is_pure() { self.evaluate(body, value) } else { None };
            body.results(value).for_each(|result| self.set(result, known));
            seen.steps += 1;
            match inst.op {
                Op::Branch | Op::Switch => {
                    seen.taken = self.constant(body, inst.args[0]).map(|bits| taken_edge(body, value, bits));
                    seen.cost += if seen.taken.is_none() { 1 + body.extra_size_of(value) } else { 0 };
                }
                Op::Jump | Op::LifetimeStart | Op::LifetimeEnd | Op::VarGet | Op::VarSet => {}
                Op::PtrAdd if !body.is_floating(inst.args[1]) && self.constant(body, inst.args[1]).is_some() => {
                    seen.fixes_slot_index |= points_into_slot(body, inst.args[0]);
                }
                Op::PtrAdd if known.is_some() => {
                    seen.fixes_slot_index |=
                        body[inst.args[0]].op == Op::Param && known.is_some_and(|to| points_into_slot(body, to.base));
                }
                Op::UDiv | Op::SDiv | Op::URem | Op::SRem if self.constant(body, inst.args[1]).is_none() => {
                    seen.cost += DIVISION_COST;
                }
                _ => seen.cost += usize::from(known.is_none()) + body.extra_size_of(value),
            }
        }
        seen
    }

    fn evaluate(&self, body: &Body, value: Value) -> Option<Known> {
        let inst = &body[value];
        let [a, b, _] = inst.args;
        let first = self.get(body, a.some()?)?;
        let constant = |bits| Some(Known { base: Value::NONE, bits });
        match (inst.op, inst.imm) {
            (Op::PtrAdd, _) if first.base != Value::NONE => {
                let bytes = body.ty(b).signed(self.constant(body, b)?).wrapping_mul(inst.number().into());
                Some(Known { bits: first.bits.wrapping_add(bytes as u64), ..first })
            }
            (Op::ICmp, Imm::IntCond(cond)) if first.base != Value::NONE => {
                let second = self.get(body, b).filter(|second| second.base == first.base)?;
                constant(super::fold::compare_offsets(cond, first.bits as i64, second.bits as i64).into())
            }
            (Op::Select, _) if first.base == Value::NONE => {
                self.get(body, inst.args[if first.bits != 0 { 1 } else { 2 }])
            }
            _ if inst.ty.is_ptr() || inst.ty.is_vector() => None,
            _ => {
                let mut operands = [0; 3];
                for (bits, &operand) in operands.iter_mut().zip(body.operands(value)) {
                    *bits = self.constant(body, operand)?;
                }
                constant(eval::instruction(inst, body.ty(a), operands)?)
            }
        }
    }
}

fn points_into_slot(body: &Body, pointer: Value) -> bool {
    pointer.some().is_some_and(|pointer| body[underlying_object(body, pointer)].op == Op::SlotAddr)
}
