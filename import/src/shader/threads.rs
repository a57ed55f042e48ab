//! A thread's position in its workgroup and in the grid.

use super::Lanes;
use warpline_ir::{Axis, Builder, Imm, Op, Type, Value};

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

/// A built-in value of compute shaders. The last two serve other stages too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    LocalInvocationId,
    LocalInvocationIndex,
    GlobalInvocationId,
    WorkgroupId,
    WorkgroupSize,
    NumWorkgroups,
    SubgroupId,
    NumSubgroups,
    SubgroupInvocationId,
    SubgroupSize,
}

/// A built-in value in a workgroup of this `size`, whose sides are constants or are computed from overrides.
pub fn position(b: &mut Builder, which: Position, size: [Value; 3]) -> Lanes {
    let scalar = match which {
        Position::LocalInvocationId => return AXES.iter().map(|&axis| local_id(b, axis, size)).collect(),
        Position::WorkgroupId => return AXES.iter().map(|&axis| b.grid_index(Op::GroupId, axis)).collect(),
        Position::NumWorkgroups => return AXES.iter().map(|&axis| b.grid_index(Op::GroupCount, axis)).collect(),
        Position::WorkgroupSize => return Lanes::from_slice(&size),
        Position::GlobalInvocationId => return AXES.iter().map(|&axis| global_id(b, axis, size)).collect(),
        Position::LocalInvocationIndex => local_index(b, size),
        Position::SubgroupSize => subgroup_size(b),
        Position::SubgroupInvocationId => lane_id(b),
        Position::SubgroupId => {
            let (index, lanes) = (local_index(b, size), subgroup_size(b));
            b.binary(Op::UDiv, index, lanes)
        }
        Position::NumSubgroups => {
            let layer = b.mul(size[0], size[1]);
            let (threads, lanes) = (b.mul(layer, size[2]), subgroup_size(b));
            let last = b.sub(threads, 1);
            let padded = b.add(lanes, last);
            b.binary(Op::UDiv, padded, lanes)
        }
    };
    smallvec::smallvec![scalar]
}

pub fn lane_id(b: &mut Builder) -> Value {
    b.op(Op::LaneId, Type::I32, &[], Imm::None)
}

pub fn subgroup_size(b: &mut Builder) -> Value {
    b.op(Op::SubgroupSize, Type::I32, &[], Imm::None)
}

fn local_id(b: &mut Builder, axis: Axis, size: [Value; 3]) -> Value {
    let side = b.as_int(size[axis as usize]);
    if side == Some(1) {
        return b.int(Type::I32, 0);
    }
    let id = b.grid_index(Op::LocalId, axis);
    // Stating the bound once lets the optimiser drop the checks of the indexes that are made from it.
    side.map_or(id, |side| b.binary(Op::UMin, id, side - 1))
}

fn global_id(b: &mut Builder, axis: Axis, size: [Value; 3]) -> Value {
    let (group, local) = (b.grid_index(Op::GroupId, axis), local_id(b, axis, size));
    let first = b.mul(group, size[axis as usize]);
    b.add(first, local)
}

fn local_index(b: &mut Builder, size: [Value; 3]) -> Value {
    let z = local_id(b, Axis::Z, size);
    [Axis::Y, Axis::X].into_iter().fold(z, |outer, axis| {
        let (first, own) = (b.mul(outer, size[axis as usize]), local_id(b, axis, size));
        b.add(first, own)
    })
}
