//! Scalar replacement: cuts stack slots into pieces and makes each piece an SSA value.
//!
//! A slot qualifies if it is only loaded, stored, copied and filled, at constant offsets. It is cut at the ends of
//! every such access, so an access covers whole pieces, and one that covers several is packed or unpacked.
//!
//! A small slot that is also loaded from at a computed offset can be mirrored: its stores go to the pieces and to
//! memory, and only those loads read memory. The offset often comes from another field, and so becomes constant.

mod pieces;
mod slot_uses;

use super::flow::Flow;
use pieces::{Piece, Pieces};
use slot_uses::{Place, SlotUses};
use smallvec::SmallVec;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Builder, Imm, Inst, Mem, Op, Type, Value, ssa};

/// What to do with a slot that is only copied, so that the types in it are unknown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Untyped {
    /// Keep it: a caller that inlines this body may know them.
    Keep,
    /// Cut it into integers.
    Cut,
}

/// What to do with a slot that is loaded from at a computed offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Indexed {
    Keep,
    Mirror,
}

/// What a promotion did.
#[derive(Clone, Copy, Default)]
pub(crate) struct Promoted {
    pub any: bool,
    /// Some slots are still in use.
    pub slots_remain: bool,
}

/// Promotes every slot that qualifies. The flow stays valid.
pub(crate) fn promote(
    body: &mut Body,
    flow: &Flow,
    (untyped, indexed): (Untyped, Indexed),
    scratch: &Bump,
) -> Promoted {
    if body.slots.is_empty() {
        return Promoted::default();
    }
    let mut uses = SlotUses::new(body, &flow.cfg, indexed, scratch);
    let pieces = Pieces::new(body, &mut uses, untyped, scratch);
    let mut any = false;
    for &value in uses.accesses.iter() {
        any |= rewrite(body, value, &uses, &pieces);
    }
    // Even if nothing is accessed through them, since their slots are about to go.
    for &value in uses.derived.iter() {
        if uses.promoted(value).is_some_and(|place| !uses.is_mirrored(place.slot)) {
            body.remove(value);
        }
    }
    if !body.vars.is_empty() {
        ssa::construct_with(body, &flow.cfg, &flow.dominators, scratch);
    }
    Promoted { any, slots_remain: uses.has_pinned_slots }
}

/// Turns an access to a promoted slot into reads and writes of its pieces.
fn rewrite(body: &mut Body, value: Value, uses: &SlotUses, pieces: &Pieces) -> bool {
    let inst = body[value];
    if let Imm::Slot(slot) = inst.imm {
        if uses.is_pinned(slot) {
            return false;
        }
        // Without this, a loop would carry each piece from one iteration to the next.
        if inst.op == Op::LifetimeStart && body.num_blocks() > 1 {
            let mut b = Builder::before(body, value);
            for piece in pieces.all_of(slot) {
                let undef = b.undef(piece.ty);
                b.set(piece.var, undef);
            }
        }
        if !uses.is_mirrored(slot) {
            body.remove(value);
        }
        return true;
    }
    let place = uses.promoted(inst.args[0]).map(|place| place.plus(inst.mem().offset.into()));
    let is_mirrored = place.is_some_and(|place| uses.is_mirrored(place.slot));
    match (inst.op, place) {
        (Op::Load, Some(place)) => match pieces.covering(place, inst.ty.bytes()) {
            [piece] if piece.ty == inst.ty => {
                body[value] = Inst::new(Op::VarGet, inst.ty, &[]).with_imm(Imm::Var(piece.var))
            }
            _ => {
                let loaded = read(&mut Builder::before(body, value), pieces, place, inst.ty);
                body.replace(value, loaded);
            }
        },
        (Op::Store, Some(place)) => match pieces.covering(place, body.ty(inst.args[1]).bytes()) {
            [piece] if piece.ty == body.ty(inst.args[1]) && !is_mirrored => {
                body[value] = Inst::new(Op::VarSet, Type::VOID, &inst.args[1..2]).with_imm(Imm::Var(piece.var));
            }
            covered => {
                write(&mut Builder::before(body, value), covered, inst.args[1]);
                if !is_mirrored {
                    body.remove(value);
                }
            }
        },
        (Op::MemSet, Some(place)) => {
            let covered = pieces.covering(place, length(body, &inst));
            fill(&mut Builder::before(body, value), covered, inst.args[1]);
            if !is_mirrored {
                body.remove(value);
            }
        }
        (Op::MemCopy | Op::MemMove, to) if to.is_some() || uses.promoted(inst.args[1]).is_some() => {
            copy(&mut Builder::before(body, value), pieces, &inst, [to, uses.promoted(inst.args[1])], is_mirrored);
            body.remove(value);
        }
        _ => return false,
    }
    true
}

fn length(body: &Body, inst: &Inst) -> u32 {
    body.as_const(inst.args[2]).unwrap_or(0) as u32
}

/// The integer type that a value of type `ty` fills in memory.
fn storage_type(ty: Type) -> Type {
    if ty == Type::I1 { Type::I8 } else { ty.as_int() }
}

fn to_storage(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    if ty == Type::I1 { b.convert(Op::ZExt, Type::I8, value) } else { b.reinterpret(ty.as_int(), value) }
}

/// The low bits of an integer as a value of type `ty`.
fn from_storage(b: &mut Builder, ty: Type, bits: Value) -> Value {
    let bits = b.resize_unsigned(ty.as_int(), bits);
    b.reinterpret(ty, bits)
}

/// Reads a value of any type from the pieces that it overlaps.
fn read(b: &mut Builder, pieces: &Pieces, place: Place, ty: Type) -> Value {
    let mut whole = None;
    for piece in pieces.covering(place, ty.bytes()) {
        let mut part = b.get(piece.var);
        let distance = 8 * (i64::from(piece.offset) - place.offset);
        if piece.ty == ty && distance == 0 {
            return part;
        }
        part = to_storage(b, part);
        if distance < 0 {
            part = b.lshr(part, -distance);
        }
        part = b.resize_unsigned(storage_type(ty), part);
        if distance > 0 {
            part = b.shl(part, distance);
        }
        whole = Some(whole.map_or(part, |low| b.or(low, part)));
    }
    match whole {
        Some(bits) => from_storage(b, ty, bits),
        None => b.undef(ty),
    }
}

/// Writes a value to the pieces that it covers exactly.
fn write(b: &mut Builder, covered: &[Piece], value: Value) {
    if let [piece] = covered
        && piece.ty == b.ty(value)
    {
        return b.set(piece.var, value);
    }
    let bits = to_storage(b, value);
    for piece in covered {
        let distance = 8 * i64::from(piece.offset - covered[0].offset);
        let part = if distance == 0 { bits } else { b.lshr(bits, distance) };
        let part = from_storage(b, piece.ty, part);
        b.set(piece.var, part);
    }
}

fn fill(b: &mut Builder, covered: &[Piece], byte: Value) {
    const EACH_BYTE: i64 = 0x0101_0101_0101_0101;
    for piece in covered {
        let value = match b.as_const(byte) {
            Some(byte) if byte == 0 || !piece.ty.is_ptr() => b.constant(piece.ty, byte * EACH_BYTE as u64),
            _ => {
                let wide = b.resize_unsigned(storage_type(piece.ty), byte);
                let repeated = b.mul(wide, EACH_BYTE);
                from_storage(b, piece.ty, repeated)
            }
        };
        b.set(piece.var, value);
    }
}

/// A copy of which at least one side is promoted. It reads everything first, as the two may overlap.
fn copy(b: &mut Builder, pieces: &Pieces, inst: &Inst, [to, from]: [Option<Place>; 2], is_mirrored: bool) {
    let Some(leading) = to.or(from) else { return };
    let covered = pieces.covering(leading, length(b, inst));
    let mem_of =
        |piece: &Piece| Mem::aligned(inst.mem().align()).advanced((i64::from(piece.offset) - leading.offset) as i32);
    let values: SmallVec<[Value; 16]> = (covered.iter())
        .map(|piece| match from {
            Some(from) => read(b, pieces, from.plus(mem_of(piece).offset.into()), piece.ty),
            None => b.load_with(piece.ty, inst.args[1], mem_of(piece)),
        })
        .collect();
    for (piece, value) in covered.iter().zip(values) {
        if to.is_some() {
            b.set(piece.var, value);
        }
        if to.is_none() || is_mirrored {
            b.store_with(inst.args[0], value, mem_of(piece));
        }
    }
}
