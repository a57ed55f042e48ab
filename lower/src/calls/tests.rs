//! A flattened kernel has no calls, and computes what the original does.

use super::{MAX_GROWTH_IN_ALL, devirtualize, flatten, loop_tail_calls};
use crate::{Target, TargetOptions};
use std::fmt::Write;
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostics, Module, Op, Shape, text, verify};
use warpline_run::{Launch, interpret};

/// `functions` defines `@f(i32) -> i32`; the kernel calls it twice, around a barrier.
fn program(functions: &str) -> Module {
    let kernel = "kernel @k(%out: ptr) {
        %t = local_id x
        %a = call @f(%t)
        barrier
        %u = xor %t, 1
        %b = call @f(%u)
        %scaled = mul %a, 1000
        %sum = add %scaled, %b
        %to = ptr_add %out, %t * 4
        store %to, %sum
        return
    }";
    let module = text::parse("test.wir", &format!("wir 1\n{functions}\n{kernel}")).unwrap();
    verify(&module).unwrap();
    module
}

fn flattened(mut module: Module, stack_bytes: u32) -> Result<Module, Diagnostics> {
    let (scratch, kernel) = (Bump::new(), module.function_named("k").unwrap());
    devirtualize(&mut module);
    loop_tail_calls(&mut module, &scratch);
    let options = TargetOptions { stack_bytes, ..TargetOptions::new(Target::Wgsl) };
    let mut body = std::mem::take(&mut module[kernel].body);
    flatten(&mut module, (kernel, &mut body), &options, &mut { MAX_GROWTH_IN_ALL }, &scratch)?;
    assert!(body.placed().all(|value| !matches!(body[value].op.shape(), Shape::Call | Shape::CallIndirect)));
    module[kernel].body = body;
    verify(&module).unwrap();
    Ok(module)
}

fn run(module: &Module) -> Result<Vec<u8>, Diagnostics> {
    let mut launch = Launch::new("k", [1; 3], [8, 1, 1]);
    launch.push_buffer(vec![0; 32]);
    interpret(module, &mut launch).map(|()| launch.buffers.remove(0))
}

/// Returns the opcodes of the flat kernel.
fn assert_flattens(functions: &str, stack_bytes: u32) -> Vec<Op> {
    let module = program(functions);
    let flat = flattened(module.clone(), stack_bytes).unwrap();
    assert_eq!(run(&flat).unwrap(), run(&module).unwrap());
    let body = &flat[flat.function_named("k").unwrap()].body;
    body.placed().map(|value| body[value].op).collect()
}

const FIBONACCI: &str = "func @f(%n: i32) -> i32 {
      %small = icmp ult %n, 2
      branch %small, leaf, inner
    leaf:
      return 1
    inner:
      %n1 = sub %n, 1
      %a = call @f(%n1)
      %n2 = sub %n, 2
      %b = call @f(%n2)
      %a3 = mul %a, 3
      %r = xor %a3, %b
      return %r
    }";

#[test]
fn recursion_keeps_live_values() {
    assert_flattens(FIBONACCI, 128);
}

#[test]
fn a_stack_overflow_traps() {
    let error = run(&flattened(program(FIBONACCI), 40).unwrap()).unwrap_err();
    assert!(error.to_string().contains("stack overflow in `f`"), "{error}");
}

#[test]
fn each_activation_has_its_own_slots() {
    let functions = "func @f(%n: i32) -> i32 {
          slot $0 size(8) align(8)
          store $0, i64 5
          %flag, %wide = call @g(%n, $0)
          %left: i64 = load $0
          %sum = add %left, %wide
          %low: i32 = trunc %sum
          %r = select %flag, %low, %n
          return %r
        }
        func @g(%n: i32, %outer: ptr) -> i1, i64 {
          %done = icmp eq %n, 0
          branch %done, leaf, inner
        leaf:
          return false, 3
        inner:
          %m = sub %n, 1
          %x = call @f(%m)
          %wide: i64 = zext %x
          store %outer, %wide
          return true, %wide
        }";
    assert_flattens(functions, 512);
}

const PING_PONG: &str = "global @steps size(24) align(8) reloc(0, ptr @ping) reloc(8, ptr @pong) = zero
    func @ping(%n: i32, %x: i32) -> i32 {
      %done = icmp eq %n, 0
      branch %done, end, more
    end:
      return %x
    more:
      %m = sub %n, 1
      %y = mul %x, 3
      %next: ptr = load @steps + NEXT
      tail_call_indirect %next(%m, %y)
    }
    func @pong(%n: i32, %x: i32) -> i32 {
      %wide: f64 = uitofp %n
      tail_call @bounce(%wide, %x)
    }
    func @bounce(%wide: f64, %x: i32) -> i32 {
      %n: i32 = fptoui %wide
      %y = add %x, 7
      tail_call_indirect @ping(%n, %y)
    }
    func @f(%t: i32) -> i32 {
      tail_call @ping(1000, %t)
    }";

#[test]
fn mutual_indirect_tail_calls_need_no_stack() {
    assert_flattens(&PING_PONG.replace("NEXT", "8"), 0);
}

#[test]
fn a_call_through_null_traps() {
    let error = run(&flattened(program(&PING_PONG.replace("NEXT", "16")), 0).unwrap()).unwrap_err();
    assert!(error.to_string().contains("indirect call"), "{error}");
}

/// Each of `levels` functions has two calls of the one below, of which a thread takes one.
fn doubling_tower(levels: u32, leaf: &str) -> String {
    let mut source = format!("func @f0(%x: i32) -> i32 {{\n {leaf}\n return %x\n }}\n");
    for level in 0..levels {
        let name = if level + 1 == levels { "f".into() } else { format!("f{}", level + 1) };
        writeln!(
            source,
            "func @{name}(%x: i32) -> i32 {{
               %y = mul %x, 5
               %high = lshr %y, 2
               %odd: i1 = trunc %high
               branch %odd, left, right
             left:
               %a = call @f{level}(%y)
               %a1 = add %a, %x
               return %a1
             right:
               %b = call @f{level}(%high)
               %b1 = xor %b, %y
               return %b1
             }}"
        )
        .unwrap();
    }
    source
}

#[test]
fn code_grows_linearly() {
    let opcodes = assert_flattens(&doubling_tower(40, ""), 0);
    assert!(opcodes.len() < 4000, "{} instructions", opcodes.len());
}

#[test]
fn code_with_subgroup_operations_is_never_shared() {
    let flat = flattened(program(&doubling_tower(12, "%any = vote_any true, 0")), 0).unwrap();
    let body = &flat[flat.function_named("k").unwrap()].body;
    assert_eq!(body.placed().filter(|&value| body[value].op == Op::VoteAny).count(), 2 << 12);
}

#[test]
fn an_undefined_callee_is_reported_with_its_call_chain() {
    let functions = "declare func @missing()\n func @f(%x: i32) -> i32 {\n call @missing()\n return %x\n }";
    let error = flattened(program(functions), 0).unwrap_err().to_string();
    assert!(
        error.contains("`missing` is called but not defined") && error.contains("`f` is called from `k`"),
        "{error}"
    );
}

#[test]
fn many_values_across_many_calls_wait_in_memory() {
    let with_calls = |count: usize| {
        let mut text = String::from(
            "internal func @next(%n: i32) -> i32 {
               %is_odd: i1 = trunc %n
               branch %is_odd, again, done(%n)
             again:
               %even = add %n, 1
               %rest = call @next(%even)
               jump done(%rest)
             done(%result: i32):
               return %result
             }
             internal func @f(%s0: i32) -> i32 {\n",
        );
        (0..count).for_each(|i| writeln!(text, "%a{i} = add %s0, {i}\n%v{i} = call @next(%a{i})").unwrap());
        (0..count).for_each(|i| writeln!(text, "%m{i} = mul %s{i}, 31\n%s{} = xor %m{i}, %v{i}", i + 1).unwrap());
        text + &format!("return %s{count}\n}}")
    };
    let arguments = |count| {
        let module = flattened(program(&with_calls(count)), 64).unwrap();
        let body = &module[module.kernels().next().unwrap()].body;
        body.blocks().flat_map(|block| body.out_edges(block)).map(|edge| body.edge_args(edge).len()).sum::<usize>()
    };
    assert_flattens(&with_calls(400), 64);
    assert!(arguments(1600) < 4 * arguments(400));
}
