//! Chooses each root's element type from the accesses to it.

use super::access::Access;
use super::copies;
use super::placement::Region;
use crate::shader::program::Root;
use crate::{Profile, Target};
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Type, Value};

/// What is done with each root.
pub fn summarize<'a>(
    body: &Body,
    accesses: &[Access],
    roots: usize,
    scratch: &'a Bump,
) -> Table<'a, Root, AccessSummary> {
    let mut usages = Table::new(roots, AccessSummary::NONE, scratch);
    for access in accesses {
        access.roots.iter().for_each(|&root| usages[root].add(access));
    }
    // A root that is only copied to or from takes its type from the other side, and from what that is copied to.
    let mut root_of = Table::<Value, Option<Root>>::new(0, None, scratch);
    let copying = || accesses.iter().filter(|access| access.is_copy);
    copying().for_each(|access| root_of[access.value] = access.roots.first().copied());
    for store in copying().chain(copying().rev()) {
        let source = copies::source_of(body, store.value).and_then(|load| root_of[load]);
        if let (Some(from), Some(to)) = (source, root_of[store.value])
            && [from, to].iter().any(|&root| usages[root].lane == Some(Type::F32))
        {
            for root in [from, to] {
                usages[root].lane.get_or_insert(Type::F32);
            }
        }
    }
    usages
}

/// What the accesses to one root have in common.
#[derive(Clone, Copy)]
pub struct AccessSummary {
    /// The type of every lane of every access; `VOID` if they differ or are misaligned. Copies of words do not
    /// count.
    lane: Option<Type>,
    copies_words: bool,
    /// Whether every lane is four aligned bytes.
    whole_words: bool,
    /// The most lanes that an element can have, and the most that any access would gain from.
    lanes_allowed: u32,
    lanes_wanted: u32,
    /// The size of the widest atomic access; zero if there is none.
    atomic_bytes: u32,
    writes_part_of_word: bool,
    relies_on_atomics: bool,
    /// Whether its contents may change during a launch.
    may_change: bool,
    pub written: bool,
}

impl AccessSummary {
    const NONE: Self = Self {
        lane: None,
        copies_words: false,
        whole_words: true,
        lanes_allowed: Type::MAX_LANES,
        lanes_wanted: 1,
        atomic_bytes: 0,
        writes_part_of_word: false,
        relies_on_atomics: false,
        may_change: false,
        written: false,
    };

    /// That of one access alone.
    pub fn of(access: &Access) -> Self {
        let mut summary = Self::NONE;
        summary.add(access);
        summary
    }

    fn add(&mut self, access: &Access) {
        let (lane, size) = (access.ty.lane(), access.ty.lane().bytes());
        let aligned = access.align >= size;
        if aligned && lane == Type::I32 && access.is_copy {
            self.copies_words = true;
        } else {
            self.lane = Some(if aligned && self.lane.is_none_or(|known| known == lane) { lane } else { Type::VOID });
        }
        self.whole_words &= aligned && size == 4;

        let whole_lanes = (1 << access.ty.lanes().trailing_zeros()).min(access.align / size).max(1);
        self.lanes_wanted = self.lanes_wanted.max(whole_lanes);
        // A load may pick lanes out of an element. A store may not: some targets write the whole vector.
        if !access.is_plain_load() || access.pointer.offset.remainder(size * Type::MAX_LANES).is_none() {
            self.lanes_allowed = self.lanes_allowed.min(whole_lanes);
        }
        if access.is_atomic() {
            self.atomic_bytes = self.atomic_bytes.max(size);
        }
        self.relies_on_atomics |= access.relies_on_atomics();
        // Metal lets the host, or another binding of the same buffer, write what the kernel reads. WebGPU does not.
        self.may_change |= access.writes() || access.target == Target::Msl;
        self.written |= access.writes();
        self.writes_part_of_word |= access.writes() && size.min(access.align) < 4;
    }

    /// The element type, and whether every access must be atomic.
    pub fn element(&self, region: Region, profile: &Profile) -> (Type, bool) {
        let others_see_it = !matches!(region, Region::Private | Region::Constant | Region::EscapingTables);
        if others_see_it && (self.atomic_bytes != 0 || (self.relies_on_atomics && self.may_change)) {
            return (if self.atomic_bytes == 8 { Type::I64 } else { Type::I32 }, true);
        }
        let lane = match self.lane.filter(|lane| lane.bytes() == 4 || !self.copies_words) {
            Some(lane @ (Type::I32 | Type::F32)) => lane,
            Some(Type::I64) if profile.i64 => Type::I64,
            Some(Type::F64) if profile.f64 => Type::F64,
            Some(Type::F16) if profile.f16 => Type::F16,
            _ if self.whole_words => Type::I32,
            _ => return (Type::I32, others_see_it && self.writes_part_of_word),
        };
        let lanes = self.lanes_allowed.min(self.lanes_wanted).min(16 / lane.bytes());
        (lane.with_lanes(if self.atomic_bytes == 0 { lanes } else { 1 }).unwrap_or(lane), false)
    }
}
