//! A name or a string from the input never becomes code in the output, and never changes how it is compiled.

use crate::support::{Program, assert_has, launch, wir};
use warpline::{Compiler, OptLevel, Options, Source, Target};

/// Each would end a name, a comment, a string or a line in some target, or is looked for in naga's text.
const ATTACKS: [&str; 6] = [
    "a; } evil(); {",
    "*/ evil(); /* // \"\n#include <evil>\n",
    "\r\n.entry evil() { trap; }\0\\",
    "a\u{2028}\u{85}\u{202e}b é²",
    "kernel void a(\n) {\nfn evil(\nvar<private> b: array<",
    "$0 %r1 @compute [[buffer(0)]]",
];

fn escaped(text: &str, prefix: &str) -> String {
    text.bytes().map(|byte| format!("{prefix}{byte:02x}")).collect()
}

/// A program with `text` in every place where its language takes a name or a string, the file's own name too.
fn programs(text: &str) -> [Source; 2] {
    let wir = r#"wir 1
global @"TEXTg" size(4) at "TEXT":1 = i32 5
internal global @"TEXTs" shared size(8)
internal global @"TEXTc" constant read_only = i32 [1, 2]
func @"TEXTf"(%x: i32 name("TEXT")) inline(never) at "TEXT":2 {
  scope #inner "TEXT" in "TEXT" inlined at 3:1
  print "TEXT%d", %x at #inner:4:1
  return
}
kernel @"TEXT"(%n: i32 name("TEXTn"), %out: ptr name("TEXTo")) {
  %g: i32 = load @"TEXTg"
  %at = ptr_add @"TEXTc", %n * 4
  %c: i32 = load %at
  %sum = add %g, %c
  store volatile @"TEXTs", %sum
  %s: i32 = load volatile @"TEXTs"
  store %out, %s
  call @"TEXTf"(%s)
  switch %n, done, 9: fail
fail:
  trap "TEXT"
done:
  return
}
kernel @"TEXTb"(%out: ptr name("TEXT") binding(read_write, 0, 0, 4, 4), %k: i32 name("TEXTk") override(u32, 7, 1)) workgroup_size(1, 1, 1) {
  store %out, %k
  return
}"#;
    let llvm = r#"source_filename = "TEXT"
@"TEXTg" = addrspace(1) global i32 5, section "TEXT"
define ptx_kernel void @"TEXT"(i32 %"TEXTn", ptr %"TEXTo") "TEXT"="TEXT" !dbg !0 {
"TEXTl":
  %"TEXTv" = load i32, ptr addrspace(1) @"TEXTg", !dbg !2
  %sum = add i32 %"TEXTv", %"TEXTn"
  store i32 %sum, ptr %"TEXTo"
  ret void
}
!0 = distinct !DISubprogram(name: "TEXT", file: !1)
!1 = !DIFile(filename: "TEXT", directory: "TEXT")
!2 = !DILocation(line: 1, scope: !0)"#;
    [("wir", wir, "\\x"), ("ll", llvm, "\\")].map(|(extension, template, prefix)| {
        // In a format, `%` and the zero byte are the format's own business.
        let format = escaped(&text.replace(['%', '\0'], "?"), prefix);
        let source = template
            .replace("print \"TEXT", &format!("print \"{format}"))
            .replace("trap \"TEXT", &format!("trap \"{format}"));
        Source::new(format!("{text}.{extension}"), source.replace("TEXT", &escaped(text, prefix)))
    })
}

/// The code with each word and number as one `w`.
fn skeleton(source: &Source, target: Target, level: OptLevel) -> String {
    let mut options = Options::new(target);
    options.level = level;
    let artifact = Compiler::new(options).compile([source]).unwrap();
    let mut skeleton = String::new();
    for character in artifact.text().unwrap().chars() {
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '$' if skeleton.ends_with('w') => {}
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '$' => skeleton.push('w'),
            other => skeleton.push(other),
        }
    }
    skeleton
}

#[test]
fn the_code_differs_only_within_its_words() {
    for attack in ATTACKS {
        for (hostile, plain) in programs(attack).iter().zip(&programs(&"a".repeat(attack.len()))) {
            for target in [Target::Ptx, Target::Msl, Target::Wgsl] {
                for level in [OptLevel::O0, OptLevel::O2] {
                    assert_eq!(skeleton(hostile, target, level), skeleton(plain, target, level), "{attack:?}");
                }
            }
        }
    }
}

#[test]
fn the_text_form_keeps_every_name() {
    for attack in ATTACKS {
        for source in programs(attack) {
            let printed = warpline::ir::print(&source.parse().unwrap());
            let again = warpline::ir::parse("again.wir", &printed).unwrap();
            assert!(again.function_named(attack).is_some());
            assert_eq!(warpline::ir::print(&again), printed);
        }
    }
}

#[test]
fn such_a_program_runs_and_its_messages_are_whole() {
    let attack = ATTACKS[1];
    let [source, _] = programs(attack);
    let program = Program::of(vec![source]);
    let mut passing = launch(1, &[&1u32.to_le_bytes()], 1);
    passing.kernel = attack.into();
    program.assert_gives(&passing, &[7]);
    let reflection = program.build(Options::new(Target::SpirV), |build| build.compile()).unwrap().reflection;
    assert_has(&serde_json::to_string(&reflection).unwrap(), &[&serde_json::to_string(attack).unwrap()]);
}

/// Names like those that the compiler gives to what it makes.
const COMPILER_NAMES: [&str; 8] = [
    "indirect_call",
    "f.on_resume",
    "f.on_destroy",
    "warpline.coro.resume",
    "warpline.stack",
    "warpline_heap",
    "tail_call_loop",
    "kernel_state",
];

#[test]
fn a_name_like_one_of_the_compilers_means_nothing() {
    // A shader cannot follow these pointers, but may where they are in an arm of a dispatcher or come from the heap.
    let in_function = "internal func @NAME(%table: ptr) {\n%p: ptr = load %table\nstore %p, i32 1\nreturn\n}
        kernel @main(%NAME: ptr) {\ncall @NAME(%NAME)\nreturn\n}";
    let in_global = "global @NAME size(8) externally_initialized = zero
        kernel @main() {\n%p: ptr = load @NAME\nstore %p, i32 1\nreturn\n}";
    for (text, target) in [in_function, in_global].into_iter().flat_map(|t| [(t, Target::Ptx), (t, Target::Wgsl)]) {
        let outcome = |name: &str| {
            let artifact = Compiler::new(Options::new(target)).compile(&[wir("main.wir", &text.replace("NAME", name))]);
            artifact
                .map(|artifact| artifact.text().unwrap().lines().count())
                .map_err(|e| e.to_string().replace(name, "NAME"))
        };
        for name in COMPILER_NAMES {
            assert_eq!(outcome(name), outcome(&"z".repeat(name.len())), "{name}");
        }
    }
}
