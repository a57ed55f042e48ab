//! What a driver may know about how each value was computed.
//!
//! A driver unrolls loops, resolves choices and forwards stored values to loads. So a value has the forms of all that
//! may flow into it: through block parameters, selects, vectors, casts of its bits and memory.

use super::is_relaxed;
use crate::shader::program::{Home, Root, Shader};
use warpline_ir::analysis::Cfg;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Flags, FloatCond, Imm, Inst, Op, Shape, Type, Value, eval};

/// How often forms are passed round a kernel's loops. After that, whatever a loop carries has every form.
const MAX_ROUNDS: u32 = 8;

bitflags::bitflags! {
    /// What a value may be.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Form: u16 {
        /// The result of float arithmetic, which a driver takes to be finite.
        const COMPUTED = 1 << 0;
        /// A sum, a difference or an `fma`.
        const SUM = 1 << 1;
        /// A sum with a term that is subtracted or constant. Only such a term can cancel or fold.
        const MIXED_SUM = 1 << 2;
        /// A product, a quotient or a root.
        const PRODUCT = 1 << 3;
        /// A product that must be rounded before it is added.
        const UNFUSABLE = 1 << 4;
        /// A negation, or a product with one.
        const NEGATED = 1 << 5;
        /// A number other than zero that is fixed before the launch.
        const CONSTANT = 1 << 6;
        /// The constant zero.
        const ZERO = 1 << 7;
        /// The result of a conversion that rounds.
        const ROUNDED = 1 << 8;
        /// Another value under a new name.
        const COPY = 1 << 9;
        /// A comparison of floats that may be NaN.
        const COMPARISON = 1 << 10;
        /// Such a comparison, of a value that a select or a branch chooses.
        const PICKS = 1 << 11;
        /// A sum of two terms, of which one is constant.
        const OFFSET = 1 << 12;
    }
}

/// The forms of a shader's values.
pub struct Forms<'a> {
    values: Table<'a, Value, Form>,
    /// The forms of what is stored in each root.
    stored: Table<'a, Root, Form>,
    /// Whether a value is an arm of a select, or an argument on an edge.
    is_chosen: Table<'a, Value, bool>,
}

impl std::ops::Index<Value> for Forms<'_> {
    type Output = Form;

    fn index(&self, value: Value) -> &Form {
        &self.values[value]
    }
}

impl<'a> Forms<'a> {
    pub fn new(shader: &Shader, cfg: &Cfg, scratch: &'a Bump) -> Self {
        let body = &shader.body;
        let mut forms = Self {
            values: Table::new(body.num_values(), Form::empty(), scratch),
            stored: Table::new(shader.roots.len(), Form::empty(), scratch),
            is_chosen: Table::new(body.num_values(), false, scratch),
        };
        for user in body.placed() {
            let arms = if body[user].op == Op::Select { &body[user].args[1..] } else { &[] };
            let chosen = arms.iter().chain(body.edges_of(user).flat_map(|edge| body.edge_args(edge)));
            chosen.for_each(|&value| forms.is_chosen[value] = !body.is_floating(value));
        }
        for value in body.values().filter(|&value| body.is_floating(value) && body.ty(value).lane().is_float()) {
            forms.values[value] = of_constant(body.ty(value).lane(), body.as_const(value).unwrap_or(0));
        }
        if !(0..MAX_ROUNDS).any(|_| !forms.propagate(shader, cfg) || !cfg.has_cycle()) {
            cfg.order().iter().flat_map(|&block| body.params(block)).for_each(|&it| forms.values[it] = Form::all());
            shader.roots.keys().for_each(|root| forms.stored[root] = Form::all());
            forms.propagate(shader, cfg);
        }
        forms
    }

    /// Visits each instruction once. Says whether a block parameter or a root gained a form.
    fn propagate(&mut self, shader: &Shader, cfg: &Cfg) -> bool {
        let body = &shader.body;
        let mut has_grown = false;
        let mut copy = |into: &mut Form, form: Form| {
            has_grown |= !into.contains(form | Form::COPY);
            *into |= form | Form::COPY;
        };
        for &block in cfg.order() {
            for value in body.insts(block) {
                match body[value] {
                    Inst { op: Op::ElemStore, args, imm: Imm::Element { root, .. }, .. } => {
                        copy(&mut self.stored[shader.base(Root::from_u32(root))], self.values[args[1]]);
                    }
                    _ => self.values[value] = self.of_result(shader, value),
                }
            }
            for edge in body.out_edges(block) {
                for (&arg, &param) in body.edge_args(edge).iter().zip(body.params(body[edge].to)) {
                    let form = self.values[arg];
                    copy(&mut self.values[param], form);
                }
            }
        }
        has_grown
    }

    fn of_result(&self, shader: &Shader, value: Value) -> Form {
        let (body, inst) = (&shader.body, &shader.body[value]);
        let [a, b, c] = inst.args.map(|operand| self[operand]);
        let mixed_sum = Form::COMPUTED | Form::SUM | Form::MIXED_SUM;
        let product = Form::COMPUTED | Form::PRODUCT | (a | b) & Form::NEGATED;
        match (inst.op, inst.imm) {
            (Op::ElemLoad, Imm::Element { root, .. }) => match shader.roots[Root::from_u32(root)].home {
                Home::Uniforms { .. } | Home::UniformArray { .. } | Home::Override(_) | Home::Constant(_) => {
                    Form::CONSTANT
                }
                _ => self.stored[shader.base(Root::from_u32(root))],
            },
            (Op::Select, _) => b | c | Form::COPY,
            (Op::Vector, _) => body.operands(value).iter().fold(Form::empty(), |all, &lane| all | self[lane]),
            (Op::ZExt, _) if body.ty(inst.args[0]) == Type::I1 => a | Form::ZERO,
            (Op::Extract | Op::Bitcast | Op::Trunc | Op::ZExt | Op::SExt, _) => a,
            (Op::Xor | Op::And, _) if inst.ty == Type::I1 => Form::empty(),
            (Op::Xor, _) if body.as_const(inst.args[1]) == Some(eval::sign_bit(inst.ty)) => a | Form::NEGATED,
            (Op::And, _) if body.is_floating(inst.args[1]) => a & Form::COMPUTED,
            (Op::FNeg, _) => a | Form::NEGATED,
            _ if is_relaxed(inst) => Form::empty(),
            // `x + x` becomes `2 * x`.
            (Op::FAdd, _) if inst.args[0] == inst.args[1] => product | Form::UNFUSABLE,
            (Op::FAdd | Op::FSub, _) if (a | b).contains(Form::CONSTANT) => mixed_sum | Form::OFFSET,
            (Op::FAdd | Op::FSub | Op::Fma, _) if self.is_mixed(inst) => mixed_sum,
            (Op::FAdd | Op::Fma, _) => Form::COMPUTED | Form::SUM,
            (Op::FMul, _) if inst.flags.contains(Flags::CONTRACT) => product,
            (Op::FMul | Op::FDiv | Op::Sqrt | Op::ApproxRcp | Op::ApproxRsqrt, _) => product | Form::UNFUSABLE,
            (Op::FMin | Op::FMax, _) => Form::COPY,
            (Op::FCmp, _) if inst.flags.contains(Flags::NNAN) || tests_bits(inst) => Form::empty(),
            (Op::FCmp, _) if inst.args.iter().any(|&operand| self.is_chosen[operand]) => Form::COMPARISON | Form::PICKS,
            (Op::FCmp, _) => Form::COMPARISON,
            (op, _) if op.shape() == Shape::Convert && rounds(body, inst) => Form::ROUNDED | a & Form::ZERO,
            (op, _) if op.shape() == Shape::Convert => a & (Form::ZERO | Form::CONSTANT | Form::COMPUTED),
            (op, _) if matches!(op.shape(), Shape::FloatUnary | Shape::Approximate) => Form::COMPUTED,
            _ => Form::empty(),
        }
    }

    /// Whether a sum has a term that may be subtracted or constant.
    pub fn is_mixed(&self, sum: &Inst) -> bool {
        let [a, b, c] = sum.args.map(|operand| self[operand]);
        let terms = if sum.op == Op::Fma { (a | b) & Form::NEGATED | a & b | c } else { a | b };
        sum.op == Op::FSub || terms.intersects(Form::NEGATED | Form::CONSTANT)
    }
}

fn of_constant(ty: Type, bits: u64) -> Form {
    match eval::float_value(ty, bits) {
        0.0 => Form::ZERO,
        ..0.0 => Form::CONSTANT | Form::NEGATED,
        _ => Form::CONSTANT,
    }
}

/// Whether a conversion to or from a float may round.
pub fn rounds(body: &Body, conversion: &Inst) -> bool {
    let from = || body.ty(conversion.args[0]).bits();
    match conversion.op {
        Op::FloatToSInt | Op::FloatToUInt => true,
        Op::SIntToFloat | Op::UIntToFloat => conversion.ty.bits() <= from(),
        Op::FConvert => conversion.ty.bits() < from(),
        _ => false,
    }
}

/// Whether a comparison only asks for NaN, which WGSL and MSL are made to read from the bits.
pub fn tests_bits(comparison: &Inst) -> bool {
    matches!(comparison.imm, Imm::FloatCond(FloatCond::Ord | FloatCond::Uno))
}
