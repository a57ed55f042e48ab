//! Data races in shared memory, and what only looks like one.

use crate::{fails, kernel, run};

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
