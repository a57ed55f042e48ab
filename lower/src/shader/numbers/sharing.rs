//! Lets the costly `f64` instructions of a kernel share one copy of each opcode, before they are emulated.
//!
//! A driver inlines every call, so functions would not save it any work. Instead a *region* of blocks becomes a loop. Its
//! header does one operation, and then switches to the code after the *site* that asked for it. A region has one way
//! in, one way out, and no barrier or subgroup operation, so that threads meet where they did before.

use super::doubles::is_costly;
use crate::common::for_each_from_last;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use warpline_ir::analysis::{Cfg, Dominators, Loops};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Builder, Imm, Op, Traits, Type, Unroll, Value, Var, ssa};

/// So many instructions may keep copies of their own: all of a small kernel's, or else those of its innermost loops.
const MAX_COPIES: usize = 12;
/// Each variable of a region is an argument at each of its sites.
const MAX_SITES: usize = 256;
/// How many blocks are searched for a region's way out.
const MAX_SEARCH: usize = 512;
/// Some drivers try a switch's cases in turn, so there are two levels of switches with so many cases.
const FAN_OUT: usize = 16;

/// It takes a tidy body.
pub fn share_doubles(body: &mut Body, scratch: &Bump) {
    if body.placed().filter(|&value| is_costly(&body[value])).count() <= MAX_COPIES {
        return;
    }
    split_long_and_convergent_blocks(body);
    let cfg = Cfg::new(body, scratch);
    let loops = Loops::new(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
    let mut graph = Graph::new(body, &cfg, &loops);
    graph.keep_copies_in_inner_loops();
    let regions = graph.regions();
    let lifetimes = Lifetimes::new(body, &loops, &regions, scratch);
    lifetimes.assign_variables(body, &loops, &regions, scratch);
    regions.iter().for_each(|region| region.make_loop(body));
    body.resolve_aliases();
    ssa::construct(body, scratch);
}

/// Leaves no block with too many sites, and each convergent instruction in a block that has none.
fn split_long_and_convergent_blocks(body: &mut Body) {
    let mut sites = 0;
    for_each_from_last(
        body,
        |inst| is_costly(inst) || inst.has(Traits::CONVERGENT),
        |body, value| {
            let is_site = is_costly(&body[value]);
            sites += usize::from(is_site);
            let cuts = match is_site {
                true => [Some(value).filter(|_| sites % MAX_SITES == 0), None],
                false => [body.next(value), Some(value)],
            };
            for cut in cuts.into_iter().flatten() {
                let (mut b, rest) = Builder::split_before(body, cut);
                b.jump(rest, &[]);
            }
        },
    );
}

/// The blocks, by their positions in an order that keeps loops together.
struct Graph<'a> {
    body: &'a Body,
    cfg: &'a Cfg<'a>,
    loops: &'a Loops<'a>,
    sites: Vec<Vec<Value>>,
    is_convergent: Vec<bool>,
}

impl<'a> Graph<'a> {
    fn new(body: &'a Body, cfg: &'a Cfg<'a>, loops: &'a Loops<'a>) -> Self {
        let describe = |&block: &Block| {
            let sites = Vec::from_iter(body.insts(block).filter(|&value| is_costly(&body[value])));
            (sites, body.insts(block).any(|value| body[value].has(Traits::CONVERGENT)))
        };
        let (sites, is_convergent) = loops.order().iter().map(describe).unzip();
        Self { body, cfg, loops, sites, is_convergent }
    }

    fn position(&self, block: Block) -> usize {
        self.loops.position(block) as usize
    }

    fn keep_copies_in_inner_loops(&mut self) {
        let (loops, mut copies_left) = (self.loops, MAX_COPIES);
        for inner in loops.all().filter(|&inner| loops.is_innermost(inner)) {
            let start = self.position(loops.header(inner));
            let sites = &mut self.sites[start..start + loops.blocks(inner).len()];
            if let Some(left) = copies_left.checked_sub(sites.iter().map(Vec::len).sum()) {
                copies_left = left;
                sites.iter_mut().for_each(Vec::clear);
            }
        }
    }

    fn regions(&self) -> Vec<Region> {
        // A thread that returns would leave by a second way, which matters only if others wait for it.
        let may_return = !self.is_convergent.contains(&true);
        let (mut regions, mut first) = (Vec::new(), 0);
        while first < self.sites.len() {
            let last = self.region_end(first, may_return);
            let mut sites = self.sites[first..=last].concat();
            let mut counts = FxHashMap::<Op, usize>::default();
            sites.iter().for_each(|&site| *counts.entry(self.body[site].op).or_default() += 1);
            sites.retain(|&site| counts[&self.body[site].op] > 1);
            if let Some(&site) = sites.first() {
                let blocks = &self.loops.order()[first..=last];
                let starts_with_site = self.body.block_of(site) == Some(blocks[0]);
                let start = if starts_with_site { site } else { self.body.terminator(blocks[0]) };
                regions.push(Region { start, end: self.body.terminator(blocks[last - first]), sites });
            }
            first = last + 1;
        }
        regions
    }

    /// The last position up to which the blocks from `first` are entered only at the first, and left only at the last.
    fn region_end(&self, first: usize, may_return: bool) -> usize {
        let (mut end, mut sites) = (first, 0);
        // The furthest position that an edge joins to the blocks so far.
        let mut reach = first;
        for (position, &block) in self.loops.order().iter().enumerate().skip(first) {
            sites += self.sites[position].len();
            if self.is_convergent[position] || sites > MAX_SITES || position > end + MAX_SEARCH {
                break;
            }
            let incoming = self.cfg.incoming(block).iter().filter(|_| position > first);
            let sources = incoming.map(|&edge| self.position(self.body.source(edge)));
            if sources.clone().any(|source| source < first) {
                break;
            }
            reach = sources.fold(reach, usize::max);
            let targets = Vec::from_iter(self.body.successors(block).map(|target| self.position(target)));
            if reach <= position && !targets.iter().any(|target| (first + 1..=position).contains(target)) {
                end = position;
            }
            if targets.iter().any(|&target| target < first) || (targets.is_empty() && !may_return) {
                break;
            }
            reach = targets.into_iter().fold(reach, usize::max);
        }
        end
    }
}

struct Region {
    /// Its first instruction. What comes before that in the same block stays outside the loop.
    start: Value,
    /// Its last instruction.
    end: Value,
    sites: Vec<Value>,
}

impl Region {
    fn make_loop(&self, body: &mut Body) {
        let mut ops = Vec::from_iter(self.sites.iter().map(|&site| body[site].op));
        ops.sort_unstable();
        ops.dedup();
        let [header, dispatch] = [(); 2].map(|()| body.add_block());
        let [number, kind, x, y, z] =
            [Type::I32, Type::I32, Type::F64, Type::F64, Type::F64].map(|ty| body.add_param(header, ty));
        let (result, unused, loc) = (body.add_param(dispatch, Type::F64), body.undef(Type::F64), body.loc(self.start));
        body.set_unroll(header, Unroll::Never);

        // Number 0 is the region's start, for which the header does nothing.
        let mut resumptions = vec![Block::NONE; self.sites.len() + 1];
        let mut enter = |body: &mut Body, at: Value, number: usize, kind: usize, operands: &[Value]| {
            let mut args = [unused; 5];
            args[..2].copy_from_slice(&[number, kind].map(|index| body.int(Type::I32, index as i64)));
            args[2..][..operands.len()].copy_from_slice(operands);
            let (mut b, rest) = Builder::split_before(body, at);
            resumptions[number] = rest;
            b.jump(header, &args)
        };
        let mut start = self.start;
        for (index, &site) in self.sites.iter().enumerate().rev() {
            let (inst, count) = (body[site], body.operands(site).len());
            let jump = enter(body, site, index + 1, ops.partition_point(|&op| op < inst.op), &inst.args[..count]);
            body.replace(site, result);
            start = if site == start { jump } else { start };
        }
        enter(body, start, 0, ops.len(), &[]);

        let mut b = Builder::at_end(body, header);
        b.loc = loc;
        let switch = b.op(Op::Switch, Type::VOID, &[kind], Imm::None);
        b.add_edge(switch, dispatch, &[unused], 0);
        for (case, &op) in (0..).zip(&ops) {
            let block = b.add_block();
            b.add_edge(switch, block, &[], case);
            b.switch_to(block);
            let computed = b.op(op, Type::F64, &[x, y, z][..op.shape().arity().unwrap_or_default()], Imm::None);
            b.jump(dispatch, &[computed]);
        }
        let groups = Vec::from_iter(resumptions.chunks(FAN_OUT).enumerate().map(|(index, targets)| {
            let group = b.add_block();
            b.switch_to(group);
            switch_among(&mut b, number, index * FAN_OUT, targets);
            group
        }));
        b.switch_to(dispatch);
        let group = b.lshr(number, i64::from(FAN_OUT.ilog2()));
        switch_among(&mut b, group, 0, &groups);
    }
}

/// Goes to one of `targets`, which are numbered from `first`.
fn switch_among(b: &mut Builder, number: Value, first: usize, targets: &[Block]) {
    let cases = Vec::from_iter((first as u64..).zip(targets.iter().copied()));
    b.switch(number, targets[0], &cases[1..]);
}

/// The code is cut into numbered *stretches* at each site and each block. A value of a region that is used in a later
/// stretch no longer dominates that use, and must go through a variable.
struct Lifetimes<'a> {
    /// The stretch in which an instruction reads its operands.
    reads_in: Table<'a, Value, u32>,
    /// From the stretch that defines a value to the last one that needs it.
    spans: Table<'a, Value, (u32, u32)>,
}

impl<'a> Lifetimes<'a> {
    fn new(body: &Body, loops: &Loops, regions: &[Region], scratch: &'a Bump) -> Self {
        let mut reads_in = Table::new(body.num_values(), 0, scratch);
        let mut spans = Table::new(body.num_values(), (0, 0), scratch);
        let (mut stretch, mut sites) = (0, regions.iter().flat_map(|region| &region.sites).peekable());
        for &block in loops.order() {
            stretch += 1;
            body.params(block).iter().for_each(|&param| spans[param] = (stretch, stretch));
            for value in body.insts(block) {
                reads_in[value] = stretch;
                body.for_each_use(value, |used| {
                    let Some(home) = body.block_of(used) else { return };
                    let is_in_order = !loops.has_irreducible_cycle() && loops.innermost(home) == loops.innermost(block);
                    let last = if home == block || is_in_order { stretch } else { u32::MAX };
                    spans[used].1 = spans[used].1.max(last);
                });
                stretch += u32::from(sites.next_if_eq(&&value).is_some());
                body.results(value).for_each(|result| spans[result] = (stretch, stretch));
            }
        }
        Self { reads_in, spans }
    }

    fn assign_variables(&self, body: &mut Body, loops: &Loops, regions: &[Region], scratch: &Bump) {
        let mut homes = Table::new(body.num_values(), Var::NONE, scratch);
        let (mut regions, mut pool) = (regions.iter().peekable(), None::<Pool>);
        for &block in loops.order() {
            let insts = Vec::from_iter(body.insts(block));
            let save = |body: &mut Body, pool: &mut Option<Pool>, homes: &mut Table<Value, Var>, value: Value| {
                let (first, last) = self.spans[value];
                if let Some(pool) = pool.as_mut().filter(|_| first < last) {
                    homes[value] = pool.take(body, body.ty(value), (first, last));
                    let after = body.first_after_definition(value);
                    Builder::before(body, after).set(homes[value], value);
                }
            };
            body.params(block).to_vec().into_iter().for_each(|param| save(body, &mut pool, &mut homes, param));
            for value in insts {
                if regions.peek().is_some_and(|region| region.start == value) {
                    pool = Some(Pool { before: value, by_type: FxHashMap::default() });
                }
                body.map_uses(value, |body, used| match homes[used] {
                    home if home == Var::NONE || self.spans[used].0 == self.reads_in[value] => used,
                    home => Builder::before(body, value).get(home),
                });
                body.results(value).for_each(|result| save(body, &mut pool, &mut homes, result));
                if regions.next_if(|region| region.end == value).is_some() {
                    pool = None;
                }
            }
        }
    }
}

/// A region's variables. All of them are live around its loop, so each is used again once its value is dead.
struct Pool {
    /// Where they start, with no value.
    before: Value,
    /// With the last stretch in which each is needed.
    by_type: FxHashMap<Type, BinaryHeap<Reverse<(u32, Var)>>>,
}

impl Pool {
    fn take(&mut self, body: &mut Body, ty: Type, (first, last): (u32, u32)) -> Var {
        let variables = self.by_type.entry(ty).or_default();
        let is_free = variables.peek().is_some_and(|&Reverse((needed_until, _))| needed_until < first);
        let var = match is_free.then(|| variables.pop()).flatten() {
            Some(Reverse((_, var))) => var,
            None => {
                let (var, nothing) = (body.vars.push(ty), body.undef(ty));
                Builder::before(body, self.before).set(var, nothing);
                var
            }
        };
        variables.push(Reverse((last, var)));
        var
    }
}
