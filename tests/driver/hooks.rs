//! Deferred jobs, and when each hook is called.

use crate::support::{Program, assert_has, launch, module, wir};
use warpline::ir::{self, Builder, Module, Str, Type, Value};
use warpline::{Artifact, Compiler, Diagnostic, Diagnostics, Hooks, Job, Options, Target};

type Outcome<T = ()> = Result<T, Diagnostics>;

/// A front end whose jobs are texts. It writes down every call.
#[derive(Default)]
pub struct Scripted {
    pub jobs: Vec<(&'static str, &'static str)>,
    pub key: Option<&'static str>,
    pub fails_in: Option<&'static str>,
    pub calls: Vec<String>,
}

impl Scripted {
    pub fn with_jobs(jobs: &[(&'static str, &'static str)]) -> Self {
        Self { jobs: jobs.into(), ..Self::default() }
    }

    fn note(&mut self, call: &str) -> Outcome {
        self.calls.push(call.into());
        if self.fails_in == Some(call) { Err(Diagnostic::error(format!("{call} says no")).into()) } else { Ok(()) }
    }
}

impl Hooks for Scripted {
    fn cache_key(&self) -> Option<Vec<u8>> {
        self.key.map(Vec::from)
    }

    fn setup_module(&mut self, _: &mut Module) -> Outcome {
        self.note("setup")
    }

    fn resolve_deferred(&mut self, job: &Job, made: &mut Module) -> Outcome {
        *made = module(self.jobs.iter().find(|(key, _)| *key == job.key).unwrap().1);
        self.note(&format!("job:{}", job.key))
    }

    fn finish_module(&mut self, _: &mut Module) -> Outcome {
        self.note("finish")
    }

    fn process_linked_module(&mut self, module: &mut Module) -> Outcome {
        let undefined = module.functions().values().filter(|function| function.is_declaration()).count();
        self.note(&format!("linked:{undefined}"))
    }

    fn emit_raise(&mut self, _: &mut Module, _: &mut Builder, _: Str, _: &[Value]) -> Outcome {
        self.note("raise")
    }

    fn emit_alloc(&mut self, _: &mut Module, _: &mut Builder, _: Value) -> Outcome<Option<Value>> {
        self.note("alloc").map(|()| None)
    }

    fn finish_ir(&mut self, _: &mut Module) -> Outcome {
        self.note("ir")
    }

    fn activate(&mut self, _: &Artifact) -> Outcome {
        self.note("activate")
    }
}

/// The kernel needs `a` and `b`; `a` needs the library, which needs `c`.
fn compile_with_every_hook(fails_in: Option<&'static str>) -> (Outcome<Artifact>, String) {
    let main = r#"
declare func @a() deferred("a")
declare func @b() deferred("b")
kernel @main(%out: ptr, %bad: i32) {
  call @a()
  call @b()
  %p = alloc 8
  store %out, %p
  %fails = icmp ne %bad, 0
  branch %fails, fail, done
fail:
  raise "bad"
done:
  return
}
internal func @dead() {
  raise "never lowered"
}"#;
    let mut hooks = Scripted::with_jobs(&[
        ("a", "declare func @lib()\nlink_once func @a() {\n  call @lib()\n  return\n}"),
        ("b", "link_once func @b() {\n  return\n}"),
        ("c", "link_once func @c() {\n  return\n}"),
    ]);
    hooks.fails_in = fails_in;
    let library = module("declare func @c() deferred(\"c\")\nfunc @lib() {\n  call @c()\n  return\n}");
    let compiler = Compiler::new(Options::new(Target::Ptx)).with_library(library).unwrap();
    let result = compiler.build([&wir("main.wir", main)]).hooks(&mut hooks).compile();
    (result, hooks.calls.join(" "))
}

const EVERY_CALL: &str =
    "finish setup job:a finish setup job:b finish setup job:c finish linked:0 alloc raise ir activate";

#[test]
fn hooks_are_called_in_order_and_no_more_often_than_promised() {
    let (result, calls) = compile_with_every_hook(None);
    result.unwrap();
    assert_eq!(calls, EVERY_CALL);
}

#[test]
fn any_hook_can_end_the_build() {
    for call in EVERY_CALL.split(' ') {
        let (result, calls) = compile_with_every_hook(Some(call));
        assert_has(&result.unwrap_err().to_string(), &[&format!("{call} says no")]);
        assert!(calls.ends_with(call) && EVERY_CALL.starts_with(&calls), "{calls}");
    }
}

const PARITY_JOBS: &[(&str, &str)] = &[
    (
        "kernel",
        r#"
declare func @even(i32) -> i32 deferred("even")
kernel @main(%out: ptr) {
  %t = local_id x
  %v = call @even(%t)
  %at = ptr_add %out, %t * 4
  store %at, %v
  return
}"#,
    ),
    (
        "even",
        r#"
declare func @odd(i32) -> i32 deferred("odd")
link_once func @even(%n: i32) -> i32 {
  switch %n, more, 0: yes
yes:
  return 1
more:
  %less = sub %n, 1
  tail_call @odd(%less)
}"#,
    ),
    (
        "odd",
        r#"
declare func @even_by_another_name(i32) -> i32 deferred("even")
internal func @odd(%n: i32) -> i32 {
  switch %n, more, 0: no
no:
  return 0
more:
  %less = sub %n, 1
  tail_call @even_by_another_name(%less)
}"#,
    ),
];

#[test]
fn nested_cyclic_and_repeated_jobs_are_each_made_once() {
    let request = r#"declare kernel @main(ptr) deferred("kernel")"#;
    let program = Program::new(&[request, request]).with_hooks(|| Box::new(Scripted::with_jobs(PARITY_JOBS)));
    program.assert_gives(&launch(4, &[], 4), &[1, 0, 1, 0]);

    let (compiler, mut hooks) = (Compiler::new(Options::new(Target::Wir)), Scripted::with_jobs(PARITY_JOBS));
    compiler.build([module(request), module(request)]).hooks(&mut hooks).link().unwrap();
    hooks.calls.retain(|call| call.starts_with("job"));
    assert_eq!(hooks.calls, ["job:kernel", "job:even", "job:odd"]);
    assert_has(&Program::new(&[request]).errors(), &["`main` is never defined", "hooks"]);
}

#[test]
fn a_job_must_define_what_was_declared() {
    let program = || Program::new(&[r#"declare func @f() -> i32 deferred("job")"#]);
    let errors =
        program().with_hooks(|| Box::new(Scripted::with_jobs(&[("job", "func @g() {\n  return\n}")]))).errors();
    assert_has(&errors, &["did not define `f`", "0.wir:2: note: in the deferred job `job`"]);
    let errors = program()
        .with_hooks(|| Box::new(Scripted::with_jobs(&[("job", "func @f() -> f32 {\n  return 0.0\n}")])))
        .errors();
    assert_has(&errors, &["`f` is a function () -> f32 here", "() -> i32"]);
    let errors =
        Program::new(&[r#"declare func @f() deferred("one")"#, r#"declare func @f() deferred("two")"#]).errors();
    assert_has(&errors, &["`one`", "`two`"]);
}

#[test]
fn what_a_hook_adds_is_verified() {
    struct Careless;
    impl Hooks for Careless {
        fn finish_ir(&mut self, module: &mut Module) -> Outcome {
            let func = module.function_named("main").unwrap();
            module[func].results.push(Type::I32);
            Ok(())
        }
    }
    let program = Program::new(&["kernel @main() {\n  return\n}"]).with_hooks(|| Box::new(Careless));
    assert_has(&program.errors(), &["found after the front end's `finish_ir`"]);
}

#[test]
fn code_that_is_added_late_can_use_everything() {
    /// An allocation becomes a late job, and the kernel ends with a function that was dropped long before.
    struct Late;
    impl Hooks for Late {
        fn emit_alloc(&mut self, module: &mut Module, b: &mut Builder, _: Value) -> Outcome<Option<Value>> {
            Ok(Some(b.call(ir::defer(module, "cell", &[], &[Type::PTR])?, &[], &[Type::PTR])))
        }

        fn resolve_deferred(&mut self, _: &Job, made: &mut Module) -> Outcome {
            *made = module(
                "
global @cells size(16) align(16) = zero
declare func @thread() -> i32
link_once func @cell() -> ptr {
  %t = call @thread()
  %at = ptr_add @cells, %t * 4
  return %at
}",
            );
            Ok(())
        }

        fn finish_ir(&mut self, module: &mut Module) -> Outcome {
            let epilogue = ir::declare(module, "epilogue", &[Type::PTR], &[])?;
            let main = module.function_named("main").unwrap();
            let body = &mut module[main].body;
            let end = body.placed().find(|&value| body[value].op == ir::Op::Return).unwrap();
            let out = body.params(body.entry())[0];
            Builder::before(body, end).call(epilogue, &[out], &[]);
            Ok(())
        }
    }
    let main = "
kernel_state size(4) align(4)
declare global @cells size(16)
kernel @main(%out: ptr) {
  %p = alloc 4
  %t = local_id x
  atomic_store %p, %t
  return
}
link_once func @epilogue(%out: ptr) {
  %t = local_id x
  %cell = ptr_add @cells, %t * 4
  %v: i32 = load %cell
  %state = kernel_state
  %bias: i32 = load %state
  %sum = add %v, %bias
  %at = ptr_add %out, %t * 4
  store %at, %sum
  return
}";
    let library = "func @thread() -> i32 {\n  %t = local_id x\n  return %t\n}";
    let program = Program::new(&[main]).with_library(library).with_hooks(|| Box::new(Late));
    program.assert_gives(&launch(4, &[&100u32.to_le_bytes()], 4), &[100, 101, 102, 103]);
}

#[test]
fn a_refused_raise_names_the_calls_that_were_not_inlined() {
    let text = "func @inner() inline(never) {\n  raise \"no\"\n}\nkernel @main() {\n  call @inner()\n  return\n}";
    let program =
        Program::new(&[text]).with_hooks(|| Box::new(Scripted { fails_in: Some("raise"), ..Scripted::default() }));
    assert_has(&program.errors(), &["raise says no", "`inner` is called from `main`"]);
}

#[test]
fn a_raise_that_is_lowered_to_a_raise_is_an_error() {
    struct Circular;
    impl Hooks for Circular {
        fn emit_raise(&mut self, _: &mut Module, b: &mut Builder, format: Str, args: &[Value]) -> Outcome {
            b.op(ir::Op::Raise, Type::VOID, args, ir::Imm::Text(format));
            Ok(())
        }
    }
    let program = Program::new(&["kernel @main() {\n  raise \"again\"\n}"]).with_hooks(|| Box::new(Circular));
    assert_has(&program.errors(), &["still there after 8 rounds"]);
}

#[test]
fn a_library_that_is_needed_late_still_loses_to_an_input_that_was_dropped() {
    struct Late;
    impl Hooks for Late {
        fn finish_ir(&mut self, linked: &mut Module) -> Outcome {
            let main = "declare func @f() -> i32\nkernel @main(%out: ptr) {\n%v = call @f()\nstore %out, %v\nreturn\n}";
            ir::link(linked, module(main))
        }
    }
    let library = "func @g() -> i32 {\nreturn 2\n}\nfunc @f() -> i32 {\n%v = call @g()\nreturn %v\n}";
    let program = Program::new(&["link_once func @g() -> i32 {\nreturn 1\n}"]).with_library(library);
    program.with_hooks(|| Box::new(Late)).assert_gives(&launch(1, &[], 1), &[1]);
}

#[test]
fn a_function_that_comes_back_late_does_not_take_a_namesake_for_its_variable() {
    struct Late;
    impl Hooks for Late {
        fn finish_ir(&mut self, linked: &mut Module) -> Outcome {
            let main = "
internal global @count = i32 2
declare func @f() -> i32
kernel @main(%out: ptr) {
  %theirs = call @f()
  %own: i32 = load @count
  store %out, %theirs
  store %out + 4, %own
  return
}";
            ir::link(linked, module(main))
        }
    }
    let input = "internal global @count = i32 1\nlink_once func @f() -> i32 {\n%v: i32 = load @count\nreturn %v\n}";
    Program::new(&[input]).with_hooks(|| Box::new(Late)).assert_gives(&launch(1, &[], 2), &[1, 2]);
}
