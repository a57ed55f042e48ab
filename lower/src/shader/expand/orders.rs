//! Memory orders. A shader's atomics are all relaxed, so a stronger order is a fence beside one.

use crate::common::graph::is_barrier;
use crate::shader::program::{Home, Root, Shader};
use warpline_ir::analysis::{Cfg, use_counts};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Diagnostic, Imm, Mem, MemScope, Module, Op, Order, Type, Value};

fn releases(order: Order) -> bool {
    !matches!(order, Order::Relaxed | Order::Acquire)
}

fn acquires(order: Order) -> bool {
    !matches!(order, Order::Relaxed | Order::Release)
}

/// Makes every atomic relaxed, with a fence before it if it releases and one after it if it acquires. Every fence is
/// left with workgroup or device scope.
pub(super) fn separate_fences(body: &mut Body, scratch: &Bump) {
    let mut uses = None;
    for value in body.values() {
        let Imm::Mem(mem) = body[value].imm else { continue };
        // A relaxed fence only held the optimiser back.
        if mem.order == Order::Relaxed && body[value].op == Op::Fence && body.is_placed(value) {
            body.remove(value);
        }
        if mem.order == Order::Relaxed || !body.is_placed(value) {
            continue;
        }
        let (op, scope) = (body[value].op, mem.scope.clamp(MemScope::Workgroup, MemScope::Device));
        body[value].imm = Imm::Mem(mem.with_order(if op == Op::Fence { mem.order } else { Order::Relaxed }, scope));
        if op == Op::Fence {
            continue;
        }
        // A thread that ignores what it read cannot know whose writes it would have acquired.
        let is_heeded = uses.get_or_insert_with(|| use_counts(body, scratch))[value] != 0;
        let mut fence = |before: Value, order| {
            let order = if mem.order == Order::SeqCst { Order::AcqRel } else { order };
            let imm = Imm::Mem(Mem::aligned(1).with_order(order, scope));
            Builder::before(body, before).op(Op::Fence, Type::VOID, &[], imm)
        };
        if releases(mem.order) {
            fence(value, Order::Release);
        }
        if acquires(mem.order) && is_heeded {
            let after = fence(value, Order::Acquire);
            body.remove(value);
            body.insert_before(after, value);
        }
    }
}

/// For a target with no fences: removes them all if none can matter, and else says which memory they protect.
///
/// They matter if one thread may access some memory before a release, another may access it after heeding an atomic
/// or volatile read, and one of the two writes. CUDA code often has no fence on that side. For shared memory, a barrier
/// before the release does its job.
pub fn drop_idle_fences(module: &Module, shader: &mut Shader, scratch: &Bump) -> Result<(), Diagnostic> {
    let body = &shader.body;
    let fences = List::from_iter_in(body.placed().filter(|&value| body[value].op == Op::Fence), scratch);
    if fences.is_empty() {
        return Ok(());
    }
    let flow = Flow { body, cfg: &Cfg::new(body, scratch), scratch };
    let uses = use_counts(body, scratch);
    let is_release = |value: Value| body[value].op == Op::Fence && releases(body[value].mem().order);
    let root_of = |value: Value| shader.root_of(&body[value]).filter(|_| body[value].op != Op::ElemCount);
    let signals = |value| uses[value] != 0 && root_of(value).is_some_and(|root| shader.roots[root].atomic);

    let after = flow.reached(Direction::Forward, signals, false);
    for in_workgroup in [false, true] {
        let before = flow.reached(Direction::Backward, is_release, in_workgroup);

        // For each root and each side: whether there is an access, and whether there is a write.
        let mut seen = Table::<Root, [(bool, bool); 2]>::new(shader.roots.len(), Default::default(), scratch);
        for (value, root) in body.placed().filter_map(|value| Some((value, root_of(value)?))) {
            let is_concerned = match shader.roots[root].home {
                Home::Workgroup => in_workgroup,
                Home::Storage { .. } => !in_workgroup,
                _ => false,
            };
            let writes = matches!(body[value].op, Op::ElemStore | Op::ElemRmw | Op::ElemCas);
            for (side, reached) in seen[root].iter_mut().zip([before[value], after[value]]) {
                if reached && is_concerned {
                    *side = (true, side.1 || writes);
                }
            }
            if let [(true, earlier_write), (true, later_write)] = seen[root]
                && (earlier_write || later_write)
            {
                let name = &shader.roots[root].name;
                let error = Diagnostic::error(format!(
                    "WGSL has no fences and only relaxed atomics, so the memory order asked for here cannot be kept \
                     for `{name}`"
                ))
                .help("use relaxed atomics, and synchronise with a barrier or by launching a second kernel");
                return Err(module.locate(error, shader.func, body, body.loc(fences[0])));
            }
        }
    }
    fences.iter().for_each(|&fence| shader.body.remove(fence));
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forward,
    Backward,
}

struct Flow<'a> {
    body: &'a Body,
    cfg: &'a Cfg<'a>,
    scratch: &'a Bump,
}

impl<'a> Flow<'a> {
    /// The instructions that a thread may run after, or before, one that `starts` picks.
    fn reached(
        &self,
        direction: Direction,
        starts: impl Fn(Value) -> bool,
        barriers_stop: bool,
    ) -> Table<'a, Value, bool> {
        let Self { body, cfg, scratch } = *self;
        let mut reached = Table::new(body.num_values(), false, scratch);
        let mut work = List::from_iter_in(body.placed().filter(|&value| starts(value)), scratch);
        while let Some(value) = work.pop() {
            let mut visit = |next: Value| {
                let stops = barriers_stop && is_barrier(body[next].op);
                if !std::mem::replace(&mut reached[next], true) && !stops {
                    work.push(next);
                }
            };
            let block: Block = body.block_of(value).unwrap_or_default();
            match (direction, if direction == Direction::Forward { body.next(value) } else { body.prev(value) }) {
                (_, Some(next)) => visit(next),
                (Direction::Forward, None) => body.successors(block).filter_map(|to| body.first(to)).for_each(visit),
                (Direction::Backward, None) => {
                    cfg.incoming(block).iter().for_each(|&edge| visit(body.terminator(body.source(edge))));
                }
            }
        }
        reached
    }
}
