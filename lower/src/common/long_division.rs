//! 32-bit division of 64-bit numbers that turn out to be small, which neither `ptxas` nor a shader's driver finds.

use super::for_each_from_last;
use warpline_ir::{Body, Builder, Inst, IntCond, Op, Type};

/// Puts a test before each 64-bit division by a variable, and divides in 32 bits if both operands fit.
pub fn bypass_long_divisions(body: &mut Body) {
    let is_long = |inst: &Inst| inst.ty == Type::I64 && matches!(inst.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem);
    for_each_from_last(body, is_long, |body, value| {
        let inst = body[value];
        let [dividend, divisor, _] = inst.args;
        if body.is_floating(divisor) {
            return;
        }
        let (mut b, rest) = Builder::split_before(body, value);
        let (short, long) = (b.add_block(), b.add_block());
        let bits = b.or(dividend, divisor);
        let high = b.and(bits, -1 << 32);
        let both_fit = b.icmp(IntCond::Eq, high, 0);
        b.branch(both_fit, short, long);
        b.switch_to(short);
        let [dividend, divisor] = [dividend, divisor].map(|operand| b.resize_unsigned(Type::I32, operand));
        let narrow =
            b.binary(if matches!(inst.op, Op::UDiv | Op::SDiv) { Op::UDiv } else { Op::URem }, dividend, divisor);
        let quick = b.resize_unsigned(Type::I64, narrow);
        b.jump(rest, &[quick]);
        b.switch_to(long);
        let slow = b.inst(inst);
        b.jump(rest, &[slow]);
        let result = body.add_param(rest, Type::I64);
        body.replace(value, result);
    });
    body.resolve_aliases();
}
