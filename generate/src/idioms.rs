//! Expressions that folding rules look for, and near misses that they must leave alone.

use crate::numbers::{literal, with_lanes_of};
use crate::writer::{I1, Writer};
use warpline_ir::Type;

/// In postfix. `x`, `y` and `z` are values, and `m` is a mask of `n` bits. Shifts are by `n` or `v`, a constant and a
/// variable, or by their complements `N` and `V`.
const IDIOMS: [&str; 16] = [
    "x n shl x N lshr or",
    "x v shl x V lshr or",
    "x n lshr n shl x m and or",
    "x n shl y m and or n lshr",
    "x n shl y m and or m and",
    "x n shl n lshr",
    "x n shl n ashr",
    "x n lshr N lshr",
    "x y add y sub",
    "x y sub y add",
    "x y and x z and xor",
    "x y slt x y select",
    "x y ult y x select",
    "x n lshr 0 eq y z select",
    "x m and y m and add m ule x y select",
    "x m and n mul m add n lshr",
];

/// A token is sometimes swapped for another of its family.
const FAMILIES: [&[&str]; 5] = [
    &["x", "y", "z", "m", "0"],
    &["n", "N", "v", "V"],
    &["shl", "lshr", "ashr"],
    &["add", "sub", "mul", "and", "or", "xor", "umin", "umax"],
    &["slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "eq", "ne"],
];

/// Intrinsics on words that are defined for all operands.
const INTRINSICS: [&str; 5] = ["prmt.b32", "sad.s32", "dp4a.u32.s32", "shf.l.clamp.b32", "dp2a.hi.s32.u32"];

impl Writer<'_> {
    fn intrinsic(&mut self, depth: u32) -> String {
        let (name, [a, b, c]) = (self.pick(&INTRINSICS), [depth, 0, 0].map(|depth| self.number(Type::I32, depth)));
        emit!(self, Type::I32, "intrinsic \"{name}\", {a}, {b}, {c}")
    }

    pub fn idiom(&mut self, ty: Type, depth: u32) -> String {
        if ty == Type::I32 && self.one_in(8) {
            return self.intrinsic(depth);
        }
        let (idiom, swapped, bits) = (self.pick(&IDIOMS), self.below(16), ty.bits());
        let (values, n) = ([depth, 0, 0].map(|depth| self.number(ty, depth)), 1 + self.below(bits - 1));
        let mut stack = Vec::new();
        for (position, mut token) in (1..).zip(idiom.split(' ')) {
            if let Some(family) = FAMILIES.iter().find(|family| position == swapped && family.contains(&token)) {
                token = self.pick(family);
            }
            let mut pop = || stack.pop().expect("each idiom is well formed");
            let value = match token {
                "x" | "y" | "z" => values[usize::from(token.as_bytes()[0] - b'x')].clone(),
                "0" => literal(ty, 0),
                "m" => literal(ty, !(-1 << n)),
                "n" => literal(ty, n.into()),
                "N" => literal(ty, (bits - n).into()),
                "v" => emit!(self, ty, "and {}, {}", values[1], bits - 1),
                "V" => emit!(self, ty, "and {}, {}", emit!(self, ty, "sub {ty} 0, {}", values[1]), bits - 1),
                "select" => emit!(self, ty, "select {2}, {1}, {0}", pop(), pop(), pop()),
                _ if FAMILIES[4].contains(&token) => {
                    emit!(self, with_lanes_of(I1, ty), "icmp {token} {1}, {0}", pop(), pop())
                }
                _ => emit!(self, ty, "{token} {1}, {0}", pop(), pop()),
            };
            stack.push(value);
        }
        stack.remove(0)
    }
}
