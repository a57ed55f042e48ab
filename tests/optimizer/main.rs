//! The optimiser and the coroutine split keep random programs valid and their results the same.
//!
//! `WARPLINE_SEEDS=FIRST..END` chooses other programs.

mod programs;

use programs::{WORDS, random_program};
use warpline::ir::{self, Body, FuncId, Module};
use warpline::run::{Launch, interpret};
use warpline::{Compiler, Diagnostics, Observer, OptLevel, Options, Source, Target};

const THREADS: usize = 4;

struct VerifyEachPass(u64);

impl Observer for VerifyEachPass {
    fn after_pass(&mut self, pass: &'static str, module: &Module, func: FuncId, body: &Body) {
        if let Err(errors) = warpline_ir::verify_body(module, func, body) {
            panic!("seed {}, after {pass}: {errors}\n{}", self.0, ir::print_function(module, func, body));
        }
    }
}

fn run(module: Result<Module, Diagnostics>) -> Result<Vec<u8>, Diagnostics> {
    let mut launch = Launch::new("main", [1, 1, 1], [THREADS as u32, 1, 1]);
    let words = (0..(THREADS * WORDS) as u32).map(|i| i.wrapping_mul(0x9e37_79b9) >> (i % 5 * 7));
    launch.push_buffer(words.flat_map(u32::to_le_bytes).collect());
    interpret(&module?, &mut launch)?;
    Ok(launch.buffers.remove(0))
}

fn seeds() -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("WARPLINE_SEEDS") else { return 0..60 };
    let (first, end) = range.split_once("..").expect("FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn optimised_programs_give_what_the_unoptimised_do() {
    for seed in seeds() {
        let text = random_program(seed);
        let sources = [Source::new("random.wir", text.clone())];
        let mut options = Options::new(Target::Wir);
        let expected = run(Compiler::new(options.clone()).build(&sources).unoptimized());
        let expected = expected.unwrap_or_else(|errors| panic!("seed {seed}: {errors}\n{text}"));
        for level in [OptLevel::O0, OptLevel::O2] {
            options.level = level;
            let compiler = Compiler::new(options.clone());
            let got = run(compiler.build(&sources).observer(&mut VerifyEachPass(seed)).optimized());
            assert!(got.as_ref() == Ok(&expected), "seed {seed} at {level:?}: {got:?}, not {expected:?}\n{text}");
        }
    }
}

/// An observer makes the optimiser take the kernels in a row.
#[test]
fn kernels_compile_to_the_same_code_in_parallel() {
    struct Idle;
    impl Observer for Idle {}
    let named = |seed: u64| {
        random_program(seed).replace("@main", &format!("@main{seed}")).replace("\nfunc ", "\ninternal func ")
    };
    let sources = Vec::from_iter((0..8).map(|seed| Source::new(format!("{seed}.wir"), named(seed))));
    let compiler = Compiler::new(Options::new(Target::Ptx));
    assert!(compiler.compile(&sources).unwrap() == compiler.build(&sources).observer(&mut Idle).compile().unwrap());
}
