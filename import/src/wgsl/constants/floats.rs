//! The built-in functions that take floats, on constants. They compute in `f64`, and round once.

use super::operators::float;
use super::{Bits, Fault, Folded, Numbers, each_lane};
use crate::shader::builtins::Math::{self, *};
use crate::wgsl::types::Scalar;
use smallvec::SmallVec;

pub fn call(function: Math, operands: &[Numbers]) -> Folded<Bits> {
    let (shape, scalar) = (operands[0].shape, operands[0].shape.scalar);
    let [x, y, z] = [0, 1, 2].map(|position| operands.get(position).unwrap_or(&operands[0]).floats());
    let (count, rows) = (x.len(), usize::from(shape.rows));
    let rounded = |count, lane: &dyn Fn(usize) -> f64| each_lane(count, &mut |position| float(scalar, lane(position)));
    match function {
        Dot => rounded(1, &|_| dot(&x, &y)),
        Length => rounded(1, &|_| length(&x)),
        Distance => rounded(1, &|_| length(&Vec::from_iter(x.iter().zip(&y).map(|(x, y)| x - y)))),
        Normalize => rounded(count, &|lane| x[lane] / length(&x)),
        Cross => rounded(3, &|lane| x[(lane + 1) % 3] * y[(lane + 2) % 3] - x[(lane + 2) % 3] * y[(lane + 1) % 3]),
        FaceForward => rounded(count, &|lane| if dot(&y, &z) < 0.0 { x[lane] } else { -x[lane] }),
        Reflect => rounded(count, &|lane| x[lane] - 2.0 * dot(&x, &y) * y[lane]),
        Refract => {
            let (cosine, ratio) = (dot(&x, &y), z[0]);
            let k = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
            rounded(count, &|lane| if k < 0.0 { 0.0 } else { ratio * x[lane] - (ratio * cosine + k.sqrt()) * y[lane] })
        }
        Transpose => rounded(count, &|lane| x[lane % (count / rows) * rows + lane / (count / rows)]),
        Determinant => rounded(1, &|_| determinant(&x, rows)),
        Modf => {
            rounded(2 * count, &|lane| if lane < count { x[lane] - x[lane].trunc() } else { x[lane - count].trunc() })
        }
        Frexp => each_lane(2 * count, &mut |lane| {
            let (fraction, exponent) = libm::frexp(x[lane % count]);
            Ok(if lane < count { fraction.to_bits() } else { exponent as u64 })
        }),
        Ldexp => rounded(count, &|lane| libm::ldexp(x[lane], operands[1].integer(lane).clamp(-4096, 4096) as i32)),
        QuantizeToF16 => each_lane(count, &mut |lane| float(Scalar::F16, x[lane])),
        Pack4x8snorm | Pack4x8unorm | Pack2x16snorm | Pack2x16unorm | Pack2x16float => pack(function, &x),
        _ => rounded(count, &|lane| on_each(function, x[lane], y[lane], z[lane.min(z.len() - 1)])),
    }
}

/// Outside a function's domain the result is not finite, and so is refused.
fn on_each(function: Math, x: f64, y: f64, z: f64) -> f64 {
    match function {
        Abs => x.abs(),
        Sign => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        Min => x.min(y),
        Max => x.max(y),
        Clamp => x.max(y).min(z),
        Ceil => x.ceil(),
        Floor => x.floor(),
        Round => x.round_ties_even(),
        Trunc => x.trunc(),
        Fract => x - x.floor(),
        Saturate => x.clamp(0.0, 1.0),
        Sqrt => x.sqrt(),
        InverseSqrt => 1.0 / x.sqrt(),
        Fma => x * y + z,
        Mix => x * (1.0 - z) + y * z,
        Step => u8::from(x <= y).into(),
        SmoothStep => {
            let t = ((z - x) / (y - x)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }
        Radians => x.to_radians(),
        Degrees => x.to_degrees(),
        Sin => libm::sin(x),
        Cos => libm::cos(x),
        Tan => libm::tan(x),
        Asin => libm::asin(x),
        Acos => libm::acos(x),
        Atan => libm::atan(x),
        Atan2 => libm::atan2(x, y),
        Sinh => libm::sinh(x),
        Cosh => libm::cosh(x),
        Tanh => libm::tanh(x),
        Asinh => libm::asinh(x),
        Acosh => libm::acosh(x),
        Atanh => libm::atanh(x),
        Exp => libm::exp(x),
        Exp2 => libm::pow(2.0, x),
        Log => libm::log(x),
        Log2 => libm::log2(x),
        Pow if x < 0.0 || x == 0.0 && y <= 0.0 => f64::NAN,
        Pow => libm::pow(x, y),
        _ => unreachable!("this function takes no float"),
    }
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

fn length(x: &[f64]) -> f64 {
    if let [only] = x { only.abs() } else { dot(x, x).sqrt() }
}

fn determinant(matrix: &[f64], size: usize) -> f64 {
    if size == 1 {
        return matrix[0];
    }
    (0..size).rfold(0.0, |later, row| {
        let minor =
            SmallVec::<[f64; 16]>::from_iter((size..size * size).filter(|at| at % size != row).map(|at| matrix[at]));
        matrix[row] * determinant(&minor, size - 1) - later
    })
}

fn pack(function: Math, lanes: &[f64]) -> Folded<Bits> {
    let (bits, signed, mut word) = (32 / lanes.len(), matches!(function, Pack4x8snorm | Pack2x16snorm), 0);
    for (position, &lane) in lanes.iter().enumerate() {
        let field = if function == Pack2x16float {
            Scalar::F16.encode(Scalar::F16.round(lane).ok_or(Fault::OutOfRange)?)
        } else {
            let full = f64::from((1 << (bits - usize::from(signed))) - 1);
            (0.5 + full * lane.clamp(if signed { -1.0 } else { 0.0 }, 1.0)).floor() as i64 as u64
        };
        word |= (field & ((1 << bits) - 1)) << (bits * position);
    }
    Ok(Bits::from_elem(word, 1))
}
