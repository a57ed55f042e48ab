//! Textures, samplers, derivatives and `discard`.

use super::declarations::{Declarations, Key};
use super::function::Writer;
use crate::shader::names::identifier;
use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op as Spv, StorageClass, Word};
use warpline_ir::{
    Axis, Channel, Dimension, Imm, Level, Op, Precision, Role, TexelFormat, TextureAccess, TextureKind,
    TextureOperation, TextureQuery, TextureType, Type, Value,
};

/// SPIR-V's name for a format, and whether every device has it. It has none for `bgra8unorm`.
fn image_format(format: TexelFormat) -> (ImageFormat, bool) {
    use {ImageFormat as Spv, TexelFormat::*};
    match format {
        Rgba8Unorm => (Spv::Rgba8, true),
        Rgba8Snorm => (Spv::Rgba8Snorm, true),
        Rgba8Uint => (Spv::Rgba8ui, true),
        Rgba8Sint => (Spv::Rgba8i, true),
        Rgba16Uint => (Spv::Rgba16ui, true),
        Rgba16Sint => (Spv::Rgba16i, true),
        Rgba16Float => (Spv::Rgba16f, true),
        R32Uint => (Spv::R32ui, true),
        R32Sint => (Spv::R32i, true),
        R32Float => (Spv::R32f, true),
        Rgba32Uint => (Spv::Rgba32ui, true),
        Rgba32Sint => (Spv::Rgba32i, true),
        Rgba32Float => (Spv::Rgba32f, true),
        R8Unorm => (Spv::R8, false),
        R8Snorm => (Spv::R8Snorm, false),
        R8Uint => (Spv::R8ui, false),
        R8Sint => (Spv::R8i, false),
        Rg8Unorm => (Spv::Rg8, false),
        Rg8Snorm => (Spv::Rg8Snorm, false),
        Rg8Uint => (Spv::Rg8ui, false),
        Rg8Sint => (Spv::Rg8i, false),
        R16Unorm => (Spv::R16, false),
        R16Snorm => (Spv::R16Snorm, false),
        R16Uint => (Spv::R16ui, false),
        R16Sint => (Spv::R16i, false),
        R16Float => (Spv::R16f, false),
        Rg16Unorm => (Spv::Rg16, false),
        Rg16Snorm => (Spv::Rg16Snorm, false),
        Rg16Uint => (Spv::Rg16ui, false),
        Rg16Sint => (Spv::Rg16i, false),
        Rg16Float => (Spv::Rg16f, false),
        Rgba16Unorm => (Spv::Rgba16, false),
        Rgba16Snorm => (Spv::Rgba16Snorm, false),
        Rg32Uint => (Spv::Rg32ui, false),
        Rg32Sint => (Spv::Rg32i, false),
        Rg32Float => (Spv::Rg32f, false),
        Rgb10a2Unorm => (Spv::Rgb10A2, false),
        Rgb10a2Uint => (Spv::Rgb10a2ui, false),
        Rg11b10Ufloat => (Spv::R11fG11fB10f, false),
        _ => (Spv::Unknown, true),
    }
}

impl Declarations {
    fn image(&mut self, texture: TextureType, kind: TextureKind) -> Word {
        let (access, format) =
            if let TextureKind::Storage(access, it) = kind { (Some(access), it) } else { (None, None) };
        let (format, is_common) = format.map_or((ImageFormat::Unknown, true), image_format);
        let has_no_format = |but| format == ImageFormat::Unknown && access.is_some_and(|access| access != but);
        let by_use = |sampled, storage| if texture.storage { storage } else { sampled };
        let is_cubes = texture.dimension == Dimension::Cube && texture.arrayed;
        let needs = [
            (!is_common, Capability::StorageImageExtendedFormats),
            (has_no_format(TextureAccess::Write), Capability::StorageImageReadWithoutFormat),
            (has_no_format(TextureAccess::Read), Capability::StorageImageWriteWithoutFormat),
            (texture.dimension == Dimension::D1, by_use(Capability::Sampled1D, Capability::Image1D)),
            (is_cubes, by_use(Capability::SampledCubeArray, Capability::ImageCubeArray)),
        ];
        needs.into_iter().filter(|&(is_needed, _)| is_needed).for_each(|(_, capability)| self.require(capability));
        let is_depth = kind == TextureKind::Depth;
        self.once(Key::Image(texture, is_depth, format), |this, id| {
            let channel = this.typed(texture.channel.ty(), texture.channel == Channel::I32);
            let dimension = [Dim::Dim1D, Dim::Dim2D, Dim::Dim3D, Dim::DimCube][texture.dimension as usize];
            let [depth, arrayed, samples] = [is_depth, texture.arrayed, texture.multisampled].map(u32::from);
            let used = 1 + u32::from(texture.storage);
            this.builder.type_image_id(Some(id), channel, dimension, depth, arrayed, samples, used, format, None)
        })
    }
}

impl Writer<'_> {
    /// The variable and the type of the texture or the sampler at this position.
    pub fn declare_handle(&mut self, position: usize) -> (Word, Word) {
        let (handle, info) = (&self.kernel.shader.handles[position], &self.info.handles[position]);
        let (ty, access) = match (handle.ty.as_texture(), handle.role) {
            (Some(texture), Role::Texture { kind, .. }) => {
                let access = if let TextureKind::Storage(access, _) = kind { Some(access) } else { None };
                (self.declarations.image(texture, kind), access)
            }
            _ => (
                self.declarations.once(Key::Type(Type::SAMPLER), |this, id| this.builder.type_sampler_id(Some(id))),
                None,
            ),
        };
        let variable = self.declarations.global(StorageClass::UniformConstant, ty, None);
        self.declarations.bind(variable, (info.group, info.binding), &identifier(&info.name));
        if let Some(access) = access {
            let decoration = [Decoration::NonWritable, Decoration::NonReadable, Decoration::Coherent][access as usize];
            self.declarations.builder.decorate(variable, decoration, []);
        }
        self.written.interface.extend(self.declarations.is_recent.then_some(variable));
        (variable, ty)
    }

    /// A handle's value and its type.
    fn load_handle(&mut self, handle: Value) -> Option<(Word, Word)> {
        let (variable, ty) = self.handles[self.kernel.shader.handle(handle)?];
        Some((self.put_typed(Spv::Load, ty, &[variable]), ty))
    }

    fn join(&mut self, lane: Type, lanes: &[Word]) -> Word {
        let ty = self.declarations.vector(lane, lanes.len() as u32);
        if let [one] = *lanes { one } else { self.put_typed(Spv::CompositeConstruct, ty, lanes) }
    }

    fn join_values(&mut self, values: &[Value]) -> Word {
        let lanes = Vec::from_iter(values.iter().map(|&value| self.id(value)));
        self.join(self.body.ty(values[0]), &lanes)
    }

    /// A sample, a gather, a load or a store.
    pub fn texture_operation(&mut self, value: Value) -> Option<Word> {
        let operation = TextureOperation::of(self.body, value)?;
        let (texture, ty) = (self.body.ty(operation.texture).as_texture()?, self.body.ty(value));
        let (mut image, image_type) = self.load_handle(operation.texture)?;
        let mut place = Vec::from_iter(operation.coordinates.iter().map(|&coordinate| self.id(coordinate)));
        place.extend(operation.layer.map(|layer| self.id(layer)));
        if let Some(sampler) = operation.sampler {
            let (sampler, _) = self.load_handle(sampler)?;
            let ty = self.declarations.sampled_image(image_type);
            image = self.put_typed(Spv::SampledImage, ty, &[image, sampler]);
            if let Some(layer) = place.get_mut(texture.coordinates()) {
                *layer = self.compute(Spv::ConvertSToF, Type::F32, &[*layer]);
            }
        }
        let mut words = vec![image, self.join(self.body.ty(operation.coordinates[0]), &place)];
        words.extend(operation.reference.map(|reference| self.id(reference)));

        let (mode, is_signed) = (operation.mode, texture.channel == Channel::I32);
        let is_implicit = matches!(mode.level, Level::Auto | Level::Bias);
        let op = match (operation.op, mode.compare) {
            (Op::TextureStore, _) => {
                let texel = self.join_values(&operation.texel);
                words.push(self.add_sign(texel, texture.texel(), is_signed));
                self.put(Spv::ImageWrite, &words);
                return Some(0);
            }
            (Op::TextureLoad, _) if texture.storage => Spv::ImageRead,
            (Op::TextureLoad, _) => Spv::ImageFetch,
            (Op::TextureGather, true) => Spv::ImageDrefGather,
            (Op::TextureGather, false) => {
                words.push(self.declarations.word(mode.channel.into()));
                Spv::ImageGather
            }
            (_, true) if is_implicit => Spv::ImageSampleDrefImplicitLod,
            (_, true) => Spv::ImageSampleDrefExplicitLod,
            (_, false) if is_implicit => Spv::ImageSampleImplicitLod,
            (_, false) => Spv::ImageSampleExplicitLod,
        };
        self.add_image_operands(&operation, texture, &mut words)?;
        let own = self.declarations.typed(ty, is_signed);
        let result = self.put_typed(op, own, &words);
        Some(self.drop_sign(result, ty, is_signed))
    }

    fn add_image_operands(&mut self, of: &TextureOperation, texture: TextureType, words: &mut Vec<Word>) -> Option<()> {
        let (mut mask, group) = match of.mode.level {
            _ if of.level.is_empty() => (ImageOperands::NONE, 1),
            _ if texture.multisampled => (ImageOperands::SAMPLE, 1),
            Level::Auto | Level::Exact => (ImageOperands::LOD, 1),
            Level::Bias => (ImageOperands::BIAS, 1),
            Level::Gradient => (ImageOperands::GRAD, texture.coordinates()),
            _ => return None,
        };
        let mut operands = Vec::from_iter(of.level.chunks(group).map(|values| self.join_values(values)));
        if of.mode.offset != [0; 3] {
            mask |= ImageOperands::CONST_OFFSET;
            operands.push(self.declarations.signed_constant(&of.mode.offset[..texture.coordinates()]));
        }
        words.extend((!mask.is_empty()).then_some(mask.bits()).into_iter().chain(operands));
        Some(())
    }

    pub fn texture_query(&mut self, value: Value, query: TextureQuery) -> Option<Word> {
        let [texture, level, _] = self.body[value].args;
        let ((image, _), texture) = (self.load_handle(texture)?, self.body.ty(texture).as_texture()?);
        self.declarations.require(Capability::ImageQuery);
        let sizes = TextureQuery::SIZES.iter().filter(|size| size.suits(texture)).count() as u32;
        let lane = match query {
            TextureQuery::Levels => return Some(self.compute(Spv::ImageQueryLevels, Type::I32, &[image])),
            TextureQuery::Samples => return Some(self.compute(Spv::ImageQuerySamples, Type::I32, &[image])),
            TextureQuery::Layers => sizes,
            size => TextureQuery::SIZES.iter().position(|&it| it == size)? as u32,
        };
        let (lanes, level) = (sizes + u32::from(texture.arrayed), self.id(level));
        let ty = self.declarations.vector(Type::I32, lanes);
        let all = match texture.has_levels() {
            true => self.put_typed(Spv::ImageQuerySizeLod, ty, &[image, level]),
            false => self.put_typed(Spv::ImageQuerySize, ty, &[image]),
        };
        Some(if lanes == 1 { all } else { self.compute(Spv::CompositeExtract, Type::I32, &[all, lane]) })
    }

    pub fn derivative(&mut self, value: Value) -> Option<Word> {
        let Imm::Derivative(axis, precision) = self.body[value].imm else { return None };
        let [along_x, along_y] = match precision {
            Precision::Any => [Spv::DPdx, Spv::DPdy],
            Precision::Coarse => [Spv::DPdxCoarse, Spv::DPdyCoarse],
            Precision::Fine => [Spv::DPdxFine, Spv::DPdyFine],
            _ => return None,
        };
        if precision != Precision::Any {
            self.declarations.require(Capability::DerivativeControl);
        }
        let operand = self.id(self.body[value].args[0]);
        Some(self.compute(if axis == Axis::X { along_x } else { along_y }, Type::F32, &[operand]))
    }

    pub fn discard(&mut self) {
        if self.declarations.can_demote {
            self.declarations.require(Capability::DemoteToHelperInvocation);
            return self.put(Spv::DemoteToHelperInvocation, &[]);
        }
        // It ends its block. What follows stays reachable in the graph, so that the structure around it holds.
        let ([kill, rest], always) = ([(); 2].map(|()| self.fresh()), self.declarations.constant(Type::I1, 1));
        self.put(Spv::SelectionMerge, &[rest, 0]);
        self.put(Spv::BranchConditional, &[always, kill, rest]);
        self.put(Spv::Label, &[kill]);
        self.put(Spv::Kill, &[]);
        self.put(Spv::Label, &[rest]);
    }
}
