//! Picks each instruction's reader, and reads the terminators and those that only compute.

use super::codes::inst;
use super::stream::{Operands, malformed};
use super::values::Operand;
use super::{Reader, damaged, entry};
use crate::llvm::code::{Predicate, Val, label_address};
use crate::llvm::error::Result;
use crate::llvm::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{Block, Flags, FloatCond, IntCond, Op};

/// For floats, `add`, `sub`, `mul`, `sdiv` and `srem` stand for their like.
pub fn binary_opcode(code: u64) -> Result<Op> {
    use Op::*;
    entry(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], code, "binary operation").copied()
}

pub fn cast_opcode(code: u64) -> Result<Op> {
    use Op::*;
    #[rustfmt::skip]
    const CASTS: [Op; 14] = [
        Trunc, ZExt, SExt, FloatToUInt, FloatToSInt, UIntToFloat, SIntToFloat, FConvert, FConvert, PtrToInt, IntToPtr,
        Bitcast, SpaceCast, PtrToInt,
    ];
    entry(&CASTS, code, "cast").copied()
}

pub fn predicate(code: u64) -> Result<Predicate> {
    use IntCond::*;
    Ok(match code.checked_sub(32) {
        None => Predicate::Float(*entry(FloatCond::ALL, code, "comparison")?),
        Some(code) => Predicate::Int(*entry(&[Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle], code, "comparison")?),
    })
}

/// The flags whose positions are the bits that are set.
fn flags(bits: u64, by_position: &[Flags]) -> Flags {
    let set = by_position.iter().enumerate().filter(|(position, _)| bits >> position & 1 != 0);
    set.fold(Flags::empty(), |all, (_, &flag)| all | flag)
}

pub fn fast_math_flags(bits: u64) -> Flags {
    use Flags as F;
    flags(bits, &[F::FAST, F::NNAN, F::NINF, F::NSZ, F::ARCP, F::CONTRACT, F::AFN, F::REASSOC])
}

fn wrap_flags(bits: u64) -> Flags {
    flags(bits, &[Flags::NUW, Flags::NSW])
}

impl Reader<'_> {
    pub(super) fn instruction(&mut self, code: u64, mut operands: Operands) -> Result<Val> {
        let operands = &mut operands;
        match code {
            inst::LOAD | inst::ATOMIC_LOAD => self.load(operands, code == inst::ATOMIC_LOAD),
            inst::STORE | inst::ATOMIC_STORE => self.store(operands, code == inst::ATOMIC_STORE),
            inst::ATOMIC_RMW | inst::OLD_ATOMIC_RMW => self.atomic_rmw(operands, code == inst::ATOMIC_RMW),
            inst::CMPXCHG => self.compare_exchange(operands),
            inst::FENCE => self.fence(operands),
            inst::ALLOCA => self.alloca(operands),
            inst::CALL => self.call(operands),
            inst::BINARY => self.binary(operands),
            inst::BR => self.branch(operands),
            inst::SWITCH => self.switch(operands),
            inst::UNREACHABLE => Ok(self.out.unreachable()),
            inst::RET => {
                let val = if operands.0.is_empty() { Val::VOID } else { self.typed_value(operands)? };
                self.out.ret(val)
            }
            inst::GEP => {
                let (_flags, source) = (operands.next()?, self.ty(operands.next()?)?);
                let (base, mut indexes) = (self.typed_value(operands)?, SmallVec::<[Val; 4]>::new());
                while !operands.0.is_empty() {
                    indexes.push(self.typed_value(operands)?);
                }
                self.out.code.getelementptr(source, base, &indexes)
            }
            inst::UNARY => {
                let (x, 0) = (self.typed_value(operands)?, operands.next()?) else { return Err(malformed()) };
                self.out.code.float(Op::FNeg, [x], fast_math_flags(operands.optional().unwrap_or(0)))
            }
            inst::CAST => {
                let (val, to) = (self.typed_value(operands)?, self.value_type(operands.next()?)?);
                let (op, bits) = (cast_opcode(operands.next()?)?, operands.optional().unwrap_or(0));
                let flags = if op == Op::FConvert { fast_math_flags(bits) } else { wrap_flags(bits) };
                self.out.code.flagged_cast(op, val, to, flags, bits & 1 != 0)
            }
            inst::COMPARE => {
                let (pair, predicate) = (self.two_values(operands)?, predicate(operands.next()?)?);
                self.out.code.compare(predicate, pair, fast_math_flags(operands.optional().unwrap_or(0)))
            }
            inst::SELECT => {
                let if_true = self.typed_operand(operands)?;
                let (if_false, condition) = (self.operand(operands, if_true.ty)?, self.typed_value(operands)?);
                let (if_true, if_false) = (self.value(if_true)?, self.value(if_false)?);
                self.out.code.choose(condition, if_true, if_false)
            }
            inst::FREEZE => {
                let val = self.typed_value(operands)?;
                self.out.code.freeze(val)
            }
            inst::EXTRACT_VALUE => {
                let aggregate = self.typed_value(operands)?;
                self.out.code.extract_value(aggregate, operands.0)
            }
            inst::INSERT_VALUE => {
                let (aggregate, part) = (self.typed_value(operands)?, self.typed_value(operands)?);
                self.out.code.insert_value(aggregate, part, operands.0)
            }
            inst::EXTRACT_ELEMENT => {
                let (vector, index) = (self.typed_value(operands)?, self.typed_value(operands)?);
                self.out.code.extract_element(vector, index)
            }
            inst::INSERT_ELEMENT => {
                let vector = self.typed_value(operands)?;
                let new = self.next_value(operands, self.out.code.types.lanes(vector.ty).0)?;
                let index = self.typed_value(operands)?;
                self.out.code.insert_element(vector, new, index)
            }
            inst::SHUFFLE_VECTOR => {
                let ([first, second], mask) = (self.two_values(operands)?, self.typed_value(operands)?);
                self.out.code.shuffle_vector(first, second, mask)
            }
            inst::VA_ARG => {
                let pointer = self.value_type(operands.next()?)?;
                let (list, ty) = (self.next_value(operands, pointer)?, self.value_type(operands.next()?)?);
                self.out.code.va_arg(list, ty)
            }
            // GPU code cannot unwind, so no handler is ever reached.
            inst::INVOKE | inst::CALL_BR => self.call_and_jump(operands, code == inst::CALL_BR),
            inst::LANDING_PAD => self.value_type(operands.next()?).map(|ty| self.out.code.undef(ty)),
            inst::RESUME | inst::CATCH_RET | inst::CLEANUP_RET => Ok(self.out.unreachable()),
            inst::CATCH_PAD | inst::CLEANUP_PAD => Ok(self.out.code.zero(Ty::TOKEN)),
            inst::CATCH_SWITCH => {
                self.out.unreachable();
                Ok(self.out.code.zero(Ty::TOKEN))
            }
            inst::INDIRECT_BR => Err(label_address()),
            _ => Err(damaged(format_args!("there is no instruction {code}"))),
        }
    }

    /// Two operands of one type.
    #[inline]
    fn two_values(&mut self, operands: &mut Operands) -> Result<[Val; 2]> {
        let x = self.typed_value(operands)?;
        Ok([x, self.next_value(operands, x.ty)?])
    }

    fn binary(&mut self, operands: &mut Operands) -> Result<Val> {
        let (pair, op) = (self.two_values(operands)?, binary_opcode(operands.next()?)?);
        let (bits, code) = (operands.optional().unwrap_or(0), &mut self.out.code);
        if !code.types.lanes(pair[0].ty).0.is_float() {
            let flags = match op {
                Op::Add | Op::Sub | Op::Mul | Op::Shl => wrap_flags(bits),
                Op::UDiv | Op::SDiv | Op::LShr | Op::AShr => flags(bits, &[Flags::EXACT]),
                _ => Flags::empty(),
            };
            return code.int_binary(op, pair, flags, op == Op::Or && bits & 1 != 0);
        }
        let op = match op {
            Op::Add => Op::FAdd,
            Op::Sub => Op::FSub,
            Op::Mul => Op::FMul,
            Op::SDiv => Op::FDiv,
            Op::SRem => return self.out.float_remainder(pair),
            _ => return Err(damaged("an operation on integers has floats for operands")),
        };
        code.float(op, pair, fast_math_flags(bits))
    }

    pub(super) fn label(&mut self, number: u64) -> Result<Block> {
        let block = self.block(number)?;
        self.out.branch_target(block)
    }

    fn branch(&mut self, operands: &mut Operands) -> Result<Val> {
        let first = operands.next()?;
        let Some(second) = operands.optional() else {
            let to = self.label(first)?;
            return Ok(self.out.jump(to));
        };
        let (condition, targets) = (self.next_value(operands, Ty::I1)?, [self.label(first)?, self.label(second)?]);
        Ok(self.out.branch(condition, targets))
    }

    fn switch(&mut self, operands: &mut Operands) -> Result<Val> {
        let ty = self.value_type(operands.next()?)?;
        let (on, default) = (self.next_value(operands, ty)?, self.label(operands.next()?)?);
        let (pairs, []) = operands.0.as_chunks() else { return Err(malformed()) };
        let case = |&[id, to]: &[u64; 2]| Ok((self.value(Operand { id: id as u32, ty })?, self.label(to)?));
        let cases = pairs.iter().map(case).collect::<Result<Vec<_>>>()?;
        self.out.switch(on, default, &cases)
    }
}
