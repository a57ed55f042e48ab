//! Decodes a function into steps over numbered scalar registers. A vector takes one register for each lane.

use super::arithmetic::{self, Constants, Operator};
use super::races::Site;
use super::subgroup::is_subgroup_op;
use super::textures;
use rustc_hash::FxHashSet;
use std::ops::Range;
use warpline_ir::analysis::{Cfg, Dominators, Loops, use_counts};
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{
    Block, Body, Edge, Flags, FuncId, Imm, Layout, Op, Shape, Slot, Symbol, TextureOperation, Type, Value,
};

/// A register's number in its frame.
pub type Reg = u32;
/// The register that takes results which nothing uses.
pub const UNUSED: Reg = 0;
/// The suspension of a `coro_save` that leads to none.
pub const NO_STEP: u32 = u32::MAX;

/// Sorts steps by how they are executed. The first few stay within the interpreter's inner loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Operator(Operator),
    Arithmetic,
    /// A position or a size in the grid.
    Coordinate,
    Load32,
    Load64,
    Load,
    Store32,
    Store64,
    Store,
    Jump,
    Branch,
    /// The end of a loop's round, where the lanes of a subgroup wait for each other.
    Converge,
    Other,
}

/// One instruction, or one lane of it.
#[derive(Clone)]
pub struct Step {
    pub kind: Kind,
    pub op: Op,
    /// The lane type of the result, or of what is stored.
    pub ty: Type,
    /// The lane type of the first operand.
    pub from: Type,
    pub flags: Flags,
    pub imm: Imm,
    pub constants: Constants,
    /// A call's several results are consecutive registers.
    pub result: Reg,
    /// The operands. A subgroup operation's mask is the last of the four.
    pub args: [Reg; 4],
    /// In [`Code::jumps`] for a terminator with edges; else in [`Code::lists`], the operands of a call, a return or a
    /// message. For `coro_save` and `Converge`, it starts at the step to go on from, and for a texture's
    /// opcode at its place in [`Code::textures`].
    pub list: Range<u32>,
    pub value: Value,
}

/// An edge.
pub struct Jump {
    pub case: u64,
    pub target: u32,
    /// Where in [`Code::lists`] the arguments are; as many parameters follow them.
    pub first: u32,
    pub count: u32,
    /// Whether an argument is an earlier parameter, so that they cannot be passed one by one.
    pub overlaps: bool,
}

pub struct StackSlot {
    pub register: Reg,
    pub layout: Layout,
    pub starts_dead: bool,
}

/// A decoded function. Its parameters are the registers that follow [`UNUSED`].
pub struct Code {
    pub func: FuncId,
    first_site: Site,
    pub steps: Vec<Step>,
    /// A switch's cases are sorted.
    pub jumps: Vec<Jump>,
    pub lists: Vec<Reg>,
    pub textures: Vec<textures::Operands>,
    /// A new frame's registers, constants filled in.
    pub registers: Vec<u64>,
    pub slots: Vec<StackSlot>,
    /// Registers that hold an address, which may differ between threads.
    pub symbols: Vec<(Reg, Symbol)>,
}

impl Code {
    /// `reconverges` asks for a [`Kind::Converge`] step in each loop.
    pub fn decode(func: FuncId, first_site: Site, body: &Body, reconverges: bool) -> Self {
        let scratch = &Bump::new();
        let cfg = Cfg::new(body, scratch);
        let loops = Loops::new(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
        let (steps, jumps, lists, textures, slots, symbols) = Default::default();
        let mut decoder = Decoder {
            body,
            code: Code { func, first_site, steps, jumps, lists, textures, registers: vec![0], slots, symbols },
            register_of: Table::new(body.num_values(), UNUSED, scratch),
            slot_of: Table::new(body.slots.len(), None, scratch),
            uses: use_counts(body, scratch),
            edges: Vec::new(),
            coroutine_steps: Vec::new(),
        };
        decoder.reserve(body.params(body.entry()).iter().copied());
        for value in body.placed() {
            match (body[value].op, body[value].imm) {
                (Op::LifetimeStart, Imm::Slot(slot)) => decoder.slot(slot).starts_dead = true,
                _ => decoder.reserve(body.results(value)),
            }
        }
        let mut starts = Table::<Block, u32>::new(body.num_blocks(), 0, scratch);
        let mut repeats = Table::<Block, Option<u32>>::new(body.num_blocks(), None, scratch);
        for &block in loops.order() {
            starts[block] = decoder.code.steps.len() as u32;
            body.insts(block).for_each(|value| decoder.instruction(value));
            let around = std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner));
            for ended in around.take_while(|&outer| reconverges && loops.blocks(outer).last() == Some(&block)) {
                let header = loops.header(ended);
                repeats[header] = Some(decoder.code.steps.len() as u32);
                let step = decoder.step(body.terminator(block), 0);
                decoder.code.steps.push(Step {
                    kind: Kind::Converge,
                    result: UNUSED,
                    list: starts[header]..starts[header],
                    ..step
                });
            }
        }
        for (jump, &edge) in decoder.code.jumps.iter_mut().zip(&decoder.edges) {
            let to = body[edge].to;
            let goes_back = loops.innermost(to).is_some_and(|inner| loops.contains(inner, body.source(edge)));
            jump.target = repeats[to].filter(|_| goes_back).unwrap_or(starts[to]);
        }
        decoder.pair_saves();
        decoder.code
    }

    #[inline(always)]
    pub fn site(&self, step: &Step) -> Site {
        self.first_site + step.value.as_u32()
    }

    pub fn operands(&self, step: &Step) -> &[Reg] {
        &self.lists[step.list.start as usize..step.list.end as usize]
    }

    pub fn edges(&self, step: &Step) -> &[Jump] {
        &self.jumps[step.list.start as usize..step.list.end as usize]
    }

    /// Passes an edge's arguments, all at once, and returns the step that it leads to.
    #[inline(always)]
    pub fn follow(&self, jump: &Jump, registers: &mut [u64], in_transit: &mut Vec<u64>) -> u32 {
        if jump.count != 0 {
            let (args, params) = self.lists[jump.first as usize..].split_at(jump.count as usize);
            if jump.overlaps {
                in_transit.clear();
                in_transit.extend(args.iter().map(|&arg| registers[arg as usize]));
                params.iter().zip(in_transit).for_each(|(&param, bits)| registers[param as usize] = *bits);
            } else {
                args.iter().zip(params).for_each(|(&arg, &param)| registers[param as usize] = registers[arg as usize]);
            }
        }
        jump.target
    }
}

struct Decoder<'a> {
    body: &'a Body,
    code: Code,
    register_of: Table<'a, Value, Reg>,
    slot_of: Table<'a, Slot, Option<u32>>,
    uses: Table<'a, Value, u32>,
    /// The edge of each jump.
    edges: Vec<Edge>,
    /// Where each `coro_save` and `coro_suspend` went.
    coroutine_steps: Vec<(Value, u32)>,
}

impl Decoder<'_> {
    /// Tells each `coro_save` the step of its suspension.
    fn pair_saves(&mut self) {
        self.coroutine_steps.sort_unstable();
        for &(save, at) in self.coroutine_steps.iter().filter(|(value, _)| self.body[*value].op == Op::CoroSave) {
            let find = |suspension| self.coroutine_steps.binary_search_by_key(&suspension, |&(value, _)| value).ok();
            let found = suspension_after(self.body, save).and_then(find);
            self.code.steps[at as usize].list.start = found.map_or(NO_STEP, |found| self.coroutine_steps[found].1);
        }
    }

    fn new_registers(&mut self, count: u32, bits: u64) -> Reg {
        let first = self.code.registers.len();
        self.code.registers.resize(first + count as usize, bits);
        first as Reg
    }

    /// Gives the values consecutive registers.
    fn reserve(&mut self, values: impl Iterator<Item = Value>) {
        values.for_each(|value| _ = self.register(value, 0));
    }

    fn slot(&mut self, slot: Slot) -> &mut StackSlot {
        let position = self.slot_of[slot].unwrap_or_else(|| {
            let register = self.new_registers(1, 0);
            self.code.slots.push(StackSlot { register, layout: self.body.slots[slot], starts_dead: false });
            self.code.slots.len() as u32 - 1
        });
        self.slot_of[slot] = Some(position);
        &mut self.code.slots[position as usize]
    }

    /// The register of one lane. A scalar serves for every lane.
    fn register(&mut self, value: Value, lane: u32) -> Reg {
        let value = self.body.resolve(value);
        let inst = self.body[value];
        if self.register_of[value] == UNUSED {
            let register = match (inst.op, inst.imm) {
                (Op::SlotAddr, Imm::Slot(slot)) => self.slot(slot).register,
                _ => self.new_registers(inst.ty.lanes(), self.body.as_const(value).unwrap_or(0)),
            };
            match (inst.op, inst.imm) {
                (Op::GlobalAddr, Imm::Global(global)) => self.code.symbols.push((register, global.into())),
                (Op::FuncAddr, Imm::Func(func)) => self.code.symbols.push((register, func.into())),
                _ => {}
            }
            self.register_of[value] = register;
        }
        self.register_of[value] + if inst.ty.is_vector() { lane } else { 0 }
    }

    fn list(&mut self, values: &[Value]) -> Range<u32> {
        let start = self.code.lists.len() as u32;
        for &value in values {
            let first = self.register(value, 0);
            self.code.lists.extend(first..first + self.body.ty(value).lanes());
        }
        start..self.code.lists.len() as u32
    }

    fn jumps(&mut self, terminator: Value) -> Range<u32> {
        let (body, start) = (self.body, self.edges.len());
        self.edges.extend(body.edges_of(terminator));
        if body[terminator].op == Op::Switch {
            self.edges[start + 1..].sort_by_key(|&edge| body[edge].case);
        }
        for position in start..self.edges.len() {
            let edge = self.edges[position];
            let args = self.list(body.edge_args(edge));
            let params = self.list(body.params(body[edge].to));
            let [from, to] = [&args, &params].map(|list| &self.code.lists[list.start as usize..list.end as usize]);
            let mut written = FxHashSet::default();
            let overlaps = from.iter().zip(to).any(|(arg, param)| written.contains(arg) || !written.insert(param));
            self.code.jumps.push(Jump {
                case: body[edge].case,
                target: 0,
                first: args.start,
                count: args.len() as u32,
                overlaps,
            });
        }
        start as u32..self.edges.len() as u32
    }

    fn step(&mut self, value: Value, lane: u32) -> Step {
        let (body, inst) = (self.body, self.body[value]);
        let mut args = [UNUSED; 4];
        args.iter_mut().zip(body.operands(value)).for_each(|(arg, &operand)| *arg = self.register(operand, lane));
        let result = body.results(value).next().map_or(UNUSED, |result| self.register(result, lane));
        let from = body.operands(value).first().map_or(Type::VOID, |&operand| body.ty(operand).lane());
        let (op, ty, flags, imm) = (inst.op, inst.ty.lane(), inst.flags, inst.imm);
        Step {
            kind: Kind::Other,
            op,
            ty,
            from,
            flags,
            imm,
            constants: Constants::default(),
            result,
            args,
            list: 0..0,
            value,
        }
    }

    fn instruction(&mut self, value: Value) {
        let (body, inst) = (self.body, self.body[value]);
        let (operands, shape) = (body.operands(value), inst.op.shape());
        let data = if shape == Shape::Store { body.ty(operands[1]) } else { inst.ty };
        let whole = matches!(shape, Shape::Call | Shape::CallIndirect | Shape::Texture);
        for lane in 0..if whole { 1 } else { data.lanes() } {
            let mut step = self.step(value, lane);
            let mut move_from = |source: Value, lane: u32| {
                step.args[0] = self.register(source, lane);
                Kind::Operator(Operator::Move)
            };
            step.kind = match shape {
                Shape::Vector => move_from(operands[lane as usize], 0),
                Shape::Extract => move_from(operands[0], inst.number()),
                Shape::Insert => move_from(operands[usize::from(lane == inst.number())], lane),
                Shape::PtrAdd => {
                    step.from = body.ty(operands[1]);
                    Kind::Arithmetic
                }
                Shape::Load | Shape::Store | Shape::Modify | Shape::CompareExchange => {
                    step.ty = data.lane();
                    step.imm = Imm::Mem(inst.mem().advanced((lane * step.ty.bytes()) as i32));
                    if self.uses[value] == 0 {
                        step.result = UNUSED;
                    }
                    let by_size =
                        |kinds: [Kind; 3]| kinds[[32, 64].iter().position(|&bits| bits == step.ty.bits()).unwrap_or(2)];
                    match inst.op {
                        _ if inst.flags.contains(Flags::VOLATILE) => Kind::Other,
                        Op::Load => by_size([Kind::Load32, Kind::Load64, Kind::Load]),
                        Op::Store => by_size([Kind::Store32, Kind::Store64, Kind::Store]),
                        _ => Kind::Other,
                    }
                }
                Shape::Lifetime => {
                    let Imm::Slot(slot) = inst.imm else { continue };
                    let slot = self.slot(slot);
                    if !slot.starts_dead {
                        continue;
                    }
                    step.args[0] = slot.register;
                    Kind::Other
                }
                Shape::Jump | Shape::Branch | Shape::Switch | Shape::Suspend => {
                    step.list = self.jumps(value);
                    match shape {
                        Shape::Jump => Kind::Jump,
                        Shape::Branch => Kind::Branch,
                        _ => Kind::Other,
                    }
                }
                Shape::Call | Shape::CallIndirect | Shape::Await(_) | Shape::Return | Shape::Message => {
                    step.list = self.list(&operands[usize::from(shape == Shape::CallIndirect)..]);
                    Kind::Other
                }
                Shape::Texture if let Some(operation) = TextureOperation::of(body, value) => {
                    let operands = textures::Operands::new(operation, |operand| self.register(operand, 0));
                    step.list.start = self.code.textures.len() as u32;
                    self.code.textures.push(operands);
                    Kind::Other
                }
                Shape::Query => Kind::Other,
                Shape::Index => Kind::Coordinate,
                _ if is_subgroup_op(inst.op, inst.imm) => {
                    step.args[3] = self.register(operands[operands.len() - 1], 0);
                    Kind::Other
                }
                Shape::Fixed(..) | Shape::FixedIndex(..) | Shape::Intrinsic | Shape::Internal(_) => Kind::Other,
                _ if inst.op.is_pure() => Kind::Arithmetic,
                _ => Kind::Other,
            };
            if step.kind == Kind::Arithmetic
                && let Some((operator, constants)) = arithmetic::decode(step.op, step.ty, step.from, step.imm)
            {
                (step.kind, step.constants) = (Kind::Operator(operator), constants);
            }
            if matches!(inst.op, Op::CoroSave | Op::CoroSuspend) {
                self.coroutine_steps.push((value, self.code.steps.len() as u32));
            }
            self.code.steps.push(step);
        }
    }
}

/// The nearest `coro_suspend` that follows a `coro_save` with no other save between them.
fn suspension_after(body: &Body, save: Value) -> Option<Value> {
    let mut seen = FxHashSet::default();
    let mut queue = std::collections::VecDeque::from([body.next(save)?]);
    while let Some(value) = queue.pop_front() {
        match (body[value].op, body.next(value)) {
            (Op::CoroSuspend, _) => return Some(value),
            (Op::CoroSave, _) => {}
            (_, Some(next)) => queue.push_front(next),
            (_, None) => {
                let blocks = body.edges_of(value).map(|edge| body[edge].to).filter(|&block| seen.insert(block));
                queue.extend(blocks.filter_map(|block| body.first(block)));
            }
        }
    }
    None
}
