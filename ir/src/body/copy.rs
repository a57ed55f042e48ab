//! Copying instructions within a body or between bodies, and compacting one.

use super::Body;
use crate::rewrite::*;
use crate::scratch::{Bump, Table};
use crate::{Block, Imm, Inst, Loc, Scope, ScopeData, Slot, Type, Value};
use cranelift_entity::EntityList;
use smallvec::SmallVec;

impl Body {
    fn copy_used_scopes<'a>(&self, new: &mut Body, order: &[Block], scratch: &'a Bump) -> Table<'a, Scope, Scope> {
        let mut scopes = Table::new(self.scopes.len(), Scope::NONE, scratch);
        if self.scopes.is_empty() {
            return scopes;
        }
        // A used scope first maps to itself.
        for value in order.iter().flat_map(|&block| self.insts(block)) {
            let mut scope = self.loc(value).scope;
            while scope != Scope::NONE && scopes[scope] == Scope::NONE {
                scopes[scope] = scope;
                scope = self.scopes[scope].inlined_at.map_or(Scope::NONE, |at| at.scope);
            }
        }
        for (scope, data) in self.scopes.iter() {
            if scopes[scope] != Scope::NONE {
                let inlined_at = data.inlined_at.map(|at| Loc { scope: scopes.get(at.scope), ..at });
                scopes[scope] = new.scopes.push(ScopeData { inlined_at, ..*data });
            }
        }
        scopes
    }
}

/// Copying instructions, and compacting a body.
#[easy_ext::ext(CopyCode)]
pub impl Body {
    /// Copies an instruction of `from`, with its results and edges, and puts it in no block. Its operands, targets
    /// and immediate still mean what they did in `from`: the caller maps them.
    #[inline]
    fn copy_from(&mut self, from: &Body, value: Value, loc: Loc) -> Value {
        let inst = from[value];
        let node = &from.nodes[value];
        if node.operands.is_empty() && node.extra_results == 0 && !inst.op.is_terminator() {
            return self.create(inst, loc);
        }
        let results: SmallVec<[Type; 8]> = from.results(value).map(|result| from.ty(result)).collect();
        let copy = self.create_with(without_edges(inst), from.operands(value), &results, loc);
        for edge in from.edges_of(value) {
            self.add_edge(copy, from[edge].to, from.edge_args(edge), from[edge].case);
        }
        copy
    }

    /// As [`copy_from`](Self::copy_from), within one body.
    #[inline]
    fn duplicate(&mut self, value: Value) -> Value {
        let (inst, node) = (self[value], self.nodes[value]);
        let copy = self.create(without_edges(inst), node.loc);
        self.nodes[copy].operands = node.operands.deep_clone(&mut self.pool);
        if node.extra_results != 0 {
            self.nodes[copy].extra_results = node.extra_results;
            for result in self.results(value) {
                self.create(Inst { args: [copy, Value::NONE, Value::NONE], ..self[result] }, node.loc);
            }
        }
        for edge in self.edges_of(value) {
            let new = self.add_edge(copy, self[edge].to, &[], self[edge].case);
            self.edges[new].args = EntityList::deep_clone(&self.edges[edge].args, &mut self.pool);
        }
        copy
    }

    /// Renumbers everything densely, and drops removed values and unused slots, scopes and constants. `order` lists
    /// the blocks to keep: the entry first, and each block after those that dominate it.
    fn compact(&mut self, order: &[Block], scratch: &Bump) {
        let live = order.iter().map(|&block| self.params(block).len() + self.insts(block).count()).sum::<usize>();
        let mut new = Body::with_capacity(live + self.floating.len(), order.len());
        let mut blocks = Table::<Block, Block>::new(self.num_blocks(), Block::NONE, scratch);
        let mut values = Table::<Value, Value>::new(self.num_values(), Value::NONE, scratch);
        let mut slots = Table::<Slot, Slot>::new(self.slots.len(), Slot::NONE, scratch);
        let scopes = self.copy_used_scopes(&mut new, order, scratch);
        let mut map_imm = |new: &mut Body, imm| match imm {
            Imm::Slot(slot) => {
                if slots[slot] == Slot::NONE {
                    slots[slot] = new.slots.push(self.slots[slot]);
                }
                Imm::Slot(slots[slot])
            }
            other => other,
        };
        for &block in order {
            blocks[block] = new.add_block();
        }
        for &block in order {
            new.set_unroll(blocks[block], self.unroll(block));
            for &param in self.params(block) {
                values[param] = new.add_param(blocks[block], self.ty(param));
            }
            for value in self.insts(block) {
                let loc = self.loc(value);
                let copy = new.copy_from(self, value, Loc { scope: scopes.get(loc.scope), ..loc });
                if let imm @ Imm::Slot(_) = self[value].imm {
                    new[copy].imm = map_imm(&mut new, imm);
                }
                new.append(blocks[block], copy);
                new.map_uses(copy, |new, used| {
                    values[used].some().unwrap_or_else(|| {
                        let used = self.resolve(used);
                        if values[used] == Value::NONE {
                            debug_assert!(self.is_floating(used), "{used} is used before it is defined");
                            let imm = map_imm(new, self[used].imm);
                            values[used] = new.intern(self[used].op, self.ty(used), imm);
                        }
                        values[used]
                    })
                });
                for edge in new.edges_of(copy) {
                    new[edge].to = blocks[new[edge].to];
                }
                values[value] = copy;
                if self.nodes[value].extra_results != 0 {
                    self.results(value).zip(new.results(copy)).for_each(|(old, new)| values[old] = new);
                }
            }
        }
        new.vars = std::mem::take(&mut self.vars);
        *self = new;
    }
}

/// A list of edges belongs to one terminator.
fn without_edges(inst: Inst) -> Inst {
    if matches!(inst.imm, Imm::Edges { .. }) { inst.with_imm(Imm::None) } else { inst }
}
