//! Escape analysis: where a pointer can end up, and whether code can cause a coroutine to run.

use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::{Facts, Step, Tracer, is_address, trace};
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Flags, FuncId, Imm, Loc, Module, Op, SecondaryMap, Traits, Value};

/// What a function does, its callees included. The default claims nothing, and stands for unknown functions.
#[derive(Clone, Copy)]
pub(crate) struct Summary {
    /// One bit for each parameter that may outlive the call; the last bit stands for all later ones.
    pub captured: u64,
    /// Likewise, for each parameter that it may write through.
    pub written: u64,
    /// How it could cause a resume or a destroy, here or in another thread.
    pub route: Option<Route>,
}

impl Default for Summary {
    fn default() -> Self {
        Self {
            captured: !0,
            written: !0,
            route: Some(Route { what: "makes a call that cannot be analysed", place: None }),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub what: &'static str,
    /// The function and its line.
    pub place: Option<(FuncId, Loc)>,
}

pub(crate) type Summaries = SecondaryMap<FuncId, Summary>;

fn param_bit(position: usize) -> u64 {
    1 << position.min(63)
}

pub(crate) fn summarize(module: &Module, func: FuncId, summaries: &Summaries, scratch: &Bump) -> Summary {
    let body = &module[func].body;
    if module[func].await_escapes == Some(true) {
        return Summary { route: Some(Route { what: "is marked as escaping", place: None }), ..Summary::default() };
    }
    let cfg = Cfg::new(body, scratch);
    let params = body.params(body.entry()).iter().enumerate().map(|(position, &param)| (param, param_bit(position)));
    let trace = Trace::new(body, &cfg, params.filter(|&(param, _)| body.ty(param).is_ptr()), scratch);
    let captured = body.placed().fold(0, |captured, user| captured | trace.captured_by(body, user, summaries));
    let written = body.placed().fold(0, |written, user| written | trace.written_by(body, user, summaries));
    let route = body.placed().find_map(|value| {
        let route = route_of(body, value, summaries)?;
        Some(Route { place: route.place.or(Some((func, body.loc(value)))), ..route })
    });
    Summary { captured, written, route: route.filter(|_| module[func].await_escapes.is_none()) }
}

/// How one instruction could cause a resume or a destroy.
pub(crate) fn route_of(body: &Body, value: Value, summaries: &Summaries) -> Option<Route> {
    let inst = &body[value];
    let what = match (inst.op, inst.imm) {
        (Op::Call | Op::TailCall, Imm::Func(callee)) => return summaries[callee].route,
        (Op::CallIndirect | Op::TailCallIndirect | Op::Alloc | Op::TryAlloc | Op::Free, _) => {
            return Summary::default().route;
        }
        (Op::AwaitVoid | Op::AwaitBool | Op::AwaitHandle, _) => "awaits",
        (Op::Intrinsic, _) if inst.has(Traits::WRITES) => "has an intrinsic that may write memory",
        (Op::Asm, _) if !inst.flags.contains(Flags::PURE) => "has inline assembly",
        (Op::CoroResume, _) => "resumes a coroutine",
        (Op::CoroDestroy, _) => "destroys a coroutine",
        (Op::Fence, _) => "has a fence",
        (Op::Barrier | Op::BarrierCount | Op::SubgroupBarrier | Op::UniformLoad, _) => "has a barrier",
        (Op::AtomicStore | Op::AtomicRmw | Op::AtomicCas, _) => "writes atomically",
        (Op::Store | Op::MemCopy | Op::MemMove | Op::MemSet, _) if inst.flags.contains(Flags::VOLATILE) => {
            "has a volatile write"
        }
        _ => return None,
    };
    Some(Route { what, place: None })
}

/// For each value, which of up to 64 pointers it may derive from.
pub(crate) struct Trace<'a> {
    from: Facts<'a, u64>,
}

/// The bit of each pointer that a [`Trace`] follows.
struct Seeds<'a>(Table<'a, Value, u64>);

impl Tracer for Seeds<'_> {
    type Fact = u64;

    fn source(&self, body: &Body, pointer: Value, known: &Facts<u64>) -> Option<u64> {
        if body[pointer].op == Op::FrameLocal { known[body[pointer].args[0]] } else { Some(self.0[pointer]) }
    }

    fn step(&self, _: &Body, _: Value, _: Step, base: u64, _: &Facts<u64>) -> u64 {
        base
    }

    fn join(&self, _: Value, a: u64, b: u64) -> u64 {
        a | b
    }

    /// What an edge would still add counts as captured.
    fn give_up(&self, _: &Body, _: Value, so_far: Option<u64>) -> u64 {
        so_far.unwrap_or(0)
    }
}

impl<'a> Trace<'a> {
    pub fn new(body: &Body, cfg: &Cfg, seeds: impl Iterator<Item = (Value, u64)>, scratch: &'a Bump) -> Self {
        let mut bits = Table::new(body.num_values(), 0, scratch);
        seeds.for_each(|(seed, bit)| bits[seed] |= bit);
        Self { from: trace(&Seeds(bits), body, cfg, scratch) }
    }

    /// The pointers that a value may derive from.
    pub fn sources(&self, value: Value) -> u64 {
        self.from[value].unwrap_or(0)
    }

    /// The pointers that an instruction uses in any way.
    pub fn used_by(&self, body: &Body, user: Value) -> u64 {
        let mut bits = 0;
        body.for_each_use(user, |used| bits |= self.sources(used));
        bits
    }

    /// The pointers that an instruction may write through, unless it captures them.
    pub fn written_by(&self, body: &Body, user: Value, summaries: &Summaries) -> u64 {
        let inst = &body[user];
        let writes = |position| match inst.imm {
            Imm::Func(callee) => summaries[callee].written & param_bit(position) != 0,
            _ => position == 0 && inst.has(Traits::WRITES),
        };
        let operands = body.operands(user).iter().enumerate();
        operands.filter(|&(position, _)| writes(position)).fold(0, |bits, (_, &used)| bits | self.sources(used))
    }

    /// The pointers that this trace loses sight of at an instruction.
    pub fn captured_by(&self, body: &Body, user: Value, summaries: &Summaries) -> u64 {
        let inst = &body[user];
        let captures = |position| match (inst.op, inst.imm) {
            (_, Imm::Func(callee)) => summaries[callee].captured & param_bit(position) != 0,
            (op, _) => !(passes_pointer_on(op) || is_address(op, position) || matches!(op, Op::ICmp | Op::CoroId)),
        };
        let operands = body.operands(user).iter().enumerate().filter(|&(_, &used)| self.sources(used) != 0);
        let mut bits =
            operands.filter(|&(position, _)| captures(position)).fold(0, |bits, (_, &used)| bits | self.sources(used));
        for edge in body.edges_of(user) {
            for (&arg, &param) in body.edge_args(edge).iter().zip(body.params(body[edge].to)) {
                bits |= self.sources(arg) & !self.sources(param);
            }
        }
        bits
    }
}

fn passes_pointer_on(op: Op) -> bool {
    matches!(op, Op::PtrAdd | Op::SpaceCast | Op::Select | Op::FrameLocal)
}
