//! Threads that leave while others have barriers ahead.
//!
//! Such a thread clears its variable `alive` and stays, as an exited thread: it follows the branches that lead from
//! barrier to barrier, and skips every region, where all other work is moved. What it still has to do it does as it
//! leaves, or, if other ways lead to the same code, after the last barrier.

use super::exchange::Exchange;
use super::{Zone, regions};
use crate::common::divergence::{Flow, Taint};
use crate::common::graph::{cycles, dispatch, is_barrier, only_returns, reaching};
use crate::shader::program::Shader;
use crate::shader::structure::Regions;
use warpline_ir::analysis::{Cfg, Dominators};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Edge, Imm, IntCond, Op, Traits, Type, Value, Var};

type Zones<'a> = Table<'a, Block, Zone>;

/// `taint` says what exited threads cannot know.
pub fn keep_returned_threads<'a>(
    shader: &mut Shader,
    flow: &Flow,
    taint: &Taint,
    zones: &mut Zones,
    exchange: &mut Exchange,
    scratch: &'a Bump,
) -> Regions<'a> {
    let body = &mut shader.body;
    let alive = body.vars.push(Type::I1);
    if flow.exits(body).any(|edge| taint.parts_at(body, body.source(edge)) && !only_returns(body, body[edge].to)) {
        save_values_for_tails(body, flow, scratch);
    }
    for block in flow.blocks() {
        if zones[block] == Zone::Together {
            set_work_apart(body, block, taint, zones, scratch);
        }
    }
    run_own_tails_at_once(body, zones, scratch);
    let finale = defer_other_tails(body, zones, scratch);
    set_at_entry(body, alive, 1);

    let cfg = Cfg::new(body, scratch);
    let is_exit = |&block: &Block| zones[block] == Zone::Apart && body.out_edges(block).len() == 0;
    let exit_blocks = List::from_iter_in(cfg.order().iter().copied().filter(is_exit), scratch);
    let (regions, switches) = regions::seal(body, zones, Some(alive), scratch);
    leave_loops_together(body, &regions, &exit_blocks, finale, scratch);
    exchange.alive = Some(alive);
    switches.iter().chain(&taint.promised).for_each(|&user| exchange.share_operand(shader, user));
    regions
}

fn set_at_entry(body: &mut Body, var: Var, number: i64) {
    let value = body.int(body.vars[var], number);
    let first = body.first(body.entry()).unwrap_or_default();
    Builder::before(body, first).set(var, value);
}

/// An exited thread goes on computing, so a tail reads copies that were made while it was alive.
fn save_values_for_tails(body: &mut Body, flow: &Flow, scratch: &Bump) {
    let mut copies = Table::new(body.num_values(), Var::NONE, scratch);
    for &block in flow.cfg.order().iter().filter(|&&block| !flow.is_ahead[block]) {
        let mut walk = body.walk(block);
        while let Some(user) = walk.next(body) {
            body.map_uses(user, |body, value| {
                let Some(home) = body.block_of(value).filter(|&home| flow.is_ahead[home]) else { return value };
                if copies[value] == Var::NONE {
                    copies[value] = body.vars.push(body.ty(value));
                    let after = if body[value].op == Op::Param { body.first(home) } else { body.next(value) };
                    Builder::before(body, after.unwrap_or_default()).set(copies[value], value);
                }
                Builder::before(body, user).get(copies[value])
            });
        }
    }
}

/// Moves what exited threads must not do to blocks of its own: one before each barrier, one before the terminator.
fn set_work_apart(body: &mut Body, block: Block, taint: &Taint, zones: &mut Zones, scratch: &Bump) {
    let insts = List::from_iter_in(body.insts(block), scratch);
    insts.iter().for_each(|&inst| body.remove(inst));
    let mut builder = Builder::at_end(body, block);
    let go_on_in = |builder: &mut Builder, zones: &mut Zones, zone| {
        if zones[builder.current_block()] != zone {
            let next = builder.add_block();
            builder.jump(next, &[]);
            builder.switch_to(next);
            zones[next] = zone;
        }
    };
    let mut work = List::new_in(scratch);
    for inst in insts {
        let op = builder[inst].op;
        if is_barrier(op) || op.is_terminator() {
            if work.iter().any(|&inst: &Value| !builder[inst].op.is_pure()) {
                go_on_in(&mut builder, zones, Zone::Apart);
            }
            work.drain(..).for_each(|inst| _ = builder.place(inst));
            go_on_in(&mut builder, zones, if taint.values[inst] { Zone::Apart } else { Zone::Together });
            builder.place(inst);
        } else if taint.values[inst] || op.has(Traits::EFFECT) {
            work.push(inst);
        } else {
            builder.place(inst);
        }
    }
}

/// Adds to each region the tails that only it leads to, unless threads should be together there.
fn run_own_tails_at_once(body: &Body, zones: &mut Zones, scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    let dominators = Dominators::new(body, &cfg, scratch);
    let needs_company = reaching(body, &cfg, |op| op.has(Traits::CONVERGENT), scratch);
    let mut leaders = regions::connect(body, &cfg, zones, scratch);
    for &tail in cfg.order() {
        if zones[tail] != Zone::Tail || needs_company[tail] {
            continue;
        }
        let sources = cfg.incoming(tail).iter().map(|&edge| body.source(edge));
        let mut owners = sources.filter(|&source| !dominators.dominates(tail, source)).map(|source| leaders[source]);
        let Some(leader) = owners.next().and_then(Block::some) else { continue };
        if owners.all(|other| other == leader) {
            for &block in dominators.subtree(tail) {
                (zones[block], leaders[block]) = (Zone::Apart, leader);
            }
        }
    }
}

/// Makes each edge to a tail note where it was going. One from a region then ends the thread; one that the whole
/// workgroup takes goes to the finale, which is returned. There each thread goes on to the tail that it noted.
fn defer_other_tails(body: &mut Body, zones: &mut Zones, scratch: &Bump) -> Block {
    let cfg = Cfg::new(body, scratch);
    let ahead = cfg.order().iter().filter(|&&block| zones[block] != Zone::Tail);
    let exits = ahead.flat_map(|&block| body.out_edges(block)).filter(|&edge| zones[body[edge].to] == Zone::Tail);
    let mut exits = List::from_iter_in(exits, scratch);
    let add_return = |body: &mut Body| {
        let block = body.add_block();
        Builder::at_end(body, block).ret(&[]);
        block
    };
    let (finale, nothing) = (body.add_block(), add_return(body));
    exits.retain(|&edge: &Edge| {
        let is_empty = only_returns(body, body[edge].to);
        if is_empty && zones[body.source(edge)] == Zone::Apart {
            let exit = add_return(body);
            body.redirect(edge, exit, &[]);
            zones[exit] = Zone::Apart;
        } else if is_empty {
            body.redirect(edge, finale, &[]);
        }
        !is_empty
    });
    if exits.is_empty() {
        body.append_jump(finale, nothing, &[], Default::default());
        return finale;
    }

    let first_new = body.num_blocks();
    let hub = dispatch(body, &mut exits, false);
    body.block_ids().skip(first_new).for_each(|block| zones[block] = Zone::Tail);
    body.append_jump(finale, hub.block, &[], Default::default());
    let switch = body.terminator(hub.block);
    let no_tail = body.edges_of(switch).len();
    body.add_edge(switch, nothing, &[], no_tail as u64);
    set_at_entry(body, hub.selector, no_tail as i64);
    for edge in exits {
        let departure = body[edge].to;
        let jump = body.terminator(departure);
        zones[departure] = Zone::Apart;
        if zones[body.source(edge)] == Zone::Apart {
            body.remove(jump);
            Builder::at_end(body, departure).ret(&[]);
        } else {
            let onward = body.edge(jump, 0);
            body.redirect(onward, finale, &[]);
            // The finale gets more edges later, so it cannot be this region's end.
            body.split_edge(onward);
        }
    }
    finale
}

/// With no thread alive, nothing says that a loop will end. So the workgroup counts its live threads before each loop
/// that exited threads can enter, or in each round if threads can exit in it, and goes to the finale if there are none.
fn leave_loops_together(body: &mut Body, regions: &Regions, exit_blocks: &[Block], finale: Block, scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    let is_ahead = reaching(body, &cfg, is_barrier, scratch);
    let mut is_exit = Table::new(body.num_blocks(), false, scratch);
    exit_blocks.iter().for_each(|&exit| is_exit[exit] = true);
    let mut follows_exit = Table::new(body.num_blocks(), false, scratch);
    let mut work = List::from_iter_in(exit_blocks.iter().copied(), scratch);
    while let Some(block) = work.pop() {
        work.extend(body.successors(block).filter(|&to| !std::mem::replace(&mut follows_exit[to], true)));
    }
    let mut cycle_of = Table::new(body.num_blocks(), Block::NONE, scratch);
    let mut counted = List::new_in(scratch);
    for cycle in cycles(body, &cfg, cfg.order(), |edge| is_ahead[body[edge].to], scratch) {
        let has_exit = cycle.iter().any(|&block| is_exit[block]);
        if regions.inside[cycle[0]] || !follows_exit[cycle[0]] {
            continue;
        }
        cycle.iter().for_each(|&block| cycle_of[block] = cycle[0]);
        for &block in cycle.iter().filter(|&&block| !regions.inside[block]) {
            counted.extend(cfg.incoming(block).iter().filter(|&&edge| {
                let source = body.source(edge);
                if has_exit { cfg.position(source) >= cfg.position(block) } else { cycle_of[source] != cycle[0] }
            }));
        }
    }
    for edge in counted {
        let check = body.split_edge(edge);
        let onward = body.split_block(body.terminator(check));
        let mut builder = Builder::at_end(body, check);
        let every = builder.int(Type::I1, 1);
        let living = builder.op(Op::BarrierCount, Type::I32, &[every], Imm::None);
        let any = builder.icmp(IntCond::Ne, living, 0);
        builder.branch(any, onward, finale);
    }
}
