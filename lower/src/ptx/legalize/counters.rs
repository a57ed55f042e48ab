//! Finds the loops that `ptxas` must not unroll.
//!
//! Its unroller takes the distance from a counter to its bound as a signed number, turns a test for equality into a
//! signed one, and lets multiples of the step overflow. A loop whose ends are 2^31 apart, whose counter passes from the
//! largest signed number to the least, or whose step is huge, then runs the wrong number of iterations.

use smallvec::SmallVec;
use warpline_ir::analysis::{Cfg, Increment, InductionVariable};
use warpline_ir::{Block, Body, Imm, Inst, IntCond, Op, Value};

/// A step is huge unless this many more bits fit above it.
const SPARE_BITS: u32 = 12;
/// A header with more ways in is taken to be at risk, which bounds the time for each test.
const MAX_EDGES: usize = 16;

/// What could make `ptxas` miscount a loop.
#[derive(Clone, Copy, PartialEq)]
pub enum Risk {
    /// The copy that partial unrolling makes is safe: `ptxas` can only leave it early, for the original loop.
    Ends,
    /// No copy is safe.
    Step,
}

/// The headers of such loops, and of a few that only look like them.
pub fn headers_at_risk(body: &Body, cfg: &Cfg) -> SmallVec<[(Block, Risk); 8]> {
    let mut headers = SmallVec::new();
    for end in cfg.order().iter().map(|&block| body[body.terminator(block)]) {
        if end.op == Op::Switch {
            headers.extend(risk(body, cfg, IntCond::Eq, end.args[0], None));
        } else if end.op == Op::Branch
            && let Inst { imm: Imm::IntCond(cond), args: [a, b, _], .. } = body[end.args[0]]
        {
            for (tested, bound) in [(a, b), (b, a)] {
                headers.extend(risk(body, cfg, cond, tested, body.as_int(bound)));
            }
        }
    }
    headers
}

/// `bound` is `None` unless it is a constant.
fn risk(body: &Body, cfg: &Cfg, cond: IntCond, tested: Value, bound: Option<i64>) -> Option<(Block, Risk)> {
    let sum = Increment::readings(body, tested).find_map(|sum| Some((sum.base, sum.constant(body)?)));
    let (counter, offset) = sum.unwrap_or((tested, 0));
    let ty = body.ty(counter);
    let header = body.block_of(counter).filter(|_| body[counter].op == Op::Param && ty.is_int())?;
    let incoming = cfg.incoming(header);
    if incoming.len() > MAX_EDGES {
        return Some((header, Risk::Step));
    }
    let (variable, step) = incoming.iter().find_map(|&edge| {
        let variable = InductionVariable::along(body, counter, edge)?;
        Some((variable, variable.step.constant(body)?))
    })?;
    if step.unsigned_abs() >> (ty.bits().max(32) - SPARE_BITS) > 1 {
        return Some((header, Risk::Step));
    }
    let is_equality = matches!(cond, IntCond::Eq | IntCond::Ne);
    let never_wraps = variable.never_wraps(body);
    let is_plain = (offset == 0 || offset == step) && (is_equality || never_wraps);
    let is_safe_from = |start: Value| match (body.as_int(start), bound) {
        _ if !is_equality && !cond.is_signed() => true,
        // A distance that seems negative only makes it go one iteration at a time.
        _ if is_equality && never_wraps => true,
        (Some(start), Some(bound)) if (start | bound) >= 0 && (start < bound) == (step > 0) => true,
        (start, bound) => is_plain && (if step > 0 { start } else { bound }) == Some(0),
    };
    let starts = incoming.iter().map(|&edge| variable.passed_by(body, edge));
    (!starts.filter(|&start| start != variable.next).all(is_safe_from)).then_some((header, Risk::Ends))
}
