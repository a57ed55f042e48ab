//! `warpline reduce`.

use crate::folder::Folder;
use crate::support::assert_has;

/// It traps in its fourth round, and can also trap in another way.
const PROGRAM: &str = r#"wir 1
internal global @weights read_only = i32 [3, 1, 4, 1, 5]
internal func @weigh(%out: ptr, %k: i32, %unused: f32) -> i32 {
  %at = ptr_add @weights, %k * 4
  %weight: i32 = load %at
  %is_zero = icmp eq %weight, 0
  branch %is_zero, zero, check
zero:
  trap "no weight"
check:
  %is_late = icmp eq %k, 3
  branch %is_late, late, fine
late:
  trap "round %d is late", %k
fine:
  store %out, %weight
  return %weight
}
kernel @other() {
  print "hello\n"
  return
}
kernel @main(%out: ptr) {
  jump round(0, 0)
round(%k: i32, %sum: i32):
  %weight = call @weigh(%out, %k, 1.5)
  %more = add %sum, %weight
  %next = add %k, 1
  %goes_on = icmp ult %next, 5
  branch %goes_on, round(%next, %more), done
done:
  store %out, %more
  return
}"#;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("big.wir", PROGRAM);
    folder
}

fn lines(folder: &Folder, name: &str) -> Vec<String> {
    folder.read(name).lines().filter(|line| !line.is_empty()).map(|line| line.trim().into()).collect()
}

#[test]
fn the_same_failure_is_kept_and_all_else_goes() {
    let folder = folder();
    let run = "warpline run {} --kernel main --grid 1 --block 1 --arg zeros:u32:1 --max-steps 1000";
    assert_has(&folder.run(&format!("reduce big.wir -- {run}"), 0), &["round N is late", "reduced.wir"]);
    assert_eq!(
        lines(&folder, "reduced.wir"),
        ["wir 1", "kernel @main(%out: ptr) {", "b0:", r#"trap "round %d is late", i32 0"#, "}"]
    );
}

#[test]
fn a_message_says_which_failure_is_meant_in_any_language() {
    let folder = folder();
    folder.write(
        "big.wgsl",
        "@group(0) @binding(0) var<storage, read_write> out: array<f32>;
        var<workgroup> tile: array<f32, 8192>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {
            for (var i = t; i < 8192; i += 64) { tile[i] = sin(out[i]); }
            workgroupBarrier();
            out[t] = tile[t * 3] + tile[t * 5];
        }",
    );
    folder.run("reduce big.wgsl -o small.wir --message bytes+of+shared -- warpline check -O0 -t wgsl", 0);
    assert_has(&folder.run("check small.wir -O0 -t wgsl", 1), &["32768 bytes of shared"]);
    assert!(lines(&folder, "small.wir").len() <= 8, "{}", folder.read("small.wir"));
}

#[cfg(unix)]
#[test]
fn a_hang_can_be_the_failure() {
    let folder = Folder::new();
    folder.write("hang.wir", "wir 1\nkernel @main() {\n  barrier\n  return\n}");
    folder.write("hangs.sh", "grep -q kernel \"$1\" && exec sleep 60");
    assert_has(&folder.run("reduce hang.wir --timeout 1 -- sh hangs.sh", 0), &["a run of over 1 s"]);
    assert_eq!(lines(&folder, "reduced.wir"), ["wir 1", "kernel @main() {", "b0:", "return", "}"]);
}

#[test]
fn with_no_failure_to_keep_nothing_is_written() {
    let folder = folder();
    folder.write("reduced.wir", "old");
    assert_has(&folder.run("reduce big.wir -- warpline check", 1), &["the command succeeds"]);
    assert_has(&folder.run("reduce big.wir -- ./absent", 1), &["cannot run `./absent`"]);
    let other = folder.run("reduce big.wir --message late -- warpline check --kernel none", 1);
    assert_has(&other, &["does not print `late`", "`none`"]);
    assert_has(&folder.run("reduce big.wir -o big.wir -- false", 2), &["is an input"]);
    assert_eq!(folder.read("reduced.wir"), "old");
}
