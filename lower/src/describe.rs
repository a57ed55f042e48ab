//! The part of the reflection that is the same on every target.

use crate::reflection::{CoroutineInfo, GlobalInfo, KernelInfo, OverrideInfo, ParamInfo, ParamRole, Setting};
use warpline_ir::{Binding, FuncId, GlobalId, Layout, Linkage, Module, Override, Param, Role, Space};

/// The size and alignment of the bytes that a host passes for a kernel's parameter.
pub(crate) fn param_layout(param: &Param) -> Layout {
    param.by_value.unwrap_or(Layout { size: param.ty.bytes(), align: param.ty.bytes().next_power_of_two() })
}

/// What the source says of a kernel's parameters.
pub fn parameters(module: &Module, kernel: FuncId) -> Vec<ParamInfo> {
    let params = &module[kernel].params;
    Vec::from_iter(params.iter().enumerate().map(|(position, param)| {
        let Layout { size, align } = param_layout(param);
        let name = module.get_str(param.name).map_or_else(|| format!("arg{position}"), String::from);
        let ty = if param.by_value.is_some() { "bytes".into() } else { param.ty.to_string() };
        ParamInfo { name, ty, size, align, role: param.role.and_then(|it| role(it, params)), ..ParamInfo::default() }
    }))
}

fn role(role: Role, params: &[Param]) -> Option<ParamRole> {
    Some(match role {
        Role::Binding(Binding { group, binding, kind, min_size, .. }) => {
            ParamRole::Binding { group, binding, access: kind.name().into(), min_size }
        }
        Role::SizeOf { group, binding } => {
            let is_it = |param: &Param| matches!(param.role, Some(Role::Binding(it)) if (it.group, it.binding) == (group, binding));
            ParamRole::SizeOf { param: params.iter().position(is_it)? as u32 }
        }
        Role::Override(Override { kind, id, by_name, default, .. }) => {
            let default = default.map(|bits| kind.number(bits));
            ParamRole::Override(OverrideInfo { ty: kind.name().into(), id: id.into(), by_name, default })
        }
        _ => return None,
    })
}

/// What the source says of a kernel. Its entry point has the source's name until an emitter gives it another.
pub(crate) fn kernel(module: &Module, func: FuncId) -> KernelInfo {
    let metadata = module[func].kernel.unwrap_or_default();
    KernelInfo {
        name: module.name(func).into(),
        entry_point: module.name(func).into(),
        params: parameters(module, func),
        workgroup_size: metadata.workgroup_size.iter().flatten().map(|&value| Setting { value, id: None }).collect(),
        max_threads: metadata.max_threads,
        subgroup_size: metadata.subgroup_size,
        ..KernelInfo::default()
    }
}

/// The globals that a host can see. `symbol` gives each one's name in the code, if it has one there.
pub(crate) fn globals(module: &Module, symbol: impl Fn(GlobalId) -> Option<String>) -> Vec<GlobalInfo> {
    let visible = module.globals().iter().filter(|(_, global)| {
        matches!(global.space, Space::Global | Space::Constant)
            && (global.linkage != Linkage::Internal || global.externally_initialized)
    });
    Vec::from_iter(visible.map(|(id, global)| GlobalInfo {
        name: module.name(id).into(),
        symbol: symbol(id),
        space: global.space.name().into(),
        size: global.size,
        externally_initialized: global.externally_initialized,
    }))
}

/// A coroutine with a frame of this size.
pub fn coroutine(name: String, frame_bytes: u32) -> CoroutineInfo {
    CoroutineInfo { name, frame_bytes }
}
