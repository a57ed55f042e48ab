//! Rewrites the types and opcodes that a shader target lacks in terms of those that it has.
//!
//! It runs once pointers are resolved, so memory is already read and written in legal types, and only registers are
//! left. Subgroup operations are already on words. Each step may use what a later one removes.

mod demoted;
mod expand;
mod float_formats;
mod floats;
mod narrow;
mod pairs;
mod retype;

#[cfg(test)]
mod tests;

use super::limits::Growth;
use super::program::Shader;
use crate::{Target, TargetOptions};
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Diagnostic, Diagnostics, Module, Op, Type, Value};

/// Afterwards the body has only `i1`, `i32`, `f32`, and those of `i64`, `f16` and `f64` that the profile has.
///
/// There is no arithmetic on `i1`; no high product, funnel shift, byte swap, `copysign` or saturating conversion; and
/// bit counts and switches are on 32 bits. A `bitcast` between `f16` and `i32` stands for the
/// low half of the word. It takes a tidy body, and says whether it left new code to tidy.
pub fn legalize(
    module: &Module,
    shader: &mut Shader,
    options: &TargetOptions,
    scratch: &Bump,
) -> Result<bool, Diagnostics> {
    let (body, profile) = (&mut shader.body, &options.profile);
    if !profile.f64
        && !options.demote_f64
        && let Some(value) = first_f64(body)
    {
        let error = Diagnostic::error(format!("this uses f64, which the {} target lacks", options.target.name()))
            .help("use f32 (in C++, write `0.5f` for `0.5`), or pass `--demote-f64` to compute it all in f32");
        return Err(module.locate(error, shader.func, body, body.loc(value)).into());
    }
    let (values_before, growth) = (body.num_values(), Growth::of(body));
    let steps = |body: &mut Body| {
        if !profile.f64 && options.demote_f64 {
            demoted::keep_copied_bits(body, scratch);
        }
        if profile.f16 && !profile.round_to_nearest && options.target != Target::Msl {
            floats::round_before_narrowing(body);
        }
        retype::run(body, &floats::SoftFloats { f16: !profile.f16, f64: !profile.f64 }, scratch)?;
        expand::run(body, profile.i64)?;
        retype::run(body, &narrow::Widened, scratch)?;
        if !profile.i64 && retype::run(body, &pairs::Pairs, scratch)? {
            expand::run(body, false)?;
        }
        Ok(body.num_values() != values_before)
    };
    let outcome = steps(body);
    if growth.is_excessive(body) {
        return Err(Growth::error(module, shader.func).into());
    }
    outcome.map_err(|Unsupported(value)| {
        let ty = body.operands(value).first().map_or(body.ty(value), |&operand| body.ty(operand));
        let error = if body[value].op == Op::Bitcast && !profile.i64 {
            Diagnostic::error("this needs the bits of an f64, and so i64, which the device lacks")
                .help("pass `--enable i64`, or `--disable f64 --demote-f64`")
        } else {
            Diagnostic::error(format!("`{}` on {ty} is not supported on this device", body[value].op))
                .help("do it on 32-bit values, or compile for PTX")
        };
        module.locate(error, shader.func, body, body.loc(value)).into()
    })
}

/// An instruction that has no legal form, or at which a step has grown too much.
struct Unsupported(Value);

/// The instruction that best shows where f64 comes from: one that computes, if there is one.
fn first_f64(body: &Body) -> Option<Value> {
    if !body.values().any(|value| body.ty(value).lane() == Type::F64) {
        return None;
    }
    let has_f64 = |&inst: &Value| {
        let mut found = body.ty(inst).lane() == Type::F64;
        body.for_each_use(inst, |used| found |= body.ty(used).lane() == Type::F64);
        found
    };
    body.placed().filter(has_f64).min_by_key(|&inst| body[inst].op == Op::Bitcast || body[inst].op.is_terminator())
}
