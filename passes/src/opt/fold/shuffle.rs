//! Recognises a shuffle whose source lane is computed, but is one that a butterfly or a shift would read.
//!
//! CUDA's `__shfl_xor_sync` and its kin come this way, as their width is not constant until they are inlined.

use warpline_ir::{Body, Flags, Op, Type, Value, eval};

const LANES: usize = 32;
/// How many operations a source lane may be computed by.
const MAX_STEPS: u32 = 32;

/// A value in each lane.
type Lanes = [u64; LANES];

/// `value` is a `shuffle`.
pub(crate) fn recognize_shuffle(body: &mut Body, value: Value) {
    let &[shuffled, selector, width, members] = body.operands(value) else { return };
    let is_whole_warp = body[value].flags.contains(Flags::WARP32) && body.as_const(width) == Some(LANES as u64);
    if !is_whole_warp || body.is_floating(selector) {
        return;
    }
    let Some(sources) = in_each_lane(body, selector, &mut { MAX_STEPS }) else { return };
    let Some((lane, source)) = (0..).zip(sources).find(|(lane, source)| lane != source) else { return };
    let patterns = [
        (Op::ShuffleXor, lane ^ source),
        (Op::ShuffleDown, lane.abs_diff(source)),
        (Op::ShuffleUp, lane.abs_diff(source)),
    ];
    for (op, distance) in patterns {
        let fits =
            |&width: &u64| (0..).zip(sources).all(|(lane, source)| source_lane(op, lane, distance, width) == source);
        if let Some(width) = [32, 16, 8, 4, 2].into_iter().filter(|&width| distance < width).find(fits) {
            let [distance, width] = [distance, width].map(|number| body.constant(Type::I32, number));
            body[value].op = op;
            return body.set_operands(value, &[shuffled, distance, width, members]);
        }
    }
}

/// The lane that `op` reads, for a distance below the width.
fn source_lane(op: Op, lane: u64, distance: u64, width: u64) -> u64 {
    let wanted = match op {
        Op::ShuffleDown => lane + distance,
        Op::ShuffleUp => lane.wrapping_sub(distance),
        _ => lane ^ distance,
    };
    if wanted / width == lane / width { wanted } else { lane }
}

/// The value in each lane, if it depends on nothing but the lane.
fn in_each_lane(body: &Body, value: Value, steps: &mut u32) -> Option<Lanes> {
    let inst = &body[value];
    if let Some(bits) = body.as_const(value) {
        return Some([bits; LANES]);
    }
    if inst.op == Op::LaneId {
        return Some(std::array::from_fn(|lane| lane as u64));
    }
    *steps = steps.checked_sub(1)?;
    let operands = body.operands(value);
    if !inst.op.is_pure() || !inst.ty.is_int() || inst.ty.is_vector() || !(1..=3).contains(&operands.len()) {
        return None;
    }
    let mut inputs = [[0; LANES]; 3];
    for (input, &operand) in inputs.iter_mut().zip(operands) {
        *input = in_each_lane(body, operand, steps)?;
    }
    let mut results = [0; LANES];
    for (lane, result) in results.iter_mut().enumerate() {
        let operands_here = inputs.each_ref().map(|input| input[lane]);
        *result = eval::scalar(inst.op, inst.ty, body.ty(operands[0]), inst.imm, operands_here)?;
    }
    Some(results)
}
