//! WGSL's operators and built-in functions, on lists of scalars.

mod bits;
mod floats;
mod geometry;
pub mod operators;
mod packing;

use naga::{MathFunction, Scalar, ScalarKind};
use smallvec::SmallVec;
use warpline_ir::{AtomicOp, Builder, Module, Value};

/// The scalars of a value. A matrix has them column by column.
pub type Lanes = SmallVec<[Value; 4]>;

/// A scalar, a vector or a matrix.
pub struct Operand {
    pub lanes: Lanes,
    pub scalar: Scalar,
    /// 1 unless it is a matrix.
    pub columns: usize,
}

impl Operand {
    /// A scalar stands for itself in every lane.
    pub fn lane(&self, position: usize) -> Value {
        self.lanes[position.min(self.lanes.len() - 1)]
    }

    fn rows(&self) -> usize {
        self.lanes.len() / self.columns
    }
}

/// The minimum and the maximum for numbers of this kind.
pub fn extremes(kind: ScalarKind) -> (AtomicOp, AtomicOp) {
    match kind {
        ScalarKind::Float => (AtomicOp::FMin, AtomicOp::FMax),
        ScalarKind::Sint => (AtomicOp::SMin, AtomicOp::SMax),
        _ => (AtomicOp::UMin, AtomicOp::UMax),
    }
}

fn clamp<T: warpline_ir::Operand>(b: &mut Builder, kind: ScalarKind, x: Value, low: T, high: T) -> Value {
    let raised = b.combine(extremes(kind).1, x, low);
    b.combine(extremes(kind).0, raised, high)
}

/// Calls a built-in function. The functions of the math library that it needs are declared in `module`.
pub fn call(b: &mut Builder, module: &mut Module, function: MathFunction, operands: &[Operand]) -> Lanes {
    let (first, kind) = (&operands[0], operands[0].scalar.kind);
    if let Some(result) = geometry::call(b, function, operands).or_else(|| packing::call(b, function, operands)) {
        return result;
    }
    if matches!(function, MathFunction::Modf | MathFunction::Frexp) {
        let split = |&x: &Value| floats::split(b, module, function, x);
        let (fractions, rest): (Lanes, Lanes) = first.lanes.iter().map(split).unzip();
        return fractions.into_iter().chain(rest).collect();
    }
    let width = operands.iter().map(|operand| operand.lanes.len()).max().unwrap_or(1);
    Lanes::from_iter((0..width).map(|position| {
        let args @ [x, y, z, _] = [0, 1, 2, 3].map(|at| operands.get(at).unwrap_or(first).lane(position));
        match function {
            MathFunction::Min => b.combine(extremes(kind).0, x, y),
            MathFunction::Max => b.combine(extremes(kind).1, x, y),
            MathFunction::Clamp => clamp(b, kind, x, y, z),
            _ if kind == ScalarKind::Float => floats::call(b, module, function, [x, y, z]),
            _ => bits::call(b, function, kind == ScalarKind::Sint, args),
        }
    }))
}
