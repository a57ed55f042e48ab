//! Small inputs that inlining, unrolling or flattening would make huge.

use crate::limits::{answer, assert_compiles_everywhere, lines, llvm};
use crate::support::{Program, assert_has, wir};
use warpline::{Compiler, Options, Target};

/// `f40` calls `f39` twice, and so on.
fn call_tree(attribute: &str, leaf: &str) -> String {
    let head = |number| format!("internal func @f{number}(%out: ptr) {attribute} {{");
    let levels =
        lines(40, |this, next| format!("{}\n  call @f{this}(%out)\n  call @f{this}(%out)\n  return\n}}", head(next)));
    format!(
        "{}\n  {leaf}\n  return\n}}\n{levels}kernel @main(%out: ptr) {{\n  call @f40(%out)\n  return\n}}\n",
        head(0)
    )
}

#[test]
fn a_call_tree_that_doubles_40_times_compiles() {
    let tree = |attribute| wir("test.wir", &call_tree(attribute, "%old = atomic_rmw add %out, i32 1"));
    assert_compiles_everywhere(&tree("inline(never)"), 1 << 20);
    // The optimiser spends a kernel's whole budget on these, which takes long in a debug build.
    assert!(answer(&tree("inline(always)"), Options::new(Target::Ptx)).unwrap() < 8 << 20);
    assert!(answer(&tree(""), Options::new(Target::SpirV)).unwrap() < 16 << 20);
}

#[test]
fn a_constant_argument_removes_a_call_tree_that_it_does_not_reach() {
    let tree = call_tree("", "barrier").replace("call @f40(%out)", "call @check(%out, i1 0)");
    let check = "internal func @check(%out: ptr, %on: i1) inline(always) {
                   branch %on, slow, done
                 slow:
                   call @f40(%out)
                   jump done
                 done:
                   return
                 }";
    assert!(answer(&wir("test.wir", &(tree + check)), Options::new(Target::SpirV)).unwrap() < 1000);
}

/// Code that has few values but is large to copy, and the functions that it needs: a long switch, a call with many
/// arguments, and an instruction that was inlined through many functions.
fn bulky_code() -> [(String, String); 3] {
    let store = "store volatile %out, i32 1";
    let cases = String::from_iter((0..3000).map(|case| format!(", {}: hit", 3 * case)));
    let switch = format!("%s: i32 = load volatile %out\nswitch %s, rest{cases}\nhit:\n{store}\njump rest\nrest:");
    let params = String::from_iter((0..3000).map(|param| format!(", %p{param}: i32")));
    let wide = format!("internal func @wide(%out: ptr{params}) inline(never) {{\n{store}\nreturn\n}}\n");
    let wrapper = |number, code: &str| format!("internal func @w{number}(%out: ptr) {{\n{code}\nreturn\n}}\n");
    let wrappers = lines(1000, |this, next| wrapper(this, &format!("call @w{next}(%out)"))) + &wrapper(1000, store);
    [
        (switch, String::new()),
        (format!("call @wide(%out{})", ", i32 1".repeat(3000)), wide),
        ("call @w0(%out)".into(), wrappers),
    ]
}

#[test]
fn long_instructions_count_in_full_when_they_are_copied() {
    for (code, functions) in bulky_code() {
        let calls = "call @leaf(%out)\n".repeat(1000);
        let inlined = format!(
            "internal func @leaf(%out: ptr) {{\n{code}\nreturn\n}}\nkernel @main(%out: ptr) {{\n{calls}return\n}}"
        );
        let unrolled = format!(
            "kernel @main(%out: ptr) {{\njump round(0)\nround(%i: i32): unroll(full)\n{code}\n%j = add %i, 1\n\
             %more = icmp ult %j, 1000\nbranch %more, round(%j), end\nend:\nreturn\n}}"
        );
        for kernel in [inlined, unrolled] {
            let source = wir("test.wir", &(functions.clone() + &kernel));
            for target in [Target::Ptx, Target::SpirV] {
                assert!(answer(&source, Options::new(target)).unwrap() < 16 << 20);
            }
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_call_tree_that_must_be_copied_is_refused_within_1_gb() {
    use crate::folder::{Folder, PROGRAM};
    let bulky = bulky_code().map(|(code, functions)| functions + &call_tree("inline(never)", &(code + "\nbarrier")));
    let params = Vec::from_iter((0..800).map(|param| format!("%p{param}: i32"))).join(", ");
    let edge = |case: u32| format!(", {case}: join({})", vec![case.to_string(); 800].join(", "));
    let stores = lines(800, |this, _| format!("store volatile %out, %p{this}"));
    let many_edge_args = format!(
        "%s: i32 = load volatile %out\nswitch %s, end{}\njoin({params}):\n{stores}jump end\nend:\nbarrier",
        String::from_iter((0..800).map(edge))
    );
    let others = [call_tree("inline(always)", "barrier"), call_tree("inline(never)", &many_edge_args)];
    for text in bulky.into_iter().chain(others) {
        let folder = Folder::new();
        folder.write("tree.wir", wir("tree.wir", &text).text());
        let script = r#"ulimit -d 1000000 && exec "$0" check tree.wir -t spirv"#;
        let output = std::process::Command::new("sh").args(["-c", script, PROGRAM]).current_dir(folder.path()).output();
        assert_has(&String::from_utf8_lossy(&output.unwrap().stderr), &["too large for a target without calls"]);
    }
}

#[test]
fn a_call_tree_that_must_be_copied_is_refused_once() {
    let others = lines(100, |this, _| format!("kernel @k{this}(%out: ptr) {{\n  call @f40(%out)\n  return\n}}"));
    let source = wir("test.wir", &(call_tree("inline(never)", "barrier") + &others));
    let errors = answer(&source, Options::new(Target::SpirV)).unwrap_err();
    assert_has(&errors, &["too large for a target without calls"]);
    assert_eq!(errors.matches("error:").count(), 1);
}

#[test]
fn recursion_through_an_address_is_not_inlined_round_and_round() {
    let source = wir(
        "test.wir",
        "internal func @twice(%out: ptr, %n: i32, %next: ptr) {
           %more = icmp sgt %n, 0
           branch %more, again, done
         again:
           %less = sub %n, 1
           call_indirect %next(%out, %less)
           call_indirect %next(%out, %less)
           jump done
         done:
           return
         }
         internal func @visit(%out: ptr, %n: i32) {
           store volatile %out, %n
           call @twice(%out, %n, @visit)
           return
         }
         kernel @main(%out: ptr, %n: i32) {
           call @visit(%out, %n)
           return
         }",
    );
    assert_compiles_everywhere(&source, 20_000);
}

#[test]
fn copies_in_irreducible_control_flow_make_code_in_proportion() {
    let size = |blocks: usize| {
        let code = lines(blocks, |this, next| {
            let far = (this * 37 + 11) % blocks;
            format!(
                "b{this}:\n%n{this} = load volatile i64, ptr %out\n\
                 call void @llvm.memset.p0.i64(ptr %out, i8 0, i64 %n{this}, i1 false)\n\
                 %c{this} = icmp eq i64 %n{this}, 0\nbr i1 %c{this}, label %b{next}, label %b{far}"
            )
        });
        let declaration = "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)";
        answer(&llvm(declaration, &format!("br label %b0\n{code}b{blocks}:")), Options::new(Target::Ptx)).unwrap()
    };
    assert!(size(400) < 6 * size(100));
}

/// Loops that ask to be unrolled in full, one after another.
fn kernel_of_long_loops(name: &str, loops: usize, rounds: usize) -> String {
    let code = lines(loops, |this, next| {
        format!(
            "l{this}(%i{this}: i32): unroll(full)\n  store volatile %out, %i{this}\n  %j{this} = add %i{this}, 1\n  \
             %x{this} = icmp ult %j{this}, {rounds}\n  branch %x{this}, l{this}(%j{this}), l{next}(0)"
        )
    });
    format!("kernel @{name}(%out: ptr) {{\n  jump l0(0)\n{code}l{loops}(%unused: i32):\n  return\n}}")
}

#[test]
fn loops_and_kernels_share_the_budget_for_unrolling() {
    let size = |text: String| answer(&wir("test.wir", &text), Options::new(Target::Ptx)).unwrap();
    let alone = size(kernel_of_long_loops("k", 1, 10_000));
    assert!(alone > 200_000, "one loop is unrolled");
    assert!(size(kernel_of_long_loops("k", 100, 10_000)) < 6 * alone);
    assert!(size(lines(200, |this, _| kernel_of_long_loops(&format!("k{this}"), 1, 10_000))) < 2 * alone);
}

#[test]
fn values_that_cross_loops_in_irreducible_control_flow_make_code_in_proportion() {
    let size = |blocks: usize| {
        let code = lines(blocks, |this, next| {
            let far = (this * 37 + 11) % blocks;
            format!(
                "b{this}:\n%x{this}: i32 = load volatile %out\njump l{this}\nl{this}:\n%c{this}: i1 = load volatile %out\n\
                 branch %c{this}, l{this}, e{this}\ne{this}:\nstore volatile %out, %x{this}\n\
                 %d{this}: i1 = load volatile %out\nbranch %d{this}, b{next}, b{far}"
            )
        });
        let text = format!("kernel @main(%out: ptr) {{\njump b0\n{code}b{blocks}:\nreturn\n}}");
        answer(&wir("test.wir", &text), Options::new(Target::Ptx)).unwrap()
    };
    assert!(size(1200) < 4 * size(300));
}

#[test]
fn a_large_value_that_is_only_copied_takes_a_loop() {
    let code = "%value = load volatile [4096 x i8], ptr %out\n%to = getelementptr i8, ptr %out, i32 5
                store volatile [4096 x i8] %value, ptr %to";
    assert_compiles_everywhere(&llvm("", code), 8000);
}

#[test]
fn divisions_of_wide_integers_share_their_code() {
    let size = |count: usize| {
        let steps = lines(count, |this, next| {
            format!("%y{this} = load volatile i1024, ptr %out\n%x{next} = udiv i1024 %x{this}, %y{this}")
        });
        let source = llvm("", &format!("%x0 = load i1024, ptr %out\n{steps}store i1024 %x{count}, ptr %out"));
        answer(&source, Options::new(Target::Ptx)).unwrap()
    };
    assert!(size(100) < 2 * size(10));
}

#[test]
fn kernels_share_the_variables_that_are_alike() {
    let kernels = lines(1000, |this, _| {
        format!("kernel @k{this}(%out{0}: ptr, %x: i32) {{\nstore %out{0}, %x\nreturn\n}}", this % 7)
    });
    let artifact = Compiler::new(Options::new(Target::Wgsl)).compile([&wir("test.wir", &kernels)]).unwrap();
    let text = artifact.text().unwrap();
    assert_eq!(text.matches(" var<").count(), 7 + 1);
    for binding in artifact.reflection.kernels.iter().flat_map(|kernel| &kernel.bindings).step_by(99) {
        assert_has(text, &[&format!("> {}: ", binding.name)]);
    }
}

#[test]
fn a_chain_that_alternates_between_libraries_copies_each_function_once() {
    let library = |parity: usize| {
        let links = lines(200, |this, _| {
            let (own, next) = (2 * this + parity, 2 * this + parity + 1);
            format!("declare func @f{next}()\nfunc @f{own}() {{\ncall @helper()\ncall @f{next}()\nreturn\n}}")
        });
        links + "internal func @helper() {\nreturn\n}"
    };
    let main = "declare func @f0()\nkernel @main() {\ncall @f0()\nreturn\n}";
    let linked = Program::new(&[main]).with_library(&library(0)).with_library(&library(1)).linked();
    assert_eq!(linked.function_ids().count(), 1 + 401 + 2);
}
