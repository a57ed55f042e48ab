//! Barriers, subgroups and threads that wait for each other.

use crate::{fails, kernel, run};

#[test]
fn a_barrier_counts_only_threads_that_have_not_returned() {
    let body = "%leaves = icmp uge %t, 5
      branch %leaves, done, stay
    stay:
      %odd: i1 = trunc %t
      %count = barrier_count %odd
      store %own, %count
      jump done
    done:
      return";
    assert_eq!(run(&kernel(body), 1, 8, 6), [2, 2, 2, 2, 2, 0]);
}

#[test]
fn all_threads_must_reach_the_same_barrier() {
    let apart = |wait| kernel(&format!("switch %t, a, 2: b\na:\n{wait}\nreturn\nb:\n{wait}\nreturn"));
    let phrases = ["not all threads", "test.wir:10:", "thread (2, 0, 0) waits here instead"];
    fails(&apart("barrier"), 4, &phrases);
    fails(&(apart("call @wait()") + "func @wait() {\nbarrier\nreturn\n}"), 4, &phrases);
}

#[test]
fn shuffles_keep_within_their_segments() {
    let shuffled =
        |op: &str| run(&kernel(&format!("%x = {op}, 4, -1\nstore %own, %x\nreturn")), 1, 40, 40)[32..].to_vec();
    assert_eq!(shuffled("shuffle %t, 5"), [33, 33, 33, 33, 37, 37, 37, 37]);
    assert_eq!(shuffled("shuffle_up %t, 1"), [32, 32, 33, 34, 36, 36, 37, 38]);
    assert_eq!(shuffled("shuffle_down %t, 2"), [34, 35, 34, 35, 38, 39, 38, 39]);
    assert_eq!(shuffled("shuffle_xor %t, 4"), [32, 33, 34, 35, 32, 33, 34, 35]);
}

#[test]
fn scans_start_from_the_identity() {
    let scanned = |op: &str| run(&kernel(&format!("%x = subgroup_reduce {op} %t, 0\nstore %own, %x\nreturn")), 1, 4, 4);
    assert_eq!(scanned("add"), [6; 4]);
    assert_eq!(scanned("add inclusive"), [0, 1, 3, 6]);
    assert_eq!(scanned("umin exclusive"), [u32::MAX, 0, 0, 0]);
}

#[test]
fn active_lanes_are_those_in_the_same_branch_and_round() {
    let body = "jump round(0)
    round(%i: i32):
      %mixed = xor %i, %t
      %mine: i1 = trunc %mixed
      branch %mine, vote, next
    vote:
      %some = ballot true, 0, 0
      store %own, %some
      jump next
    next:
      switch %i, round(1), 1: done
    done:
      %all = ballot true, 0, 0
      store %own + 16, %all
      return";
    assert_eq!(run(&kernel(body), 1, 4, 8), [5, 10, 5, 10, 15, 15, 15, 15]);
}

#[test]
fn a_mask_must_name_only_lanes_that_come() {
    let body = "switch %t, a, 0: b\na:\nbarrier\nreturn\nb:\nsubgroup_barrier 3\nreturn";
    fails(&kernel(body), 2, &["not all lanes of the mask 0x00000003"]);
}

#[test]
fn threads_that_spin_let_later_threads_and_workgroups_run() {
    let last_goes_first = "%group = group_id x
      %base = mul %group, 4
      %id = add %base, %t
      %turn = sub i32 11, %id
      jump spin
    spin:
      %now: i32 = atomic_load %out
      %mine = icmp eq %now, %turn
      branch %mine, go, spin
    go:
      %old = atomic_rmw add %out, i32 1
      %some = vote_any true, 0
      return";
    assert_eq!(run(&kernel(last_goes_first), 3, 4, 1), [12]);
}
