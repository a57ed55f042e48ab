//! Each row's names and PTX, against the table's own index, ptxas and LLVM.

use crate::common::tools::{command, output, scratch, write};
use crate::{add_kernel, common};
use std::collections::BTreeMap;
use warpline::ir::{Intrinsic, Module};
use warpline::{Compiler, Options, Source, Target, ir};
use warpline_ir::intrinsic::{self, Row};

#[test]
fn each_name_finds_its_row() {
    for id in intrinsic::all() {
        assert_eq!(Intrinsic::named(id.name()), Some(id));
        for nvvm in &intrinsic::row(id).nvvm {
            assert!(intrinsic::for_nvvm(&nvvm.name).any(|(found, _)| found == id), "{}", nvvm.name);
        }
    }
}

fn compile(module: Module, sm: u32) -> String {
    let mut options = Options::new(Target::Ptx);
    options.target.profile.sm = sm;
    Compiler::new(options).compile([module]).unwrap().text().unwrap().into()
}

#[test]
fn the_reader_knows_each_row_that_runs_on_other_devices() {
    let mut module = Module::new();
    let is_portable = |row: &Row| {
        row.is_portable()
            && row.requires.is_met_by(90)
            && !row.ptx.starts_with('{')
            && row.params.iter().all(|ty| ty.has_offsets() || !ty.is_short_ptr())
    };
    for (number, id) in intrinsic::all().filter(|&id| is_portable(intrinsic::row(id))).enumerate() {
        add_kernel(&mut module, &format!("k{number}"), id);
    }
    let text = ir::print(&Source::new("rows.ptx", compile(module, 90)).parse().unwrap());
    assert_eq!(Vec::from_iter(text.lines().filter(|line| line.contains(" asm "))), [""; 0]);
}

#[test]
fn ptxas_takes_each_row_on_the_oldest_architecture_and_version_that_it_states() {
    if let Err(missing) = command("ptxas", "") {
        return common::skip(missing);
    }
    let mut modules = BTreeMap::<_, Module>::new();
    for (number, id) in intrinsic::all().enumerate() {
        let requires = intrinsic::row(id).requires;
        let kind = (requires.only_on.is_empty(), requires.separate_samplers == Some(true));
        let module = modules.entry((requires.sm.max(70), requires.isa.max(78), kind)).or_default();
        add_kernel(module, &format!("k{number}"), id);
    }
    let folder = scratch();
    let assemble = |((sm, _, (is_general, _)), module)| {
        let path = write(folder.path().join("rows.ptx"), compile(module, sm));
        let flags = format!("-O0 -o /dev/null -arch=sm_{sm}{}", if is_general { "" } else { "a" });
        output(command("ptxas", &flags).unwrap().arg(path)).err()
    };
    let failures = Vec::from_iter(modules.into_iter().filter_map(assemble));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
