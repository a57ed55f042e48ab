//! Shuffles and reductions of `i64`, `f16` and `f64`, from those of 32 bits.

use super::pairs::{join, split};
use super::retype::repeat;
use smallvec::SmallVec;
use warpline_ir::{AtomicOp, Builder, Imm, IntCond, Op, Scan, Type, Value};

/// A sum of this many bits from each of 128 lanes fits in a word.
const SUMMAND_BITS: i64 = 22;

/// `None` for a reduction that cannot be made of narrower ones.
pub fn on_words(b: &mut Builder, value: Value) -> Option<Value> {
    let (inst, operands) = (b[value], SmallVec::<[Value; 4]>::from_slice(b.operands(value)));
    let (x, ty) = (operands[0], inst.ty);
    let apply = |b: &mut Builder, imm: Imm, word: Value| {
        repeat(b, inst.with_imm(imm), b.ty(word), [word].into_iter().chain(operands[1..].iter().copied()))
    };
    Some(match (inst.imm, ty) {
        (Imm::Reduce(..), Type::F16) => {
            let single = b.convert(Op::FConvert, Type::F32, x);
            let combined = apply(b, inst.imm, single);
            b.convert(Op::FConvert, ty, combined)
        }
        (_, Type::F16) => {
            let bits = b.reinterpret(Type::I16, x);
            let moved = apply(b, inst.imm, bits);
            b.reinterpret(ty, moved)
        }
        (Imm::None | Imm::Reduce(AtomicOp::And | AtomicOp::Or | AtomicOp::Xor, _), _) => {
            let bits = b.reinterpret(Type::I64, x);
            let halves = split(b, bits).map(|half| apply(b, inst.imm, half));
            let bits = join(b, halves);
            b.reinterpret(ty, bits)
        }
        (Imm::Reduce(AtomicOp::Add, _), _) => {
            let zero = b.int(ty, 0);
            (0..64).step_by(SUMMAND_BITS as usize).fold(zero, |total, position: i64| {
                let piece = b.lshr(x, position);
                let piece = b.convert(Op::Trunc, Type::I32, piece);
                let piece = b.and(piece, (1 << SUMMAND_BITS) - 1);
                let sum = apply(b, inst.imm, piece);
                let sum = b.convert(Op::ZExt, ty, sum);
                let sum = b.shl(sum, position);
                b.add(total, sum)
            })
        }
        // The high halves decide, and the lanes that hold the best of those compare their low halves.
        (Imm::Reduce(op @ (AtomicOp::SMin | AtomicOp::UMin | AtomicOp::SMax | AtomicOp::UMax), Scan::All), _) => {
            let (low_op, identity) =
                if matches!(op, AtomicOp::SMin | AtomicOp::UMin) { (AtomicOp::UMin, -1) } else { (AtomicOp::UMax, 0) };
            let [low, high] = split(b, x);
            let best_high = apply(b, inst.imm, high);
            let competes = b.icmp(IntCond::Eq, high, best_high);
            let low = b.select(competes, low, identity);
            let best_low = apply(b, Imm::Reduce(low_op, Scan::All), low);
            join(b, [best_low, best_high])
        }
        _ => return None,
    })
}
