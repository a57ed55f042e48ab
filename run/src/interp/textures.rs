//! The opcodes on textures. A handle is its argument's position.

use super::code::{Code, Reg, Step};
use super::report::{Outcome, fault};
use super::sampling::Lookup;
use super::thread::Turn;
use crate::{Sampler, Texture};
use warpline_ir::{Channel, Dimension, Level, Op, TextureMode, TextureOperation, TextureQuery, Value};

/// What a handle stands for.
#[derive(Clone, Copy)]
pub enum Resource {
    /// With the address of its bytes.
    Texture(Texture, u64),
    Sampler(Sampler),
}

/// A [`TextureOperation`] over registers.
pub struct Operands {
    mode: TextureMode,
    coordinates: Vec<Reg>,
    layer: Option<Reg>,
    reference: Option<Reg>,
    level: Vec<Reg>,
    texel: Vec<Reg>,
}

impl Operands {
    pub fn new(operation: TextureOperation, mut register: impl FnMut(Value) -> Reg) -> Self {
        let TextureOperation { mode, coordinates, layer, reference, level, texel, .. } = operation;
        let [coordinates, level, texel] =
            [coordinates, level, texel].map(|values| values.into_iter().map(&mut register).collect());
        Self { mode, coordinates, layer: layer.map(&mut register), reference: reference.map(register), level, texel }
    }
}

const ADVICE: &str = "compare the coordinates with the texture's size first";

fn out_of_bounds(access: &str, index: [u32; 3], [width, height, depth]: [u32; 3], outcome: &str) -> String {
    format!(
        "{access} of texel {:?}, outside a texture of {width}x{height}x{depth}: {outcome}",
        index.map(u32::cast_signed)
    )
}

impl Turn<'_, '_> {
    fn resource(&self, handle: Reg) -> Option<Resource> {
        self.machine.resources.get(self.thread.get(handle) as usize).copied()
    }

    fn texture(&self, step: &Step) -> Outcome<(Texture, u64)> {
        match self.resource(step.args[0]) {
            Some(Resource::Texture(texture, address)) => Ok((texture, address)),
            _ => fault(format!("`{}` of a texture that no binding holds", step.op)),
        }
    }

    fn word(&self, register: Reg) -> u32 {
        self.thread.get(register) as u32
    }

    /// Up to three floats, and zeros after them.
    fn floats(&self, registers: &[Reg]) -> [f64; 3] {
        std::array::from_fn(|axis| registers.get(axis).map_or(0.0, |&it| f32::from_bits(self.word(it)).into()))
    }

    pub fn query_texture(&self, step: &Step, query: TextureQuery) -> Outcome<u64> {
        let (texture, _) = self.texture(step)?;
        let [width, height, depth] = texture.level_size(self.word(step.args[1]).min(texture.levels - 1));
        Ok(u64::from(match query {
            TextureQuery::Width => width,
            TextureQuery::Height => height,
            TextureQuery::Layers if texture.dimension == Dimension::Cube => depth / 6,
            TextureQuery::Depth | TextureQuery::Layers => depth,
            TextureQuery::Levels => texture.levels,
            TextureQuery::Samples => texture.samples,
            _ => return Err(super::cannot_run(step.op)),
        }))
    }

    /// A sample, a gather, a load or a store.
    pub fn use_texture(&mut self, code: &Code, step: &Step) -> Outcome {
        let operands = &code.textures[step.list.start as usize];
        let texel = match step.op {
            Op::TextureStore => return self.store_texel(step, operands),
            Op::TextureLoad => self.load_texel(step, operands)?,
            _ => self.look_up(step, operands)?,
        };
        let lanes = if step.op == Op::TextureSample && operands.mode.compare { 1 } else { 4 };
        (step.result..).zip(texel).take(lanes).for_each(|(register, bits)| self.thread.set(register, bits.into()));
        Ok(())
    }

    fn look_up(&mut self, step: &Step, operands: &Operands) -> Outcome<[u32; 4]> {
        let (texture, address) = self.texture(step)?;
        let Some(Resource::Sampler(sampler)) = self.resource(step.args[1]) else {
            return fault(format!("`{}` with a sampler that no binding holds", step.op));
        };
        if operands.mode.compare != sampler.compare.is_some() {
            return fault("a comparison needs a comparison sampler, and nothing else takes one");
        }
        if step.op == Op::TextureSample && sampler.is_filtering() && texture.format.channel() != Channel::F32 {
            return fault(format!("a linear filter on a texture of integers, {}", texture.format.name()));
        }
        let (along_x, along_y) = operands.level.split_at(operands.level.len().div_ceil(2));
        let (coordinates, gradients) =
            (self.floats(&operands.coordinates), [self.floats(along_x), self.floats(along_y)]);
        let layer = operands.layer.map_or(0, |layer| self.word(layer) as i32);
        let reference = operands.reference.map(|reference| f32::from_bits(self.word(reference)));
        let Some((object, offset)) = self.machine.memory.find(address) else { return fault("the texture is freed") };
        let (bytes, mode) = (&object.bytes[offset as usize..], operands.mode);
        let lookup = Lookup { texture: &texture, bytes, sampler: &sampler, mode, coordinates, layer, reference };
        match mode.level {
            _ if step.op == Op::TextureGather => Ok(lookup.gather()),
            Level::Exact => Ok(lookup.sample(gradients[0][0])),
            Level::BaseClamped => Ok(lookup.sample(0.0)),
            Level::Gradient => Ok(lookup.sample(lookup.level_of_detail(gradients))),
            _ => fault("only a fragment stage can sample with no level or gradient"),
        }
    }

    /// The column, the row, and the plane or the layer that a load or a store names.
    fn texel_index(&self, operands: &Operands) -> [u32; 3] {
        let [x, y, z] = std::array::from_fn(|axis| operands.coordinates.get(axis).map_or(0, |&it| self.word(it)));
        [x, y, operands.layer.map_or(z, |layer| self.word(layer))]
    }

    fn load_texel(&mut self, step: &Step, operands: &Operands) -> Outcome<[u32; 4]> {
        let (texture, address) = self.texture(step)?;
        // A texture has several levels or several samples, and one operand serves for either.
        let choice = operands.level.first().map_or(0, |&it| self.word(it));
        let (level, sample) = (choice.min(texture.levels - 1), choice.min(texture.samples - 1));
        let (index, size) = (self.texel_index(operands), texture.level_size(level));
        let clamped = std::array::from_fn(|axis| index[axis].min(size[axis] - 1));
        if clamped != index {
            self.warn(|| out_of_bounds("load", index, size, "it is clamped"), ADVICE)?;
        } else if choice != level.max(sample) {
            let what = if texture.samples > 1 { "sample" } else { "level" };
            let message = || format!("the texture has no {what} {}, and the last is loaded", choice as i32);
            self.warn(message, "check it first")?;
        }
        let at = address + texture.texel_offset(level, clamped, sample) as u64;
        self.read_bytes(at, texture.format.bytes() as u64, |bytes| texture.format.decode(bytes))
    }

    fn store_texel(&mut self, step: &Step, operands: &Operands) -> Outcome {
        let (texture, address) = self.texture(step)?;
        let index = self.texel_index(operands);
        if index.iter().zip(texture.size).any(|(&index, extent)| index >= extent) {
            return self.warn(|| out_of_bounds("store", index, texture.size, "a GPU may write another"), ADVICE);
        }
        let mut bytes = [0; 16];
        texture.format.encode(std::array::from_fn(|channel| self.word(operands.texel[channel])), &mut bytes);
        self.write_bytes(address + texture.texel_offset(0, index, 0) as u64, &bytes[..texture.format.bytes()])
    }
}
