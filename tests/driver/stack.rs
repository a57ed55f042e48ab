//! LLVM's `alloca` in a loop and of run-time size.

use crate::support::{Program, assert_has, launch};
use warpline::{Options, Source, Target};

fn program(text: &str) -> Program {
    let intrinsics = "declare ptr @llvm.stacksave.p0()\ndeclare void @llvm.stackrestore.p0(ptr)";
    Program::of(vec![Source::new("k.ll", format!("{text}\n{intrinsics}\n"))])
}

/// A kernel that runs `round` with `%i` from 0 up to `%n`, and then `end`.
fn looping(prelude: &str, start: &str, round: &str, end: &str) -> Program {
    program(&format!(
        "{prelude}
        define ptx_kernel void @main(i32 %n, ptr %out) {{
        entry:\n{start}\nbr label %loop
        loop:\n%i = phi i32 [ 0, %entry ], [ %next, %loop ]\n{round}
          %next = add i32 %i, 1\n%more = icmp ult i32 %next, %n\nbr i1 %more, label %loop, label %done
        done:\n{end}\nret void
        }}"
    ))
}

#[test]
fn each_round_of_a_loop_gets_new_memory() {
    let keep = "define internal void @keep(ptr %table, i32 %i, ptr %cell) noinline {
        %at = getelementptr ptr, ptr %table, i32 %i\nstore ptr %cell, ptr %at\nret void\n}";
    let round = "%cell = alloca i32\nstore i32 %i, ptr %cell\ncall void @keep(ptr %table, i32 %i, ptr %cell)";
    let end = "%at = getelementptr ptr, ptr %table, i32 1\n%kept = load ptr, ptr %at
        %x = load i32, ptr %kept\nstore i32 %x, ptr %out";
    looping(keep, "%table = alloca [4 x ptr]", round, end).assert_gives(&launch(1, &[&4u32.to_le_bytes()], 1), &[1]);

    let round = "%old = phi ptr [ %out, %entry ], [ %new, %loop ]\n%new = alloca i32\nstore i32 100, ptr %new
        %x = load i32, ptr %old\n%y = add i32 %x, %i\nstore i32 %y, ptr %new";
    looping("", "", round, "store i32 %y, ptr %out").assert_gives(&launch(1, &[&4u32.to_le_bytes()], 1), &[6]);
}

#[test]
fn memory_that_no_later_round_can_reach_takes_no_stack() {
    let lend = "define internal void @lend(ptr %cell, ptr %out) noinline {
        %x = load i32, ptr %cell\n%old = atomicrmw add ptr %out, i32 %x monotonic\nret void\n}";
    let lent = "%cell = alloca [4096 x i8], align 4\nstore i32 %i, ptr %cell\ncall void @lend(ptr %cell, ptr %out)";
    let restored = format!(
        "%mark = call ptr @llvm.stacksave.p0()\n{lent}\nstore volatile ptr %cell, ptr %holder
        call void @llvm.stackrestore.p0(ptr %mark)"
    );
    for round in [lent, &restored] {
        looping(lend, "%holder = alloca ptr", round, "").assert_gives(&launch(1, &[&100u32.to_le_bytes()], 1), &[4950]);
    }
}

/// Sums 1 to `n` by way of an array of `n` words in each of `n` nested calls.
const NESTED: &str = "define i32 @sum(i32 %n) {
entry:
  %array = alloca i32, i32 %n, align 32
  %address = ptrtoint ptr %array to i32
  %misalignment = and i32 %address, 31
  %less = sub i32 %n, 1
  %last = getelementptr i32, ptr %array, i32 %less
  store volatile i32 %n, ptr %last
  %is_leaf = icmp eq i32 %less, %misalignment
  br i1 %is_leaf, label %done, label %deeper
deeper:
  %inner = call i32 @sum(i32 %less)
  br label %done
done:
  %rest = phi i32 [ 0, %entry ], [ %inner, %deeper ]
  %own = load volatile i32, ptr %last
  %total = add i32 %own, %rest
  ret i32 %total
}";

#[test]
fn a_size_known_at_run_time_is_given_back_by_a_restore_or_a_return() {
    let round = "%mark = call ptr @llvm.stacksave.p0()\n%own = alloca i8, i32 %n\nstore volatile i8 1, ptr %own
        %depth = and i32 %i, 7\n%count = add i32 %depth, 1\n%sum = call i32 @sum(i32 %count)
        %byte = load volatile i8, ptr %own\n%one = zext i8 %byte to i32\n%product = mul i32 %sum, %one
        %old = atomicrmw add ptr %out, i32 %product monotonic\ncall void @llvm.stackrestore.p0(ptr %mark)";
    looping(NESTED, "", round, "").assert_gives(&launch(2, &[&80u32.to_le_bytes()], 1), &[2 * 10 * 120]);
}

#[test]
fn the_stack_serves_its_last_byte_and_then_traps() {
    let program = program(
        "define ptx_kernel void @main(i64 %n, ptr %out) {\n%array = alloca i32, i64 %n
        store volatile i32 5, ptr %array\n%x = load volatile i32, ptr %array\nstore i32 %x, ptr %out\nret void\n}",
    )
    .with(|options| options.target.stack_bytes = 1024);
    program.assert_gives(&launch(1, &[&256u64.to_le_bytes()], 1), &[5]);
    for count in [257u64, 1 << 30, 1 << 62] {
        program.assert_traps(&launch(1, &[&count.to_le_bytes()], 1), &["k.ll:2", "stack overflow"]);
    }
}

#[test]
fn an_exported_function_keeps_its_parameters() {
    let artifact = program(NESTED).build(Options::new(Target::Ptx), |build| build.compile()).unwrap();
    let ptx = artifact.text().unwrap();
    let header = ptx.rsplit(" sum(").next().and_then(|rest| rest.split(')').next()).unwrap();
    assert_eq!(header.matches(".param").count(), 1, "{ptx}");
}

/// A coroutine that takes `%n` bytes of stack, does `before` its suspension, and does `after` it.
fn coroutine(before: &str, after: &str) -> Program {
    Program::new(&[&format!(
        "internal func @twice(%n: i64, %out: ptr) -> ptr {{
          %outer = stack_save
          coro_id null, 16
          %size = coro_size
          %memory = alloc %size
          %handle = coro_begin %memory
          jump round
        round:
          %mark = stack_save
          %own = stack_alloc %n, 4
          store volatile %own, i32 3
          %x: i32 = load volatile %own
          atomic_rmw add %out, %x
          {before}
          coro_save
          coro_suspend resumed, clean, leave
        resumed:
          {after}
          jump round
        clean:
          %frame = coro_free %handle
          free %frame
          jump leave
        leave:
          coro_end
          stack_restore %outer
          return %handle
        }}
        kernel @main(%n: i64, %out: ptr) {{
          %handle = call @twice(%n, %out)
          coro_resume %handle
          coro_destroy %handle
          return
        }}"
    )])
}

#[test]
fn a_coroutine_gives_its_stack_back_before_it_suspends() {
    coroutine("stack_restore %mark", "").assert_gives(&launch(1, &[&1000u64.to_le_bytes()], 1), &[6]);
    assert_has(
        &coroutine("", "stack_restore %mark").errors(),
        &["0.wir:11", "may suspend while it holds stack memory"],
    );
}
