//! Whose `seq_cst` stands for a relaxed CUDA atomic.

use crate::module;
use warpline_ir::{MemScope, Op, Order};

const RELAXED: (Order, MemScope) = (Order::Relaxed, MemScope::Device);
const AS_STATED: (Order, MemScope) = (Order::SeqCst, MemScope::System);

const ADD: &str = "atomicrmw add ptr %p, i32 1 seq_cst";
const COMPARE_EXCHANGE: &str = "cmpxchg ptr %p, i32 0, i32 1 seq_cst seq_cst";
const CUDA: &str = "nvvm-reflect-ftz";
const CLANG_22: &str = "Debian clang version 22.1.8 (1~deb12u1)";
const LIBDEVICE: &str = "clang version 3.8.0 (tags/RELEASE_380/final)";

/// The order and scope of each atomic instruction in a module with this flag and these producers.
fn orders(flag: &str, producers: &[&str], instructions: &[&str]) -> Vec<(Order, MemScope)> {
    let producers = Vec::from_iter(producers.iter().map(|producer| format!("!{{!\"{producer}\"}}")));
    let module = module(&format!(
        "define void @f(ptr %p) {{\n{}\nret void\n}}
         !llvm.module.flags = !{{!0}}
         !llvm.ident = !{{{}}}
         !0 = !{{i32 4, !\"{flag}\", i32 0}}",
        instructions.join("\n"),
        producers.join(", ")
    ));
    let body = &module[module.function_named("f").unwrap()].body;
    let atomics = body.placed().map(|value| body[value]).filter(|inst| inst.op != Op::Return && inst.has_effect());
    atomics.map(|inst| (inst.mem().order, inst.mem().scope)).collect()
}

#[test]
fn cuda_from_clang_up_to_22_is_relaxed() {
    for producers in [&[CLANG_22][..], &[CLANG_22, LIBDEVICE], &["clang version 14.0.6"]] {
        assert_eq!(orders(CUDA, producers, &[ADD, COMPARE_EXCHANGE]), [RELAXED; 2], "{producers:?}");
    }
}

#[test]
fn other_front_ends_mean_what_they_state() {
    let rustc = "rustc version 1.95.0";
    for producers in [&[][..], &[rustc], &[LIBDEVICE], &["clang version 23.1.0", LIBDEVICE], &[CLANG_22, rustc]] {
        assert_eq!(orders(CUDA, producers, &[ADD, COMPARE_EXCHANGE]), [AS_STATED; 2], "{producers:?}");
    }
    assert_eq!(orders("openmp-device", &[CLANG_22], &[ADD]), [AS_STATED]);
}

#[test]
fn orders_that_cuda_cannot_have_written_are_kept_with_the_locks_built_on_them() {
    for (instruction, stated) in [
        ("store atomic i32 0, ptr %p seq_cst, align 4", AS_STATED),
        ("load atomic i32, ptr %p acquire, align 4", (Order::Acquire, MemScope::System)),
        ("fence seq_cst", AS_STATED),
        ("atomicrmw xchg ptr %p, i32 0 release", (Order::Release, MemScope::System)),
        ("atomicrmw add ptr %p, i32 1 syncscope(\"block\") seq_cst", (Order::SeqCst, MemScope::Workgroup)),
    ] {
        assert_eq!(orders(CUDA, &[CLANG_22], &[ADD, COMPARE_EXCHANGE, instruction]), [RELAXED, AS_STATED, stated]);
    }
}

#[test]
fn threadfence_leaves_compare_exchange_relaxed() {
    let orders = orders(CUDA, &[CLANG_22], &[COMPARE_EXCHANGE, "call void @llvm.nvvm.membar.gl()"]);
    assert_eq!(orders, [RELAXED, (Order::SeqCst, MemScope::Device)]);
}
