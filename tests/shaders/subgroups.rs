//! Subgroup operations with segments, masks and wide types. Each keeps to four lanes, which every subgroup has.

use crate::{agrees_with_interpreter, bytes, compile_with, for_each_shader_gpu};
use warpline::run::Launch;
use warpline::{OptLevel, Target, TargetOptions};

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

/// A kernel of four threads, in which `%x` is the thread's word, `%at` its address, and `%odd` true in every other.
fn divided(code: &str) -> (String, Launch) {
    let source = format!(
        "wir 1
kernel @lanes(%data: ptr) {{
  %t = local_id x
  %at = ptr_add %data, %t * 4
  %x: i32 = load %at
  %odd: i1 = trunc %t
  {code}
}}"
    );
    let mut launch = Launch::new("lanes", [1; 3], [4, 1, 1]);
    launch.push_buffer(bytes([3, 5, 8, 14]));
    (source, launch)
}

#[test]
fn operations_in_the_arms_of_a_branch_meet() {
    for (ty, operation) in [
        ("i32", "shuffle_xor %v, 1, 4"),
        ("i32", "shuffle %v, %v, 4"),
        ("i32", "ballot %c"),
        ("i1", "vote_any %c"),
        ("i32", "subgroup_reduce add inclusive %v"),
    ] {
        let arm = |name: &str, factor: u32| {
            let tail = if operation.starts_with("ballot") { "15, 0" } else { "15" };
            let code = format!(
                "%v = mul %x, {factor}
  %c = icmp ugt %v, 500
  %r: {ty} = {operation}, {tail}
  %w = shuffle_down %v, 1, 4, 15
  %s = add %v, %w
  store %at, %s
  store %at + 16, %r
  return"
            );
            let own =
                ["%v", "%c", "%r", "%w", "%s"].iter().fold(code, |code, it| code.replace(it, &format!("{it}_{name}")));
            format!("{name}:\n  {own}")
        };
        let (source, mut launch) =
            divided(&format!("branch %odd, odd, even\n{}\n{}", arm("odd", 11), arm("even", 100)));
        launch.buffers[0].resize(32, 0);
        agrees_with_interpreter(&source, &launch);
    }
}

#[test]
fn lanes_that_cannot_be_brought_together_trap() {
    let three_ways = "switch %t, rest, 0: first, 1: second
first:
  %a = shuffle_xor %x, 1, 4, 15
  store %at, %a
  return
second:
  %b = shuffle_xor %t, 1, 4, 15
  store %at, %b
  return
rest:
  %c = shuffle_xor i32 7, 1, 4, 15
  store %at, %c
  return";
    let one_arm_then_all = "branch %odd, early, all
early:
  %a = shuffle_xor %x, 1, 4, 15
  store %at, %a
  jump all
all:
  %b = shuffle_xor i8 1, 1, 4, 15
  store %at + 1, %b
  return";
    let different_rounds = "jump round(0)
round(%i: i32): unroll(never)
  %turn: i1 = trunc %i
  %skips = xor %turn, %odd
  branch %skips, latch, exchange
exchange:
  %a = shuffle_xor %x, 1, 4, 15
  store %at, %a
  jump latch
latch:
  %next = add %i, 1
  %more = icmp ult %next, 2
  branch %more, round(%next), done
done:
  return";
    for code in [three_ways, one_arm_then_all, different_rounds] {
        let (source, launch) = divided(code);
        for_each_shader_gpu(|gpu| {
            for level in [OptLevel::O0, OptLevel::O2] {
                let artifact = compile_with(&source, gpu.options_for(&launch), level).unwrap();
                let error = gpu.launch(&artifact, &mut launch.clone()).expect_err(code).to_string();
                assert!(error.contains("test.wir:") && error.contains("were in another branch"), "{error}");
            }
        });
    }
}

#[test]
fn members_that_are_about_to_return_are_not_waited_for() {
    let (source, launch) = divided(
        "jump round(0, 0)
round(%i: i32, %sum: i32): unroll(never)
  %stays = icmp ule %i, %t
  branch %stays, vote, latch(%sum)
vote:
  %voters = ballot true, 15, 0
  %more_sum = add %sum, %voters
  jump latch(%more_sum)
latch(%total: i32):
  %next = add %i, 1
  %more = icmp ult %next, 4
  branch %more, round(%next, %total), done
done:
  store %at, %total
  return",
    );
    agrees_with_interpreter(&source, &launch);
}

#[test]
fn lanes_that_stay_together_are_not_checked() {
    let (source, _) = divided(
        "jump round(%x)
round(%v: i32):
  %big = icmp ugt %v, 3
  %any = vote_any %big, -1
  %half = lshr %v, 1
  branch %any, round(%half), after
after:
  branch %odd, aside, all
aside:
  store %at, %v
  jump all
all:
  %other = shuffle_xor %v, 1, 0, -1
  store %at + 16, %other
  return",
    );
    let artifact = compile_with(&source, TargetOptions::new(Target::SpirV), OptLevel::O2).unwrap();
    assert!(artifact.reflection.messages.is_empty());
}

#[test]
fn ptx_waits_for_the_lanes_that_wgsl_has_together_again() {
    let (source, _) = divided(
        "branch %odd, aside, all
aside:
  %some = subgroup_reduce add all %x, 0
  store %at, %some
  jump all
all:
  %every = ballot %odd, 0, 0
  store %at + 16, %every
  return",
    );
    let artifact = compile_with(&source, TargetOptions::new(Target::Ptx), OptLevel::O2).unwrap();
    let ptx = artifact.text().unwrap();
    let last_vote = ptx.lines().rfind(|line| line.contains("vote.sync.ballot")).unwrap();
    assert!(ptx.contains("activemask") && !last_vote.rsplit(',').next().unwrap().contains('%'), "{ptx}");
}
