//! Removes instructions and parameters that no effect depends on, cycles of them included.

use warpline_ir::analysis::Cfg;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Body, Flags, Op, Value};

/// Requires a body without unreachable blocks or aliases.
pub(crate) fn remove_dead_code(body: &mut Body, cfg: &Cfg, scratch: &Bump) {
    let mut live = Table::<Value, bool>::new(body.num_values(), false, scratch);
    let mut work = List::with_capacity_in(64, scratch);
    for &block in cfg.order() {
        for root in body.insts(block) {
            if !body[root].has_effect() || body[root].flags.contains(Flags::PURE) || live[root] {
                continue;
            }
            live[root] = true;
            work.push(root);
            while let Some(value) = work.pop() {
                let mut mark = |used: Value| {
                    if !std::mem::replace(&mut live[used], true) {
                        work.push(used);
                    }
                };
                match body[value].op {
                    Op::Param => {
                        let edges = body.block_of(value).map_or(&[][..], |block| cfg.incoming(block));
                        edges.iter().for_each(|&edge| mark(body.edge_args(edge)[body[value].number() as usize]));
                    }
                    Op::Result => mark(body.producer(value)),
                    _ => body.operands(value).iter().for_each(|&operand| mark(operand)),
                }
            }
        }
    }

    let mut keep = List::new_in(scratch);
    for &block in cfg.order() {
        let mut walk = body.walk(block);
        while let Some(value) = walk.next(body) {
            if !live[value] {
                body.remove(value);
            }
        }
        if block != body.entry() && body.params(block).iter().any(|&param| !live[param]) {
            keep.clear();
            keep.extend(body.params(block).iter().map(|&param| live[param]));
            cfg.incoming(block).iter().for_each(|&edge| body.retain_edge_args(edge, |position| keep[position]));
            body.retain_params(block, |position| keep[position]);
        }
    }
}
