//! Rules for integer comparisons and selects.

use super::{As, Folder, Rewrite, Rules, To};
use warpline_ir::{Imm, Inst, IntCond, Op, Type, Value, eval};

fn comparison(cond: IntCond, a: Value, b: Value) -> Option<Rewrite> {
    Some(As(Inst::new(Op::ICmp, Type::I1, &[a, b]).with_imm(Imm::IntCond(cond))))
}

impl Folder<'_> {
    /// The opposite of a comparison.
    pub(super) fn inverted(&self, compare: Value) -> Option<Rewrite> {
        let inst = self.body[compare];
        match inst.imm {
            Imm::IntCond(cond) => Some(As(inst.with_imm(Imm::IntCond(cond.inverse())))),
            // The opposite of an ordered comparison is an unordered one, which not every target has.
            Imm::FloatCond(cond) if self.rules != Rules::KeepLegal => {
                Some(As(inst.with_imm(Imm::FloatCond(cond.inverse()))))
            }
            _ => None,
        }
    }

    pub(super) fn compare_ints(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (Imm::IntCond(cond), [a, b, _]) = (inst.imm, inst.args) else { return None };
        let ty = self.body.ty(a);
        if a == b {
            return self.constant(Type::I1, eval::compare_ints(cond, ty, 0, 0).into());
        }
        if self.rank(a) > self.rank(b) {
            return comparison(cond.swapped(), b, a);
        }
        if let (Some([x, ..]), Some([y, ..])) = (self.match_op(a, Op::SpaceCast), self.match_op(b, Op::SpaceCast))
            && ty == Type::PTR
            && self.body.ty(x) == self.body.ty(y)
        {
            return comparison(cond, x, y);
        }
        if ty.is_ptr() {
            return self.compare_pointers(cond, a, b).and_then(|answer| self.constant(Type::I1, answer.into()));
        }
        let constant = self.body.as_const(b);
        constant.and_then(|c| self.compare_with_const(cond, a, c)).or_else(|| self.compare_narrower(cond, a, b))
    }

    fn compare_with_const(&mut self, cond: IntCond, a: Value, c: u64) -> Option<Rewrite> {
        let (ty, bound) = (self.body.ty(a), self.bound(a));
        let holds_for = |value| eval::compare_ints(cond, ty, value, c);
        let is_equality = matches!(cond, IntCond::Eq | IntCond::Ne);
        // An ordering changes its answer at most once between the ends of the range.
        let is_decided = match is_equality {
            true => c > bound,
            false => holds_for(0) == holds_for(bound) && (!cond.is_signed() || self.is_non_negative(a)),
        };
        if is_decided {
            return self.constant(Type::I1, holds_for(0).into());
        }
        if ty == Type::I1 {
            return self.boolean_function(a, holds_for(1), holds_for(0));
        }
        let inner = self.body[a];
        match inner.op {
            Op::Select => {
                let [if_true, if_false] = [self.body.as_const(inner.args[1])?, self.body.as_const(inner.args[2])?];
                self.boolean_function(inner.args[0], holds_for(if_true), holds_for(if_false))
            }
            Op::LShr if is_equality && c == 0 => {
                let least_seen = 1u64.checked_shl(self.body.as_const(inner.args[1])?.try_into().ok()?)?;
                let cond = if cond == IntCond::Eq { IntCond::Ult } else { IntCond::Uge };
                comparison(cond, inner.args[0], self.body.constant(ty, least_seen))
            }
            Op::Sub | Op::Xor if is_equality && c == 0 => comparison(cond, inner.args[0], inner.args[1]),
            _ => None,
        }
    }

    /// The boolean that is `if_true` when `condition` holds, else `if_false`.
    fn boolean_function(&mut self, condition: Value, if_true: bool, if_false: bool) -> Option<Rewrite> {
        match (if_true, if_false) {
            (true, false) => Some(To(condition)),
            (false, true) => Some(As(self.with_const(Op::Xor, condition, 1))),
            _ => self.constant(Type::I1, if_true.into()),
        }
    }

    /// Compares extended integers before their extension.
    fn compare_narrower(&mut self, cond: IntCond, a: Value, b: Value) -> Option<Rewrite> {
        let Inst { op: op @ (Op::ZExt | Op::SExt), args: [x, ..], ty: wide, .. } = self.body[a] else { return None };
        let narrow = self.body.ty(x);
        // No shader target orders booleans.
        if narrow == Type::I1 && self.body.as_const(b).is_none() && !matches!(cond, IntCond::Eq | IntCond::Ne) {
            return None;
        }
        let y = match self.body.as_const(b) {
            Some(c) if eval::scalar(op, wide, narrow, Imm::None, [c & narrow.mask(), 0, 0]) == Some(c) => {
                self.body.constant(narrow, c)
            }
            _ => self.match_op(b, op).map(|args| args[0]).filter(|&y| self.body.ty(y) == narrow)?,
        };
        comparison(if op == Op::ZExt { cond.unsigned() } else { cond }, x, y)
    }

    pub(super) fn select(&mut self, inst: &Inst) -> Option<Rewrite> {
        let [condition, if_true, if_false] = inst.args;
        match self.body.as_const(condition) {
            Some(bits) => return Some(To(if bits != 0 { if_true } else { if_false })),
            None if if_true == if_false || self.body[if_false].op == Op::Undef => return Some(To(if_true)),
            None if self.body[if_true].op == Op::Undef => return Some(To(if_false)),
            None if inst.ty.is_vector() => return None,
            None => {}
        }
        if let Some((opposite, 1)) = self.match_const(condition, Op::Xor) {
            return Some(As(Inst::new(Op::Select, inst.ty, &[opposite, if_false, if_true])));
        }
        if inst.ty == Type::I1 {
            return match (self.body.as_const(if_true), self.body.as_const(if_false)) {
                (Some(t), Some(f)) => self.boolean_function(condition, t != 0, f != 0),
                (Some(1), _) => Some(As(Inst::new(Op::Or, Type::I1, &[condition, if_false]))),
                (_, Some(0)) => Some(As(Inst::new(Op::And, Type::I1, &[condition, if_true]))),
                _ => None,
            };
        }
        let Inst { imm: Imm::IntCond(cond), args: [a, b, _], .. } = self.body[condition] else { return None };
        let cond = match (if_true, if_false) {
            _ if !inst.ty.is_int() || self.rules == Rules::KeepLegal => return None,
            arms if arms == (a, b) => cond,
            arms if arms == (b, a) => cond.inverse(),
            _ => return None,
        };
        let op = match cond {
            IntCond::Slt | IntCond::Sle => Op::SMin,
            IntCond::Sgt | IntCond::Sge => Op::SMax,
            IntCond::Ult | IntCond::Ule => Op::UMin,
            IntCond::Ugt | IntCond::Uge => Op::UMax,
            IntCond::Eq => return Some(To(b)),
            IntCond::Ne => return Some(To(a)),
        };
        Some(As(Inst::new(op, inst.ty, &[a, b])))
    }
}
