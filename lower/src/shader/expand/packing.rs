//! A vector of bytes or halves moves as one integer, so that storing a whole word of them needs no atomics.

use crate::Profile;
use smallvec::SmallVec;
use warpline_ir::rewrite::*;
use warpline_ir::{Body, Builder, Op, Type, Value};

/// Rewrites the loads and stores of such vectors.
pub fn pack_narrow_vectors(body: &mut Body, profile: &Profile) {
    for value in body.values() {
        let ty = match body[value].op {
            Op::Load => body.ty(value),
            Op::Store => body.ty(body[value].args[1]),
            _ => continue,
        };
        let is_narrow = ty.is_vector() && ty.bits() < 32 && !(ty.lane() == Type::F16 && profile.f16);
        let Some(packed) = Type::int(ty.bytes() * 8).filter(|_| is_narrow && body.is_placed(value)) else { continue };
        let (lane, b) = (ty.lane(), &mut Builder::before(body, value));
        let shift = |position: u32| i64::from(position * lane.bytes() * 8);
        if b[value].op == Op::Load {
            let load = b.duplicate(value);
            b[load].ty = packed;
            b.place(load);
            let lanes = (0..ty.lanes()).map(|position| {
                let shifted = b.lshr(load, shift(position));
                let bits = b.convert(Op::Trunc, lane.as_int(), shifted);
                b.reinterpret(lane, bits)
            });
            let lanes: SmallVec<[Value; 4]> = lanes.collect();
            let vector = b.vector(&lanes);
            b.replace(value, vector);
        } else {
            let (vector, zero) = (b[value].args[1], b.int(packed, 0));
            let all = (0..ty.lanes()).fold(zero, |so_far, position| {
                let number = b.extract(vector, position);
                let bits = b.reinterpret(lane.as_int(), number);
                let wide = b.convert(Op::ZExt, packed, bits);
                let shifted = b.shl(wide, shift(position));
                b.or(so_far, shifted)
            });
            b[value].args[1] = all;
        }
    }
    body.resolve_aliases();
}
