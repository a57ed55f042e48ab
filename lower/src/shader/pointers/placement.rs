//! Which root each object is in, and where.
//!
//! Objects of one kind of memory that a single access may reach are laid out in one root. A choice among them is then
//! only a choice of offset, and an access needs at most one branch for each buffer and each kind of memory.

use super::derivation::MAX_UNIT;
use super::globals::GlobalLayout;
use super::objects::{Object, ObjectKind, Objects};
use super::points_to::Targets;
use crate::TargetOptions;
use crate::reflection::AddressInfo;
use crate::shader::program::Root;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, EntityRef, Module, PrimaryMap};

/// The first tag of variables. Tags leave an address's top 17 bits clear, since programs keep their own data there, and
/// are in a range where no system maps memory. Those of buffers are just below.
const FIRST_VARIABLE_TAG: u32 = AddressInfo::TAGS.end;
/// How many pairs of tags there are for the memory that a module's kernels share.
const MODULE_TAGS: u32 = 2039;

/// A kind of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    /// With the position of its group among the options' shared bindings.
    Buffer(Option<usize>),
    /// All that the device's addresses reach.
    Addresses,
    State,
    /// The tables whose addresses [escape](super::globals), at the same offsets in every kernel.
    EscapingTables,
    Constant,
    Workgroup,
    DynamicShared,
    Private,
}

impl Region {
    /// The first address of this kind of memory. A buffer's is the host's to choose.
    fn address(self, layout: &GlobalLayout) -> u64 {
        let of_module = 4 + 2 * (layout.fingerprint() % MODULE_TAGS);
        let tag = match self {
            Self::Buffer(_) | Self::Addresses => return 0,
            Self::Private => 0,
            Self::Workgroup => 1,
            Self::DynamicShared => 2,
            Self::Constant => 3,
            Self::State => of_module,
            Self::EscapingTables => of_module + 1,
        };
        u64::from(FIRST_VARIABLE_TAG + 1 + tag) << 32
    }
}

/// The objects in one root.
pub struct RootPlan {
    pub region: Region,
    pub members: smallvec::SmallVec<[Object; 2]>,
    /// Zero if the launch decides.
    pub bytes: u64,
    align: u32,
    /// That of its first byte, unless it is a buffer.
    pub address: u64,
}

pub struct Placement<'a> {
    /// Buffers come first, so a buffer's root and binding have one number. What addresses reach is last, and so is what
    /// an access falls back on.
    pub roots: PrimaryMap<Root, RootPlan>,
    /// The root of each object that is accessed.
    homes: Table<'a, Object, Option<Root>>,
    addresses: Table<'a, Object, u64>,
}

impl<'a> Placement<'a> {
    /// Places the objects in `accessed`, which has the targets of each access.
    pub fn new<'t>(
        (module, body): (&Module, &Body),
        objects: &Objects,
        accessed: impl Iterator<Item = Targets<'t>>,
        options: &TargetOptions,
        layout: &mut GlobalLayout,
        scratch: &'a Bump,
    ) -> Self {
        let count = objects.kinds.len();
        let regions = objects.kinds.values().map(|&kind| region(module, kind, options, layout));
        let regions = scratch.alloc_slice_fill_iter(regions);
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

        let (homes, addresses) = (Table::new(count, None, scratch), Table::new(count, 0, scratch));
        let mut placement = Self { roots: PrimaryMap::new(), homes, addresses };
        let mut only_roots = smallvec::SmallVec::<[(Region, Root); 4]>::new();
        for object in objects.kinds.keys().skip(1).chain([Object::FOREIGN]) {
            let Some(leader) = groups.leader(object) else { continue };
            let region = regions[object.index()];
            let is_only = matches!(
                region,
                Region::Buffer(Some(_)) | Region::State | Region::EscapingTables | Region::DynamicShared
            );
            let existing = match is_only {
                true => only_roots.iter().find(|only| only.0 == region).map(|only| only.1),
                false => placement.root(leader),
            };
            let root = existing.unwrap_or_else(|| {
                let plan = RootPlan { region, members: Default::default(), bytes: 0, align: MAX_UNIT, address: 0 };
                let root = placement.roots.push(plan);
                only_roots.extend(is_only.then_some((region, root)));
                root
            });
            let plan = &mut placement.roots[root];
            plan.align = plan.align.max(objects.align(module, body, object));
            plan.members.push(object);
            placement.homes[object] = Some(root);
        }
        for (object, &kind) in objects.kinds.iter().filter(|&(object, _)| placement.root(object).is_none()) {
            // It takes no room in the state binding unless another kernel may be given its address.
            if regions[object.index()] == Region::State && matches!(kind, ObjectKind::Global(id) if !layout.escapes(id))
            {
                regions[object.index()] = Region::Constant;
            }
        }
        placement.assign_addresses((module, body), objects, regions, layout);
        placement
    }

    /// Lays the roots of each kind of memory end to end, and after them the objects that nothing accesses.
    fn assign_addresses(
        &mut self,
        (module, body): (&Module, &Body),
        objects: &Objects,
        regions: &[Region],
        layout: &mut GlobalLayout,
    ) {
        let mut ends = [Region::Private, Region::Workgroup, Region::Constant].map(|it| (it, it.address(layout)));
        let mut place = |object: Object, region: Region, align: u32| {
            let size = objects.size(module, body, object).unwrap_or(0);
            let address = match (ends.iter_mut().find(|end| end.0 == region), objects.kinds[object]) {
                (Some((_, end)), _) => {
                    let address = end.next_multiple_of(align.max(MAX_UNIT).into());
                    // Far above any size that is accepted, and far below overflow.
                    *end = (address + size.max(1)).min(1 << 56);
                    address
                }
                (None, ObjectKind::Global(id)) if region != Region::DynamicShared => {
                    region.address(layout) + layout.offset(id, &module[id])
                }
                (None, _) => region.address(layout),
            };
            // A host binds the whole state, and not just the part that this kernel uses.
            (address, if region == Region::State { region.address(layout) } else { address }, address + size)
        };
        for plan in self.roots.values_mut() {
            let (mut first, mut last) = (u64::MAX, 0);
            for (position, &member) in plan.members.iter().enumerate() {
                let align = if position == 0 { plan.align } else { objects.align(module, body, member) };
                let (address, start, end) = place(member, plan.region, align);
                (self.addresses[member], first, last) = (address, first.min(start), last.max(end));
            }
            (plan.address, plan.bytes) = (first, last - first);
        }
        for object in objects.kinds.keys().filter(|&object| self.homes[object].is_none()) {
            self.addresses[object] = place(object, regions[object.index()], objects.align(module, body, object)).0;
        }
    }

    /// `None` if nothing reads or writes the object.
    pub fn root(&self, object: Object) -> Option<Root> {
        self.homes[object]
    }

    /// The address of a variable.
    pub fn address(&self, object: Object) -> u64 {
        self.addresses[object]
    }

    /// Where a variable is in its root.
    pub fn offset(&self, object: Object) -> u64 {
        self.root(object).map_or(0, |root| self.addresses[object] - self.roots[root].address)
    }

    /// Whether the object is a buffer with a binding to itself.
    pub fn has_own_binding(&self, object: Object) -> bool {
        self.root(object).is_some_and(|root| self.roots[root].region == Region::Buffer(None))
    }
}

fn region(module: &Module, kind: ObjectKind, options: &TargetOptions, layout: &GlobalLayout) -> Region {
    match kind {
        ObjectKind::Foreign => Region::Addresses,
        ObjectKind::Buffer { word, .. } => {
            Region::Buffer(options.shared_bindings.iter().position(|group| group.contains(&word.param)))
        }
        ObjectKind::Slot(_) => Region::Private,
        ObjectKind::Global(global) => layout.region(global, &module[global]),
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
