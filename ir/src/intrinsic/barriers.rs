//! Numbered barriers, and the other ways in which a thread waits or ends.

use super::Family;
use super::row::{Primitive, Rows, for_each, optional};
use crate::{Imm, Op, Type};

pub const BARRIERS: Family =
    Family { stems: &["check_index", "barrier", "bar", "nanosleep", "exit", "pmevent", "pm"], describe };

fn describe(rows: &mut Rows) {
    let word = Type::I32;
    // With `.aligned`, all threads of a warp come to the same instruction. Without it they may meet from anywhere.
    for (is_aligned, aligned) in optional(".aligned") {
        let row =
            rows.add(format!("barrier.sync{aligned}"), &[word], &[]).nvvm(format!("barrier.cta.sync{aligned}.all"));
        row.memory()
            .convergent()
            .primitive(Primitive::Barrier { waits: true })
            .define_effect(|code, _| _ = code.emit(|b| b.barrier()));
        if is_aligned {
            row.nvvm("barrier.n").nvvm("bar.sync")
        } else {
            row.nvvm("barrier.sync")
        };

        for (waits, action) in [(true, "sync"), (false, "arrive")] {
            let row = rows.add(format!("barrier.{action}{aligned} count"), &[word; 2], &[]);
            row.nvvm(format!("barrier.cta.{action}{aligned}.count"));
            row.memory().convergent().primitive(Primitive::Barrier { waits });
            if waits {
                row.nvvm(if is_aligned { "barrier" } else { "barrier.sync.cnt" });
            }
        }
        for_each! {
            (operation, ty, suffix) in [("popc", word, "u32"), ("and", Type::I1, "pred"), ("or", Type::I1, "pred")],
            (has_count, count) in optional(" count") => {
                let params: &[Type] = if has_count { &[word, word, Type::I1] } else { &[word, Type::I1] };
                let row = rows
                    .add(format!("barrier.red.{operation}{aligned}.{suffix}{count}"), params, &[ty])
                    .nvvm(format!("barrier.cta.red.{operation}{aligned}.{}", if has_count { "count" } else { "all" }))
                    .memory()
                    .convergent();
                if !has_count {
                    row.define(move |x| {
                        let counted = if operation == "and" { !x[1] } else { x[1] };
                        let count = counted.code.emit(|b| b.op(Op::BarrierCount, word, &[counted.value], Imm::None));
                        match operation {
                            "and" => count.equals(0),
                            "or" => count.differs(0),
                            _ => count,
                        }
                    });
                }
            }
        }
    }
    let row = rows.add("bar.warp.sync", &[word], &[]).nvvm("bar.warp.sync").memory().convergent().core();
    row.define_effect(|_, x| _ = super::warps::collective(Op::SubgroupBarrier, Type::VOID, x, Imm::None));
    rows.add("nanosleep.u32", &[word], &[]).nvvm("nanosleep").effect().define_as_nothing();
    rows.add("exit", &[], &[]).nvvm("exit").memory().primitive(Primitive::Exit);
    // No instruction of PTX: a reader marks with it an index that its language clamps.
    rows.add("check_index", &[word; 2], &[]).effect().primitive(Primitive::CheckIndex).define_as_nothing().ptx =
        "// index $0, at most $1".into();
    rows.add("pmevent.mask", &[Type::I16], &[])
        .nvvm("pm.event.mask")
        .effect()
        .define_as_nothing()
        .constant(0, 0..=0xffff);
}
