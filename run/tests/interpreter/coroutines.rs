//! Coroutines that are not split.

use crate::{fails, kernel, run};

/// A coroutine that starts suspended, and then counts to `%limit` in its promise, suspending after each number through
/// `wait`. Its clean-up adds 1000 to `%out`'s first word. The first entry's tail reads a slot.
fn counter(wait: &str) -> String {
    format!(
        "func @counter(%out: ptr, %limit: i32) -> ptr {{
      slot $0 size(4) align(4)
      slot $1 size(8) align(8)
      coro_id $0, 8
      %size = coro_size
      %memory = alloc %size
      %handle = coro_begin %memory
      store $1, %handle
      coro_save
      coro_suspend round(1), clean, end
    round(%i: i32):
      store $0, %i
      %next = add %i, 1
      %over = icmp ugt %i, %limit
      branch %over, last, pause
    pause:
      coro_save
      {wait}
      coro_suspend round(%next), clean, end
    last:
      coro_save
      coro_suspend final clean, clean, end
    clean:
      %old = atomic_rmw add %out, i32 1000
      %frame = coro_free %handle
      free %frame
      jump end
    end:
      coro_end
      %result: ptr = load $1
      return %result
    }}\n"
    )
}

fn client(steps: &str) -> String {
    kernel(&format!("%h = call @counter(%out, 1)\n%promise = coro_promise %h, 4\n{steps}\nreturn"))
}

#[test]
fn a_generator_yields_through_its_promise() {
    let body = "%h = call @counter(%out, 4)
      %promise = coro_promise %h, 4
      jump next
    next:
      coro_resume %h
      %done = coro_done %h
      branch %done, finish, take
    take:
      %x: i32 = load %promise
      %old = atomic_rmw add %out, %x
      jump next
    finish:
      %same = coro_from_promise %promise, 4
      coro_destroy %same
      return";
    assert_eq!(run(&(kernel(body) + &counter("")), 2, 3, 1), [6 * 1010]);
}

#[test]
fn await_suspend_may_resume_or_destroy_its_own_coroutine() {
    let program = |action: &str, then: &str| {
        client(&format!("coro_resume %h\n{then}"))
            + &counter("await_void @hand_over(%out, %handle)")
            + &format!("func @hand_over(%out: ptr, %h: ptr) {{\n{action} %h\nstore %out + 4, i32 1\nreturn\n}}")
    };
    assert_eq!(run(&program("coro_destroy", ""), 1, 1, 2), [1000, 1]);
    assert_eq!(run(&program("coro_resume", "%x: i32 = load %promise\nstore %out, %x"), 1, 1, 2), [2, 1]);
    fails(&program("coro_resume", "coro_resume %h"), 1, &["`counter`, which has finished"]);
}

#[test]
fn an_await_may_decline_to_suspend() {
    let wait = "%suspends = await_bool @decline(%out, %handle)\nbranch %suspends, sleep, round(%next)\nsleep:";
    let program = client("coro_resume %h\n%x: i32 = load %promise\nstore %out, %x")
        + &counter(wait)
        + "func @decline(%out: ptr, %h: ptr) -> i1 {\nreturn false\n}";
    assert_eq!(run(&program, 1, 1, 1), [2]);
}

#[test]
fn transfer_takes_no_stack() {
    let body = "%h = call @counter(%out, 5000)\ncoro_resume %h\n%p = coro_promise %h, 4\n%x: i32 = load %p\nstore %out, %x\nreturn";
    let again = "func @again(%out: ptr, %h: ptr) -> ptr {\nreturn %h\n}";
    assert_eq!(run(&(kernel(body) + &counter("await_handle @again(%out, %handle)") + again), 1, 1, 1), [5001]);
}

#[test]
fn a_destroyed_frame_cannot_be_used() {
    for then in ["coro_resume %h", "coro_destroy %h", "%d = coro_done %h", "%p = coro_promise %h, 4\nstore %p, %t"] {
        fails(&(client(&format!("coro_destroy %h\n{then}")) + &counter("")), 1, &["destroyed frame"]);
    }
    fails(&(client("coro_destroy %h\nstore %promise, %t") + &counter("")), 1, &["frame was destroyed"]);
    fails(&(client("free %h\ncoro_resume %h") + &counter("")), 1, &["freed or dead"]);
}
