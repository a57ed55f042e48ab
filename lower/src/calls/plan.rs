//! Decides which of a kernel's callees are copied into each call, and which are kept as one copy.

use rustc_hash::FxHashMap;
use warpline_ir::analysis::CallGraph;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{EntityRef, FuncId, Module, Op, Traits, Type};

/// Inlining may always make this many instructions, and [`GROWTH`] more for each that the source has.
const ALLOWANCE: u64 = 30_000;
const GROWTH: u64 = 10;
/// That budget is at most this far above the source, as a large source may itself be copies that the optimiser made.
const MAX_ADDED: u64 = 1 << 18;
/// A function of at most this many instructions is copied even where inlining is over budget.
const SMALL: u64 = 48;
/// A copy of a recursive function saves no call, and its frames make it far larger than its source.
const RECURSION_WEIGHT: u64 = 24;

/// What is known of one function.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// It can reach itself.
    pub recursive: bool,
    /// It reaches a barrier or a subgroup operation.
    pub convergent: bool,
    /// Inlining all that it calls would make too much code.
    pub over_budget: bool,
    /// Where inlining is over budget, it is kept as one copy.
    pub worth_sharing: bool,
}

/// The facts of each function that a kernel reaches.
pub(super) struct Plan {
    numbers: FxHashMap<FuncId, usize>,
    facts: Vec<Facts>,
    /// How many instructions those functions have.
    pub source_size: u64,
}

impl Plan {
    pub fn new(module: &Module, kernel: FuncId, for_size: bool, scratch: &Bump) -> Self {
        // Functions are numbered as they are found, so that the rest of the module costs nothing.
        let mut numbers = FxHashMap::from_iter([(kernel, 0)]);
        let (mut found, mut calls, mut sizes, mut facts) = (vec![kernel], Vec::new(), Vec::new(), Vec::new());
        while let Some(&func) = found.get(facts.len()) {
            let body = &module[func].body;
            // A routine would merge the handles of its calls, so a function that takes one is copied as if convergent.
            let (mut size, mut convergent) =
                (body.extra_size() as u64, module[func].param_types().any(Type::is_handle));
            for value in body.placed() {
                size += 1;
                if let Some(callee) = body[value].func() {
                    let number = *numbers.entry(callee).or_insert_with(|| {
                        found.push(callee);
                        found.len() - 1
                    });
                    calls.push((FuncId::new(facts.len()), FuncId::new(number)));
                } else {
                    convergent |= body[value].has(Traits::CONVERGENT) && body[value].op != Op::Asm;
                }
            }
            sizes.push(size);
            facts.push(Facts { convergent, ..Facts::default() });
        }
        let mut plan = Self { numbers, facts, source_size: sizes.iter().sum() };
        let budget = (ALLOWANCE + GROWTH * plan.source_size).min(plan.source_size + MAX_ADDED);
        plan.decide(&calls, &sizes, if for_size { plan.source_size } else { budget }, scratch);
        plan
    }

    fn decide(&mut self, calls: &[(FuncId, FuncId)], sizes: &[u64], budget: u64, scratch: &Bump) {
        let graph = CallGraph::from_calls(sizes.len(), calls, scratch);
        let mut callers = vec![0u32; sizes.len()];
        calls.iter().for_each(|(_, callee)| callers[callee.index()] += 1);
        // What one call of each function adds: if all is inlined, and if all that is worth sharing is shared.
        let (mut inlined, mut shared) = (vec![0u64; sizes.len()], vec![0u64; sizes.len()]);
        for members in graph.components() {
            let (mut with_inlining, mut with_sharing, mut convergent) = (0u64, 0u64, false);
            for member in members {
                let callees = graph.callees(*member).iter().map(|callee| callee.index());
                let total = |of: &[u64]| callees.clone().fold(sizes[member.index()], |n, f| n.saturating_add(of[f]));
                with_inlining = with_inlining.saturating_add(total(&inlined));
                with_sharing = with_sharing.saturating_add(total(&shared));
                convergent |= callees.chain([member.index()]).any(|func| self.facts[func].convergent);
            }
            let recursive = graph.is_recursive(members[0]);
            let over_budget = with_inlining > budget;
            for member in members.iter().map(|member| member.index()) {
                let worth_sharing = recursive || (!convergent && callers[member] > 1 && with_sharing > SMALL);
                self.facts[member] = Facts { recursive, convergent, over_budget, worth_sharing };
                inlined[member] = with_inlining.saturating_mul(if recursive { RECURSION_WEIGHT } else { 1 });
                shared[member] = if worth_sharing { 1 } else { with_sharing };
            }
        }
    }

    pub fn facts(&self, func: FuncId) -> Facts {
        self.numbers.get(&func).map_or_else(Facts::default, |&number| self.facts[number])
    }
}
