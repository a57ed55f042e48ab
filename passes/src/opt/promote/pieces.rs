//! Cuts the slots that are promoted into typed pieces.

use super::Untyped;
use super::slot_uses::{Place, SlotUses};
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Body, Op, Slot, Type, Var};

/// How often cuts and types are passed along copies between slots. Stopping early only costs some packing.
const COPY_ROUNDS: u32 = 4;
/// A slot that is copied or filled in more pieces than this stays in memory.
const MAX_PIECES: usize = 512;

/// A part of a slot that becomes one variable.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub offset: u32,
    pub ty: Type,
    pub var: Var,
}

/// What the accesses say about one byte of a slot.
#[derive(Clone, Copy, Default, PartialEq)]
struct Byte {
    /// An access starts here, or ends just before.
    cut: bool,
    used: bool,
    /// A load or store covers it, here or in a slot that it is copied with.
    typed: bool,
    /// It may hold any bits: it is filled, copied from other memory, or accessed as several types.
    mixed: bool,
    /// The type of a load or store that starts here.
    ty: Type,
}

pub(super) struct Pieces<'a> {
    all: &'a [Piece],
    /// Each slot's range of `all`, in order of offset.
    of_slot: Table<'a, Slot, (u32, u32)>,
}

/// The bytes of every slot that has accesses, with one more after each for the cut at its end.
struct ByteMap<'a> {
    bytes: List<'a, Byte>,
    start: Table<'a, Slot, u32>,
}

impl ByteMap<'_> {
    const UNSEEN: u32 = u32::MAX;

    /// Marks an access, and returns the position of its first byte.
    #[inline]
    fn mark(&mut self, body: &Body, place: Place, length: usize, ty: Type) -> usize {
        if self.start[place.slot] == Self::UNSEEN {
            self.start[place.slot] = self.bytes.len() as u32;
            self.bytes.resize(self.bytes.len() + body.slots[place.slot].size as usize + 1, Byte::default());
        }
        let first = self.start[place.slot] as usize + place.offset as usize;
        let bytes = &mut self.bytes[first..=first + length];
        if bytes[0].ty != ty || ty == Type::VOID {
            (bytes[0].cut, bytes[length].cut) = (true, true);
            let mixed = ty != Type::VOID && bytes[0].ty != Type::VOID;
            bytes[0].ty = better_type(bytes[0].ty, ty);
            for byte in &mut bytes[..length] {
                byte.used = true;
                byte.typed |= ty != Type::VOID;
                byte.mixed |= mixed;
            }
        }
        first
    }

    fn mix(&mut self, first: usize, length: usize) {
        self.bytes[first..][..length].iter_mut().for_each(|byte| byte.mixed = true);
    }

    /// Gives both sides of a copy the same cuts and types.
    fn unify(&mut self, (a, b, length): (usize, usize, usize)) -> bool {
        let mut changed = false;
        for i in 0..length {
            let (x, y) = (self.bytes[a + i], self.bytes[b + i]);
            let differ = x.ty != y.ty && x.ty != Type::VOID && y.ty != Type::VOID;
            let (cut, typed, mixed) = (x.cut | y.cut, x.typed | y.typed, x.mixed | y.mixed | differ);
            let both = Byte { cut, used: true, typed, mixed, ty: better_type(x.ty, y.ty) };
            changed |= x != both || y != both;
            (self.bytes[a + i], self.bytes[b + i]) = (both, both);
        }
        changed
    }
}

/// Of two types for one place, the one that loses nothing: the narrower, as the wider will be cut; else a pointer
/// over a float over an integer, and `i8` over `i1`. But an `f64` may be demoted to 32 bits.
fn better_type(a: Type, b: Type) -> Type {
    match (a, b) {
        (Type::VOID, other) | (other, Type::VOID) => other,
        _ if a.bytes() != b.bytes() => [a, b][usize::from(b.bytes() < a.bytes())],
        (Type::I64, Type::F64) | (Type::F64, Type::I64) => Type::I64,
        _ => a.max(b),
    }
}

impl<'a> Pieces<'a> {
    /// Adds a variable to the body for each piece. It pins the slots that it leaves.
    pub fn new(body: &mut Body, uses: &mut SlotUses, untyped: Untyped, scratch: &'a Bump) -> Self {
        let mut map = ByteMap {
            bytes: List::with_capacity_in(256, scratch),
            start: Table::new(body.slots.len(), ByteMap::UNSEEN, scratch),
        };
        let mut copies = List::new_in(scratch);
        for inst in uses.accesses.iter().map(|&value| &body[value]) {
            let (ty, length) = match inst.op {
                Op::Load => (inst.ty, inst.ty.bytes().into()),
                Op::Store => (body.ty(inst.args[1]), body.ty(inst.args[1]).bytes().into()),
                Op::LifetimeStart | Op::LifetimeEnd => continue,
                _ => (Type::VOID, body.as_const(inst.args[2]).unwrap_or(0)),
            };
            let mut mark = |pointer| {
                let place = uses.promoted(pointer)?.plus(inst.mem().offset.into());
                Some(map.mark(body, place, length as usize, ty))
            };
            let to = mark(inst.args[0]);
            let from = if matches!(inst.op, Op::MemCopy | Op::MemMove) { mark(inst.args[1]) } else { None };
            match (to, from) {
                (Some(to), Some(from)) => copies.push((to, from, length as usize)),
                (Some(to), None) if ty == Type::VOID => map.mix(to, length as usize),
                _ => {}
            }
        }
        let has_converged = (0..COPY_ROUNDS).any(|_| {
            let changed = copies.iter().fold(false, |changed, &copy| map.unify(copy) | changed);
            copies.reverse();
            !changed
        });
        if !has_converged {
            copies.iter().for_each(|&(to, _, length)| map.mix(to, length));
        }

        let mut all = List::with_capacity_in(body.slots.len(), scratch);
        let mut of_slot = Table::new(body.slots.len(), (0, 0), scratch);
        for slot in body.slots.keys().filter(|&slot| map.start[slot] != ByteMap::UNSEEN) {
            let layout = body.slots[slot];
            let bytes = &map.bytes[map.start[slot] as usize..][..layout.size as usize];
            let first = all.len();
            // Only a struct with a pointer or a double in it is aligned to exactly eight bytes.
            cut(bytes, if layout.align == 8 { 8 } else { 4 }, &mut all);
            let waits_for_types = untyped == Untyped::Keep && layout.size > 4 && !bytes.iter().any(|byte| byte.typed);
            if waits_for_types || all.len() - first > MAX_PIECES {
                all.truncate(first);
                uses.pin(slot);
            }
            all[first..].iter_mut().for_each(|piece| piece.var = body.vars.push(piece.ty));
            of_slot[slot] = (first as u32, all.len() as u32);
        }
        Self { all: all.into_bump_slice(), of_slot }
    }

    pub fn all_of(&self, slot: Slot) -> &'a [Piece] {
        let (first, end) = self.of_slot[slot];
        &self.all[first as usize..end as usize]
    }

    /// The pieces that overlap `length` bytes at `place`.
    #[inline]
    pub fn covering(&self, place: Place, length: u32) -> &'a [Piece] {
        let (pieces, start) = (self.all_of(place.slot), place.offset as u32);
        let pieces = &pieces[pieces.partition_point(|piece| piece.offset + piece.ty.bytes() <= start)..];
        &pieces[..pieces.iter().take_while(|piece| piece.offset < start + length).count()]
    }
}

/// Appends the pieces of one slot. Bytes of unknown type go in aligned integers of at most `widest` bytes.
fn cut(bytes: &[Byte], widest: usize, pieces: &mut List<Piece>) {
    let mut at = 0;
    while at < bytes.len() {
        if !bytes[at].used {
            at += 1;
            continue;
        }
        let room = 1 + bytes[at + 1..].iter().take(7).take_while(|byte| byte.used && !byte.cut).count();
        let ty = match bytes[at].ty {
            ty if ty.is_short_ptr() && bytes[at].mixed && room == 8 => Type::I64,
            // An `i1` would lose the other bits of a byte that is also copied or read as part of a wider value.
            ty if ty != Type::VOID && ty != Type::I1 && ty.bytes() as usize <= room => ty,
            _ => Type::int(8 << (1 << room.ilog2() | widest | at).trailing_zeros()).unwrap_or(Type::I8),
        };
        pieces.push(Piece { offset: at as u32, ty, var: Var::NONE });
        at += ty.bytes() as usize;
    }
}
