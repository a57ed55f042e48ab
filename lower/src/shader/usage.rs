//! How a shader uses memory, which decides what its barriers must order and which buffers must be coherent.

use super::program::{Root, Shader};
use super::sharing::{Sharing, may_order_storage};
use crate::common::graph::is_barrier;
use crate::common::is_subgroup_op;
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
    sharing: Sharing<'a>,
    /// Whether there is a texture that threads both write and read.
    pub barriers_order_textures: bool,
    /// Whether a fence orders memory for other workgroups.
    pub has_device_fence: bool,
    has_fence: bool,
}

impl<'a> Usage<'a> {
    pub fn new(shader: &Shader, scratch: &'a Bump) -> Self {
        let body = &shader.body;
        let mut usage = Self {
            roots: Table::new(shader.roots.len(), RootUsage::default(), scratch),
            has_barrier: false,
            has_convergent: false,
            uses_lanes: false,
            sharing: Sharing::none(scratch),
            barriers_order_textures: shader.handles.iter().any(|handle| {
                matches!(handle.role, Role::Texture { kind: TextureKind::Storage(TextureAccess::ReadWrite, _), .. })
            }),
            has_device_fence: false,
            has_fence: false,
        };
        let mut has_full_barrier = false;
        for inst in body.placed().map(|inst| &body[inst]) {
            usage.has_barrier |= is_barrier(inst.op);
            has_full_barrier |= may_order_storage(inst);
            usage.has_fence |= inst.op == Op::Fence;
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
        if has_full_barrier {
            usage.sharing = Sharing::new(shader, usage.has_device_fence, scratch);
        }
        usage
    }

    /// Whether a barrier must order buffers as well as shared memory.
    pub fn orders_storage(&self, barrier: Value) -> bool {
        self.sharing.orders_storage(barrier)
    }

    /// Whether a buffer's accesses must go past the caches that other threads do not see.
    #[cfg(feature = "spirv")]
    pub fn is_coherent(&self, shader: &Shader, root: Root) -> bool {
        let RootUsage { is_read, is_written, is_volatile } = self.roots[shader.base(root)];
        let is_passed_on = is_read && (self.has_fence || self.sharing.publishes(shader, root));
        is_volatile || (is_written && (self.has_device_fence || is_passed_on))
    }
}
