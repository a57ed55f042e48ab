//! Rewrites the types and opcodes that a shader target lacks in terms of those that it has.
//!
//! It runs once pointers are resolved, so memory is already read and written in legal types, and only registers are
//! left. Subgroup operations are already on words. Each step may use what a later one removes.

mod demoted;
mod doubles;
mod expand;
mod float_formats;
mod floats;
mod narrow;
mod pairs;
mod retype;
mod sharing;

#[cfg(test)]
mod tests;

pub use sharing::share_doubles;

use super::limits::Growth;
use super::program::Shader;
use crate::{Target, TargetOptions};
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Diagnostic, Diagnostics, Module, Op, Value};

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
    let (values_before, growth) = (body.num_values(), Growth::of(body));
    let steps = |body: &mut Body| {
        if options.emulates_f64() {
            doubles::emulate(body, scratch)?;
        } else if options.demotes_f64() {
            demoted::keep_copied_bits(body, scratch);
        }
        if profile.f16 && !profile.round_to_nearest && options.target != Target::Msl {
            floats::round_before_narrowing(body);
        }
        retype::run(body, &floats::SoftFloats { f16: !profile.f16, f64: options.demotes_f64() }, scratch)?;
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
                .help("set `Profile::i64 = true`, or `Profile::f64 = false`")
        } else {
            Diagnostic::error(format!("`{}` on {ty} is not supported on this device", body[value].op))
                .help("do it on 32-bit values, or compile for PTX")
        };
        module.locate(error, shader.func, body, body.loc(value)).into()
    })
}

/// An instruction that has no legal form, or at which a step has grown too much.
struct Unsupported(Value);
