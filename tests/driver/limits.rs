//! Inputs that are built to exhaust the compiler. Each gets a clear answer, on a thread with a 1 MB stack.

use crate::support::{assert_has, wir};
use warpline::ir::{self, Builder, Module};
use warpline::{Compiler, Diagnostics, Hooks, Job, OptLevel, Options, Source, Target};

const TARGETS: [Target; 4] = [Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl];
const MANY: usize = 100_000;

fn on_a_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(1 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

fn every_way() -> impl Iterator<Item = Options> {
    TARGETS.into_iter().flat_map(|target| {
        [OptLevel::O0, OptLevel::O2].map(|level| {
            let mut options = Options::new(target);
            options.level = level;
            options
        })
    })
}

/// The size of the code, or the errors.
pub fn answer(source: &Source, options: Options) -> Result<usize, String> {
    let artifact = on_a_small_stack(|| Compiler::new(options).compile([source]));
    artifact.map(|artifact| artifact.code.len()).map_err(|errors| errors.to_string())
}

#[track_caller]
pub fn assert_compiles_everywhere(source: &Source, max_bytes: usize) {
    for options in every_way() {
        let way = format!("{} for {:?} at {:?}", source.name(), options.target.target, options.level);
        let bytes = answer(source, options).unwrap_or_else(|errors| panic!("{way}: {errors}"));
        assert!(bytes <= max_bytes, "{way} takes {bytes} bytes");
    }
}

/// For an input that is refused as it is read, before the target and the level have any say.
#[track_caller]
fn assert_refused(source: Source, cause: &str) {
    assert_has(&answer(&source, Options::new(Target::Ptx)).expect_err(cause), &[source.name(), cause]);
}

pub fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|this| line(this, this + 1) + "\n").collect()
}

fn nest(opening: &str, middle: &str, closing: &str, depth: usize) -> String {
    [&opening.repeat(depth), middle, &closing.repeat(depth)].concat()
}

pub fn llvm(declarations: &str, code: &str) -> Source {
    Source::new("test.ll", format!("{declarations}\ndefine ptx_kernel void @main(ptr %out) {{\n{code}\nret void\n}}"))
}

fn wgsl(declarations: &str, code: &str) -> Source {
    let out = "@group(0) @binding(0) var<storage, read_write> out: array<u32, 2>;";
    let main = format!("@compute @workgroup_size(1) fn main() {{ let x = out[0]; {code} }}");
    Source::new("test.wgsl", format!("{out}\n{declarations}\n{main}"))
}

const UINT: u32 = 4;
const ONE: u32 = 5;
const BOOL: u32 = 6;
const TRUE: u32 = 7;
/// The ids from here on are free.
const FREE: u32 = 10;

/// Each instruction is its opcode, then its operands.
fn spirv(declarations: impl IntoIterator<Item = Vec<u32>>, code: impl IntoIterator<Item = Vec<u32>>) -> Source {
    let entry: [&[u32]; 4] =
        [&[17, 1], &[14, 0, 1], &[15, 5, 1, u32::from_le_bytes(*b"main"), 0], &[16, 1, 17, 1, 1, 1]];
    let types: [&[u32]; 6] =
        [&[19, 2], &[33, 3, 2], &[21, UINT, 32, 0], &[43, UINT, ONE, 1], &[20, BOOL], &[41, BOOL, TRUE]];
    let head = entry.into_iter().chain(types).map(Vec::from).chain(declarations);
    let all = head.chain([vec![54, 2, 1, 0, 3], vec![248, 8]]).chain(code).chain([vec![253], vec![56]]);
    let words = all.flat_map(|words| [&[words[0] | (words.len() as u32) << 16], &words[1..]].concat());
    let bytes = [0x0723_0203, 0x1_0300, 0, 1 << 20, 0].into_iter().chain(words).flat_map(u32::to_le_bytes);
    Source::from_bytes("test.spv", bytes.collect()).unwrap()
}

/// Structs of one member, each in the next, and a constant of each.
fn spirv_structs(depth: u32) -> Source {
    let level = |id| match id {
        FREE => [vec![30, id, UINT], vec![44, id, id + 1, ONE]],
        _ => [vec![30, id, id - 2], vec![44, id, id + 1, id - 1]],
    };
    spirv((0..depth).flat_map(|at| level(FREE + 2 * at)), [])
}

fn spirv_branches(depth: u32) -> Source {
    let ids = (0..depth).map(|at| FREE + 2 * at);
    let inward = ids.clone().flat_map(|id| [vec![247, id, 0], vec![250, TRUE, id + 1, id], vec![248, id + 1]]);
    spirv([], inward.chain(ids.rev().flat_map(|id| [vec![249, id], vec![248, id]])))
}

#[test]
fn types_and_constants_that_nest_100_000_deep_are_refused() {
    let named = lines(MANY, |this, next| format!("%t{next} = type {{ %t{this} }}"));
    for source in [
        llvm(&format!("@g = global {} zeroinitializer", nest("[1 x ", "i32", "]", MANY)), ""),
        llvm(&format!("%t0 = type {{ i32 }}\n{named}@g = global %t{MANY} zeroinitializer"), ""),
        llvm("", &format!("store i64 {}, ptr %out", nest("add (i64 ", "1", ", i64 1)", MANY))),
    ] {
        assert_refused(source, "nested more than 128 deep");
    }
    assert_refused(wir("test.wir", &format!("global @g = i32 {}", nest("[", "1", "]", MANY))), "`[` is not a value");
    for (source, cause) in [
        (wgsl(&format!("var<private> v: {};", nest("array<", "u32", ", 1>", MANY)), ""), "brackets nest more than 255"),
        (wgsl("", &format!("out[0] = {};", nest("(", "x", ")", MANY))), "brackets nest more than 255"),
        (wgsl("", &nest("{", "", "}", MANY)), "braces nest more than 127"),
        (
            wgsl(
                &format!("alias S0 = u32;\n{}", lines(MANY, |this, next| format!("struct S{next} {{ a: S{this} }}"))),
                "",
            ),
            "types nest more than 255",
        ),
        (
            wgsl(
                &format!("const c0 = 1;\n{}", lines(MANY, |this, next| format!("const c{next} = array(c{this});"))),
                "",
            ),
            "types nest more than 255",
        ),
    ] {
        assert_refused(source, cause);
    }
    assert_refused(spirv_structs(MANY as u32), "nest more than 255 deep");
}

#[test]
fn wgsl_has_no_limit_on_chains() {
    for source in [
        wgsl("", &format!("out[0] = {}x{};", "~".repeat(MANY), " + x".repeat(MANY))),
        wgsl("", &format!("{} {{}}", "if x == 0 {} else ".repeat(MANY))),
        wgsl(
            &format!("{}const c{MANY} = 1u;", lines(MANY, |this, next| format!("const c{this} = c{next};"))),
            "out[0] = c0;",
        ),
    ] {
        source.parse().unwrap();
    }
}

#[test]
fn nesting_within_the_limits_compiles() {
    let array = nest("[1 x ", "i32", "]", 120);
    let sum = nest("add (i64 ", "1", ", i64 1)", 120);
    let structs = lines(250, |this, next| format!("struct S{next} {{ a: S{this} }}"));
    let choices = lines(300, |this, _| format!("if x == {this} {{ out[1] = {this}u; }} else"));
    let loops = lines(300, |this, next| {
        let test = format!("%x{this}: i1 = load volatile %out\n  branch %x{this}, in{this}, out{this}");
        format!("in{this}:\n  store volatile %out, i32 {this}\n  jump in{next}\nout{next}:\n  {test}")
    });
    let calls = lines(1000, |this, next| format!("fn f{this}() {{ f{next}(); }}"));
    for source in [
        llvm(
            "",
            &format!("%v = load {array}, ptr %out\nstore volatile {array} %v, ptr %out\nstore i64 {sum}, ptr %out"),
        ),
        wgsl(&format!("struct S0 {{ a: u32 }}\n{structs}"), &format!("var s: S250; out[0] = s{};", ".a".repeat(251))),
        wgsl("", &format!("out[0] = {}{};", nest("(", "x", ")", 100), " * x".repeat(1000))),
        wgsl("", &nest("if x > 0 {", "out[1] = 1;", "}", 120)),
        wgsl("", &format!("{choices} {{}}")),
        wgsl(&format!("{calls}fn f1000() {{ out[1] = 1; }}"), "f0();"),
        wir(
            "test.wir",
            &format!("kernel @main(%out: ptr) {{\n  jump in0\n{loops}in300:\n  jump out300\nout0:\n  return\n}}"),
        ),
        spirv_structs(250),
        spirv_branches(1000),
    ] {
        assert_compiles_everywhere(&source, 1 << 20);
    }
}

#[test]
fn constants_that_double_are_refused_before_they_fill_the_memory() {
    let cause = "constants have more than 4194304 scalars";
    let read = |name| format!("out[0] = {name}{};", "[0]".repeat(28));
    let doubled = lines(28, |this, next| format!("const c{next} = array(c{this}, c{this});"));
    assert_refused(wgsl(&format!("const c0 = 1u;\n{doubled}"), &read("c28")), cause);
    assert_refused(wgsl("", &format!("const c0 = 1;\n{doubled}{}", read("c28"))), cause);
    let backward = lines(28, |this, next| format!("const c{this} = array(array(c{next}[0], c{next}[0]));"));
    assert_refused(wgsl(&format!("{backward}const c28 = array(1u);"), &read("c0")), cause);
    let table = format!("const t = array({});", "1u, ".repeat(10_000));
    assert_eq!(wgsl(&table, &"out[0] = t[x];".repeat(1000)).parse().unwrap().globals().len(), 1);

    // These name each other twice, but do not grow.
    let sums = lines(100, |this, next| format!("const s{next} = max(s{this}, s{this} / 2);"));
    let swaps = lines(100, |this, next| format!("const p{next} = array(p{this}[1], p{this}[0]);"));
    let source = wgsl(&format!("const s0 = 1u; const p0 = array(1u, 2u);\n{sums}{swaps}"), "out[0] = s100 + p100[x];");
    assert!(answer(&source, Options::new(Target::Ptx)).unwrap() < 2000);
}

#[test]
fn a_zero_filled_global_of_4_gb_is_never_written_out() {
    let code = "%i = load i32, ptr %out\n%at = getelementptr i32, ptr @g, i32 %i\nstore i32 1, ptr %at";
    let kernel = "kernel @main(%i: i32) {\n  %at = ptr_add @g, %i * 4\n  store %at, %i\n  return\n}";
    let sources = [
        llvm("@g = global [1073741824 x i32] zeroinitializer", code),
        wir("test.wir", &format!("global @g size(4294967296) = zero\n{kernel}")),
        wir("test.wir", &format!("global @g size(4294967296) = i32 1\n{kernel}")),
    ];
    for (source, options) in sources.iter().flat_map(|source| every_way().map(move |options| (source, options))) {
        match options.target.target {
            Target::Ptx => assert!(answer(source, options).unwrap() < 2000),
            _ => assert_has(&answer(source, options).unwrap_err(), &["4294967296 bytes", "under 2 GiB"]),
        }
    }
    let ends_in_one = "@g = global {[1073741824 x i32], i32} {[1073741824 x i32] zeroinitializer, i32 1}";
    assert_refused(llvm(ends_in_one, ""), "initial contents past 32 MiB");
    assert_refused(wgsl("var<private> g: array<u32, 1073741824>;", "g[x] = 1;"), "takes 2 GiB or more");
    assert_refused(
        spirv([vec![43, UINT, FREE, 1 << 30], vec![28, FREE + 1, UINT, FREE]], []),
        "a type takes 2 GiB or more",
    );
    assert_refused(wir("test.wir", "kernel @main(%s: ptr by_value(1000000000, 4)) {\n  return\n}"), "at most 64 KiB");
}

#[test]
fn an_endless_chain_of_jobs_ends_at_the_limit() {
    struct Endless;
    impl Hooks for Endless {
        fn resolve_deferred(&mut self, job: &Job, module: &mut Module) -> Result<(), Diagnostics> {
            let next = ir::defer(module, &(job.key.parse::<u32>().unwrap() + 1).to_string(), &[], &[])?;
            let func = job.add_function(module);
            let mut b = Builder::define(&mut module[func]);
            b.call(next, &[], &[]);
            b.ret(&[]);
            Ok(())
        }
    }
    let source = wir("test.wir", r#"declare func @first() deferred("0")"#);
    let lowered = every_way().map(|mut options| {
        options.max_deferred_jobs = 500;
        options
    });
    for options in lowered.chain([Options::new(Target::Ptx)]) {
        let parts = [
            format!("more than {} deferred jobs", options.max_deferred_jobs),
            format!("`{}`", options.max_deferred_jobs),
        ];
        let errors =
            on_a_small_stack(|| Compiler::new(options).build([&source]).hooks(&mut Endless).compile().unwrap_err());
        assert_has(&errors.to_string(), &[&parts[0], &parts[1]]);
    }
}

#[test]
fn a_file_past_the_limit_is_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(Source::MAX_BYTES + 1).unwrap();
    assert_has(&Source::read(file.path()).unwrap_err().to_string(), &["larger than 1024 MiB"]);
}
