//! Rules for integer arithmetic.

use super::bounds::fill_low_bits;
use super::{As, Folder, Rewrite, Rules, To};
use warpline_ir::{Flags, Imm, Inst, Op, Type, Value, eval};

const NO_WRAP: Flags = Flags::NSW.union(Flags::NUW);

impl Folder<'_> {
    pub(super) fn integer(&mut self, inst: &mut Inst) -> Option<Rewrite> {
        let [a, b, _] = inst.args;
        if let Some(bound) = self.unwrapped_bound(inst).filter(|&bound| bound <= inst.ty.mask()) {
            let fits_signed = bound.max(self.bound(a)).max(self.bound(b)) <= inst.ty.mask() >> 1;
            inst.flags |= if fits_signed { NO_WRAP } else { Flags::NUW };
        }
        let rewrite = match self.body.as_const(b) {
            Some(constant) => self.integer_with_const(inst, a, constant),
            None => self.integer_of_variables(inst, a, b),
        };
        rewrite.or_else(|| self.cheaper_division(inst))
    }

    fn integer_with_const(&mut self, inst: &Inst, a: Value, c: u64) -> Option<Rewrite> {
        let (op, ty) = (inst.op, inst.ty);
        let (ones, sign, log2) = (ty.mask(), eval::sign_bit(ty), u64::from(c.trailing_zeros()));
        let signed_only_if = |allowed: bool| if allowed { inst.flags } else { inst.flags - Flags::NSW };
        Some(match op {
            Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::UMax if c == 0 => To(a),
            Op::Mul | Op::And | Op::UMin | Op::SMulHi | Op::UMulHi if c == 0 => To(inst.args[1]),
            Op::Mul | Op::UDiv | Op::SDiv if c == 1 => To(a),
            Op::URem | Op::SRem if c == 1 => return self.constant(ty, 0),
            Op::Or if c == ones => To(inst.args[1]),
            Op::Shl | Op::LShr | Op::AShr if c >= ty.bits().into() => {
                return self.constant(ty, 0);
            }
            Op::Sub => {
                As(self.with_const(Op::Add, a, c.wrapping_neg()).with_flags(signed_only_if(c != sign) - Flags::NUW))
            }
            Op::Mul if c.is_power_of_two() => {
                As(self.with_const(Op::Shl, a, log2).with_flags(signed_only_if(c != sign)))
            }
            Op::UDiv if c.is_power_of_two() => As(self.with_const(Op::LShr, a, log2).with_flags(inst.flags)),
            Op::SDiv if c.is_power_of_two() && c != sign && inst.flags.contains(Flags::EXACT) => {
                As(self.with_const(Op::AShr, a, log2).with_flags(inst.flags))
            }
            Op::URem if c.is_power_of_two() => As(self.with_const(Op::And, a, c - 1)),
            Op::URem if self.bound(a) < c => To(a),
            Op::UMin if self.bound(a) <= c => To(a),
            Op::UDiv if self.bound(a) < c => return self.constant(ty, 0),
            Op::LShr if self.bound(a) >> c == 0 => return self.constant(ty, 0),
            Op::AShr if self.is_non_negative(a) => As(Inst::new(Op::LShr, ty, &inst.args[..2])),
            Op::And if fill_low_bits(self.bound(a)) & !c == 0 => To(a),
            Op::And if fill_low_bits(self.bound(a)) & c == 0 => return self.constant(ty, 0),
            Op::Xor if ty == Type::I1 && matches!(self.body[a].op, Op::ICmp | Op::FCmp) => return self.inverted(a),
            _ => return self.merge_constants(inst, a, c).or_else(|| self.select_bit_field(inst, a, c)),
        })
    }

    /// `(x op c1) op c2` as one operation.
    fn merge_constants(&mut self, inst: &Inst, a: Value, c: u64) -> Option<Rewrite> {
        let (op, ty) = (inst.op, inst.ty);
        let (x, inner) = self.match_const(a, op)?;
        let mut flags = inst.flags & self.body[a].flags;
        let merged = match op {
            Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor => eval::scalar(op, ty, ty, Imm::None, [inner, c, 0])?,
            Op::Shl | Op::LShr if inner + c >= ty.bits().into() => return self.constant(ty, 0),
            Op::Shl | Op::LShr | Op::AShr => (inner + c).min(u64::from(ty.bits()) - 1),
            _ => return None,
        };
        let [inner, c, signed] = [inner, c, merged].map(|bits| i128::from(ty.signed(bits)));
        if (op == Op::Add && inner + c != signed) || (op == Op::Mul && inner * c != signed) {
            flags -= Flags::NSW;
        }
        Some(As(self.with_const(op, x, merged).with_flags(flags)))
    }

    /// Takes apart what was packed into one integer, as a front end does with a small struct.
    fn select_bit_field(&mut self, inst: &Inst, a: Value, c: u64) -> Option<Rewrite> {
        match inst.op {
            Op::LShr => {
                if let Some((x, by)) = self.match_const(a, Op::Shl).filter(|&(_, by)| by == c) {
                    return Some(As(self.with_const(Op::And, x, inst.ty.mask() >> by)));
                }
                let [p, q, _] = self.match_op(a, Op::Or)?;
                let high = [(p, q), (q, p)].into_iter().find(|&(low, _)| self.bound(low) >> c == 0)?.1;
                Some(As(self.with_const(Op::LShr, high, c)))
            }
            Op::AShr => {
                let (x, by) = self.match_const(a, Op::Shl)?;
                (by == c && self.body[a].flags.contains(Flags::NSW)).then_some(To(x))
            }
            Op::And => {
                let rest = self.without_high_part(a, 64 - c.leading_zeros())?;
                Some(As(self.with_const(Op::And, rest, c)))
            }
            _ => None,
        }
    }

    /// For `x | (y << n)` with `n` at least `bits`: `x`, which has the same low `bits`.
    pub(super) fn without_high_part(&self, value: Value, bits: u32) -> Option<Value> {
        let [p, q, _] = self.match_op(value, Op::Or)?;
        let is_high = |part| match self.body.as_const(part) {
            Some(constant) => constant.trailing_zeros() >= bits,
            None => self.match_const(part, Op::Shl).is_some_and(|(_, by)| by >= bits.into()),
        };
        [(p, q), (q, p)].into_iter().find(|&(_, high)| is_high(high)).map(|(low, _)| low)
    }

    fn integer_of_variables(&mut self, inst: &Inst, a: Value, b: Value) -> Option<Rewrite> {
        let ty = inst.ty;
        match inst.op {
            Op::Sub | Op::Xor if a == b => self.constant(ty, 0),
            Op::And | Op::Or | Op::SMin | Op::SMax | Op::UMin | Op::UMax if a == b => Some(To(a)),
            Op::Shl | Op::LShr | Op::AShr if self.body.as_const(a) == Some(0) => Some(To(a)),
            Op::Sub => match self.match_op(a, Op::Add) {
                Some([x, y, _]) if x == b => Some(To(y)),
                Some([x, y, _]) if y == b => Some(To(x)),
                _ => self.pointer_difference(a, b),
            },
            Op::Add => [(a, b), (b, a)].into_iter().find_map(|(difference, addend)| {
                self.match_op(difference, Op::Sub).filter(|args| args[1] == addend).map(|args| To(args[0]))
            }),
            Op::Or => [(a, b), (b, a)].into_iter().find_map(|(high, low)| {
                self.join_shifts(ty, high, low).or_else(|| self.rotate_by_variable(ty, high, low))
            }),
            Op::Xor => self.factor_mask(inst, a, b),
            _ => None,
        }
    }

    /// `(m & x) ^ (m & y)` is `m & (x ^ y)`: a hash's majority function then fits one three-input operation.
    fn factor_mask(&mut self, inst: &Inst, a: Value, b: Value) -> Option<Rewrite> {
        let ([p, q, _], [r, s, _]) = (self.match_op(a, Op::And)?, self.match_op(b, Op::And)?);
        let [mask, x, _, y] =
            [[p, q, r, s], [p, q, s, r], [q, p, r, s], [q, p, s, r]].into_iter().find(|v| v[0] == v[2])?;
        let rest = self.emit(Inst::new(inst.op, inst.ty, &[x, y]));
        Some(As(Inst::new(Op::And, inst.ty, &[mask, rest])))
    }

    /// `(x << n) | low`: a rotate, or the two halves of one value put together again.
    fn join_shifts(&mut self, ty: Type, high: Value, low: Value) -> Option<Rewrite> {
        let (x, by) = self.match_const(high, Op::Shl)?;
        if self.match_const(low, Op::LShr) == Some((x, u64::from(ty.bits()) - by)) && self.rules != Rules::KeepLegal {
            return Some(As(Inst::new(Op::FunnelShl, ty, &[x, x, self.body[high].args[1]])));
        }
        let (whole, mask) = self.match_const(low, Op::And)?;
        (mask == (1 << by) - 1 && self.match_const(x, Op::LShr) == Some((whole, by))).then_some(To(whole))
    }

    /// `(x << n) | (x >> -n)`, where either amount may be masked, and the negation may be from the width.
    fn rotate_by_variable(&self, ty: Type, high: Value, low: Value) -> Option<Rewrite> {
        let ([x, left, _], [y, right, _]) = (self.match_op(high, Op::Shl)?, self.match_op(low, Op::LShr)?);
        let last_bit = u64::from(ty.bits()) - 1;
        let [left, right] = [left, right].map(|by| match self.match_const(by, Op::And) {
            Some((unmasked, mask)) if mask == last_bit => unmasked,
            _ => by,
        });
        let negates = |negation, by| {
            self.match_op(negation, Op::Sub).is_some_and(|[from, amount, _]| {
                amount == by && self.body.as_const(from).is_some_and(|from| from & last_bit == 0)
            })
        };
        let (op, by) = if negates(right, left) { (Op::FunnelShl, left) } else { (Op::FunnelShr, right) };
        let is_rotate = x == y && (op == Op::FunnelShl || negates(left, right));
        (is_rotate && self.rules != Rules::KeepLegal).then(|| As(Inst::new(op, ty, &[x, x, by])))
    }

    /// Unsigned division is cheaper than signed, and 32-bit far cheaper than 64-bit.
    fn cheaper_division(&mut self, inst: &Inst) -> Option<Rewrite> {
        let [a, b, _] = inst.args;
        match inst.op {
            Op::SDiv | Op::SRem if self.is_non_negative(a) && self.is_non_negative(b) => {
                Some(As(Inst::new(if inst.op == Op::SDiv { Op::UDiv } else { Op::URem }, inst.ty, &[a, b])))
            }
            Op::UDiv | Op::URem if inst.ty == Type::I64 && (self.bound(a) | self.bound(b)) >> 32 == 0 => {
                let narrow = [a, b].map(|operand| self.emit_conversion(Op::Trunc, Type::I32, operand));
                let result = self.emit(Inst::new(inst.op, Type::I32, &narrow));
                Some(As(Inst::new(Op::ZExt, Type::I64, &[result])))
            }
            _ => None,
        }
    }
}
