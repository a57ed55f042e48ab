//! Lowering `raise` and the operations on the heap, by a front end's hooks or to the runtime.

use super::callers::Callers;
use super::{ON_RAISE, declare, heap};
use warpline_ir::analysis::pointers::uses_through_steps;
use warpline_ir::analysis::users;
use warpline_ir::scratch::Bump;
use warpline_ir::{Block, Body, Builder, Diagnostic, Diagnostics, Imm, Inst, Module, Op, Str, Type, Value};

/// A front end's own lowering. The module lacks the body that is being built meanwhile.
pub trait Emitter {
    /// Writes what a `raise` does. If the last block is left open, the runtime's report and trap follow.
    fn raise(&mut self, module: &mut Module, b: &mut Builder, format: Str, args: &[Value]) -> Result<(), Diagnostics>;

    /// Writes an allocation and returns its address; `None` leaves it to the runtime.
    fn alloc(&mut self, module: &mut Module, b: &mut Builder, bytes: Value) -> Result<Option<Value>, Diagnostics>;
}

/// What [`lower`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lowered {
    /// Nothing.
    #[default]
    Nothing,
    /// It only turned `raise` into `trap`.
    Traps,
    /// It added code, which is yet to be linked and optimised.
    Code,
}

/// Lowers every `raise`, and with `lowers_heap` every operation on the heap. Those that `emitter` adds are left.
/// `on_raise` says that the program or a library defines [`ON_RAISE`].
pub fn lower(
    module: &mut Module,
    emitter: Option<&mut dyn Emitter>,
    lowers_heap: bool,
    on_raise: bool,
) -> Result<Lowered, Diagnostics> {
    let mut lowering = Lowering { emitter, on_raise, done: Lowered::Nothing };
    let is_site = |op| op == Op::Raise || lowers_heap && heap::function_for(op).is_some();
    for func in module.functions().keys() {
        let body = &module[func].body;
        if !body.placed().any(|value| is_site(body[value].op)) {
            continue;
        }
        let sites = Vec::from_iter(body.blocks().flat_map(|block| body.insts(block)).filter(|&v| is_site(body[v].op)));
        let mut body = std::mem::take(&mut module[func].body);
        trap_where_unchecked(&mut body, &sites);
        // Splitting from the end moves each instruction once. The hooks are then called in the program's order.
        let opened = Vec::from_iter(sites.iter().rev().map(|&site| open(&mut body, site)));
        let mut previous = (Block::NONE, None);
        for (&site, &(original, rest)) in sites.iter().zip(opened.iter().rev()) {
            let block = previous.1.filter(|_| previous.0 == original).unwrap_or(original);
            previous = (original, rest);
            let loc = body.loc(site);
            let mut b = Builder::at_end(&mut body, block);
            b.loc = loc;
            if let Err(errors) = lowering.site(module, &mut b, site, rest) {
                let callers = Callers::of(module);
                let place = |error: Diagnostic| match error.place {
                    Some(_) => error,
                    None => callers.explain(module, module.locate(error, func, &body, loc), func),
                };
                return Err(errors.into_iter().map(place).collect());
            }
        }
        body.resolve_aliases();
        Builder::at_end(&mut body, Block::from_u32(0)).finish();
        module[func].body = body;
    }
    Ok(lowering.done)
}

/// Makes an `alloc` of each `try_alloc` whose result is followed, and cannot have been tested first. The program then
/// stops with "out of memory", where a shader would follow the null pointer with no complaint.
fn trap_where_unchecked(body: &mut Body, sites: &[Value]) {
    let (scratch, mut all_users) = (Bump::new(), None);
    for &site in sites {
        if body[site].op != Op::TryAlloc {
            continue;
        }
        let users = all_users.get_or_insert_with(|| users(body, &scratch));
        let (mut is_followed, mut is_followed_at_once, mut may_be_tested) = (false, false, false);
        for (pointer, user) in uses_through_steps(body, users, site, &scratch) {
            let Inst { op, args: [address, ..], .. } = body[user];
            match op {
                Op::PtrAdd | Op::SpaceCast | Op::Free => {}
                Op::Load | Op::Store | Op::AtomicStore | Op::AtomicRmw if address == pointer => {
                    is_followed = true;
                    is_followed_at_once |= body.block_of(user) == body.block_of(site);
                }
                _ => may_be_tested = true,
            }
        }
        if is_followed_at_once || is_followed && !may_be_tested {
            body[site].op = Op::Alloc;
        }
    }
}

/// Takes a site out. Returns the block that it was in, and a new block with what followed it.
fn open(body: &mut Body, site: Value) -> (Block, Option<Block>) {
    let block = body.block_of(site).unwrap_or_default();
    // The site moves too, so that `rest` exists even if a later site took all that followed.
    let rest = (!body[site].op.is_terminator()).then(|| body.split_block(site));
    body.remove(site);
    (block, rest)
}

fn is_closed(body: &Body, block: Block) -> bool {
    body.last(block).is_some_and(|last| body[last].op.is_terminator())
}

struct Lowering<'a> {
    emitter: Option<&'a mut dyn Emitter>,
    on_raise: bool,
    done: Lowered,
}

impl Lowering<'_> {
    fn site(
        &mut self,
        module: &mut Module,
        b: &mut Builder,
        site: Value,
        rest: Option<Block>,
    ) -> Result<(), Diagnostics> {
        let operands = Vec::from_iter(b.operands(site).iter().map(|&operand| b.resolve(operand)));
        let values_before = b.num_values();
        if let Imm::Text(format) = b[site].imm {
            self.raise(module, b, format, &operands)?;
        } else if let Some(function) = heap::function_for(b[site].op) {
            let own =
                if matches!(b[site].op, Op::Alloc | Op::TryAlloc) { self.alloc(module, b, operands[0])? } else { None };
            let result = match own {
                Some(memory) => memory,
                None => b.call(function.declare(module)?, &operands, function.results),
            };
            if !function.results.is_empty() {
                b.replace(site, result);
            }
        }
        let mut has_all = true;
        for added in b.values().skip(values_before) {
            b.for_each_use(added, |used| has_all &= (used.as_u32() as usize) < b.num_values());
        }
        if !has_all {
            return Err(
                Diagnostic::error("the hook's code lacks an operand, or uses a value of another function").into()
            );
        }
        if let Some(rest) = rest {
            b.jump(rest, &[]);
        }
        let is_only_a_trap =
            b.num_values() == values_before + 1 && b.last(b.current_block()).is_some_and(|last| b[last].op == Op::Trap);
        self.done = self.done.max(if is_only_a_trap { Lowered::Traps } else { Lowered::Code });
        Ok(())
    }

    fn raise(&mut self, module: &mut Module, b: &mut Builder, format: Str, args: &[Value]) -> Result<(), Diagnostics> {
        if let Some(emitter) = &mut self.emitter {
            emitter.raise(module, b, format, args)?;
        }
        if !is_closed(b, b.current_block()) {
            if self.on_raise {
                b.call(declare(module, ON_RAISE, &[], &[])?, &[], &[]);
            }
            b.trap(format, args);
        }
        Ok(())
    }

    /// The front end's own allocation, if it has one.
    fn alloc(&mut self, module: &mut Module, b: &mut Builder, bytes: Value) -> Result<Option<Value>, Diagnostics> {
        match self.emitter.as_mut().map_or(Ok(None), |emitter| emitter.alloc(module, b, bytes))? {
            Some(memory) if memory.as_u32() as usize >= b.num_values() || b.ty(memory) != Type::PTR => {
                Err(Diagnostic::error("the allocation hook did not yield a generic pointer").into())
            }
            own => Ok(own),
        }
    }
}
