//! Which root each object is in, and where.
//!
//! Objects of one kind of memory that a single access may reach are laid out in one root. A choice among them is then
//! only a choice of offset, and an access needs at most one branch for each buffer and each kind of memory.

use super::derivation::MAX_UNIT;
use super::objects::{Object, ObjectKind, Objects};
use super::points_to::Targets;
use crate::TargetOptions;
use crate::shader::abi::StateLayout;
use crate::shader::program::Root;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, EntityRef, Global, Module, PrimaryMap, Space};

/// A larger table goes in the state binding: drivers are slow to compile long initialisers, and some copy them to
/// every thread.
const MAX_CONSTANT_BYTES: u64 = 16 << 10;

/// The tag of the state binding. Buffers have lower ones, and other objects higher.
pub const STATE_TAG: u32 = 1 << 16;

/// A kind of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    /// With the position of its group among the options' shared bindings.
    Buffer(Option<usize>),
    State,
    Constant,
    Workgroup,
    DynamicShared,
    Private,
}

impl Region {
    pub fn of_global(global: &Global) -> Self {
        match global.space {
            Space::Shared if global.is_dynamic_shared() => Self::DynamicShared,
            Space::Shared => Self::Workgroup,
            Space::Private => Self::Private,
            _ if global.has_fixed_contents() && global.size <= MAX_CONSTANT_BYTES => Self::Constant,
            _ => Self::State,
        }
    }
}

/// The objects in one root.
pub struct RootPlan {
    pub region: Region,
    pub members: smallvec::SmallVec<[Object; 2]>,
    /// Zero if the launch decides.
    pub bytes: u64,
    pub tag: u32,
}

pub struct Placement<'a> {
    /// Buffers come first, so a buffer's root and binding have one number.
    pub roots: PrimaryMap<Root, RootPlan>,
    places: Table<'a, Object, Option<(Root, u64)>>,
}

impl<'a> Placement<'a> {
    /// Places the objects in `accessed`, which has the targets of each access.
    pub fn new<'t>(
        (module, body): (&Module, &Body),
        objects: &Objects,
        accessed: impl Iterator<Item = Targets<'t>>,
        options: &TargetOptions,
        state: &mut StateLayout,
        scratch: &'a Bump,
    ) -> Self {
        let count = objects.kinds.len();
        let regions = scratch.alloc_slice_fill_iter(objects.kinds.values().map(|&kind| region(module, kind, options)));
        let mut groups = Partition(Table::new(count, None, scratch));
        for targets in accessed {
            let mut firsts = [None; 3];
            for &object in targets {
                let first = match regions[object.index()] {
                    Region::Constant => &mut firsts[0],
                    Region::Workgroup => &mut firsts[1],
                    Region::Private => &mut firsts[2],
                    _ => &mut None,
                };
                groups.unite(*first.get_or_insert(object), object);
            }
        }

        for object in objects.kinds.keys() {
            if groups.leader(objects.stand_in(object)).is_some() {
                groups.unite(objects.stand_in(object), object);
            }
        }

        let mut placement = Self { roots: PrimaryMap::new(), places: Table::new(count, None, scratch) };
        let mut only_roots = smallvec::SmallVec::<[(Region, Root); 4]>::new();
        for (object, &kind) in objects.kinds.iter() {
            let Some(leader) = groups.leader(object) else { continue };
            let region = regions[object.index()];
            let is_only = matches!(region, Region::Buffer(Some(_)) | Region::State | Region::DynamicShared);
            let existing = match is_only {
                true => only_roots.iter().find(|only| only.0 == region).map(|only| only.1),
                false => placement.root(leader),
            };
            let root = existing.unwrap_or_else(|| {
                let tag = match region {
                    Region::Buffer(_) => placement.roots.len() as u32 + 1,
                    Region::State => STATE_TAG,
                    _ => own_tag(object),
                };
                let root = placement.roots.push(RootPlan { region, members: Default::default(), bytes: 0, tag });
                only_roots.extend(is_only.then_some((region, root)));
                root
            });
            let plan = &mut placement.roots[root];
            let size = objects.size(module, body, object).unwrap_or(0);
            let offset = match kind {
                ObjectKind::Global(global) => {
                    let align = module[global].align.max(MAX_UNIT).into();
                    if region == Region::State {
                        state.place(global, size, align)
                    } else {
                        plan.bytes.next_multiple_of(align)
                    }
                }
                ObjectKind::Slot(slot) => plan.bytes.next_multiple_of(body.slots[slot].align.max(MAX_UNIT).into()),
                _ => 0,
            };
            plan.bytes = plan.bytes.max(offset.saturating_add(size)).min(1 << 48);
            plan.members.push(object);
            placement.places[object] = Some((root, offset));
        }
        placement
    }

    /// `None` if nothing reads or writes the object.
    pub fn root(&self, object: Object) -> Option<Root> {
        self.places[object].map(|(root, _)| root)
    }

    /// The tag and offset of an object's first byte.
    pub fn start(&self, object: Object) -> (u32, u64) {
        self.places[object].map_or((own_tag(object), 0), |(root, offset)| (self.roots[root].tag, offset))
    }

    /// Whether the object is a buffer with a binding to itself.
    pub fn has_own_binding(&self, object: Object) -> bool {
        self.root(object).is_some_and(|root| self.roots[root].region == Region::Buffer(None))
    }
}

fn own_tag(object: Object) -> u32 {
    STATE_TAG + object.as_u32()
}

fn region(module: &Module, kind: ObjectKind, options: &TargetOptions) -> Region {
    match kind {
        ObjectKind::Foreign => Region::Buffer(None),
        ObjectKind::Buffer { word, .. } => {
            Region::Buffer(options.shared_bindings.iter().position(|group| group.contains(&word.param)))
        }
        ObjectKind::Slot(_) => Region::Private,
        ObjectKind::Global(global) => Region::of_global(&module[global]),
    }
}

/// Disjoint sets of some objects, each led by its lowest. The table holds parents.
struct Partition<'a>(Table<'a, Object, Option<Object>>);

impl Partition<'_> {
    fn leader(&mut self, mut object: Object) -> Option<Object> {
        loop {
            let parent = self.0[object]?;
            if parent == object {
                return Some(object);
            }
            self.0[object] = self.0[parent];
            object = parent;
        }
    }

    fn unite(&mut self, a: Object, b: Object) {
        let [a, b] = [a, b].map(|object| self.leader(object).unwrap_or(object));
        self.0[a] = Some(a.min(b));
        self.0[b] = Some(a.min(b));
    }
}
