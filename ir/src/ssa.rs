//! SSA construction: turns `var_get` and `var_set` into values and block parameters.
//!
//! The builder, the promotion of stack slots, and every pass that breaks dominance and must repair it use this one
//! algorithm. Joins are found at iterated dominance frontiers, and one becomes a parameter only if a read reaches it.

use crate::analysis::{Cfg, Dominators, remove_unreachable_blocks};
use crate::rewrite::*;
use crate::scratch::{Bump, Groups, List, Table};
use crate::{Block, Body, Edge, Imm, Loc, Op, Value, Var};

/// What a variable holds at some point.
#[derive(Clone, Copy)]
enum Def {
    Unset,
    Value(Value),
    /// An index into `Joins::all`.
    Join(u32),
}

#[derive(Clone, Copy)]
struct Join {
    var: Var,
    block: Block,
    /// Where its inputs start in `Joins::inputs`: one for each edge into the block.
    inputs: u32,
    param: Value,
}

struct Joins<'a> {
    all: List<'a, Join>,
    inputs: List<'a, Def>,
    /// Those that have become parameters, in that order.
    needed: List<'a, u32>,
}

impl Joins<'_> {
    fn value(&mut self, body: &mut Body, var: Var, def: Def) -> Value {
        match def {
            Def::Unset => body.undef(body.vars[var]),
            Def::Value(value) => value,
            Def::Join(index) => {
                let join = &mut self.all[index as usize];
                if join.param == Value::NONE {
                    join.param = body.add_param(join.block, body.vars[var]);
                    self.needed.push(index);
                }
                join.param
            }
        }
    }
}

/// Removes every variable, and the unreachable blocks. A read that no write reaches gives an unspecified value,
/// and the place of one such read is returned.
pub fn construct(body: &mut Body, scratch: &Bump) -> Option<Loc> {
    if body.vars.is_empty() {
        return None;
    }
    let cfg = Cfg::new(body, scratch);
    construct_with(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch)
}

/// As [`construct`], for a caller that has the analyses. They stay valid.
pub fn construct_with(body: &mut Body, cfg: &Cfg, dominators: &Dominators, scratch: &Bump) -> Option<Loc> {
    remove_unreachable_blocks(body, cfg);
    let mut joins = find_joins(body, cfg, dominators, scratch);
    let pairs = scratch.alloc_slice_fill_with(joins.all.len(), |i| (joins.all[i].block, i as u32));
    let joins_at = Groups::new(body.num_blocks(), pairs, scratch);
    let mut input_of = Table::<Edge, u32>::new(body.num_edges(), 0, scratch);
    for &block in cfg.order().iter().filter(|&&block| !joins_at.get(block).is_empty()) {
        cfg.incoming(block).iter().enumerate().for_each(|(i, &edge)| input_of[edge] = i as u32);
    }

    let mut current = Table::new(body.vars.len(), Def::Unset, scratch);
    let mut undo = List::<(Block, Var, Def)>::new_in(scratch);
    let mut unset_read = None;
    for &block in dominators.preorder() {
        while let Some(&(_, var, old)) = undo.last().filter(|(set_in, ..)| !dominators.dominates(*set_in, block)) {
            current[var] = old;
            undo.pop();
        }
        for &index in joins_at.get(block) {
            let var = joins.all[index as usize].var;
            undo.push((block, var, std::mem::replace(&mut current[var], Def::Join(index))));
        }
        let mut walk = body.walk(block);
        while let Some(inst) = walk.next(body) {
            let Imm::Var(var) = body[inst].imm else { continue };
            if body[inst].op == Op::VarGet {
                if let Def::Unset = current[var] {
                    unset_read = Some(body.loc(inst));
                }
                let value = joins.value(body, var, current[var]);
                // Only a read that was assigned before its own position, which is misuse, can reach itself.
                let value = if body.resolve(value) == inst { body.undef(body.vars[var]) } else { value };
                body.replace(inst, value);
            } else {
                let value = body.resolve(body[inst].args[0]);
                undo.push((block, var, std::mem::replace(&mut current[var], Def::Value(value))));
                body.remove(inst);
            }
        }
        for edge in body.out_edges(block) {
            for &index in joins_at.get(body[edge].to) {
                let join = joins.all[index as usize];
                joins.inputs[(join.inputs + input_of[edge]) as usize] = current[join.var];
            }
        }
    }

    let mut done = 0;
    while let Some(&index) = joins.needed.get(done) {
        let join = joins.all[index as usize];
        for (i, &edge) in cfg.incoming(join.block).iter().enumerate() {
            let arg = joins.value(body, join.var, joins.inputs[join.inputs as usize + i]);
            body.push_edge_arg(edge, arg);
        }
        done += 1;
    }
    body.vars.clear();
    body.resolve_aliases();
    unset_read
}

/// The places where different writes of a variable may meet.
fn find_joins<'a>(body: &Body, cfg: &Cfg, dominators: &Dominators, scratch: &'a Bump) -> Joins<'a> {
    let mut joins = Joins { all: List::new_in(scratch), inputs: List::new_in(scratch), needed: List::new_in(scratch) };
    if cfg.order().len() == 1 {
        return joins;
    }
    let mut last_written_in = Table::new(body.vars.len(), Block::NONE, scratch);
    let mut crosses_blocks = Table::new(body.vars.len(), false, scratch);
    // Until this is set, the variable has been written in one block, which dominates all its reads.
    let mut may_join = Table::new(body.vars.len(), false, scratch);
    let mut writes = List::new_in(scratch);
    for &block in cfg.order() {
        for inst in body.insts(block) {
            match (body[inst].op, body[inst].imm) {
                (_, Imm::Var(var)) if last_written_in[var] == block => {}
                (Op::VarGet, Imm::Var(var)) => {
                    let written = last_written_in[var];
                    crosses_blocks[var] = true;
                    may_join[var] = may_join[var] || written == Block::NONE || !dominators.dominates(written, block);
                }
                (_, Imm::Var(var)) => {
                    may_join[var] |= last_written_in[var] != Block::NONE;
                    last_written_in[var] = block;
                    writes.push((var, block));
                }
                _ => {}
            }
        }
    }
    let mut joined = body.vars.keys().filter(|&var| crosses_blocks[var] && may_join[var]).peekable();
    if joined.peek().is_none() {
        return joins;
    }
    let writes = Groups::new(body.vars.len(), &writes, scratch);
    let frontiers = dominators.frontiers(body, cfg, scratch);
    let mut last_joined = Table::new(body.num_blocks(), Var::NONE, scratch);
    let mut work = List::new_in(scratch);
    for var in joined {
        work.extend_from_slice(writes.get(var));
        while let Some(written) = work.pop() {
            for &block in frontiers.get(written) {
                if std::mem::replace(&mut last_joined[block], var) != var {
                    joins.all.push(Join { var, block, inputs: joins.inputs.len() as u32, param: Value::NONE });
                    joins.inputs.resize(joins.inputs.len() + cfg.incoming(block).len(), Def::Unset);
                    work.push(block);
                }
            }
        }
    }
    joins
}
