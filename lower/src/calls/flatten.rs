//! Makes a kernel one body with no calls.
//!
//! A call is inlined where it can be. A function that is recursive, or that would be copied too often, becomes a
//! [routine](super::routines) instead. Jumping into a routine and switching out of it makes paths that no thread takes,
//! and those must not lead around a barrier. So routines are shared only within a *call tree*: all that one call leads
//! to, which has a single entry and a single exit, and no barrier unless a recursive function reaches one.

use super::plan::{Facts, Plan};
use super::routines::{Routine, Routines};
use super::untail;
use crate::TargetOptions;
use rustc_hash::FxHashMap;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Diagnostic, Diagnostics, FuncId, Module, Op, Value};
use warpline_passes::opt::inline_call;

/// A flat kernel may have this many values for each instruction of its source. What it has beyond that comes out of an
/// allowance that all kernels share.
const MAX_GROWTH: u64 = 64;
/// A kernel of more than [`LARGE`] values may have only this many: its source may be copies that the optimiser made.
const MAX_GROWTH_IF_LARGE: u64 = 4;
const LARGE: u64 = 1 << 20;
pub const MAX_GROWTH_IN_ALL: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CallTree {
    number: u32,
    over_budget: bool,
}

/// A call that is yet to be removed, and where it stands.
#[derive(Clone, Copy)]
struct Pending {
    call: Value,
    tree: Option<CallTree>,
    routine: Option<Routine>,
}

/// Leaves no call in `flat`, a kernel's body that is out of its module. The module has no indirect call and no cycle
/// of tail calls. Recursion uses a private global of `options.stack_bytes`, and traps when that overflows.
/// `room` is what is left of [`MAX_GROWTH_IN_ALL`].
pub fn flatten(
    module: &mut Module,
    (kernel, flat): (FuncId, &mut Body),
    options: &TargetOptions,
    room: &mut u64,
    scratch: &Bump,
) -> Result<(), Diagnostics> {
    if !flat.values().any(|value| is_call(flat, value)) {
        return Ok(());
    }
    // The plan starts from the kernel's calls.
    module[kernel].body = std::mem::take(flat);
    let plan = Plan::new(module, kernel, options.for_size, scratch);
    let own_room = (MAX_GROWTH * plan.source_size).min((MAX_GROWTH_IF_LARGE * plan.source_size).max(LARGE));
    let max_values = *room + own_room;
    let mut flattener = Flattener {
        max_values,
        extra_size: 0,
        module,
        kernel,
        body: module[kernel].body.clone(),
        plan,
        pending: Vec::new(),
        trees: 0,
        routines: Routines::default(),
        routine_of: FxHashMap::default(),
        scratch: Bump::new(),
    };
    let outcome = flattener.run();
    *room = max_values.saturating_sub(flattener.size()).min(*room);
    outcome?;
    let Flattener { mut body, routines, .. } = flattener;
    body.resolve_aliases();
    routines.finish(module, &mut body, options.stack_bytes, scratch);
    module[kernel].body = Body::default();
    *flat = body;
    Ok(())
}

fn is_call(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Call | Op::TailCall) && body.is_placed(value)
}

struct Flattener<'a> {
    module: &'a Module,
    kernel: FuncId,
    body: Body,
    plan: Plan,
    max_values: u64,
    /// The sum of [`Body::extra_size`] over the copies made.
    extra_size: usize,
    /// The last call of a block is on top, so that splitting the block moves each instruction once.
    pending: Vec<Pending>,
    trees: u32,
    routines: Routines,
    routine_of: FxHashMap<(CallTree, FuncId), Routine>,
    /// Reset for each call.
    scratch: Bump,
}

impl Flattener<'_> {
    fn run(&mut self) -> Result<(), Diagnostic> {
        let tree = self.open_tree(self.plan.facts(self.kernel));
        let calls = self.body.blocks().flat_map(|block| self.body.insts(block)).filter(|&v| is_call(&self.body, v));
        self.pending.extend(calls.map(|call| Pending { call, tree, routine: None }));
        while let Some(mut next) = self.pending.pop() {
            let Some(callee) = self.body[next.call].func().filter(|_| is_call(&self.body, next.call)) else { continue };
            self.check(next.call, callee)?;
            if self.body[next.call].op == Op::TailCall {
                next.call = untail(&mut self.body, next.call, &self.module[callee].results);
            }
            let facts = self.plan.facts(callee);
            next.tree = next.tree.or_else(|| self.open_tree(facts));
            match next.tree {
                Some(tree) if facts.recursive || (tree.over_budget && facts.worth_sharing) => {
                    let routine = self.routine_for(tree, callee, next.call);
                    self.routines.jump_to(&mut self.body, next.call, routine, next.routine);
                }
                _ => self.inline(next, callee),
            }
        }
        Ok(())
    }

    fn open_tree(&mut self, facts: Facts) -> Option<CallTree> {
        (facts.recursive || (facts.over_budget && !facts.convergent)).then(|| {
            self.trees += 1;
            CallTree { number: self.trees, over_budget: facts.over_budget }
        })
    }

    fn inline(&mut self, at: Pending, callee: FuncId) {
        let old_values = self.body.num_values();
        self.extra_size += self.module[callee].body.extra_size();
        self.scratch.reset();
        inline_call(self.module, &mut self.body, at.call, callee, &self.scratch);
        self.routines.claim_new_blocks(&self.body, at.routine);
        let calls = (old_values as u32..self.body.num_values() as u32).map(Value::from_u32);
        self.pending.extend(calls.filter(|&value| is_call(&self.body, value)).map(|call| Pending { call, ..at }));
    }

    /// The call tree's one copy of `callee`. If it is new, its call chains lead through `call`.
    fn routine_for(&mut self, tree: CallTree, callee: FuncId, call: Value) -> Routine {
        if let Some(&routine) = self.routine_of.get(&(tree, callee)) {
            return routine;
        }
        let (loc, recursive) = (self.body.loc(call), self.plan.facts(callee).recursive);
        let (routine, call) = self.routines.add(&mut self.body, callee, &self.module[callee], recursive, loc);
        self.routine_of.insert((tree, callee), routine);
        let old_slots = self.body.slots.len();
        self.inline(Pending { call, tree: Some(tree), routine: Some(routine) }, callee);
        self.routines.set_slots(routine, old_slots..self.body.slots.len());
        routine
    }

    fn size(&self) -> u64 {
        (self.body.num_values() + self.extra_size) as u64
    }

    fn check(&self, call: Value, callee: FuncId) -> Result<(), Diagnostic> {
        let name = self.module.name(callee);
        let error = if self.module[callee].is_declaration() {
            Diagnostic::error(format!("`{name}` is called but not defined")).help("link a module that defines it")
        } else if self.size() > self.max_values {
            Diagnostic::error(format!("inlining `{name}` makes the kernel too large for a target without calls")).help(
                "a function is copied for each call if it is small, or has a barrier or a subgroup operation: \
                     call it from a loop instead",
            )
        } else {
            return Ok(());
        };
        Err(self.module.locate(error, self.kernel, &self.body, self.body.loc(call)))
    }
}
