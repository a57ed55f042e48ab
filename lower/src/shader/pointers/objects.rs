//! The things that a kernel's pointers can point to.

use super::access::is_access;
use super::analysis::Context;
use super::globals::GlobalLayout;
use crate::shader::abi::Word;
use rustc_hash::FxHashMap;
use warpline_ir::analysis::pointers::{Step, uses_through_steps};
use warpline_ir::scratch::{Bump, Groups, List, Table};
use warpline_ir::{Body, GlobalId, Imm, Module, Op, PrimaryMap, Slot, Space, Symbol, Value, entity_impl};

/// One buffer, global or stack slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(u32);
entity_impl!(Object, "object");

impl Object {
    /// Whatever an address points to that comes from the host, from an earlier launch or from a literal.
    pub const FOREIGN: Self = Self(0);
}

#[derive(Clone, Copy)]
pub enum ObjectKind {
    Foreign,
    /// What a parameter word points to if it is an address. It is `certain` if the kernel casts it straight to one.
    Buffer {
        word: Word,
        certain: bool,
        /// Whether the kernel also reads half of it as a number, as it does with a union.
        is_also_number: bool,
    },
    Global(GlobalId),
    Slot(Slot),
}

/// Every object that a kernel names, directly or through initialisers. Buffers are in the order of their words.
pub struct Objects<'a> {
    pub kinds: PrimaryMap<Object, ObjectKind>,
    /// The values that are an object's address by definition.
    pub addresses: List<'a, (Value, Object)>,
    by_value: Table<'a, Value, Option<Object>>,
    globals: FxHashMap<GlobalId, Object>,
    /// For each object in a pool, the one that stands for the whole pool.
    pools: Table<'a, Object, Option<Object>>,
    /// For each buffer that shares a binding, the first that it may overlap.
    overlaps: Table<'a, Object, Option<Object>>,
}

/// Further variables whose addresses mix are pooled with others of their kind. That bounds every set of targets.
const MAX_DISTINCT_VARIABLES: usize = 64;

impl<'a> Objects<'a> {
    /// `inherited` are more globals, whose addresses the kernel may find in memory.
    pub fn collect(
        (module, body): (&Module, &Body),
        Context { options, words, scratch }: Context<'a>,
        layout: &GlobalLayout,
        inherited: &[GlobalId],
        users: &Groups<Value, Value>,
    ) -> Self {
        let mut objects = Self {
            kinds: PrimaryMap::with_capacity(words.len() + body.slots.len() + 4),
            addresses: List::new_in(scratch),
            by_value: Table::new(body.num_values(), None, scratch),
            globals: FxHashMap::default(),
            pools: Table::new(0, None, scratch),
            overlaps: Table::new(0, None, scratch),
        };
        objects.kinds.push(ObjectKind::Foreign);
        let firsts = scratch.alloc_slice_fill_copy(options.shared_bindings.len(), None);
        for &word in words {
            let used_by = |ops: &[Op]| users.get(word.value).iter().any(|&user| ops.contains(&body[user].op));
            let certain = used_by(&[Op::IntToPtr]);
            // What is scaled, or used as an index, is a length or a stride.
            if certain || !used_by(&[Op::Mul, Op::PtrAdd, Op::SIntToFloat, Op::UIntToFloat]) {
                let is_also_number = used_by(&[Op::Trunc]) || word.halves.iter().any(|&half| users.get(half).len() > 1);
                let object = objects.kinds.push(ObjectKind::Buffer { word, certain, is_also_number });
                objects.addresses.extend([word.value].iter().chain(&word.halves).map(|&value| (value, object)));
                if let Some(group) = options.shared_bindings.iter().position(|group| group.contains(&word.param)) {
                    objects.overlaps[object] = Some(*firsts[group].get_or_insert(object));
                }
            }
        }
        let mut slots = Table::new(body.slots.len(), None, scratch);
        for value in body.values().filter(|&value| body.ty(value).is_ptr() && !users.get(value).is_empty()) {
            let object = match body[value].imm {
                Imm::Slot(slot) => *slots[slot].get_or_insert_with(|| objects.kinds.push(ObjectKind::Slot(slot))),
                Imm::Global(global) => objects.add_global(global),
                _ => continue,
            };
            objects.addresses.push((value, object));
        }
        let mut mixes = Table::new(objects.kinds.len(), false, scratch);
        inherited.iter().for_each(|&global| mixes[objects.add_global(global)] = true);
        let mut next = 0;
        while let Some(&kind) = objects.kinds.get(Object(next)) {
            next += 1;
            if let ObjectKind::Global(global) = kind {
                for reloc in &module[global].relocs {
                    if let Symbol::Global(target) = reloc.target {
                        mixes[objects.add_global(target)] = true;
                    }
                }
            }
        }
        for &(value, object) in &objects.addresses {
            objects.by_value[value] = Some(object);
        }
        if objects.kinds.len() > MAX_DISTINCT_VARIABLES {
            for &(value, object) in &objects.addresses {
                mixes[object] |= is_passed_on(body, users, value, scratch);
            }
            objects.pool_the_rest(module, layout, &mixes);
        }
        // Every array of dynamic shared memory is the same memory.
        let mut first = None;
        for (object, &kind) in objects.kinds.iter() {
            if matches!(kind, ObjectKind::Global(global) if module[global].is_dynamic_shared()) {
                objects.pools[object] = Some(*first.get_or_insert(object));
            }
        }
        objects
    }

    fn pool_the_rest(&mut self, module: &Module, layout: &GlobalLayout, mixes: &Table<Object, bool>) {
        let mut leaders = smallvec::SmallVec::<[_; 8]>::new();
        let variables =
            self.kinds.iter().filter(|&(object, _)| mixes[object]).filter_map(|(object, &kind)| match kind {
                ObjectKind::Slot(_) => Some((object, None)),
                ObjectKind::Global(id) => {
                    let global = &module[id];
                    Some((object, Some((layout.region(id, global), global.space, global.has_fixed_contents()))))
                }
                _ => None,
            });
        for (object, kind) in variables.skip(MAX_DISTINCT_VARIABLES) {
            let leader = leaders.iter().find(|&&(_, known)| known == kind).map(|&(leader, _)| leader);
            leaders.extend(leader.is_none().then_some((object, kind)));
            self.pools[object] = leader.or(Some(object));
        }
    }

    /// The object that stands for this one among targets: itself, unless it is in a pool.
    pub fn stand_in(&self, object: Object) -> Object {
        self.pools[object].unwrap_or(object)
    }

    /// The object that stands for this one's contents: what is stored through one of two overlapping buffers can be
    /// loaded through the other.
    pub fn contents(&self, object: Object) -> Object {
        self.overlaps[object].unwrap_or(object)
    }

    /// Whether it shares its place among targets, and its root, with others.
    pub fn is_pooled(&self, object: Object) -> bool {
        self.pools[object].is_some()
    }

    fn add_global(&mut self, global: GlobalId) -> Object {
        *self.globals.entry(global).or_insert_with(|| self.kinds.push(ObjectKind::Global(global)))
    }

    /// The object of a global that the kernel names.
    pub fn of_global(&self, global: GlobalId) -> Object {
        self.globals[&global]
    }

    /// The object whose address a parameter word, `slot_addr` or `global_addr` is.
    pub fn at(&self, value: Value) -> Option<Object> {
        self.by_value[value]
    }

    /// Whether the object exists only if an integer parameter turns out to be an address.
    pub fn is_tentative(&self, object: Object) -> bool {
        matches!(self.kinds[object], ObjectKind::Buffer { certain: false, .. })
    }

    /// Its size in bytes, if that is fixed.
    pub fn size(&self, module: &Module, body: &Body, object: Object) -> Option<u64> {
        match self.kinds[object] {
            ObjectKind::Global(global) if !module[global].is_dynamic_shared() => Some(module[global].size),
            ObjectKind::Slot(slot) => Some(body.slots[slot].size.into()),
            _ => None,
        }
    }

    pub fn align(&self, module: &Module, body: &Body, object: Object) -> u32 {
        match self.kinds[object] {
            ObjectKind::Global(global) => module[global].align,
            ObjectKind::Slot(slot) => body.slots[slot].align,
            ObjectKind::Foreign | ObjectKind::Buffer { .. } => 1,
        }
    }

    /// Whether a pointer into `space` can reach it, to read or to write.
    pub fn admits(&self, module: &Module, object: Object, space: Space, writes: bool) -> bool {
        let own = match self.kinds[object] {
            ObjectKind::Foreign => return true,
            ObjectKind::Buffer { .. } => Space::Global,
            ObjectKind::Global(global) if writes && module[global].has_fixed_contents() => return false,
            ObjectKind::Global(global) => module[global].space,
            ObjectKind::Slot(_) => Space::Private,
        };
        let on_device = |space| matches!(space, Space::Global | Space::Constant);
        space == Space::Generic || space == own || (on_device(space) && on_device(own))
    }

    /// Whether what is written to it stays for the host and for later launches, which may write it too.
    pub fn outlives_launch(&self, module: &Module, object: Object) -> bool {
        match self.kinds[object] {
            ObjectKind::Foreign | ObjectKind::Buffer { .. } => true,
            ObjectKind::Global(global) => {
                matches!(module[global].space, Space::Global | Space::Constant) && !module[global].has_fixed_contents()
            }
            ObjectKind::Slot(_) => false,
        }
    }
}

/// Whether a pointer, or one at an offset from it, goes anywhere but to accesses and comparisons.
fn is_passed_on(body: &Body, users: &Groups<Value, Value>, pointer: Value, scratch: &Bump) -> bool {
    uses_through_steps(body, users, pointer, scratch)
        .any(|(_, user)| Step::of(body, user).is_none() && body[user].op != Op::ICmp && !is_access(body[user].op))
}
