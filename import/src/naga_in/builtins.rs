//! naga's names for the operators and built-in functions.

use crate::shader::ScalarKind;
use crate::shader::builtins::Math;
use crate::shader::builtins::operators::{Binary, Relation};

macro_rules! same_names {
    ($value:expr, $from:ty => $to:ident: $($name:ident)*; $($($other:ident)|* => $own:ident),*) => {
        match $value { $(<$from>::$name => $to::$name,)* $($(<$from>::$other)|* => $to::$own,)* }
    };
}

pub fn math(function: naga::MathFunction) -> Math {
    same_names!(function, naga::MathFunction => Math:
        Abs Sign Min Max Clamp Ceil Floor Round Trunc Fract Saturate Sqrt InverseSqrt Fma Mix Step SmoothStep Radians
        Degrees Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh Exp Exp2 Log Log2 Pow Ldexp
        QuantizeToF16 Modf Frexp CountLeadingZeros CountTrailingZeros CountOneBits ReverseBits FirstLeadingBit
        FirstTrailingBit ExtractBits InsertBits Dot Length Distance Normalize Cross Outer FaceForward Reflect Refract
        Transpose Determinant Inverse Pack4x8snorm Pack4x8unorm Pack2x16snorm Pack2x16unorm Pack2x16float Pack4xI8
        Pack4xU8 Pack4xI8Clamp Pack4xU8Clamp Unpack4x8snorm Unpack4x8unorm Unpack2x16snorm Unpack2x16unorm
        Unpack2x16float Unpack4xI8 Unpack4xU8 Dot4I8Packed Dot4U8Packed;
    )
}

pub fn binary(op: naga::BinaryOperator) -> Binary {
    same_names!(op, naga::BinaryOperator => Binary:
        Add Subtract Multiply Divide Modulo ShiftLeft ShiftRight Equal NotEqual Less LessEqual Greater GreaterEqual;
        And | LogicalAnd => And, InclusiveOr | LogicalOr => Or, ExclusiveOr => Xor
    )
}

pub fn relation(function: naga::RelationalFunction) -> Relation {
    same_names!(function, naga::RelationalFunction => Relation: All Any IsNan IsInf;)
}

pub fn kind(kind: naga::ScalarKind) -> ScalarKind {
    same_names!(kind, naga::ScalarKind => ScalarKind: Bool Uint; Sint | AbstractInt => Sint, Float | AbstractFloat => Float)
}
