//! `.version` and `.target`, which follow from the architecture and from the intrinsics that the code uses.

use super::text::Text;
use warpline_ir::intrinsic::{self, Requirement};
use warpline_ir::{Diagnostic, Diagnostics, Imm, Intrinsic, Module};

/// The first version with `.b128` registers.
const WIDE_REGISTERS_ISA: u32 = 83;

/// States the oldest version of PTX that will do, so that old drivers load it. An intrinsic that the architecture
/// lacks is an error.
pub fn write(module: &Module, sm: u32, text: &mut Text) -> Result<(), Diagnostics> {
    let (mut isa, mut is_specific, mut lacking) = (first_isa(sm), false, Vec::new());
    let mut errors = Diagnostics::default();
    for (func, function) in module.functions() {
        let body = &function.body;
        for value in body.values() {
            if let Imm::Asm { constraints, .. } = body[value].imm
                && module[constraints].split(',').any(|class| class.ends_with('q'))
            {
                isa = isa.max(WIDE_REGISTERS_ISA);
            }
            let Imm::Intrinsic(id) = body[value].imm else { continue };
            let requires = intrinsic::row(id).requires;
            if !body.is_placed(value) || lacking.contains(&id) {
                continue;
            }
            (isa, is_specific) = (isa.max(requires.isa), is_specific || !requires.only_on.is_empty());
            if !requires.is_met_by(sm) {
                lacking.push(id);
                errors.push(module.locate(unavailable(id, requires, sm), func, body, body.loc(value)));
            }
        }
    }
    text.str(".version ").number(isa / 10).str(".").number(isa % 10);
    text.str("\n.target sm_").number(sm).str(if is_specific { "a" } else { "" }).str("\n.address_size 64\n\n");
    errors.into_result()
}

fn unavailable(id: Intrinsic, requires: Requirement, sm: u32) -> Diagnostic {
    let choices = match requires.only_on {
        [] => format!("sm_{} or a later architecture", requires.sm),
        some => Vec::from_iter(some.iter().map(|sm| format!("sm_{sm}"))).join(" or "),
    };
    Diagnostic::error(format!("sm_{sm} has no `{}`", id.name())).help(format!("compile for {choices}"))
}

/// The oldest version of PTX that knows the architecture and all that the core opcodes become.
fn first_isa(sm: u32) -> u32 {
    match sm {
        ..90 => 78,
        90 => 80,
        100 | 101 => 86,
        120 => 87,
        103 | 121 => 88,
        _ => 90,
    }
}
