//! A kernel's by-value parameter is the thread's own copy, but targets pass it in memory that is shared and read-only.

use smallvec::{SmallVec, smallvec};
use warpline_ir::analysis::pointers::{base_and_offset, uses_through_steps};
use warpline_ir::analysis::users;
use warpline_ir::scratch::{Bump, Groups, sort_by_number};
use warpline_ir::{Body, Builder, Flags, Function, Imm, Inst, Layout, Mem, Op, Type, Value, ssa};

/// `promote` cuts a slot of this size whatever its fields are.
const MAX_PROMOTED_BYTES: u32 = 512;
/// How many fields of a parameter may be copied apart, and how many uses are followed from each.
const MAX_FIELDS: usize = 8;
const MAX_FOLLOWED: usize = 16;

type Users<'a> = Groups<'a, Value, Value>;

/// Bytes of a parameter that `user` needs in a slot.
struct Field {
    pointer: Value,
    user: Value,
    layout: Layout,
}

/// Moves what is written or escapes of each by-value parameter to registers, or by a `memcpy` to a slot. Afterwards each
/// is `read_only`, or only read: through `ptr_add`, by a `load` or as the source of a copy. `body` is `kernel`'s. Returns
/// whether it moved any.
pub fn copy_by_value_params(kernel: &Function, body: &mut Body, scratch: &Bump) -> bool {
    let has_moved = for_each_param(kernel, body, scratch, |body, param, layout, users| {
        if let Some(accesses) = assigned_fields(body, param, layout, users, scratch) {
            accesses
                .chunk_by(|a, b| a.offset == b.offset)
                .for_each(|field| keep_in_variable(body, param, layout, field));
            return true;
        }
        let Some(fields) = merged_fields(body, param, layout, users, scratch) else {
            copy_whole(body, param, layout, users);
            return true;
        };
        for &Field { pointer, user, layout } in &fields {
            let copy = copy_to_slot(&mut Builder::before(body, user), pointer, layout);
            body.map_uses(user, |_, used| if used == pointer { copy } else { used });
        }
        !fields.is_empty()
    });
    if !body.vars.is_empty() {
        body.resolve_aliases();
        ssa::construct(body, scratch);
    }
    has_moved
}

/// A load or a store at a constant offset in a parameter.
struct Access {
    offset: u32,
    ty: Type,
    inst: Value,
}

/// The accesses to a parameter that is written, in order of offset, if they are all its uses and its fields are numbers
/// that do not overlap.
fn assigned_fields(body: &Body, param: Value, whole: Layout, users: &Users, scratch: &Bump) -> Option<Vec<Access>> {
    let uses = || uses_through_steps(body, users, param, scratch).filter(|&(_, user)| body[user].op != Op::PtrAdd);
    uses().find(|&(_, user)| body[user].op == Op::Store)?;
    let access = |(pointer, user): (Value, Value)| {
        let (inst, (base, offset)) = (&body[user], base_and_offset(body, pointer));
        let ty = match inst.op {
            Op::Load => inst.ty,
            Op::Store => Some(body.ty(inst.args[1])).filter(|ty| !ty.is_ptr())?,
            _ => return None,
        };
        let offset = u32::try_from(offset.checked_add(inst.mem().offset.into())?).ok()?;
        let is_inside = base == param && offset.checked_add(ty.bytes())? <= whole.size;
        (is_inside && !inst.flags.contains(Flags::VOLATILE)).then_some(Access { offset, ty, inst: user })
    };
    let mut accesses = uses().map(access).collect::<Option<Vec<_>>>()?;
    sort_by_number(&mut accesses, |access| access.offset);
    let agree = |a: &Access, b: &Access| (a.offset, a.ty) == (b.offset, b.ty) || a.offset + a.ty.bytes() <= b.offset;
    accesses.windows(2).all(|pair| agree(&pair[0], &pair[1])).then_some(accesses)
}

/// Turns the accesses to one field into those of a variable, if any is a store.
fn keep_in_variable(body: &mut Body, param: Value, whole: Layout, field: &[Access]) {
    if field.iter().all(|access| body[access.inst].op == Op::Load) {
        return;
    }
    let (Access { offset, ty, .. }, first) = (&field[0], body.first(body.entry()).unwrap_or_default());
    let mut b = Builder::before(body, first);
    let initial = b.op(Op::Load, *ty, &[param], Imm::Mem(Mem::aligned(whole.align).advanced(*offset as i32)));
    let variable = b.variable(*ty);
    b.set(variable, initial);
    for &Access { inst, .. } in field {
        let Inst { op, args, .. } = body[inst];
        if op == Op::Store {
            Builder::before(body, inst).set(variable, args[1]);
            body.remove(inst);
        } else {
            let current = Builder::before(body, inst).get(variable);
            body.replace(inst, current);
        }
    }
}

/// Copies those that are written only field by field, so that `promote` can keep them in registers.
pub(super) fn copy_assigned_params(kernel: &Function, body: &mut Body, scratch: &Bump) -> bool {
    for_each_param(kernel, body, scratch, |body, param, layout, users| {
        let mut accesses = users.get(param).iter().map(|&user| &body[user]);
        let is_plain = |inst: &Inst| {
            matches!(inst.op, Op::Load | Op::Store) && inst.args[1] != param && !inst.flags.contains(Flags::VOLATILE)
        };
        let is_assigned = accesses.clone().all(is_plain) && accesses.any(|inst| inst.op == Op::Store);
        let copies = is_assigned && layout.size <= MAX_PROMOTED_BYTES;
        if copies {
            copy_whole(body, param, layout, users);
        }
        copies
    })
}

/// Returns whether `action` did for any by-value parameter that may be written.
fn for_each_param(
    kernel: &Function,
    body: &mut Body,
    scratch: &Bump,
    action: impl Fn(&mut Body, Value, Layout, &Users) -> bool,
) -> bool {
    let writable = kernel.params.iter().enumerate().filter(|(_, param)| !param.read_only);
    let by_value = writable.filter_map(|(i, param)| Some((i, param.by_value?)));
    if by_value.clone().next().is_none() {
        return false;
    }
    let users = users(body, scratch);
    by_value.fold(false, |any, (i, layout)| action(body, body.params(body.entry())[i], layout, &users) | any)
}

fn copy_to_slot(b: &mut Builder, from: Value, layout: Layout) -> Value {
    let copy = b.slot(layout.size, layout.align);
    b.copy_bytes(copy, from, layout);
    copy
}

fn copy_whole(body: &mut Body, param: Value, layout: Layout, users: &Users) {
    let first = body.first(body.entry()).unwrap_or_default();
    let copy = copy_to_slot(&mut Builder::before(body, first), param, layout);
    for same_user in users.get(param).chunk_by(|a, b| a == b) {
        body.map_uses(same_user[0], |_, used| if used == param { copy } else { used });
    }
}

/// The fields whose addresses are merged with other pointers, as in `*(p ? p : &params.alpha)`; `None` if the parameter
/// is used for anything but that and plain reads.
fn merged_fields(body: &Body, param: Value, whole: Layout, users: &Users, scratch: &Bump) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    for (pointer, user) in uses_through_steps(body, users, param, scratch) {
        match body[user].op {
            Op::PtrAdd | Op::Load => {}
            Op::MemCopy | Op::MemMove if body[user].args[0] != pointer => {}
            _ => {
                let (base, offset) = base_and_offset(body, pointer);
                let room = whole.size.checked_sub(offset.try_into().ok()?)?;
                let size = bytes_loaded(body, pointer, user, users).filter(|size| (1..=room).contains(size))?;
                if base != param || fields.len() == MAX_FIELDS {
                    return None;
                }
                let align = Mem::aligned(whole.align).advanced(offset as i32).align();
                fields.push(Field { pointer, user, layout: Layout { size, align } });
            }
        }
    }
    Some(fields)
}

/// How many bytes are loaded through this use of `pointer`, if it leads only through selects and edges to loads.
fn bytes_loaded(body: &Body, pointer: Value, user: Value, users: &Users) -> Option<u32> {
    let (mut pending, mut bytes): (SmallVec<[_; MAX_FOLLOWED]>, _) = (smallvec![(pointer, user)], 0);
    let uses_of = |merge: Value| users.get(merge).iter().map(move |&user| (merge, user)).take(MAX_FOLLOWED);
    for _ in 0..MAX_FOLLOWED {
        let Some((pointer, user)) = pending.pop() else { return Some(bytes) };
        let inst = &body[user];
        match inst.op {
            Op::Load => bytes = bytes.max(u32::try_from(inst.mem().offset).ok()? + inst.ty.bytes()),
            Op::Select => pending.extend(uses_of(user)),
            Op::Jump | Op::Branch => {
                let passed =
                    body.edges_of(user).flat_map(|edge| body.edge_args(edge).iter().zip(body.params(body[edge].to)));
                pending.extend(passed.filter(|&(&arg, _)| arg == pointer).flat_map(|(_, &param)| uses_of(param)));
            }
            _ => return None,
        }
    }
    None
}
