//! Data races in shared memory and in buffers, and what only looks like one.

use crate::{fails, kernel, launch, module, run};
use warpline_run::{Launch, Limits, interpret_with};

fn with_shared(body: &str) -> String {
    kernel(&format!("%mine = ptr_add @s, %t * 4\n%u = xor %t, 1\n%other = ptr_add @s, %u * 4\n{body}\nreturn"))
        + "global @s shared size(16) align(4)"
}

fn exchange(between: &str) -> String {
    with_shared(&format!("store %mine, %t\n{between}\n%x: i32 = load %other\nstore %own, %x"))
}

#[test]
fn a_missing_barrier_is_a_race_with_both_places() {
    let phrases =
        ["test.wir:8:", "data race in shared memory: write at offset 4 of `s`", "test.wir:10:", "(0, 0, 0) used it"];
    fails(&exchange(""), 4, &phrases);
    fails(&with_shared("store @s, %t"), 2, &["data race", "wrote it"]);
    fails(&with_shared("store %mine, %t\nbarrier\n%x: i32 = load %other\nstore %mine, %x"), 2, &["data race"]);
    fails(&with_shared("store %mine, i32 0\n%x = atomic_rmw add @s, %t"), 2, &["data race"]);
}

#[test]
fn barriers_of_either_kind_order_accesses() {
    assert_eq!(run(&exchange("barrier"), 2, 4, 4), [1, 0, 3, 2]);
    assert_eq!(run(&exchange("subgroup_barrier -1"), 2, 4, 4), [1, 0, 3, 2]);
}

#[test]
fn a_subgroup_barrier_orders_only_its_members() {
    fails(&exchange("%odd = and %t, 1\n%mask = shl i32 5, %odd\nsubgroup_barrier %mask"), 4, &["data race"]);
}

#[test]
fn equal_writes_and_neighbouring_bytes_are_no_race() {
    assert_eq!(run(&with_shared("store @s, i32 9\n%x: i32 = load @s\nstore %own, %x"), 1, 4, 4), [9; 4]);
    let bytes =
        "%p = ptr_add @s, %t\n%b: i8 = trunc %t\nstore %p, %b\n%x: i32 = uniform_load ptr.shared @s\nstore %own, %x";
    assert_eq!(run(&with_shared(bytes), 1, 4, 4), [0x0302_0100; 4]);
}

#[test]
fn a_lock_orders_what_it_guards() {
    let body = "store @s, i32 0
      store @s + 4, i32 0
      barrier
      jump take
    take:
      %held = atomic_cas @s, i32 0, i32 1
      switch %held, take, 0: inside
    inside:
      %old: i32 = load @s + 4
      %new = add %old, 1
      store @s + 4, %new
      atomic_store @s, i32 0
      barrier
      %sum: i32 = load @s + 4
      store %out, %sum";
    assert_eq!(run(&with_shared(body), 1, 64, 1), [64]);
}

/// The warnings of a launch that succeeds.
fn warnings(body: &str, groups: u32, threads: u32) -> Vec<String> {
    let (launch, outcome) = launch(&kernel(&format!("%g = group_id x\n{body}\nreturn")), groups, threads, 64);
    outcome.unwrap();
    launch.warnings.iter().map(ToString::to_string).collect()
}

#[test]
fn a_race_in_a_buffer_is_one_warning_with_both_places() {
    let shift = "%x: i32 = load %own + 4\n%y = add %x, 1\nstore %own, %y";
    let [within] = &warnings(shift, 1, 8)[..] else { panic!() };
    for phrase in [
        "test.wir:8:1: warning: data race in global memory: write at offset 4",
        "test.wir:6:1: note: thread (0, 0, 0) used",
    ] {
        assert!(within.contains(phrase), "{within}");
    }
    assert_eq!(warnings(&shift.replace("%y =", "barrier\n%y ="), 1, 8), [""; 0]);
    // Neither a barrier nor an earlier atomic orders two workgroups.
    let across =
        warnings("%n = atomic_rmw add %out + 64, i32 1\n%m = add %n, 1\nbarrier\nstore %own, %m\nbarrier", 2, 1);
    assert!(across[0].contains("of workgroup (0, 0, 0) wrote it here"), "{across:?}");
}

#[test]
fn the_last_workgroup_may_read_what_the_others_published() {
    let body = "%first = mul %g, 4
      %mine = ptr_add %own, %first * 4
      store %mine + 4, i32 7
      barrier
      %leads = icmp eq %t, 0
      branch %leads, count, wait(0)
    count:
      %ticket = atomic_rmw add %out, i32 1
      jump wait(%ticket)
    wait(%taken: i32):
      %is_last = icmp eq %taken, 2
      %lasts = barrier_count %is_last
      switch %lasts, done, 1: sum
    sum:
      %x: i32 = load %own + 4
      store %own + 128, %x
      jump done
    done:";
    assert_eq!(warnings(body, 3, 4), [""; 0]);
    assert_eq!(warnings(&body.replace("atomic_rmw add %out, i32 1", "add %g, 0"), 3, 4).len(), 1);
}

#[test]
fn a_clamped_index_is_a_warning_or_if_asked_an_error() {
    let body = "intrinsic \"check_index\", %t, 2";
    assert!(warnings(body, 1, 3).is_empty());
    let [warning] = &warnings(body, 2, 5)[..] else { panic!() };
    assert!(warning.contains("warning: the index 3 is out of bounds, and is clamped to 2"), "{warning}");
    let (mut launch, mut limits) = (Launch::new("k", [1; 3], [4, 1, 1]), Limits::default());
    launch.push_buffer(Vec::new());
    limits.strict = true;
    let error = interpret_with(&module(&kernel(&format!("{body}\nreturn"))), &mut launch, limits).unwrap_err();
    assert!(error.to_string().contains("test.wir:5:1: error: the index 3"), "{error}");
}
