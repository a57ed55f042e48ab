//! Copies blocks while folding what their arguments make constant. Unrolling and jump threading are built on it.

use super::fold::{Folder, Rules};
use super::simplify::taken_edge;
use smallvec::SmallVec;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Edge, Inst, Module, Op, Traits, Type, Value, Var};

/// Groups the blocks that will be copied. Each maps to the first block of its group; others to `NONE`.
pub(super) type Regions<'a> = Table<'a, Block, Block>;

/// Whether a second copy of this instruction would change the program's meaning, wherever it stood.
pub(super) fn must_stay_single(op: Op) -> bool {
    op.has(Traits::COROUTINE)
}

/// Whether a block has at most `max` instructions, and may be copied into separate branches.
pub(super) fn is_copyable(body: &Body, block: Block, max: usize) -> bool {
    let may_copy = |inst: Inst| !inst.has(Traits::CONVERGENT) && !must_stay_single(inst.op);
    body.insts(block).enumerate().all(|(position, value)| position < max && may_copy(body[value]))
}

/// Assigns a value to a new variable where it is defined.
pub fn variable_for(body: &mut Body, value: Value) -> Var {
    let var = body.vars.push(body.ty(value));
    let anchor = body.first_after_definition(value);
    Builder::before(body, anchor).set(var, value);
    var
}

/// Sends each value that is used outside its region through a variable, so that copies of the region can define it.
fn route_through_variables(body: &mut Body, regions: &Regions, scratch: &Bump) {
    let mut vars = Table::<Value, Var>::new(body.num_values(), Var::NONE, scratch);
    for user in body.values() {
        let Some(block) = body.block_of(user).filter(|_| body.is_placed(user)) else { continue };
        let leaves = |body: &Body, used| {
            body.block_of(used).is_some_and(|home| regions[home] != Block::NONE && regions[home] != regions[block])
        };
        let mut any = false;
        body.for_each_use(user, |used| any |= leaves(body, used));
        if any {
            body.map_uses(user, |body, used| {
                if !leaves(body, used) {
                    return used;
                }
                if vars[used] == Var::NONE {
                    vars[used] = variable_for(body, used);
                }
                Builder::before(body, user).get(vars[used])
            });
        }
    }
}

/// Copies regions block by block. Afterwards the body has variables, for `ssa::construct` to remove.
pub(super) struct Replicator<'a> {
    folder: Folder<'a>,
    regions: &'a Regions<'a>,
    /// The latest copy of each value of a region.
    copies: Table<'a, Value, Value>,
}

impl<'a> Replicator<'a> {
    pub fn new(
        module: &'a Module,
        body: &'a mut Body,
        regions: &'a Regions<'a>,
        rules: Rules,
        scratch: &'a Bump,
    ) -> Self {
        route_through_variables(body, regions, scratch);
        let copies = Table::new(body.num_values(), Value::NONE, scratch);
        Self { folder: Folder::new(module, body, rules, None, scratch), regions, copies }
    }

    pub fn body(&mut self) -> &mut Body {
        self.folder.body
    }

    /// Starts a copy of `block` for its one incoming edge, whose arguments stand for its parameters. Returns the
    /// block to fill: the edge's own source, if that only jumps here and is free to change.
    pub fn enter_alone(&mut self, block: Block, edge: Edge) -> Block {
        let body = &mut *self.folder.body;
        for (&param, &arg) in body.params(block).iter().zip(body.edge_args(edge)) {
            self.copies[param] = arg;
        }
        let source = body.source(edge);
        if body[body.terminator(source)].op == Op::Jump && self.regions[source] == Block::NONE {
            body.remove(body.terminator(source));
            return source;
        }
        let copy = body.add_block();
        body.redirect(edge, copy, &[]);
        copy
    }

    /// Starts a copy of `block` with parameters of its own, and sends `edges` to it.
    pub fn enter_joined(&mut self, block: Block, edges: &[Edge]) -> Block {
        let body = &mut *self.folder.body;
        let copy = body.add_block();
        body.set_unroll(copy, body.unroll(block));
        for position in 0..body.params(block).len() {
            let param = body.params(block)[position];
            self.copies[param] = body.add_param(copy, body.ty(param));
        }
        edges.iter().for_each(|&edge| body[edge].to = copy);
        copy
    }

    /// Copies `block`'s instructions to the end of `into`. The new edges still lead to the original targets.
    pub fn copy(&mut self, block: Block, into: Block) {
        let region = self.regions[block];
        let mut walk = self.folder.body.walk(block);
        while let Some(value) = walk.next(self.folder.body) {
            let body = &mut *self.folder.body;
            let (regions, copies) = (self.regions, &self.copies);
            let map = |body: &Body, used: Value| match body.block_of(used) {
                Some(home) if regions[home] == region => copies[used],
                _ => used,
            };
            let (mut inst, loc) = (body[value], body.loc(value));
            let decided = matches!(inst.op, Op::Branch | Op::Switch).then(|| body.as_const(map(body, inst.args[0])));
            if let Some(bits) = decided.flatten() {
                let taken = taken_edge(body, value, bits);
                let args: SmallVec<[Value; 8]> = body.edge_args(taken).iter().map(|&arg| map(body, arg)).collect();
                body.append_jump(into, body[taken].to, &args, loc);
            } else if let Some(count) = inst.op.inline_operands().filter(|_| !inst.op.is_terminator()) {
                inst.args[..count].iter_mut().for_each(|arg| *arg = map(body, *arg));
                let copy = self.folder.append(into, inst, loc);
                if inst.ty != Type::VOID {
                    self.copies[value] = copy;
                }
            } else {
                let copy = body.duplicate(value);
                body.append(into, copy);
                body.map_uses(copy, |body, used| map(body, used));
                body.results(value).zip(body.results(copy)).for_each(|(old, new)| self.copies[old] = new);
            }
        }
    }
}

/// For each block, the edges that wait for it to be copied.
pub(super) struct Waiting<'a> {
    first: Table<'a, Block, Edge>,
    next: Table<'a, Edge, Edge>,
}

impl<'a> Waiting<'a> {
    pub fn new(body: &Body, scratch: &'a Bump) -> Self {
        Self { first: Table::new(body.num_blocks(), Edge::NONE, scratch), next: Table::new(0, Edge::NONE, scratch) }
    }

    pub fn push(&mut self, block: Block, edge: Edge) {
        self.next[edge] = std::mem::replace(&mut self.first[block], edge);
    }

    /// Moves a block's waiting edges to `edges`.
    pub fn take(&mut self, block: Block, edges: &mut List<Edge>) {
        edges.clear();
        let first = std::mem::replace(&mut self.first[block], Edge::NONE);
        edges.extend(std::iter::successors(first.some(), |&edge| self.next[edge].some()));
    }
}
