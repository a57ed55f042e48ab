//! Upper bounds of integers. They prove indexes non-negative, masks idle and sums free of wrapping.

use super::Folder;
use warpline_ir::{Inst, Op, Type, Value};

/// No target has more threads in a workgroup.
const MAX_THREADS: u64 = 1024;
const MAX_LANES: u64 = 128;

/// The least number of the form `2^n - 1` that is at least `bound`.
pub(super) fn fill_low_bits(bound: u64) -> u64 {
    u64::MAX.checked_shr(bound.leading_zeros()).unwrap_or(0)
}

impl Folder<'_> {
    /// The greatest value that an integer can have, read as unsigned.
    #[inline]
    pub(super) fn bound(&self, value: Value) -> u64 {
        self.body.as_const(value).unwrap_or_else(|| self.bounds[value].min(self.body.ty(value).mask()))
    }

    #[inline]
    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        self.bound(value) <= self.body.ty(value).mask() >> 1
    }

    /// The bound of a sum, product or left shift in unlimited precision, as far as 64 bits can tell.
    #[inline]
    pub(super) fn unwrapped_bound(&self, inst: &Inst) -> Option<u64> {
        let (a, b) = (self.bound(inst.args[0]), self.bound(inst.args[1]));
        match inst.op {
            Op::Add => a.checked_add(b),
            Op::Mul => a.checked_mul(b),
            Op::Shl if b < inst.ty.bits().into() => a.checked_mul(1 << b),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn bound_of(&self, inst: &Inst) -> u64 {
        let [a, b, c] = inst.args;
        let divisor = || self.body.as_const(b).filter(|&divisor| divisor != 0);
        let bound = match inst.op {
            _ if inst.ty.is_vector() => None,
            Op::Add | Op::Mul | Op::Shl => self.unwrapped_bound(inst),
            Op::And | Op::UMin => Some(self.bound(a).min(self.bound(b))),
            Op::Or | Op::Xor => Some(fill_low_bits(self.bound(a) | self.bound(b))),
            Op::UMax => Some(self.bound(a).max(self.bound(b))),
            Op::Select => Some(self.bound(b).max(self.bound(c))),
            Op::LShr => self.body.as_const(b).and_then(|by| self.bound(a).checked_shr(by.min(64) as u32)),
            Op::UDiv => divisor().map(|divisor| self.bound(a) / divisor),
            Op::URem => divisor().map(|divisor| self.bound(a).min(divisor - 1)),
            Op::ZExt | Op::Trunc => Some(self.bound(a)),
            Op::PopCount | Op::Clz | Op::Ctz => Some(inst.ty.bits().into()),
            Op::LocalId => Some(MAX_THREADS - 1),
            Op::GroupSize | Op::BarrierCount => Some(MAX_THREADS),
            Op::GroupId | Op::GroupCount => Some(Type::I32.mask() >> 1),
            Op::LaneId => Some(MAX_LANES - 1),
            Op::SubgroupSize => Some(MAX_LANES),
            _ => None,
        };
        bound.unwrap_or(u64::MAX)
    }
}
