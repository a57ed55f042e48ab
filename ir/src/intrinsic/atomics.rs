//! Atomic accesses to 128 bits, through a generic pointer. Each number is two operands or results, the low half first.

use super::Family;
use super::row::{Rows, for_each};
use crate::{Intrinsic, MemScope, Op, Order, Type};

pub const WIDE_ATOMICS: Family = Family { stems: &["atom", "ld", "st"], describe };

/// The row that does on 128 bits what `op` does on fewer; `atomic_rmw` stands for an exchange. For `seq_cst`, a fence
/// of that order must come before it.
pub fn wide_atomic(op: Op, order: Order, scope: MemScope) -> Option<Intrinsic> {
    Intrinsic::named(&name(op, order, scope))
}

fn name(op: Op, order: Order, scope: MemScope) -> String {
    let (stem, operation, strongest) = match op {
        Op::AtomicLoad => ("ld", "", Order::Acquire),
        Op::AtomicStore => ("st", "", Order::Release),
        Op::AtomicCas => ("atom", ".cas", Order::AcqRel),
        _ => ("atom", ".exch", Order::AcqRel),
    };
    let scope = match scope {
        MemScope::Subgroup | MemScope::Workgroup => "cta",
        MemScope::Device => "gpu",
        MemScope::System => "sys",
    };
    format!("{stem}.{}.{scope}{operation}.b128", if order == Order::SeqCst { strongest } else { order }.name())
}

fn describe(rows: &mut Rows) {
    use Order::*;
    const ALL: &[Order] = &[Relaxed, Acquire, Release, AcqRel];
    // The orders that each can have, how many numbers it takes, and its code around the mnemonic.
    let accesses = [
        (Op::AtomicLoad, &[Relaxed, Acquire][..], 0, ["", "x, [$2]; mov.b128 {$0, $1}, x"]),
        (Op::AtomicStore, &[Relaxed, Release], 1, ["mov.b128 x, {$1, $2}; ", "[$0], x"]),
        (Op::AtomicRmw, ALL, 1, ["mov.b128 x, {$3, $4}; ", "x, [$2], x; mov.b128 {$0, $1}, x"]),
        (
            Op::AtomicCas,
            ALL,
            2,
            ["mov.b128 x, {$3, $4}; mov.b128 y, {$5, $6}; ", "x, [$2], x, y; mov.b128 {$0, $1}, x"],
        ),
    ];
    for_each! {
        (op, orders, numbers, [before, after]) in accesses,
        &order in orders,
        scope in [MemScope::Workgroup, MemScope::Device, MemScope::System] => {
            let (name, params) = (name(op, order, scope), [Type::PTR, Type::I64, Type::I64, Type::I64, Type::I64]);
            rows.add(&name, &params[..1 + 2 * numbers], if op == Op::AtomicStore { &[] } else { &[Type::I64; 2] })
                .ptx(format!("{{ .reg .b128 x, y; {before}{name} {after}; }}"))
                .memory()
                .since(if name.starts_with("atom") { 90 } else { 70 }, if scope == MemScope::System { 84 } else { 83 });
        }
    }
}
