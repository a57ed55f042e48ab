//! The specialisation constants that size a workgroup or an array. They are fixed now, as such overrides of WGSL are.

use super::binary::{Id, Instruction, string};
use crate::naga_in::{Outcome, Places};
use naga::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

#[derive(Default)]
pub struct Sizes {
    /// The lanes of each constant that a size depends on.
    pub values: FxHashMap<Id, Vec<u32>>,
    /// What the `WorkgroupSize` built-in says, which counts for more than any execution mode.
    pub workgroup: Option<[u32; 3]>,
    /// The name and value of each constant that was both given and needed.
    pub taken: Vec<(String, u32)>,
}

/// The constants that another is made of.
fn parts<'a>((op, operands): Instruction<'a>) -> &'a [Id] {
    match (op, operands) {
        (Op::SpecConstantOp, [_, _, inner, whole, ..]) if *inner == Op::CompositeExtract as u32 => {
            std::slice::from_ref(whole)
        }
        (Op::SpecConstantOp, [_, _, _, parts @ ..]) => parts,
        (Op::SpecConstantComposite | Op::ConstantComposite, [_, _, parts @ ..]) => parts,
        _ => &[],
    }
}

impl Sizes {
    /// `given` has the values that are not to be the defaults, by name.
    pub fn find(declarations: &[Instruction], given: &[(&str, f64)], places: &Places) -> Outcome<Self> {
        let (mut needed, mut names, mut built_in) = (FxHashSet::default(), FxHashMap::default(), None);
        for &instruction in declarations {
            match instruction {
                (Op::Name, &[id, ref name @ ..]) if !given.is_empty() => _ = names.insert(id, string(name)),
                (Op::Decorate, &[id, kind, number]) if kind == Decoration::SpecId as u32 => {
                    names.entry(id).or_insert_with(|| format!("constant_{number}"));
                }
                (Op::Decorate, &[id, kind, which])
                    if [kind, which] == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32] =>
                {
                    built_in = Some(id);
                }
                (Op::ExecutionModeId, &[_, mode, ref sides @ ..]) if mode == ExecutionMode::LocalSizeId as u32 => {
                    needed.extend(sides)
                }
                (Op::TypeArray, &[_, _, length]) => _ = needed.insert(length),
                _ => {}
            }
        }
        needed.extend(built_in);
        for &instruction in declarations.iter().rev() {
            if instruction.1.get(1).is_some_and(|id| needed.contains(id)) {
                needed.extend(parts(instruction));
            }
        }

        let mut sizes = Self::default();
        for &(op, operands) in declarations {
            let &[_, id, ref rest @ ..] = operands else { continue };
            let mut lanes = if needed.contains(&id) { sizes.evaluate(op, rest) } else { None };
            if let (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, Some(lanes)) = (op, &mut lanes)
                && let Some(&(name, number)) =
                    given.iter().rfind(|given| names.get(&id).is_some_and(|own| own == given.0))
            {
                if number.fract() != 0.0 || !(i32::MIN.into()..=u32::MAX.into()).contains(&number) {
                    let message = format!("the specialisation constant `{name}` cannot be {number}");
                    return Err(places.error(Span::UNDEFINED, message, "give a value of its type"));
                }
                lanes[0] = number as i64 as u32;
                sizes.taken.push((name.into(), lanes[0]));
            }
            sizes.values.extend(lanes.map(|lanes| (id, lanes)));
        }
        sizes.workgroup = built_in.and_then(|id| sizes.values.get(&id)?[..].try_into().ok());
        Ok(sizes)
    }

    pub fn scalar(&self, id: Id) -> Option<u32> {
        self.values.get(&id)?.first().copied()
    }

    fn evaluate(&self, op: Op, operands: &[u32]) -> Option<Vec<u32>> {
        Some(match (op, operands) {
            (Op::Constant | Op::SpecConstant, &[number]) => vec![number],
            (Op::ConstantTrue | Op::SpecConstantTrue, []) => vec![1],
            (Op::ConstantFalse | Op::SpecConstantFalse, []) => vec![0],
            (Op::ConstantComposite | Op::SpecConstantComposite, parts) => {
                return parts.iter().map(|&part| self.scalar(part)).collect();
            }
            (Op::SpecConstantOp, &[inner, ref operands @ ..]) => vec![self.operate(Op::from_u32(inner)?, operands)?],
            _ => return None,
        })
    }

    fn operate(&self, op: Op, operands: &[u32]) -> Option<u32> {
        let scalar = |id| self.scalar(id).filter(|_| self.values[&id].len() == 1);
        let (a, b) = match (op, operands) {
            (Op::CompositeExtract, &[whole, lane]) => return self.values.get(&whole)?.get(lane as usize).copied(),
            (Op::Select, &[condition, yes, no]) => return scalar(if scalar(condition)? != 0 { yes } else { no }),
            (_, &[a, b]) => (scalar(a)?, scalar(b)?),
            _ => return None,
        };
        let (signed_a, signed_b) = (a as i32, b as i32);
        Some(match op {
            Op::IAdd => a.wrapping_add(b),
            Op::ISub => a.wrapping_sub(b),
            Op::IMul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b)?,
            Op::UMod => a.checked_rem(b)?,
            Op::SDiv => signed_a.checked_div(signed_b)? as u32,
            Op::ShiftLeftLogical => a.checked_shl(b)?,
            Op::ShiftRightLogical => a.checked_shr(b)?,
            Op::ShiftRightArithmetic => signed_a.checked_shr(b)? as u32,
            Op::BitwiseAnd | Op::LogicalAnd => a & b,
            Op::BitwiseOr | Op::LogicalOr => a | b,
            Op::IEqual => (a == b).into(),
            Op::INotEqual => (a != b).into(),
            Op::ULessThan => (a < b).into(),
            Op::UGreaterThan => (a > b).into(),
            Op::SLessThan => (signed_a < signed_b).into(),
            Op::SGreaterThan => (signed_a > signed_b).into(),
            _ => return None,
        })
    }
}
