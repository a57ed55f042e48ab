//! One walk down the dominator tree that folds instructions and branches, numbers values, and replaces parameters
//! that always get the same argument, or the same as another parameter. It leaves the blocks that it cut off, and dead
//! code, to other passes.

use super::flow::Flow;
use super::fold::{Folder, Rules, recognize_shuffle};
use rustc_hash::FxHasher;
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Edge, Flags, Imm, Module, Op, Traits, Value};

/// What a simplification did, as far as it matters to what should run next.
#[derive(Clone, Copy, Default)]
pub(crate) struct Simplified {
    pub values: bool,
    pub branches: bool,
    /// An indirect call became direct.
    pub calls: bool,
}

/// Simplifies a body that has no aliases. If it folds a branch, it removes the blocks that are left unreachable and
/// brings `flow` up to date.
pub(crate) fn simplify<'a>(
    module: &Module,
    body: &mut Body,
    flow: &mut Flow<'a>,
    rules: Rules,
    scratch: &'a Bump,
) -> Simplified {
    let mut done = Simplified { values: replace_cyclic_params(body, flow, scratch), ..Simplified::default() };
    let mut walk = Walk {
        flow,
        dead_edges: Table::new(body.num_edges(), false, scratch),
        facts: Table::new(if body.num_blocks() > 1 { body.num_values() } else { 0 }, (Block::NONE, 0), scratch),
        folder: Folder::new(module, body, rules, Some(&flow.dominators), scratch),
    };
    for &block in flow.dominators.preorder() {
        if !walk.enter(block, &mut done) {
            walk.folder.body.out_edges(block).for_each(|edge| walk.dead_edges[edge] = true);
            continue;
        }
        let mut insts = walk.folder.body.walk(block);
        while let Some(value) = insts.next(walk.folder.body) {
            let body = &mut *walk.folder.body;
            body.resolve_uses(value);
            match body[value].op {
                Op::Branch | Op::Switch => done.branches |= walk.fold_branch(block, value),
                Op::CallIndirect | Op::TailCallIndirect => done.calls |= make_call_direct(module, body, value),
                Op::Shuffle if rules != Rules::KeepLegal => recognize_shuffle(body, value),
                Op::Intrinsic => done.values |= walk.folder.number_intrinsic(block, value),
                _ if is_idle_write(body, value) => body.remove(value),
                op if op.inline_operands().is_some() && !op.has(Traits::TERMINATOR) => {
                    done.values |= walk.folder.fold(block, value);
                }
                _ => {}
            }
        }
    }
    // Each use was visited after its definition.
    body.assume_aliases_resolved();
    if done.branches {
        *flow = Flow::new(body, scratch);
    }
    done
}

struct Walk<'a> {
    flow: &'a Flow<'a>,
    folder: Folder<'a>,
    dead_edges: Table<'a, Edge, bool>,
    /// For a value that was branched on: a block under which it is known to have these bits.
    facts: Table<'a, Value, (Block, u64)>,
}

impl Walk<'_> {
    /// Handles a block's parameters and what its edge implies. Returns false if no live edge leads to it.
    fn enter(&mut self, block: Block, done: &mut Simplified) -> bool {
        let body = &mut *self.folder.body;
        let incoming = self.flow.cfg.incoming(block);
        let live = || incoming.iter().copied().filter(|&edge| !self.dead_edges[edge]);
        let is_entry = |edge: Edge| !self.flow.dominators.dominates(block, body.source(edge));
        if !live().any(is_entry) {
            return block == body.entry();
        }
        // An irreducible cycle may be live only through edges not yet seen. Its values cannot stand for anything.
        let is_seen = |edge: Edge| self.flow.cfg.position(body.source(edge)) < self.flow.cfg.position(block);
        let may_replace = live().any(is_seen);
        let mut replaced = false;
        for position in 0..body.params(block).len() {
            let param = body.params(block)[position];
            if body[param].op == Op::Param {
                let args = live().map(|edge| body.resolve(body.edge_args(edge)[position]));
                let Some(only) = only_argument(body, self.flow, block, param, args).filter(|_| may_replace) else {
                    continue;
                };
                body.replace(param, only);
            }
            replaced = true;
        }
        if incoming.len() > 1 && body.params(block).len() > 1 {
            replaced |= merge_equal_params(body, block, incoming);
        }
        if replaced {
            done.values = true;
            let keep: SmallVec<[bool; 32]> = body.params(block).iter().map(|&p| body[p].op == Op::Param).collect();
            incoming.iter().for_each(|&edge| body.retain_edge_args(edge, |position| keep[position]));
            body.retain_params(block, |position| keep[position]);
        }
        if let [edge] = *incoming {
            let terminator = body.terminator(body.source(edge));
            let is_first = body.edge(terminator, 0) == edge;
            match body[terminator].op {
                Op::Branch => self.facts[body[terminator].args[0]] = (block, is_first.into()),
                Op::Switch if !is_first => self.facts[body[terminator].args[0]] = (block, body[edge].case),
                _ => {}
            }
        }
        true
    }

    fn fold_branch(&mut self, block: Block, terminator: Value) -> bool {
        let body = &mut *self.folder.body;
        let on = body[terminator].args[0];
        let (under, fact) = self.facts[on];
        let known = match body[on].op {
            Op::Undef => Some(0),
            _ => body.as_const(on).or(self.flow.dominators.dominates(under, block).then_some(fact)),
        };
        let Some(bits) = known else { return false };
        let taken = taken_edge(body, terminator, bits);
        body.edges_of(terminator).for_each(|edge| self.dead_edges[edge] = edge != taken);
        body.keep_only_edge(taken);
        true
    }
}

/// The edge that a branch or switch takes when its operand has these bits.
pub(crate) fn taken_edge(body: &Body, terminator: Value, bits: u64) -> Edge {
    match body[terminator].op {
        Op::Branch => body.edge(terminator, usize::from(bits == 0)),
        _ => {
            body.edges_of(terminator).skip(1).find(|&edge| body[edge].case == bits).unwrap_or(body.edge(terminator, 0))
        }
    }
}

/// The value that can stand for a parameter, if its arguments other than itself and `undef` are all that value.
fn only_argument(
    body: &Body,
    flow: &Flow,
    block: Block,
    param: Value,
    args: impl Iterator<Item = Value>,
) -> Option<Value> {
    let (mut only, mut undef) = (None, None);
    for arg in args.filter(|&arg| arg != param) {
        if body[arg].op == Op::Undef {
            undef = Some(arg);
        } else if *only.get_or_insert(arg) != arg {
            return None;
        }
    }
    let is_available =
        |value| body.block_of(value).is_none_or(|home| home != block && flow.dominators.dominates(home, block));
    match only {
        Some(value) => (undef.is_none() || is_available(value)).then_some(value),
        None => undef,
    }
}

/// Replaces each parameter that gets the same arguments as an earlier one, on every edge.
fn merge_equal_params(body: &mut Body, block: Block, incoming: &[Edge]) -> bool {
    let hash = |position: usize| {
        let mut hasher = FxHasher::default();
        incoming.iter().for_each(|&edge| body.resolve(body.edge_args(edge)[position]).hash(&mut hasher));
        hasher.finish()
    };
    let params = body.params(block).iter().enumerate().filter(|&(_, &param)| body[param].op == Op::Param);
    let mut keys = SmallVec::<[_; 16]>::from_iter(params.map(|(position, _)| (hash(position), position)));
    keys.sort_unstable();
    let mut replaced = false;
    for alike in keys.chunk_by(|a, b| a.0 == b.0) {
        let first = alike[0].1;
        for &(_, other) in &alike[1..] {
            let mut args = incoming.iter().map(|&edge| body.edge_args(edge));
            if args.all(|args| body.resolve(args[first]) == body.resolve(args[other])) {
                body.replace(body.params(block)[other], body.params(block)[first]);
                replaced = true;
            }
        }
    }
    replaced
}

/// Replaces parameters that only hand one value round among themselves, as nested loops do. It assumes the best of
/// each and iterates until nothing contradicts that.
fn replace_cyclic_params(body: &mut Body, flow: &Flow, scratch: &Bump) -> bool {
    const MAX_ROUNDS: u32 = 8;
    const MAX_SELECTS: u32 = 3;
    let joins = || flow.cfg.order()[1..].iter().copied();
    if !joins().any(|block| !body.params(block).is_empty() && flow.cfg.starts_cycle(body, block)) {
        return false;
    }
    // `NONE` until a parameter has been seen.
    let mut same_as = Table::<Value, Value>::new(body.num_values(), Value::NONE, scratch);
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for block in joins() {
            for (position, &param) in body.params(block).iter().enumerate() {
                let args = flow.cfg.incoming(block).iter().filter_map(|&edge| {
                    let arg = body.edge_args(edge)[position];
                    if arg == param { Some(arg) } else { assumed_value(body, &same_as, arg, MAX_SELECTS) }
                });
                let now = only_argument(body, flow, block, param, args).unwrap_or(param);
                changed |= std::mem::replace(&mut same_as[param], now) != now;
            }
        }
        if !changed {
            let mut replaced = false;
            for param in body.values().filter(|&param| ![Value::NONE, param].contains(&same_as[param])) {
                body.replace(param, same_as[param]);
                replaced = true;
            }
            return replaced;
        }
    }
    false
}

/// What a value is if each parameter is as assumed, looking through this many selects; `None` if nothing is known yet.
fn assumed_value(body: &Body, same_as: &Table<Value, Value>, value: Value, selects: u32) -> Option<Value> {
    match body[value].op {
        Op::Param if body.block_of(value) != Some(body.entry()) => same_as[value].some(),
        Op::Select if selects > 0 => {
            match [1, 2].map(|arm| assumed_value(body, same_as, body[value].args[arm], selects - 1)) {
                [Some(a), Some(b)] if a != b => Some(value),
                [a, b] => a.or(b),
            }
        }
        _ => Some(value),
    }
}

/// A store of nothing in particular, or a copy or fill of no bytes.
fn is_idle_write(body: &Body, value: Value) -> bool {
    let inst = &body[value];
    let is_idle = match inst.op {
        Op::Store => body[inst.args[1]].op == Op::Undef,
        Op::MemCopy | Op::MemMove | Op::MemSet => body.as_const(inst.args[2]) == Some(0),
        _ => false,
    };
    is_idle && !inst.flags.contains(Flags::VOLATILE)
}

fn make_call_direct(module: &Module, body: &mut Body, call: Value) -> bool {
    let Some((&address, args)) = body.operands(call).split_first() else { return false };
    let Some(callee) = body[address].func().filter(|_| body[address].op == Op::FuncAddr) else { return false };
    let is_tail = body[call].op == Op::TailCallIndirect;
    let function = &module[callee];
    let same_results = is_tail || body.results(call).map(|result| body.ty(result)).eq(function.results.iter().copied());
    if !same_results || function.kernel.is_some() || !args.iter().map(|&arg| body.ty(arg)).eq(function.param_types()) {
        return false;
    }
    let args = SmallVec::<[Value; 8]>::from_slice(args);
    body[call].op = if is_tail { Op::TailCall } else { Op::Call };
    body[call].imm = Imm::Func(callee);
    body.set_operands(call, &args);
    true
}
