//! Hides from a driver how a value was computed.
//!
//! A guard takes the bitwise or of a value's bits with a zero that is known only at run time. That costs one integer
//! instruction, changes no bit, and leaves no float operation for a rule to match. The zero comes from the workgroup's
//! position, so it needs no binding, and is uniform.

use super::forms::{Forms, rounds};
use super::{hazards, is_relaxed};
use crate::shader::program::Shader;
use crate::shader::stages::stand_in_for_grid;
use crate::{Target, TargetOptions};
use smallvec::SmallVec;
use warpline_ir::analysis::Cfg;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{
    Axis, Body, Builder, Diagnostic, Flags, FloatCond, Imm, Inst, IntCond, Module, Op, Type, Value, eval,
};

/// Guards each operand that the target's drivers could simplify.
pub fn guard_floats(
    module: &Module,
    shader: &mut Shader,
    options: &TargetOptions,
    scratch: &Bump,
) -> Result<(), Diagnostic> {
    let body = &mut shader.body;
    let is_protected = options.target == Target::SpirV && options.profile.special_floats;
    let is_at_risk = |value| match is_protected {
        true => rounds(body, &body[value]) || (0..2).any(|at| hazards::is_zero_in_division(body, &body[value], at)),
        false => body.ty(value).is_float(),
    };
    if !body.values().any(is_at_risk) {
        return Ok(());
    }
    if !is_protected {
        negate_ordered_comparisons(body);
    }
    let forms = Forms::new(shader, &Cfg::new(&shader.body, scratch), scratch);
    let body = &mut shader.body;
    let find = if is_protected { hazards::in_spirv } else { hazards::in_any };
    let mut uses = List::new_in(scratch);
    for user in body.placed() {
        let hazards = find(body, &forms, &body[user]);
        uses.extend((0..3).filter(|&position| hazards[position]).map(|position| (user, position)));
    }
    let has_bits = |ty: Type| ty != Type::F64 || options.profile.i64;
    // Two operands that are equal must not be so under their guards too.
    let [mut guards, mut second_guards] = [Axis::X, Axis::Y].map(|axis| Guards::new(axis, scratch));
    for (user, position) in uses {
        let operand = body[user].args[position];
        if !has_bits(body.ty(operand)) {
            let error = Diagnostic::error("this f64 arithmetic stays as written only with i64, which the device lacks")
                .help("set `Profile::i64 = true`, or `Options::fast_math` to let the driver regroup it");
            return Err(module.locate(error, shader.func, body, body.loc(user)));
        }
        let guards = if position == 1 { &mut second_guards } else { &mut guards };
        body[user].args[position] = guards.guard(body, operand, user);
    }
    // A driver that takes all numbers to be finite may drop whatever uses another constant.
    let is_special = |body: &Body, value| is_infinite_or_nan(body, value) && has_bits(body.ty(value));
    if !is_protected && body.values().any(|value| is_special(body, value)) {
        for user in List::from_iter_in(body.placed(), scratch) {
            body.map_uses(
                user,
                |body, used| if is_special(body, used) { guards.guard(body, used, user) } else { used },
            );
        }
    }
    stand_in_for_grid(shader);
    Ok(())
}

fn is_infinite_or_nan(body: &Body, value: Value) -> bool {
    let ty = body.ty(value);
    ty.is_float()
        && !ty.is_vector()
        && body.as_const(value).is_some_and(|bits| !eval::float_value(ty, bits).is_finite())
}

/// WGSL and MSL write a comparison that holds for NaN as the negation of one that does not. Doing so here leaves a
/// place between the two for a guard.
fn negate_ordered_comparisons(body: &mut Body) {
    for value in body.values() {
        let inst = body[value];
        if let Imm::FloatCond(cond) = inst.imm
            && cond > FloatCond::Uno
            && body.is_placed(value)
            && !is_relaxed(&inst)
            && !inst.flags.contains(Flags::NNAN)
        {
            let b = &mut Builder::before(body, value);
            let operands = [b.inst(inst.with_imm(Imm::FloatCond(cond.inverse()))), b.int(Type::I1, 1)];
            b[value] = Inst::new(Op::Xor, Type::I1, &operands);
        }
    }
}

/// The guards that share one zero.
struct Guards<'a> {
    /// The dimension of the grid that the zero comes from.
    axis: Axis,
    /// Each value's guarded twin, which all its uses that need one share.
    guarded: Table<'a, Value, Value>,
    /// The opaque zero, in each type that has been asked for.
    zeros: SmallVec<[Value; 3]>,
}

impl<'a> Guards<'a> {
    fn new(axis: Axis, scratch: &'a Bump) -> Self {
        Self { axis, guarded: Table::new(0, Value::NONE, scratch), zeros: SmallVec::new() }
    }

    fn guard(&mut self, body: &mut Body, value: Value, user: Value) -> Value {
        if let Some(known) = self.guarded[value].some() {
            return known;
        }
        let ty = body.ty(value);
        let bits_type = if ty == Type::F16 { Type::I32 } else { ty.as_int() };
        let zero = self.zero(body, bits_type);
        let anchor = if body.is_floating(value) { user } else { body.first_after_definition(value) };
        let b = &mut Builder::before(body, anchor);
        let bits = match b.is_floating(value) {
            true => {
                let bits = b.as_const(value).unwrap_or(0);
                b.constant(bits_type, bits)
            }
            false => b.convert(Op::Bitcast, bits_type, value),
        };
        // Two exclusive ors would cancel, but a negation would pass through the `or` of a truth value.
        let hidden = if ty == Type::I1 { b.xor(bits, zero) } else { b.or(bits, zero) };
        let guarded = b.convert(Op::Bitcast, ty, hidden);
        if !body.is_floating(value) {
            self.guarded[value] = guarded;
        }
        guarded
    }

    fn zero(&mut self, body: &mut Body, ty: Type) -> Value {
        if self.zeros.is_empty() {
            let first = body.first(body.entry()).unwrap_or_default();
            let b = &mut Builder::before(body, first);
            let number = b.grid_index(Op::GroupId, self.axis);
            self.zeros.push(opaque_zero(b, number));
        }
        self.zeros.iter().copied().find(|&zero| body.ty(zero) == ty).unwrap_or_else(|| {
            let (word, anchor) = (self.zeros[0], body.first_after_definition(self.zeros[0]));
            let b = &mut Builder::before(body, anchor);
            let zero = if ty == Type::I1 { b.icmp(IntCond::Ne, word, 0) } else { b.convert(Op::ZExt, ty, word) };
            self.zeros.push(zero);
            zero
        })
    }
}

/// No number has more one bits than its own value. Neither ranges nor known bits show that, so a driver cannot fold
/// this, whatever it knows of the device's limits.
pub fn opaque_zero(b: &mut Builder, number: Value) -> Value {
    let ones = b.unary(Op::PopCount, number);
    let larger = b.binary(Op::UMax, number, ones);
    b.sub(larger, number)
}
