//! Textures, and the derivatives that choose their levels.

use super::operands::{Class, mismatch};
use super::{Operation, Translator, Val};
use crate::shader::{Lanes, Outcome};
use crate::spirv::binary::{Id, take};
use crate::spirv::errors::unsupported;
use spirv::{ImageOperands, Op as Spv};
use warpline_ir::{
    Axis, Dimension, Imm, Level, Op, Precision, TextureOperation, TextureQuery, TextureType, Type, Value,
};

impl Translator<'_, '_> {
    /// The texture of an image or a sampled image, and the sampler of the latter.
    fn image(&mut self, id: Id) -> Outcome<(Value, TextureType, Option<Value>)> {
        if let (_, Val::Lanes(lanes)) = self.value(id)?
            && let Some(ty) = lanes.first().and_then(|&texture| self.b.ty(texture).as_texture())
        {
            return Ok((lanes[0], ty, lanes.get(1).copied()));
        }
        Err(self.reader.ids.is_not(id, "an image"))
    }

    pub(super) fn handles(&mut self, it: Operation) -> Outcome<Lanes> {
        let ([image], rest) = take(it.operands)?;
        let mut lanes: Lanes = smallvec::smallvec![self.image(image)?.0];
        if it.op == Spv::SampledImage
            && let (_, Val::Lanes(sampler)) = self.value(take::<1>(rest)?.0[0])?
        {
            lanes.extend(sampler);
        }
        Ok(lanes)
    }

    /// The first `count` lanes of an operand, as `f32` or as `i32`.
    fn coordinates(&mut self, id: Id, ty: Type, count: usize) -> Outcome<Lanes> {
        let (_, lanes) = self.numbers(id, if ty.is_float() { Class::Float } else { Class::Int })?;
        let convert = |&lane: &Value| {
            if ty.is_float() { self.b.convert(Op::FConvert, ty, lane) } else { self.b.resize_signed(ty, lane) }
        };
        Ok(lanes.get(..count).ok_or_else(|| mismatch(id))?.iter().map(convert).collect())
    }

    pub(super) fn sample(&mut self, it: Operation) -> Outcome<Lanes> {
        use Spv::*;
        let ([image, position], mut rest) = take(it.operands)?;
        let (texture, ty, sampler) = self.image(image)?;
        let has_both = matches!(it.op, ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod);
        let is_projected = has_both || matches!(it.op, ImageSampleProjImplicitLod | ImageSampleProjExplicitLod);
        let compares =
            has_both || matches!(it.op, ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather);
        let op = if matches!(it.op, ImageGather | ImageDrefGather) { Op::TextureGather } else { Op::TextureSample };

        let count = ty.coordinates();
        let given = self.coordinates(position, Type::F32, count + usize::from(ty.arrayed || is_projected))?;
        let mut operation = TextureOperation::new(op, texture, &given[..count]);
        (operation.sampler, operation.mode.compare) = (Some(sampler.ok_or_else(|| mismatch(image))?), compares);
        if compares || it.op == ImageGather {
            let extra;
            ([extra], rest) = take(rest)?;
            match compares {
                true => operation.reference = Some(self.coordinates(extra, Type::F32, 1)?[0]),
                false => operation.mode.channel = self.reader.literal(extra)?.min(3) as u8,
            }
        }
        if ty.arrayed {
            let nearest = self.b.unary(Op::RoundEven, given[count]);
            let layer = self.b.binary(Op::FMax, nearest, 0.0);
            operation.layer = Some(self.b.convert(Op::FloatToSIntSat, Type::I32, layer));
        } else if is_projected {
            operation
                .coordinates
                .iter_mut()
                .chain(&mut operation.reference)
                .for_each(|it| *it = self.b.fdiv(*it, given[count]));
        }
        self.image_operands(&mut operation, ty, rest)?;
        self.texel(it, &operation)
    }

    /// A load or a store at a position, so far with no other operand.
    fn texel_access(&mut self, op: Op, [image, position]: [Id; 2]) -> Outcome<(TextureOperation, TextureType)> {
        let (texture, ty, _) = self.image(image)?;
        let given = self.coordinates(position, Type::I32, ty.coordinates() + usize::from(ty.arrayed))?;
        let mut operation = TextureOperation::new(op, texture, &given[..ty.coordinates()]);
        operation.layer = given.get(ty.coordinates()).copied();
        operation.level.extend((!ty.storage).then(|| self.b.int(Type::I32, 0)));
        Ok((operation, ty))
    }

    pub(super) fn read_texel(&mut self, it: Operation) -> Outcome<Lanes> {
        let (place, rest) = take(it.operands)?;
        let (mut operation, ty) = self.texel_access(Op::TextureLoad, place)?;
        self.image_operands(&mut operation, ty, rest)?;
        self.texel(it, &operation)
    }

    pub(super) fn write_texel(&mut self, operands: &[u32]) -> Outcome {
        let ([image, position, texel], rest) = take(operands)?;
        let (mut operation, ty) = self.texel_access(Op::TextureStore, [image, position])?;
        let (count, channel) = (self.numbers(texel, Class::Any)?.0.count().min(4), ty.channel.ty());
        operation.texel.extend(self.coordinates(texel, channel, count)?);
        operation.texel.resize(4, self.b.constant(channel, 0));
        self.image_operands(&mut operation, ty, rest)?;
        operation.build(&mut self.b);
        Ok(())
    }

    /// Inserts an operation, and returns as many channels as the instruction wants.
    fn texel(&mut self, it: Operation, operation: &TextureOperation) -> Outcome<Lanes> {
        let (count, texel) = (self.result(it, Class::Any)?.count().min(4), operation.build(&mut self.b));
        let is_vector = self.b.ty(texel).is_vector();
        Ok((0..count as u32).map(|channel| if is_vector { self.b.extract(texel, channel) } else { texel }).collect())
    }

    fn image_operands(&mut self, operation: &mut TextureOperation, ty: TextureType, operands: &[u32]) -> Outcome {
        let Some((&mask, mut rest)) = operands.split_first() else { return Ok(()) };
        let mut next = || take(rest).map(|([id], others)| (rest = others, id).1);
        let (is_sample, count) = (operation.op == Op::TextureSample, ty.coordinates());
        for operand in ImageOperands::from_bits_retain(mask).iter() {
            match operand {
                ImageOperands::BIAS | ImageOperands::LOD if is_sample => {
                    operation.mode.level = if operand == ImageOperands::BIAS { Level::Bias } else { Level::Exact };
                    operation.level = self.coordinates(next()?, Type::F32, 1)?.into_vec();
                }
                ImageOperands::GRAD if is_sample => {
                    operation.mode.level = Level::Gradient;
                    operation.level =
                        [self.coordinates(next()?, Type::F32, count)?, self.coordinates(next()?, Type::F32, count)?]
                            .concat();
                }
                ImageOperands::LOD | ImageOperands::SAMPLE if operation.op == Op::TextureLoad && !ty.storage => {
                    operation.level = self.coordinates(next()?, Type::I32, 1)?.into_vec();
                }
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET if operation.sampler.is_none() => {
                    let offsets = self.coordinates(next()?, Type::I32, count)?;
                    operation
                        .coordinates
                        .iter_mut()
                        .zip(offsets)
                        .for_each(|(it, offset)| *it = self.b.add(*it, offset));
                }
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => {
                    for (texels, offset) in
                        operation.mode.offset.iter_mut().zip(self.coordinates(next()?, Type::I32, count)?)
                    {
                        let known = self.b.as_int(offset).and_then(|offset| offset.try_into().ok());
                        *texels = known.ok_or_else(|| unsupported("a texel offset that is not a small constant"))?;
                    }
                }
                // The IR's barriers and fences order textures as they do buffers.
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => _ = next()?,
                ImageOperands::NON_PRIVATE_TEXEL | ImageOperands::NONTEMPORAL => {}
                ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND => {}
                _ => {
                    let name = operand.iter_names().next().map_or("that is unknown", |(name, _)| name);
                    return Err(unsupported(format_args!("the image operand {name} here")));
                }
            }
        }
        Ok(())
    }

    pub(super) fn query(&mut self, it: Operation) -> Outcome<Lanes> {
        let ([image], rest) = take(it.operands)?;
        let ((texture, ty, _), to) = (self.image(image)?, self.result(it, Class::Int)?.lane);
        let level =
            if it.op == Spv::ImageQuerySizeLod { self.word(take::<1>(rest)?.0[0])? } else { self.b.int(Type::I32, 0) };
        let sides = if ty.dimension == Dimension::Cube { 2 } else { ty.coordinates() };
        let queries = match it.op {
            Spv::ImageQueryLevels => vec![TextureQuery::Levels],
            Spv::ImageQuerySamples => vec![TextureQuery::Samples],
            _ => {
                TextureQuery::SIZES.into_iter().take(sides).chain(ty.arrayed.then_some(TextureQuery::Layers)).collect()
            }
        };
        Ok(Lanes::from_iter(queries.into_iter().map(|query| {
            let answer = self.b.op(Op::TextureQuery, Type::I32, &[texture, level], Imm::Query(query));
            self.b.resize_unsigned(to, answer)
        })))
    }

    pub(super) fn derivative(&mut self, it: Operation) -> Outcome<Lanes> {
        let precision = match it.op {
            Spv::DPdxFine | Spv::DPdyFine | Spv::FwidthFine => Precision::Fine,
            Spv::DPdxCoarse | Spv::DPdyCoarse | Spv::FwidthCoarse => Precision::Coarse,
            _ => Precision::Any,
        };
        self.each(it, Class::Float, |b, [x]| {
            let (ty, wide) = (b.ty(x), b.convert(Op::FConvert, Type::F32, x));
            let mut along = |axis| b.op(Op::Derivative, Type::F32, &[wide], Imm::Derivative(axis, precision));
            let change = match it.op {
                Spv::DPdx | Spv::DPdxFine | Spv::DPdxCoarse => along(Axis::X),
                Spv::DPdy | Spv::DPdyFine | Spv::DPdyCoarse => along(Axis::Y),
                _ => {
                    let [across, down] = [along(Axis::X), along(Axis::Y)].map(|it| b.unary(Op::FAbs, it));
                    b.fadd(across, down)
                }
            };
            b.convert(Op::FConvert, ty, change)
        })
    }
}
