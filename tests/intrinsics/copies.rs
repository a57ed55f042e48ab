//! Asynchronous copies, and the barriers in memory that threads wait for them at.

use crate::machine::{OWN_WORD, compile, expect};
use warpline::Target;

/// Numbers the bytes of `%out` from 1, and makes `@tile` all ones.
const FILL: &str = "%bytes = mul %t, 0x04040404\n%numbered = add %bytes, 0x04030201\nstore %own, %numbered
%mine = ptr_add @tile, %t * 4\nstore %mine, i32 -1\nbarrier
%to: ptr.shared = space_cast %mine\n%from: ptr.global = space_cast %own";

const WRITE_BACK: &str = "barrier\n%word: i32 = load %mine\nstore %own, %word\nreturn";

/// The word of thread `t`, if only so many of all the bytes were copied.
fn numbered(t: u32, copied: u32) -> u32 {
    u32::from_le_bytes([1, 2, 3, 4].map(|byte| 4 * t + byte).map(|byte| if byte <= copied { byte as u8 } else { 0 }))
}

#[test]
fn a_partial_copy_is_filled_up_with_zeros() {
    for copied in [0, 3, 9, 16] {
        let body = format!(
            "{OWN_WORD}\n{FILL}\n%first = icmp eq %t, 0\n%size = add %t, {copied}
asm \"@$3 cp.async.cg.shared.global.L2::128B [$0], [$1], $4, $2; cp.async.wait_all;\", \"r,l,r,b,n,~{{memory}}\", %to, %from, %size, %first, i32 16
{WRITE_BACK}"
        );
        expect(&body, 4, |_| true, |t| numbered(t, copied));
    }
}

#[test]
fn a_predicate_says_whether_to_ignore_the_source() {
    let body = format!(
        "{OWN_WORD}\n{FILL}\n%late = icmp uge %t, 2
asm \"cp.async.ca.shared.global [$0], [$1], 4, $2; cp.async.commit_group; cp.async.wait_group 0;\", \"r,l,b,~{{memory}}\", %to, %from, %late
{WRITE_BACK}"
    );
    expect(&body, 4, |_| true, |t| numbered(t, 8));
}

/// The last thread sets up the barrier `@gate` for this many arrivals.
fn with_gate(arrivals: u32, rest: &str) -> String {
    format!(
        "{OWN_WORD}\n{FILL}\n%last = icmp eq %t, 3
asm \"@$1 mbarrier.init.shared.b64 [$0], {arrivals};\", \"r,b,~{{memory}}\", ptr.shared @gate, %last\nbarrier\n{rest}"
    )
}

#[test]
fn a_barrier_in_memory_goes_through_its_phases() {
    let round = |name: &str, arrival: &str| {
        format!(
            "%{name} = intrinsic \"mbarrier.{arrival}.b64\", @gate\nbarrier
%{name}_over = intrinsic \"mbarrier.test_wait.b64\", @gate, %{name}\nbarrier\n%{name}_bit: i32 = zext %{name}_over"
        )
    };
    // Two rounds make the first phase, and since four arrivals are dropped, one round makes the second.
    let rounds = [round("a", "arrive_drop"), round("b", "arrive"), round("c", "arrive")].join("\n");
    let rest = format!(
        "{rounds}\n%two = shl %b_bit, 1\n%four = shl %c_bit, 2\n%some = or %a_bit, %two\n%all = or %some, %four
store %own, %all\nreturn"
    );
    expect(&with_gate(8, &rest), 4, |target| target != Target::Wgsl, |_| 0b110);
}

#[test]
fn a_phase_waits_for_the_bytes_of_a_bulk_copy() {
    let rest = "%first = icmp eq %t, 0
asm \"@$1 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], 16;\", \"r,b,~{memory}\", ptr.shared @gate, %first\nbarrier
%early: i1 = asm \"mbarrier.test_wait.parity.shared.b64 $0, [$1], 0;\", \"=b,r,~{memory}\", ptr.shared @gate
intrinsic \"fence.proxy.async\"\nbarrier
asm \"@$3 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1], 16, [$2];\", \"r,l,r,b,~{memory}\", %to, %from, ptr.shared @gate, %first
barrier\nasm \"{ .reg .pred p; wait: mbarrier.try_wait.parity.shared.b64 p, [$0], 0; @!p bra wait; }\", \"r,~{memory}\", ptr.shared @gate
%copied: i32 = load %mine\n%word = select %early, 0, %copied\nbarrier\nstore %own, %word\nreturn";
    expect(&with_gate(1, rest), 4, |target| target != Target::Wgsl, |t| numbered(t, 16));
}

#[test]
fn old_hardware_does_not_mix_its_own_barriers_with_their_definitions() {
    let body = "intrinsic \"mbarrier.expect_tx.relaxed.cta.shared::cta.b64\", ptr.shared @gate, 16\nreturn";
    assert!(compile(body, Target::Ptx, 80).unwrap_err().contains("sm_80 has no `mbarrier.expect_tx"));
}
