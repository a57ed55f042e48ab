//! `i64` as two `i32`.

use super::retype::{Operand, Parts, Representation};
use warpline_ir::wide::{self, Limbs};
use warpline_ir::{Builder, Imm, Inst, Op, Type, Value};

pub struct Pairs;

impl Representation for Pairs {
    const PART: Type = Type::I32;
    const PARTS: usize = 2;

    fn replaces(&self, ty: Type) -> bool {
        ty == Type::I64
    }

    fn constant(&self, _: Type, bits: u64) -> [u64; 2] {
        [bits & u64::from(u32::MAX), bits >> 32]
    }

    fn rewrite(&self, b: &mut Builder, inst: Inst, operands: &[Operand]) -> Option<Parts> {
        let op = inst.op;
        let one = |value| Limbs::from_slice(&[value, Value::NONE]);
        let limbs = match (op, operands, inst.imm) {
            (Op::Select, [condition, x, y], _) => wide::select(b, condition.value(), &x.parts, &y.parts),
            (Op::ICmp, [x, y], Imm::IntCond(cond)) => one(wide::compare(b, cond, &x.parts, &y.parts)),
            (Op::Trunc, [x], _) => one(b.convert(op, inst.ty, x.value())),
            (Op::ZExt | Op::SExt, [x], _) => {
                let low = b.convert(op, Type::I32, x.value());
                wide::resize(b, &[low], 2, op == Op::SExt)
            }
            (Op::SIntToFloat | Op::UIntToFloat, [x], _) => {
                one(wide::to_float(b, inst.ty, &x.parts, op == Op::SIntToFloat))
            }
            (Op::FloatToSInt | Op::FloatToUInt, [x], _) => {
                wide::from_float(b, Type::I32, 2, x.value(), op == Op::FloatToSInt)
            }
            (_, [x], _) => wide::unary(b, op, &x.parts)?,
            (_, [x, y], _) => wide::binary(b, op, &x.parts, &y.parts)?,
            _ => return None,
        };
        Some([limbs[0], limbs[1]])
    }
}
