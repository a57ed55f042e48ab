//! Keeps the bits of a demoted `f64` that is only passed on.
//!
//! Demotion allows arithmetic to be done in `f32`. It does not allow a copy to round, and the optimiser passes copied
//! memory through `f64` registers if that memory is also read as an `f64`.

use warpline_ir::analysis::Cfg;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Body, Builder, Op, Type, Value, eval};

/// What travels beside an `f64` through selects and block parameters.
#[derive(Clone, Copy)]
struct Original {
    /// The `i64` that it was made from.
    bits: Value,
    /// An `i1` that is false if it was computed instead.
    is_known: Value,
}

/// Where the bits of a chosen `f64` are taken, takes those that it was made from, if there are any.
pub fn keep_copied_bits(body: &mut Body, scratch: &Bump) {
    let is_choice = |body: &Body, value: Value| matches!(body[value].op, Op::Select | Op::Param);
    let takes_bits = |&cast: &Value| {
        let [float, ..] = body[cast].args;
        body[cast].op == Op::Bitcast && body.ty(float) == Type::F64 && is_choice(body, float)
    };
    let casts = List::from_iter_in(body.placed().filter(takes_bits), scratch);
    if casts.is_empty() {
        return;
    }
    let cfg = Cfg::new(body, scratch);
    let mut originals = Table::new(body.num_values(), None, scratch);
    let mut params = List::new_in(scratch);
    // In this order a select comes after its arms. What turns out to be needless is left to be tidied away.
    for &block in cfg.order() {
        for position in 0..body.params(block).len() {
            let param = body.params(block)[position];
            if body.ty(param) == Type::F64 {
                let [bits, is_known] = [Type::I64, Type::I1].map(|ty| body.add_param(block, ty));
                originals[param] = Some(Original { bits, is_known });
                params.push((block, position));
            }
        }
        let mut walk = body.walk(block);
        while let Some(value) = walk.next(body) {
            if let (Op::Select, Type::F64, [condition, first, second]) =
                (body[value].op, body.ty(value), body[value].args)
            {
                let [first, second] = [first, second].map(|arm| original(body, &originals, arm));
                let b = &mut Builder::before(body, value);
                let bits = b.select(condition, first.bits, second.bits);
                originals[value] =
                    Some(Original { bits, is_known: b.select(condition, first.is_known, second.is_known) });
            }
        }
    }
    for (block, position) in params {
        for &edge in cfg.incoming(block) {
            let Original { bits, is_known } = original(body, &originals, body.edge_args(edge)[position]);
            [bits, is_known].into_iter().for_each(|arg| body.push_edge_arg(edge, arg));
        }
    }
    for cast in casts {
        let float = body[cast].args[0];
        let Original { bits, is_known } = original(body, &originals, float);
        let b = &mut Builder::before(body, cast);
        let rounded = b.convert(Op::Bitcast, Type::I64, float);
        let exact = b.select(is_known, bits, rounded);
        body.replace(cast, exact);
    }
    body.resolve_aliases();
}

fn original(body: &mut Body, originals: &Table<Value, Option<Original>>, float: Value) -> Original {
    originals[float].unwrap_or_else(|| {
        let survives = |&bits: &u64| f64::from(eval::float_value(Type::F64, bits) as f32).to_bits() == bits;
        let bits = match body.as_const(float) {
            Some(bits) => (!survives(&bits)).then(|| body.constant(Type::I64, bits)),
            None => (body[float].op == Op::Bitcast).then_some(body[float].args[0]),
        };
        let is_known = body.int(Type::I1, bits.is_some().into());
        Original { bits: bits.unwrap_or_else(|| body.int(Type::I64, 0)), is_known }
    })
}
