//! The part of the reflection that is the same on every target.

use crate::reflection::{GlobalInfo, KernelInfo, ParamInfo, Setting};
use warpline_ir::{FuncId, GlobalId, Layout, Linkage, Module, Param, Space};

/// The size and alignment of the bytes that a host passes for a kernel's parameter.
pub fn param_layout(param: &Param) -> Layout {
    param.by_value.unwrap_or(Layout { size: param.ty.bytes(), align: param.ty.bytes().next_power_of_two() })
}

/// What the source says of a kernel. Its entry point has the source's name until an emitter gives it another.
pub fn kernel(module: &Module, func: FuncId) -> KernelInfo {
    let metadata = module[func].kernel.unwrap_or_default();
    let describe_param = |(position, param): (usize, &Param)| {
        let Layout { size, align } = param_layout(param);
        let name = module.get_str(param.name).map_or_else(|| format!("arg{position}"), String::from);
        let ty = if param.by_value.is_some() { "bytes".into() } else { param.ty.to_string() };
        ParamInfo { name, ty, size, align, ..ParamInfo::default() }
    };
    KernelInfo {
        name: module.name(func).into(),
        entry_point: module.name(func).into(),
        params: module[func].params.iter().enumerate().map(describe_param).collect(),
        workgroup_size: metadata.workgroup_size.iter().flatten().map(|&value| Setting { value, id: None }).collect(),
        max_threads: metadata.max_threads,
        subgroup_size: metadata.subgroup_size,
        ..KernelInfo::default()
    }
}

/// The globals that a host can see. `symbol` gives each one's name in the code, if it has one there.
pub fn globals(module: &Module, symbol: impl Fn(GlobalId) -> Option<String>) -> Vec<GlobalInfo> {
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
