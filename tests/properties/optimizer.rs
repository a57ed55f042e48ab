//! The text form, the optimiser and the coroutine split change no result.

use crate::campaign::{self, check};
use crate::{Explain, LEVELS, Outcome, agree, compile, compiler, interpreted, reference};
use warpline::generate::Program;
use warpline::ir::{self, Body, FuncId, Module};
use warpline::run::Launch;
use warpline::{Observer, OptLevel, Source, Stage, Target, TargetOptions};

#[test]
fn levels_agree_with_the_program_as_written() {
    check(400, Target::Wir, |program, _| {
        let (expected, source) = (reference(program)?, program.source());
        LEVELS.into_iter().try_for_each(|level| {
            let module = compiler(Target::Wir, level).build([&source]).optimized().during("optimising")?;
            ir::verify(&module).during("verifying the result")?;
            let got = interpreted(&module, program.launch()).during(format!("running at {level:?}"))?;
            agree(&got, &expected, format!("{level:?}"))
        })
    });
}

/// Partial unrolling, pointer walks and wide accesses would otherwise run only on a GPU.
#[test]
fn what_is_written_as_ptx_gives_the_same_result() {
    check(150, Target::Ptx, |program, seed| {
        let mut target = TargetOptions::new(Target::Ptx);
        target.profile.sm = [70, 80, 90][seed as usize % 3];
        let (compiler, source) = (compiler(Target::Ptx, OptLevel::O2), program.source());
        let mut module = compiler.build([&source]).optimized().during("optimising")?;
        warpline_lower::legalize_for_ptx(&mut module, &target).during("legalising")?;
        ir::verify(&module).during("verifying the result")?;
        agree(&interpreted(&module, program.launch()).during("running")?, &reference(program)?, "the legal form")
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
            if self.has_coroutines { Ok(()) } else { self.run(&whole, pass) }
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
    check(24, Target::Wir, |program, _| {
        let (compiler, source) = (compiler(Target::Wir, OptLevel::O2), program.source());
        let has_coroutines = source.text().contains("coro_begin");
        let mut observer = EachPass { program, expected: reference(program)?, has_coroutines, outcome: Ok(()) };
        let built = compiler.build([&source]).observer(&mut observer).optimized();
        observer.outcome.and(built.map(drop).during("optimising"))
    });
}

#[test]
fn printed_modules_read_back_the_same() {
    check(40, Target::Wir, |program, _| {
        let (expected, source) = (reference(program)?, program.source());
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
    check(24, Target::Wgsl, |program, seed| {
        [Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl, Target::Wir].into_iter().try_for_each(|target| {
            let code = || compile(program, TargetOptions::new(target), LEVELS[seed as usize / 4 % 2]);
            if code()? == code()? { Ok(()) } else { Err(format!("two compiles to {} differ", target.name())) }
        })
    });
}

/// An observer makes the optimiser take the kernels in a row.
#[test]
fn kernels_compile_to_the_same_code_in_parallel() {
    struct Idle;
    impl Observer for Idle {}
    let renamed = |seed: u64| {
        let text = campaign::program(seed, Target::Ptx).source().text().replace("@main", &format!("@main{seed}"));
        Source::new(format!("{seed}.wir"), text.replace("@s", &format!("@p{seed}s")))
    };
    let (sources, compiler) = (Vec::from_iter((0..12).map(renamed)), compiler(Target::Ptx, OptLevel::O2));
    assert!(compiler.compile(&sources).unwrap() == compiler.build(&sources).observer(&mut Idle).compile().unwrap());
}
