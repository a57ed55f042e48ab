//! A forward data-flow analysis of pointers, over a lattice that its user supplies.

use super::Step;
use crate::analysis::Cfg;
use crate::scratch::{Bump, Table};
use crate::{Body, Op, Type, Value};

/// Each sweep carries facts along one more back edge. After this many the trace gives up on cycles, which keeps its
/// time linear.
const MAX_SWEEPS: u32 = 12;

/// What is known of each value; `None` for one that is not followed, is unreachable, or is only ever `undef`.
pub type Facts<'a, F> = Table<'a, Value, Option<F>>;

/// What a [`trace`] finds out.
pub trait Tracer {
    /// What holds for one value on every path.
    type Fact: Copy + PartialEq;

    /// Whether values of this type have facts.
    #[inline]
    fn follows(ty: Type) -> bool {
        ty.is_ptr()
    }

    /// The fact for a value that is no step, select or merge: an address, a constant, an argument of the function, or
    /// any other result. `None` lets it merge with anything at no loss, as `undef` may.
    fn source(&self, body: &Body, value: Value, known: &Facts<Self::Fact>) -> Option<Self::Fact>;

    /// The fact for `pointer`, which `step` makes from a pointer with the fact `base`.
    fn step(&self, body: &Body, pointer: Value, step: Step, base: Self::Fact, known: &Facts<Self::Fact>) -> Self::Fact;

    /// The fact for `merge`, a select or a block parameter, that may be either of two values.
    fn join(&self, merge: Value, a: Self::Fact, b: Self::Fact) -> Self::Fact;

    /// The fact for a parameter at the start of a cycle, where no fixed point was reached. Its edges are then ignored.
    fn give_up(&self, body: &Body, param: Value, so_far: Option<Self::Fact>) -> Self::Fact;
}

/// Finds the facts for every value of a body. Code with no cycle takes one sweep.
pub fn trace<'a, T: Tracer>(tracer: &T, body: &Body, cfg: &Cfg, scratch: &'a Bump) -> Facts<'a, T::Fact> {
    let mut facts = Table::new(body.num_values(), None, scratch);
    let floating = body.values().filter(|&value| body.is_floating(value));
    for value in floating.chain(body.params(body.entry()).iter().copied()).filter(|&value| T::follows(body.ty(value))) {
        facts[value] = tracer.source(body, value, &facts);
    }
    let mut has_given_up = false;
    for sweeps in 1.. {
        if !sweep(tracer, body, cfg, has_given_up, &mut facts) {
            break;
        }
        if sweeps == MAX_SWEEPS {
            has_given_up = true;
            let starts = cfg.order().iter().filter(|&&block| cfg.starts_cycle(body, block));
            for &param in starts.flat_map(|&block| body.params(block)).filter(|&&param| T::follows(body.ty(param))) {
                facts[param] = Some(tracer.give_up(body, param, facts[param]));
            }
        }
    }
    facts
}

/// Returns whether it changed the fact of a parameter that it had already used.
fn sweep<T: Tracer>(tracer: &T, body: &Body, cfg: &Cfg, has_given_up: bool, facts: &mut Facts<T::Fact>) -> bool {
    let join = |merge, a, b| match (a, b) {
        (Some(a), Some(b)) => Some(tracer.join(merge, a, b)),
        (either, None) | (None, either) => either,
    };
    let mut is_stale = false;
    for &block in cfg.order() {
        let results = body.insts(block).flat_map(|inst| body.results(inst));
        for value in results.filter(|&value| T::follows(body.ty(value))) {
            let [_, if_true, if_false] = body[value].args;
            facts[value] = match Step::of(body, value) {
                Some(step) => facts[step.base].map(|base| tracer.step(body, value, step, base, facts)),
                None if body[value].op == Op::Select => join(value, facts[if_true], facts[if_false]),
                None => tracer.source(body, value, facts),
            };
        }
        for edge in body.out_edges(block) {
            let to = body[edge].to;
            if has_given_up && cfg.starts_cycle(body, to) {
                continue;
            }
            for (&param, &arg) in body.params(to).iter().zip(body.edge_args(edge)) {
                let joined = join(param, facts[param], facts[arg]);
                if joined != facts[param] {
                    facts[param] = joined;
                    is_stale |= cfg.position(to) <= cfg.position(block);
                }
            }
        }
    }
    is_stale
}
