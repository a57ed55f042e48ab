//! Textures, samplers and derivatives.

use super::{Translated, Translator};
use crate::shader::program::Handle;
use crate::wgsl::declarations::AddressSpace;
use crate::wgsl::syntax::{Effect, Expr, Kind, Stmt, Ty};
use crate::wgsl::text::Writer;
use warpline_ir::{
    Axis, Channel, Dimension, Imm, Level, Op, Precision, Role, TextureKind, TextureOperation, TextureQuery,
    TextureType, Type, Value,
};

fn texture_name(texture: TextureType, kind: TextureKind) -> Option<&'static str> {
    use {Dimension::*, TextureKind::*};
    Some(match (kind, texture.dimension, texture.arrayed, texture.multisampled) {
        (External, ..) => "texture_external",
        (Sampled, D1, false, false) => "texture_1d",
        (Sampled, D2, false, false) => "texture_2d",
        (Sampled, D2, true, false) => "texture_2d_array",
        (Sampled, D2, false, true) => "texture_multisampled_2d",
        (Sampled, D3, false, false) => "texture_3d",
        (Sampled, Cube, false, false) => "texture_cube",
        (Sampled, Cube, true, false) => "texture_cube_array",
        (Depth, D2, false, false) => "texture_depth_2d",
        (Depth, D2, true, false) => "texture_depth_2d_array",
        (Depth, D2, false, true) => "texture_depth_multisampled_2d",
        (Depth, Cube, false, false) => "texture_depth_cube",
        (Depth, Cube, true, false) => "texture_depth_cube_array",
        (Storage(_, Some(_)), D1, false, false) => "texture_storage_1d",
        (Storage(_, Some(_)), D2, false, false) => "texture_storage_2d",
        (Storage(_, Some(_)), D2, true, false) => "texture_storage_2d_array",
        (Storage(_, Some(_)), D3, false, false) => "texture_storage_3d",
        _ => return None,
    })
}

fn channel_type(texture: TextureType) -> Ty {
    Ty::new(texture.channel.ty(), texture.channel == Channel::I32)
}

/// `None` if WGSL has no such type.
fn write_type(out: &mut Writer, handle: &Handle) -> Option<()> {
    let Role::Texture { kind, .. } = handle.role else {
        let compares = matches!(handle.role, Role::Sampler { comparison: true, .. });
        out.word(if compares { "sampler_comparison" } else { "sampler" });
        return Some(());
    };
    let texture = handle.ty.as_texture()?;
    out.word(texture_name(texture, kind)?);
    match kind {
        TextureKind::Sampled => _ = out.put("<").ty(channel_type(texture)).put(">"),
        TextureKind::Storage(access, format) => {
            _ = out.put("<").word(format?.name()).put(", ").word(access.name()).put(">")
        }
        _ => {}
    }
    Some(())
}

/// The function for a sample, if WGSL has one. `is_first_level` is about an exact level.
fn sample_function(
    sample: &TextureOperation,
    texture: TextureType,
    is_depth: bool,
    is_first_level: bool,
) -> Option<&'static str> {
    let has_slopes = !is_depth && texture.dimension != Dimension::D1;
    Some(match (sample.mode.level, sample.mode.compare) {
        _ if texture.channel != Channel::F32 || texture.dimension == Dimension::D1 && sample.mode.offset[0] != 0 => {
            return None;
        }
        (Level::Auto, false) => "textureSample",
        (Level::Exact, false) => "textureSampleLevel",
        (Level::Bias, false) if has_slopes => "textureSampleBias",
        (Level::Gradient, false) if has_slopes => "textureSampleGrad",
        (Level::BaseClamped, false) => "textureSampleBaseClampToEdge",
        (Level::Auto, true) if is_depth => "textureSampleCompare",
        (Level::Exact, true) if is_depth && is_first_level => "textureSampleCompareLevel",
        _ => return None,
    })
}

impl Translator<'_, '_> {
    pub(super) fn declare_handle(&mut self, position: usize) {
        let (handle, info) = (&self.kernel.shader.handles[position], &self.info.handles[position]);
        let mut is_known = true;
        let ty = self.module.write(|out| is_known = write_type(out, handle).is_some());
        if !is_known {
            let help = "give a storage texture a format; WGSL has no one-dimensional or multisampled arrays";
            self.refuse(&format!("the texture `{}`, a `{}`", info.name, handle.ty), help);
        }
        let variable = self.module.variable(&info.name, AddressSpace::Handle, Some((info.group, info.binding)), &ty);
        self.handles.push(variable);
    }

    fn handle(&mut self, value: Value) -> Option<(Expr, Role)> {
        let position = self.kernel.shader.handle(value)?;
        Some((
            self.tree.add(Kind::Global(self.handles[position]), Ty::VOID, &[]),
            self.kernel.shader.handles[position].role,
        ))
    }

    fn texture(&mut self, value: Value) -> Option<(Expr, TextureType, TextureKind)> {
        let (name, Role::Texture { kind, .. }) = self.handle(value)? else { return None };
        Some((name, self.body.ty(value).as_texture()?, kind))
    }

    pub(super) fn texture_operation(&mut self, value: Value) -> Option<Translated> {
        let operation = TextureOperation::of(self.body, value)?;
        let (texture, ty, kind) = self.texture(operation.texture)?;
        let (mode, is_depth) = (operation.mode, kind == TextureKind::Depth);
        let mut arguments = Vec::with_capacity(8);
        if operation.op == Op::TextureGather && !is_depth {
            arguments.push(self.word(mode.channel.into()));
        }
        arguments.push(texture);
        if let Some(sampler) = operation.sampler {
            arguments.push(self.handle(sampler)?.0);
        }
        let is_signed =
            operation.coordinates.iter().find_map(|&it| self.values[it]).is_none_or(|it| self.tree[it].ty.is_signed);
        arguments.push(self.join(&operation.coordinates, is_signed));
        arguments.extend(operation.layer.map(|layer| match operation.sampler {
            Some(_) => self.value_as(layer, true),
            None => self.value(layer),
        }));
        arguments.extend(operation.reference.map(|reference| self.value(reference)));
        let (name, effect) = self.texture_function(&operation, (ty, kind), &mut arguments);
        if mode.offset != [0; 3] {
            let lanes = mode.offset[..ty.coordinates()].iter();
            let int = Ty::new(Type::I32, true);
            let lanes = Vec::from_iter(lanes.map(|&texels| self.constant(int, u64::from(texels as u32))));
            arguments.push(self.operation(Kind::Construct, int.with_lanes(lanes.len() as u32), &lanes));
            if mode.offset.iter().any(|texels| !(-8..8).contains(texels)) {
                self.refuse("this offset of a texel", "keep each offset between -8 and 7");
            }
        }

        let (call, texel) = (Kind::Call(name, effect), channel_type(ty).with_lanes(4));
        Some(match operation.op {
            Op::TextureStore => Translated::Statement(Stmt::Evaluate(self.tree.add(call, Ty::VOID, &arguments))),
            Op::TextureSample if mode.compare => Translated::Value(self.tree.add(call, Ty::F32, &arguments)),
            Op::TextureGather if is_depth && mode.channel != 0 => {
                Translated::Name(self.constant(texel, if mode.channel == 3 { 1f32.to_bits().into() } else { 0 }))
            }
            Op::TextureSample | Op::TextureLoad if is_depth => {
                let depth = self.tree.add(call, Ty::F32, &arguments);
                let [zero, one] = [0f32, 1.0].map(|number| self.constant(Ty::F32, number.to_bits().into()));
                let lanes = [self.bind(depth), zero, zero, one];
                Translated::Name(self.operation(Kind::Construct, texel, &lanes))
            }
            _ => Translated::Value(self.tree.add(call, texel, &arguments)),
        })
    }

    /// The function, and the arguments that follow the position.
    fn texture_function(
        &mut self,
        operation: &TextureOperation,
        (ty, kind): (TextureType, TextureKind),
        arguments: &mut Vec<Expr>,
    ) -> (&'static str, Effect) {
        let (mode, is_depth) = (operation.mode, kind == TextureKind::Depth);
        let mut effect = Effect::None;
        let name = match operation.op {
            Op::TextureStore => {
                arguments.push(self.join(&operation.texel, ty.channel == Channel::I32));
                effect = Effect::Memory;
                Some("textureStore")
            }
            Op::TextureLoad => {
                let level = operation.level.first().filter(|_| kind != TextureKind::External);
                arguments.extend(level.map(|&level| self.value(level)));
                Some("textureLoad")
            }
            Op::TextureGather if mode.compare => is_depth.then_some("textureGatherCompare"),
            Op::TextureGather => Some("textureGather"),
            _ => {
                let is_zero = |&level: &Value| self.body.as_const(level) == Some(0);
                let is_first_level = operation.level.iter().all(is_zero);
                let width = if mode.level == Level::Gradient { ty.coordinates() } else { 1 };
                for lanes in operation.level.chunks(width).filter(|_| !mode.compare) {
                    let level = self.join(lanes, false);
                    arguments.push(if is_depth { self.whole_level(level) } else { level });
                }
                if matches!(mode.level, Level::Auto | Level::Bias) {
                    effect = self.needs_neighbours();
                }
                sample_function(operation, ty, is_depth, is_first_level)
            }
        };
        if name.is_none() {
            let help =
                "see which textures each of WGSL's sampling functions takes; a comparison has only the first level";
            self.refuse("this way of sampling such a texture", help);
        }
        (name.unwrap_or_default(), effect)
    }

    /// A depth texture's level is an integer.
    fn whole_level(&mut self, level: Expr) -> Expr {
        let int = Ty::new(Type::I32, true);
        match self.tree.as_literal(level) {
            Some(bits) => self.constant(int, u64::from(f32::from_bits(bits as u32).round() as i32 as u32)),
            None => {
                let nearest = self.call("round", &[level]);
                self.convert(int, nearest)
            }
        }
    }

    pub(super) fn texture_query(&mut self, value: Value, query: TextureQuery) -> Option<Expr> {
        let [texture, level, _] = self.body[value].args;
        let (texture, ty, kind) = self.texture(texture)?;
        let name = match query {
            TextureQuery::Levels if kind == TextureKind::External => return Some(self.word(1)),
            TextureQuery::Layers => "textureNumLayers",
            TextureQuery::Levels => "textureNumLevels",
            TextureQuery::Samples => "textureNumSamples",
            _ => {
                let axis = TextureQuery::SIZES.iter().position(|&size| size == query)?;
                let has_level =
                    ty.has_levels() && kind != TextureKind::External && self.body.as_const(level) != Some(0);
                let arguments = Vec::from_iter([texture].into_iter().chain(has_level.then(|| self.value(level))));
                let lanes = if ty.dimension == Dimension::Cube { 2 } else { ty.coordinates() as u32 };
                let size = Kind::Call("textureDimensions", Effect::None);
                let size = self.tree.add(size, Ty::U32.with_lanes(lanes), &arguments);
                return Some(if lanes == 1 { size } else { self.lane(size, axis as u8) });
            }
        };
        Some(self.tree.add(Kind::Call(name, Effect::None), Ty::U32, &[texture]))
    }

    pub(super) fn derivative(&mut self, value: Value) -> Option<Expr> {
        let Imm::Derivative(axis, precision) = self.body[value].imm else { return None };
        let names = match precision {
            Precision::Coarse => ["dpdxCoarse", "dpdyCoarse"],
            Precision::Fine => ["dpdxFine", "dpdyFine"],
            _ => ["dpdx", "dpdy"],
        };
        let operand = self.value(self.body[value].args[0]);
        let call = Kind::Call(names[usize::from(axis != Axis::X)], self.needs_neighbours());
        Some(self.tree.add(call, self.tree[operand].ty, &[operand]))
    }

    /// The source may have shown that all neighbours take part in a way that the code no longer shows.
    fn needs_neighbours(&mut self) -> Effect {
        if self.kernel.stmts.len() > 1 {
            self.module.directives.insert("diagnostic(off, derivative_uniformity);");
        }
        Effect::Convergent
    }
}
