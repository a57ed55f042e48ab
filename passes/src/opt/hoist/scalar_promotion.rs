//! Scalar promotion: keeps a location that a loop updates in every iteration, as in `out[i] += ...`, in a register.

use super::Hoister;
use warpline_ir::analysis::Loop;
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Builder, Edge, Flags, Imm, Inst, Op, Traits, Type, Value, Var};

/// How many of a loop's stores are tried. Each takes a look at all its accesses.
const MAX_TRIED: usize = 8;

/// A store that has left its loop: the edge on which it is due, the store, and the variable that has its value.
pub(super) type Exit = (Edge, Value, Var);

/// How an instruction relates to the location of a store.
#[derive(PartialEq)]
enum Relation {
    Apart,
    /// A load or store of just that location.
    Same,
    MayRead,
    MayWrite,
}

fn accessed_type(body: &Body, access: &Inst) -> Type {
    if access.op == Op::Store { body.ty(access.args[1]) } else { access.ty }
}

impl Hoister<'_> {
    /// Loads of such a location become reads of a variable. If nothing else can read it, its stores leave too.
    pub(super) fn promote_scalars(&mut self, body: &mut Body, this: Loop, exits: &mut List<Exit>, scratch: &Bump) {
        let blocks = self.loops.blocks(this);
        let all = blocks.iter().flat_map(|&block| body.insts(block));
        let accesses = List::from_iter_in(
            all.filter(|&value| {
                body[value].has(Traits::READS | Traits::WRITES) || matches!(body[value].imm, Imm::Slot(_))
            }),
            scratch,
        );
        let is_candidate = |&store: &Value| {
            let inst = &body[store];
            let in_every_round = body
                .block_of(store)
                .is_some_and(|at| self.flow.dominators.dominates(at, self.facts[this].before_repeat));
            inst.op == Op::Store
                && inst.flags.is_empty()
                && in_every_round
                && !self.is_defined_in(body, this, inst.args[0])
        };
        let candidates = List::from_iter_in(accesses.iter().copied().filter(is_candidate).take(MAX_TRIED), scratch);
        for store in candidates {
            let Some(home) = body.block_of(store).filter(|_| !self.facts[this].has_calls) else { continue };
            let placed = accesses.iter().filter(|&&other| body.is_placed(other));
            let related = List::from_iter_in(placed.map(|&other| (other, self.relation(body, store, other))), scratch);
            let has = |relation: Relation| related.iter().any(|(_, found)| *found == relation);
            let is_reloaded =
                related.iter().any(|(other, found)| *found == Relation::Same && body[*other].op == Op::Load);
            if has(Relation::MayWrite) || !is_reloaded {
                continue;
            }
            if !self.flow.dominators.dominates(home, self.facts[this].before_leaving) {
                self.facts[this].wants_guard = true;
                continue;
            }

            let (inst, ty, sinks) = (body[store], accessed_type(body, &body[store]), !has(Relation::MayRead));
            let preheader = self.preheader(body, this);
            let anchor = body.terminator(preheader);
            let mut b = Builder::before(body, anchor);
            b.loc = b.loc(store);
            let (var, initial) = (b.variable(ty), b.load_with(ty, inst.args[0], inst.mem()));
            b.set(var, initial);
            for &(access, _) in related.iter().filter(|(_, found)| *found == Relation::Same) {
                let mut b = Builder::before(body, access);
                if b[access].op == Op::Load {
                    let current = b.get(var);
                    body.replace(access, current);
                } else {
                    b.set(var, b[access].args[1]);
                    if sinks {
                        body.remove(access);
                    }
                }
            }
            let edges = blocks.iter().flat_map(|&block| body.out_edges(block));
            exits.extend(
                edges.filter(|&edge| sinks && !self.loops.contains(this, body[edge].to)).map(|edge| (edge, store, var)),
            );
        }
    }

    fn relation(&self, body: &Body, store: Value, other: Value) -> Relation {
        let (store, inst) = (&body[store], &body[other]);
        let areas = self.aliases.areas(body, store.args[0]);
        let is_plain = matches!(inst.op, Op::Load | Op::Store) && !inst.flags.contains(Flags::VOLATILE);
        if is_plain && inst.args[0] == store.args[0] {
            let [(start, ty), (other_start, other_ty)] =
                [store, inst].map(|access| (i64::from(access.mem().offset), accessed_type(body, access)));
            if (start, ty) == (other_start, other_ty) {
                return Relation::Same;
            }
            if start + i64::from(ty.bytes()) <= other_start || other_start + i64::from(other_ty.bytes()) <= start {
                return Relation::Apart;
            }
            // Were this one carried too, neither would see the other.
            return Relation::MayWrite;
        }
        match inst.op {
            _ if self.aliases.changed_by(body, other) & areas != 0 => Relation::MayWrite,
            Op::Load | Op::Store if is_plain && self.aliases.areas(body, inst.args[0]) & areas == 0 => Relation::Apart,
            _ => Relation::MayRead,
        }
    }
}

/// Puts the stores that have left their loops on the edges out of them.
pub(super) fn store_on_exits(body: &mut Body, exits: &[Exit]) {
    for &(edge, store, var) in exits {
        let block = body.split_edge(edge);
        let (anchor, inst) = (body.terminator(block), body[store]);
        let mut b = Builder::before(body, anchor);
        b.loc = b.loc(store);
        let (pointer, last) = (b.resolve(inst.args[0]), b.get(var));
        b.store_with(pointer, last, inst.mem());
    }
}
