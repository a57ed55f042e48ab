//! Further roots over the memory of another, so that each access has an element of its own size. Only SPIR-V has them.

use super::access::Access;
use super::elements::AccessSummary;
use super::placement::{Placement, Region};
use crate::reflection::KernelInfo;
use crate::shader::program::{Home, Length, Root, RootData};
use crate::{Target, TargetOptions};
use rustc_hash::FxHashMap;
use warpline_ir::{AtomicOp, Op, PrimaryMap, Type};

/// The views of one kernel.
pub struct Views<'a> {
    options: &'a TargetOptions,
    placement: &'a Placement<'a>,
    /// Whether its shared variables can be laid out at fixed offsets.
    has_shared_layout: bool,
    known: FxHashMap<(Root, Type, bool), Root>,
}

impl<'a> Views<'a> {
    pub fn new(options: &'a TargetOptions, placement: &'a Placement, roots: &PrimaryMap<Root, RootData>) -> Self {
        let is_open = |root: &RootData| matches!((&root.home, root.length), (Home::Workgroup, Length::Bytes(_)));
        let profile = &options.profile;
        let has_shared_layout = profile.shared_layout && profile.vulkan >= (1, 2) && !roots.values().any(is_open);
        Self { options, placement, has_shared_layout, known: FxHashMap::default() }
    }

    /// The root through which an access best reaches `root`. `fit` narrows an element to what the binding can hold.
    pub fn choose(
        &mut self,
        roots: &mut PrimaryMap<Root, RootData>,
        (access, root): (&Access, Root),
        fit: impl FnOnce((Type, bool)) -> Option<(Type, bool)>,
    ) -> Root {
        let (region, own) = (self.placement.roots[root].region, &roots[root]);
        let Some((element, atomic)) = self.best_element(access, region).and_then(fit) else { return root };
        let is_better = atomic != own.atomic
            || element.bytes() > own.element.bytes()
            || element.bytes() < own.element.lane().bytes()
            || atomic && element != own.element;
        if !is_better && region != Region::Addresses {
            return root;
        }
        let length = match own.length {
            Length::Fixed(count) => Length::Fixed((count * own.element.bytes()).div_ceil(element.bytes())),
            open => open,
        };
        let view = RootData { name: own.name.clone(), home: Home::View(root), element, atomic, length };
        *self.known.entry((root, element, atomic)).or_insert_with(|| roots.push(view))
    }

    /// What would suit this access alone, if the memory can have views.
    fn best_element(&self, access: &Access, region: Region) -> Option<(Type, bool)> {
        let profile = &self.options.profile;
        let [has_views, has_bytes, has_halves] = match region {
            _ if self.options.target != Target::SpirV => return None,
            Region::Addresses => [true, profile.storage_8, profile.storage_16],
            // Tools that read SPIR-V through naga refuse two variables on one binding, so that is not the default.
            Region::Buffer(_) | Region::State => [
                profile.storage_8 || profile.storage_16 || profile.float_atomics,
                profile.storage_8,
                profile.storage_16,
            ],
            Region::Workgroup | Region::DynamicShared => [self.has_shared_layout; 3],
            Region::Private | Region::Constant | Region::EscapingTables => return None,
        };
        let (element, atomic) = AccessSummary::of(access).element(region, profile);
        let adds_floats = access.inst.op == Op::AtomicRmw && access.inst.mem().op == AtomicOp::FAdd;
        has_views.then_some(match access.ty.lane().bytes().min(access.align) {
            4 if adds_floats && access.ty == Type::F32 && profile.float_atomics => (Type::F32, true),
            _ if access.is_atomic() || element.lane() == Type::F16 => (element, atomic),
            1 if has_bytes => (Type::I8, false),
            2 if has_halves => (Type::I16, false),
            _ => (element, atomic),
        })
    }
}

/// Makes the host pad each binding to whole elements of all its views.
pub fn pad_for_views(roots: &PrimaryMap<Root, RootData>, info: &mut KernelInfo) {
    for view in roots.values() {
        if let Home::View(of) = view.home
            && let Home::Storage { binding, .. } = roots[of].home
        {
            let binding = &mut info.bindings[binding as usize];
            binding.stride = binding.stride.max(view.element.bytes());
            binding.min_size = binding.min_size.next_multiple_of(binding.stride.into());
        }
    }
}
