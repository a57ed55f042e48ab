//! Finds a coroutine's suspensions, and the code between each and its `coro_save`.

use warpline_ir::analysis::Cfg;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Flags, Op, Value};

/// One suspension.
pub(super) struct Point<'a> {
    pub suspend: Value,
    /// Where the coroutine starts to count as suspended here.
    pub saves: &'a [Value],
    /// The instructions on the way from those to the suspension.
    pub between: &'a [Value],
}

impl Point<'_> {
    pub fn is_final(&self, body: &Body) -> bool {
        body[self.suspend].flags.contains(Flags::FINAL)
    }

    /// The blocks where a resume and a destroy continue.
    pub fn landings(&self, body: &Body) -> [Block; 2] {
        [0, 1].map(|position| body[body.edge(self.suspend, position)].to)
    }
}

/// Every reachable suspension, in reverse post-order.
pub(super) fn find_points<'a>(body: &Body, cfg: &Cfg, scratch: &'a Bump) -> List<'a, Point<'a>> {
    let mut points = List::new_in(scratch);
    let mut searched_for = Table::new(body.num_blocks(), Value::NONE, scratch);
    for suspend in
        cfg.order().iter().map(|&block| body.terminator(block)).filter(|&last| body[last].op == Op::CoroSuspend)
    {
        let (mut saves, mut between, mut work) = (List::new_in(scratch), List::new_in(scratch), List::new_in(scratch));
        work.extend(body.block_of(suspend));
        while let Some(block) = work.pop() {
            if std::mem::replace(&mut searched_for[block], suspend) == suspend {
                continue;
            }
            let mut backwards = std::iter::successors(body.prev(body.terminator(block)), |&value| body.prev(value));
            let save = backwards.find(|&value| {
                between.extend((body[value].op != Op::CoroSave).then_some(value));
                body[value].op == Op::CoroSave
            });
            match save {
                Some(save) => saves.push(save),
                None => work.extend(cfg.incoming(block).iter().map(|&edge| body.source(edge))),
            }
        }
        points.push(Point { suspend, saves: saves.into_bump_slice(), between: between.into_bump_slice() });
    }
    points
}

/// A body's first instruction with this opcode.
pub(super) fn find_op(body: &Body, op: Op) -> Option<Value> {
    body.placed().find(|&value| body[value].op == op)
}
