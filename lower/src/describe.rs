//! The part of the reflection that is the same on every target.

use crate::reflection::{
    CoroutineInfo, GlobalInfo, KernelInfo, MemberInfo, OverrideInfo, ParamInfo, ParamRole, Setting, TermInfo,
    VaryingInfo,
};
use crate::{Reflection, Target};
use warpline_ir::{
    Binding, BuiltIn, EntityRef, FuncId, Function, GlobalId, Layout, Linkage, Member, Module, Override, Param, Role,
    Space, Stage, Term, TextureKind, Type, Varying,
};

/// The size and alignment of the bytes that a host passes for a kernel's parameter.
pub(crate) fn param_layout(param: &Param) -> Layout {
    param.by_value.unwrap_or(Layout { size: param.ty.bytes(), align: param.ty.bytes().next_power_of_two() })
}

/// What the source says of a module.
pub fn module(module: &Module) -> Reflection {
    let mut reflection = Reflection::new(Target::Wir);
    reflection.kernels.extend(module.kernels().map(|func| kernel(module, func)));
    reflection.globals = globals(module, |global| Some(module.name(global).into()));
    reflection
}

/// What the source says of a kernel's parameters.
pub fn parameters(module: &Module, kernel: FuncId) -> Vec<ParamInfo> {
    let (params, interface) = (&module[kernel].params, module[kernel].interface.as_deref());
    Vec::from_iter(params.iter().enumerate().map(|(position, param)| {
        let Layout { size, align } = param_layout(param);
        let name = module.get_str(param.name).map_or_else(|| format!("arg{position}"), String::from);
        let ty = if param.by_value.is_some() { "bytes".into() } else { param.ty.to_string() };
        let place = param.role.and_then(Role::place).filter(|_| param.ty.is_ptr());
        let members = interface.iter().flat_map(|it| &it.members).filter(|it| Some(it.binding) == place).map(member);
        let (role, members) = (role(param, &name, params), members.collect());
        ParamInfo { name, ty, size, align, role, members, ..ParamInfo::default() }
    }))
}

fn role(param: &Param, name: &str, params: &[Param]) -> Option<ParamRole> {
    Some(match param.role? {
        Role::Binding(Binding { group, binding, kind, min_size, .. }) => {
            let group = if kind.is_pushed() { 0 } else { group };
            ParamRole::Binding { group, binding, access: kind.name().into(), min_size }
        }
        Role::Texture { group, binding, kind } => {
            let format = if let TextureKind::Storage(_, format) = kind { format } else { None };
            ParamRole::Texture { group, binding, access: kind.name().into(), format: format.map(|it| it.name().into()) }
        }
        Role::Sampler { group, binding, comparison } => ParamRole::Sampler { group, binding, comparison },
        Role::SizeOf { group, binding } => {
            let is_it = |param: &Param| param.role.and_then(Role::place) == Some((group, binding));
            ParamRole::SizeOf { param: params.iter().position(is_it)? as u32 }
        }
        Role::Override(Override { kind, id, by_name, default, derived }) => {
            let (default, term) = (default.map(|bits| kind.number(bits)), derived.map(Term::as_u32));
            ParamRole::Override(OverrideInfo { ty: kind.name().into(), id: id.into(), by_name, default, term })
        }
        Role::Array { bytes, .. } => ParamRole::Array { term: bytes.as_u32() },
        Role::Input(input) => ParamRole::Input(varying(name, param.ty, input)),
        _ => return None,
    })
}

/// A type's name where a host must know the sign of its integers.
fn host_type(ty: Type, signed: bool) -> String {
    match ty.to_string() {
        name if ty.lane() == Type::I1 => name.replacen("i1", "bool", 1),
        name if ty.is_int() && !signed => name.replacen('i', "u", 1),
        name => name,
    }
}

fn member(member: &Member) -> MemberInfo {
    let &Member { ref name, offset, ty, signed, count, stride, .. } = member;
    MemberInfo { name: name.clone(), ty: host_type(ty, signed), offset, count, stride }
}

fn varying(name: &str, ty: Type, varying: Varying) -> VaryingInfo {
    VaryingInfo {
        name: name.into(),
        ty: host_type(ty, varying.signed),
        built_in: varying.built_in.map(|it| it.name().into()),
        location: matches!(varying.built_in, None | Some(BuiltIn::ClipDistance)).then_some(varying.location),
        blend_source: varying.blend_source.map(u32::from),
        interpolation: varying.interpolation.name().into(),
        sampling: varying.sampling.name().into(),
        invariant: varying.invariant,
    }
}

/// The bits of each of a kernel's terms if the host sets no override.
pub(crate) fn default_terms(kernel: &Function) -> Vec<Option<u32>> {
    let Some(interface) = &kernel.interface else { return Vec::new() };
    interface.terms.evaluate(|id, earlier| {
        kernel.params.iter().find_map(|param| match param.role {
            Some(Role::Override(it)) if it.id == id => it.derived.map_or(it.default, |term| earlier[term.index()]),
            _ => None,
        })
    })
}

/// What the source says of a kernel. Its entry point has the source's name until an emitter gives it another.
pub(crate) fn kernel(module: &Module, func: FuncId) -> KernelInfo {
    let (function, metadata) = (&module[func], module[func].kernel.unwrap_or_default());
    let mut info = KernelInfo {
        name: module.name(func).into(),
        entry_point: module.name(func).into(),
        params: parameters(module, func),
        workgroup_size: metadata.workgroup_size.into_iter().flatten().map(Setting::fixed).collect(),
        max_threads: metadata.max_threads,
        subgroup_size: metadata.subgroup_size,
        stage: (metadata.stage != Stage::Compute).then(|| metadata.stage.name().into()),
        ..KernelInfo::default()
    };
    if let Some(interface) = &function.interface {
        let defaults = default_terms(function);
        let setting =
            |term: Term| Setting { value: defaults[term.index()].unwrap_or(0), id: None, term: Some(term.as_u32()) };
        info.workgroup_size.extend(interface.workgroup_size.into_iter().flatten().map(setting));
        info.dynamic_shared_bytes = interface.dynamic_shared_bytes.map(setting);
        info.terms.extend(interface.terms.iter().map(|(_, kind, expression)| TermInfo::new(kind, expression)));
        let outputs = interface.outputs.iter().zip(&function.results);
        info.outputs.extend(outputs.map(|(output, &ty)| varying(&output.name, ty, output.varying)));
    }
    info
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
