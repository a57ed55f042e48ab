//! Rewrites what PTX cannot spell into what it can, which [`form`](super::form) states.

mod atomics;
mod convergence;
mod counters;
mod cycles;
mod division;
mod floats;
mod integers;
mod pairs;
mod short_pointers;
mod subgroups;
#[cfg(test)]
mod tests;

use super::form::{WIDEST_ACCESS, alignment_needed};
use crate::{TargetOptions, calls, common};
use counters::Risk;
use smallvec::SmallVec;
use warpline_ir::analysis::Cfg;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{Block, Body, Builder, Diagnostics, Function, Imm, Inst, Module, Op, Shape, Type, Unroll, Value};
use warpline_passes::opt;
use warpline_passes::runner::{FunctionUnit, Pass, Runner};

/// Legalises every function.
pub fn module(
    module: &mut Module,
    options: &TargetOptions,
    runner: &mut Runner,
    scratch: &mut Bump,
) -> Result<(), Diagnostics> {
    let may_be_local = atomics::may_reach_slots(module, options.relocatable);
    runner.run(Pass::WidenSignatures, module, |module| short_pointers::widen_signatures(module, scratch))?;
    for func in module.functions().keys() {
        if !module[func].is_declaration() {
            module.with_body(func, |module, body| {
                function(&mut FunctionUnit { module, func, body }, options, may_be_local, runner, scratch)
            })?;
        }
    }
    Ok(())
}

fn function(
    f: &mut FunctionUnit,
    options: &TargetOptions,
    may_be_local: bool,
    runner: &mut Runner,
    scratch: &mut Bump,
) -> Result<(), Diagnostics> {
    let (function, sm) = (&f.module[f.func], options.profile.sm);
    let expand_bulk_memory = |f: &mut FunctionUnit| common::expand_bulk_memory(f.body, WIDEST_ACCESS);
    scratch.reset();
    if function.kernel.is_some() && f.body.values().any(|value| convergence::takes_active_lanes(f.body, value)) {
        runner.run(Pass::NameLanes, f, |f| convergence::name_all_lanes(f.body, scratch))?;
    }
    let cfg = Cfg::new(f.body, scratch);
    let mut at_risk = SmallVec::new();
    if cfg.has_cycle() {
        runner.run(Pass::LimitUnrolling, f, |f| {
            at_risk = counters::headers_at_risk(f.body, &cfg);
            forbid_unrolling(f.body, &at_risk, Risk::Step);
        })?;
        runner.run(Pass::MakeReducible, f, |f| cycles::make_reducible(f.body, &cfg, scratch))?;
    }
    // Loops that copy memory come after, or the header of a large irreducible cycle would carry all their counters.
    let blocks = f.body.num_blocks();
    runner.run(Pass::ExpandBulkMemory, f, expand_bulk_memory)?;
    if options.optimize && (cfg.has_cycle() || f.body.num_blocks() > blocks) {
        opt::unroll_partially(f, runner, scratch)?;
    }
    if !at_risk.is_empty() {
        runner.run(Pass::LimitUnrolling, f, |f| forbid_unrolling(f.body, &at_risk, Risk::Ends))?;
    }
    if options.optimize && pairs::has_half_arithmetic(f.body) {
        runner.run(Pass::PairHalves, f, |f| pairs::pair_halves(f.module, f.body, sm, scratch))?;
    }
    // Only now, since the steps above can pass a pointer along an edge, where its space is lost.
    if runner.run(Pass::CopyByValue, f, |f| opt::copy_by_value_params(function, f.body, scratch))? {
        runner.run(Pass::ExpandBulkMemory, f, expand_bulk_memory)?;
    }
    if options.optimize {
        runner.run(Pass::Vectorize, f, |f| common::vectorize(f.module, function, f.body, 1, &|_| false, scratch))?;
        runner.run(Pass::BypassDivision, f, |f| common::bypass_long_divisions(f.body))?;
    }
    runner.run(Pass::SplitUnderaligned, f, |f| common::split_underaligned(f.body, alignment_needed))?;
    runner.run(Pass::ExpandAtomics, f, |f| atomics::expand(f.body, sm, may_be_local))?;
    runner.run(Pass::LegalizePtx, f, |f| rewrite_instructions(function, f.body, sm))?;
    runner.run(Pass::WidenFarPointers, f, |f| short_pointers::widen_far_pointers(f.body, scratch))
}

fn forbid_unrolling(body: &mut Body, at_risk: &[(Block, Risk)], risk: Risk) {
    at_risk.iter().filter(|at| at.1 == risk).for_each(|&(header, _)| body.set_unroll(header, Unroll::Never));
}

/// Visits the instructions that a rewrite makes too, so each rewrite need only come a step nearer.
fn rewrite_instructions(function: &Function, body: &mut Body, sm: u32) {
    let mut next = 0;
    while (next as usize) < body.num_values() {
        let value = Value::from_u32(next);
        next += 1;
        if !body.is_placed(value) {
            continue;
        }
        body.resolve_uses(value);
        let inst = body[value];
        if inst.op.is_terminator() {
            rewrite_terminator(function, body, value);
            continue;
        }
        let b = &mut Builder::before(body, value);
        let replacement = match inst.op.shape() {
            Shape::Load | Shape::Store => widen_access(b, inst),
            Shape::Extract => forward_lane(b, inst),
            _ if inst.ty.is_vector() => None,
            Shape::Shuffle | Shape::Reduce => subgroups::rewrite(b, value, sm),
            Shape::IntUnary | Shape::IntBinary | Shape::IntTernary | Shape::IntCompare | Shape::Select => {
                integers::rewrite(b, inst)
            }
            Shape::FloatUnary | Shape::FloatBinary | Shape::FloatTernary | Shape::FloatCompare => {
                floats::rewrite(b, inst, sm)
            }
            Shape::Convert => floats::rewrite_conversion(b, inst, sm),
            _ => None,
        };
        match replacement {
            Some(_) if inst.ty == Type::VOID => body.remove(value),
            Some(replacement) => body.replace(value, replacement),
            None => {}
        }
    }
    body.resolve_aliases();
}

fn rewrite_terminator(function: &Function, body: &mut Body, value: Value) {
    let inst = body[value];
    let edges = body.edges_of(value);
    match inst.op {
        Op::TailCall | Op::TailCallIndirect => {
            calls::untail(body, value, &function.results);
            return;
        }
        Op::Switch if body.ty(inst.args[0]).bits() < 32 => {
            body[value].args[0] = Builder::before(body, value).resize_unsigned(Type::I32, inst.args[0]);
        }
        Op::Switch => {}
        Op::Branch if body[body.edge(value, 0)].to == body[body.edge(value, 1)].to => {}
        _ => return,
    }
    for edge in edges {
        if !body.edge_args(edge).is_empty() {
            body.split_edge(edge);
        }
    }
}

/// A boolean is a byte in memory, and a short pointer eight.
fn widen_access(b: &mut Builder, inst: Inst) -> Option<Value> {
    let [pointer, stored, _] = inst.args;
    let ty = if inst.ty == Type::VOID { b.ty(stored) } else { inst.ty };
    let (in_memory, there, back) = match ty {
        Type::I1 => (Type::I8, Op::ZExt, Op::Trunc),
        _ if ty.is_short_ptr() => (Type::I64, Op::PtrToInt, Op::IntToPtr),
        _ => return None,
    };
    if inst.ty == Type::VOID {
        let wide = b.convert(there, in_memory, stored);
        return Some(b.inst(with(inst, Type::VOID, &[pointer, wide])));
    }
    let wide = b.inst(with(inst, in_memory, &[pointer]));
    Some(b.convert(back, ty, wide))
}

fn forward_lane(b: &mut Builder, extract: Inst) -> Option<Value> {
    let vector = b[extract.args[0]];
    match (vector.op, vector.imm) {
        (Op::Vector, _) => Some(b.resolve(b.operands(extract.args[0])[extract.number() as usize])),
        (Op::Const, Imm::Bits(bits)) => Some(b.constant(extract.ty, bits.get())),
        (Op::Undef, _) => Some(b.undef(extract.ty)),
        _ => None,
    }
}

/// The same operation with another type and other operands.
fn with(inst: Inst, ty: Type, operands: &[Value]) -> Inst {
    Inst::new(inst.op, ty, operands).with_imm(inst.imm).with_flags(inst.flags)
}
