//! The four bytes at the start of every frame, and the operations that need no more than those.
//!
//! | Offset | Field | Meaning |
//! |---|---|---|
//! | 0 | state | Which suspension of which coroutine in the program; odd for a final one, 0 for none. |
//! | 2 | origin | 0 if the frame was elided, else one more than its distance from the allocated address. |

use warpline_ir::{Builder, Global, Init, IntCond, Layout, Linkage, Mem, Module, Op, Space, Type, Value};

pub(super) const HEADER: Layout = Layout { size: 4, align: 2 };
pub(super) const STATE: Mem = Mem::aligned(2);
pub(super) const ORIGIN: Mem = STATE.advanced(2);
pub(super) const FIELD: Type = Type::I16;
/// The bit of the state that says "done".
pub(super) const DONE: u16 = 1;
/// The state, with or without [`DONE`], while an `await_suspend` runs that is only said to cause no resume.
pub(super) const AWAITING: u16 = !DONE;
/// The origin field cannot say more.
pub(super) const MAX_ALIGN: u32 = 1 << 15;

/// Where a promise with this alignment starts.
pub(super) fn promise_offset(align: u32) -> u32 {
    HEADER.size.next_multiple_of(align.max(1))
}

pub(super) fn store_state(b: &mut Builder, handle: Value, state: u16) {
    let state = b.constant(FIELD, state.into());
    b.store_with(handle, state, STATE);
}

/// What a frame's `coro_free` yields.
pub(super) fn load_allocation(b: &mut Builder, handle: Value) -> Value {
    let origin = b.load_with(FIELD, handle, ORIGIN);
    let origin = b.convert(Op::ZExt, Type::I32, origin);
    let (one, null) = (b.int(Type::I32, 1), b.int(Type::PTR, 0));
    let back = b.sub(one, origin);
    let allocation = b.ptr_add(handle, back, 1);
    let is_elided = b.icmp(IntCond::Eq, origin, 0);
    b.select(is_elided, null, allocation)
}

/// Lowers `coro_done`, `coro_promise`, `coro_from_promise` and `coro_noop` everywhere.
pub(super) fn lower_handle_queries(module: &mut Module) {
    let name = module.unused_name("warpline.coro.noop");
    let mut noop = Global::new(name, Linkage::Internal, Space::Global, HEADER.size.into(), 4);
    (noop.read_only, noop.init) = (true, Init::Zero);
    let noop = module.add_global(noop);
    for (_, function) in module.functions_mut() {
        let body = &mut function.body;
        for value in body.values() {
            let inst = body[value];
            if !matches!(inst.op, Op::CoroDone | Op::CoroPromise | Op::CoroFromPromise | Op::CoroNoop)
                || !body.is_placed(value)
            {
                continue;
            }
            let mut b = Builder::before(body, value);
            let lowered = match inst.op {
                Op::CoroPromise => b.ptr_offset(inst.args[0], promise_offset(inst.number()).into()),
                Op::CoroFromPromise => b.ptr_offset(inst.args[0], -i64::from(promise_offset(inst.number()))),
                Op::CoroNoop => b.global_addr(Type::PTR, noop),
                _ => {
                    let state = b.load_with(FIELD, inst.args[0], STATE);
                    let done = b.and(state, i64::from(DONE));
                    b.icmp(IntCond::Ne, done, 0)
                }
            };
            body.replace(value, lowered);
        }
        body.resolve_aliases();
    }
}
