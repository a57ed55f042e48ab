//! The interpreter, on small programs in the text form.

mod coroutines;
mod faults;
mod programs;
mod races;
mod shaders;
mod threads;

use warpline_ir::{Diagnostics, Module, text, verify};
use warpline_run::{Launch, Limits, interpret_with};

fn module(items: &str) -> Module {
    let module = text::parse("test.wir", &format!("wir 1\n{items}")).unwrap();
    verify(&module).unwrap();
    module
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Runs the kernel `k`, whose one argument is a buffer of `count` zeroed words.
fn launch(items: &str, groups: u32, threads: u32, count: usize) -> (Launch, Result<(), Diagnostics>) {
    let mut launch = Launch::new("k", [groups, 1, 1], [threads, 1, 1]);
    launch.push_buffer(vec![0; 4 * count]);
    let mut limits = Limits::default();
    (limits.steps, limits.call_depth) = (5_000_000, 200);
    let outcome = interpret_with(&module(items), &mut launch, limits);
    (launch, outcome)
}

fn run(items: &str, groups: u32, threads: u32, count: usize) -> Vec<u32> {
    let (launch, outcome) = launch(items, groups, threads, count);
    outcome.unwrap();
    words(&launch.buffers[0])
}

/// Checks that one workgroup with a buffer of four words fails, and says each of `phrases`.
#[track_caller]
fn fails(items: &str, threads: u32, phrases: &[&str]) {
    let error = launch(items, 1, threads, 4).1.unwrap_err().to_string();
    for phrase in phrases {
        assert!(error.contains(phrase), "no `{phrase}` in:\n{error}");
    }
}

/// The kernel `k`, on lines 2 and up, with `%t` its thread and `%own` that thread's word of `%out`. `body` starts on
/// line 5.
fn kernel(body: &str) -> String {
    format!("kernel @k(%out: ptr) {{\n%t = local_id x\n%own = ptr_add %out, %t * 4\n{body}\n}}\n")
}
