//! Numbers a workgroup's threads in the order of their subgroups.
//!
//! CUDA code takes threads 0 to 31 to be one warp. Vulkan, Metal and WebGPU promise no relation between a thread's
//! position and its lane, and some devices cut a workgroup of several dimensions into tiles. But no thread can tell
//! which of its fellows it is except by its position, so the positions can be dealt out anew.

use crate::Target;
use crate::reflection::KernelInfo;
use warpline_ir::{Axis, Body, Builder, Imm, IntCond, Op, Type, Value};

/// Takes each `local_id` from the thread's subgroup and lane. WGSL cannot name a subgroup, so there the workgroup is
/// declared as one row, which cannot be cut into tiles, and positions come from the place in that row.
pub fn number_threads(body: &mut Body, info: &KernelInfo, target: Target) {
    let is_position = |body: &Body, value: Value| body[value].op == Op::LocalId && body.is_placed(value);
    let fixed = |axis: Axis| info.workgroup_size.get(axis as usize).filter(|size| size.is_fixed()).map(|it| it.value);
    let is_row = [Axis::Y, Axis::Z].map(fixed) == [Some(1); 2];
    if (is_row && target == Target::Wgsl) || !body.values().any(|value| is_position(body, value)) {
        return;
    }
    let values = body.values();
    let first = body.first(body.entry()).unwrap_or_default();
    let b = &mut Builder::before(body, first);
    let size = |b: &mut Builder, axis: Axis| match fixed(axis) {
        Some(size) => b.int(Type::I32, size.into()),
        None => b.grid_index(Op::GroupSize, axis),
    };
    let [width, height, depth] = [Axis::X, Axis::Y, Axis::Z].map(|axis| size(b, axis));
    let mut index = read(b, Op::LocalIndex);
    if target != Target::Wgsl {
        let [subgroup, count, lanes, lane] =
            [Op::SubgroupId, Op::SubgroupCount, Op::SubgroupSize, Op::LaneId].map(|op| read(b, op));
        let (start, room) = (b.mul(subgroup, lanes), b.mul(count, lanes));
        let threads =
            if is_row { width } else { [height, depth].into_iter().fold(width, |all, size| b.mul(all, size)) };
        // Only if every subgroup is full do these numbers have no gaps.
        let (by_lane, is_full) = (b.add(start, lane), b.icmp(IntCond::Eq, room, threads));
        index = b.select(is_full, by_lane, index);
    }
    let position = match is_row {
        true => [index, b.int(Type::I32, 0), b.int(Type::I32, 0)],
        false => {
            let row = b.binary(Op::UDiv, index, width);
            [b.binary(Op::URem, index, width), b.binary(Op::URem, row, height), b.binary(Op::UDiv, row, height)]
        }
    };
    for value in values {
        if let (true, Imm::Axis(axis)) = (is_position(body, value), body[value].imm) {
            body.replace(value, position[axis as usize]);
        }
    }
    body.resolve_aliases();
}

fn read(b: &mut Builder, op: Op) -> Value {
    b.op(op, Type::I32, &[], Imm::None)
}
