//! The text form, the linker, the optimiser and the coroutine split change no generated program's result.

use crate::campaign::Campaign;
use crate::programs::{Sample, samples};
use crate::{Explain, LEVELS, Outcome, TOO_MANY_BINDINGS, agree, compiler, interpreted, legalized_for_ptx};
use proptest::prelude::*;
use warpline::generate::Program;
use warpline::ir::{self, Body, FuncId, Module};
use warpline::run::Launch;
use warpline::{Compiler, Observer, OptLevel, Policy, Source, Stage, Target, TargetOptions};

#[test]
fn levels_agree_with_the_program_as_written() {
    Campaign::of(400).check(samples(Target::Wir), |sample| {
        let (expected, source) = (sample.reference()?, sample.program.source());
        LEVELS.into_iter().try_for_each(|level| {
            let module = compiler(Target::Wir, level).build([&source]).optimized().during("optimising")?;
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
        let module = Compiler::new(options).build(&sources).hooks(&mut jobs).optimized().during("linking")?;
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

/// Verifies after each pass, and runs the program too unless a coroutine may be half split.
struct EachPass<'a> {
    program: &'a Program,
    expected: Launch,
    has_coroutines: bool,
    outcome: Outcome,
}

impl EachPass<'_> {
    fn run(&self, module: &Module, after: &str) -> Outcome {
        let mut launch = self.program.launch();
        launch.args.rotate_left(module.kernel_state.is_some().into());
        agree(&interpreted(module, launch).during(format!("running after {after}"))?, &self.expected, after)
    }
}

impl Observer for EachPass<'_> {
    fn after_pass(&mut self, pass: &'static str, module: &Module, func: FuncId, body: &Body) {
        self.outcome = self.outcome.clone().and_then(|()| {
            warpline_ir::verify_body(module, func, body).during(format!("verifying after {pass}"))?;
            let mut whole = module.clone();
            whole[func].body = body.clone();
            // The kernel's body is away too while an exported function is optimised beside it.
            let lacks_kernel = whole.kernels().any(|kernel| whole[kernel].body.is_empty());
            if self.has_coroutines || lacks_kernel { Ok(()) } else { self.run(&whole, pass) }
        });
    }

    fn after_stage(&mut self, stage: Stage, module: &Module) {
        if self.outcome.is_ok() && matches!(stage, Stage::Link | Stage::Optimize) {
            self.outcome = ir::verify(module).during(stage.name()).and_then(|()| self.run(module, stage.name()));
        }
    }
}

#[test]
fn every_pass_keeps_the_program_valid_and_its_result() {
    Campaign::of(24).check(samples(Target::Wir), |sample @ Sample { program, .. }| {
        let (compiler, source) = (compiler(Target::Wir, OptLevel::O2), program.source());
        let has_coroutines = source.text().contains("coro_begin");
        let mut observer = EachPass { program, expected: sample.reference()?, has_coroutines, outcome: Ok(()) };
        let built = compiler.build([&source]).observer(&mut observer).optimized();
        observer.outcome.and(built.map(drop).during("optimising"))
    });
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
