//! Subgroup operations with segments, masks and wide types. Each keeps to four lanes, which every subgroup has.

use crate::{agrees_with_interpreter, bytes};
use warpline::run::Launch;

/// Runs one instruction in four threads for each of `operations`, which read `%i32`, `%i64`, `%i8`, `%f32` or `%odd`.
fn check(operations: &[(&str, String)]) {
    let mut code = String::from(
        "wir 1
kernel @lanes(%in: ptr, %out: ptr) {
  %t = local_id x
  %own = ptr_add %in, %t * 8
  %i64: i64 = load %own
  %i32: i32 = trunc %i64
  %i8: i8 = trunc %i64
  %f32: f32 = sitofp %i8
  %odd: i1 = trunc %i64
  %pair = and %t, 2
  %mask = shl i32 3, %pair
  %row = ptr_add %out, %t * 8
",
    );
    for (i, (ty, operation)) in operations.iter().enumerate() {
        code += &format!("  %r{i}: {ty} = {operation}\n  store %row + {}, %r{i}\n", 32 * i);
    }
    let mut launch = Launch::new("lanes", [1; 3], [4, 1, 1]);
    launch.push_buffer(bytes([0x8000_0003, 5, 0x1234_56f1, 0xffff_fff0, 0xfedc_ba98, 7, 77, 0x7fff_0000]));
    launch.push_buffer(vec![0; 32 * operations.len()]);
    agrees_with_interpreter(&(code + "  return\n}\n"), &launch);
}

#[test]
fn shuffles_keep_to_their_segments() {
    for ty in ["i32", "f32", "i64", "i8"] {
        let mut operations = Vec::new();
        for op in ["shuffle", "shuffle_xor", "shuffle_up", "shuffle_down"] {
            for (selector, width) in [("1", 2), ("2", 2), ("3", 4), ("%t", 4)] {
                operations.push((ty, format!("{op} %{ty}, {selector}, {width}, 0")));
            }
        }
        check(&operations);
    }
}

#[test]
fn reductions_and_scans_count_only_members() {
    let integers = ["i32", "i64"].into_iter().flat_map(|ty| ["add", "smin", "umax", "and"].map(|op| (ty, op)));
    for (ty, op) in integers.chain([("f32", "fadd"), ("f32", "fmax")]) {
        let forms = ["all", "inclusive", "exclusive"].into_iter().flat_map(|scan| [(scan, "0"), (scan, "%mask")]);
        check(&Vec::from_iter(forms.map(|(scan, mask)| (ty, format!("subgroup_reduce {op} {scan} %{ty}, {mask}")))));
    }
}

#[test]
fn votes_count_only_members() {
    let forms = ["0", "%mask"].into_iter().flat_map(|mask| {
        [
            ("i1", format!("vote_all %odd, {mask}")),
            ("i1", format!("vote_any %odd, {mask}")),
            ("i32", format!("ballot %odd, {mask}, 0")),
        ]
    });
    check(&Vec::from_iter(forms));
}
