//! Linkage, libraries, policies and the linker's errors.

use crate::support::{Program, assert_has, launch, wir};
use warpline::ir::{self, Linkage, Space};
use warpline::{Options, Policy, Source, Target};

const STORES_F: &str = "
declare func @f() -> i32
kernel @main(%out: ptr) {
  %v = call @f()
  store %out, %v
  return
}";

fn returning(linkage: &str, name: &str, number: u32) -> String {
    format!("{linkage} func @{name}() -> i32 {{\n  return {number}\n}}\n")
}

#[test]
fn the_stronger_definition_wins_in_either_order() {
    for (strong, weak) in [("", "weak"), ("", "link_once"), ("weak", "link_once")] {
        let (strong, weak) = (returning(strong, "f", 1), returning(weak, "f", 2));
        Program::new(&[STORES_F, &strong, &weak]).assert_gives(&launch(1, &[], 1), &[1]);
        Program::new(&[&weak, &strong, STORES_F]).assert_gives(&launch(1, &[], 1), &[1]);
    }
}

#[test]
fn internal_namesakes_stay_apart_and_give_way_to_a_visible_one() {
    let user = |name: &str, number| {
        format!("{}func @{name}() -> i32 {{\n  %v = call @f()\n  return %v\n}}", returning("internal", "f", number))
    };
    let main = "
declare func @a() -> i32
declare func @b() -> i32
declare func @f() -> i32
kernel @main(%out: ptr) {
  %a = call @a()
  %b = call @b()
  %f = call @f()
  store %out, %a
  store %out + 4, %b
  store %out + 8, %f
  return
}";
    Program::new(&[&user("a", 1), main, &user("b", 2), &returning("", "f", 3)])
        .assert_gives(&launch(1, &[], 3), &[1, 2, 3]);
}

#[test]
fn a_library_gives_only_what_is_needed_and_loses_to_the_inputs() {
    let library = "
global @table size(4) = zero
declare func @g() -> i32
declare func @nowhere()
func @f() -> i32 {
  %v = call @g()
  return %v
}
func @unused() {
  call @nowhere()
  return
}";
    let second = returning("", "g", 5) + &returning("", "f", 6);
    let program = Program::new(&[STORES_F]).with_library(library).with_library(&second);
    program.assert_gives(&launch(1, &[], 1), &[5]);
    assert_eq!(["unused", "nowhere", "table"].map(|name| program.linked().symbol(name)), [None; 3]);
    let own = returning("weak", "g", 7);
    Program::new(&[STORES_F, &own]).with_library(library).with_library(&second).assert_gives(&launch(1, &[], 1), &[7]);
}

#[test]
fn a_library_s_own_calls_go_to_an_earlier_library_s_definition() {
    let later = format!("{}func @f() -> i32 {{\n  %v = call @g()\n  return %v\n}}", returning("", "g", 2));
    let program = Program::new(&[STORES_F]).with_library(&returning("", "g", 1)).with_library(&later);
    program.assert_gives(&launch(1, &[], 1), &[1]);
}

#[test]
fn a_shared_variable_that_a_library_defines_is_not_dynamic() {
    let main = "
declare global @cell shared size(4)
kernel @main(%out: ptr) {
  store volatile @cell, i32 3
  %v: i32 = load volatile @cell
  store %out, %v
  return
}";
    Program::new(&[main]).with_library("global @cell shared size(4)").assert_gives(&launch(1, &[], 1), &[3]);
}

#[test]
fn a_library_that_is_visited_twice_keeps_one_copy_of_its_variables() {
    let first = "
internal global @count size(4) = zero
declare func @between() -> i32
func @f() -> i32 {
  store @count, i32 9
  %v = call @between()
  return %v
}
func @read() -> i32 {
  %v: i32 = load @count
  return %v
}";
    let second = "declare func @read() -> i32\nfunc @between() -> i32 {\n  %v = call @read()\n  return %v\n}";
    Program::new(&[STORES_F]).with_library(first).with_library(second).assert_gives(&launch(1, &[], 1), &[9]);
}

#[test]
fn clashes_name_both_places() {
    let f = returning("", "f", 1);
    assert_has(&Program::new(&[&f, &f]).errors(), &["1.wir:2: error: `f` is defined twice", "0.wir:2: note"]);
    let errors = Program::new(&[STORES_F, "func @f(%x: f32) {\n  return\n}"]).errors();
    assert_has(
        &errors,
        &["1.wir:2: error: `f` is a function (f32) here", "0.wir:2: note: but here it is a function () -> i32"],
    );
    assert_has(&Program::new(&[STORES_F, "global @f size(4) = zero"]).errors(), &["4 bytes of global memory"]);
    let errors = Program::new(&["declare global @g size(8)", "global @g size(4) = zero"]).errors();
    assert_has(&errors, &["is 4 bytes", "it is 8 bytes"]);
    let errors = Program::new(&["kernel_state size(4) align(4)", "kernel_state size(8) align(4)"]).errors();
    assert_has(&errors, &["kernel state is 4 bytes", "8 bytes"]);
}

#[test]
fn a_missing_symbol_is_an_error_only_if_it_survives_optimisation() {
    assert_has(&Program::new(&[STORES_F]).errors(), &["0.wir:4:", "`f` is used but never defined", "0.wir:2: note"]);
    let dead = "
declare func @f()
kernel @main() {
  %never = icmp eq i32 1, 2
  branch %never, call, done
call:
  call @f()
  jump done
done:
  return
}";
    assert_eq!(Program::new(&[dead]).optimized().symbol("f"), None);
}

#[test]
fn only_ptx_has_a_printf_whose_format_is_not_constant() {
    let text = "
declare func @vprintf(ptr, ptr) -> i32
kernel @main(%format: ptr) {
  %count = call @vprintf(%format, null)
  return
}";
    let compile = |target| Program::new(&[text]).build(Options::new(target), |build| build.compile());
    assert_has(compile(Target::Ptx).unwrap().text().unwrap(), &[".extern", "vprintf"]);
    assert_has(&compile(Target::Wgsl).unwrap_err().to_string(), &["0.wir:4", "constant format"]);
}

#[test]
fn kernel_metadata_is_merged() {
    let declared = "declare kernel @main() workgroup_size(8, 1, 1)";
    let module = Program::new(&[declared, "kernel @main() max_threads(64) {\n  return\n}"]).linked();
    let kernel = module[module.function_named("main").unwrap()].kernel.unwrap();
    assert_eq!((kernel.workgroup_size, kernel.max_threads), (Some([8, 1, 1]), Some(64)));
    let other = "kernel @main() workgroup_size(4, 1, 1) {\n  return\n}";
    assert_has(&Program::new(&[declared, other]).errors(), &["conflicting kernel metadata", "0.wir:2", "1.wir:2"]);
}

#[test]
fn policies_and_chosen_kernels_decide_what_stays() {
    let text = format!(
        "global @a size(4) = zero\nweak global @b size(4) = zero\n{}kernel @one() {{\n  return\n}}\nkernel @two() {{\n  return\n}}",
        returning("", "f", 1)
    );
    let left = |change: fn(&mut Options)| {
        let module = Program::new(&[&text]).with(change).optimized();
        Vec::from_iter(["a", "b", "f", "one", "two"].into_iter().filter(|name| module.symbol(name).is_some())).join(" ")
    };
    assert_eq!(left(|_| {}), "a b f one two");
    assert_eq!(left(|options| options.kernels = vec!["two".into()]), "a b f two");
    assert_eq!(left(|options| options.policy = Policy::Internalize), "one two");
    assert_eq!(
        left(|options| (options.policy, options.keep) = (Policy::Internalize, vec!["b".into(), "f".into()])),
        "b f one two"
    );
    let errors = Program::new(&[&text]).with(|options| options.kernels = vec!["three".into()]).errors();
    assert_has(&errors, &["no kernel `three`", "`one`, `two`"]);
    assert_has(&Program::new(&[&text]).with(|options| options.keep = vec!["c".into()]).errors(), &["no symbol `c`"]);
}

const HOST_WRITTEN: &str = r#"
@unread = weak addrspace(4) externally_initialized global [4 x i32] zeroinitializer, align 4
@gain = addrspace(4) externally_initialized constant i32 3, align 4
define ptx_kernel void @main(ptr %out) {
  %v = load i32, ptr addrspace(4) @gain
  store i32 %v, ptr %out
  ret void
}"#;

#[test]
fn an_unread_global_that_the_host_writes_stays_visible_on_every_target() {
    let program = Program::of(vec![Source::new("host.ll", HOST_WRITTEN)]);
    let module = program.optimized();
    let global = &module[module.global_named("unread").unwrap()];
    assert_eq!((global.linkage, global.space, global.externally_initialized), (Linkage::Weak, Space::Constant, true));
    for target in [Target::Wir, Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl] {
        let artifact = program.build(Options::new(target), |build| build.compile()).unwrap();
        let listed = artifact.reflection.globals.iter().find(|global| global.name == "unread");
        assert!(listed.is_some_and(|global| global.externally_initialized && global.size == 16), "{target:?}");
        if matches!(target, Target::Wir | Target::Ptx) {
            assert_has(artifact.text().unwrap(), &["unread"]);
        }
    }
}

#[test]
fn the_value_that_the_host_writes_wins_under_both_policies() {
    for policy in [Policy::External, Policy::Internalize] {
        let program = Program::of(vec![Source::new("host.ll", HOST_WRITTEN)]).with(|options| options.policy = policy);
        let mut launch = launch(1, &[], 1);
        program.assert_gives(&launch, &[3]);
        launch.globals.push(("gain".into(), 11u32.to_le_bytes().into()));
        program.assert_gives(&launch, &[11]);
    }
}

#[test]
fn a_linked_module_can_be_linked_again() {
    let half = ir::print(&Program::new(&[STORES_F, &returning("link_once", "g", 4)]).linked());
    let rest = "wir 1\ndeclare func @g() -> i32\nfunc @f() -> i32 {\n  %v = call @g()\n  return %v\n}";
    Program::of(vec![Source::new("half.wir", half), Source::new("rest.wir", rest)])
        .assert_gives(&launch(1, &[], 1), &[4]);
}

#[test]
fn a_cuda_module_and_another_each_keep_the_meaning_of_their_atomics() {
    let cuda = r#"
        declare void @publish(ptr)
        define ptx_kernel void @main(ptr %p) {
          %old = atomicrmw add ptr %p, i32 1 seq_cst
          call void @publish(ptr %p)
          ret void
        }
        !llvm.module.flags = !{!0}
        !llvm.ident = !{!1}
        !0 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
        !1 = !{!"clang version 22.1.8"}"#;
    let other = "define void @publish(ptr %p) {\n%old = atomicrmw or ptr %p, i32 2 seq_cst\nret void\n}";
    let sources = [Source::new("cuda.ll", cuda), Source::new("other.ll", other)];
    let artifact = warpline::Compiler::new(Options::new(Target::Ptx)).compile(&sources).unwrap();
    assert_has(
        artifact.text().unwrap(),
        &["atom.relaxed.gpu.global.add", "fence.sc.sys", "atom.acq_rel.sys.global.or"],
    );
}

/// Stores whether a weak function and a weak global exist, what each gives if so, and whether a table has them.
const PROBES_WEAK_SYMBOLS: &str = r#"
target triple = "nvptx64-nvidia-cuda"
@g = extern_weak global i32
@table = global [2 x ptr] [ptr @f, ptr @g]
declare extern_weak i32 @f()
define ptx_kernel void @main(ptr %out) {
  %has_f = icmp ne ptr @f, null
  br i1 %has_f, label %call, label %next
call:
  %result = call i32 @f()
  store i32 %result, ptr %out
  br label %next
next:
  %has_g = icmp ne ptr @g, null
  br i1 %has_g, label %read, label %last
read:
  %word = load i32, ptr @g
  %second = getelementptr i32, ptr %out, i64 1
  store i32 %word, ptr %second
  br label %last
last:
  %listed = load <2 x i64>, ptr @table, align 8
  %exist = icmp ne <2 x i64> %listed, zeroinitializer
  %flags = zext <2 x i1> %exist to <2 x i32>
  %third = getelementptr i32, ptr %out, i64 2
  store <2 x i32> %flags, ptr %third, align 4
  ret void
}"#;

#[test]
fn an_extern_weak_symbol_is_null_unless_something_defines_it() {
    let probe = || Source::new("probe.ll", PROBES_WEAK_SYMBOLS);
    let (both, launch) = (returning("", "f", 5) + "global @g = i32 6", launch(1, &[], 4));
    Program::of(vec![probe()]).assert_gives(&launch, &[0, 0, 0, 0]);
    Program::of(vec![wir("first.wir", ""), probe()]).assert_gives(&launch, &[0, 0, 0, 0]);
    Program::of(vec![probe(), wir("later.wir", &both)]).assert_gives(&launch, &[5, 6, 1, 1]);
    Program::of(vec![wir("earlier.wir", &both), probe()]).assert_gives(&launch, &[5, 6, 1, 1]);
    Program::of(vec![probe()]).with_library(&both).assert_gives(&launch, &[5, 6, 1, 1]);
    Program::of(vec![probe()]).with_library("global @g = i32 6").assert_gives(&launch, &[0, 6, 0, 1]);
}

#[test]
fn a_call_of_an_absent_extern_weak_function_traps_and_a_plain_declaration_demands_it() {
    let weak = STORES_F.replacen("-> i32", "-> i32 extern_weak", 1);
    Program::new(&[&weak]).assert_traps(&launch(1, &[], 1), &["`f` is called, but nothing defines it"]);
    let plain = "declare func @f() -> i32";
    for inputs in [[&weak, plain], [plain, &weak]] {
        assert_has(&Program::new(&inputs).errors(), &["`f` is used but never defined"]);
    }
}
