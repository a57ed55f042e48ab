//! The bindings that Warpline must choose for a source that has chosen its own.

use crate::Target;
use crate::reflection::{HandleInfo, KernelInfo};
use crate::shader::program::Shader;
use warpline_ir::{Binding, BindingKind, Module, Role};

/// They are chosen for a whole module, since the stages of one pipeline share its layout.
pub struct Places {
    target: Target,
    /// The first binding of group 0 above all that the source declares.
    first_free: u32,
    /// What cannot stay where it is, and takes the bindings from there on: in WGSL, push constants and the sampler of
    /// each combined image sampler.
    moved: Vec<(u32, u32)>,
}

impl Places {
    pub fn new(module: &Module, target: Target) -> Self {
        let (mut first_free, mut moved) = (0, Vec::new());
        for func in module.kernels() {
            let roles = module[func].params.iter().filter_map(|param| param.role);
            let is_texture = |role: &Role| matches!(role, Role::Texture { .. });
            let textures = rustc_hash::FxHashSet::from_iter(roles.clone().filter(is_texture).map(Role::place));
            for role in roles {
                if let Some((0, binding)) = role.place() {
                    first_free = first_free.max(binding.saturating_add(1));
                }
                let moves = match role {
                    Role::Binding(it) => it.kind == BindingKind::PushConstants,
                    Role::Sampler { .. } => textures.contains(&role.place()),
                    _ => false,
                };
                moved.extend(role.place().filter(|_| moves && target == Target::Wgsl));
            }
        }
        moved.sort_unstable();
        moved.dedup();
        Self { target, first_free, moved }
    }

    fn moved_to(&self, place: (u32, u32)) -> Option<(u32, u32)> {
        self.moved.binary_search(&place).ok().map(|position| (0, self.first_free.saturating_add(position as u32)))
    }

    /// Where a declared buffer goes, if `earlier` of them come before it; `None` if the host pushes its bytes.
    pub fn of_buffer(&self, declared: Binding, earlier: usize) -> Option<(u32, u32)> {
        let place = (declared.group, declared.binding);
        match (self.target, declared.kind) {
            // MSL has one list of buffers, and no groups.
            (Target::Msl, _) => Some((0, earlier as u32)),
            (Target::Wgsl, BindingKind::PushConstants) => self.moved_to(place),
            (_, kind) => (!kind.is_pushed()).then_some(place),
        }
    }

    /// The first binding of group 0 for the buffers that Warpline adds to a kernel which declares this many.
    pub fn first_added(&self, declared: usize) -> u32 {
        if self.target == Target::Msl {
            declared as u32
        } else {
            self.first_free.saturating_add(self.moved.len() as u32)
        }
    }

    /// Lists a shader's textures and samplers in its reflection. MSL counts each kind from 0.
    pub fn bind_handles(&self, shader: &Shader, info: &mut KernelInfo) {
        let mut counts = [0, 0];
        for handle in &shader.handles {
            let (is_sampler, declared) = (matches!(handle.role, Role::Sampler { .. }), handle.role.place());
            let count = &mut counts[usize::from(is_sampler)];
            let (group, binding) = match self.target {
                Target::Msl => (0, std::mem::replace(count, *count + 1)),
                _ => declared.filter(|_| is_sampler).and_then(|it| self.moved_to(it)).or(declared).unwrap_or_default(),
            };
            let name = info.params[handle.param as usize].name.clone();
            info.handles.push(HandleInfo { name, group, binding, param: handle.param });
        }
    }
}
