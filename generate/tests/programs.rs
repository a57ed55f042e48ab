//! Generated programs are valid, and between them have all of the IR.

use proptest::prelude::*;
use std::collections::BTreeSet;
use warpline_generate::{Dialect, Program, Request, shrink};
use warpline_ir::{Module, Op, Stage, Traits, text, verify};

fn parsed(text: &str) -> Module {
    let module = text::parse("generated.wir", text).and_then(|module| verify(&module).map(|()| module));
    module.unwrap_or_else(|errors| panic!("{errors}\n{text}"))
}

fn bytes(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..1500).map(|_| random.u8(..)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_give_valid_modules(
        bytes in prop::collection::vec(any::<u8>(), 0..1000),
        dialect in prop::sample::select(&[Dialect::Portable, Dialect::Vulkan, Dialect::Native]),
    ) {
        let program = Program::new(&bytes, dialect);
        let split = program.split();
        let jobs = split.jobs.into_iter().map(|(_, text)| text);
        split.modules.into_iter().chain(jobs).chain([program.text()]).for_each(|text| _ = parsed(&text));
        for (&stage, as_compute) in Stage::ALL.iter().zip([false; 3]).chain([(&Stage::Fragment, true)]) {
            parsed(&Program::new(&bytes, Request { dialect, stage: Some(stage), as_compute }).text());
        }
    }
}

#[test]
fn every_opcode_and_type_is_generated() {
    let (mut opcodes, mut types) = (BTreeSet::new(), BTreeSet::new());
    for seed in 0..330 {
        let stage = (seed >= 300).then(|| Stage::ALL[seed as usize % 3]);
        let request = Request { dialect: Dialect::Native, stage, as_compute: false };
        for function in parsed(&Program::new(&bytes(seed), request).text()).functions().values() {
            let body = &function.body;
            for inst in body.placed() {
                for value in body.operands(inst).iter().copied().chain([inst]) {
                    opcodes.insert(body[value].op);
                    types.insert(body.ty(value).to_string());
                }
            }
        }
    }
    let is_missing = |&op: &Op| !op.has(Traits::INTERNAL) && !opcodes.contains(&op);
    let missing = Vec::from_iter(Op::ALL.into_iter().filter(is_missing));
    assert_eq!(missing, []);
    let (handles, types): (Vec<_>, Vec<_>) =
        types.into_iter().partition(|ty| ty.starts_with("texture") || ty == "sampler");
    assert!(handles.len() > 12, "{handles:?}");
    // Nine kinds of number in one to four lanes, five kinds of pointer, and void.
    assert_eq!(types.len(), 9 * 4 + 5 + 1, "{types:?}");
}

#[test]
fn each_rare_construct_is_generated() {
    let texts = Vec::from_iter((0..100).map(|seed| Program::new(&bytes(seed), Dialect::Portable).text()));
    let signs = ["fsub contract", "e38", "0x7f800000", "3000000000", "%alias", "extern_weak", "alloc 8192", "%task"];
    for sign in signs.into_iter().chain(["stack_alloc i64 16, 8", "read_only = i32 [0, 1, 4, 9,"]) {
        assert!(texts.iter().any(|text| text.contains(sign)), "no program has `{sign}`");
    }
}

#[test]
fn a_failure_shrinks_to_a_small_program() {
    let text = |bytes: &[u8]| Program::new(bytes, Dialect::Native).text();
    let fails = |bytes: &[u8]| text(bytes).contains("atomic_cas");
    let large = (0..).map(bytes).find(|bytes| fails(bytes)).unwrap();
    let small = shrink(&large, Dialect::Native, fails);
    assert!(fails(&small) && text(&large).lines().count() > 500);
    assert!(text(&small).lines().count() < 60, "{}", text(&small));
}
