//! The text form, the linker, the optimiser and the coroutine split change no generated program's result.

use crate::campaign::Campaign;
use crate::programs::{Sample, samples};
use crate::{Explain, LEVELS, Outcome, TOO_MANY_BINDINGS, agree, compiler, interpreted, legalized_for_ptx};
use proptest::prelude::*;
use warpline::generate::Program;
use warpline::ir::{self, Module};
use warpline::run::Launch;
use warpline::{Compiler, Observer, OptLevel, Pass, Policy, Snapshot, Source, Target, TargetOptions};

#[test]
fn levels_agree_with_the_program_as_written() {
    Campaign::of(400).check(samples(Target::Wir), |sample| {
        let (expected, source) = (sample.reference()?, sample.program.source());
        LEVELS.into_iter().try_for_each(|level| {
            let module =
                compiler(Target::Wir, level).build([&source]).verify_each_pass().optimized().during("optimising")?;
            ir::verify(&module).during("verifying the result")?;
            let got = interpreted(&module, sample.program.launch()).during(format!("running at {level:?}"))?;
            agree(&got, &expected, format!("{level:?}"))
        })
    });
}

/// `linking` has far more ways to split a program, but far plainer code in each part.
#[test]
fn a_program_that_is_split_into_modules_and_jobs_gives_the_same_result() {
    let policies = prop::sample::select(&[Policy::External, Policy::Internalize]);
    Campaign::of(60).check((samples(Target::Wir), policies), |(sample, policy)| {
        let (sources, mut jobs) = sample.program.split();
        let mut options = sample.settings.options(TargetOptions::new(Target::Wir));
        options.policy = *policy;
        let module =
            Compiler::new(options).build(&sources).hooks(&mut jobs).verify_each_pass().optimized().during("linking")?;
        let mut launch = sample.program.launch();
        launch.globals.retain(|(name, _)| *policy == Policy::External || module.global_named(name).is_some());
        agree(&interpreted(&module, launch).during("running")?, &sample.reference()?, "the split program")
    });
}

/// Partial unrolling, pointer walks and wide accesses would otherwise run only on a GPU.
#[test]
fn what_is_written_as_ptx_gives_the_same_result() {
    Campaign::of(150).check((samples(Target::Ptx), prop::sample::select(&[70, 80, 90])), |(sample, sm)| {
        let mut target = TargetOptions::new(Target::Ptx);
        target.profile.sm = *sm;
        let (compiler, source) = (compiler(Target::Ptx, OptLevel::O2), sample.program.source());
        let module = legalized_for_ptx(compiler.build([&source]).optimized().during("optimising")?, &target)?;
        agree(&interpreted(&module, sample.program.launch()).during("running")?, &sample.reference()?, "the legal form")
    });
}

/// Runs the program after each pass that changes it.
struct EachPass<'a> {
    program: &'a Program,
    expected: Launch,
    /// The text after the previous pass.
    latest: String,
    /// Whether the kernel has its state as its first parameter yet.
    is_converted: bool,
    /// Whether a back end has turned printing into code of its own.
    prints_itself: bool,
    outcome: Outcome,
}

impl EachPass<'_> {
    fn run(&self, module: &Module, after: &str) -> Outcome {
        let mut launch = self.program.launch();
        launch.args.rotate_left((module.kernel_state.is_some() && !self.is_converted).into());
        let mut got = interpreted(module, launch).during(format!("running after {after}"))?;
        if self.prints_itself {
            got.printed.clone_from(&self.expected.printed);
        }
        agree(&got, &self.expected, after)
    }
}

impl Observer for EachPass<'_> {
    fn snapshot(&mut self, snapshot: &Snapshot) {
        self.is_converted |= snapshot.pass() == Pass::KernelState;
        self.prints_itself |= snapshot.pass() == Pass::ShaderMessages;
        let text = snapshot.text();
        if self.outcome.is_ok()
            && std::mem::replace(&mut self.latest, text) != self.latest
            && let Some(module) = snapshot.to_module().filter(can_run)
        {
            self.outcome = self.run(&module, snapshot.pass().name());
        }
    }
}

/// Definitions are missing until linking is done and while coroutines are half split. The kernel's body is away while
/// an exported function is optimised beside it.
fn can_run(module: &Module) -> bool {
    module.function_ids().all(|func| !module[func].body.is_empty())
}

fn run_after_each_pass(sample: &Sample, target: Target) -> Outcome {
    let Sample { program, settings } = sample;
    let mut options = settings.options(program.launch().specialize(TargetOptions::new(target)));
    options.target.profile.max_storage_buffers = 32;
    let expected = sample.reference()?;
    let (latest, outcome) = (String::new(), Ok(()));
    let mut observer = EachPass { program, expected, latest, is_converted: false, prints_itself: false, outcome };
    let (compiler, source) = (Compiler::new(options), program.source());
    let built = compiler.build([&source]).verify_each_pass().observer(&mut observer).compile();
    observer.outcome.and(built.map(drop).during("compiling"))
}

#[test]
fn every_pass_keeps_the_program_valid_and_its_result() {
    Campaign::of(24).check(samples(Target::Wir), |sample| run_after_each_pass(sample, Target::Wir));
}

#[test]
fn every_shader_pass_keeps_the_program_valid_and_its_result() {
    let targets = prop::sample::select(&[Target::SpirV, Target::Wgsl]);
    Campaign::of(24).check((samples(Target::Wgsl), targets), |(sample, target)| run_after_each_pass(sample, *target));
}

#[test]
fn printed_modules_read_back_the_same() {
    Campaign::of(40).check(samples(Target::Wir), |sample @ Sample { program, .. }| {
        let (expected, source) = (sample.reference()?, program.source());
        let optimized = compiler(Target::Wir, OptLevel::O2).build([&source]).optimized().during("optimising")?;
        [source.parse().during("parsing")?, optimized].iter().try_for_each(|module| {
            let text = ir::print(module);
            let again = Source::new("printed.wir", &text);
            if ir::print(&again.parse().during("reading back")?) != text {
                return Err("the text changes when it is read back".into());
            }
            let module = compiler(Target::Wir, OptLevel::O0).build([&again]).unoptimized().during("linking")?;
            agree(&interpreted(&module, program.launch()).during("running")?, &expected, "the printed module")
        })
    });
}

#[test]
fn every_target_compiles_and_gives_the_same_code_twice() {
    Campaign::of(24).excusing(&[TOO_MANY_BINDINGS]).check(samples(Target::Wgsl), |sample| {
        [Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl, Target::Wir].into_iter().try_for_each(|target| {
            let code = || sample.compile(TargetOptions::new(target));
            if code()? == code()? { Ok(()) } else { Err(format!("two compiles to {} differ", target.name())) }
        })
    });
}

/// An observer makes the optimiser take the kernels in a row.
#[test]
fn kernels_compile_to_the_same_code_in_parallel() {
    struct Idle;
    impl Observer for Idle {}
    Campaign::of(1).check(prop::collection::vec(samples(Target::Ptx), 12), |samples| {
        let sources = Vec::from_iter(samples.iter().enumerate().map(|(number, sample)| {
            let text = sample.program.source().text().replace("@main", &format!("@main{number}"));
            Source::new(format!("{number}.wir"), text.replace("@s", &format!("@p{number}s")))
        }));
        let compiler = compiler(Target::Ptx, OptLevel::O2);
        let in_a_row = compiler.build(&sources).observer(&mut Idle).compile().during("compiling in a row")?;
        ensure!(compiler.compile(&sources).during("compiling in parallel")? == in_a_row, "the code differs");
        Ok(())
    });
}
