//! Bitcode means what its text means, and damaged bitcode is refused.

use warpline::{Compiler, Format, Options, Source, Target, ir};
use warpline_import::llvm::{Bitcode, import, import_bitcode};
use warpline_ir::Module;

const OPAQUE: &[u8] = include_bytes!("opaque.bc");
const TYPED: &[u8] = include_bytes!("typed.bc");

/// Without debug information, text has the places of its own lines, and bitcode has none.
fn printed(mut module: Module) -> String {
    ir::verify(&module).unwrap();
    for (_, function) in module.functions_mut().filter(|(_, function)| function.body.scopes.is_empty()) {
        function.line = 0;
        function.body.values().for_each(|value| function.body.set_loc(value, Default::default()));
    }
    module.globals().keys().for_each(|global| module[global].line = 0);
    ir::print(&module)
}

#[test]
fn both_forms_give_the_same_module() {
    let unwinding = (include_str!("unwinding.ll"), &include_bytes!("unwinding.bc")[..]);
    for (text, bitcode) in [(include_str!("opaque.ll"), OPAQUE), (include_str!("typed.ll"), TYPED), unwinding] {
        assert_eq!(printed(import_bitcode("m", bitcode).unwrap()), printed(import("m", text).unwrap()));
    }
}

#[test]
fn a_source_knows_bitcode_by_its_magic_with_or_without_a_wrapper() {
    let header = [0x0b17_c0de, 0, 20, TYPED.len() as u32, 0].map(u32::to_le_bytes);
    let ptx = [TYPED.to_vec(), [header.as_flattened(), TYPED, &[0; 12]].concat()].map(|bytes| {
        let source = Source::from_bytes("kernel.ll", bytes).unwrap();
        assert_eq!(source.format(), Format::Bitcode);
        Compiler::new(Options::new(Target::Ptx)).compile([&source]).unwrap().text().unwrap().to_owned()
    });
    assert!(ptx[0].contains(".entry k(") && ptx[0] == ptx[1]);
}

#[test]
fn only_what_is_asked_for_is_read() {
    let library = Bitcode::open("opaque.bc", OPAQUE.into()).unwrap();
    assert_eq!(Vec::from_iter(library.exports()), ["given", "table", "count", "k", "other"]);
    let module = library.import(&["other"]).unwrap();
    ir::verify(&module).unwrap();
    let names = Vec::from_iter(module.functions().values().map(|function| &module[function.name()]));
    assert_eq!(names, ["callee", "other"]);
    assert_eq!(module.globals().len(), 1);
}

#[test]
fn damaged_bitcode_never_panics() {
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for whole in [OPAQUE, TYPED] {
        let error = import_bitcode("cut.bc", &whole[..whole.len() / 2]).err().unwrap().to_string();
        assert!(error.contains("cut.bc") && error.contains("ends in the middle of a block"), "{error}");
        for _ in 0..1000 {
            let mut damaged = whole.to_vec();
            (0..rng.usize(1..4)).for_each(|_| damaged[rng.usize(..whole.len())] ^= 1 << rng.u8(..8));
            refused += usize::from(import_bitcode("m", &damaged).and_then(|module| ir::verify(&module)).is_err());
        }
    }
    assert!(refused > 800, "{refused}");
}
