//! Which operands a driver's algebra could merge with the instruction that uses them.
//!
//! The rules go by an operand's [`Form`] and not by its identity, since a driver may prove values equal that Warpline
//! cannot. They leave plain what a driver gains nothing by regrouping: sums of terms that are all added and all
//! unknown until the launch, such as dot products.

use super::forms::{Form, Forms, tests_bits};
use super::is_relaxed;
use warpline_ir::{Body, Flags, Inst, Op, Type, Value, eval};

/// For each of an instruction's operands, whether it needs a guard.
pub type Hazards = [bool; 3];

/// The hazards that SPIR-V's `NoContraction` and float controls leave.
pub fn in_spirv(body: &Body, forms: &Forms, inst: &Inst) -> Hazards {
    let [first, second] = [0, 1].map(|position| is_zero_in_division(body, inst, position));
    [first || undoes_conversion(forms, inst), second, false]
}

/// `f32(f16(x))` becomes `x`, and so does `i32(f32(x))`.
fn undoes_conversion(forms: &Forms, inst: &Inst) -> bool {
    matches!(inst.op, Op::FConvert | Op::SIntToFloat | Op::UIntToFloat | Op::FloatToSInt | Op::FloatToUInt)
        && !is_relaxed(inst)
        && forms[inst.args[0]].contains(Form::ROUNDED)
}

/// Whether an operand of a division is a constant zero. lavapipe takes `0 / x` to be zero, and `x / 0` to be undefined.
pub fn is_zero_in_division(body: &Body, inst: &Inst, position: usize) -> bool {
    let is_zero = |bits| eval::float_value(inst.ty, bits) == 0.0;
    inst.op == Op::FDiv && body.as_const(inst.args[position]).is_some_and(is_zero)
}

/// All hazards, on a target that cannot forbid a driver anything.
pub fn in_any(body: &Body, forms: &Forms, inst: &Inst) -> Hazards {
    let [x, y, _] = inst.args;
    let have = |form: Form| inst.args.map(|operand| forms[operand].intersects(form));
    match inst.op {
        _ if is_relaxed(inst) => [false; 3],
        Op::FAdd | Op::FSub => {
            let [first, second] = [x, y].map(|term| in_term(body, forms, inst, term));
            // `x - x` is not zero for an infinity.
            let folds = forms.is_mixed(inst) && may_be_equal(body, forms, x, y);
            [first, second || (folds && !first), false]
        }
        Op::FMul => [in_factor(forms, inst, x, y), in_factor(forms, inst, y, x), false],
        Op::Fma => {
            [in_factor(forms, inst, x, y), in_factor(forms, inst, y, x), in_term(body, forms, inst, inst.args[2])]
        }
        Op::FDiv => {
            // `x / 3` becomes a product with a rounded third, and `x / x` becomes 1.
            let folds = body.is_floating(y) || may_be_equal(body, forms, x, y);
            [in_factor(forms, inst, x, y), folds || in_factor(forms, inst, y, x), false]
        }
        // `sqrt(x * x)` becomes `abs(x)`, and `abs(sqrt(x))` becomes `sqrt(x)`, which may be -0.
        Op::Sqrt | Op::FAbs => have(Form::PRODUCT),
        // `-(a - b)` becomes `b - a`, whose zero has the other sign.
        Op::FNeg => have(Form::SUM),
        // `a + b > a` becomes `b > 0`, and a test of a result for NaN or infinity fails, even one of its bits.
        Op::FCmp => {
            let [first, second, _] = have(Form::COMPUTED);
            let folds = !first && !tests_bits(inst) && may_be_equal(body, forms, x, y);
            [first, second || folds, false]
        }
        Op::FMin | Op::FMax if !inst.flags.contains(Flags::NNAN) => have(Form::COMPUTED),
        Op::ICmp => have(Form::COMPUTED | Form::COMPARISON),
        // `!(a < b)` becomes `a >= b`, and `a < b && a < c` becomes `a < min(b, c)`.
        Op::And | Op::Or | Op::Xor => have(Form::COMPARISON),
        // `a < b ? a : b` becomes `min(a, b)`.
        Op::Select | Op::Branch | Op::ZExt => [forms[x].contains(Form::PICKS), false, false],
        // Arithmetic on `f16` is done in `f32`, and the result is not rounded.
        Op::FConvert if body.ty(x) == Type::F16 => have(Form::COMPUTED | Form::ROUNDED),
        _ => [undoes_conversion(forms, inst), false, false],
    }
}

fn in_term(body: &Body, forms: &Forms, sum: &Inst, term: Value) -> bool {
    let form = forms[term];
    // `-0 + 0` is not `-0`.
    let is_zero = body.is_floating(term) && form.contains(Form::ZERO) && !sum.flags.contains(Flags::NSZ);
    // `(a + b) - a` cancels, `(a + 1) + 2` folds, and `(a + 1) + b` becomes `(a + b) + 1`.
    let regroups = form.contains(if forms.is_mixed(sum) { Form::COMPUTED } else { Form::MIXED_SUM });
    let fuses = form.contains(if sum.flags.contains(Flags::CONTRACT) { Form::UNFUSABLE } else { Form::PRODUCT });
    // `(a + b) + a` becomes `2 * a + b`, and `a * b + a * c` becomes `a * (b + c)`.
    let shares_operand = || {
        let others = || sum.args.iter().filter(|&&other| other != term && other != Value::NONE);
        let is_shared = |inner: &Value| others().any(|other| other == inner || is_factor(body, *inner, *other));
        body.operands(term).iter().any(is_shared)
    };
    is_zero || regroups || fuses || (form.intersects(Form::SUM | Form::PRODUCT) && shares_operand())
}

fn is_factor(body: &Body, factor: Value, product: Value) -> bool {
    body[product].op == Op::FMul && body[product].args.contains(&factor)
}

fn in_factor(forms: &Forms, product: &Inst, factor: Value, other: Value) -> bool {
    // `(a + 1) * 2` becomes `a * 2 + 2`, and the terms of `2 * (a + b) - 2 * a` cancel.
    let is_subtracted_from = product.op == Op::Fma && forms.is_mixed(product);
    let sums = if is_subtracted_from { Form::SUM } else { Form::MIXED_SUM };
    let distributes = forms[other].contains(Form::CONSTANT) && forms[factor].contains(sums);
    // `(a * b) * c` may overflow where `a * (b * c)` does not, and `x * 0` is not zero for an infinity.
    // `(a + 1) * b` becomes `fma(a, b, b)`.
    distributes || forms[factor].intersects(Form::PRODUCT | Form::ZERO | Form::OFFSET)
}

/// Whether a driver may find that two values are one, but for their signs.
fn may_be_equal(body: &Body, forms: &Forms, x: Value, y: Value) -> bool {
    let source = |value: Value| {
        let through = |op: Op, value: Value| if body[value].op == op { body[value].args[0] } else { value };
        let lane = through(Op::Bitcast, through(Op::FNeg, value));
        // Two loads of one element are equal instructions.
        (body[through(Op::Extract, lane)], body[lane].imm)
    };
    let is_unknown = !body.is_floating(x) && !body.is_floating(y);
    is_unknown && ((forms[x] | forms[y]).contains(Form::COPY) || source(x) == source(y))
}
