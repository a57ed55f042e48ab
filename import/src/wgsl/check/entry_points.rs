//! The inputs, outputs and resources of entry points.

use super::{Checker, require};
use crate::shader::threads::Position::*;
use crate::wgsl::code::{BuiltInValue, Function, GlobalKind, Io};
use crate::wgsl::error::{Outcome, Position, error, fail};
use crate::wgsl::syntax::{Attribute, Numeric};
use crate::wgsl::types::{Length, Member, Scalar, Space, Ty, Types};
use rustc_hash::FxHashMap;
use warpline_ir::{BuiltIn, Interpolation, Stage, TextureAccess, TextureKind};

/// The inputs that a parameter stands for, or the outputs that a result does: itself, or its members.
pub fn fields<'a>(types: &Types<'a>, name: &'a str, ty: Ty, io: Io) -> Vec<Member<'a>> {
    match types.members(ty) {
        Some(members) => members.to_vec(),
        None if ty == Ty::Void => Vec::new(),
        None => vec![Member::new(name, ty, io)],
    }
}

/// A built-in value and its type; for the clip distances, that of each.
fn built_in_value(name: &str) -> Option<(BuiltInValue, Ty)> {
    use BuiltInValue::{GlobalIndex, Thread, Varying, WorkgroupIndex};
    let three = Ty::vector(Scalar::U32, 3);
    Some(match name {
        "local_invocation_id" => (Thread(LocalInvocationId), three),
        "global_invocation_id" => (Thread(GlobalInvocationId), three),
        "workgroup_id" => (Thread(WorkgroupId), three),
        "num_workgroups" => (Thread(NumWorkgroups), three),
        "local_invocation_index" => (Thread(LocalInvocationIndex), Ty::U32),
        "global_invocation_index" => (GlobalIndex, Ty::U32),
        "workgroup_index" => (WorkgroupIndex, Ty::U32),
        "subgroup_id" => (Thread(SubgroupId), Ty::U32),
        "num_subgroups" => (Thread(NumSubgroups), Ty::U32),
        "subgroup_invocation_id" => (Thread(SubgroupInvocationId), Ty::U32),
        "subgroup_size" => (Thread(SubgroupSize), Ty::U32),
        "clip_distances" => (Varying(BuiltIn::ClipDistance), Ty::F32),
        _ => match BuiltIn::from_name(name)? {
            BuiltIn::ClipDistance | BuiltIn::PointSize | BuiltIn::PointCoord => return None,
            value @ BuiltIn::Position => (Varying(value), Ty::vector(Scalar::F32, 4)),
            value @ BuiltIn::FrontFacing => (Varying(value), Ty::BOOL),
            value @ BuiltIn::FragDepth => (Varying(value), Ty::F32),
            value => (Varying(value), Ty::U32),
        },
    })
}

impl Checker<'_, '_> {
    /// Takes the attributes that make something of this type an input or an output.
    pub fn io(&mut self, ty: Ty, at: Position) -> Outcome<Io> {
        let (attributes, extensions) = (&mut self.attributes, self.syntax.extensions);
        let mut io = Io { at, location: attributes.take(Numeric::Location), ..Io::default() };
        if io.location.is_some() {
            io.interpolation =
                attributes.find(|it, _| if let Attribute::Interpolate(how, at) = it { Some((how, at)) } else { None });
            if let Some(source) = attributes.take(Numeric::BlendSource) {
                require(extensions.dual_source_blending, "dual_source_blending", at)?;
                if source > 1 || io.location != Some(0) {
                    fail!(at, "`@blend_src` is 0 or 1, at location 0");
                }
                io.blend_source = Some(source as u8);
            }
            if ty.numbers().is_none_or(|shape| shape.is_matrix() || shape.scalar == Scalar::Bool) {
                fail!(at, "a location holds a number or a vector of numbers, not `{}`", self.name_of(ty));
            }
        } else if let Some(name) =
            attributes.find(|it, _| if let Attribute::BuiltIn(name) = it { Some(name) } else { None })
        {
            let name = &self.syntax.symbols[name];
            let Some((value, mut wanted)) = built_in_value(name) else {
                fail!(at, "there is no built-in value `{name}`")
            };
            match value {
                BuiltInValue::Varying(BuiltIn::Position) => io.is_invariant = attributes.has(Attribute::Invariant),
                BuiltInValue::Varying(BuiltIn::PrimitiveIndex) => require(extensions.primitive_index, name, at)?,
                BuiltInValue::Varying(BuiltIn::ClipDistance) => {
                    require(extensions.clip_distances, name, at)?;
                    let count =
                        if let Length::Fixed(count) = self.shader.types.facts(ty).length { count.min(8) } else { 8 };
                    wanted = self.shader.types.array(wanted, count);
                }
                _ => {}
            }
            if ty != wanted {
                fail!(at, "`{name}` is of type `{}`, not `{}`", self.name_of(wanted), self.name_of(ty));
            }
            io.built_in = Some(value);
        }
        Ok(io)
    }

    pub fn check_entry_point(&self, function: &Function, stage: Stage) -> Outcome {
        let (types, name) = (&self.shader.types, function.name);
        let inputs = Vec::from_iter(function.parameters.iter().flat_map(|it| fields(types, it.name, it.ty, it.io)));
        let outputs = fields(types, "", function.result, function.result_io);
        check_fields(&inputs, stage, false)?;
        check_fields(&outputs, stage, true)?;
        let is_position = |output: &Member| output.io.built_in == Some(BuiltInValue::Varying(BuiltIn::Position));
        if stage == Stage::Vertex && !outputs.iter().any(is_position) {
            fail!(function.at, "the vertex stage `{name}` must return a `@builtin(position)`");
        }
        let sources = Vec::from_iter(outputs.iter().filter(|output| output.io.location.is_some()));
        if let Some(source) = sources.iter().find(|source| source.io.blend_source.is_some())
            && !matches!(sources[..], [one, other] if one.ty == other.ty && one.io.blend_source.and(other.io.blend_source).is_some())
        {
            fail!(source.io.at, "dual-source blending needs two sources of one type, and no other location");
        }
        if let Some(at) = function.unfit_for[stage as usize] {
            return Err(
                error!(at, "a {} stage cannot do this", stage.name()).note(function.at, "this entry point reaches it")
            );
        }
        self.check_resources(function, stage)
    }

    fn check_resources(&self, function: &Function, stage: Stage) -> Outcome {
        let (mut bound, name) = (FxHashMap::default(), function.name);
        for global in function.globals.iter().map(|used| &self.shader.globals[used.0]) {
            let GlobalKind::Variable { memory, binding, .. } = global.kind else { continue };
            let is_written = memory.space == Space::Storage && memory.is_writable
                || matches!(global.ty, Ty::Texture(_, TextureKind::Storage(access, _)) if access != TextureAccess::Read);
            if memory.space == Space::Workgroup && stage != Stage::Compute || is_written && stage == Stage::Vertex {
                let error = error!(global.at, "a {} stage cannot use `{}`", stage.name(), global.name);
                return Err(error.note(function.at, "this entry point uses it"));
            }
            if (binding.is_some() || memory.space == Space::Immediate)
                && let Some(other) = bound.insert(binding, global)
            {
                let what = if binding.is_some() { "on one binding" } else { "both immediates" };
                let error = error!(global.at, "`{name}` uses `{}` and `{}`, which are {what}", other.name, global.name);
                return Err(error.note(other.at, "this is the other"));
            }
        }
        Ok(())
    }
}

fn check_fields(fields: &[Member], stage: Stage, is_output: bool) -> Outcome {
    let side = if is_output { "an output" } else { "an input" };
    let (mut built_ins, mut locations) = (Vec::new(), FxHashMap::default());
    for &Member { io, ty, .. } in fields {
        if !io.is_given() {
            fail!(io.at, "{side} of an entry point needs a `@location` or a `@builtin`");
        }
        let suits = match io.built_in {
            None => stage != Stage::Compute && (io.blend_source.is_none() || stage == Stage::Fragment && is_output),
            Some(BuiltInValue::Varying(value)) => value.suits(stage, is_output),
            Some(BuiltInValue::Thread(SubgroupSize | SubgroupInvocationId)) => stage != Stage::Vertex && !is_output,
            Some(_) => stage == Stage::Compute && !is_output,
        };
        if !suits {
            fail!(io.at, "this cannot be {side} of a {} stage", stage.name());
        }
        let is_repeated = match io.built_in {
            Some(value) => (built_ins.contains(&value), built_ins.push(value)).0,
            None => locations.insert((io.location, io.blend_source), ()).is_some(),
        };
        if is_repeated {
            fail!(io.at, "{side} before this has the same location or built-in value");
        }
        let is_flat = matches!(io.interpolation, Some((Interpolation::Flat | Interpolation::FlatEither, _)));
        if io.location.is_some() && ty.shape().scalar.is_integer() && is_output == (stage == Stage::Vertex) && !is_flat
        {
            fail!(io.at, "an integer that passes between stages needs `@interpolate(flat)`");
        }
    }
    Ok(())
}
