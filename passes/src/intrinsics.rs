//! Replaces intrinsics, and instructions that flush to zero, by their portable definitions.

use smallvec::SmallVec;
use warpline_ir::formula::Arithmetic;
use warpline_ir::intrinsic::{self, Row, flush};
use warpline_ir::{Body, Builder, Imm, Intrinsic, Module, Value};

/// Expands each intrinsic that has a definition and that `is_native` does not claim. Those with none stay, for the
/// back end to refuse if they are still there after optimisation.
pub fn expand(module: &mut Module, arithmetic: Arithmetic, is_native: impl Fn(&Row) -> bool) {
    for (_, function) in module.functions_mut() {
        let body = &mut function.body;
        // From the last, so that splitting a block at each takes linear time.
        for value in body.values().rev() {
            if let Some(row) = to_expand(body, value, &is_native) {
                replace(body, value, |b, operands| row.expand(b, arithmetic, operands).unwrap_or_default());
            } else if lacks_flushing(body, value, &is_native) {
                let inst = body[value];
                replace(body, value, |b, operands| [flush::expand(b, inst, operands)]);
            }
        }
        body.resolve_aliases();
    }
}

/// Whether [`expand`] would change the module.
pub fn needs_expansion(module: &Module, is_native: impl Fn(&Row) -> bool) -> bool {
    let mut bodies = module.functions().values().map(|function| &function.body);
    bodies.any(|body| {
        body.values()
            .any(|value| to_expand(body, value, &is_native).is_some() || lacks_flushing(body, value, &is_native))
    })
}

fn to_expand(body: &Body, value: Value, is_native: impl Fn(&Row) -> bool) -> Option<&'static Row> {
    let Imm::Intrinsic(id) = body[value].imm else { return None };
    Some(intrinsic::row(id)).filter(|row| body.is_placed(value) && row.is_portable() && !is_native(row))
}

/// A device that has the intrinsics which flush to zero has the flag too.
fn lacks_flushing(body: &Body, value: Value, is_native: impl Fn(&Row) -> bool) -> bool {
    flush::is_on(body, &body[value])
        && body.is_placed(value)
        && !Intrinsic::named("add.rn.ftz.f32").map(intrinsic::row).is_some_and(is_native)
}

fn replace<R: IntoIterator<Item = Value>>(
    body: &mut Body,
    value: Value,
    define: impl FnOnce(&mut Builder, &[Value]) -> R,
) {
    let operands: SmallVec<[Value; 4]> = body.operands(value).iter().map(|&operand| body.resolve(operand)).collect();
    let (mut b, rest) = Builder::split_before(body, value);
    let results = define(&mut b, &operands);
    b.jump(rest, &[]);
    body.remove(value);
    body.results(value).zip(results).for_each(|(old, new)| body.replace(old, new));
}
