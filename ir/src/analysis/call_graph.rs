//! Which functions call which, and the cycles among them.

use crate::scratch::{Bump, Groups, List, Table};
use crate::{Body, FuncId, Imm, Module, Op, Symbol, Value};

/// Visits each function and global that a body's instructions name, with the instruction and whether it is a direct
/// call rather than a use of the address.
pub fn for_each_reference(body: &Body, mut visit: impl FnMut(Symbol, Value, bool)) {
    // Floating addresses outlive their uses, so each use is looked at only if there are any.
    let has_addresses = body.values().any(|value| matches!(body[value].op, Op::FuncAddr | Op::GlobalAddr));
    for user in body.placed() {
        if let Some(callee) = body[user].func() {
            visit(callee.into(), user, true);
        }
        if has_addresses {
            body.for_each_use(user, |used| match (body[used].op, body[used].imm) {
                (Op::FuncAddr, Imm::Func(func)) => visit(func.into(), user, false),
                (_, Imm::Global(global)) => visit(global.into(), user, false),
                _ => {}
            });
        }
    }
}

/// A graph over a module's functions, and its strongly connected components.
pub struct CallGraph<'a> {
    callees: Groups<'a, FuncId, FuncId>,
    /// Component after component, callees first.
    order: &'a [FuncId],
    component: Table<'a, FuncId, u32>,
}

impl<'a> CallGraph<'a> {
    /// The graph of direct calls, tail calls and awaits.
    pub fn new(module: &Module, scratch: &'a Bump) -> Self {
        let mut calls = List::new_in(scratch);
        for (caller, function) in module.functions() {
            let body = &function.body;
            let callees = body.values().filter_map(|value| body[value].func().filter(|_| body.is_placed(value)));
            calls.extend(callees.map(|callee| (caller, callee)));
        }
        Self::from_calls(module.functions().len(), &calls, scratch)
    }

    /// The graph with these `(caller, callee)` edges.
    pub fn from_calls(functions: usize, calls: &[(FuncId, FuncId)], scratch: &'a Bump) -> Self {
        const OPEN: u32 = u32::MAX;
        let callees = Groups::new(functions, calls, scratch);
        let mut order = List::with_capacity_in(functions, scratch);
        let mut component = Table::new(functions, OPEN, scratch);
        // Tarjan's algorithm. A function's number is its height on `pending` plus one; 0 is not yet found.
        let mut lowest = Table::new(functions, 0, scratch);
        let mut pending = List::new_in(scratch);
        let mut stack = List::new_in(scratch);
        for root in (0..functions as u32).map(FuncId::from_u32) {
            let mut found = (lowest[root] == 0).then_some(root);
            loop {
                if let Some(func) = found.take() {
                    pending.push(func);
                    lowest[func] = pending.len();
                    stack.push((func, pending.len(), callees.get(func)));
                }
                let Some((func, number, rest)) = stack.last_mut() else { break };
                match rest.split_first() {
                    Some((&callee, _)) if lowest[callee] == 0 => found = Some(callee),
                    Some((&callee, later)) => {
                        if component[callee] == OPEN {
                            lowest[*func] = lowest[*func].min(lowest[callee]);
                        }
                        *rest = later;
                    }
                    None => {
                        if lowest[*func] == *number {
                            let start = order.len() as u32;
                            order.extend(pending.drain(*number - 1..).rev().inspect(|&f| component[f] = start));
                        }
                        stack.pop();
                    }
                }
            }
        }
        Self { callees, order: order.into_bump_slice(), component }
    }

    /// The functions that `func` calls, once for each call.
    pub fn callees(&self, func: FuncId) -> &'a [FuncId] {
        self.callees.get(func)
    }

    /// Every function, after all that it calls outside its own cycle.
    pub fn callees_first(&self) -> &'a [FuncId] {
        self.order
    }

    /// The strongly connected components, callees first.
    pub fn components(&self) -> impl Iterator<Item = &'a [FuncId]> {
        self.order.chunk_by(|&a, &b| self.same_component(a, b))
    }

    /// Whether each function can reach the other, or they are one.
    pub fn same_component(&self, a: FuncId, b: FuncId) -> bool {
        self.component[a] == self.component[b]
    }

    /// Whether a function can reach itself.
    pub fn is_recursive(&self, func: FuncId) -> bool {
        self.callees(func).iter().any(|&callee| self.same_component(func, callee))
    }
}
