//! Which barriers order buffers.

use crate::{agrees_with_interpreter, bytes, compile_with};
use warpline::run::Launch;
use warpline::{OptLevel, Target, TargetOptions};

/// Each word of `steps` is a barrier (`|`), a read or a write of `a` or `b`, or an end of a loop.
fn kernel(steps: &str) -> String {
    let lines = steps.split(' ').enumerate().map(|(n, step)| match step.split_at(1) {
        ("|", _) => "barrier".into(),
        ("(", _) => "jump head(0)\nhead(%i: i32): unroll(never)".into(),
        (")", _) => "%j = add %i, 1\n%more = icmp ult %j, 3\nbranch %more, head(%j), done\ndone:".into(),
        ("w", buffer) => format!("%at{n} = ptr_add %{buffer}, %own * 4\n%x{n}: i32 = load $sum\nstore %at{n}, %x{n}"),
        (_, buffer) => format!(
            "%at{n} = ptr_add %{buffer}, %other * 4\n%x{n}: i32 = load %at{n}\n%y{n}: i32 = load $sum\n\
             %z{n} = add %x{n}, %y{n}\nstore $sum, %z{n}"
        ),
    });
    format!(
        "wir 1\nkernel @main(%a: ptr, %b: ptr, %out: ptr) {{\nslot $sum size(4) align(4)\n%own = local_id x\n\
         %other = xor %own, 63\nstore $sum, %own\n{}\n%at = ptr_add %out, %own * 4\n%all: i32 = load $sum\n\
         store %at, %all\nreturn\n}}",
        Vec::from_iter(lines).join("\n")
    )
}

#[test]
fn only_the_first_barrier_between_conflicting_accesses_orders_buffers() {
    let cases = [
        ("wa | ra", "S"),
        ("ra | wa", "S"),
        ("wa | rb", "-"),
        ("wa | rb | rb | ra", "S--"),
        ("ra | wb | wa | rb", "SS-"),
        ("( wa | ra | )", "SS"),
        ("ra | ( rb | ) wa", "S-"),
    ];
    for (steps, expected) in cases {
        let source = kernel(steps);
        let artifact = compile_with(&source, TargetOptions::new(Target::Wgsl), OptLevel::O2).unwrap();
        let mut before = Vec::from_iter(artifact.text().unwrap().split("workgroupBarrier"));
        before.pop();
        let found =
            String::from_iter(before.iter().map(|code| if code.contains("storageBarrier") { 'S' } else { '-' }));
        assert_eq!(found, expected, "{steps}");

        let mut launch = Launch::new("main", [1; 3], [64, 1, 1]);
        (0..3).for_each(|buffer| _ = launch.push_buffer(bytes((0..64).map(|i| 100 * buffer + 7 * i))));
        agrees_with_interpreter(&source, &launch);
    }
}
