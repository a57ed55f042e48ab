//! Inline PTX: puts the code of each template in the place of its `asm`.

use super::forms::Forms;
use super::registers::Binding;
use super::statements::{Context, Reader};
use super::syntax::{self, Operand, Statement};
use super::{Coverage, TRAP_MESSAGE, moves};
use rustc_hash::FxHashMap;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::wide::Limbs;
use warpline_ir::{Body, Builder, Global, GlobalId, Imm, Init, Linkage, Module, Space, Str, Type, Value, ssa};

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
    let (mut texts, mut functions) = (FxHashMap::<Str, String>::default(), Vec::new());
    for (func, function) in module.functions() {
        let sites = Vec::from_iter(sites(&function.body));
        for &(_, template, _) in &sites {
            texts.entry(template).or_insert_with(|| module[template].into());
        }
        functions.extend((!sites.is_empty()).then_some((func, sites)));
    }
    if functions.is_empty() {
        return;
    }
    let templates =
        FxHashMap::from_iter(texts.iter().filter_map(|(&id, text)| Some((id, syntax::parse_template(text)?))));
    let has_carries = templates.values().flatten().any(moves::uses_carry);
    let carry = (coverage == Coverage::All && has_carries).then(|| add_carry_flag(module));
    let (mut forms, mut scratch, trap) = (Forms::default(), Bump::new(), module.intern(TRAP_MESSAGE));
    for (func, sites) in functions {
        module.with_body(func, |module, body| {
            for (site, template, constraints) in sites {
                let Some(statements) = templates.get(&template) else { continue };
                let context = Context { coverage, forms: &mut forms, trap, symbols: None };
                replace(body, site, &module[constraints], statements, context, carry);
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
fn replace<'a>(
    body: &mut Body,
    site: Value,
    constraints: &str,
    statements: &'a [Statement<'a>],
    context: Context<'a>,
    carry: Option<GlobalId>,
) {
    let (start, loc) = (body.add_block(), body.loc(site));
    let mut b = Builder::at_end(body, start);
    b.loc = loc;
    let mut reader = Reader::new(b, context, statements.iter());
    reader.carry = carry.map(|flag| reader.b.global_addr(Type::PTR, flag));
    reader.clobbers_memory = constraints.contains("~{memory}");
    let (results, end) = (reader.template(site, constraints, statements), reader.b.current_block());
    let Some(results) = results else {
        return body.block_ids().rev().take_while(|&block| block >= start).for_each(|block| body.clear_block(block));
    };
    let (mut b, rest) = Builder::split_before(body, site);
    b.jump(start, &[]);
    b.switch_to(end);
    b.jump(rest, &[]);
    body.remove(site);
    body.results(site).zip(results).for_each(|(old, new)| body.replace(old, new));
}

impl<'a> Reader<'a> {
    /// Gives the results of `site`.
    fn template(&mut self, site: Value, constraints: &str, statements: &'a [Statement<'a>]) -> Option<Limbs> {
        // An `asm` with no instruction is there to mark the code, or to keep a value in its register.
        if !statements.iter().any(|statement| matches!(statement, Statement::Instruction(_))) {
            self.lossy()?;
        }
        self.bind_arguments(site, constraints)?;
        statements.iter().try_for_each(|statement| self.statement(statement))?;
        let results = self.b.results(site).enumerate();
        results.map(|(position, result)| self.value(&Operand::Argument(position), self.b.ty(result))).collect()
    }

    /// Makes a register of each result, which starts as the operand that is tied to it.
    pub fn bind_arguments(&mut self, site: Value, constraints: &str) -> Option<()> {
        for result in self.b.results(site) {
            let ty = Some(self.b.ty(result)).filter(|ty| !ty.is_vector())?;
            let register = self.b.variable(if ty.has_offsets() { Type::I32 } else { ty.as_int() });
            self.registers.arguments.push(Binding::Register(register));
        }
        let inputs = constraints.split(',').filter(|class| !class.is_empty() && !class.starts_with(['=', '~']));
        for (position, class) in inputs.enumerate() {
            let input = self.b.resolve(*self.b.operands(site).get(position)?);
            if self.b.ty(input).is_vector() {
                return None;
            }
            let binding = match class.parse() {
                Ok(result) => {
                    self.set(&Operand::Argument(result), input, false).map(|()| self.registers.arguments[result])?
                }
                Err(_) => Binding::Input(input),
            };
            self.registers.arguments.push(binding);
        }
        (!constraints.split(',').any(|class| class.ends_with('q'))).then_some(())
    }
}
