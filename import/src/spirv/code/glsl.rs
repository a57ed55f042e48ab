//! The extended instructions of GLSL.std.450.

use super::operands::{Class, mismatch};
use super::{Operation, Translator};
use crate::shader::builtins::Math;
use crate::shader::{Lanes, Outcome, ScalarKind};
use crate::spirv::binary::{take, variant};
use crate::spirv::errors::unsupported;
use smallvec::SmallVec;
use spirv::GlslStd450Op as Glsl;
use warpline_ir::Type;

/// What a function's operands must be.
#[derive(Clone, Copy)]
enum Signature {
    /// This many of one shape, which are read as this kind.
    Alike(usize, ScalarKind),
    /// One with so many lanes of this type.
    Exactly(Type, usize),
    /// Two vectors of three floats.
    Triples,
    SquareMatrix,
    /// Floats, and as many integers.
    Scaled,
    /// Two vectors of floats and a scalar.
    Refraction,
}

impl Translator<'_, '_> {
    pub(super) fn glsl(&mut self, it: Operation) -> Outcome<Lanes> {
        let ([_, number], operands) = take(it.operands)?;
        let (function, it) =
            (variant(number, Glsl::from_u32, "GLSL.std.450's instruction")?, Operation { operands, ..it });
        if matches!(function, Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32) {
            return self.bitcast(it);
        }
        let (math, signature) = meaning(function).ok_or_else(|| unsupported(format_args!("GLSL's `{function:?}`")))?;
        let mut results = self.checked_call(math, signature, operands)?;
        if matches!(function, Glsl::Modf | Glsl::Frexp) {
            let (second, pointer) = (results.len() / 2, self.pointer(take::<2>(operands)?.0[1])?);
            self.store_lanes(pointer, &results[second..])?;
            results.truncate(second);
        }
        Ok(results)
    }

    fn checked_call(&mut self, function: Math, signature: Signature, ids: &[u32]) -> Outcome<Lanes> {
        use Signature::*;
        let ([first], rest) = take(ids)?;
        let (class, kind) = match signature {
            Alike(_, kind @ (ScalarKind::Sint | ScalarKind::Uint)) => (Class::Int, kind),
            Exactly(Type::I32, _) => (Class::Int, ScalarKind::Uint),
            _ => (Class::Float, ScalarKind::Float),
        };
        let (shape, lanes) = self.numbers(first, class)?;
        let (fits, count) = match signature {
            Alike(count, _) => (shape.columns == 1, count),
            Exactly(lane, rows) => ((shape.lane, shape.rows, shape.columns) == (lane, rows, 1), 1),
            Triples => (shape.count() == 3, 2),
            SquareMatrix => (shape.columns > 1 && shape.columns == shape.rows, 1),
            Scaled => (shape.columns == 1, 2),
            Refraction => (shape.columns == 1, 3),
        };
        if !fits {
            return Err(mismatch(first));
        }
        let mut operands = SmallVec::<[Lanes; 3]>::from_iter([lanes]);
        for position in 1..count {
            let [id] = take(rest.get(position - 1..).unwrap_or_default())?.0;
            operands.push(match (signature, position) {
                (Scaled, _) => self.vector(id, Class::Int, shape.rows)?,
                (Refraction, 2) => self.vector(id, Class::Float, 1)?,
                _ => self.exactly(id, shape.lane, shape.rows)?,
            });
        }
        Ok(self.built_in(function, kind, shape.columns, operands))
    }
}

fn meaning(function: Glsl) -> Option<(Math, Signature)> {
    use ScalarKind::{Float, Sint, Uint};
    use Signature::*;
    let (word, floats) = (Exactly(Type::I32, 1), |count| Exactly(Type::F32, count));
    macro_rules! table {
        ($($signature:expr => $($glsl:ident $(= $math:ident)?),*;)*) => {
            match function {
                $($(Glsl::$glsl => Some((table!(@math $glsl $($math)?), $signature)),)*)*
                Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => None,
                Glsl::IMix | Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => None,
            }
        };
        (@math $same:ident) => { Math::$same };
        (@math $glsl:ident $math:ident) => { Math::$math };
    }
    // The IR's minimum and maximum pass over a NaN, as those whose names start with N must.
    table! {
        Alike(1, Float) => Round, RoundEven = Round, Trunc, FAbs = Abs, FSign = Sign, Floor, Ceil, Fract, Radians, Degrees,
            Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Exp, Log, Exp2, Log2, Sqrt, InverseSqrt,
            Modf, ModfStruct = Modf, Frexp, FrexpStruct = Frexp, Length, Normalize;
        Alike(2, Float) => Atan2, Pow, FMin = Min, NMin = Min, FMax = Max, NMax = Max, Step, Distance, Reflect;
        Alike(3, Float) => FClamp = Clamp, NClamp = Clamp, FMix = Mix, SmoothStep, Fma, FaceForward;
        Alike(1, Sint) => SAbs = Abs, SSign = Sign, FindSMsb = FirstLeadingBit;
        Alike(2, Sint) => SMin = Min, SMax = Max;
        Alike(3, Sint) => SClamp = Clamp;
        Alike(1, Uint) => FindUMsb = FirstLeadingBit, FindILsb = FirstTrailingBit;
        Alike(2, Uint) => UMin = Min, UMax = Max;
        Alike(3, Uint) => UClamp = Clamp;
        floats(4) => PackSnorm4x8 = Pack4x8snorm, PackUnorm4x8 = Pack4x8unorm;
        floats(2) => PackSnorm2x16 = Pack2x16snorm, PackUnorm2x16 = Pack2x16unorm, PackHalf2x16 = Pack2x16float;
        word => UnpackSnorm4x8 = Unpack4x8snorm, UnpackUnorm4x8 = Unpack4x8unorm, UnpackHalf2x16 = Unpack2x16float,
            UnpackSnorm2x16 = Unpack2x16snorm, UnpackUnorm2x16 = Unpack2x16unorm;
        SquareMatrix => Determinant, MatrixInverse = Inverse;
        Triples => Cross;
        Scaled => Ldexp;
        Refraction => Refract;
    }
}
