//! The built-in functions on whole vectors and matrices.

use super::{Lanes, Math, Operand};
use smallvec::smallvec;
use warpline_ir::{Builder, FloatCond, Op, Value};

/// `None` for any other function.
pub fn call(b: &mut Builder, function: Math, operands: &[Operand]) -> Option<Lanes> {
    use Math::*;
    let [x, y, z] = [0, 1, 2].map(|at| &operands.get(at).unwrap_or(&operands[0]).lanes[..]);
    let rows = operands[0].rows();
    Some(match function {
        Dot => smallvec![dot(b, x, y)],
        Length => smallvec![length(b, x)],
        Distance => {
            let difference = subtract(b, x, y);
            smallvec![length(b, &difference)]
        }
        Normalize => {
            let length = length(b, x);
            x.iter().map(|&lane| b.fdiv(lane, length)).collect()
        }
        Cross => Lanes::from_iter([(1, 2), (2, 0), (0, 1)].map(|(i, j)| determinant(b, &[x[i], x[j], y[i], y[j]], 2))),
        Outer => y.iter().flat_map(|&factor| scale(b, x, factor)).collect(),
        FaceForward => {
            let along = dot(b, y, z);
            let faces = b.fcmp(FloatCond::Olt, along, 0.0);
            Lanes::from_iter(x.iter().map(|&lane| {
                let opposite = b.unary(Op::FNeg, lane);
                b.select(faces, lane, opposite)
            }))
        }
        Reflect => {
            let along = dot(b, y, x);
            let twice = b.fmul(along, 2.0);
            let change = scale(b, y, twice);
            subtract(b, x, &change)
        }
        Refract => refract(b, x, y, z[0]),
        Transpose => (0..rows).flat_map(|row| row_of(x, rows, row)).collect(),
        Determinant => smallvec![determinant(b, x, rows)],
        Inverse => {
            let whole = determinant(b, x, rows);
            Lanes::from_iter((0..x.len()).map(|at| {
                let cofactor = cofactor(b, x, rows, (at % rows, at / rows));
                b.fdiv(cofactor, whole)
            }))
        }
        _ => return None,
    })
}

/// The sum of the products of two lists of integers or floats, from the first on.
pub fn dot(b: &mut Builder, x: &[Value], y: &[Value]) -> Value {
    let (times, plus) = if b.ty(x[0]).is_float() { (Op::FMul, Op::FAdd) } else { (Op::Mul, Op::Add) };
    let first = b.binary(times, x[0], y[0]);
    x.iter().zip(y).skip(1).fold(first, |sum, (&x, &y)| {
        let product = b.binary(times, x, y);
        b.binary(plus, sum, product)
    })
}

/// A matrix times a vector or a matrix, or a vector times a matrix.
pub fn product(b: &mut Builder, left: &Operand, right: &Operand) -> Lanes {
    let rows = if left.columns == 1 { 1 } else { left.rows() };
    let mut result = Lanes::new();
    for column in right.lanes.chunks(right.rows()) {
        result.extend((0..rows).map(|row| dot(b, &row_of(&left.lanes, rows, row), column)));
    }
    result
}

fn row_of(matrix: &[Value], rows: usize, row: usize) -> Lanes {
    matrix.iter().copied().skip(row).step_by(rows).collect()
}

fn scale(b: &mut Builder, x: &[Value], factor: Value) -> Lanes {
    x.iter().map(|&lane| b.fmul(lane, factor)).collect()
}

fn subtract(b: &mut Builder, x: &[Value], y: &[Value]) -> Lanes {
    x.iter().zip(y).map(|(&x, &y)| b.fsub(x, y)).collect()
}

fn length(b: &mut Builder, x: &[Value]) -> Value {
    if let [only] = *x {
        return b.unary(Op::FAbs, only);
    }
    let square = dot(b, x, x);
    b.unary(Op::Sqrt, square)
}

fn refract(b: &mut Builder, incident: &[Value], normal: &[Value], ratio: Value) -> Lanes {
    let (ty, cosine) = (b.ty(incident[0]), dot(b, normal, incident));
    let (one, ratio) = (b.float(ty, 1.0), b.convert(Op::FConvert, ty, ratio));
    let (cosine_squared, ratio_squared) = (b.fmul(cosine, cosine), b.fmul(ratio, ratio));
    let sine_squared = b.fsub(one, cosine_squared);
    let bent = b.fmul(ratio_squared, sine_squared);
    let left = b.fsub(one, bent);
    let (root, along, passes) = (b.unary(Op::Sqrt, left), b.fmul(ratio, cosine), b.fcmp(FloatCond::Oge, left, 0.0));
    let factor = b.fadd(along, root);
    let (straight, change) = (scale(b, incident, ratio), scale(b, normal, factor));
    subtract(b, &straight, &change).into_iter().map(|lane| b.select(passes, lane, 0.0)).collect()
}

fn determinant(b: &mut Builder, matrix: &[Value], size: usize) -> Value {
    if size == 1 {
        return matrix[0];
    }
    let cofactors = Lanes::from_iter((0..size).map(|row| cofactor(b, matrix, size, (0, row))));
    dot(b, &matrix[..size], &cofactors)
}

fn cofactor(b: &mut Builder, matrix: &[Value], size: usize, (column, row): (usize, usize)) -> Value {
    let others = (0..matrix.len()).filter(|at| at / size != column && at % size != row);
    let minor = determinant(b, &Lanes::from_iter(others.map(|at| matrix[at])), size - 1);
    if (column + row) % 2 == 0 { minor } else { b.unary(Op::FNeg, minor) }
}
