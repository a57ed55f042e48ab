//! Compile time in a warm process, by stage and by target, for each case that has a `bench:` line.
//!
//! The input is clang's unoptimised LLVM IR. Each figure is the least of many runs, in microseconds.

#[path = "../tests/common/clang.rs"]
mod clang;
#[expect(dead_code, reason = "only the tests write files")]
#[path = "../tests/common/tools.rs"]
mod tools;

use std::time::Instant;
use tools::Outcome;
use warpline::ir::Module;
use warpline::{Compiler, Observer, Options, Source, Stage, Target};

const TURNS: usize = 40;
const RUNS_IN_A_TURN: usize = 4;
const TARGETS: [Target; 4] = [Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl];

/// The time in each stage, then in the back end, then in all.
struct Stopwatch {
    lap: Instant,
    times: Vec<f64>,
}

impl Stopwatch {
    const BACK_END: usize = Stage::ALL.len();
    const TOTAL: usize = Self::BACK_END + 1;

    fn charge(&mut self, column: usize) {
        let elapsed = std::mem::replace(&mut self.lap, Instant::now()).elapsed().as_secs_f64() * 1e6;
        self.times[column] += elapsed;
        self.times[Self::TOTAL] += elapsed;
    }
}

impl Observer for Stopwatch {
    fn after_stage(&mut self, stage: Stage, _: &Module) {
        self.charge(stage as usize);
    }
}

/// The least times for each target. They take turns, so that a change in the machine's speed touches all alike.
fn measure(source: &Source) -> Outcome<Vec<Vec<f64>>> {
    let compilers = TARGETS.map(|target| Compiler::new(Options::new(target)));
    let mut least = vec![vec![f64::INFINITY; Stopwatch::TOTAL + 1]; TARGETS.len()];
    for _ in 0..TURNS {
        for (compiler, least) in compilers.iter().zip(&mut least) {
            for _ in 0..RUNS_IN_A_TURN {
                let mut stopwatch = Stopwatch { times: vec![0.0; least.len()], lap: Instant::now() };
                compiler.build([source]).observer(&mut stopwatch).compile().map_err(|error| error.to_string())?;
                stopwatch.charge(Stopwatch::BACK_END);
                least.iter_mut().zip(stopwatch.times).for_each(|(least, time)| *least = least.min(time));
            }
        }
    }
    Ok(least)
}

fn print_table(title: &str, columns: &[&str], rows: &[(String, Vec<f64>)]) {
    let print_row = |name: &str, cells: Vec<String>| {
        println!("| {name:<16} |{}", String::from_iter(cells.iter().map(|cell| format!(" {cell:>8} |"))));
    };
    let whole = |time: f64| format!("{time:.0}");
    println!("\n{title}\n");
    print_row("kernel", columns.iter().map(|&column| column.into()).collect());
    print_row("---", vec!["---:".into(); columns.len()]);
    rows.iter().for_each(|(name, times)| print_row(name, times.iter().copied().map(whole).collect()));
    let geomean = |column: usize| (rows.iter().map(|row| row.1[column].ln()).sum::<f64>() / rows.len() as f64).exp();
    print_row("geometric mean", (0..columns.len()).map(geomean).map(whole).collect());
}

fn main() -> Outcome {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let (mut by_stage, mut by_target) = (Vec::new(), Vec::new());
    for path in tools::entries(&tools::project("tests/cases")) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if path.is_file()
            && name.contains(&filter)
            && String::from_utf8_lossy(&tools::read(&path)).contains("// bench:")
        {
            let source = clang::llvm_ir(clang::CLANG, clang::RAW, &path)?;
            let times = measure(&source)?;
            by_target.push((name.clone(), times.iter().map(|times| times[Stopwatch::TOTAL]).collect()));
            by_stage.push((name, times[0].clone()));
        }
    }
    let stages = Vec::from_iter(Stage::ALL.iter().map(|stage| stage.name()).chain(["back end", "total"]));
    print_table("LLVM IR to PTX, by stage (microseconds)", &stages, &by_stage);
    print_table("LLVM IR to each target (microseconds)", &TARGETS.map(Target::name), &by_target);
    Ok(())
}
