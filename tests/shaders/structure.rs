//! What structured code looks like, how it grows, and which barriers are refused.

use crate::shapes::SHAPES;
use crate::{agrees_with_interpreter, bytes, compile_with};
use std::fmt::Write;
use warpline::run::Launch;
use warpline::{Diagnostics, OptLevel, Target, TargetOptions};

fn compile(source: &str, target: Target) -> Result<Vec<u8>, Diagnostics> {
    compile_with(source, TargetOptions::new(target), OptLevel::O0).map(|artifact| artifact.code)
}

fn wgsl(source: &str) -> String {
    String::from_utf8(compile(source, Target::Wgsl).unwrap_or_else(|error| panic!("{error}"))).unwrap()
}

/// A kernel with the thread's index `%t` and its word `%to`. Its code starts on line 6.
fn kernel(code: &str) -> String {
    format!(
        "wir 1\nglobal @flag shared size(4) align(4)\nkernel @k(%n: i32, %out: ptr) {{\n  %t = local_id x\n  \
         %to = ptr_add %out, %t * 4\n{code}\n}}\n"
    )
}

/// The control flow alone: `if{break}loop{}`.
fn outline(wgsl: &str) -> String {
    let (_, function) = wgsl.split_once("fn k(").unwrap();
    let words = function.lines().skip(1).flat_map(|line| line.split([' ', ';', ':']));
    let kept = ["if", "else", "loop", "for", "switch", "case", "default", "break", "continue", "return", "{", "}"];
    let outline: String = words.filter(|word| kept.contains(word)).collect();
    outline.strip_suffix('}').unwrap().into()
}

#[test]
fn ordinary_code_needs_no_flags() {
    let cases = [
        (
            "if{}else{}",
            "%c = icmp ult %t, %n\n branch %c, a, b\n a:\n store %to, %t\n jump end\n b:\n store %to + 4, %n\n jump end\n\
             end:\n store %to + 8, %n\n return",
        ),
        (
            "for{}",
            "jump test(0)\n test(%i: i32):\n %c = icmp ult %i, %n\n branch %c, work, end\n work:\n store %to, %i\n\
             %j = add %i, 1\n jump test(%j)\n end:\n store %to + 4, %i\n return",
        ),
        (
            "loop{if{break}if{break}}",
            "jump test(0)\n test(%i: i32):\n %c = icmp ult %i, %n\n branch %c, look, end(-1)\n look:\n\
             %p = ptr_add %to, %i * 4\n %v: i32 = load %p\n %hit = icmp eq %v, 7\n %j = add %i, 1\n\
             branch %hit, found, test(%j)\n found:\n store %p, %t\n jump end(%i)\n end(%at: i32):\n store %to, %at\n return",
        ),
        (
            "switch{case{}case{}default{}}",
            "switch %t, other, 1: a, 2: a, 5: b\n a:\n store %to, %n\n jump end\n b:\n store %to + 4, %n\n jump end\n\
             other:\n store %to + 12, %t\n jump end\n end:\n store %to + 8, %t\n return",
        ),
    ];
    for (expected, code) in cases {
        let text = wgsl(&kernel(code));
        assert_eq!(outline(&text), expected, "{text}");
        assert!(!text.contains("bool"), "{text}");
    }
}

#[test]
fn code_grows_linearly_and_nests_within_chromiums_limit() {
    for shape in SHAPES {
        let sizes = [100, 800].map(|steps| compile(&shape.program(steps), Target::SpirV).unwrap().len());
        assert!(sizes[1] < 10 * sizes[0], "{}: {sizes:?}", shape.name);
        let text = wgsl(&shape.program(300));
        let depth = text.lines().map(|line| (line.len() - line.trim_start().len()) / 4).max().unwrap();
        assert!(depth <= 60, "{} nests {depth} deep", shape.name);
    }
}

/// Loops this deep become one. Its header hides that `keepN`, which is behind a guard, comes before `doneN`.
#[test]
fn a_parameter_outlives_the_rounds_of_merged_loops() {
    const DEPTH: usize = 20;
    let mut code = String::from("%start: i32 = load %to\n jump test0(%start, 40)\n");
    for (i, inner) in (0..DEPTH).zip(1..) {
        code += &format!(
            "test{i}(%x{i}: i32, %fuel{i}: i32):
               %odd{i}: i1 = trunc %x{i}
               branch %odd{i}, keep{i}(%x{i}), even{i}
             even{i}:
               %rare{i} = icmp eq %x{i}, 99998
               %y{i} = add %x{i}, 3
               branch %rare{i}, done{i}(%y{i}, %fuel{i}), keep{i}(%y{i})
             keep{i}(%kept{i}: i32):
               %z{i} = add %kept{i}, {i}
               jump test{inner}(%z{i}, %fuel{i})
             done{inner}(%result{i}: i32, %left{i}: i32):
               %sum{i} = add %result{i}, %kept{i}
               %less{i} = sub %left{i}, 1
               %again{i} = icmp sgt %left{i}, 0
               branch %again{i}, test{i}(%sum{i}, %less{i}), done{i}(%sum{i}, %less{i})\n"
        );
    }
    code += &format!("test{DEPTH}(%x: i32, %fuel: i32):\n jump done{DEPTH}(%x, %fuel)\n");
    code += "done0(%result: i32, %left: i32):\n store %to, %result\n return";
    let mut launch = Launch::new("k", [1; 3], [4, 1, 1]);
    launch.push_bytes(&bytes([0]));
    launch.push_buffer(bytes([0, 1, 6, 99998]));
    agrees_with_interpreter(&kernel(&code), &launch);
}

#[test]
fn no_barrier_is_copied() {
    let shape = SHAPES.iter().find(|shape| shape.name == "returns_between_barriers").unwrap();
    assert_eq!(wgsl(&shape.program(50)).matches("workgroupBarrier").count(), 50);
}

#[test]
fn a_switch_is_split_where_the_targets_limit_its_cases() {
    let mut code = String::from("switch %n, end(0)");
    (1..=17_000).for_each(|case| write!(code, ", {case}: end({})", case % 3 + 1).unwrap());
    let text = wgsl(&kernel(&(code + "\n end(%v: i32):\n store %to, %v\n return")));
    let cases_in = |switch: &str| {
        let lists = switch.lines().filter_map(|line| line.trim_start().strip_prefix("case "));
        lists.map(|list| list.split(',').count()).sum::<usize>()
    };
    assert_eq!(Vec::from_iter(text.split("switch").map(cases_in)), [0, 16_000, 1_000]);
}

#[test]
fn provable_barriers_cost_nothing_more() {
    let text = wgsl(&kernel(
        "jump round(0)\n round(%i: i32):\n barrier\n %j = add %i, 1\n %more = icmp ult %j, %n\n branch %more, work, end\n\
         work:\n %mine = icmp ult %t, %i\n branch %mine, write, round(%j)\n write:\n store %to, %i\n jump round(%j)\n\
         end:\n return",
    ));
    assert!(!text.contains("workgroupUniformLoad") && !text.contains("bool"), "{text}");
}

#[test]
fn only_wgsl_pays_for_a_condition_in_shared_memory() {
    let source = kernel(
        "jump round\n round:\n barrier\n store %to, %n\n %v: i32 = load @flag\n %more = icmp ne %v, 0\n\
         branch %more, round, end\n end:\n store @flag, %n\n return",
    );
    assert_eq!(wgsl(&source).matches("workgroupUniformLoad").count(), 1);
    let shared = |target| {
        compile_with(&source, TargetOptions::new(target), OptLevel::O0).unwrap().reflection.kernels[0].shared_bytes
    };
    assert_eq!([Target::SpirV, Target::Wgsl].map(shared), [16, 32]);
}

#[test]
fn a_barrier_that_only_some_threads_reach_is_an_error_at_its_line() {
    let source =
        kernel("%c = icmp ult %t, 16\n branch %c, some, all\n some:\n barrier\n jump all\n all:\n barrier\n return");
    for target in [Target::SpirV, Target::Wgsl] {
        let errors = compile(&source, target).unwrap_err();
        assert!(errors[0].message.contains("only some threads"), "{errors}");
        assert_eq!(errors[0].place.as_ref().map(|place| place.line), Some(9));
        assert_eq!(errors[0].notes[0].place.as_ref().map(|place| place.line), Some(7));
    }
}

#[test]
fn wgsl_widens_a_subgroup_barrier_that_only_some_threads_reach() {
    let guarded = |after: &str| {
        kernel(&format!(
            "%c = icmp ult %t, %n\n branch %c, some, all\n some:\n subgroup_barrier 0\n jump all\n all:\n {after}\n return"
        ))
    };
    assert!(wgsl(&guarded("store %to, %t")).contains("workgroupBarrier"));
    assert_eq!(wgsl(&guarded("barrier")).matches("workgroupBarrier").count(), 2);
}
