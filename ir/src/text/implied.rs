//! What the text may leave out. The parser fills in exactly what the printer omits, because both ask here.

use crate::{Imm, Inst, Mem, Module, Op, Shape, Type, intrinsic, texture};
use std::ops::Range;

/// Where the type of an instruction's result comes from when the text does not state it.
pub enum ResultType {
    /// It is always this; `VOID` if there is no result.
    Is(Type),
    /// It follows from the type that these operands share, and the number of operands.
    From(Range<usize>, fn(Type, usize) -> Option<Type>),
    /// The signature of the callee, or of the intrinsic, gives any number of results.
    Callee,
    /// There is one result, and nothing implies its type.
    Stated,
    /// There are as many results as the text states.
    StatedList,
}

pub fn result_type(inst: &Inst) -> ResultType {
    use Shape::*;
    let same = |operands| ResultType::From(operands, |ty, _| Some(ty));
    match inst.op.shape() {
        _ if inst.op.is_terminator() => ResultType::Is(Type::VOID),
        IntUnary | IntBinary | IntTernary | FloatUnary | FloatBinary | FloatTernary => same(0..3),
        IntCompare | FloatCompare => ResultType::From(0..2, |ty, _| Some(ty.as_bool())),
        Select | Modify | CompareExchange => same(1..3),
        Approximate | Insert | PtrAdd | Shuffle | Reduce => same(0..1),
        Vector => ResultType::From(0..usize::MAX, |ty, lanes| ty.with_lanes(lanes as u32)),
        Extract => ResultType::From(0..1, |ty, _| Some(ty.lane())),
        Index | Query => ResultType::Is(Type::I32),
        Derivative => ResultType::Is(Type::F32),
        Texture if inst.op == Op::TextureStore => ResultType::Is(Type::VOID),
        Fixed(_, ty) | FixedIndex(_, ty) | Await(ty) => ResultType::Is(ty),
        Store | Fence | Copy | Fill | Lifetime | Message | Jump | Branch | Switch | Suspend | Return => {
            ResultType::Is(Type::VOID)
        }
        Call | Intrinsic => ResultType::Callee,
        CallIndirect | Asm => ResultType::StatedList,
        Leaf | Convert | Load | Texture | Internal(_) => ResultType::Stated,
    }
}

/// The type of a constant at `position` among the operands of `inst`, in a function that returns `results`. `other`
/// is the type of a comparison's other operand, or of the texture, if that is known already.
pub fn operand_type(
    module: &Module,
    results: &[Type],
    inst: &Inst,
    position: usize,
    other: Option<Type>,
) -> Option<Type> {
    use Shape::*;
    Some(match (inst.op.shape(), position) {
        (IntUnary | IntBinary | IntTernary | FloatUnary | FloatBinary | FloatTernary | Approximate, _) => inst.ty,
        (IntCompare | FloatCompare, _) => other?,
        (Select | Branch, 0) => Type::I1,
        (Select | Modify | CompareExchange, 1..) | (Insert | PtrAdd | Shuffle | Reduce, 0) => inst.ty,
        (Vector | Insert, _) => inst.ty.lane(),
        (PtrAdd, _) | (Copy | Fill, 2) => Type::I64,
        (Fill, 1) => Type::I8,
        (Shuffle | Reduce, _) | (Query, 1) | (Internal(_), 0) => Type::I32,
        (Derivative, _) => Type::F32,
        (Texture, 1..) if let Imm::Texture(mode) = inst.imm => {
            texture::operand_types(inst.op, mode, other?.as_texture()?).nth(position - 1)?
        }
        (Fixed(operands, _) | FixedIndex(operands, _), _) => *operands.get(position)?,
        (Call, _) => module.functions().get(inst.func()?)?.params.get(position)?.ty,
        (Intrinsic, _) if let Imm::Intrinsic(id) = inst.imm => *intrinsic::row(id).params.get(position)?,
        (Return, _) => *results.get(position)?,
        _ => return None,
    })
}

/// The alignment of an access whose last operand has this type.
pub fn alignment(inst: &Inst, last_operand: Type) -> u32 {
    match inst.op.shape() {
        Shape::Store => Mem::natural(last_operand).align(),
        _ => Mem::natural(inst.ty).align(),
    }
}
