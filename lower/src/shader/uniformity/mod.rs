//! Makes sure that all threads of a workgroup meet each barrier together, in a way that WGSL's analysis can prove.
//!
//! The source promises only that the threads which have not returned go to the same barrier next. So:
//!
//! - Where threads may part, the blocks up to where they meet again become a region ([`regions`]). If they can meet
//!   at several barriers, they first all meet at the region's end and go on together.
//! - A condition that is equal in all threads, but that WGSL cannot prove so, goes through a uniform load.
//! - A thread that returns while others have barriers ahead stays, and does nothing but meet them ([`exited`]).

mod exchange;
mod exited;
mod regions;

use super::program::{Home, Root, Shader};
use super::structure::Regions;
use crate::common::divergence::{Flow, Memory, Question, Taint};
use crate::common::graph::is_barrier;
use exchange::Exchange;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Diagnostic, Module, Place, Value};

/// Who executes a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Zone {
    /// All threads of the workgroup or none, and they leave it by one edge.
    Together,
    /// Perhaps only some threads, before a barrier.
    Apart,
    /// Any threads: no barrier follows.
    Tail,
}

/// Rewrites a shader with barriers, and returns the regions that the structuriser must keep whole.
/// `must_prove` says whether the target refuses a barrier that it cannot prove uniform.
pub fn make_barriers_uniform<'a>(
    module: &Module,
    shader: &mut Shader,
    must_prove: bool,
    scratch: &'a Bump,
) -> Result<Regions<'a>, Diagnostic> {
    let flow = Flow::toward(&mut shader.body, is_barrier, scratch);
    if !flow.is_ahead[shader.body.entry()] {
        return Ok(Regions::none(scratch));
    }
    let varying = find_taint(shader, &flow, Question::Varies, scratch);
    if let Some((branch, barrier)) = flow.find_split(&shader.body, &varying, scratch) {
        return Err(split_error(module, shader, branch, barrier));
    }
    let mut taint = if must_prove { find_taint(shader, &flow, Question::Unproven(&varying), scratch) } else { varying };
    let has_exited = flow.exits(&shader.body).any(|edge| taint.parts_at(&shader.body, shader.body.source(edge)));
    if has_exited {
        taint = find_taint(shader, &flow, Question::UnknownToExited, scratch);
    }

    let mut zones = Table::new(shader.body.num_blocks(), Zone::Together, scratch);
    for &block in flow.cfg.order() {
        zones[block] = match (flow.is_ahead[block], taint.blocks[block]) {
            (false, _) => Zone::Tail,
            (true, true) => Zone::Apart,
            (true, false) => Zone::Together,
        };
    }
    let mut exchange = Exchange::default();
    let regions = if has_exited {
        exited::keep_returned_threads(shader, &flow, &taint, &mut zones, &mut exchange, scratch)
    } else {
        for &user in &taint.promised {
            exchange.share_operand(shader, user);
        }
        for &block in flow.cfg.order() {
            if zones[block] == Zone::Together && taint.parts_at(&shader.body, block) {
                let branch = shader.body.terminator(block);
                split_off(&mut shader.body, &mut zones, branch, Zone::Apart);
            }
        }
        let (regions, hubs) = regions::seal(&mut shader.body, &zones, None, scratch);
        hubs.iter().filter(|_| must_prove).for_each(|&switch| exchange.share_operand(shader, switch));
        regions
    };
    exchange.expand_counts(shader);
    Ok(regions)
}

/// What a root holds, as far as that bears on what threads read from it.
pub fn memory_of(shader: &Shader, root: u32) -> Memory {
    match shader.home(Root::from_u32(root)) {
        Home::Uniforms { .. } | Home::Override(_) => Memory::Arguments,
        Home::Constant(_) | Home::UniformArray { .. } | Home::Storage { writable: false, .. } => Memory::ReadOnly,
        Home::Storage { writable: true, .. } | Home::Addresses | Home::View(_) | Home::Workgroup => Memory::Writable,
        Home::Private | Home::Input(_) | Home::Output(_) => Memory::Private,
    }
}

fn find_taint<'a>(shader: &Shader, flow: &Flow, question: Question, scratch: &'a Bump) -> Taint<'a> {
    Taint::new(&shader.body, flow, question, &|root| memory_of(shader, root), scratch)
}

/// Moves `first` and what follows it to a new block in `zone`, which the old one jumps to.
fn split_off(body: &mut Body, zones: &mut Table<Block, Zone>, first: Value, zone: Zone) -> Block {
    let block = body.block_of(first).unwrap_or_default();
    let rest = body.split_block(first);
    body.append_jump(block, rest, &[], body.loc(first));
    zones[rest] = zone;
    rest
}

fn place_of(module: &Module, shader: &Shader, inst: Value) -> Option<Place> {
    module.call_chain(shader.func, &shader.body, shader.body.loc(inst)).find_map(|(_, place)| place)
}

fn split_error(module: &Module, shader: &Shader, branch: Value, barrier_block: Block) -> Diagnostic {
    let body = &shader.body;
    let barrier = body.insts(barrier_block).find(|&inst| is_barrier(body[inst].op)).unwrap_or(branch);
    let error = Diagnostic::error("only some threads of a workgroup reach this barrier, while others go to another");
    module
        .locate(error, shader.func, body, body.loc(barrier))
        .note("this branch depends on the thread's position in the workgroup", place_of(module, shader, branch))
        .help("move the barrier out of the branch, so that every thread reaches it")
}
