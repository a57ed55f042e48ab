//! How a host passes a kernel's inputs to a shader, and how the reflection says so.

mod blocks;
mod declared;
mod parameters;
mod places;
mod uniforms;

pub use declared::{check_overrides, element, element_in, keep_declared, load, options_for};
pub use parameters::{Parameters, UNIFORMS, Word};
pub use places::Places;
pub use uniforms::lay_out_uniforms;

use crate::reflection::{BindingInfo, BindingRole, KernelInfo, Setting};
use crate::{TargetOptions, describe};
use warpline_ir::{FuncId, Module};

/// The threads of a workgroup, if neither the source nor the options nor the host say.
const DEFAULT_THREADS: u32 = 64;
/// The bytes of dynamic shared memory, if neither the options nor the host say.
const DEFAULT_DYNAMIC_SHARED_BYTES: u32 = 1024;
/// The specialisation constant for the size of dynamic shared memory. Those below it are the workgroup's dimensions.
const DYNAMIC_SHARED_ID: u32 = 3;

/// What is known of a kernel before its pointers are resolved.
pub fn describe_kernel(module: &Module, func: FuncId, options: &TargetOptions) -> KernelInfo {
    let mut info = describe::kernel(module, func);
    if info.workgroup_size.is_empty() && info.stage.is_none() {
        info.workgroup_size = match options.workgroup_size {
            Some(size) => size.map(Setting::fixed).to_vec(),
            None => {
                let threads = info.max_threads.unwrap_or(DEFAULT_THREADS).min(256);
                (0..).zip([threads, 1, 1]).map(|(id, value)| Setting { value, id: Some(id), term: None }).collect()
            }
        };
    }
    info
}

/// The size of dynamic shared memory for a kernel that has some.
pub fn dynamic_shared_bytes(options: &TargetOptions) -> Setting {
    match options.dynamic_shared_bytes {
        Some(value) => Setting::fixed(value),
        None => Setting { value: DEFAULT_DYNAMIC_SHARED_BYTES, id: Some(DYNAMIC_SHARED_ID), term: None },
    }
}

impl BindingInfo {
    /// The binding that follows those which `kernel` has: read-only, and of no size so far.
    pub(super) fn next(kernel: &KernelInfo, name: &str, role: BindingRole) -> Self {
        let buffers = kernel.bindings.iter().filter(|other| other.role != BindingRole::PushConstants);
        let taken =
            buffers.map(|it| (it.group, it.binding)).chain(kernel.handles.iter().map(|it| (it.group, it.binding)));
        let binding = taken.filter(|&(group, _)| group == 0).map(|(_, it)| it.saturating_add(1)).max().unwrap_or(0);
        Self { name: name.to_owned(), group: 0, binding, role, read_only: true, min_size: 0, stride: 4 }
    }
}
