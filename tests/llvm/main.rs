//! LLVM IR is imported, verified and, where it computes something, run on the interpreter as it stands.

mod bitcode;
mod cuda_atomics;
mod errors;
mod instructions;
mod integers;
mod intrinsics;
mod modules;

use warpline_import::llvm::import;
use warpline_ir::Module;
use warpline_run::{Launch, interpret};

/// Imports and verifies.
#[track_caller]
fn module(source: &str) -> Module {
    let module = import("test.ll", source).unwrap();
    warpline_ir::verify(&module).unwrap();
    module
}

/// Runs the kernel `k` with one buffer.
#[track_caller]
fn launch(module: &Module, threads: u32, buffer: Vec<u8>) -> Launch {
    let mut launch = Launch::new("k", [1; 3], [threads, 1, 1]);
    launch.push_buffer(buffer);
    interpret(module, &mut launch).unwrap();
    launch
}

fn words(bytes: &[u8]) -> Vec<i32> {
    bytes.chunks(4).map(|word| i32::from_le_bytes(word.try_into().unwrap())).collect()
}

/// Runs `body` on one thread after `prelude`, and checks the words that it leaves at `%out`.
#[track_caller]
fn expect(prelude: &str, body: &str, expected: &[i32]) {
    let module = module(&format!("{prelude}\ndefine ptx_kernel void @k(ptr %out) {{\nentry:\n{body}\nret void\n}}"));
    assert_eq!(words(&launch(&module, 1, vec![0; 4 * expected.len()]).buffers[0]), expected, "{body}");
}

/// Checks the bytes of one instruction's result, which has the type `ty`.
#[track_caller]
fn expect_value(ty: &str, instruction: &str, expected: &[i32]) {
    expect("", &format!("%r = {instruction}\nstore {ty} %r, ptr %out, align 4"), expected);
}

fn float(number: f32) -> i32 {
    number.to_bits() as i32
}
