//! A large aggregate that is only loaded and stored again is copied as bytes, not as each of its scalars.

use super::{Access, Code, Val};
use std::ops::Range;
use warpline_ir::analysis::use_counts;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Builder, Flags, Imm, Mem, Op, Type, Value};

/// An aggregate with up to this many scalars stays in them, which can live in registers.
const MAX_SCALARS: u32 = 256;

/// The store of a large aggregate.
pub struct LargeStore {
    val: Val,
    /// The numbers of the values that it added.
    added: Range<u32>,
}

impl Code {
    /// The `store` instruction.
    #[inline]
    pub fn store_whole(&mut self, val: Val, to: Access) -> super::Result<()> {
        let first = self.body.num_values() as u32;
        self.store(val, to)?;
        if val.ty.scalar().is_none() && self.types[val.ty].leaves > MAX_SCALARS {
            self.large_stores.push(LargeStore { val, added: first..self.body.num_values() as u32 });
        }
        Ok(())
    }

    /// Makes a `memmove` of each large store that follows its load at once. The body must be complete.
    pub fn merge_large_copies(&mut self, scratch: &Bump) {
        let uses = use_counts(&self.body, scratch);
        for LargeStore { val, added } in std::mem::take(&mut self.large_stores) {
            let (loads, stores) = (self.leaves(&val).to_vec(), Vec::from_iter(added.map(Value::from_u32)));
            if loads.iter().all(|&load| uses[load] == 1) && is_plain_copy(&self.body, &loads, &stores) {
                replace_with_memmove(&mut self.body, &loads, &stores);
            }
        }
    }
}

/// Whether each store puts one load's value at the same offset from another pointer, with nothing between that could
/// tell the difference.
fn is_plain_copy(body: &Body, loads: &[Value], stores: &[Value]) -> bool {
    let (first_load, last_load) = (body[loads[0]], loads[loads.len() - 1]);
    let is_pair = |(&load, &store): (&Value, &Value)| {
        (body[load].op, body[store].op) == (Op::Load, Op::Store)
            && (body[load].args[0], body[load].flags) == (first_load.args[0], first_load.flags)
            && body[load].mem().offset == body[store].mem().offset
    };
    let mut between = std::iter::successors(body.next(last_load), |&value| body.next(value));
    loads.len() == stores.len()
        && loads.iter().zip(stores).all(is_pair)
        && first_load.mem().offset == 0
        && loads.windows(2).all(|pair| body.next(pair[0]) == Some(pair[1]))
        && between.find(|&value| !body[value].op.is_pure()) == Some(stores[0])
}

fn replace_with_memmove(body: &mut Body, loads: &[Value], stores: &[Value]) {
    let (load, store, last) = (body[loads[0]], body[stores[0]], body[loads[loads.len() - 1]]);
    let bytes = body.int(Type::I64, i64::from(last.mem().offset) + i64::from(last.ty.bytes()));
    let mem = Mem::aligned(load.mem().align().min(store.mem().align()));
    let mut b = Builder::before(body, stores[0]);
    let copy = b.op(Op::MemMove, Type::VOID, &[store.args[0], load.args[0], bytes], Imm::Mem(mem));
    b.flag(copy, (load.flags | store.flags) & Flags::VOLATILE);
    loads.iter().chain(stores).for_each(|&access| body.remove(access));
}
