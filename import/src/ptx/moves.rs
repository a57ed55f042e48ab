//! The instructions about registers themselves: moves that pack and unpack, conversions of addresses, and carries.

use super::memory::state_space;
use super::registers::{scalar_type, to_generic};
use super::statements::Reader;
use super::syntax::{Operand, Statement};
use warpline_ir::wide::Limbs;
use warpline_ir::{Builder, IntCond, Op, Type, Value};

/// Whether an instruction reads or sets the carry flag.
pub fn is_carry_instruction(mnemonic: &str) -> bool {
    matches!(mnemonic.get(..4), Some("addc" | "subc" | "madc")) || mnemonic.contains(".cc")
}

pub fn uses_carry(statement: &Statement) -> bool {
    matches!(statement, Statement::Instruction(instruction) if is_carry_instruction(instruction.mnemonic))
}

/// The integer of type `whole` that has these parts, the first lowest.
pub fn pack(b: &mut Builder, whole: Type, parts: &[Value]) -> Value {
    let zero = b.int(whole, 0);
    (0..).zip(parts).fold(zero, |packed, (position, &part)| {
        let ty = b.ty(part);
        let bits = b.reinterpret(ty.as_int(), part);
        let bits = b.resize_unsigned(whole, bits);
        let raised = b.shl(bits, position * i64::from(ty.bits()));
        b.or(packed, raised)
    })
}

/// The parts of type `part` that a value's bits make, the lowest first.
pub fn unpack(b: &mut Builder, whole: Value, part: Type) -> Limbs {
    let ty = b.ty(whole);
    let bits = b.reinterpret(ty.as_int(), whole);
    let at = |shift: u32| {
        let lowered = b.lshr(bits, i64::from(shift));
        let narrow = b.resize_unsigned(part.as_int(), lowered);
        b.reinterpret(part, narrow)
    };
    (0..ty.bits()).step_by(part.bits() as usize).map(at).collect()
}

impl<'a> Reader<'a> {
    pub fn mov(&mut self, ty: &str, to: &Operand<'a>, from: &Operand<'a>) -> Option<()> {
        let (ty, _) = scalar_type(ty)?;
        let lane_of = |lanes: &[Operand<'a>]| {
            Type::int(ty.bits().checked_div(lanes.len() as u32)?)
                .filter(|lane| lane.bits() * lanes.len() as u32 == ty.bits())
        };
        let whole = match from {
            Operand::Vector(lanes) => {
                let lane = lane_of(lanes)?;
                let parts = lanes.iter().map(|source| self.value(source, lane)).collect::<Option<Limbs>>()?;
                pack(&mut self.b, ty.as_int(), &parts)
            }
            _ => self.value(from, ty)?,
        };
        let Operand::Vector(lanes) = to else { return self.set(to, whole, false) };
        let parts = unpack(&mut self.b, whole, lane_of(lanes)?);
        lanes.iter().zip(parts).try_for_each(|(destination, part)| self.set(destination, part, false))
    }

    /// `cvta.shared.u64` and `cvta.to.shared.u64`.
    pub fn convert_address(&mut self, modifiers: &str, to: &Operand<'a>, from: &Operand<'a>) -> Option<()> {
        let inward = modifiers.strip_prefix("to.");
        let specific = Type::ptr(state_space(inward.unwrap_or(modifiers).strip_suffix(".u64")?, self.is_inline())?);
        let (source, result) = if inward.is_some() { (Type::PTR, specific) } else { (specific, Type::PTR) };
        let pointer = self.value(from, source)?;
        let generic = to_generic(&mut self.b, pointer);
        let pointer = self.b.convert(Op::SpaceCast, result, generic);
        self.set(to, pointer, false)
    }

    /// `add.cc`, `subc`, `madc.hi.cc` and their like. For a difference, the flag holds the borrow.
    pub fn with_carry(&mut self, opcode: &str, modifiers: &str, operands: &[Operand<'a>]) -> Option<()> {
        let flag = self.carry?;
        let has = |modifier| modifiers.split('.').any(|part| part == modifier);
        let (ty, is_signed) =
            scalar_type(modifiers.rsplit('.').next()?).filter(|(ty, _)| ty.is_int() && ty.bits() >= 32)?;
        self.start_effect()?;
        let (destination, sources) = operands.split_first()?;
        let sources = sources.iter().map(|source| self.value(source, ty)).collect::<Option<Vec<_>>>()?;
        let b = &mut self.b;
        let (op, x, y) = match (opcode, &sources[..]) {
            ("add" | "addc", &[x, y]) => (Op::Add, x, y),
            ("sub" | "subc", &[x, y]) => (Op::Sub, x, y),
            ("mad" | "madc", &[x, y, addend]) if has("hi") => {
                (Op::Add, b.binary(if is_signed { Op::SMulHi } else { Op::UMulHi }, x, y), addend)
            }
            ("mad" | "madc", &[x, y, addend]) => (Op::Add, b.mul(x, y), addend),
            _ => return None,
        };
        let carry_in = if opcode.ends_with('c') { b.load(Type::I32, flag) } else { b.int(Type::I32, 0) };
        let carry_in = b.resize_unsigned(ty, carry_in);
        let partial = b.binary(op, x, y);
        let result = b.binary(op, partial, carry_in);
        if has("cc") {
            let wraps = if op == Op::Add { IntCond::Ult } else { IntCond::Ugt };
            let (first, second) = (b.icmp(wraps, partial, x), b.icmp(wraps, result, partial));
            let carry_out = b.or(first, second);
            let carry_out = b.resize_unsigned(Type::I32, carry_out);
            b.store(flag, carry_out);
        }
        self.set(destination, result, false)
    }
}
