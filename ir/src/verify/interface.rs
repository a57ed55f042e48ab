//! The rules for what a shader declares: the roles of its parameters, its outputs and its terms.

use super::{Checked, require};
use crate::{
    Binding, BuiltIn, Channel, Dimension, Expression, Function, Interface, Interpolation, Operator, OverrideKind,
    Param, Role, Space, Stage, Term, Terms, TextureKind, Type, Varying,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most clip distances that any API has.
const MAX_CLIP_DISTANCES: u32 = 8;

pub fn check(function: &Function) -> Checked {
    let is_plain = function.interface.is_none() && function.params.iter().all(|param| param.role.is_none());
    let Some(kernel) = function.kernel else {
        require!(is_plain, "has a binding, an override or a stage's interface, which only kernels can have");
        return Ok(());
    };
    let is_compute = kernel.stage == Stage::Compute;
    require!(
        !is_compute || function.results.is_empty(),
        "is a kernel, so it cannot return a value; store it through a pointer"
    );
    require!(
        function.params.iter().all(|param| param.role.is_some() || !param.ty.is_handle()),
        "has a texture or a sampler with no binding"
    );
    if is_plain && is_compute {
        return Ok(());
    }
    let none = Interface::default();
    let interface = function.interface.as_deref().unwrap_or(&none);
    terms(function, &interface.terms)?;
    roles(function, &interface.terms)?;
    for term in interface.workgroup_size.into_iter().flatten() {
        require!(kernel.workgroup_size.is_none(), "has both a fixed and an open workgroup size");
        size(&interface.terms, term)?;
    }
    interface.dynamic_shared_bytes.map_or(Ok(()), |term| size(&interface.terms, term))?;
    require!(
        is_compute || kernel.workgroup_size.is_none() && interface.workgroup_size.is_none(),
        "is a {} stage, which has no workgroup",
        kernel.stage.name()
    );
    for member in &interface.members {
        require!(member.ty.is_int() || member.ty.is_float(), "has a member of type {}", member.ty);
    }
    require!(interface.outputs.len() == function.results.len(), "does not say where each of its results goes");
    let inputs = function.params.iter().filter_map(|param| match param.role {
        Some(Role::Input(varying)) => Some((varying, param.ty)),
        _ => None,
    });
    varyings(kernel.stage, false, inputs)?;
    let outputs = interface.outputs.iter().map(|output| output.varying);
    let has_position = outputs.clone().any(|it| it.built_in == Some(BuiltIn::Position));
    require!(has_position || kernel.stage != Stage::Vertex, "is a vertex stage, and returns no position");
    varyings(kernel.stage, true, outputs.zip(function.results.iter().copied()))
}

fn roles(function: &Function, terms: &Terms) -> Checked {
    let (mut bindings, mut arguments_ended) = (FxHashSet::default(), false);
    for param in &function.params {
        let takes_argument = param.role.is_none_or(Role::takes_argument);
        require!(!(takes_argument && arguments_ended), "has a size or an override before another kind of parameter");
        arguments_ended = !takes_argument;
        let Some(role) = param.role else { continue };
        require!(param.by_value.is_none(), "has a `by_value` parameter with a role");
        if let Some((group, binding)) = role.place() {
            // A combined image sampler is a texture and a sampler on one binding.
            let is_new = bindings.insert((group, binding, param.ty == Type::SAMPLER));
            require!(is_new, "has binding {binding} of group {group} twice");
        }
        match role {
            Role::Binding(it) => buffer(param, it)?,
            Role::Texture { kind, .. } => texture(param, kind)?,
            Role::Sampler { .. } => require!(param.ty == Type::SAMPLER, "has a sampler of type {}", param.ty),
            Role::SizeOf { group, binding } => {
                require!(param.ty == Type::I32, "has a `size_of` parameter of type {}, not i32", param.ty);
                require!(bindings.contains(&(group, binding, false)), "has the size of a binding that it lacks");
            }
            Role::Override(it) => {
                require!(param.ty == it.kind.ty(), "has an override of type {}, not {}", param.ty, it.kind.ty());
                let is_typed = |term| terms.get(term).is_some_and(|(kind, _)| kind == it.kind);
                require!(it.derived.is_none_or(is_typed), "has an override whose default is no term of its type");
            }
            Role::Array { bytes, zeroed } => {
                require!(!zeroed || param.ty.space() == Some(Space::Shared), "has a `zero` array that is not shared");
                let is_local = matches!(param.ty.space(), Some(Space::Shared | Space::Private));
                require!(is_local, "has an `array` of type {}, not ptr.shared or ptr.private", param.ty);
                size(terms, bytes)?;
            }
            Role::Input(_) => {}
        }
    }
    Ok(())
}

fn buffer(param: &Param, binding: Binding) -> Checked {
    let is_buffer = matches!(param.ty.space(), Some(Space::Generic | Space::Global));
    require!(is_buffer, "has a binding that is not a pointer to a buffer");
    let Binding { granule, min_size, .. } = binding;
    let is_whole = granule.is_power_of_two() && min_size != 0 && min_size.is_multiple_of(granule);
    require!(is_whole, "has a binding whose size is no multiple of its granule, a power of two");
    let is_unplaced = (binding.group, binding.binding) == Binding::PUSHED;
    require!(is_unplaced == binding.kind.is_pushed(), "has push constants with a binding, or a buffer with none");
    Ok(())
}

fn texture(param: &Param, kind: TextureKind) -> Checked {
    let ty = param.ty.as_texture().ok_or_else(|| format!("has a texture of type {}", param.ty))?;
    let (is_plane, is_float) = (ty.dimension == Dimension::D2, ty.channel == Channel::F32);
    let exists = (is_plane || !ty.multisampled) && !(ty.arrayed && ty.dimension == Dimension::D3);
    let fits = match kind {
        TextureKind::Sampled => !ty.storage,
        TextureKind::Depth => !ty.storage && is_float && (is_plane || ty.dimension == Dimension::Cube),
        TextureKind::External => is_float && is_plane && ty.has_levels() && !ty.arrayed,
        TextureKind::Storage(_, format) => {
            ty.storage && !ty.multisampled && format.is_none_or(|format| format.channel() == ty.channel)
        }
    };
    require!(exists && fits, "has a texture whose binding cannot hold a {}", param.ty);
    Ok(())
}

fn varyings(stage: Stage, is_output: bool, varyings: impl Iterator<Item = (Varying, Type)>) -> Checked {
    let (mut seen, side) = (FxHashSet::default(), if is_output { "output" } else { "input" });
    for (varying, ty) in varyings {
        let Varying { built_in, location, blend_source, .. } = varying;
        require!(seen.insert((built_in, location, blend_source)), "has the same {side} twice");
        let is_blended = stage == Stage::Fragment && is_output && built_in.is_none() && location == 0;
        require!(blend_source.is_none_or(|source| source < 2 && is_blended), "has a misplaced blend source");
        if let Some(built_in) = built_in {
            let name = built_in.name();
            require!(built_in.suits(stage, is_output), "is a {} stage, which has no {side} `{name}`", stage.name());
            require!(ty == built_in.ty(), "has a `{name}` of type {ty}, not {}", built_in.ty());
            let count = if built_in == BuiltIn::ClipDistance { MAX_CLIP_DISTANCES } else { 1 };
            require!(location < count, "has a `{name}` with the number {location}");
        } else {
            require!(stage != Stage::Compute, "is a compute stage, which has no {side} at a location");
            require!(matches!(ty.lane(), Type::I32 | Type::F32 | Type::F16), "has an {side} of type {ty}");
            let is_flat = varying.interpolation >= Interpolation::Flat;
            let is_interpolated = stage == Stage::Fragment && !is_output && !is_flat;
            require!(ty.is_float() || !is_interpolated, "has an integer input that is not flat");
        }
    }
    Ok(())
}

fn size(terms: &Terms, term: Term) -> Checked {
    require!(matches!(terms.get(term), Some((OverrideKind::U32, _))), "has a size that is no term of type u32");
    Ok(())
}

fn terms(function: &Function, terms: &Terms) -> Checked {
    let overrides = FxHashMap::from_iter(function.params.iter().filter_map(|param| match param.role {
        Some(Role::Override(it)) => Some((it.id, it)),
        _ => None,
    }));
    for (term, kind, expression) in terms.iter() {
        let number = term.as_u32();
        require!(expression.operands().all(|operand| operand < term), "has term {number} before its operands");
        let kind_of = |operand| terms.get(operand).map_or(kind, |(kind, _)| kind);
        let is_typed = match expression {
            Expression::Number(bits) => kind != OverrideKind::Bool || bits < 2,
            Expression::Override(id) => {
                overrides.get(&id).is_some_and(|it| it.kind == kind && it.derived.is_none_or(|default| default < term))
            }
            Expression::Convert(from) => ![kind, kind_of(from)].contains(&OverrideKind::Bool),
            Expression::Binary(operator, a, b) => {
                let is_shift = matches!(operator, Operator::Shl | Operator::Shr);
                operator.opcode(kind_of(a)).is_some()
                    && kind_of(b) == if is_shift { OverrideKind::U32 } else { kind_of(a) }
                    && kind == if operator.is_comparison() { OverrideKind::Bool } else { kind_of(a) }
            }
            Expression::Select(test, a, b) => [test, a, b].map(kind_of) == [OverrideKind::Bool, kind, kind],
        };
        require!(is_typed, "has term {number}, whose operands do not suit it");
    }
    Ok(())
}
