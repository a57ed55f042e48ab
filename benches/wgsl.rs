//! WGSL to SPIR-V at -O2 beside naga's own parser, validator and writer, on Vello's shaders.
//!
//! Each figure is the least of many runs in a warm process, in microseconds. naga clamps indexes, as Warpline does.

#[path = "../tests/wgsl/vello_stages.rs"]
mod vello_stages;

use naga::back::spv;
use naga::proc::BoundsCheckPolicy::Restrict;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use std::hint::black_box;
use std::time::Instant;
use warpline::{Compiler, Options, Source, Target};

const RUNS: usize = 30;

/// The actions take turns, so that a change in the machine's speed touches all alike.
fn least_times<const N: usize>(actions: [&dyn Fn(); N]) -> [f64; N] {
    let mut least = [f64::INFINITY; N];
    for _ in 0..RUNS {
        for (least, action) in least.iter_mut().zip(actions) {
            let start = Instant::now();
            action();
            *least = least.min(start.elapsed().as_secs_f64() * 1e6);
        }
    }
    least
}

fn by_naga(text: &str) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(text).expect("it parses");
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).expect("it is valid");
    let mut options = spv::Options::default();
    (options.bounds_check_policies.index, options.bounds_check_policies.buffer) = (Restrict, Restrict);
    spv::write_vec(&module, &info, &options, None).expect("naga writes it")
}

fn main() {
    let show = |name: &str, [naga, import, all]: [f64; 3]| {
        println!("{name:20}{naga:9.0}{import:9.0}{all:9.0}{:8.2}", all / naga)
    };
    println!("{:20}{:>9}{:>9}{:>9}{:>8}", "shader", "naga", "import", "warpline", "ratio");
    let (compiler, mut totals) = (Compiler::new(Options::new(Target::SpirV)), [0.0; 3]);
    for shader in vello_stages::without_textures() {
        let source = Source::new("shader.wgsl", &*shader.wgsl.code);
        let times = least_times([
            &|| drop(black_box(by_naga(source.text()))),
            &|| drop(black_box(source.parse().expect("it imports"))),
            &|| drop(black_box(compiler.compile([&source]).expect("it compiles"))),
        ]);
        totals.iter_mut().zip(times).for_each(|(total, time)| *total += time);
        show(&shader.name, times);
    }
    show("all", totals);
}
