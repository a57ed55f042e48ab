//! Terminators and phis, which are joined once the whole function is known.

use super::Translator;
use crate::llvm::code::Val;
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::graph::{finish_allocas, finish_coroutine, mark_loop_headers};
use crate::llvm::intrinsics::Coroutine;
use crate::llvm::types::Ty;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Groups, Table};
use warpline_ir::{Block, Edge, FuncId, Imm, IntCond, Op, Type, Unroll, Value};

/// What finishing a body asks of the reader of its form.
pub trait BodyReader {
    fn out(&mut self) -> &mut Translator;

    /// Fails if a value or a block has been used and not defined.
    fn check_all_defined(&mut self) -> Result<()>;

    /// Shows `visit` each incoming value of the phi at `pos`, with its block.
    fn incoming(&mut self, pos: usize, ty: Ty, visit: impl FnMut(Block, Val)) -> Result<()>;
}

/// A phi whose incoming values are still to be read.
#[derive(Clone, Copy)]
struct Phi {
    block: Block,
    ty: Ty,
    /// Where they are, as the reader counts.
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
    pub coroutine: Coroutine,
    /// For each edge: its target, the edge, and the block that the target's phis know it by.
    edges: Vec<(Block, (Edge, Block))>,
    phis: Vec<Phi>,
    latches: Vec<(Block, Unroll)>,
    scratch: Bump,
}

impl Flow {
    pub fn reset(&mut self, result: Ty) {
        (self.result, self.coroutine) = (result, Coroutine::default());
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

impl Translator {
    pub fn start_block(&mut self, block: Block) {
        (self.code.block, self.flow.block, self.flow.block_ended) = (block, block, false);
    }

    #[inline]
    pub fn branch_target(&self, block: Block) -> Result<Block> {
        if block == self.code.body.entry() {
            bail!("a branch cannot go to the entry block");
        }
        Ok(block)
    }

    #[inline]
    fn terminate(&mut self, op: Op, operands: &[Value], edges: &[(u64, Block)]) -> Val {
        let terminator = self.code.b().op(op, Type::VOID, operands, Imm::None);
        for &(case, to) in edges {
            let edge = self.code.body.add_edge(terminator, to, &[], case);
            self.flow.edges.push((to, (edge, self.flow.block)));
        }
        self.flow.block_ended = true;
        Val::VOID
    }

    pub fn jump(&mut self, to: Block) -> Val {
        self.terminate(Op::Jump, &[], &[(0, to)])
    }

    /// `condition` is an `i1`.
    pub fn branch(&mut self, condition: Val, targets: [Block; 2]) -> Val {
        self.terminate(Op::Branch, &[condition.first], &targets.map(|to| (0, to)))
    }

    /// Each case has the type of `on`.
    pub fn switch(&mut self, on: Val, default: Block, cases: &[(Val, Block)]) -> Result<Val> {
        let is_wide = self.code.int_bits(on.ty)? > 64;
        let mut edges = vec![(0, default)];
        // A wide switch goes by the position of the case that matches.
        let mut selector = if is_wide { self.code.zero(Ty::I32) } else { on };
        for &(case, to) in cases {
            let mut key = self.code.body.as_const(self.code.leaves(&case)[0]);
            if is_wide {
                let matches = self.code.icmp(IntCond::Eq, on, case)?;
                let position = self.code.int_const(Ty::I32, edges.len() as i64);
                (selector, key) = (self.code.select(matches, position, selector), Some(edges.len() as u64));
            }
            edges.push((key.ok_or_else(|| Error::new("a case must be a constant"))?, to));
        }
        Ok(self.terminate(Op::Switch, &[selector.first], &edges))
    }

    pub fn ret(&mut self, val: Val) -> Result<Val> {
        self.code.expect_type(val.ty, self.flow.result)?;
        Ok(self.terminate(Op::Return, &self.code.copy_leaves(val), &[]))
    }

    pub fn unreachable(&mut self) -> Val {
        self.terminate(Op::Unreachable, &[], &[])
    }

    /// Goes on after a call that became a terminator. What LLVM still has in the block is never reached.
    pub(super) fn continue_unreachably(&mut self) {
        self.code.block = self.code.body.add_block();
    }

    /// A phi whose incoming values [`BodyReader::incoming`] will find at `pos`.
    pub fn phi(&mut self, ty: Ty, pos: usize) -> Result<Val> {
        let block = self.flow.block;
        if block == self.code.body.entry() {
            bail!("the entry block cannot have a `phi`");
        }
        self.flow.phis.push(Phi { block, ty, pos });
        Ok(self.code.fill(ty, |body, leaf| body.add_param(block, leaf)))
    }
}

/// Completes the body whose last block has been read, and gives it to `func`.
pub fn finish_body(reader: &mut impl BodyReader, func: FuncId) -> Result<()> {
    reader.check_all_defined()?;
    let scratch = std::mem::take(&mut reader.out().flow.scratch);
    if !reader.out().flow.phis.is_empty() {
        pass_phi_arguments(reader, &scratch)?;
        reader.check_all_defined()?;
    }
    let out = reader.out();
    let body = &mut out.code.body;
    body.resolve_aliases();
    if out.flow.coroutine.has_id {
        finish_coroutine(&out.module, body, &out.flow.coroutine, &scratch);
    }
    if !out.flow.latches.is_empty() {
        mark_loop_headers(body, &out.flow.latches, &scratch);
    }
    if !out.code.stack_ops.is_empty() {
        finish_allocas(body, &out.code.stack_ops, &scratch);
    }
    if !out.code.large_stores.is_empty() {
        out.code.merge_large_copies(&scratch);
    }
    out.code.link_routines(&mut out.module);
    out.flow.scratch = scratch;
    out.module[func].body = out.code.take_body();
    Ok(())
}

fn pass_phi_arguments(reader: &mut impl BodyReader, scratch: &Bump) -> Result<()> {
    // Constant expressions among the incoming values are computed at the end of the entry block.
    let Translator { code, flow, .. } = reader.out();
    let entry = code.body.entry();
    let entry_end = code.body.terminator(entry);
    code.body.remove(entry_end);
    code.block = entry;

    let blocks = code.body.num_blocks();
    let edges_into = Groups::new(blocks, &flow.edges, scratch);
    // For each block, the last phi that named it, and the value that it gave.
    let mut incoming = Table::new(blocks, (u32::MAX, Val::VOID), scratch);
    for index in 0..flow.phis.len() as u32 {
        let Phi { block, ty, pos } = reader.out().flow.phis[index as usize];
        reader.incoming(pos, ty, |from, val| incoming[from] = (index, val))?;
        let code = &mut reader.out().code;
        for &(edge, from) in edges_into.get(block) {
            let (phi, val) = incoming[from];
            if phi != index {
                reader.check_all_defined()?;
                return Err(Error::new("this `phi` has no value for one of the blocks that branch to it").at(pos));
            }
            for leaf in 0..code.leaves(&val).len() {
                let arg = code.leaves(&val)[leaf];
                code.body.push_edge_arg(edge, arg);
            }
        }
    }
    reader.out().code.body.append(entry, entry_end);
    Ok(())
}
