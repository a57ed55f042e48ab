//! Calls of the built-in functions that take a texture.

use super::{Checker, Operand, Operands};
use crate::wgsl::code::{Builtin, Op};
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::syntax::Call;
use crate::wgsl::types::{Scalar, Ty};
use smallvec::SmallVec;
use warpline_ir::{Channel, Dimension, Level, TextureAccess, TextureKind, TextureMode, TextureQuery, TextureType};

#[derive(Clone, Copy, PartialEq)]
pub enum TextureFunction {
    Sample(Level),
    Compare(Level),
    GatherChannel,
    GatherCompare,
    Load,
    Store,
    Query(TextureQuery),
}

use TextureFunction::*;

/// Stands for `i32` or `u32`, as the argument has it.
const INTEGER: Scalar = Scalar::AbstractInt;

impl TextureFunction {
    fn takes(self, texture: TextureType, kind: TextureKind) -> bool {
        let (is_depth, is_row) = (kind == TextureKind::Depth, texture.dimension == Dimension::D1);
        let is_sampled = texture.has_levels() && kind != TextureKind::External;
        let is_filtered = is_sampled && texture.channel == Channel::F32;
        match (self, kind) {
            (Sample(Level::BaseClamped), _) => !is_depth && texture == TextureType::new(Dimension::D2, Channel::F32),
            (Sample(Level::Auto | Level::Exact), _) => is_filtered,
            (Sample(_), _) => is_filtered && !is_depth && !is_row,
            (Compare(_) | GatherCompare, _) => is_sampled && is_depth,
            (GatherChannel, _) => is_sampled && matches!(texture.dimension, Dimension::D2 | Dimension::Cube),
            (Load, TextureKind::Storage(access, _)) => access != TextureAccess::Write,
            (Load, _) => texture.dimension != Dimension::Cube,
            (Store, _) => matches!(kind, TextureKind::Storage(TextureAccess::Write | TextureAccess::ReadWrite, _)),
            (Query(TextureQuery::Levels), _) => is_sampled,
            (Query(query), _) => query.suits(texture),
        }
    }

    fn samples(self) -> bool {
        !matches!(self, Load | Store | Query(_))
    }

    /// The types of the arguments that follow the texture, less an offset.
    fn parameters(self, texture: TextureType, kind: TextureKind) -> SmallVec<[Ty; 8]> {
        let (axes, mut parameters) = (texture.coordinates() as u8, SmallVec::new());
        let compares = matches!(self, Compare(_) | GatherCompare);
        if self.samples() {
            parameters.extend([Ty::Sampler { comparison: compares }, Ty::vector(Scalar::F32, axes)]);
        } else if matches!(self, Load | Store) {
            parameters.push(Ty::vector(INTEGER, axes));
        }
        if texture.arrayed && !parameters.is_empty() {
            parameters.push(INTEGER.into());
        }
        match self {
            Sample(Level::Exact) if kind == TextureKind::Depth => parameters.push(INTEGER.into()),
            Sample(Level::Bias | Level::Exact) | Compare(_) | GatherCompare => parameters.push(Ty::F32),
            Sample(Level::Gradient) => parameters.extend([Ty::vector(Scalar::F32, axes); 2]),
            Load if !texture.storage && kind != TextureKind::External => parameters.push(INTEGER.into()),
            Store => parameters.push(texel(texture)),
            _ => {}
        }
        parameters
    }

    /// The type of the last argument that a call may leave out: an offset, or the level whose size is asked.
    fn optional(self, texture: TextureType, kind: TextureKind) -> Option<Ty> {
        let has_offset =
            matches!(texture.dimension, Dimension::D2 | Dimension::D3) && self != Sample(Level::BaseClamped);
        match self {
            Query(TextureQuery::Width) if texture.has_levels() && kind != TextureKind::External => Some(INTEGER.into()),
            _ => (self.samples() && has_offset).then_some(Ty::vector(Scalar::I32, texture.coordinates() as u8)),
        }
    }
}

fn texel(texture: TextureType) -> Ty {
    let scalar = match texture.channel {
        Channel::I32 => Scalar::I32,
        Channel::U32 => Scalar::U32,
        _ => Scalar::F32,
    };
    Ty::vector(scalar, 4)
}

impl Checker<'_, '_> {
    /// `None` if the function does not take these arguments.
    pub fn call_on_texture(
        &mut self,
        function: TextureFunction,
        arguments: &mut Operands,
        call: Call,
        at: Position,
    ) -> Outcome<Option<Operand>> {
        let names_channel = function == GatherChannel && arguments.first().is_some_and(|first| !first.ty.is_handle());
        let channel = names_channel.then(|| arguments.remove(0));
        let Some(Ty::Texture(texture, kind)) = arguments.first().map(|first| first.ty) else { return Ok(None) };
        let (mut parameters, is_depth) = (function.parameters(texture, kind), kind == TextureKind::Depth);
        let has_optional = arguments.len() > parameters.len() + 1;
        parameters.extend(function.optional(texture, kind).filter(|_| has_optional));
        if !function.takes(texture, kind)
            || arguments.len() != parameters.len() + 1
            || function == GatherChannel && names_channel == is_depth
        {
            return Ok(None);
        }
        for (argument, mut ty) in arguments[1..].iter_mut().zip(parameters) {
            if ty.shape().scalar == INTEGER {
                ty = ty.shape().of(if argument.ty.shape().scalar == Scalar::U32 { Scalar::U32 } else { Scalar::I32 });
            }
            if !self.shader.types.converts(argument.ty, ty) {
                return Ok(None);
            }
            *argument = self.coerce(*argument, ty)?;
        }

        let mut mode =
            TextureMode { compare: matches!(function, Compare(_) | GatherCompare), ..TextureMode::default() };
        if let Some(channel) = channel {
            let channel = self.concrete_integer(channel)?;
            let Some(number @ 0..4) = self.integer(channel, 0) else {
                fail!(channel.at, "the channel must be a constant from 0 to 3")
            };
            mode.channel = number as u8;
        }
        if has_optional
            && function.samples()
            && let Some(offset) = arguments.pop()
        {
            for (axis, texels) in mode.offset[..texture.coordinates()].iter_mut().enumerate() {
                let Some(number @ -8..8) = self.integer(offset, axis) else {
                    fail!(offset.at, "an offset must be a constant from -8 to 7")
                };
                *texels = number as i8;
            }
        }
        // The IR always has a level, and samples at one that is a float.
        match function {
            Compare(Level::Exact) => arguments.push(self.number(Scalar::F32, 0, at)),
            Load if kind == TextureKind::External => arguments.push(self.number(Scalar::I32, 0, at)),
            Query(_) if !has_optional => arguments.push(self.number(Scalar::I32, 0, at)),
            Sample(Level::Exact) if is_depth && let Some(level) = arguments.last_mut() => {
                *level = self.compute(Op::Convert, Ty::F32, &[*level], at)?;
            }
            Sample(Level::Auto | Level::Bias) | Compare(Level::Auto) => self.take_derivative(call, at),
            _ => {}
        }
        let read = if is_depth { Ty::F32 } else { texel(texture) };
        let (op, ty) = match function {
            Sample(level) | Compare(level) => {
                (Op::Texture(warpline_ir::Op::TextureSample, TextureMode { level, ..mode }), read)
            }
            GatherChannel | GatherCompare => (Op::Texture(warpline_ir::Op::TextureGather, mode), texel(texture)),
            Load => (Op::Texture(warpline_ir::Op::TextureLoad, mode), read),
            Store => (Op::Texture(warpline_ir::Op::TextureStore, mode), Ty::Void),
            Query(query) => {
                let axes = TextureQuery::SIZES.iter().filter(|size| size.suits(texture)).count();
                (
                    Op::Builtin(Builtin::Query(query)),
                    Ty::vector(Scalar::U32, if query == TextureQuery::Width { axes as u8 } else { 1 }),
                )
            }
        };
        Ok(Some(self.emit(op, ty, arguments, at)))
    }
}
