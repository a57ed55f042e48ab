//! Fuses products into sums, which is all that the `contract` flag allows.

use super::is_relaxed;
use warpline_ir::analysis::use_counts;
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Builder, Flags, Inst, Op, Value};

/// Turns a sum with a product into an `fma` where both allow it, and nothing but such sums uses the product.
pub fn fuse_products(body: &mut Body, scratch: &Bump) {
    let can_fuse = |&sum: &Value| !is_relaxed(&body[sum]) && products_in(body, sum).next().is_some();
    let sums = List::from_iter_in(body.placed().filter(can_fuse), scratch);
    if sums.is_empty() {
        return;
    }
    let mut uses = use_counts(body, scratch);
    let mut other_uses = use_counts(body, scratch);
    for &sum in &sums {
        products_in(body, sum).for_each(|position| other_uses[body[sum].args[position]] -= 1);
    }
    for sum in sums {
        let terms = body[sum].args;
        let candidates = products_in(body, sum).filter(|&position| other_uses[terms[position]] == 0);
        let Some(position) = candidates.min_by_key(|&position| uses[terms[position]]) else { continue };
        fuse(body, sum, position);
        uses[terms[position]] -= 1;
        if uses[terms[position]] == 0 {
            body.remove(terms[position]);
        }
    }
}

/// The positions of the terms that may be fused into an instruction.
fn products_in(body: &Body, sum: Value) -> impl Iterator<Item = usize> {
    let Inst { op, flags, args, .. } = body[sum];
    // With one side fused, `p - p` would be the product's rounding error.
    let is_sum = matches!(op, Op::FAdd | Op::FSub) && flags.contains(Flags::CONTRACT) && args[0] != args[1];
    let is_product = |term: &Inst| term.op == Op::FMul && term.flags.contains(Flags::CONTRACT);
    (0..2).filter(move |&position| is_sum && is_product(&body[args[position]]))
}

fn fuse(body: &mut Body, sum: Value, position: usize) {
    let inst = body[sum];
    let (product, mut addend) = (body[inst.args[position]], inst.args[1 - position]);
    let [first, mut second, _] = product.args;
    if inst.op == Op::FSub {
        let subtracted = if position == 0 { &mut addend } else { &mut second };
        *subtracted = negate(&mut Builder::before(body, sum), *subtracted);
    }
    body[sum] = Inst::new(Op::Fma, inst.ty, &[first, second, addend]).with_flags(inst.flags & product.flags);
}

fn negate(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    match b.as_const(value) {
        Some(bits) => b.constant(ty, bits ^ warpline_ir::eval::sign_bit(ty)),
        None => b.unary(Op::FNeg, value),
    }
}
