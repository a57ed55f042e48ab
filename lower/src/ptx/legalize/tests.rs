//! A legalised module must compute what the original does.

#[path = "../../../tests/ptx/samples.rs"]
mod samples;

use super::atomics::Locality;
use crate::{Target, TargetOptions};
use warpline_ir::scratch::Bump;
use warpline_run::interpret;

#[test]
fn legalising_keeps_every_result() {
    for sample in samples::all().1 {
        let mut legal = sample.module.clone();
        super::functions(&mut legal, &TargetOptions::new(Target::Ptx), Locality::NEVER, &mut Bump::new());
        warpline_ir::verify(&legal).unwrap();
        let [expected, actual] = [&sample.module, &legal].map(|module| {
            let mut launch = sample.launch.clone();
            interpret(module, &mut launch).unwrap_or_else(|error| panic!("{}\n{error}", sample.code));
            launch
        });
        sample.assert_same(&expected, &actual);
    }
}
