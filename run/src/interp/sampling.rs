//! Samples and gathers, by the rules that WebGPU takes from Vulkan's "Image Operations". Weights are exact here, where a
//! GPU may keep only a few bits of them.

use crate::{AddressMode, Comparison, Filter, Sampler, Texture, TextureFormat};
use warpline_ir::{Channel, Dimension, Level, TextureMode};

/// A coordinate is cut to this many texels, where an `f32` has long lost its fraction.
const FAR: f64 = (1u64 << 40) as f64;

/// For each face of a cube, the axis and the sign that give its s, its t and its outward direction.
const FACES: [[(usize, i8); 3]; 6] = [
    [(2, -1), (1, -1), (0, 1)],
    [(2, 1), (1, -1), (0, -1)],
    [(0, 1), (2, 1), (1, 1)],
    [(0, 1), (2, -1), (1, -1)],
    [(0, 1), (1, -1), (2, 1)],
    [(0, -1), (1, -1), (2, -1)],
];

/// The face that a direction points at. In a tie z wins over y, and y over x.
fn face_of(direction: [f64; 3]) -> usize {
    let [x, y, z] = direction.map(f64::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    2 * axis + usize::from(direction[axis] < 0.0)
}

fn in_face(face: usize, vector: [f64; 3]) -> [f64; 3] {
    FACES[face].map(|(axis, sign)| vector[axis] * f64::from(sign))
}

/// The face, the column and the row of a texel that lies just past one edge of `face`.
fn across_edge(face: usize, texel: [i64; 2], size: i64) -> (usize, [i64; 2]) {
    // In half texels from the cube's centre, folded over the edge.
    let [s, t] = texel.map(|index| (2 * index + 1 - size).clamp(-size, size));
    let mut direction = [0.0; 3];
    for ((axis, sign), length) in FACES[face].into_iter().zip([s, t, size - 1]) {
        direction[axis] = (length * i64::from(sign)) as f64;
    }
    let face = face_of(direction);
    let [s, t, _] = in_face(face, direction);
    (face, [s, t].map(|length| (length as i64 + size - 1) / 2))
}

fn wrap(mode: AddressMode, index: i64, size: i64) -> i64 {
    match mode {
        AddressMode::ClampToEdge => index.clamp(0, size - 1),
        AddressMode::Repeat => index.rem_euclid(size),
        AddressMode::MirrorRepeat => index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size)),
    }
}

fn passes(comparison: Comparison, reference: f32, depth: f32) -> bool {
    match comparison {
        Comparison::Never => false,
        Comparison::Less => reference < depth,
        Comparison::Equal => reference == depth,
        Comparison::LessEqual => reference <= depth,
        Comparison::Greater => reference > depth,
        Comparison::NotEqual => reference != depth,
        Comparison::GreaterEqual => reference >= depth,
        Comparison::Always => true,
    }
}

/// The operands of a sample or a gather.
pub struct Lookup<'a> {
    pub texture: &'a Texture,
    pub bytes: &'a [u8],
    pub sampler: &'a Sampler,
    pub mode: TextureMode,
    /// Those that the texture lacks are 0.
    pub coordinates: [f64; 3],
    pub layer: i32,
    pub reference: Option<f32>,
}

/// Channels as numbers. An `f64` holds every integer channel too.
type Texel = [f64; 4];

fn add_weighted(sum: &mut Texel, weight: f64, texel: impl FnOnce() -> Texel) {
    // A texel that has no weight may be infinite, and a sum that is -0 must stay so.
    if weight != 0.0 {
        sum.iter_mut().zip(texel()).for_each(|(sum, channel)| *sum += weight * channel);
    }
}

impl Lookup<'_> {
    fn face(&self) -> Option<usize> {
        (self.texture.dimension == Dimension::Cube).then(|| face_of(self.coordinates))
    }

    /// How many coordinates there are once a cube's face is chosen.
    fn axes(&self) -> usize {
        match self.texture.dimension {
            Dimension::D1 => 1,
            Dimension::D3 => 3,
            _ => 2,
        }
    }

    /// The level of detail for these derivatives of the coordinates, along x and along y.
    pub fn level_of_detail(&self, gradients: [[f64; 3]; 2]) -> f64 {
        let squared_length = |mut gradient: [f64; 3]| {
            if let Some(face) = self.face() {
                let ([s, t, major], [ds, dt, dmajor]) = (in_face(face, self.coordinates), in_face(face, gradient));
                gradient = [ds * major - s * dmajor, dt * major - t * dmajor, 0.0].map(|it| it / (2.0 * major * major));
            }
            gradient.iter().zip(self.texture.size).map(|(step, extent)| (step * f64::from(extent)).powi(2)).sum::<f64>()
        };
        squared_length(gradients[0]).max(squared_length(gradients[1])).log2() / 2.0
    }

    pub fn sample(&self, level_of_detail: f64) -> [u32; 4] {
        let Sampler { mag_filter, min_filter, mipmap_filter, lod_clamp: [least, greatest], .. } = *self.sampler;
        let detail = level_of_detail.max(least.into()).min(greatest.into());
        let filter = if detail > 0.0 { min_filter } else { mag_filter };
        let level = detail.min((self.texture.levels - 1).into());
        let level = if mipmap_filter == Filter::Nearest { (level + 0.5).ceil() - 1.0 } else { level };
        let mut sum = [-0.0; 4];
        add_weighted(&mut sum, 1.0 - level.fract(), || self.filtered(level as u32, filter));
        add_weighted(&mut sum, level.fract(), || self.filtered(level as u32 + 1, filter));
        sum.map(|channel| self.bits(channel))
    }

    pub fn gather(&self) -> [u32; 4] {
        let [x, y, _] = self.position(0).map(|position| (position - 0.5).floor() as i64);
        let channel = |(x, y)| self.bits(self.texel(0, [x, y, 0])[usize::from(self.mode.channel)]);
        [(x, y + 1), (x + 1, y + 1), (x + 1, y), (x, y)].map(channel)
    }

    fn bits(&self, channel: f64) -> u32 {
        if self.texture.format.channel() == Channel::F32 { (channel as f32).to_bits() } else { channel as i64 as u32 }
    }

    /// Where the coordinates lie in a level, in texels.
    fn position(&self, level: u32) -> [f64; 3] {
        let coordinates = self.face().map_or(self.coordinates, |face| {
            let [s, t, major] = in_face(face, self.coordinates);
            [s / major, t / major, -1.0].map(|it| (it + 1.0) / 2.0)
        });
        let size = self.texture.level_size(level).map(f64::from);
        std::array::from_fn(|axis| {
            let position = coordinates[axis] * size[axis] + f64::from(self.mode.offset[axis]);
            let range = if self.mode.level == Level::BaseClamped { (0.5, size[axis] - 0.5) } else { (-FAR, FAR) };
            (if position.is_nan() { 0.0 } else { position }).clamp(range.0, range.1)
        })
    }

    fn filtered(&self, level: u32, filter: Filter) -> Texel {
        let position = self.position(level);
        if filter == Filter::Nearest {
            let last = if self.face().is_some() { i64::from(self.texture.level_size(level)[0]) - 1 } else { i64::MAX };
            return self.texel(level, position.map(|position| (position.floor() as i64).min(last)));
        }
        let mut sum = [-0.0; 4];
        for corner in 0..1 << self.axes() {
            let (mut index, mut weight) = ([0; 3], 1.0);
            for axis in 0..self.axes() {
                let (low, is_high) = ((position[axis] - 0.5).floor(), corner >> axis & 1 != 0);
                let fraction = position[axis] - 0.5 - low;
                index[axis] = low as i64 + i64::from(is_high);
                weight *= if is_high { fraction } else { 1.0 - fraction };
            }
            add_weighted(&mut sum, weight, || self.texel(level, index));
        }
        sum
    }

    /// The texel at an index that may be past the edge.
    fn texel(&self, level: u32, index: [i64; 3]) -> Texel {
        let size = self.texture.level_size(level).map(i64::from);
        let Some(face) = self.face() else {
            let [x, y, z] = std::array::from_fn(|axis| wrap(self.sampler.address_modes[axis], index[axis], size[axis]));
            return self
                .read(level, [x, y, if self.axes() == 3 { z } else { i64::from(self.layer).clamp(0, size[2] - 1) }]);
        };
        let first_face = 6 * i64::from(self.layer).clamp(0, size[2] / 6 - 1);
        let read = |(face, [x, y]): (usize, [i64; 2])| self.read(level, [x, y, first_face + face as i64]);
        let ([x, y], [inner_x, inner_y]) =
            ([index[0], index[1]], [index[0], index[1]].map(|it| it.clamp(0, size[0] - 1)));
        match (x == inner_x, y == inner_y) {
            (true, true) => read((face, [x, y])),
            (false, false) => {
                // No texel lies past a corner, so the three that meet there stand in for it.
                let [a, b] = [[x, inner_y], [inner_x, y]].map(|texel| read(across_edge(face, texel, size[0])));
                let own = read((face, [inner_x, inner_y]));
                std::array::from_fn(|channel| (own[channel] + a[channel] + b[channel]) / 3.0)
            }
            _ => read(across_edge(face, [x, y], size[0])),
        }
    }

    fn read(&self, level: u32, index: [i64; 3]) -> Texel {
        let format = self.texture.format;
        let texel = format.decode(&self.bytes[self.texture.texel_offset(level, index.map(|it| it as u32), 0)..]);
        if let (Some(reference), Some(comparison)) = (self.reference, self.sampler.compare) {
            let reference = if format == TextureFormat::Depth16Unorm { reference.clamp(0.0, 1.0) } else { reference };
            return [passes(comparison, reference, f32::from_bits(texel[0])).into(); 4];
        }
        match format.channel() {
            Channel::F32 => texel.map(|bits| f32::from_bits(bits).into()),
            Channel::I32 => texel.map(|bits| (bits as i32).into()),
            _ => texel.map(f64::from),
        }
    }
}
