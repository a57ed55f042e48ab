//! Reads terminators and phis, and joins them once the whole function is known.

use super::Reader;
use crate::llvm::code::Val;
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::graph::{finish_allocas, mark_loop_headers, thread_suspensions};
use crate::llvm::types::Ty;
use warpline_ir::scratch::{Bump, Groups, Table};
use warpline_ir::{Block, Edge, Imm, IntCond, Op, Type, Unroll, Value};

/// A phi whose incoming values are still to be read.
#[derive(Clone, Copy)]
struct Phi {
    block: Block,
    ty: Ty,
    pos: usize,
}

#[derive(Default)]
pub struct Flow {
    /// The current block, as labels name it. Its instructions may by now go to another.
    pub block: Block,
    pub block_ended: bool,
    pub result: Ty,
    /// The hidden parameter of a variadic function.
    pub variadic_args: Option<Value>,
    /// What `llvm.coro.begin` gave.
    pub coroutine_handle: Option<Value>,
    /// Each `coro_suspend`.
    pub suspensions: Vec<Value>,
    /// For each edge: its target, the edge, and the block that the target's phis know it by.
    edges: Vec<(Block, (Edge, Block))>,
    phis: Vec<Phi>,
    latches: Vec<(Block, Unroll)>,
    scratch: Bump,
}

impl Flow {
    pub fn reset(&mut self, result: Ty) {
        (self.result, self.coroutine_handle) = (result, None);
        self.suspensions.clear();
        self.edges.clear();
        self.phis.clear();
        self.latches.clear();
        self.scratch.reset();
    }

    /// Notes the hint for the loop that `latch` closes.
    pub fn note_latch(&mut self, latch: Block, hint: Unroll) {
        if hint != Unroll::Auto {
            self.latches.push((latch, hint));
        }
    }
}

impl Reader<'_> {
    pub(super) fn end_block(&mut self) -> Result<Val> {
        self.flow.block_ended = true;
        Ok(Val::VOID)
    }

    #[inline]
    fn label(&mut self) -> Result<Block> {
        self.lex.expect_word("label")?;
        let start = self.lex;
        let block = self.block_name()?;
        if block == self.code.body.entry() {
            Err(start.error("a branch cannot go to the entry block"))
        } else {
            Ok(block)
        }
    }

    #[inline]
    fn add_edge(&mut self, terminator: Value, to: Block, case: u64) {
        let edge = self.code.body.add_edge(terminator, to, &[], case);
        self.flow.edges.push((to, (edge, self.flow.block)));
    }

    #[inline]
    fn terminator(&mut self, op: Op, operands: &[Value]) -> Value {
        self.code.b().op(op, Type::VOID, operands, Imm::None)
    }

    pub(super) fn branch(&mut self) -> Result<Val> {
        if self.lex.peek() == b'l' {
            let (to, jump) = (self.label()?, self.terminator(Op::Jump, &[]));
            self.add_edge(jump, to, 0);
            return self.end_block();
        }
        let condition = self.operand_of_type(Ty::I1)?;
        let branch = self.terminator(Op::Branch, &[condition.first]);
        for _ in 0..2 {
            self.lex.expect(b',')?;
            let to = self.label()?;
            self.add_edge(branch, to, 0);
        }
        self.end_block()
    }

    pub(super) fn switch(&mut self) -> Result<Val> {
        let on = self.typed_operand()?;
        let is_wide = self.code.int_bits(on.ty)? > 64;
        self.lex.expect(b',')?;
        let mut cases = vec![(0, self.label()?)];
        // A wide switch goes by the position of the case that matches.
        let mut selector = if is_wide { self.code.zero(Ty::I32) } else { on };
        self.lex.expect(b'[')?;
        while !self.lex.eat(b']') {
            let start = self.lex;
            let case = self.operand_of_type(on.ty)?;
            let mut key = self.code.body.as_const(self.code.leaves(&case)[0]);
            if is_wide {
                let matches = self.code.icmp(IntCond::Eq, on, case)?;
                let position = self.code.int_const(Ty::I32, cases.len() as i64);
                (selector, key) = (self.code.select(matches, position, selector), Some(cases.len() as u64));
            }
            self.lex.expect(b',')?;
            cases.push((key.ok_or_else(|| start.error("a case must be a constant"))?, self.label()?));
        }
        let switch = self.terminator(Op::Switch, &[selector.first]);
        cases.into_iter().for_each(|(case, to)| self.add_edge(switch, to, case));
        self.end_block()
    }

    pub(super) fn ret(&mut self) -> Result<Val> {
        self.expect_type(self.flow.result)?;
        let val = if self.flow.result == Ty::VOID { Val::VOID } else { self.operand(self.flow.result)? };
        let results = self.code.copy_leaves(val);
        self.terminator(Op::Return, &results);
        self.end_block()
    }

    /// Goes on after a call that became a terminator. What LLVM still has in the block is never reached.
    pub(super) fn continue_unreachably(&mut self) {
        self.code.block = self.code.body.add_block();
    }

    pub(super) fn phi(&mut self) -> Result<Val> {
        self.flags();
        let (ty, block) = (self.value_type()?, self.flow.block);
        if block == self.code.body.entry() {
            bail!("the entry block cannot have a `phi`");
        }
        self.flow.phis.push(Phi { block, ty, pos: self.lex.pos });
        while self.lex.peek() == b'[' {
            self.lex.skip_group(b']')?;
            self.lex.eat_operand_comma();
        }
        Ok(self.code.fill(ty, |body, leaf| body.add_param(block, leaf)))
    }

    pub(super) fn finish_flow(&mut self) -> Result<()> {
        self.locals.check_all_defined()?;
        let scratch = std::mem::take(&mut self.flow.scratch);
        if !self.flow.phis.is_empty() {
            self.pass_phi_arguments(&scratch)?;
            self.locals.check_all_defined()?;
        }
        let body = &mut self.code.body;
        body.resolve_aliases();
        if !self.flow.suspensions.is_empty() {
            thread_suspensions(body, &self.flow.suspensions, &scratch);
        }
        if !self.flow.latches.is_empty() {
            mark_loop_headers(body, &self.flow.latches, &scratch);
        }
        if !self.code.stack_ops.is_empty() {
            finish_allocas(body, &self.code.stack_ops, &scratch);
        }
        if !self.code.large_stores.is_empty() {
            self.code.merge_large_copies(&scratch);
        }
        self.code.link_routines(&mut self.module);
        self.flow.scratch = scratch;
        Ok(())
    }

    fn pass_phi_arguments(&mut self, scratch: &Bump) -> Result<()> {
        // Constant expressions among the incoming values are computed at the end of the entry block.
        let entry = self.code.body.entry();
        let entry_end = self.code.body.terminator(entry);
        self.code.body.remove(entry_end);
        self.code.block = entry;

        let blocks = self.code.body.num_blocks();
        let edges_into = Groups::new(blocks, &self.flow.edges, scratch);
        // For each block, the last phi that named it, and the value that it gave.
        let mut incoming = Table::new(blocks, (u32::MAX, Val::VOID), scratch);
        for index in 0..self.flow.phis.len() as u32 {
            let Phi { block, ty, pos } = self.flow.phis[index as usize];
            self.lex = self.lex.at(pos);
            while self.lex.eat(b'[') {
                let val = self.operand(ty)?;
                self.lex.expect(b',')?;
                incoming[self.block_name()?] = (index, val);
                self.lex.expect(b']')?;
                self.lex.eat_operand_comma();
            }
            for &(edge, from) in edges_into.get(block) {
                let (phi, val) = incoming[from];
                if phi != index {
                    self.locals.check_all_defined()?;
                    return Err(Error::new("this `phi` has no value for one of the blocks that branch to it").at(pos));
                }
                for leaf in 0..self.code.leaves(&val).len() {
                    let arg = self.code.leaves(&val)[leaf];
                    self.code.body.push_edge_arg(edge, arg);
                }
            }
        }
        self.code.body.append(entry, entry_end);
        Ok(())
    }
}
