//! Textures from arrays of numbers, as NumPy has them.

use super::{Texture, TextureFormat};
use warpline_ir::{Channel, Dimension, TexelFormat, TextureAccess, TextureKind, TextureType, Type};
use warpline_lower::reflection::{ParamInfo, ParamRole};

impl Texture {
    /// The type and the kind of a parameter, if it is a texture.
    pub fn taken_by(param: &ParamInfo) -> Option<(TextureType, TextureKind)> {
        let Some(ParamRole::Texture { access, format, .. }) = &param.role else { return None };
        let kind = match TextureAccess::from_name(access) {
            Some(access) => TextureKind::Storage(access, format.as_deref().and_then(TexelFormat::from_name)),
            None => [TextureKind::Sampled, TextureKind::Depth, TextureKind::External]
                .into_iter()
                .find(|it| it.name() == access)?,
        };
        Some((Type::from_name(&param.ty)?.as_texture()?, kind))
    }

    /// The texture of one level that an array is, for a parameter of this type and kind.
    ///
    /// `element` is the type of the array's numbers, and whether they are signed. Its `shape` has the layers or the
    /// planes, the rows, the columns and the samples, as far as the type has those, and last the channels, unless there
    /// is one. With no `format`, it is the one that a storage texture states, or else the one that has such elements.
    pub fn of_array(
        (ty, kind): (TextureType, TextureKind),
        element: (Type, bool),
        shape: &[u64],
        format: Option<TextureFormat>,
    ) -> Result<Self, String> {
        let outer = match ty.dimension {
            Dimension::D3 => Some("planes"),
            Dimension::Cube => Some("faces"),
            _ => ty.arrayed.then_some("layers"),
        };
        let axes = [
            outer,
            (ty.dimension != Dimension::D1).then_some("rows"),
            Some("columns"),
            ty.multisampled.then_some("samples"),
        ];
        let names = Vec::from_iter(axes.into_iter().flatten());
        if !(names.len()..=names.len() + 1).contains(&shape.len()) {
            return Err(format!("its shape is {shape:?}, not [{}, channels]", names.join(", ")));
        }
        let mut extents = shape.iter().map(|&extent| u32::try_from(extent).unwrap_or(u32::MAX));
        let [layers, height, width, samples] = axes.map(|axis| axis.and_then(|_| extents.next()).unwrap_or(1));
        let channels = extents.next().unwrap_or(1) as usize;

        let fits = |format: &TextureFormat| format.element() == element && format.elements() == channels;
        let suits = |format: &TextureFormat| {
            format.channel() == ty.channel && format.is_depth() == (kind == TextureKind::Depth)
        };
        let stated = if let TextureKind::Storage(_, stated) = kind { stated.map(TextureFormat::from) } else { None };
        let Some(format) = format.or(stated).or_else(|| TextureFormat::all().filter(suits).find(fits)) else {
            let (given, wanted) =
                (element_name(element), if kind == TextureKind::Depth { "depths" } else { ty.channel.name() });
            return Err(format!(
                "no format of {wanted} has {channels} of {given} in a texel; formats have 1, 2 or 4 channels"
            ));
        };
        // Unsigned integers may be raw bits.
        let is_raw = element.0.is_int()
            && !element.1
            && channels.checked_mul(element.0.bytes() as usize) == Some(format.bytes());
        if !fits(&format) && !is_raw {
            let (wanted, given) = (element_name(format.element()), element_name(element));
            return Err(format!(
                "a texel of {} is {} of {wanted}, not {channels} of {given}",
                format.name(),
                format.elements()
            ));
        }
        Ok(Self { samples, ..Self::new(format, ty.dimension, [width, height, layers]) })
    }

    /// Appends levels to the texels of a texture that has passed its [check](Self::check), until it has `levels`. Each
    /// texel is the mean of those that it covers in the level before; of integers, the first.
    pub fn add_levels(&mut self, texels: &mut Vec<u8>, levels: u32) -> Result<(), String> {
        let max = if self.samples == 1 { self.max_levels() } else { 1 };
        if !(self.levels..=max).contains(&levels) {
            return Err(format!("it can have from {} to {max} levels, not {levels}", self.levels));
        }
        for level in std::mem::replace(&mut self.levels, levels)..levels {
            let (larger, size) = (self.level_size(level - 1), self.level_size(level));
            texels.resize(self.level_bytes(level).end, 0);
            for index in indexes(size) {
                let halves: [u32; 3] = std::array::from_fn(|axis| if larger[axis] > size[axis] { 2 } else { 1 });
                let covered = Vec::from_iter(indexes(halves).map(|step| {
                    let from = std::array::from_fn(|axis| index[axis] * halves[axis] + step[axis]);
                    self.format.decode(&texels[self.texel_offset(level - 1, from, 0)..])
                }));
                let mean = |channel: usize| {
                    covered.iter().map(|it| f32::from_bits(it[channel]) / covered.len() as f32).sum::<f32>()
                };
                let is_float = self.format.channel() == Channel::F32;
                let texel = if is_float { std::array::from_fn(|channel| mean(channel).to_bits()) } else { covered[0] };
                self.format.encode(texel, &mut texels[self.texel_offset(level, index, 0)..]);
            }
        }
        Ok(())
    }
}

fn indexes([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

fn element_name((ty, signed): (Type, bool)) -> String {
    if ty.is_int() && !signed { format!("u{}", ty.bits()) } else { ty.to_string() }
}
