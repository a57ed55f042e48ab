//! Which objects each value may hold the address of, through registers, integers and memory.
//!
//! The analysis is inclusion-based and sparse: it visits only what an address reaches. An object of modest size has a
//! cell for each eight bytes, so a length that is stored beside a pointer is not taken for one.

mod foreign;

use super::arithmetic::{is_address, rounds};
use super::derivation::{Derivation, Derivations};
use super::objects::{Object, ObjectKind, Objects};
use super::sweep::Sweep;
use rustc_hash::FxHashSet;

use warpline_ir::scratch::{Bump, Groups, List, Table};
use warpline_ir::{Body, Module, Op, Shape, Symbol, Type, Value};

/// Objects, in order. Values share one slice for as long as their sets are equal.
pub type Targets<'a> = &'a [Object];

/// A larger object is one cell.
const MAX_CELLS: u64 = 512;

/// What the analysis reads. Memory must be read and written as integers, never as pointers.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    pub objects: &'a Objects<'a>,
    pub users: &'a Groups<'a, Value, Value>,
    pub derivations: &'a Derivations<'a>,
}

/// The bytes of an object that an access may touch: `bytes` of them, at `offset` plus any multiple of `stride`.
#[derive(Clone, Copy)]
struct Place {
    offset: i64,
    stride: u64,
    bytes: u32,
}

impl Place {
    fn cells(self, count: usize) -> impl Iterator<Item = usize> {
        let size = count as i64 * 8;
        let (first, step, bytes) = match i64::try_from(self.stride) {
            _ if count == 1 => (0, i64::MAX, size),
            Ok(0) => (self.offset, i64::MAX, self.bytes.into()),
            Ok(stride @ 9..) => (self.offset.rem_euclid(stride), stride, self.bytes.into()),
            _ => (0, i64::MAX, size),
        };
        let starts = (first.max(0)..size).step_by(usize::try_from(step).unwrap_or(usize::MAX));
        starts.flat_map(move |start| start as usize / 8..((start + bytes).min(size) as usize).div_ceil(8))
    }
}

/// The addresses that one object holds.
#[derive(Default)]
struct Memory<'a> {
    /// Empty until an address is stored.
    cells: &'a mut [Targets<'a>],
    readers: Vec<Value>,
    /// Whether it has changed since its readers were last told.
    is_stale: bool,
}

pub struct Solver<'i, 's, 'a> {
    input: Input<'i>,
    scratch: &'a Bump,
    targets: Table<'a, Value, Targets<'a>>,
    /// For vectors, in place of `targets`: merging two accesses must not mix what they move.
    lanes: Table<'a, Value, [Targets<'a>; Type::MAX_LANES as usize]>,
    memory: warpline_ir::PrimaryMap<Object, Memory<'a>>,
    /// Who is in which list of readers.
    reads: FxHashSet<(Object, Value)>,
    stale: Vec<Object>,
    /// Whether what is stored at a foreign address can be read back.
    has_foreign_memory: bool,
    work: &'i mut Sweep<'s>,
}

impl<'i, 's, 'a> Solver<'i, 's, 'a> {
    /// Starts from the address of every object.
    pub fn new(input: Input<'i>, work: &'i mut Sweep<'s>, scratch: &'a Bump) -> Self {
        let Input { module, body, objects, .. } = input;
        let mut solver = Self {
            input,
            scratch,
            targets: Table::new(body.num_values(), &[], scratch),
            lanes: Table::new(0, [&[]; Type::MAX_LANES as usize], scratch),
            memory: objects.kinds.keys().map(|_| Memory::default()).collect(),
            reads: FxHashSet::default(),
            stale: Vec::new(),
            has_foreign_memory: false,
            work,
        };
        for (object, &kind) in objects.kinds.iter() {
            let ObjectKind::Global(global) = kind else { continue };
            for reloc in &module[global].relocs {
                if let Symbol::Global(target) = reloc.target {
                    let place = Place { offset: reloc.offset as i64, stride: 0, bytes: 8 };
                    solver.write(
                        objects.stand_in(object),
                        place,
                        scratch.alloc([objects.stand_in(objects.of_global(target))]),
                    );
                }
            }
        }
        for &(value, object) in &objects.addresses {
            solver.include(value, scratch.alloc([objects.stand_in(object)]));
        }
        solver
    }

    /// The targets of every value.
    pub fn solve(mut self) -> Table<'a, Value, Targets<'a>> {
        loop {
            while let Some(inst) = self.work.pop() {
                self.visit(inst);
            }
            if self.stale.is_empty() {
                return self.targets;
            }
            // Readers are told once for many stores.
            for object in self.stale.drain(..) {
                self.memory[object].is_stale = false;
                self.work.revisit(&self.memory[object].readers);
            }
        }
    }

    fn lane(&self, value: Value, lane: usize) -> Targets<'a> {
        if self.input.body.ty(value).is_vector() { self.lanes[value][lane] } else { self.targets[value] }
    }

    fn include(&mut self, value: Value, more: Targets<'a>) {
        self.include_in_lane(value, 0, more);
    }

    fn include_in_lane(&mut self, value: Value, lane: usize, more: Targets<'a>) {
        if let Some(all) = grown(self.lane(value, lane), more, self.scratch) {
            let is_vector = self.input.body.ty(value).is_vector();
            *(if is_vector { &mut self.lanes[value][lane] } else { &mut self.targets[value] }) = all;
            self.work.revisit(self.input.users.get(value));
        }
    }

    fn visit(&mut self, value: Value) {
        let body = self.input.body;
        let inst = body[value];
        let [first, second, _] = inst.args;
        match inst.op.shape() {
            Shape::Load | Shape::Store | Shape::Modify | Shape::CompareExchange => self.visit_access(value),
            Shape::PtrAdd | Shape::Shuffle | Shape::Reduce => {
                self.include(value, self.targets[body.operands(value)[0]])
            }
            Shape::Select => inst.args[1..].iter().for_each(|&side| self.include(value, self.targets[side])),
            Shape::Extract => self.include(value, self.lane(first, inst.number() as usize)),
            Shape::Vector => {
                for (lane, &part) in body.operands(value).iter().enumerate() {
                    self.include_in_lane(value, lane, self.targets[part]);
                }
            }
            Shape::Jump | Shape::Branch | Shape::Switch => {
                for edge in body.edges_of(value) {
                    for (&param, &arg) in body.params(body[edge].to).iter().zip(body.edge_args(edge)) {
                        self.include(param, self.targets[arg]);
                    }
                }
            }
            Shape::IntUnary | Shape::IntBinary | Shape::IntTernary | Shape::Convert => {
                for (position, &operand) in body.operands(value).iter().enumerate() {
                    // Any arithmetic may hide an address, but an integer parameter is taken for one only where it
                    // is used as addresses are.
                    let as_address = match inst.op {
                        Op::Add => !is_address(body, if position == 0 { second } else { first }),
                        Op::Sub => position == 0 && !is_address(body, second),
                        Op::And | Op::Or | Op::Xor | Op::UMin | Op::UMax => true,
                        Op::PtrToInt | Op::IntToPtr | Op::SpaceCast | Op::Bitcast => true,
                        Op::Shl | Op::Mul | Op::LShr | Op::UDiv => rounds(body, value, self.input.users),
                        _ => false,
                    };
                    let targets = self.targets[operand];
                    let kept = if as_address { targets } else { self.without_tentative(targets) };
                    // What is plainly added to a pointer is an offset, wherever it comes from.
                    let is_offset = match inst.op {
                        Op::Add => !as_address,
                        Op::Sub => position == 1 && is_address(body, first),
                        _ => false,
                    };
                    if !(is_offset && kept == [Object::FOREIGN]) {
                        self.include(value, kept);
                    }
                }
            }
            _ => {}
        }
    }

    fn without_tentative(&self, targets: Targets<'a>) -> Targets<'a> {
        let certain = targets.iter().copied().filter(|&object| !self.input.objects.is_tentative(object));
        if certain.clone().count() == targets.len() {
            return targets;
        }
        List::from_iter_in(certain, self.scratch).into_bump_slice()
    }

    fn visit_access(&mut self, access: Value) {
        let Input { module, body, objects, derivations, .. } = self.input;
        let inst = body[access];
        let (pointer, written) = (inst.args[0], body.operands(access)[1..].last().copied());
        let Derivation { offset, stride, .. } = derivations[pointer];
        let ty = written.map_or(inst.ty, |written| body.ty(written));
        let (offset, bytes) = (offset.wrapping_add(inst.mem().offset.into()), ty.lane().bytes());
        let reads = inst.op.shape() != Shape::Store;
        let space = body.ty(pointer).space().unwrap_or(warpline_ir::Space::Generic);
        for &object in self.targets[pointer] {
            if !objects.admits(module, object, space, written.is_some()) {
                continue;
            }
            let object = objects.contents(object);
            if reads && self.reads.insert((object, access)) {
                self.memory[object].readers.push(access);
            }
            for lane in 0..ty.lanes() as usize {
                let place = Place { offset: offset.wrapping_add(lane as i64 * i64::from(bytes)), stride, bytes };
                if let Some(written) = written.filter(|_| object != Object::FOREIGN || self.has_foreign_memory) {
                    self.write(object, place, self.lane(written, lane));
                }
                let mut last: Targets = &[];
                for cell in place.cells(if reads { self.memory[object].cells.len() } else { 0 }) {
                    let held = self.memory[object].cells[cell];
                    if !std::ptr::eq(last, held) {
                        last = held;
                        self.include_in_lane(access, lane, held);
                    }
                }
            }
        }
    }

    /// How many cells an object has, if it has one for each eight bytes.
    fn cell_count(&self, object: Object) -> Option<usize> {
        let Input { module, body, objects, .. } = self.input;
        let cells = objects.size(module, body, object).filter(|_| !objects.is_pooled(object))?.div_ceil(8);
        (1..=MAX_CELLS).contains(&cells).then_some(cells as usize)
    }

    fn write(&mut self, object: Object, place: Place, targets: Targets<'a>) {
        if targets.is_empty() {
            return;
        }
        if self.memory[object].cells.is_empty() {
            let count = self.cell_count(object).unwrap_or(1);
            self.memory[object].cells = self.scratch.alloc_slice_fill_copy(count, &[][..]);
        }
        let memory = &mut self.memory[object];
        let mut changed = false;
        // Neighbouring cells mostly share one set, and go on doing so.
        let mut last: (Targets, _) = (&[], Some(targets));
        for cell in place.cells(memory.cells.len()) {
            if !std::ptr::eq(last.0, memory.cells[cell]) {
                last = (memory.cells[cell], grown(memory.cells[cell], targets, self.scratch));
            }
            if let Some(all) = last.1 {
                memory.cells[cell] = all;
                changed = true;
            }
        }
        if changed && !std::mem::replace(&mut memory.is_stale, true) {
            self.stale.push(object);
        }
    }
}

/// The union, if it is larger than `old`.
fn grown<'a>(old: Targets<'a>, more: Targets<'a>, scratch: &'a Bump) -> Option<Targets<'a>> {
    let within = |part: Targets, whole: Targets| part.iter().all(|object| whole.binary_search(object).is_ok());
    if std::ptr::eq(old, more) || within(more, old) {
        return None;
    }
    if within(old, more) {
        return Some(more);
    }
    let mut all = List::with_capacity_in(old.len() + more.len(), scratch);
    all.extend(old.iter().chain(more).copied());
    all.sort_unstable();
    all.dedup();
    Some(all.into_bump_slice())
}
