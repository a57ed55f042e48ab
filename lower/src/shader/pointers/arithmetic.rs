//! Tells addresses from indexes by the shape of the integer arithmetic that makes them.

use warpline_ir::scratch::Groups;
use warpline_ir::{Body, Inst, Op, Value};

/// Whether a value is a constant that could be a device's address, unlike null and the marks just above and below it.
pub fn is_literal_address(body: &Body, value: Value) -> bool {
    body.as_int(value).is_some_and(|number| i32::try_from(number).is_err())
}

/// Whether an integer is plainly a pointer plus something, so that what is added to it is not one.
pub fn is_address(body: &Body, value: Value) -> bool {
    let is_cast = |value: Value| body[value].op == Op::PtrToInt;
    let sums = std::iter::successors(Some(value), |&sum| (body[sum].op == Op::Add).then_some(body[sum].args[0]));
    sums.take(8).any(|sum| is_cast(sum) || (body[sum].op == Op::Add && is_cast(body[sum].args[1])))
}

/// As [`is_address`], but it may also have been moved back or rounded.
pub fn is_moved_address(body: &Body, value: Value) -> bool {
    let before = |&moved: &Value| {
        let is_move = matches!(body[moved].op, Op::Add | Op::And | Op::Or)
            || (body[moved].op == Op::Sub && !is_address(body, body[moved].args[1]));
        is_move.then_some(body[moved].args[0])
    };
    std::iter::successors(Some(value), before).take(8).any(|step| is_address(body, step))
}

/// Whether a shift, product or quotient is one half of rounding to a multiple, as in `x / 16 * 16`.
pub fn rounds(body: &Body, value: Value, users: &Groups<Value, Value>) -> bool {
    let undoes = |up: Value, down: Value| {
        matches!((body[up].op, body[down].op), (Op::Shl, Op::LShr) | (Op::Mul, Op::UDiv))
            && body[up].args[..2] == [down, body[down].args[1]]
    };
    undoes(value, body[value].args[0]) || users.get(value).iter().any(|&user| undoes(user, value))
}

/// Whether an integer is a sum of narrow or scaled terms, as an element's address is once its array is known to be null.
///
/// If the kernel `divides_words` of its parameters, scaling a wide term may restore an address.
pub fn is_offset(body: &Body, value: Value, divides_words: bool) -> bool {
    /// Smaller constants are taken for offsets, and larger ones for addresses.
    const MOST: i64 = 1 << 40;

    fn within(body: &Body, value: Value, divides_words: bool, depth: u32) -> bool {
        let Inst { op, args, .. } = body[value];
        let are_offsets =
            |args: &[Value]| depth > 0 && args.iter().all(|&arg| within(body, arg, divides_words, depth - 1));
        let is_below = |value, limit: i64| body.as_int(value).is_none_or(|number| (-limit..limit).contains(&number));
        match op {
            Op::ZExt | Op::SExt => true,
            Op::And | Op::URem if matches!(body.as_int(args[1]), Some(0..MOST)) => true,
            Op::Add | Op::Sub | Op::And | Op::Or => are_offsets(&args[..2]),
            Op::Select => are_offsets(&args[1..]),
            // A factor of 2^32 joins the halves of an address.
            Op::Mul | Op::Shl if !is_below(args[1], if op == Op::Mul { 1 << 32 } else { 32 }) => false,
            Op::Mul | Op::Shl => !divides_words || are_offsets(&args[..2]),
            _ => body.is_floating(value) && is_below(value, MOST),
        }
    }
    within(body, value, divides_words, 6)
}
