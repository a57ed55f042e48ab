//! Merges a block's loads, or stores, of neighbouring scalars into one access of two or four lanes.
//!
//! Neighbours have the same pointer and differ in their constant offsets. A merged load stands where the first did,
//! and a merged store where the last did.

use smallvec::SmallVec;
use warpline_ir::analysis::pointers::{KnownAlignment, underlying_object};
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Builder, Flags, Function, Imm, Mem, Module, Op, Space, Traits, Type, Value};

const WIDEST: u32 = 16;
/// An access moves past at most this many others.
const MAX_PASSED: usize = 128;

/// Merges accesses to scalars of at least `narrowest` bytes. `body` is `function`'s. `is_aligned` says, by position,
/// which pointer parameters are known to be multiples of 16.
pub fn vectorize(
    module: &Module,
    function: &Function,
    body: &mut Body,
    narrowest: u32,
    is_aligned: &dyn Fn(u32) -> bool,
    scratch: &Bump,
) {
    let mut merger = Merger { module, function, is_aligned, accesses: List::new_in(scratch), known: None, scratch };
    let mut candidates = List::new_in(scratch);
    for block in body.block_ids() {
        merger.accesses.clear();
        merger.accesses.extend(body.insts(block).filter_map(|value| Access::of(body, value)));
        let can_merge = |access: &Access| access.kind != Kind::Other && access.bytes >= narrowest && access.is_scalar;
        candidates.clear();
        candidates.extend(merger.accesses.iter().enumerate().filter(|(_, access)| can_merge(access)).map(
            |(position, &Access { pointer, kind, bytes, offset, .. })| ((pointer, kind, bytes), offset, position),
        ));
        candidates.sort_unstable();
        for neighbours in candidates.chunk_by(|a, b| a.0 == b.0).filter(|neighbours| neighbours.len() > 1) {
            let positions = scratch.alloc_slice_fill_iter(neighbours.iter().map(|&(.., position)| position));
            merger.merge_neighbours(body, positions);
        }
    }
    body.resolve_aliases();
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Load,
    Store,
    /// Nothing moves past it.
    Other,
    /// It is now part of another.
    Merged,
}

#[derive(Clone, Copy)]
struct Access {
    value: Value,
    kind: Kind,
    pointer: Value,
    offset: i64,
    bytes: u32,
    /// Whether it is still one number, which can be a lane.
    is_scalar: bool,
}

impl Access {
    fn of(body: &Body, value: Value) -> Option<Self> {
        let inst = &body[value];
        let (kind, ty) = match inst.op {
            _ if !inst.has(Traits::READS | Traits::WRITES | Traits::EFFECT) => return None,
            _ if inst.flags.contains(Flags::VOLATILE) => (Kind::Other, Type::VOID),
            Op::Load => (Kind::Load, inst.ty),
            Op::Store => (Kind::Store, body.ty(inst.args[1])),
            _ => (Kind::Other, Type::VOID),
        };
        let is_scalar = !ty.is_vector() && ty != Type::I1;
        Some(Self {
            value,
            kind,
            pointer: inst.args[0],
            offset: inst.mem().offset.into(),
            bytes: ty.bytes(),
            is_scalar,
        })
    }
}

struct Merger<'a> {
    module: &'a Module,
    function: &'a Function,
    is_aligned: &'a dyn Fn(u32) -> bool,
    /// Those of one block, in order.
    accesses: List<'a, Access>,
    known: Option<KnownAlignment<'a>>,
    scratch: &'a Bump,
}

impl Merger<'_> {
    /// `positions` are of accesses that differ only in their offsets, and in the order of those.
    fn merge_neighbours(&mut self, body: &mut Body, positions: &[usize]) {
        let Access { pointer, bytes, .. } = self.accesses[positions[0]];
        // The offsets that are aligned are `origin` and those a multiple of `align` from it.
        let known = self.known.get_or_insert_with(|| {
            KnownAlignment::new(self.module, self.function, body, self.is_aligned, self.scratch)
        });
        let stated = positions.iter().map(|&at| body[self.accesses[at].value].mem());
        let (align, origin) =
            stated.map(|mem| (mem.align(), i64::from(mem.offset))).fold((known.of(pointer), 0), std::cmp::max);
        for lanes in [4, 2].into_iter().filter(|lanes| lanes * bytes <= align.min(WIDEST)) {
            for (i, &first) in positions.iter().enumerate() {
                let Access { offset, is_scalar, .. } = self.accesses[first];
                if is_scalar && (offset - origin) % i64::from(lanes * bytes) == 0 {
                    let group = self.gather(first, &positions[i + 1..], lanes);
                    if group.len() == lanes as usize && self.can_meet(body, &group) {
                        self.merge(body, &group);
                    }
                }
            }
        }
    }

    /// `first`, and for each following lane the access among `later` that is nearest to it.
    fn gather(&self, first: usize, later: &[usize], lanes: u32) -> SmallVec<[usize; 4]> {
        let Access { offset, bytes, .. } = self.accesses[first];
        let nearby = || {
            later
                .iter()
                .copied()
                .take(MAX_PASSED)
                .take_while(|&at| self.accesses[at].offset < offset + i64::from(WIDEST))
        };
        let nearest = |lane| {
            let fits = |access: &Access| access.is_scalar && access.offset == offset + i64::from(lane * bytes);
            nearby().filter(|&at| fits(&self.accesses[at])).min_by_key(|at| at.abs_diff(first))
        };
        [first].into_iter().chain((1..lanes).map_while(nearest)).collect()
    }

    /// Where the merged access stands.
    fn meeting_place(&self, group: &[usize]) -> usize {
        let pick = if self.accesses[group[0]].kind == Kind::Load { usize::min } else { usize::max };
        group.iter().copied().fold(group[0], pick)
    }

    fn can_meet(&self, body: &Body, group: &[usize]) -> bool {
        let place = self.meeting_place(group);
        group.iter().all(|&at| {
            let (moving, passed) = (&self.accesses[at], &self.accesses[at.min(place)..=at.max(place)]);
            passed.len() <= MAX_PASSED
                && passed.iter().all(|other| other.value == moving.value || self.are_independent(body, moving, other))
        })
    }

    fn are_independent(&self, body: &Body, a: &Access, b: &Access) -> bool {
        match (a.kind, b.kind) {
            (_, Kind::Merged) | (Kind::Load, Kind::Load) => true,
            (_, Kind::Other) => false,
            _ if [a, b].iter().any(|access| body[access.value].flags.contains(Flags::INVARIANT)) => true,
            _ if a.pointer == b.pointer => {
                a.offset + i64::from(a.bytes) <= b.offset || b.offset + i64::from(b.bytes) <= a.offset
            }
            _ => self.are_apart(body, a.pointer, b.pointer),
        }
    }

    /// Whether two pointers are to different objects.
    fn are_apart(&self, body: &Body, a: Value, b: Value) -> bool {
        let spaces = [a, b].map(|pointer| body.ty(pointer).space());
        if spaces[0] != spaces[1] && !spaces.contains(&Some(Space::Generic)) {
            return true;
        }
        let [a, b] = [a, b].map(|pointer| underlying_object(body, pointer));
        let param = |root: Value| {
            let is_argument = body[root].op == Op::Param && body.block_of(root) == Some(body.entry());
            is_argument.then(|| self.function.params[body[root].number() as usize])
        };
        let is_object = |root: Value| match body[root].imm {
            Imm::Global(global) => !self.module[global].is_dynamic_shared(),
            imm => matches!(imm, Imm::Slot(_)),
        };
        match (param(a), param(b)) {
            (Some(first), Some(second)) => a != b && (first.noalias || second.noalias),
            _ => is_object(a) && is_object(b) && body[a].imm != body[b].imm,
        }
    }

    /// `group` is in the order of its lanes.
    fn merge(&mut self, body: &mut Body, group: &[usize]) {
        let (place, first) = (self.meeting_place(group), self.accesses[group[0]]);
        let members: SmallVec<[Value; 4]> = group.iter().map(|&at| self.accesses[at].value).collect();
        let bytes = first.bytes * group.len() as u32;
        let mem = Mem::aligned(bytes).with_offset(first.offset as i32);
        let flags = members.iter().fold(Flags::INVARIANT, |flags, &member| flags & body[member].flags);
        let data = if first.kind == Kind::Load { first.value } else { body[first.value].args[1] };
        let lane = if body.ty(data).is_ptr() { Type::I64 } else { body.ty(data) };
        let pointer = body.resolve(first.pointer);
        let mut b = Builder::before(body, self.accesses[place].value);
        let value = if first.kind == Kind::Load {
            let load = b.load_with(lane.with_lanes(group.len() as u32).unwrap_or(lane), pointer, mem);
            let lanes = members.iter().enumerate().map(|(i, &member)| {
                let (number, ty) = (b.extract(load, i as u32), b.ty(member));
                b.reinterpret(ty, number)
            });
            let lanes: SmallVec<[Value; 4]> = lanes.collect();
            members.iter().zip(lanes).for_each(|(&member, lane)| b.replace(member, lane));
            b.flag(load, flags)
        } else {
            let stored: SmallVec<[Value; 4]> = members.iter().map(|&member| b[member].args[1]).collect();
            let lanes: SmallVec<[Value; 4]> = stored.iter().map(|&number| b.reinterpret(lane, number)).collect();
            let vector = b.vector(&lanes);
            let store = b.store_with(pointer, vector, mem);
            members.iter().for_each(|&member| b.remove(member));
            store
        };
        for &at in group {
            (self.accesses[at].kind, self.accesses[at].is_scalar) = (Kind::Merged, false);
        }
        self.accesses[place] = Access { value, bytes, is_scalar: false, ..first };
    }
}
