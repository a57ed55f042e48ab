//! Accesses that are less aligned than a target needs are split into narrower ones.

use smallvec::SmallVec;
use warpline_ir::{Body, Builder, Flags, Mem, Op, Type, Value};

/// Splits each load and store that is aligned to less than `need` says of its type: a vector into its lanes, and a
/// scalar into integers as wide as its alignment.
pub fn split_underaligned(body: &mut Body, need: impl Fn(Type) -> u32) {
    for value in body.values() {
        let inst = body[value];
        let ty = match inst.op {
            Op::Load => inst.ty,
            Op::Store => body.ty(inst.args[1]),
            _ => continue,
        };
        if inst.mem().align() >= need(ty) || !body.is_placed(value) {
            continue;
        }
        let access = Access { pointer: inst.args[0], flags: inst.flags, need: &need };
        let mut b = Builder::before(body, value);
        if inst.op == Op::Load {
            let whole = access.load(&mut b, ty, inst.mem());
            body.replace(value, whole);
        } else {
            access.store(&mut b, inst.args[1], inst.mem());
            body.remove(value);
        }
    }
    body.resolve_aliases();
}

struct Access<'a> {
    pointer: Value,
    flags: Flags,
    need: &'a dyn Fn(Type) -> u32,
}

impl Access<'_> {
    /// The type of the parts that an access needs; `None` if it can stay whole.
    fn part(&self, ty: Type, mem: Mem) -> Option<Type> {
        match mem.align() {
            align if align >= (self.need)(ty) => None,
            _ if ty.is_vector() => Some(ty.lane()),
            align => Type::int(8 * align).filter(|part| part.bytes() < ty.bytes()),
        }
    }

    fn load(&self, b: &mut Builder, ty: Type, mem: Mem) -> Value {
        let Some(part) = self.part(ty, mem) else {
            let load = b.load_with(ty, self.pointer, mem);
            return b.flag(load, self.flags);
        };
        let offsets = (0..ty.bytes() as i32).step_by(part.bytes() as usize);
        let parts: SmallVec<[Value; 8]> = offsets.map(|offset| self.load(b, part, mem.advanced(offset))).collect();
        if ty.is_vector() {
            return b.vector(&parts);
        }
        let mut bits = b.resize_unsigned(ty.as_int(), parts[0]);
        for (i, &piece) in parts.iter().enumerate().skip(1) {
            let wide = b.resize_unsigned(ty.as_int(), piece);
            let shifted = b.shl(wide, i as i64 * i64::from(part.bits()));
            bits = b.or(bits, shifted);
        }
        b.reinterpret(ty, bits)
    }

    fn store(&self, b: &mut Builder, value: Value, mem: Mem) {
        let ty = b.ty(value);
        let Some(part) = self.part(ty, mem) else {
            let store = b.store_with(self.pointer, value, mem);
            b.flag(store, self.flags);
            return;
        };
        let whole = if ty.is_vector() { value } else { b.reinterpret(ty.as_int(), value) };
        for i in 0..ty.bytes() / part.bytes() {
            let piece = if ty.is_vector() {
                b.extract(whole, i)
            } else {
                let shifted = if i == 0 { whole } else { b.lshr(whole, i64::from(i * part.bits())) };
                b.resize_unsigned(part, shifted)
            };
            self.store(b, piece, mem.advanced((i * part.bytes()) as i32));
        }
    }
}
