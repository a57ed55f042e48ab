//! Tells addresses from indexes by the shape of the integer arithmetic that makes them.

use warpline_ir::scratch::Groups;
use warpline_ir::{Body, Op, Value};

/// Whether a value is a constant that could be a device's address, unlike null and the marks just above and below it.
pub fn is_literal_address(body: &Body, value: Value) -> bool {
    body.ty(value).lane().bytes() == 8 && body.as_const(value).is_some_and(could_be_address)
}

pub fn could_be_address(bits: u64) -> bool {
    i32::try_from(bits as i64).is_err()
}

/// Whether an integer is plainly a pointer plus something, so that what is added to it is not one.
pub fn is_address(body: &Body, value: Value) -> bool {
    let is_cast = |value: Value| body[value].op == Op::PtrToInt;
    let sums = std::iter::successors(Some(value), |&sum| (body[sum].op == Op::Add).then_some(body[sum].args[0]));
    sums.take(8).any(|sum| is_cast(sum) || (body[sum].op == Op::Add && is_cast(body[sum].args[1])))
}

/// Whether a shift, product or quotient is one half of rounding to a multiple, as in `x / 16 * 16`.
pub fn rounds(body: &Body, value: Value, users: &Groups<Value, Value>) -> bool {
    let undoes = |up: Value, down: Value| {
        matches!((body[up].op, body[down].op), (Op::Shl, Op::LShr) | (Op::Mul, Op::UDiv))
            && body[up].args[..2] == [down, body[down].args[1]]
    };
    undoes(value, body[value].args[0]) || users.get(value).iter().any(|&user| undoes(user, value))
}
