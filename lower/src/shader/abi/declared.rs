//! The bindings and overrides that a shader language declared, which are kept just as they are.

use super::Places;
use super::blocks::make_block;
use super::parameters::{Parameters, UNIFORMS};
use crate::reflection::{AddressInfo, BindingInfo, BindingRole, KernelInfo, OverrideInfo, ParamRole};
use crate::shader::program::{Home, Length, Root, RootData, Shader};
use crate::{Target, TargetOptions};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use warpline_ir::{
    AtomicOp, Binding, BindingKind, Builder, Diagnostic, EntityRef, Flags, Function, Imm, Inst, Op, Role, Type, Value,
};

/// A declared binding is never shared. And a parameter has one binding, so groups that have one in common are one group.
pub fn options_for<'a>(kernel: &Function, options: &'a TargetOptions) -> Cow<'a, TargetOptions> {
    let mut options = Cow::Borrowed(options);
    if !options.shared_bindings.is_empty() && kernel.params.iter().any(|param| param.role.is_some()) {
        options.to_mut().shared_bindings.clear();
    }
    if options.shared_bindings.len() > 1 {
        let groups = &mut options.to_mut().shared_bindings;
        for mut group in std::mem::take(groups) {
            let meets = |other: &mut Vec<u32>| other.iter().any(|param| group.contains(param));
            group.extend(Vec::from_iter(groups.extract_if(.., meets).flatten()));
            groups.push(group);
        }
    }
    options
}

fn is_uniform(kind: BindingKind) -> bool {
    kind == BindingKind::Uniform || kind.is_pushed()
}

/// The element that a root can have in a declared binding, given the one that suits its accesses. A uniform block has
/// only words.
pub fn element_in(binding: Binding, (element, atomic): (Type, bool)) -> Option<(Type, bool)> {
    let lanes = element.lanes().min(binding.granule / element.lane().bytes());
    (!is_uniform(binding.kind)).then(|| (element.lane().with_lanes(lanes).unwrap_or(element.lane()), atomic))
}

/// Puts each declared binding where the source has it, and takes sizes and overrides from the API instead of the
/// uniform block. Pointers must have been resolved.
pub fn keep_declared(
    kernel: &Function,
    parameters: &Parameters,
    shader: &mut Shader,
    info: &mut KernelInfo,
    (places, options): (&Places, &TargetOptions),
) {
    if kernel.params.iter().all(|param| param.role.is_none()) {
        return;
    }
    let (mut roots, mut overrides) = (FxHashMap::default(), FxHashMap::default());
    for (position, param) in kernel.params.iter().enumerate() {
        if let Some(Role::Binding(binding)) = param.role {
            let place = places.of_buffer(binding, roots.len());
            let (root, bound) = bind(binding, place, position, shader, info, options);
            roots.insert((binding.group, binding.binding), (root, bound));
            shader.aliased.extend((!param.noalias).then_some(root));
        }
        // naga writes no function constants, so in MSL an override stays among the uniforms.
        if let Some(Role::Override(constant)) = param.role.filter(|_| options.target != Target::Msl) {
            let (name, home) = (info.params[position].name.clone(), Home::Override(constant));
            let data = RootData { name, home, element: param.ty, atomic: false, length: Length::Fixed(1) };
            overrides.insert(position as u32, shader.roots.push(data));
        }
    }
    let declared = Vec::from_iter(roots.values().map(|&(_, position)| position));
    let mut free = places.first_added(declared.len())..u32::MAX;
    for position in (0..info.bindings.len()).filter(|position| !declared.contains(position)) {
        info.bindings[position].binding = free.next().unwrap_or_default();
    }

    places.bind_handles(shader, info);

    let body = &mut shader.body;
    for value in body.values() {
        let (true, Imm::Element { root: UNIFORMS, .. }) = (body.is_placed(value), body[value].imm) else { continue };
        let read = parameters.fields[body.as_const(body[value].args[0]).unwrap_or_default() as usize];
        let b = &mut Builder::before(body, value);
        let replacement = match kernel.params[read.param as usize].role {
            // The halves of its address: no offset, and its root's tag.
            Some(Role::Binding(Binding { group, binding, .. })) => {
                b.int(Type::I32, if read.offset == 0 { 0 } else { roots[&(group, binding)].1 as i64 + 1 })
            }
            Some(Role::SizeOf { group, binding }) => {
                let root = roots[&(group, binding)].0;
                let count = b.op(Op::ElemCount, Type::I32, &[], element(root, None));
                let bytes = b.shl(count, i64::from(shader.roots[root].element.bytes().trailing_zeros()));
                b.flag(bytes, Flags::NUW)
            }
            _ if let Some(&root) = overrides.get(&read.param) => {
                let first = b.int(Type::I32, 0);
                load(b, read.ty, root, first, None)
            }
            _ => continue,
        };
        body.replace(value, replacement);
    }
    body.resolve_aliases();
}

/// Returns the binding's root, and its position among the kernel's bindings.
fn bind(
    declared: Binding,
    place: Option<(u32, u32)>,
    param: usize,
    shader: &mut Shader,
    info: &mut KernelInfo,
    options: &TargetOptions,
) -> (Root, usize) {
    let position = info.params[param].addresses.first().map_or(info.bindings.len(), |address| address.binding as usize);
    let binding = position as u32;
    // Buffers that the kernel follows are its first roots.
    let mut root = Root::new(position);
    if position == info.bindings.len() {
        let name = info.params[param].name.clone();
        info.bindings.push(BindingInfo::next(info, &name, BindingRole::Buffer));
        info.params[param].addresses.push(AddressInfo { offset: 0, binding, offset_at: None, certain: true });
        let home = Home::Storage { binding, writable: false };
        root = shader.roots.push(RootData { name, home, element: Type::I32, atomic: false, length: Length::Runtime });
    }
    let bound = &mut info.bindings[position];
    (bound.group, bound.binding) = place.unwrap_or_default();
    bound.read_only &= declared.kind != BindingKind::ReadWrite;
    (bound.min_size, bound.stride) = (declared.min_size.into(), 4);
    bound.role = match place {
        None => BindingRole::PushConstants,
        Some(_) if is_uniform(declared.kind) => BindingRole::UniformBuffer,
        Some(_) => BindingRole::Buffer,
    };
    shader.roots[root].home = Home::Storage { binding, writable: !bound.read_only };
    if is_uniform(declared.kind) {
        make_block(shader, root, (binding, declared), place.is_none(), options);
    }
    (root, position)
}

/// The immediate that names a root.
pub fn element(root: Root, lane: Option<u8>) -> Imm {
    Imm::Element { root: root.as_u32(), lane, op: AtomicOp::Exchange }
}

/// Reads an element that nothing writes.
pub fn load(b: &mut Builder, ty: Type, root: Root, index: Value, lane: Option<u8>) -> Value {
    b.inst(Inst::new(Op::ElemLoad, ty, &[index]).with_imm(element(root, lane)).with_flags(Flags::INVARIANT))
}

/// A module has one constant for each number and each name, so all kernels must mean the same by it.
pub fn check_overrides(kernels: &[KernelInfo]) -> Result<(), Diagnostic> {
    let settings = kernels.iter().flat_map(|kernel| kernel.workgroup_size.iter().chain(&kernel.dynamic_shared_bytes));
    let mut by_id = FxHashMap::from_iter(settings.filter_map(|setting| Some((setting.id?, None))));
    let mut by_name = FxHashMap::default();
    // Each kernel numbers its own terms.
    let meaning = |constant: &OverrideInfo| OverrideInfo { term: constant.term.map(|_| 0), ..constant.clone() };
    for param in kernels.iter().flat_map(|kernel| &kernel.params) {
        if let Some(ParamRole::Override(constant)) = &param.role
            && (*by_id.entry(constant.id).or_insert(Some(&param.name)) != Some(&param.name)
                || *by_name.entry(&param.name).or_insert(meaning(constant)) != meaning(constant))
        {
            let error =
                format!("the override `{}` has the name or the id of another constant of the module", param.name);
            return Err(
                Diagnostic::error(error).help("compile the kernels apart, or give it an `@id` and a name of its own")
            );
        }
    }
    Ok(())
}
