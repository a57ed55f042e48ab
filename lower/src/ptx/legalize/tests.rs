//! A legalised module must compute what the original does.

#[expect(dead_code, reason = "the tests of the text use the rest")]
#[path = "../../../tests/ptx/samples.rs"]
mod samples;
#[path = "../../../../tests/acceptance/shapes.rs"]
mod shapes;

use crate::{Target, TargetOptions};
use warpline_ir::analysis::{Cfg, Dominators, Loops};
use warpline_ir::scratch::Bump;
use warpline_passes::opt;
use warpline_passes::runner::Runner;
use warpline_run::{Launch, interpret};

#[test]
fn legalising_keeps_every_result() {
    for sample in samples::all().1 {
        let mut legal = sample.module.clone();
        crate::legalize_for_ptx(&mut legal, &TargetOptions::new(Target::Ptx)).unwrap();
        warpline_ir::verify(&legal).unwrap();
        let [expected, actual] = [&sample.module, &legal].map(|module| {
            let mut launch = sample.launch.clone();
            interpret(module, &mut launch).unwrap_or_else(|error| panic!("{}\n{error}", sample.code));
            launch
        });
        sample.assert_same(&expected, &actual);
    }
}

/// One random product in a few hundred is a tie, which the smallest addend must break.
#[test]
fn a_bf16_fma_without_the_instruction_rounds_once() {
    let mut sample = samples::all().1.into_iter().find(|sample| sample.code.contains("bf16 = fma")).unwrap();
    let mut legal = sample.module.clone();
    crate::legalize_for_ptx(&mut legal, &TargetOptions::new(Target::Ptx)).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        random.fill(&mut sample.launch.buffers[0]);
        let [expected, actual] = [&sample.module, &legal].map(|module| {
            let mut launch = sample.launch.clone();
            interpret(module, &mut launch).map(|()| launch).unwrap()
        });
        sample.assert_same(&expected, &actual);
    }
}

#[test]
fn every_cycle_gets_one_entry() {
    let (scratch, mut irreducible) = (Bump::new(), 0);
    let is_irreducible = |module: &warpline_ir::Module| {
        module.functions().values().any(|function| {
            let (body, cfg) = (&function.body, Cfg::new(&function.body, &scratch));
            Loops::new(body, &cfg, &Dominators::new(body, &cfg, &scratch), &scratch).has_irreducible_cycle()
        })
    };
    for (shape, steps) in shapes::SHAPES.iter().flat_map(|shape| [(shape, 3), (shape, 40)]) {
        let mut module = warpline_ir::text::parse(shape.name, &shape.program(steps)).unwrap();
        // This removes parameters, so that values are used beyond their blocks.
        opt::optimize(&mut module, &opt::Settings::default(), &mut Runner::default()).unwrap();
        let mut legal = module.clone();
        super::module(&mut legal, &TargetOptions::new(Target::Ptx), &mut Runner::default(), &mut Bump::new()).unwrap();
        warpline_ir::verify(&legal).unwrap();
        irreducible += usize::from(is_irreducible(&module));
        assert!(!is_irreducible(&legal), "{}", shape.name);
        let [expected, actual] = [&module, &legal].map(|module| {
            let mut launch = Launch::new("shape", [1; 3], [16, 1, 1]);
            launch.push_buffer(vec![0; 64]);
            interpret(module, &mut launch).map(|()| launch.buffers).unwrap()
        });
        assert_eq!(actual, expected, "{}", shape.name);
    }
    assert!(irreducible >= 2);
}
