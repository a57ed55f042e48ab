//! Integer arithmetic at any width.

use super::{Code, Val};
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::types::{Ty, limb_type};
use warpline_ir::wide::{self, Limbs};
use warpline_ir::{Flags, Imm, IntCond, Op, Type};

impl Code {
    /// The width of a type that must be an integer.
    pub fn int_bits(&self, ty: Ty) -> Result<u32> {
        match self.types.bits(ty) {
            Some(bits) if self.types.is_int(ty) => Ok(bits),
            _ => bail!("this operation needs an integer type, not `{}`", self.types.show(ty)),
        }
    }

    /// The integer whose 64-bit words, lowest first, `word` gives.
    pub fn int_from_words(&mut self, ty: Ty, word: impl Fn(usize) -> u64) -> Val {
        let (mut limbs, body) = (Limbs::new(), &mut self.body);
        self.types.for_each_leaf(ty, &mut |leaf, bits| {
            limbs.push(body.constant(leaf, word(limbs.len()) & u64::MAX >> (64 - bits)));
        });
        self.pack(ty, &limbs)
    }

    pub fn int_const(&mut self, ty: Ty, number: i64) -> Val {
        self.int_from_words(ty, |i| if i == 0 { number as u64 } else { (number >> 63) as u64 })
    }

    /// The least and the greatest integer of a type.
    pub fn int_range(&mut self, ty: Ty, signed: bool) -> Result<(Val, Val)> {
        let top = self.int_bits(ty)? as usize - 1;
        let least = |i: usize| if signed && i == top / 64 { 1 << (top % 64) } else { 0 };
        Ok((self.int_from_words(ty, least), self.int_from_words(ty, |i| !least(i))))
    }

    /// An integer's limbs, with any bits above its width copied from its sign if `signed`.
    pub fn limbs(&mut self, val: Val, signed: bool) -> Result<Limbs> {
        let bits = self.int_bits(val.ty)?;
        let mut limbs = self.copy_leaves(val);
        let unused = i64::from(limbs.len() as u32 * limb_type(bits).bits() - bits);
        if let Some(top) = limbs.last_mut().filter(|_| signed && unused != 0) {
            let raised = self.b().shl(*top, unused);
            *top = self.b().ashr(raised, unused);
        }
        Ok(limbs)
    }

    /// The integer of type `ty` in these limbs, whose bits above its width are cleared.
    pub fn masked(&mut self, ty: Ty, mut limbs: Limbs) -> Result<Val> {
        let bits = self.int_bits(ty)?;
        let limb = limb_type(bits);
        let unused = limbs.len() as u32 * limb.bits() - bits;
        if let Some(top) = limbs.last_mut().filter(|_| unused != 0) {
            *top = self.b().and(*top, (limb.mask() >> unused) as i64);
        }
        Ok(self.pack(ty, &limbs))
    }

    /// A binary operation on two values of one type, which may be a vector.
    #[inline]
    pub fn int_with(&mut self, op: Op, x: Val, y: Val, flags: Flags) -> Result<Val> {
        match x.ty.scalar() {
            Some(ty) if ty.is_int() => Ok(Val::new(x.ty, self.emit(op, ty, &[x.first, y.first], Imm::None, flags))),
            _ => self.composite_int(op, x, y, flags),
        }
    }

    fn composite_int(&mut self, op: Op, x: Val, y: Val, flags: Flags) -> Result<Val> {
        if self.types.lanes(x.ty).0 != x.ty {
            return self.lanewise(x.ty, [x, y], |code, _, [x, y]| code.int_with(op, x, y, flags));
        }
        let signed = matches!(op, Op::SDiv | Op::SRem | Op::SMin | Op::SMax);
        let (x_limbs, y_limbs) = (self.limbs(x, signed || op == Op::AShr)?, self.limbs(y, signed)?);
        let limbs = self.wide_binary(op, &x_limbs, &y_limbs).ok_or_else(|| no_wide_form(op))?;
        match op {
            Op::And | Op::Or | Op::Xor | Op::URem | Op::UMin | Op::UMax => Ok(self.pack(x.ty, &limbs)),
            _ => self.masked(x.ty, limbs),
        }
    }

    pub fn int(&mut self, op: Op, x: Val, y: Val) -> Result<Val> {
        self.int_with(op, x, y, Flags::empty())
    }

    /// As [`int`](Self::int), with a constant second operand.
    pub fn int_imm(&mut self, op: Op, x: Val, y: i64) -> Result<Val> {
        let y = self.int_const(x.ty, y);
        self.int(op, x, y)
    }

    /// An opcode of shape `IntUnary`.
    pub fn int_unary(&mut self, op: Op, x: Val) -> Result<Val> {
        let bits = self.int_bits(x.ty)?;
        let mut limbs = self.limbs(x, op == Op::Abs)?;
        let limb = limb_type(bits);
        let unused = i64::from(limbs.len() as u32 * limb.bits() - bits);
        let mut b = self.b();
        if let Some(top) = limbs.last_mut().filter(|_| op == Op::Ctz && unused != 0) {
            *top = b.or(*top, 1 << (bits % limb.bits()));
        }
        let mut result = wide::unary(&mut b, op, &limbs);
        if unused != 0 && matches!(op, Op::Clz | Op::BitReverse | Op::ByteSwap) {
            let unused = b.int(limb, unused);
            let unused = wide::resize(&mut b, &[unused], limbs.len(), false);
            let adjust = if op == Op::Clz { Op::Sub } else { Op::LShr };
            result = result.and_then(|result| wide::binary(&mut b, adjust, &result, &unused));
        }
        self.masked(x.ty, result.ok_or_else(|| no_wide_form(op))?)
    }

    /// Compares two integers or pointers of one type.
    #[inline]
    pub fn icmp(&mut self, cond: IntCond, x: Val, y: Val) -> Result<Val> {
        let result = match x.ty.scalar() {
            Some(ty) if !ty.is_float() => {
                self.emit(Op::ICmp, Type::I1, &[x.first, y.first], Imm::IntCond(cond), Flags::empty())
            }
            _ => {
                let (x, y) = (self.limbs(x, cond.is_signed())?, self.limbs(y, cond.is_signed())?);
                wide::compare(&mut self.b(), cond, &x, &y)
            }
        };
        Ok(Val::new(Ty::I1, result))
    }

    /// As [`icmp`](Self::icmp), with a constant second operand.
    pub fn icmp_imm(&mut self, cond: IntCond, x: Val, y: i64) -> Result<Val> {
        let y = self.int_const(x.ty, y);
        self.icmp(cond, x, y)
    }

    /// An integer at another width: truncated, or extended with its sign or with zeros.
    pub fn resize(&mut self, val: Val, to: Ty, signed: bool) -> Result<Val> {
        if val.ty == to {
            return Ok(val);
        }
        let (from_bits, bits) = (self.int_bits(val.ty)?, self.int_bits(to)?);
        let (limb, len) = (limb_type(bits), self.types[to].leaves as usize);
        let signed = signed && from_bits < bits;
        let mut limbs = self.limbs(val, signed)?;
        let mut b = self.b();
        limbs[0] = match (b.as_const(limbs[0]), signed) {
            (Some(known), true) => {
                let number = b.ty(limbs[0]).signed(known);
                b.int(limb, number)
            }
            (Some(known), false) => b.constant(limb, known),
            (None, true) => b.resize_signed(limb, limbs[0]),
            (None, false) => b.resize_unsigned(limb, limbs[0]),
        };
        let limbs = wide::resize(&mut b, &limbs, len, signed);
        if signed || bits < from_bits { self.masked(to, limbs) } else { Ok(self.pack(to, &limbs)) }
    }
}

fn no_wide_form(op: Op) -> Error {
    Error::new(format!("`{op}` is not supported on an integer of this width"))
}
