//! Blocks, phis and terminators.
//!
//! A block is translated once a translated block leads to it. All that dominate it have then been, and a block that
//! nothing reaches is never looked at.

use super::operands::Class;
use super::{Address, Translator, Val};
use crate::shader::{Lanes, Outcome};
use crate::spirv::binary::{Id, Instruction, take};
use crate::spirv::errors::invalid;
use crate::spirv::ids::Def;
use crate::spirv::types::TypeId;
use spirv::{LoopControl, Op as Spv};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use warpline_ir::{Block, Imm, Op, Type, Unroll};

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    phis: Vec<Phi>,
    /// The label that an edge leaves, the position of a phi where it leads, and the value for it. They are sorted.
    inputs: Vec<(Id, usize, Id)>,
    /// The blocks that are reached and not yet translated, by position.
    pending: BinaryHeap<Reverse<usize>>,
    current: usize,
    /// How many of the function's values are paid for.
    paid: usize,
}

struct Node {
    label: Id,
    block: Block,
    /// Where its instructions start in the function, after the label.
    start: usize,
    phis: Range<usize>,
    is_reached: bool,
}

#[derive(Clone, Copy)]
struct Phi {
    id: Id,
    ty: TypeId,
    /// For a value that is kept in memory, where the edges leave it. The block copies it from there, so that its phis can
    /// read one another.
    inbox: Option<Address>,
}

impl<'a> Translator<'_, 'a> {
    /// Translates a function's blocks, and returns the first. `instructions` start after its parameters.
    pub(super) fn blocks(&mut self, instructions: &[Instruction<'a>]) -> Outcome<Block> {
        self.spend(instructions.len())?;
        for (position, &instruction) in instructions.iter().enumerate() {
            self.declare_block(position, instruction).map_err(|error| self.reader.locate(error, instruction, None))?;
        }
        self.graph.inputs.sort_unstable();
        let first = self.graph.nodes.first_mut().filter(|first| first.phis.is_empty());
        let first = first.ok_or_else(|| invalid("a function has no block to start in"))?;
        first.is_reached = true;
        self.graph.pending.push(Reverse(0));
        while let Some(Reverse(position)) = self.graph.pending.pop() {
            self.block(position, instructions)?;
        }
        Ok(self.graph.nodes[0].block)
    }

    /// Takes a cost, and that of the values that are new, from the module's budget.
    pub(super) fn spend(&mut self, cost: usize) -> Outcome {
        let paid = std::mem::replace(&mut self.graph.paid, self.b.num_values());
        self.reader.spend(cost + self.graph.paid - paid)
    }

    fn declare_block(&mut self, position: usize, Instruction { op, operands, .. }: Instruction<'a>) -> Outcome {
        let count = self.graph.phis.len();
        match op {
            Spv::Label => {
                let ([label], block) = (take(operands)?.0, self.b.add_block());
                self.reader.ids.define(label, Def::Block(self.graph.nodes.len()))?;
                self.graph.nodes.push(Node {
                    label,
                    block,
                    start: position + 1,
                    phis: count..count,
                    is_reached: false,
                });
            }
            Spv::Phi => {
                let ([ty, id], inputs) = take(operands)?;
                let ty = self.ty(ty)?;
                self.refuse_handles(ty)?;
                let inbox = self.reader.types[ty].leaves.is_none().then(|| self.new_slot(ty, id)).transpose()?;
                let node = self.graph.nodes.last_mut().ok_or_else(|| invalid("this is in no block"))?;
                self.reader.types[ty].leaves().iter().for_each(|leaf| _ = self.b.add_param(node.block, leaf.0));
                node.phis.end += 1;
                self.graph.phis.push(Phi { id, ty, inbox });
                self.graph.inputs.extend(inputs.as_chunks().0.iter().map(|&[value, from]| (from, count, value)));
            }
            _ => {}
        }
        Ok(())
    }

    fn block(&mut self, position: usize, instructions: &[Instruction<'a>]) -> Outcome {
        let Node { block, start, .. } = self.graph.nodes[position];
        self.graph.current = position;
        self.b.switch_to(block);
        // A line ends with its block, but that of the function's start also serves its variables.
        if position != 0 {
            self.set_line(None)?;
        }
        self.receive_phis(position).map_err(|error| self.reader.locate(error, instructions[start - 1], None))?;
        for &instruction in &instructions[start..] {
            let has_ended = self.terminator(instruction).and_then(|has_ended| match has_ended {
                true => Ok(true),
                false => self.instruction(instruction).and_then(|()| self.spend(0)).map(|()| false),
            });
            if has_ended.map_err(|error| self.reader.locate(error, instruction, self.line))? {
                return Ok(());
            }
        }
        Err(self.reader.locate(invalid("the block has no terminator"), instructions[start - 1], self.line))
    }

    fn receive_phis(&mut self, position: usize) -> Outcome {
        let (block, mut next) = (self.graph.nodes[position].block, 0);
        for phi in self.graph.nodes[position].phis.clone() {
            let Phi { id, ty, inbox } = self.graph.phis[phi];
            let value = match inbox {
                Some(inbox) => {
                    self.new_slot(ty, id).and_then(|own| self.copy(own, inbox).map(|()| Val::Memory(own)))?
                }
                None => {
                    let count = self.reader.types[ty].leaves().len();
                    next += count;
                    Val::Lanes(Lanes::from_slice(&self.b.params(block)[next - count..next]))
                }
            };
            self.define(id, ty, value)?;
        }
        Ok(())
    }

    /// The block with this label, and the arguments that the current block gives it.
    fn edge(&mut self, label: Id) -> Outcome<(Block, Lanes)> {
        let position = match self.reader.ids.get(label)? {
            Def::Block(position @ 1..) => position,
            _ => return Err(self.reader.ids.is_not(label, "a block that can be branched to")),
        };
        if !std::mem::replace(&mut self.graph.nodes[position].is_reached, true) {
            self.graph.pending.push(Reverse(position));
        }
        let (from, mut args) = (self.graph.nodes[self.graph.current].label, Lanes::new());
        for phi in self.graph.nodes[position].phis.clone() {
            let (Phi { id, ty, inbox }, inputs) = (self.graph.phis[phi], &self.graph.inputs);
            let found = inputs.binary_search_by_key(&(from, phi), |&(from, phi, _)| (from, phi));
            let value = found
                .map(|at| inputs[at].2)
                .map_err(|_| invalid(format_args!("the phi %{id} has no value for %{from}")))?;
            match inbox {
                Some(inbox) => self.write(inbox, value)?,
                None => args.extend(self.lanes(value, ty)?),
            }
        }
        self.spend(args.len() + self.graph.nodes[position].phis.len())?;
        Ok((self.graph.nodes[position].block, args))
    }

    /// Translates an instruction if it ends a block, and says whether it does.
    fn terminator(&mut self, Instruction { op, operands, .. }: Instruction) -> Outcome<bool> {
        match op {
            Spv::Branch => {
                let (to, args) = self.edge(take::<1>(operands)?.0[0])?;
                self.b.jump(to, &args);
            }
            Spv::BranchConditional => {
                let [condition, yes, no] = take(operands)?.0;
                let (condition, yes, no) = (self.scalar(condition, Class::Bool)?, self.edge(yes)?, self.edge(no)?);
                self.b.branch_with(condition, (yes.0, &yes.1), (no.0, &no.1));
            }
            Spv::Switch => self.switch(operands)?,
            Spv::Return => self.leave(None)?,
            Spv::ReturnValue => self.leave(Some(take::<1>(operands)?.0[0]))?,
            Spv::Kill | Spv::TerminateInvocation => {
                self.discard();
                self.leave_killed();
            }
            Spv::Unreachable => _ = self.b.unreachable(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn switch(&mut self, operands: &[u32]) -> Outcome {
        let ([selector, default], cases) = take(operands)?;
        let selector = self.scalar(selector, Class::Int)?;
        let (ty, mut edges) = (self.b.ty(selector), vec![(0, self.edge(default)?)]);
        for case in cases.chunks(if ty == Type::I64 { 3 } else { 2 }) {
            let (number, label) = match ty {
                Type::I64 => {
                    take(case).map(|([low, high, label], _)| (u64::from(low) | u64::from(high) << 32, label))?
                }
                _ => take(case).map(|([number, label], _)| (u64::from(number) & ty.mask(), label))?,
            };
            edges.push((number, self.edge(label)?));
        }
        // glslang and spirv-opt make a switch with no case of a block that is left early.
        if let [(_, (to, args))] = &edges[..] {
            self.b.jump(*to, args);
            return Ok(());
        }
        let switch = self.b.op(Op::Switch, Type::VOID, &[selector], Imm::None);
        edges.iter().for_each(|(number, (to, args))| _ = self.b.add_edge(switch, *to, args, *number));
        Ok(())
    }

    pub(super) fn loop_hint(&mut self, operands: &[u32]) -> Outcome {
        let control = LoopControl::from_bits_retain(take::<3>(operands)?.0[2]);
        let header = self.graph.nodes[self.graph.current].block;
        if control.contains(LoopControl::DONT_UNROLL) {
            self.b.set_unroll(header, Unroll::Never);
        } else if control.contains(LoopControl::UNROLL) {
            self.b.set_unroll(header, Unroll::Full);
        }
        Ok(())
    }
}
