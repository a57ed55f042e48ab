//! Help is in the words of the interface that was called.

use crate::support::assert_has;
use warpline::advice::{Interface, reword};
use warpline::run::{Launch, Limits, interpret_with};
use warpline::{Diagnostic, ir};

#[test]
fn a_launch_advises_in_rust_until_it_is_reworded() {
    let module = ir::parse("k.wir", "wir 1\nkernel @k() {\njump again\nagain:\njump again\n}").unwrap();
    let mut limits = Limits::default();
    limits.steps = 10;
    let errors = interpret_with(&module, &mut Launch::new("k", [1; 3], [1; 3]), limits).unwrap_err();
    assert_has(&errors.to_string(), &["`Limits::steps`"]);
    assert_has(&reword(errors.clone(), Interface::Command).to_string(), &["`--max-steps`"]);
    assert_has(&reword(errors, Interface::Named(str::to_uppercase)).to_string(), &["`MAX_STEPS`"]);
}

#[test]
fn other_code_in_the_help_stays() {
    let errors = Diagnostic::error("no").help("`Options::fast_math`, `--cuda-device-only`, `a::b`").into();
    assert_eq!(
        reword(errors, Interface::Command)[0].help.as_deref(),
        Some("`--fast-math`, `--cuda-device-only`, `a::b`")
    );
}
