//! How linking scales, and what a hit in the memory cache costs. A time is the least of several runs, and a
//! ratio the median of several such pairs.

#[path = "../tests/common/clang.rs"]
mod clang;
#[expect(dead_code, reason = "only the tests write files")]
#[path = "../tests/common/tools.rs"]
mod tools;

use cpu_time::ProcessTime;
use std::time::{Duration, Instant};
use warpline::ir::{self, Builder, Function, Kernel, Linkage, Module, Type};
use warpline::{Cache, Compiler, Diagnostics, Hooks, Input, Job, Options, Target};

const RUNS: usize = 5;
/// The two sizes take turns, so that a change in the machine's speed touches both alike.
const TURNS: usize = 9;
const FUNCTIONS_PER_MODULE: usize = 10;
/// Each is a product and a sum.
const STEPS_PER_FUNCTION: i64 = 16;

/// Microseconds in `action` by `clock`, without making its input or dropping its result.
fn least<I, T>(
    clock: impl Fn() -> Duration,
    input: impl Fn() -> I,
    action: impl Fn(I) -> Result<T, Diagnostics>,
) -> f64 {
    let once = |_| {
        let input = input();
        let start = clock();
        let _result = action(input).expect("the benchmark's program is valid");
        (clock() - start).as_secs_f64() * 1e6
    };
    (0..RUNS).map(once).fold(f64::INFINITY, f64::min)
}

/// Defines `f<number>`, which calls the one before it, down to 0.
fn add_link_of_chain(module: &mut Module, number: usize, deferred: bool) -> Result<(), Diagnostics> {
    let declare = if deferred { ir::defer } else { ir::declare };
    let before = number.checked_sub(1).map(|before| declare(module, &format!("f{before}"), &[Type::I32], &[Type::I32]));
    let func = ir::declare(module, &format!("f{number}"), &[Type::I32], &[Type::I32])?;
    module[func].linkage = Linkage::External;
    let mut b = Builder::define(&mut module[func]);
    let x = b.arg(0);
    let y = (0..STEPS_PER_FUNCTION).fold(x, |y, step| {
        let product = b.mul(y, x);
        b.add(product, step)
    });
    let z = before.transpose()?.map_or(y, |before| b.call(before, &[y], &[Type::I32]));
    b.ret(&[z]);
    Ok(())
}

fn chain(numbers: std::ops::Range<usize>) -> Module {
    let mut module = Module::new();
    numbers.for_each(|number| add_link_of_chain(&mut module, number, false).expect("the names are free"));
    module
}

/// A kernel that calls the last of `count` functions.
fn caller(count: usize) -> Module {
    let mut module = Module::new();
    let last = ir::defer(&mut module, &format!("f{}", count - 1), &[Type::I32], &[Type::I32]).expect("it is empty");
    let mut kernel = Function::new(module.intern("main"), Linkage::External, &[Type::I32], &[]);
    kernel.kernel = Some(Kernel::default());
    let mut b = Builder::define(&mut kernel);
    let x = b.arg(0);
    b.call(last, &[x], &[Type::I32]);
    b.ret(&[]);
    module.add_function(kernel);
    module
}

struct ChainOfJobs;

impl Hooks for ChainOfJobs {
    fn resolve_deferred(&mut self, job: &Job, module: &mut Module) -> Result<(), Diagnostics> {
        add_link_of_chain(module, job.key[1..].parse().expect("a key is `f` and a number"), true)
    }
}

/// The time to link `count` functions that come as inputs, as a library, and as deferred jobs.
fn link_times(count: usize) -> [f64; 3] {
    let plain = Compiler::new(Options::new(Target::Wir));
    let starts = (0..count).step_by(FUNCTIONS_PER_MODULE);
    let modules = Vec::from_iter(starts.map(|start| chain(start..start + FUNCTIONS_PER_MODULE)));
    let with_library = plain.clone().with_library(chain(0..count)).expect("the library is valid");
    // A long link is interrupted more often than a short one, which processor time does not count.
    let cpu = || ProcessTime::now().as_duration();
    [
        least(cpu, || modules.clone(), |modules| plain.build(modules).link()),
        least(cpu, || [caller(count)], |inputs| with_library.build(inputs).link()),
        least(cpu, || [caller(count)], |inputs| plain.build(inputs).hooks(&mut ChainOfJobs).link()),
    ]
}

fn main() -> tools::Outcome {
    println!("| functions come as | 1,000 (us) | 10,000 (us) | ratio |\n| --- | ---: | ---: | ---: |");
    let mut turns = [(); TURNS].map(|()| [1_000, 10_000].map(link_times));
    for (column, way) in ["inputs of ten each", "one library", "deferred jobs"].into_iter().enumerate() {
        turns.sort_by(|a, b| (a[1][column] / a[0][column]).total_cmp(&(b[1][column] / b[0][column])));
        let [few, many] = turns[TURNS / 2].map(|times| times[column]);
        println!("| {way} | {few:.0} | {many:.0} | {:.1} |", many / few);
    }

    println!("\n| kernel | input | compile (us) | hit (us) | share |\n| --- | --- | ---: | ---: | ---: |");
    let plain = Compiler::new(Options::new(Target::Ptx));
    let epoch = Instant::now();
    let cached = plain.clone().with_cache(Cache::in_memory(64 << 20));
    for name in ["saxpy", "sgemm", "raymarch"] {
        let source = clang::llvm_ir(clang::CLANG, clang::RAW, &tools::project(&format!("tests/cases/{name}.cu")))?;
        let module = source.parse().map_err(|errors| errors.to_string())?;
        for (form, input) in [("text", Input::from(&source)), ("module", Input::from(module))] {
            let [compile, hit] = [&plain, &cached]
                .map(|compiler| least(|| epoch.elapsed(), || [input.clone()], |inputs| compiler.compile(inputs)));
            println!("| {name} | {form} | {compile:.0} | {hit:.1} | {:.1}% |", 100.0 * hit / compile);
        }
    }
    Ok(())
}
