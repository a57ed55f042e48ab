//! The PTX reader. It turns inline PTX into ordinary IR and intrinsics, which the optimiser, the interpreter and every
//! target understand. What it does not know, it leaves as it is.

mod forms;
mod memory;
mod moves;
mod registers;
mod statements;
mod syntax;

use forms::Forms;
use rustc_hash::FxHashMap;
use statements::Reader;
use syntax::Statement;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Builder, Global, GlobalId, Imm, Init, Linkage, Module, Space, Str, Value, ssa};

/// Which inline PTX to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// Only what the PTX back end would write as well again. Cache hints, predicated accesses, carries and branches
    /// stay as their author wrote them.
    Lossless,
    /// All that is understood, for a device that has no PTX.
    All,
}

/// Whether any function has inline PTX.
pub fn has_inline_ptx(module: &Module) -> bool {
    module.functions().values().any(|function| sites(&function.body).next().is_some())
}

/// Each `asm` of a body, from the last, with its template and constraints.
fn sites(body: &Body) -> impl Iterator<Item = (Value, Str, Str)> {
    body.values().rev().filter_map(|value| match body[value].imm {
        Imm::Asm { template, constraints } if body.is_placed(value) => Some((value, template, constraints)),
        _ => None,
    })
}

/// Replaces each `asm` whose every instruction is covered.
pub fn read_inline_ptx(module: &mut Module, coverage: Coverage) {
    let mut templates = FxHashMap::<Str, Option<Vec<Statement>>>::default();
    let mut functions = Vec::new();
    for (func, function) in module.functions() {
        let sites = Vec::from_iter(sites(&function.body));
        for &(_, template, _) in &sites {
            templates.entry(template).or_insert_with(|| syntax::parse(&module[template]));
        }
        functions.extend((!sites.is_empty()).then_some((func, sites)));
    }
    let has_carries = templates.values().flatten().flatten().any(moves::uses_carry);
    let carry = (coverage == Coverage::All && has_carries).then(|| add_carry_flag(module));
    let (mut forms, mut scratch) = (Forms::default(), Bump::new());
    for (func, sites) in functions {
        module.with_body(func, |module, body| {
            for (site, template, constraints) in sites {
                let Some(statements) = &templates[&template] else { continue };
                let context = statements::Context { coverage, carry, forms: &mut forms };
                replace(body, site, &module[constraints], statements, context);
            }
            scratch.reset();
            body.resolve_aliases();
            remove_unreachable_blocks(body, &Cfg::new(body, &scratch));
            ssa::construct(body, &scratch);
        });
    }
}

/// The carry flag outlives the `asm` that sets it, and even the function, so it is a variable of each thread.
fn add_carry_flag(module: &mut Module) -> GlobalId {
    let mut flag = Global::new(module.unused_name("carry"), Linkage::Internal, Space::Private, 4, 4);
    flag.init = Init::Zero;
    module.add_global(flag)
}

/// The code is written to new blocks, which nothing leads to unless all of it was understood.
fn replace(body: &mut Body, site: Value, constraints: &str, statements: &[Statement], context: statements::Context) {
    let (start, loc) = (body.add_block(), body.loc(site));
    let mut b = Builder::at_end(body, start);
    b.loc = loc;
    let Some((results, end)) = Reader::read(b, site, constraints, statements, context) else {
        return body.block_ids().rev().take_while(|&block| block >= start).for_each(|block| body.clear_block(block));
    };
    let (mut b, rest) = Builder::split_before(body, site);
    b.jump(start, &[]);
    b.switch_to(end);
    b.jump(rest, &[]);
    body.remove(site);
    body.results(site).zip(results).for_each(|(old, new)| body.replace(old, new));
}
