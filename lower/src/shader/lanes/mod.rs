//! Puts float arithmetic that the optimiser took apart back on vectors, for WGSL, where that is less code.
//!
//! This is superword-level parallelism. From the lanes of a seed, [`packs`] follows the operands for as long as they
//! are alike, and keeps what it found if that pays. Each pack then becomes one instruction, where its last lane was.

mod packs;

use crate::shader::program::{Home, Shader};
use packs::{Lanes, Pack, Packer};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::analysis::Cfg;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Body, Builder, Imm, Inst, Op, Shape, Stage, TextureOperation, Traits, Value};
use warpline_passes::math::ShaderFunction;

pub fn join_lanes(shader: &mut Shader, scratch: &Bump) {
    let body = &shader.body;
    if !body.placed().any(|value| packs::is_arithmetic(body, value)) {
        return;
    }
    let cfg = Cfg::new(body, scratch);
    let has_barriers = shader.stage == Stage::Compute && body.placed().any(|it| body[it].has(Traits::CONVERGENT));
    let kept_apart = if has_barriers { deciding_values(shader, &cfg, scratch) } else { Table::new(0, false, scratch) };
    let mut packer = Packer::new(body, &cfg, kept_apart, scratch);
    let order = List::from_iter_in(cfg.order().iter().flat_map(|&block| body.insts(block)), scratch);
    for &value in order.iter().rev() {
        if body[value].op == Op::Vector {
            packer.try_vector(value, body.operands(value));
        } else if let Some(operation) = TextureOperation::of(body, value) {
            packer.try_vector(value, &operation.coordinates);
            packer.try_vector(value, &operation.texel);
        }
    }
    order.iter().rev().for_each(|&value| packer.try_dot_product(value));
    // The lanes of one operation of the source are next to each other, and have its place.
    let are_alike = |&a: &Value, &b: &Value| (body[a].op, body.loc(a)) == (body[b].op, body.loc(b));
    for run in order.chunk_by(are_alike).rev().filter(|run| body.loc(run[0]).line != 0) {
        let width = (2..=4).rfind(|&width| run.len().is_multiple_of(width)).unwrap_or(1);
        run.chunks(width).for_each(|lanes| packer.try_lanes(lanes));
    }
    let packs = packer.finish();
    rewrite(&mut shader.body, &cfg, &packs, scratch);
}

/// What the branches depend on, and may be uniform. To WGSL a vector is uniform only if all its lanes are, so these stay
/// scalars.
fn deciding_values<'a>(shader: &Shader, cfg: &Cfg, scratch: &'a Bump) -> Table<'a, Value, bool> {
    let body = &shader.body;
    // One sweep misses some values that differ, which costs only a few vectors.
    let mut differs = Table::new(body.num_values(), false, scratch);
    for &block in cfg.order() {
        for value in body.params(block).iter().copied().chain(body.insts(block)) {
            let is_own = |root| matches!(shader.roots[root].home, Home::Private);
            differs[value] = body[value].op == Op::LocalId
                || shader.root_of(&body[value]).is_some_and(is_own)
                || body.operands(value).iter().chain(&packs::arguments(body, cfg, value)).any(|&it| differs[it]);
        }
    }
    let mut decides = Table::new(body.num_values(), false, scratch);
    let branches = body.placed().filter(|&value| matches!(body[value].op.shape(), Shape::Branch | Shape::Switch));
    let mut pending = List::from_iter_in(branches, scratch);
    while let Some(value) = pending.pop() {
        if !differs[value] && !std::mem::replace(&mut decides[value], true) {
            pending.extend_from_slice(body.operands(value));
            pending.extend(packs::arguments(body, cfg, value));
        }
    }
    decides
}

fn rewrite(body: &mut Body, cfg: &Cfg, packs: &[Pack], scratch: &Bump) {
    let mut lane_of = Table::<Value, Option<(Value, u32)>>::new(0, None, scratch);
    for pack in packs {
        let (first, Some(block)) = (body[pack.lanes[0]], body.block_of(pack.last)) else { continue };
        if pack.is_dot_product {
            let b = &mut Builder::before(body, pack.last);
            let x = b.vector(&pack.operands[0]);
            let y = if pack.operands[0] == pack.operands[1] { x } else { b.vector(&pack.operands[1]) };
            body[pack.last] =
                Inst::new(Op::ShaderFunction, first.ty, &[x, y]).with_imm(Imm::Index(ShaderFunction::Dot as u32));
            pack.lanes.iter().filter(|&&part| part != pack.last).for_each(|&part| body.remove(part));
            continue;
        }
        let ty = first.ty.with_lanes(pack.lanes.len() as u32).unwrap_or_default();
        let vector = if first.op == Op::Param {
            for (&edge, lanes) in cfg.incoming(block).iter().zip(&pack.operands) {
                let terminator = body.terminator(body.source(edge));
                let argument = Builder::before(body, terminator).vector(lanes);
                body.push_edge_arg(edge, argument);
            }
            body.add_param(block, ty)
        } else {
            let flags = pack.lanes.iter().fold(first.flags, |flags, &lane| flags & body[lane].flags);
            let b = &mut Builder::before(body, pack.last);
            let operands = Lanes::from_iter(pack.operands.iter().map(|lanes| b.vector(lanes)));
            b.inst(Inst::new(first.op, ty, &operands).with_imm(first.imm).with_flags(flags))
        };
        (0..).zip(&pack.lanes).for_each(|(lane, &value)| lane_of[value] = Some((vector, lane)));
    }
    for &block in cfg.order() {
        let is_kept = SmallVec::<[bool; 16]>::from_iter(body.params(block).iter().map(|&it| lane_of[it].is_none()));
        if is_kept.contains(&false) {
            cfg.incoming(block).iter().for_each(|&edge| body.retain_edge_args(edge, |position| is_kept[position]));
            body.retain_params(block, |position| is_kept[position]);
        }
    }
    reuse_vectors(body, cfg, &lane_of, scratch);
    extract_at_uses(body, &lane_of, scratch);
}

/// Drops each `vector` that only puts a pack together again. Scalars that are joined more than once are joined just
/// after the last of them.
fn reuse_vectors(body: &mut Body, cfg: &Cfg, lane_of: &Table<Value, Option<(Value, u32)>>, scratch: &Bump) {
    let (mut positions, mut joined) =
        (Table::new(body.num_values(), 0, scratch), FxHashMap::<Lanes, (Value, bool)>::default());
    let order = cfg.order().iter().flat_map(|&block| body.params(block).iter().copied().chain(body.insts(block)));
    for (position, value) in (1u32..).zip(List::from_iter_in(order, scratch)) {
        positions[value] = position;
        if body[value].op != Op::Vector {
            continue;
        }
        let lanes = Lanes::from_slice(body.operands(value));
        let is_scalar = |&lane: &Value| lane_of[lane].is_none() && body[lane].op != Op::Extract;
        if let Some((whole, _)) = lane_of[lanes[0]].filter(|&(whole, _)| body.ty(whole) == body.ty(value))
            && (0..).zip(&lanes).all(|(at, &lane)| lane_of[lane] == Some((whole, at)))
        {
            body.replace(value, whole);
        } else if let Some(&last) =
            lanes.iter().max_by_key(|&&lane| positions[lane]).filter(|&&last| positions[last] != 0)
            && lanes.iter().all(is_scalar)
            && lanes.iter().any(|&lane| lane != last)
        {
            let (first, is_moved) = joined.entry(lanes).or_insert((value, false));
            if *first != value {
                if !std::mem::replace(is_moved, true) {
                    body.remove(*first);
                    body.insert_before(body.first_after_definition(last), *first);
                }
                body.replace(value, *first);
            }
        }
    }
    body.resolve_aliases();
}

/// Each user takes its lanes out of their vectors itself, so that only whole vectors pass between blocks.
fn extract_at_uses(body: &mut Body, lane_of: &Table<Value, Option<(Value, u32)>>, scratch: &Bump) {
    for user in List::from_iter_in(body.placed(), scratch) {
        if lane_of[user].is_some() {
            body.remove(user);
            continue;
        }
        let mut latest = (Value::NONE, Value::NONE);
        body.map_uses(user, |body, used| {
            let is_far = body[used].op == Op::Extract && body.block_of(used) != body.block_of(user);
            let far = is_far.then(|| (body[used].args[0], body[used].number()));
            let Some((vector, lane)) = lane_of[used].or(far) else { return used };
            if latest.0 != used {
                latest = (used, Builder::before(body, user).extract(vector, lane));
            }
            latest.1
        });
    }
}
