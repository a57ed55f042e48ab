//! `memcpy`, `memmove` and `memset` become loads and stores: in a row if they are few, else in loops.

use super::for_each_from_last;
use smallvec::SmallVec;
use warpline_ir::{Body, Builder, Flags, IntCond, Mem, Op, Space, Type, Value};

/// A constant size of at most this many accesses needs no loop.
const MAX_IN_A_ROW: u64 = 16;

/// Expands every bulk operation into accesses of at most `widest` bytes: 4, 8, or 16 for vectors of four words.
pub fn expand_bulk_memory(body: &mut Body, widest: u32) {
    let is_bulk = |op| matches!(op, Op::MemCopy | Op::MemMove | Op::MemSet);
    for_each_from_last(body, |inst| is_bulk(inst.op), |body, value| expand(body, value, widest));
}

#[derive(Clone, Copy)]
struct Transfer {
    to: Value,
    /// A pointer, or the byte to fill with.
    from: Value,
    flags: Flags,
}

fn expand(body: &mut Body, value: Value, widest: u32) {
    let inst = body[value];
    let [to, from, size] = inst.args.map(|arg| body.resolve(arg));
    let transfer = Transfer { to, from, flags: inst.flags };
    let unit = inst.mem().align().min(widest);
    match body.as_const(size) {
        Some(bytes) if bytes / u64::from(unit) <= MAX_IN_A_ROW => {
            transfer.in_a_row(&mut Builder::before(body, value), bytes as u32, unit);
        }
        _ => {
            let (mut b, rest) = Builder::split_before(body, value);
            let backward = if inst.op == Op::MemMove { transfer.must_go_backward(&mut b) } else { None };
            transfer.in_loops(&mut b, size, unit, backward);
            b.jump(rest, &[]);
        }
    }
    body.remove(value);
}

fn unit_type(bytes: u32) -> Type {
    Type::int(8 * bytes).or(Type::I32.with_lanes(bytes / 4)).unwrap_or_default()
}

impl Transfer {
    fn is_fill(self, body: &Body) -> bool {
        !body.ty(self.from).is_ptr()
    }

    /// The same, `index` units further on.
    fn at(self, b: &mut Builder, index: Value, unit: u32) -> Self {
        // `ptr_add` reads its index as signed, and a count of single bytes can have its top bit set.
        let index = if unit == 1 { b.resize_unsigned(Type::I64, index) } else { index };
        let from = if self.is_fill(b) { self.from } else { b.ptr_add(self.from, index, unit) };
        Self { to: b.ptr_add(self.to, index, unit), from, ..self }
    }

    fn read(self, b: &mut Builder, ty: Type, mem: Mem) -> Value {
        if !self.is_fill(b) {
            let load = b.load_with(ty, self.from, mem);
            return b.flag(load, self.flags);
        }
        let ones = u64::MAX / 0xff;
        let lane = match b.as_const(self.from) {
            Some(byte) => b.constant(ty.lane(), byte * ones),
            None => {
                let byte = b.resize_unsigned(ty.lane(), self.from);
                b.mul(byte, ones as i64)
            }
        };
        if ty.is_vector() { b.vector(&[lane; 4]) } else { lane }
    }

    /// All loads come before all stores, which is right for ranges that overlap too.
    fn in_a_row(self, b: &mut Builder, bytes: u32, unit: u32) {
        let mut pieces = SmallVec::<[(Value, Mem); 20]>::new();
        let mut done = 0;
        while done < bytes {
            let width = unit.min(1 << (bytes - done).ilog2());
            let mem = Mem::aligned(unit).advanced(done as i32);
            pieces.push((self.read(b, unit_type(width), mem), mem));
            done += width;
        }
        for (piece, mem) in pieces {
            let store = b.store_with(self.to, piece, mem);
            b.flag(store, self.flags - Flags::INVARIANT);
        }
    }

    /// Whether the copy must start at its end; `None` if the ranges are in different spaces.
    fn must_go_backward(self, b: &mut Builder) -> Option<Value> {
        let spaces = [self.from, self.to].map(|pointer| b.ty(pointer).space());
        let [from, to] = match spaces {
            [from, to] if from == to => [self.from, self.to],
            _ if !spaces.contains(&Some(Space::Generic)) => return None,
            _ => [self.from, self.to].map(|pointer| b.convert(Op::SpaceCast, Type::PTR, pointer)),
        };
        Some(b.icmp(IntCond::Ult, from, to))
    }

    /// A loop over whole units, and one over the bytes that are left.
    fn in_loops(self, b: &mut Builder, size: Value, unit: u32, backward: Option<Value>) {
        let ty = b.ty(size);
        let known = b.as_const(size);
        let units = match known {
            Some(bytes) => b.constant(ty, bytes / u64::from(unit)),
            None => b.lshr(size, i64::from(unit.ilog2())),
        };
        let known_rest = known.map(|bytes| (bytes % u64::from(unit)) as u32).or((unit == 1).then_some(0));
        if known_rest == Some(0) {
            return self.repeat(b, units, unit, backward);
        }
        let rest = self.at(b, units, unit);
        if let (Some(bytes), None) = (known_rest, backward) {
            self.repeat(b, units, unit, None);
            return rest.in_a_row(b, bytes, unit);
        }
        let mut bytes_after = b.and(size, i64::from(unit - 1));
        if let Some(backward) = backward {
            let bytes_before = b.select(backward, bytes_after, 0);
            bytes_after = b.sub(bytes_after, bytes_before);
            rest.repeat(b, bytes_before, 1, Some(backward));
        }
        self.repeat(b, units, unit, backward);
        rest.repeat(b, bytes_after, 1, None);
    }

    fn repeat(self, b: &mut Builder, count: Value, unit: u32, backward: Option<Value>) {
        let ty = b.ty(count);
        let [header, step, done] = [(); 3].map(|()| b.add_block());
        let (counter, zero) = (b.add_param(header, ty), b.int(ty, 0));
        b.jump(header, &[zero]);
        b.switch_to(header);
        let more = b.icmp(IntCond::Ult, counter, count);
        b.branch(more, step, done);
        b.switch_to(step);
        let next = b.add(counter, 1);
        let index = backward.map_or(counter, |backward| {
            let from_end = b.sub(count, next);
            b.select(backward, from_end, counter)
        });
        self.at(b, index, unit).in_a_row(b, unit, unit);
        b.jump(header, &[next]);
        b.switch_to(done);
    }
}
