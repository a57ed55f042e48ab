//! WGSL's variables start as zero, so code that only makes them so can go.

use rustc_hash::FxHashSet;
use warpline_ir::analysis::{Cfg, Dominators, Loops};
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Imm, Module, Op, Space, Value};

/// Removes the stores of zero to a thread's own memory that run once, before anything else names that memory.
pub fn drop_first_zeroing(module: &Module, body: &mut Body, scratch: &Bump) {
    let variable = |body: &Body, address: Value| match (body[address].op, body[address].imm) {
        (Op::SlotAddr, slot) => Some(slot),
        (_, Imm::Global(global)) if module[global].space == Space::Private => Some(Imm::Global(global)),
        _ => None,
    };
    let zeroed = |body: &Body, value: Value| {
        let inst = &body[value];
        let is_zeroing = matches!(inst.op, Op::Store | Op::MemSet) && body.as_const(inst.args[1]) == Some(0);
        is_zeroing.then(|| variable(body, inst.args[0])).flatten()
    };
    if !body.placed().any(|value| zeroed(body, value).is_some()) {
        return;
    }
    let cfg = Cfg::new(body, scratch);
    let loops = Loops::new(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
    let mut named = FxHashSet::default();
    // In this order all of a loop comes before the code after it.
    for &block in loops.order().iter().filter(|_| !loops.has_irreducible_cycle()) {
        let mut walk = body.walk(block);
        while let Some(value) = walk.next(body) {
            match zeroed(body, value) {
                Some(variable) if loops.innermost(block).is_none() && !named.contains(&variable) => body.remove(value),
                _ => body.for_each_use(value, |used| named.extend(variable(body, used))),
            }
        }
    }
}
