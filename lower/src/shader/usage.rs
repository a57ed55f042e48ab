//! How a shader uses memory, which decides what its barriers must order and which buffers must be coherent.

use super::program::{Root, Shader};
use crate::common::graph::{is_barrier, reaching};
use crate::common::is_subgroup_op;
use warpline_ir::analysis::Cfg;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Flags, MemScope, Op, Role, TextureAccess, TextureKind, Traits, Value};

#[derive(Clone, Copy, Default)]
pub struct RootUsage {
    pub is_read: bool,
    pub is_written: bool,
    pub is_volatile: bool,
}

pub struct Usage<'a> {
    pub roots: Table<'a, Root, RootUsage>,
    pub has_barrier: bool,
    /// Whether some operation needs other threads to execute it too.
    pub has_convergent: bool,
    /// Whether some operation depends on how threads are put in subgroups.
    pub uses_lanes: bool,
    /// Whether a writable buffer is accessed before a barrier. If not, barriers need order only shared memory.
    pub barriers_order_storage: bool,
    /// Whether there is a texture that threads both write and read.
    pub barriers_order_textures: bool,
    /// Whether a fence orders memory for other workgroups.
    pub has_device_fence: bool,
}

impl<'a> Usage<'a> {
    pub fn new(shader: &Shader, scratch: &'a Bump) -> Self {
        let body = &shader.body;
        let mut usage = Self {
            roots: Table::new(shader.roots.len(), RootUsage::default(), scratch),
            has_barrier: false,
            has_convergent: false,
            uses_lanes: false,
            barriers_order_storage: false,
            barriers_order_textures: shader.handles.iter().any(|handle| {
                matches!(handle.role, Role::Texture { kind: TextureKind::Storage(TextureAccess::ReadWrite, _), .. })
            }),
            has_device_fence: false,
        };
        let (mut has_full_barrier, mut has_light_barrier) = (false, false);
        for inst in body.placed().map(|inst| &body[inst]) {
            usage.has_barrier |= is_barrier(inst.op);
            let is_light = inst.flags.contains(Flags::SHARED_ONLY);
            has_light_barrier |= is_light;
            has_full_barrier |= matches!(inst.op, Op::Barrier | Op::SubgroupBarrier) && !is_light;
            usage.has_convergent |= inst.op.has(Traits::CONVERGENT);
            usage.uses_lanes |= is_subgroup_op(inst.op) && inst.op != Op::SubgroupSize;
            usage.uses_lanes |= matches!(inst.op, Op::MatrixLoad | Op::MatrixStore);
            usage.has_device_fence |= inst.op == Op::Fence && inst.mem().scope >= MemScope::Device;
            if let Some(root) = shader.root_of(inst) {
                let root = &mut usage.roots[shader.base(root)];
                root.is_read |= inst.op.has(Traits::READS);
                root.is_written |= inst.op.has(Traits::WRITES);
                root.is_volatile |= inst.flags.contains(Flags::VOLATILE);
            }
        }
        let may_order_storage = usage.has_convergent && (has_full_barrier || !has_light_barrier);
        usage.barriers_order_storage = may_order_storage && storage_access_precedes_barrier(shader, scratch);
        usage
    }

    /// Whether a buffer's accesses must go past the caches that other threads do not see.
    #[cfg(feature = "spirv")]
    pub fn is_coherent(&self, root: Root) -> bool {
        let RootUsage { is_read, is_written, is_volatile } = self.roots[root];
        is_volatile || (is_written && (self.has_device_fence || (is_read && self.barriers_order_storage)))
    }
}

fn orders_memory(op: Op) -> bool {
    is_barrier(op) || op == Op::SubgroupBarrier
}

fn storage_access_precedes_barrier(shader: &Shader, scratch: &Bump) -> bool {
    let body = &shader.body;
    let cfg = Cfg::new(body, scratch);
    let is_ahead = reaching(body, &cfg, orders_memory, scratch);
    let is_access = |inst: Value| {
        let is_writable = |root| shader.home(root).is_writable_buffer();
        body[inst].op != Op::ElemCount && shader.root_of(&body[inst]).is_some_and(is_writable)
    };
    cfg.order().iter().filter(|&&block| is_ahead[block]).any(|&block| {
        let goes_on = body.successors(block).any(|to| is_ahead[to]);
        body.insts(block).skip_while(|&inst| !is_access(inst)).any(|inst| goes_on || orders_memory(body[inst].op))
    })
}
