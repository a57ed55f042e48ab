//! Induction variables and exit tests of small loops.

use warpline_ir::analysis::{Cfg, Dominators, ExitTest, InductionVariable, Loops};
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, IntCond, text};

/// Analyses a loop whose header has the parameters `%i: i32` and `%p: ptr`, and whose code is `code`.
fn analyse<R>(code: &str, ask: impl FnOnce(&Body, [Option<InductionVariable>; 2], Vec<ExitTest>) -> R) -> R {
    let source = format!(
        "wir 1\nfunc @f(%n: i32, %q: ptr) {{\njump head(7, %q)\nhead(%i: i32, %p: ptr):\n{code}\ndone:\nreturn\n}}"
    );
    let module = text::parse("loop.wir", &source).unwrap();
    let (body, scratch) = (&module.functions().values().next().unwrap().body, &Bump::new());
    let cfg = Cfg::new(body, scratch);
    let loops = Loops::new(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
    let this = loops.all().next().unwrap();
    let variable =
        |position| InductionVariable::of(body, &cfg, &loops, this, body.params(loops.header(this))[position]);
    if let Some(counter) = variable(0) {
        let entry = loops.entries(this, body, &cfg).next().unwrap();
        assert_eq!(body.as_int(counter.passed_by(body, entry)), Some(7));
    }
    ask(body, [0, 1].map(variable), ExitTest::all(body, &cfg, &loops, this).collect())
}

/// For each parameter that is an induction variable, its step if that is constant.
fn steps(code: &str) -> [Option<Option<i64>>; 2] {
    analyse(code, |body, variables, _| variables.map(|variable| Some(variable?.step.constant(body))))
}

#[test]
fn a_variable_adds_the_same_in_every_iteration() {
    assert_eq!(steps("%j = add %i, 3\n%r = ptr_add %p, 2 * 8\njump head(%j, %r)"), [Some(Some(3)), Some(Some(16))]);
    assert_eq!(steps("%j = sub %i, 3\njump head(%j, %p)"), [Some(Some(-3)), None]);
    assert_eq!(steps("%j = add %n, %i\n%r = ptr_add %p, %n * 4\njump head(%j, %r)"), [Some(None), Some(None)]);
}

#[test]
fn other_recurrences_are_no_variables() {
    for next in ["add %i, %i", "sub %n, %i", "mul %i, 2", "add %n, 1"] {
        assert_eq!(steps(&format!("%j = {next}\n%r = ptr_add %p, %i * 4\njump head(%j, %r)")), [None, None], "{next}");
    }
    let two_ways = "%j = add %i, 1\n%k = add %i, 2\n%c = icmp eq %n, 0\nbranch %c, head(%j, %p), head(%k, %p)";
    assert_eq!(steps(two_ways), [None, None]);
}

#[test]
fn an_exit_test_says_when_the_loop_goes_on() {
    let tests = |comparison: &str, edges: &str| {
        let code = format!("%j = add %i, 1\n%k = add %i, 2\n%c = icmp {comparison}\nbranch %c, {edges}");
        analyse(&code, |_, _, tests| Vec::from_iter(tests.iter().map(|test| (test.cond, test.tests_next, test.stays))))
    };
    assert_eq!(tests("slt %i, %n", "head(%j, %p), done"), [(IntCond::Slt, false, 0)]);
    assert_eq!(tests("ule %n, %j", "done, head(%j, %p)"), [(IntCond::Ult, true, 1)]);
    assert_eq!(tests("slt %k, %n", "head(%j, %p), done"), []);
    assert_eq!(tests("slt %i, %k", "head(%j, %p), done"), []);
}

#[test]
fn the_header_and_the_latch_may_both_have_a_test() {
    let code = "%c = icmp slt %i, %n\nbranch %c, latch, done
        latch:\n%j = add %i, 1\n%d = icmp ne %j, 99\nbranch %d, head(%j, %p), done";
    let conds = analyse(code, |_, _, tests| Vec::from_iter(tests.iter().map(|test| test.cond)));
    assert_eq!(conds, [IntCond::Slt, IntCond::Ne]);
}
