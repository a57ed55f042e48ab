//! Measuring a SPIR-V binary by its opcodes.

use super::{MAX_COMPOSITES, MAX_LINKS, Nesting, too_many_composites};
use crate::naga_in::{Outcome, Places};
use naga::Span;
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

/// naga takes time for them that is quadratic.
const MAX_FUNCTIONS: usize = 1 << 14;

/// How deeply naga may recurse while it parses these instructions.
pub fn measure(instructions: &[(Op, &[u32])], places: &Places) -> Outcome<Nesting> {
    let (mut nesting, mut branches) = (Nesting::default(), 0);
    for (op, _) in instructions {
        match op {
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => nesting.composites += 1,
            Op::Function => branches = 0,
            Op::LoopMerge | Op::SelectionMerge | Op::BranchConditional | Op::Switch => branches += 1,
            _ => {}
        }
        nesting.links = nesting.links.max(branches);
    }
    if nesting.composites > MAX_COMPOSITES {
        return Err(too_many_composites(places, Span::UNDEFINED));
    }
    if instructions.iter().filter(|(op, _)| *op == Op::Function).count() > MAX_FUNCTIONS {
        let message = format!("there are more than {MAX_FUNCTIONS} functions");
        return Err(places.error(Span::UNDEFINED, message, "inline them with `spirv-opt -O`"));
    }
    if nesting.links > MAX_LINKS {
        let message = format!("a function has more than {MAX_LINKS} branch and merge instructions");
        return Err(places.error(Span::UNDEFINED, message, "split it into several"));
    }
    Ok(nesting)
}

/// Refuses a type on whose layout naga would panic. `number` gives the value of a constant.
pub fn check_sizes(declarations: &[(Op, &[u32])], number: impl Fn(u32) -> Option<u32>, places: &Places) -> Outcome {
    let (mut sizes, mut strides) = (FxHashMap::<u32, u64>::default(), FxHashMap::default());
    for &(op, operands) in declarations {
        let size_of = |ty| sizes.get(&ty).copied().unwrap_or(4);
        let (id, size) = match (op, operands) {
            (Op::Decorate, &[id, kind, stride]) if kind == Decoration::ArrayStride as u32 => {
                strides.insert(id, u64::from(stride));
                continue;
            }
            (Op::TypeInt | Op::TypeFloat, &[id, bits, ..]) => (id, u64::from(bits / 8)),
            (Op::TypeVector | Op::TypeMatrix, &[id, part, count]) => {
                (id, size_of(part) * u64::from(count).next_power_of_two())
            }
            (Op::TypeArray, &[id, element, length]) => {
                let stride = strides.get(&id).copied().unwrap_or(size_of(element));
                (id, stride * u64::from(number(length).unwrap_or(1)))
            }
            (Op::TypeStruct, &[id, ref members @ ..]) => (id, members.iter().copied().map(size_of).sum()),
            _ => continue,
        };
        if size > i32::MAX as u64 {
            return Err(places.error(
                Span::UNDEFINED,
                "a type takes 2 GiB or more",
                "use a run-time array in a buffer",
            ));
        }
        sizes.insert(id, size);
    }
    Ok(())
}
