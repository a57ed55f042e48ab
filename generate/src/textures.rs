//! Textures, and the accesses to them that every device does alike: filters mix texels only by halves.

use crate::calls::Form;
use crate::choices::scramble;
use crate::writer::{I32, Writer};
use crate::{Argument, Dialect, THREADS};
use warpline_ir::{Channel, Dimension, Stage, TextureAccess, TextureKind, TextureQuery, TextureType, Type, eval};

const F32: Type = Type::F32;

/// A format's name, what a shader sees, the type of a channel in memory, and how many there are.
type Format = (&'static str, Channel, Type, u32);

const SAMPLED: [Format; 8] = [
    ("rgba8unorm", Channel::F32, Type::I8, 4),
    ("rgba16float", Channel::F32, Type::F16, 4),
    ("rg16float", Channel::F32, Type::F16, 2),
    ("bgra8unorm", Channel::F32, Type::I8, 4),
    ("r16float", Channel::F32, Type::F16, 1),
    ("rgba8uint", Channel::U32, Type::I8, 4),
    ("rg16sint", Channel::I32, Type::I16, 2),
    ("r32uint", Channel::U32, I32, 1),
];
const DEPTH: Format = ("depth16unorm", Channel::F32, Type::I16, 1);
/// WebGPU can read and write only the first three in one binding.
const STORAGE: [Format; 7] = [
    ("r32uint", Channel::U32, I32, 1),
    ("r32sint", Channel::I32, I32, 1),
    ("r32float", Channel::F32, F32, 1),
    ("rgba8unorm", Channel::F32, Type::I8, 4),
    ("rgba8sint", Channel::I32, Type::I8, 4),
    ("rgba16float", Channel::F32, Type::F16, 4),
    ("rgba32uint", Channel::U32, I32, 4),
];

/// A texture that the kernel has, with a sampler of its own if it can be sampled.
#[derive(Clone)]
pub struct Texture {
    name: String,
    ty: TextureType,
    kind: TextureKind,
    format: Format,
    /// The last is the depth or the layers. The others are powers of two.
    size: [u32; 3],
    levels: u32,
    sampler: Option<String>,
    is_linear: bool,
}

impl Texture {
    fn extent(&self, axis: usize, level: u32) -> u32 {
        let shrinks = axis < 2 || self.ty.dimension == Dimension::D3;
        (self.size[axis] >> if shrinks { level } else { 0 }).max(1)
    }

    fn is_cube(&self) -> bool {
        self.ty.dimension == Dimension::Cube
    }

    /// What makes a whole number of each channel, and of a mix of sixteen.
    fn scale(&self, compares: bool) -> f32 {
        match self.format.2 {
            Type::I8 => 63.75,
            Type::I16 if !compares => 4.0,
            _ => 16.0,
        }
    }
}

impl Writer<'_> {
    /// Adds a texture and perhaps its sampler to the kernel's parameters, in group 1.
    pub fn declare_texture(&mut self, params: &mut Vec<String>) {
        use Dimension::*;
        let (dimension, arrayed, format, kind) = match self.below(4) {
            2 => (self.pick(&[D2, Cube]), self.one_in(2), DEPTH, TextureKind::Depth),
            3 if self.stage == Some(Stage::Compute) => {
                let (dimension, arrayed) = self.pick(&[(D2, false), (D2, true), (D3, false), (D1, false)]);
                let access = self.pick(TextureAccess::ALL);
                let format = self.pick(&STORAGE[..if access == TextureAccess::ReadWrite { 3 } else { STORAGE.len() }]);
                (dimension, arrayed, format, TextureKind::Storage(access, None))
            }
            _ => {
                let shapes =
                    [(D2, false), (D2, true), (D3, false), (Cube, false), (Cube, true), (D1, false), (D2, false)];
                let (dimension, arrayed) = self.pick(&shapes);
                (dimension, arrayed, self.pick(&SAMPLED), TextureKind::Sampled)
            }
        };
        let storage = matches!(kind, TextureKind::Storage(..));
        let ty = TextureType { arrayed, storage, ..TextureType::new(dimension, format.1) };
        let (width, layers) = (if storage { THREADS * self.inputs.groups } else { 8 }, 1 + u32::from(arrayed));
        let size = match dimension {
            D1 => [width, 1, 1],
            D3 => [width, 4, 4],
            Cube => [width, width, 6 * layers],
            _ => [width, 4, layers],
        };
        let levels = if storage || dimension == D1 { 1 } else { 1 + self.below(3) };
        let is_linear = format.1 == Channel::F32 && self.one_in(2);
        let mut texture =
            Texture { name: self.fresh("%image"), ty, kind, format, size, levels, sampler: None, is_linear };

        let mut binding = self.textures.iter().map(|it| 1 + u32::from(it.sampler.is_some())).sum::<u32>();
        let stated = if storage { format.0 } else { "" };
        params.push(format!("{}: {} texture({} {stated}, 1, {binding})", texture.name, Type::texture(ty), kind.name()));
        let (buffer, texels) = (self.inputs.buffers.len(), self.texels(&texture));
        self.inputs.buffers.push(texels);
        self.inputs.arguments.push(Argument::Texture { buffer, format: format.0, dimension, size, levels });
        if !storage && dimension != D1 {
            let (name, is_depth) = (self.fresh("%sampler"), kind == TextureKind::Depth);
            binding += 1;
            params.push(format!(
                "{name}: sampler sampler({}, 1, {binding})",
                if is_depth { "comparison" } else { "filtering" }
            ));
            let mut settings = vec![if is_linear { "linear" } else { "nearest" }.to_owned()];
            settings.extend(
                ["u", "v", "w"].map(|key| format!("{key}={}", self.word("clamp-to-edge repeat mirror-repeat"))),
            );
            settings.extend(is_depth.then(|| self.word("less greater-equal not-equal never").into()));
            self.inputs.arguments.push(Argument::Sampler(settings.join(",")));
            texture.sampler = Some(name);
        }
        self.textures.push(texture);
    }

    /// Each float is one of four values.
    fn texels(&mut self, texture: &Texture) -> Vec<u8> {
        let (seed, (_, channel, ty, channels)) = (self.below(256), texture.format);
        let count: u32 =
            (0..texture.levels).map(|level| (0..3).map(|axis| texture.extent(axis, level)).product::<u32>()).sum();
        let element = |at: u32| {
            let random = scramble((seed << 16 | at).into());
            let bits = match channel {
                _ if ty.is_float() => eval::float_bits(ty, (random % 4) as f64),
                Channel::F32 => (random % 4) << (ty.bits() - 2),
                _ => random,
            };
            bits.to_le_bytes().into_iter().take(ty.bytes() as usize)
        };
        (0..count * channels).flat_map(element).collect()
    }

    pub fn use_texture(&mut self) -> Option<()> {
        (self.draft.form == Form::Kernel).then_some(())?;
        let texture = self.pick(&self.textures.clone());
        let (is_float, is_depth) = (texture.ty.channel == Channel::F32, texture.kind == TextureKind::Depth);
        match (self.below(8), texture.kind) {
            (7, _) => self.query(&texture),
            (choice, TextureKind::Storage(access, _)) => match access {
                TextureAccess::Write => self.store_texel(&texture),
                TextureAccess::ReadWrite if choice % 2 == 0 => self.store_texel(&texture),
                _ => self.load_texel(&texture),
            },
            (0..=3, _) if texture.sampler.is_some() && is_float => self.sample(&texture, is_depth),
            (0..=5, _) if texture.sampler.is_some() && texture.ty.dimension != Dimension::D3 => {
                self.gather(&texture, is_depth)
            }
            _ if texture.is_cube() => self.query(&texture),
            _ => self.load_texel(&texture),
        }
        Some(())
    }

    /// Any `i32` below `limit`.
    fn any_below(&mut self, limit: u32) -> String {
        emit!(self, I32, "urem {}, {limit}", self.number(I32, 1))
    }

    /// An index, which may be out of bounds where the target says what that does.
    fn clamped_index(&mut self, limit: u32) -> String {
        if self.dialect >= Dialect::Vulkan && self.one_in(4) { self.number(I32, 1) } else { self.any_below(limit) }
    }

    fn query(&mut self, texture: &Texture) {
        let queries = Vec::from_iter(TextureQuery::ALL.iter().filter(|query| query.suits(texture.ty)));
        let (query, level) = (self.pick(&queries).name(), self.clamped_index(texture.levels));
        let answer = emit!(self, I32, "texture_query {query} {}, {level}", texture.name);
        self.observe(answer, I32);
    }

    /// A texel's coordinates and layer. A thread has a column of each storage texture to itself.
    fn texel_index(&mut self, texture: &Texture, level: u32, is_load: bool) -> Vec<String> {
        let axes = (0..texture.ty.coordinates()).chain(texture.ty.arrayed.then_some(2));
        Vec::from_iter(axes.map(|axis| match axis {
            0 if texture.ty.storage => "%thread".into(),
            _ if is_load => self.clamped_index(texture.extent(axis, level)),
            _ => self.any_below(texture.extent(axis, level)),
        }))
    }

    fn load_texel(&mut self, texture: &Texture) {
        let level = self.below(texture.levels);
        let mut operands = self.texel_index(texture, level, true);
        operands.extend((!texture.ty.storage).then(|| level.to_string()));
        let texel = if self.one_in(4) {
            // A handle can be passed on.
            let names = Vec::from_iter((0..operands.len()).map(|at| format!("%i{at}")));
            let params = String::from_iter(names.iter().map(|name| format!(", {name}: i32")));
            let (handle, result) = (Type::texture(texture.ty), texture.ty.texel());
            let body = format!("%texel: {result} = texture_load %image, {}; return %texel", names.join(", "));
            let callee = self.fixed_function(&format!("(%image: {handle}{params}) -> {result}"), &body);
            emit!(self, result, "call {callee}({}, {})", texture.name, operands.join(", "))
        } else {
            emit!(self, texture.ty.texel(), "texture_load {}, {}", texture.name, operands.join(", "))
        };
        self.observe_texel(texel, texture.ty.texel(), texture.scale(false));
    }

    fn store_texel(&mut self, texture: &Texture) {
        let mut operands = self.texel_index(texture, 0, false);
        operands.extend([(); 4].map(|()| match texture.format {
            (_, Channel::F32, ty, _) => {
                let whole = emit!(self, F32, "uitofp {}", self.any_below(6));
                if ty.is_float() { whole } else { emit!(self, F32, "fmul {whole}, 0.2") }
            }
            (.., Type::I8, _) => emit!(self, I32, "ashr {}, 24", self.number(I32, 1)),
            _ => self.number(I32, 1),
        }));
        put!(self, "texture_store {}, {}", texture.name, operands.join(", "));
    }

    fn observe_texel(&mut self, mut texel: String, ty: Type, scale: f32) {
        if ty.is_float() {
            let whole = emit!(self, ty, "round_even {}", emit!(self, ty, "fmul {texel}, {scale:?}"));
            texel = emit!(self, ty.as_int(), "fptosi {whole}");
        }
        self.observe(texel, ty.as_int());
    }

    /// `(index * step + start) / extent`, for an `i32` index.
    fn coordinate(&mut self, index: &str, step: f32, start: f32, extent: u32) -> String {
        let scaled = emit!(self, F32, "fmul {}, {:?}", emit!(self, F32, "sitofp {index}"), step / extent as f32);
        emit!(self, F32, "fadd {scaled}, {:?}", start / extent as f32)
    }

    /// Coordinates at `start` texels of a level, and any number of steps from there.
    fn coordinates(&mut self, texture: &Texture, level: u32, step: f32, start: f32) -> Vec<String> {
        if !texture.is_cube() {
            return Vec::from_iter((0..texture.ty.coordinates()).map(|axis| {
                let index = emit!(self, I32, "ashr {}, 26", self.number(I32, 1));
                self.coordinate(&index, step, start, texture.extent(axis, level))
            }));
        }
        // It keeps from a cube's corners. Only a filter may come to an edge, where either face serves.
        let (extent, margin) = (texture.extent(0, level), if start == 0.0 && step == 1.0 { 1.0 } else { 0.5 });
        let mut direction = vec![self.word("1.0 -1.0").to_owned()];
        for margin in [if step == 0.5 { 0.0 } else { margin }, margin] {
            let index = self.any_below(((extent as f32 - 2.0 * margin) / step) as u32 + 1);
            direction.push(self.coordinate(&index, 2.0 * step, 2.0 * margin - extent as f32, extent));
        }
        direction.rotate_left(self.below(3) as usize);
        direction
    }

    /// The operands up to the level, and what follows all operands.
    fn lookup(&mut self, texture: &Texture, mut operands: Vec<String>, compares: bool) -> (String, String) {
        operands.splice(0..0, [texture.name.clone()].into_iter().chain(texture.sampler.clone()));
        operands.extend(texture.ty.arrayed.then(|| emit!(self, I32, "sub {}, 1", self.any_below(4))));
        if compares {
            let index = self.any_below(4);
            operands.push(self.coordinate(&index, 1.0, 0.5, 4));
        }
        let axes = if texture.is_cube() || self.one_in(2) { 0 } else { texture.ty.coordinates() };
        let [x, y, z] = std::array::from_fn(|axis| if axis < axes { self.below(16) as i32 - 8 } else { 0 });
        (operands.join(", "), format!("offset({x}, {y}, {z})"))
    }

    fn gather(&mut self, texture: &Texture, compares: bool) {
        let coordinates = self.coordinates(texture, 0, 1.0, 0.0);
        let (operands, offset) = self.lookup(texture, coordinates, compares);
        let (mode, channel) = if compares { ("compare", 0) } else { ("", self.below(texture.format.3)) };
        let texels = emit!(self, texture.ty.texel(), "texture_gather {mode} {operands} channel({channel}) {offset}");
        self.observe_texel(texels, texture.ty.texel(), texture.scale(compares));
    }

    fn sample(&mut self, texture: &Texture, compares: bool) {
        let (ty, compare) = if compares { (F32, "compare") } else { (texture.ty.texel(), "") };
        let is_implicit = self.has_quads() && !texture.is_cube() && self.one_in(2);
        let level = if compares && !is_implicit { 0 } else { self.below(texture.levels) };
        let (step, start) = if texture.is_linear { (0.5, 0.0) } else { (1.0, 0.5) };
        let sampled = if is_implicit {
            // From one pixel to the next is a texel of the level before the bias.
            let bias = if compares { 0 } else { self.below(2).min(texture.levels - 1 - level) };
            let pixels = ["%column", "%row", "i32 0"].into_iter().take(texture.ty.coordinates()).enumerate();
            let start = if bias == 0 || texture.is_linear { 0.5 * (1 << bias) as f32 } else { 0.5 };
            let at =
                pixels.map(|(axis, pixel)| self.coordinate(pixel, 1.0, start, texture.extent(axis, level))).collect();
            let (operands, offset) = self.lookup(texture, at, compares);
            let text = match (self.as_compute, bias) {
                (true, _) => format!("level {operands}, {}.0", level + bias),
                (false, 0) => operands,
                (false, _) => format!("bias {operands}, 1.0"),
            };
            emit!(self, ty, "texture_sample {compare} {text} {offset}")
        } else {
            let at = self.coordinates(texture, level, step, start);
            let (operands, offset) = self.lookup(texture, at.clone(), compares);
            let is_plain = texture.ty == TextureType::new(Dimension::D2, Channel::F32) && !compares;
            let text = match self.below(4) {
                1 if is_plain && level == 0 => {
                    format!(
                        "base_clamped {}, {}, {}",
                        texture.name,
                        texture.sampler.as_deref().unwrap_or(""),
                        at.join(", ")
                    )
                }
                2 if !compares && !texture.is_cube() => {
                    let mut gradients = vec!["0.0".to_owned(); 2 * texture.ty.coordinates()];
                    let axis = self.below(texture.ty.coordinates() as u32) as usize;
                    gradients[axis + at.len() * self.below(2) as usize] =
                        format!("{:?}", 1.0 / texture.extent(axis, level) as f32);
                    format!("gradient {operands}, {} {offset}", gradients.join(", "))
                }
                // Between two levels, the finer is mixed evenly. An offset would move the two apart.
                3 if texture.is_linear && level > 0 && !texture.is_cube() => {
                    format!("level {operands}, {}.5", level - 1)
                }
                _ => format!("{compare} level {operands}, {level}.0 {offset}"),
            };
            emit!(self, ty, "texture_sample {text}")
        };
        // Two levels of a volume make sixteen texels, and a comparison's result is one number.
        self.observe_texel(sampled, ty, texture.scale(compares));
    }
}
