//! Coroutines as LLVM's own passes leave them.

use crate::support::{Program, launch};
use warpline::Source;

/// Starts `@task`, which the text defines, resumes it once, and destroys it.
fn program(task: &str) -> Program {
    let text = format!(
        "{task}
        define ptx_kernel void @main(ptr %out) {{
          %memory = alloca [64 x i8], align 16
          %handle = call ptr @task(ptr %memory, ptr %out)
          %resume = call ptr @llvm.coro.subfn.addr(ptr %handle, i8 0)
          call fastcc void %resume(ptr %handle)
          %destroy = call ptr @llvm.coro.subfn.addr(ptr %handle, i8 1)
          call fastcc void %destroy(ptr %handle)
          ret void
        }}"
    );
    Program::of(vec![Source::new("k.ll", text)])
}

#[test]
fn a_private_local_moves_to_the_frame_and_a_save_waits_for_what_can_resume() {
    let task = "define internal ptr @task(ptr %memory, ptr %out) presplitcoroutine {
          %local = alloca [2 x i32], addrspace(5)
          %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
          %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
          %save = call token @llvm.coro.save(ptr null)
          %index = load i32, ptr %out
          %cell = getelementptr i32, ptr addrspace(5) %local, i32 %index
          store i32 7, ptr addrspace(5) %cell
          %same = atomicrmw add ptr %out, i32 0 monotonic
          %first = call i8 @llvm.coro.suspend(token %save, i1 false)
          switch i8 %first, label %end [i8 0, label %resumed]
        resumed:
          %kept = load i32, ptr addrspace(5) %local
          %sum = add i32 %kept, %index
          store i32 %sum, ptr %out
          %second = call i8 @llvm.coro.suspend(token none, i1 true)
          switch i8 %second, label %end [i8 1, label %destroyed]
        destroyed:
          %old = atomicrmw add ptr %out, i32 10 monotonic
          br label %end
        end:
          call void @llvm.coro.end(ptr %handle, i1 false, token none)
          ret ptr %handle
        }";
    program(task).assert_gives(&launch(1, &[], 1), &[17]);
}

#[test]
fn a_coroutine_that_is_split_can_keep_its_intrinsics() {
    let piece = |name: &str, amount: u32| {
        format!(
            "define internal fastcc void @{name}(ptr %frame) {{\n%field = getelementptr ptr, ptr %frame, i32 2
            %out = load ptr, ptr %field\n%old = atomicrmw add ptr %out, i32 {amount} monotonic\nret void\n}}\n"
        )
    };
    let task = "@pieces = private constant [2 x ptr] [ptr @resume, ptr @destroy]
        define internal ptr @task(ptr %memory, ptr %out) {
          %id = call token @llvm.coro.id(i32 0, ptr null, ptr @task, ptr @pieces)
          %allocates = call i1 @llvm.coro.alloc(token %id)
          %room = select i1 %allocates, ptr %memory, ptr null
          %handle = call ptr @llvm.coro.begin(token %id, ptr %room)
          store [2 x ptr] [ptr @resume, ptr @destroy], ptr %handle
          %field = getelementptr ptr, ptr %handle, i32 2
          store ptr %out, ptr %field
          ret ptr %handle
        }";
    program(&(piece("resume", 7) + &piece("destroy", 10) + task)).assert_gives(&launch(1, &[], 1), &[17]);
}
