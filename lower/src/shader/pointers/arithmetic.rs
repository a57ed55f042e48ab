//! Tells addresses from indexes by the shape of the integer arithmetic that makes them.

use super::access::is_access;
use warpline_ir::scratch::Groups;
use warpline_ir::{Body, Inst, Op, Shape, Value};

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

/// Whether a term of a sum looks like an address. If none does, it is taken for an index into a null array.
///
/// If the kernel `divides_words` of its parameters, any wide term may be an address that was hidden so.
pub fn has_address_term(body: &Body, sum: Value, divides_words: bool) -> bool {
    /// Smaller constants are taken for offsets, and larger ones for addresses.
    const MAX: i64 = 1 << 40;

    fn within(body: &Body, value: Value, divides_words: bool, depth: u32) -> bool {
        let Inst { op, args, .. } = body[value];
        let any = |terms: &[Value]| terms.iter().any(|&term| within(body, term, divides_words, depth - 1));
        let reaches = |value, limit: i64| body.as_int(value).is_some_and(|number| !(-limit..limit).contains(&number));
        match op {
            _ if body.is_floating(value) => reaches(value, MAX),
            _ if depth == 0 => divides_words,
            Op::ZExt | Op::SExt => false,
            Op::And | Op::URem if matches!(body.as_int(args[1]), Some(0..MAX)) => false,
            Op::Add | Op::Sub | Op::And | Op::Or => any(&args[..2]),
            Op::Select => any(&args[1..]),
            // A factor of 2^32 joins the halves of an address.
            Op::Mul | Op::Shl if reaches(args[1], if op == Op::Mul { 1 << 32 } else { 32 }) => true,
            Op::Mul | Op::Shl => divides_words && any(&args[..2]),
            // It comes from memory, a vector or a float.
            _ => divides_words || is_access(op) || matches!(op.shape(), Shape::Extract | Shape::Convert),
        }
    }
    within(body, sum, divides_words, 6)
}
