//! Names the members of subgroup operations that take the active lanes.
//!
//! In WGSL and SPIR-V, lanes that parted at a branch are together again after it. A warp need not be, and `activemask`
//! then gives only some of its lanes. A mask of all lanes makes the instruction wait for the rest.

use crate::common::divergence::{Flow, Taint};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Flags, Op, Type, Value};

/// Whether an operation takes the active lanes, and is not CUDA's own `activemask`, which promises no more than PTX's.
pub fn takes_active_lanes(body: &Body, value: Value) -> bool {
    let inst = &body[value];
    crate::common::is_subgroup_op(inst.op)
        && !inst.flags.contains(Flags::WARP32)
        && body.operands(value).last().is_some_and(|&mask| body.as_const(mask) == Some(0))
}

/// Gives a mask of all lanes to each such operation that all lanes of a kernel's warps come to.
pub fn name_all_lanes(body: &mut Body, scratch: &Bump) {
    // The analysis splits blocks, and treats the block of a `return` as one where lanes have met.
    let mut copy = body.clone();
    for value in List::from_iter_in(copy.placed().filter(|&value| copy[value].op == Op::Return), scratch) {
        let (block, rest) = (copy.block_of(value).unwrap_or_default(), copy.split_block(value));
        copy.append_jump(block, rest, &[], copy.loc(value));
    }
    let flow = Flow::toward(&mut copy, |op| op == Op::Return, scratch);
    let varying = Taint::of_lanes(&copy, &flow, scratch);
    for block in flow.blocks().filter(|&block| !varying.blocks[block]) {
        for value in copy.insts(block).filter(|&value| takes_active_lanes(&copy, value)) {
            let all = body.int(Type::I32, -1);
            body.operands_mut(value).last_mut().into_iter().for_each(|mask| *mask = all);
        }
    }
}
