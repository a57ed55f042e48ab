//! Names and decorations.

use super::binary::{Id, Instruction, string, take};
use crate::shader::Outcome;
use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

/// What can be named or decorated: an id, or a member of a struct.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target(pub Id, pub Option<u32>);

impl From<Id> for Target {
    fn from(id: Id) -> Self {
        Self(id, None)
    }
}

#[derive(Default)]
pub struct Annotations<'a> {
    names: FxHashMap<Target, &'a [u32]>,
    /// With their operands.
    decorations: FxHashMap<(Target, Decoration), &'a [u32]>,
    /// Whether some buffer's accesses must all be kept.
    pub has_volatile: bool,
    /// Whether some instruction says how it rounds, or that it is not to be fused.
    pub has_float_modes: bool,
}

impl<'a> Annotations<'a> {
    /// Takes note of a name or a decoration.
    pub fn add(&mut self, instruction: Instruction<'a>) -> Outcome {
        let Instruction { op, operands, .. } = instruction;
        let (target, rest) = match op {
            Op::MemberName | Op::MemberDecorate => {
                take(operands).map(|([id, at], rest)| (Target(id, Some(at)), rest))?
            }
            _ => take(operands).map(|([id], rest)| (Target(id, None), rest))?,
        };
        if matches!(op, Op::Name | Op::MemberName) {
            self.names.insert(target, rest);
        } else if let ([number], operands) = take(rest)?
            && let Some(decoration) = Decoration::from_u32(number)
        {
            self.has_volatile |= matches!(decoration, Decoration::Volatile | Decoration::Coherent);
            self.has_float_modes |= matches!(decoration, Decoration::NoContraction | Decoration::FPRoundingMode);
            self.decorations.insert((target, decoration), operands);
        }
        Ok(())
    }

    /// A name that is not empty.
    pub fn name(&self, target: impl Into<Target>) -> Option<String> {
        self.names.get(&target.into()).map(|words| string(words)).filter(|name| !name.is_empty())
    }

    pub fn operands(&self, target: impl Into<Target>, decoration: Decoration) -> Option<&'a [u32]> {
        self.decorations.get(&(target.into(), decoration)).copied()
    }

    pub fn has(&self, target: impl Into<Target>, decoration: Decoration) -> bool {
        self.operands(target, decoration).is_some()
    }

    pub fn number(&self, target: impl Into<Target>, decoration: Decoration) -> Option<u32> {
        self.operands(target, decoration)?.first().copied()
    }

    /// Whether other threads' writes must be seen without a barrier.
    pub fn is_volatile(&self, target: impl Into<Target> + Copy) -> bool {
        self.has_volatile && (self.has(target, Decoration::Volatile) || self.has(target, Decoration::Coherent))
    }
}
