//! Textures, samplers and derivatives.

use super::function::{Builder, Expr, Translated};
use naga::{
    DerivativeAxis, DerivativeControl, Expression, ImageClass, ImageDimension, ImageQuery, Literal, ResourceBinding,
    SampleLevel, ScalarKind, Statement, StorageAccess, StorageFormat, SwizzleComponent, TypeInner,
};
use warpline_ir::{
    Axis, Channel, Imm, Level, Op, Precision, Role, TextureAccess, TextureKind, TextureOperation, TextureQuery,
    TextureType, Type, Value,
};

/// MSL counts buffers, textures and samplers apart. These groups tell them apart in naga's module; buffers have 0.
pub const TEXTURES: u32 = 1;
pub const SAMPLERS: u32 = 2;

/// MSL's types name no format, so any with the same channels will do.
fn image_class(texture: TextureType, kind: TextureKind) -> ImageClass {
    let (channel, multi) = (texture.channel as usize, texture.multisampled);
    match kind {
        TextureKind::Depth => ImageClass::Depth { multi },
        TextureKind::Storage(access, _) => {
            let format = [StorageFormat::R32Float, StorageFormat::R32Sint, StorageFormat::R32Uint][channel];
            let mut allowed = StorageAccess::empty();
            allowed.set(StorageAccess::LOAD, access != TextureAccess::Write);
            allowed.set(StorageAccess::STORE, access != TextureAccess::Read);
            ImageClass::Storage { format, access: allowed }
        }
        _ => ImageClass::Sampled { kind: [ScalarKind::Float, ScalarKind::Sint, ScalarKind::Uint][channel], multi },
    }
}

impl Builder<'_> {
    /// The variable of the texture or the sampler at this position.
    pub fn declare_handle(&mut self, position: usize) -> Expr {
        let (handle, binding) = (&self.kernel.shader.handles[position], self.info.handles[position].binding);
        let (inner, group) = match (handle.ty.as_texture(), handle.role) {
            (Some(texture), Role::Texture { kind, .. }) => {
                use ImageDimension::*;
                let (dim, class) = ([D1, D2, D3, Cube][texture.dimension as usize], image_class(texture, kind));
                (TypeInner::Image { dim, arrayed: texture.arrayed, class }, TEXTURES)
            }
            (_, role) => {
                (TypeInner::Sampler { comparison: matches!(role, Role::Sampler { comparison: true, .. }) }, SAMPLERS)
            }
        };
        let (ty, place) =
            (self.emitter.add_type(inner), (naga::AddressSpace::Handle, ResourceBinding { group, binding }));
        let variable = self.emitter.buffer_variable(&handle.name, ty, place, false);
        self.add(Expression::GlobalVariable(variable))
    }

    fn handle(&self, value: Value) -> Option<(Expr, Role)> {
        let position = self.kernel.shader.handle(value)?;
        Some((self.handles[position], self.kernel.shader.handles[position].role))
    }

    fn join(&mut self, lane: Type, components: Vec<Expr>, is_signed: bool) -> Expr {
        let ty = self.typed(lane.with_lanes(components.len() as u32).unwrap_or(lane), is_signed);
        if let [one] = components[..] { one } else { self.add(Expression::Compose { ty, components }) }
    }

    fn join_values(&mut self, values: &[Value]) -> Expr {
        let components = values.iter().map(|&value| self.value(value)).collect();
        self.join(self.body.ty(values[0]), components, false)
    }

    /// A sample, a gather, a load or a store.
    pub fn texture_operation(&mut self, value: Value) -> Option<Translated> {
        let operation = TextureOperation::of(self.body, value)?;
        let (texture, (image, role)) = (self.body.ty(operation.texture).as_texture()?, self.handle(operation.texture)?);
        let (coordinate, is_signed) = (self.join_values(&operation.coordinates), texture.channel == Channel::I32);
        let array_index = operation.layer.map(|layer| self.value(layer));
        let is_depth = matches!(role, Role::Texture { kind: TextureKind::Depth, .. });
        self.emitter.exceeds_wgsl |= operation.sampler.is_some();
        let expression = match operation.op {
            Op::TextureStore => {
                let texel = self.join_values(&operation.texel);
                let value = if is_signed { self.with_sign(texel, Type::I32, true) } else { texel };
                self.push(Statement::ImageStore { image, coordinate, array_index, value });
                return Some(Translated::Statement);
            }
            Op::TextureLoad => {
                let detail = operation.level.first().map(|&level| self.value(level));
                let (sample, level) = if texture.multisampled { (detail, None) } else { (None, detail) };
                Expression::ImageLoad { image, coordinate, array_index, sample, level }
            }
            op => Expression::ImageSample {
                image,
                sampler: self.handle(operation.sampler?)?.0,
                gather: (op == Op::TextureGather).then(|| SwizzleComponent::XYZW[usize::from(operation.mode.channel)]),
                coordinate,
                array_index,
                offset: self.offset(&operation.mode.offset[..texture.coordinates()]),
                level: self.sample_level(&operation)?,
                depth_ref: operation.reference.map(|reference| self.value(reference)),
                clamp_to_edge: false,
            },
        };
        let result = self.add(expression);
        let result = self.name(result, "texel");
        Some(Translated::Value(if is_signed {
            self.with_sign(result, Type::I32, false)
        } else if is_depth && operation.op != Op::TextureGather && !operation.mode.compare {
            let [zero, one] = [0.0, 1.0].map(|number| self.add(Expression::Literal(Literal::F32(number))));
            self.join(Type::F32, vec![result, zero, zero, one], false)
        } else {
            result
        }))
    }

    fn offset(&mut self, texels: &[i8]) -> Option<Expr> {
        texels.iter().find(|&&texels| texels != 0)?;
        let components = texels.iter().map(|&it| self.add(Expression::Literal(Literal::I32(it.into())))).collect();
        Some(self.join(Type::I32, components, true))
    }

    fn sample_level(&mut self, sample: &TextureOperation) -> Option<SampleLevel> {
        let (x, y) = sample.level.split_at(sample.level.len() / 2);
        Some(match sample.mode.level {
            _ if sample.op == Op::TextureGather => SampleLevel::Zero,
            Level::Auto => SampleLevel::Auto,
            Level::Bias => SampleLevel::Bias(self.join_values(y)),
            // naga would write no level at all for `SampleLevel::Zero`.
            Level::Exact => SampleLevel::Exact(self.join_values(y)),
            Level::Gradient => SampleLevel::Gradient { x: self.join_values(x), y: self.join_values(y) },
            _ => return None,
        })
    }

    pub fn texture_query(&mut self, value: Value, query: TextureQuery) -> Option<Expr> {
        let [texture, level, _] = self.body[value].args;
        let ((image, _), texture) = (self.handle(texture)?, self.body.ty(texture).as_texture()?);
        let axis = TextureQuery::SIZES.iter().position(|&size| size == query);
        let query = match query {
            TextureQuery::Layers => ImageQuery::NumLayers,
            TextureQuery::Levels => ImageQuery::NumLevels,
            TextureQuery::Samples => ImageQuery::NumSamples,
            _ => ImageQuery::Size { level: texture.has_levels().then(|| self.value(level)) },
        };
        let base = self.add(Expression::ImageQuery { image, query });
        let lane = axis.filter(|_| texture.coordinates() > 1);
        Some(lane.map_or(base, |index| self.add(Expression::AccessIndex { base, index: index as u32 })))
    }

    pub fn derivative(&mut self, value: Value) -> Option<Expr> {
        let Imm::Derivative(axis, precision) = self.body[value].imm else { return None };
        let ctrl = match precision {
            Precision::Coarse => DerivativeControl::Coarse,
            Precision::Fine => DerivativeControl::Fine,
            _ => DerivativeControl::None,
        };
        let axis = if axis == Axis::X { DerivativeAxis::X } else { DerivativeAxis::Y };
        let expr = self.value(self.body[value].args[0]);
        let change = self.add(Expression::Derivative { axis, ctrl, expr });
        // Without a name it would be written where it is used, perhaps where the neighbours are not.
        Some(self.name(change, "change"))
    }
}
