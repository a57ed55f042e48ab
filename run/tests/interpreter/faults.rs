//! The debugger's checks on one thread.

use crate::{fails, kernel};

#[test]
fn accesses_stay_within_their_object() {
    let place = "test.wir:5:";
    let past = "out-of-bounds write of 4 bytes at offset 16 of the buffer of argument 0 (`out`), which has 16 bytes";
    fails(&kernel("store %own, %t\nreturn"), 5, &[place, past, "thread (4, 0, 0)"]);
    fails(&kernel("%x: i8 = load %out - 1\nreturn"), 1, &["out-of-bounds read of 1 byte at offset -1"]);
    fails(&kernel("memset %out, 0, i64 -1\nreturn"), 1, &["out-of-bounds write"]);
    fails(&kernel("store null + 8, %t\nreturn"), 1, &["through a null pointer"]);
    fails(&kernel("%p: ptr = int_to_ptr i64 0x123456789abcdef0\nstore %p, %t\nreturn"), 1, &["no object at all"]);
}

#[test]
fn accesses_keep_their_promises() {
    fails(&kernel("store %out + 2, %t\nreturn"), 1, &["misaligned write", "multiple of 4"]);
    fails(
        &(kernel("store @c, %t\nreturn") + "global @c size(4) align(4) read_only = zero"),
        1,
        &["`c`, which is read-only"],
    );
    fails(&kernel("%p: ptr.shared = space_cast %out\nstore %p, %t\nreturn"), 1, &["through a shared pointer"]);
    fails(&kernel("%p = ptr_add %out, i32 4\nmemcpy %p, %out, i32 8\nreturn"), 1, &["overlap"]);
}

#[test]
fn a_dead_slot_is_found_even_after_its_number_is_reused() {
    let local = "func @local() -> ptr {\nslot $0 size(4) align(4)\nreturn $0\n}";
    fails(&(kernel("%p = call @local()\nstore %p, %t\nreturn") + local), 1, &["stack slot of `local`, which is dead"]);
    let much_later = "%p = call @local()
      jump again(0)
    again(%i: i32):
      %q = call @local()
      %next = add %i, 1
      switch %i, again(%next), 1000: done
    done:
      store %p, %t
      return";
    fails(&(kernel(much_later) + local), 1, &["dead stack slot"]);
    let ended = "kernel @k(%out: ptr) {
      slot $0 size(4) align(4)
      lifetime_start $0
      store $0, i32 1
      lifetime_end $0
      store $0, i32 2
      return
    }";
    fails(ended, 1, &["test.wir:7:", "dead outside its lifetime"]);
}

#[test]
fn freed_memory_is_dead() {
    fails(&kernel("%p = alloc 4\nfree %p\nstore %p, %t\nreturn"), 1, &["already freed"]);
    fails(&kernel("%p = alloc 4\nfree %p\nfree %p\nreturn"), 1, &["`free` of memory"]);
    fails(&kernel("free %out\nreturn"), 1, &["`free` of memory"]);
}

#[test]
fn faulty_calls_show_the_stack() {
    let callee = "func @f(%x: i32) {\nunreachable\n}";
    fails(&(kernel("call @f(%t)\nreturn") + callee), 1, &["marked unreachable", "`f` is called from `k`"]);
    fails(&(kernel("call_indirect @f()\nreturn") + callee), 1, &["another signature"]);
    fails(&kernel("call_indirect %out()\nreturn"), 1, &["no function's address"]);
}

#[test]
fn limits_end_runaway_programs() {
    fails(&kernel("jump spin\nspin:\njump spin"), 2, &["over 5000000 steps"]);
    fails(
        &(kernel("call @f()\nreturn") + "func @f() {\ncall @f()\nreturn\n}"),
        1,
        &["stack overflow", "183 more calls"],
    );
    fails(&(kernel("return") + "global @big size(4294967296) align(4) = zero"), 1, &["more memory", "`big`"]);
    fails(&kernel("%p = alloc -1\nreturn"), 1, &["more memory"]);
}
