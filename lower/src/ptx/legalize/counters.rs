//! Finds the loops that `ptxas` must not unroll.
//!
//! Its unroller takes the distance from a counter to its bound as a signed number, and turns a test for equality into
//! a signed one. A loop whose ends are 2^31 apart, or whose counter passes from the largest signed number to the least,
//! then runs the wrong number of rounds. On equality a distance that seems negative is harmless: it runs round by
//! round. So is any miscount in the copy that partial unrolling makes, since the original loop finishes its work.

use smallvec::SmallVec;
use warpline_ir::analysis::Cfg;
use warpline_ir::{Block, Body, Flags, Imm, Inst, IntCond, Op, Value};

/// The headers of such loops, and of a few that only look like them.
pub fn headers_at_risk(body: &Body, cfg: &Cfg) -> SmallVec<[Block; 8]> {
    let mut headers = SmallVec::new();
    for end in cfg.order().iter().map(|&block| body[body.terminator(block)]) {
        if end.op == Op::Switch {
            headers.extend(header_at_risk(body, cfg, IntCond::Eq, end.args[0], None));
        } else if end.op == Op::Branch
            && let Inst { imm: Imm::IntCond(cond), args: [a, b, _], .. } = body[end.args[0]]
            && (cond.is_signed() || matches!(cond, IntCond::Eq | IntCond::Ne))
        {
            for (tested, bound) in [(a, b), (b, a)] {
                headers.extend(header_at_risk(body, cfg, cond, tested, body.as_int(bound)));
            }
        }
    }
    headers
}

/// What a constant is added to, and that constant; else the value itself and 0.
fn split_sum(body: &Body, value: Value) -> (Value, i64) {
    let inst = &body[value];
    match inst.op {
        Op::Add if let Some(step) = body.as_int(inst.args[1]) => (inst.args[0], step),
        Op::Sub if let Some(step) = body.as_int(inst.args[1]) => (inst.args[0], step.wrapping_neg()),
        _ => (value, 0),
    }
}

/// `bound` is `None` unless it is a constant.
fn header_at_risk(body: &Body, cfg: &Cfg, cond: IntCond, tested: Value, bound: Option<i64>) -> Option<Block> {
    // Past this many ways in, the loop is taken to be at risk, which bounds the time for each test.
    const MOST_EDGES: usize = 16;
    let (counter, offset) = split_sum(body, tested);
    let header = body.block_of(counter).filter(|_| body[counter].op == Op::Param && body.ty(counter).is_int())?;
    let incoming = cfg.incoming(header);
    if incoming.len() > MOST_EDGES {
        return Some(header);
    }
    let args = incoming.iter().map(|&edge| body.edge_args(edge)[body[counter].number() as usize]);
    let next = args.clone().find(|&arg| arg != counter && split_sum(body, arg).0 == counter)?;
    let step = split_sum(body, next).1;
    let is_plain_test = offset == 0 || offset == step;
    let is_safe_from = |start: Value| match (body.as_int(start), bound) {
        (Some(start), Some(bound)) if (start | bound) >= 0 && (start < bound) == (step > 0) => true,
        _ if !cond.is_signed() && body[next].flags.contains(Flags::NSW) => true,
        (start, bound) => is_plain_test && (if step > 0 { start } else { bound }) == Some(0),
    };
    (!args.filter(|&arg| arg != next).all(is_safe_from)).then_some(header)
}
