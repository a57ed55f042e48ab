//! Rewriting what naga misreads, or cannot read, in terms that it reads rightly.
//!
//! naga takes an integer operation's sign from its types and not from its opcode, computes `OpSMod` in floats, takes
//! every float comparison for the usual one, and ignores the scopes of barriers and the orders of atomics.

use super::binary::{Id, Instruction, Integer, Writer, string};
use super::sizes::Sizes;
use crate::naga_in::{Outcome, Places};
use naga::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{
    Capability, Decoration, ExecutionMode, GlslStd450Op, GroupOperation, MemoryAccess, MemorySemantics, Op, Scope,
};
use std::ops::Range;

/// The most copies of derived specialisation constants, each of which every function computes for itself.
const MAX_DERIVED: usize = 1 << 20;

pub struct Normalized {
    pub words: Vec<u32>,
    /// Whether some access or member is volatile. naga keeps that only for whole variables.
    pub has_volatile: bool,
}

struct Normalizer<'a> {
    out: Writer,
    sizes: &'a Sizes,
    integer_types: FxHashMap<Id, Integer>,
    bool_types: FxHashSet<Id>,
    /// The type of each integer value.
    integers: FxHashMap<Id, Integer>,
    /// The value of each one-word constant.
    numbers: FxHashMap<Id, u32>,
    glsl: Option<Id>,
    /// The specialisation constants that are computed from others.
    derived: Vec<(Op, [Id; 2], &'a [u32])>,
    has_volatile: bool,
}

pub fn normalize<'a>(words: &[u32], all: &[Instruction<'a>], sizes: &'a Sizes, places: &Places) -> Outcome<Normalized> {
    let (integer_types, bool_types, integers, numbers, derived) = Default::default();
    let out = Writer::new(words);
    let mut normalizer = Normalizer {
        out,
        sizes,
        integer_types,
        bool_types,
        integers,
        numbers,
        glsl: None,
        derived,
        has_volatile: false,
    };
    let (mut in_code, mut is_first_block, mut copies) = (false, false, 0);
    for &(op, operands) in all {
        normalizer.take_note(op, operands);
        (in_code, is_first_block) = (in_code || op == Op::Function, is_first_block || op == Op::Function);
        match in_code {
            false => normalizer.declaration(op, operands),
            true => {
                normalizer.code(op, operands).map_err(|(cause, help)| places.error(Span::UNDEFINED, cause, help))?
            }
        }
        if op == Op::Label && std::mem::take(&mut is_first_block) {
            copies += normalizer.derived.len();
            if copies > MAX_DERIVED {
                let message = "too many specialisation constants are computed from others";
                return Err(places.error(Span::UNDEFINED, message, "fix them with `spirv-opt --freeze-spec-const`"));
            }
            // naga forgets a function's ids at its end, so each can have the same.
            for (op, result, operands) in normalizer.derived.clone() {
                normalizer.operation(op, result, operands);
            }
        }
    }
    Ok(Normalized { words: normalizer.out.finish(), has_volatile: normalizer.has_volatile })
}

impl<'a> Normalizer<'a> {
    fn take_note(&mut self, op: Op, operands: &[u32]) {
        let visible =
            MemoryAccess::VOLATILE | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        match (op, operands) {
            (Op::ExtInstImport, &[id, ref name @ ..]) if string(name) == "GLSL.std.450" => self.glsl = Some(id),
            (Op::TypeBool, &[id]) => _ = self.bool_types.insert(id),
            (Op::TypeInt, &[id, bits, signed]) => {
                _ = self.integer_types.insert(id, Integer { bits, signed: signed != 0, lanes: 1 })
            }
            (Op::TypeVector, &[id, lane, lanes @ 2..=4]) if let Some(&lane) = self.integer_types.get(&lane) => {
                self.integer_types.insert(id, Integer { lanes, ..lane });
            }
            (Op::Constant, &[_, id, number]) => _ = self.numbers.insert(id, number),
            (Op::MemberDecorate, &[_, _, decoration]) => self.has_volatile |= decoration == Decoration::Volatile as u32,
            (Op::Load, &[_, _, _, access, ..]) | (Op::Store, &[_, _, access, ..]) => {
                self.has_volatile |= access & visible.bits() != 0
            }
            _ => {}
        }
        // Only as a result's type can a type that is declared already come first.
        if let &[ty, id, ..] = operands
            && !matches!(op, Op::TypeInt | Op::TypeVector)
            && let Some(&integer) = self.integer_types.get(&ty)
        {
            self.integers.insert(id, integer);
        }
    }

    fn declaration(&mut self, op: Op, operands: &'a [u32]) {
        let (sizes, local_size) = (self.sizes, ExecutionMode::LocalSize as u32);
        let is_fixed = |id| sizes.values.contains_key(&id);
        match (op, operands) {
            // naga does not know this request, and the IR always meets it.
            (Op::Capability, &[capability]) if capability == Capability::SignedZeroInfNanPreserve as u32 => {}
            (Op::ExecutionMode, &[_, mode, _]) if mode == ExecutionMode::SignedZeroInfNanPreserve as u32 => {}
            (Op::ExecutionMode | Op::ExecutionModeId, &[entry, mode, x, y, z])
                if mode == local_size || mode == ExecutionMode::LocalSizeId as u32 =>
            {
                let stated =
                    [x, y, z].map(|side| if mode == local_size { side } else { sizes.scalar(side).unwrap_or(0) });
                let [x, y, z] = sizes.workgroup.unwrap_or(stated);
                self.out.put(Op::ExecutionMode, &[entry, local_size, x, y, z]);
            }
            (Op::Decorate, &[id, ..]) if is_fixed(id) => {}
            (Op::SpecConstantComposite, &[_, id, ..]) if is_fixed(id) => self.out.put(Op::ConstantComposite, operands),
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstantOp, &[ty, id, ..])
                if let Some(number) = sizes.scalar(id) =>
            {
                match self.bool_types.contains(&ty) {
                    true => self.out.put(if number != 0 { Op::ConstantTrue } else { Op::ConstantFalse }, &[ty, id]),
                    false => self.out.put(Op::Constant, &[ty, id, number]),
                }
            }
            (Op::SpecConstantComposite, &[ty, id, ref parts @ ..]) => {
                self.derived.push((Op::CompositeConstruct, [ty, id], parts))
            }
            (Op::SpecConstantOp, &[ty, id, inner, ref operands @ ..]) if let Some(inner) = Op::from_u32(inner) => {
                self.derived.push((inner, [ty, id], operands));
            }
            _ => self.out.put(op, operands),
        }
    }

    /// The error is a cause and a way out.
    fn code(&mut self, op: Op, operands: &[u32]) -> Result<(), (&'static str, &'static str)> {
        let atomics =
            [Op::AtomicLoad as u32..=Op::AtomicXor as u32, Op::AtomicFAddEXT as u32..=Op::AtomicFAddEXT as u32];
        match (op, operands) {
            (Op::ControlBarrier, &[execution, memory, _]) => {
                // The IR's barriers order all memory, and naga tells a subgroup's by this one flag.
                let is_subgroup = self.numbers.get(&execution) == Some(&(Scope::Subgroup as u32));
                let semantics =
                    if is_subgroup { MemorySemantics::SUBGROUP_MEMORY } else { MemorySemantics::WORKGROUP_MEMORY };
                let semantics = self.out.constant(semantics.bits(), 1);
                self.out.put(op, &[execution, memory, semantics]);
            }
            (Op::AtomicSMin | Op::AtomicSMax | Op::AtomicUMin | Op::AtomicUMax, [ty, ..])
                if self
                    .integer_types
                    .get(ty)
                    .is_some_and(|ty| ty.signed != matches!(op, Op::AtomicSMin | Op::AtomicSMax)) =>
            {
                let help = "declare the variable with the sign that its atomics have";
                return Err((
                    "Warpline does not support an atomic minimum or maximum of another sign than its type's",
                    help,
                ));
            }
            (Op::AtomicStore, &[_, scope, semantics, ..]) => self.atomic(op, operands, [scope, semantics]),
            (_, &[_, _, _, scope, semantics, ..]) if atomics.iter().any(|range| range.contains(&(op as u32))) => {
                self.atomic(op, operands, [scope, semantics]);
            }
            // Every instruction that is normalized there has a result; any other is copied as it is.
            (_, &[ty, id, ref operands @ ..]) => self.operation(op, [ty, id], operands),
            _ => self.out.put(op, operands),
        }
        Ok(())
    }

    /// A relaxed atomic with fences for its order.
    fn atomic(&mut self, op: Op, operands: &[u32], fence @ [_, semantics]: [Id; 2]) {
        let order = MemorySemantics::from_bits_retain(self.numbers.get(&semantics).copied().unwrap_or(0));
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        if order.intersects(MemorySemantics::RELEASE | both) {
            self.out.put(Op::MemoryBarrier, &fence);
        }
        self.out.put(op, operands);
        if order.intersects(MemorySemantics::ACQUIRE | both) {
            self.out.put(Op::MemoryBarrier, &fence);
        }
    }

    fn operation(&mut self, op: Op, result @ [ty, _]: [Id; 2], operands: &[u32]) {
        if let Some((signed, positions)) = self.sign_of(op, operands) {
            return self.with_sign(signed, positions, op, result, operands);
        }
        let opposite = match (op, operands) {
            (Op::FOrdNotEqual, _) => {
                let sides = [Op::FOrdLessThan, Op::FOrdGreaterThan].map(|side| self.out.compute(ty, side, operands));
                return self.out.define(result, Op::BitwiseOr, &sides);
            }
            (Op::GroupNonUniformElect, &[scope]) => {
                let (word, zero, one) = (self.out.ty(Integer::WORD), self.out.constant(0, 1), self.out.constant(1, 1));
                let before = self.out.compute(
                    word,
                    Op::GroupNonUniformIAdd,
                    &[scope, GroupOperation::ExclusiveScan as u32, one],
                );
                return self.out.define(result, Op::IEqual, &[before, zero]);
            }
            // naga's logical operators take no vectors, but its bitwise ones take booleans.
            (Op::LogicalAnd, _) => return self.out.define(result, Op::BitwiseAnd, operands),
            (Op::LogicalOr, _) => return self.out.define(result, Op::BitwiseOr, operands),
            (Op::FUnordEqual, _) => Op::FOrdNotEqual,
            (Op::FUnordLessThan, _) => Op::FOrdGreaterThanEqual,
            (Op::FUnordLessThanEqual, _) => Op::FOrdGreaterThan,
            (Op::FUnordGreaterThan, _) => Op::FOrdLessThanEqual,
            (Op::FUnordGreaterThanEqual, _) => Op::FOrdLessThan,
            _ => return self.out.define(result, op, operands),
        };
        let ordered = self.out.new_id();
        self.operation(opposite, [ty, ordered], operands);
        self.out.define(result, Op::LogicalNot, &[ordered]);
    }

    /// Whether an operation is signed, and the operands that naga needs to have that sign.
    fn sign_of(&self, op: Op, operands: &[u32]) -> Option<(bool, Range<usize>)> {
        use GlslStd450Op::*;
        Some(match (op, operands) {
            (Op::SDiv | Op::SRem | Op::SMod, _) => (true, 0..2),
            (Op::SNegate | Op::SConvert | Op::ConvertSToF | Op::ConvertFToS, _) => (true, 0..1),
            (Op::ShiftRightArithmetic | Op::BitFieldSExtract, _) => (true, 0..1),
            (Op::UConvert | Op::ConvertUToF | Op::BitCount | Op::Not, _) => (false, 0..1),
            (Op::ShiftRightLogical | Op::ShiftLeftLogical | Op::BitFieldUExtract, _) => (false, 0..1),
            (Op::GroupNonUniformSMin | Op::GroupNonUniformSMax, _) => (true, 2..3),
            (Op::GroupNonUniformUMin | Op::GroupNonUniformUMax, _) => (false, 2..3),
            (Op::ExtInst, &[set, function, ..]) if Some(set) == self.glsl => match GlslStd450Op::from_u32(function)? {
                SAbs | SSign | SMin | SMax | SClamp | FindSMsb => (true, 2..5),
                UMin | UMax | UClamp | FindUMsb | FindILsb => (false, 2..5),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Casts the operands at `positions` to this sign, and the result back.
    fn with_sign(&mut self, signed: bool, positions: Range<usize>, op: Op, result: [Id; 2], operands: &[u32]) {
        let mut operands = operands.to_vec();
        for operand in operands.iter_mut().take(positions.end).skip(positions.start) {
            if let Some(&integer) = self.integers.get(operand).filter(|integer| integer.signed != signed) {
                let ty = self.out.ty(Integer { signed, ..integer });
                *operand = self.out.compute(ty, Op::Bitcast, &[*operand]);
            }
        }
        let integer = self.integer_types.get(&result[0]).copied();
        let own = match integer.filter(|integer| integer.signed != signed) {
            Some(integer) => [self.out.ty(Integer { signed, ..integer }), self.out.new_id()],
            None => result,
        };
        match (op, integer, &operands[..]) {
            (Op::SMod, Some(integer), &[dividend, divisor]) => self.modulo(own, integer, dividend, divisor),
            _ => self.out.define(own, op, &operands),
        }
        if own != result {
            self.out.define(result, Op::Bitcast, &[own[1]]);
        }
    }

    /// The remainder, plus the divisor if it is not zero and their signs differ.
    fn modulo(&mut self, result @ [ty, _]: [Id; 2], integer: Integer, dividend: Id, divisor: Id) {
        let (sign_bit, out) = (self.out.constant(integer.bits.wrapping_sub(1), integer.lanes), &mut self.out);
        let remainder = out.compute(ty, Op::SRem, &[dividend, divisor]);
        let negated = out.compute(ty, Op::SNegate, &[remainder]);
        let is_not_zero = out.compute(ty, Op::BitwiseOr, &[remainder, negated]);
        let differs = out.compute(ty, Op::BitwiseXor, &[remainder, divisor]);
        let both = out.compute(ty, Op::BitwiseAnd, &[is_not_zero, differs]);
        let mask = out.compute(ty, Op::ShiftRightArithmetic, &[both, sign_bit]);
        let correction = out.compute(ty, Op::BitwiseAnd, &[mask, divisor]);
        out.define(result, Op::IAdd, &[remainder, correction]);
    }
}
