//! Loads and stores that only move data, as an expanded `memcpy` does. Their types say nothing about the data.

use warpline_ir::scratch::Groups;
use warpline_ir::{Body, Op, Value};

/// The load whose result, or first lane, a store writes unchanged.
pub fn source_of(body: &Body, store: Value) -> Option<Value> {
    let mut value = (body[store].op == Op::Store).then_some(body[store].args[1])?;
    for through in [Op::Vector, Op::Extract] {
        if body[value].op == through {
            value = body.operands(value)[0];
        }
    }
    (body[value].op == Op::Load).then_some(value)
}

/// Whether an access is a store of what was loaded, or a load of what is only stored.
pub fn is_copy(body: &Body, users: &Groups<Value, Value>, access: Value) -> bool {
    match body[access].op {
        Op::Load => is_only_stored(body, users, access, &[Op::Extract, Op::Vector]),
        _ => source_of(body, access).is_some(),
    }
}

/// `through` lists the opcodes that the value may still pass, in order.
fn is_only_stored(body: &Body, users: &Groups<Value, Value>, value: Value, through: &[Op]) -> bool {
    users.get(value).iter().all(|&user| match through.iter().position(|&op| op == body[user].op) {
        Some(position) => is_only_stored(body, users, user, &through[position + 1..]),
        None => body[user].op == Op::Store,
    })
}
