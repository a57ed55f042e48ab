//! A kernel's by-value parameter is the thread's own copy, but targets pass it in memory that is shared and read-only.

use warpline_ir::analysis::pointers::uses_through_steps;
use warpline_ir::analysis::users;
use warpline_ir::scratch::{Bump, Groups};
use warpline_ir::{Body, Builder, Flags, Function, Inst, Layout, Op, Value};

/// `promote` cuts a slot of this size whatever its fields are.
const MAX_PROMOTED_BYTES: u32 = 512;

/// Copies each by-value parameter that is written or escapes to a slot, by a `memcpy`. Afterwards each is only read:
/// through `ptr_add`, by a `load` or as the source of a copy. `body` is `kernel`'s. Returns whether it copied any.
pub fn copy_by_value_params(kernel: &Function, body: &mut Body, scratch: &Bump) -> bool {
    copy_params(kernel, body, scratch, |body, param, _, users| !is_only_read(body, param, users, scratch))
}

/// The same for those that are written only field by field, so that `promote` can keep them in registers.
pub(super) fn copy_assigned_params(kernel: &Function, body: &mut Body, scratch: &Bump) -> bool {
    copy_params(kernel, body, scratch, |body, param, layout, users| {
        let mut accesses = users.get(param).iter().map(|&user| &body[user]);
        let is_plain = |inst: &Inst| {
            matches!(inst.op, Op::Load | Op::Store) && inst.args[1] != param && !inst.flags.contains(Flags::VOLATILE)
        };
        layout.size <= MAX_PROMOTED_BYTES && accesses.clone().all(is_plain) && accesses.any(|inst| inst.op == Op::Store)
    })
}

fn copy_params(
    kernel: &Function,
    body: &mut Body,
    scratch: &Bump,
    should_copy: impl Fn(&Body, Value, Layout, &Groups<Value, Value>) -> bool,
) -> bool {
    if kernel.params.iter().all(|param| param.by_value.is_none()) {
        return false;
    }
    let users = users(body, scratch);
    let (entry, mut has_copied) = (body.entry(), false);
    for (position, layout) in kernel.params.iter().enumerate().filter_map(|(i, param)| Some((i, param.by_value?))) {
        let param = body.params(entry)[position];
        if !should_copy(body, param, layout, &users) {
            continue;
        }
        let first = body.first(entry).unwrap_or_default();
        let mut b = Builder::before(body, first);
        let copy = b.slot(layout.size, layout.align);
        b.copy_bytes(copy, param, layout);
        for same_user in users.get(param).chunk_by(|a, b| a == b) {
            body.map_uses(same_user[0], |_, used| if used == param { copy } else { used });
        }
        has_copied = true;
    }
    has_copied
}

fn is_only_read(body: &Body, param: Value, users: &Groups<Value, Value>, scratch: &Bump) -> bool {
    uses_through_steps(body, users, param, scratch).all(|(pointer, user)| match body[user].op {
        Op::PtrAdd | Op::Load => true,
        Op::MemCopy | Op::MemMove => body[user].args[0] != pointer,
        _ => false,
    })
}
