//! Texture arguments: an array or a picture, and the settings after it.

use super::array::{Array, Loader};
use super::npy;
use super::scalar::Element;
use warpline::ir::{Channel, Dimension, TexelFormat, TextureKind, TextureType, Type};
use warpline::run::{Texture, TextureFormat};

/// Reads `ARRAY[,format=NAME][,levels=N]`. The array's bytes end with the levels that were added.
pub fn load(
    mut text: &str,
    ty: TextureType,
    kind: TextureKind,
    loader: &mut Loader,
) -> Result<(Texture, Array), String> {
    let (mut format, mut levels) = (None, 1);
    while let Some((rest, setting)) = text.rsplit_once(',') {
        match setting.split_once('=') {
            Some(("format", name)) => format = Some(name.parse()?),
            Some(("levels", count)) => {
                levels = count.parse().map_err(|_| format!("`{count}` is no number of levels"))?
            }
            _ => break,
        }
        text = rest;
    }
    if !Array::is_named_by(text) {
        return Err(format!("it takes a .png or .npy file, or an array such as zeros:u8:64x64x4; not `{text}`"));
    }
    let mut array = loader.load(text)?;
    if Array::is_picture(text) {
        let stated = if let TextureKind::Storage(_, stated) = kind { stated.map(TextureFormat::from) } else { None };
        let depth = (kind == TextureKind::Depth).then_some(TextureFormat::Depth16Unorm);
        array = from_picture(array, ty, format.or(stated).or(depth))?;
    }
    let Element { ty: lane, signed } = array.element().ok_or("its elements are not plain numbers")?;
    let mut texture = Texture::of_array((ty, kind), (lane, signed), &array.shape, format)?;
    texture.check(ty, kind, array.bytes.len())?;
    texture.add_levels(&mut array.bytes, levels)?;
    Ok((texture, array))
}

/// A picture's pixels as texels. One for a cube, an array or a volume has its layers below each other, and they are
/// square if its height allows.
fn from_picture(picture: Array, ty: TextureType, format: Option<TextureFormat>) -> Result<Array, String> {
    let ([height, width, channels], Some(given)) = (&picture.shape[..], picture.element()) else { return Ok(picture) };
    let format = format.unwrap_or(TextureFormat::Plain(match (ty.channel, given.ty) {
        (Channel::F32, Type::I8) => TexelFormat::Rgba8Unorm,
        (Channel::F32, _) => TexelFormat::Rgba32Float,
        (Channel::U32, Type::I8) => TexelFormat::Rgba8Uint,
        (Channel::U32, _) => TexelFormat::Rgba16Uint,
        _ => TexelFormat::Rgba32Sint,
    }));
    let (max, samples) = (given.ty.mask(), Vec::from_iter(given.items(&picture.bytes)));
    let mut bytes = vec![0; samples.len() / *channels as usize * format.bytes()];
    for (pixel, texel) in samples.chunks(*channels as usize).zip(bytes.chunks_mut(format.bytes())) {
        let alpha = if pixel.len() % 2 == 0 { pixel[pixel.len() - 1] } else { max };
        let [red, green, blue] = pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]);
        let bits = |sample| {
            if format.channel() == Channel::F32 { (sample as f32 / max as f32).to_bits() } else { sample as u32 }
        };
        // A picture is in sRGB already.
        format.without_srgb().encode([red, green, blue, alpha].map(bits), texel);
    }
    let has_layers = ty.arrayed || matches!(ty.dimension, Dimension::D3 | Dimension::Cube);
    let layers = if has_layers && height % width == 0 { height / width } else { 1 };
    let mut shape = Vec::from_iter(has_layers.then_some(layers));
    shape.extend((ty.dimension != Dimension::D1 || height / layers != 1).then_some(height / layers));
    shape.extend([*width, format.elements() as u64]);
    let (lane, signed) = format.element();
    Ok(Array { dtype: npy::dtype(Element { ty: lane, signed }), shape, bytes })
}

/// The first level as a picture shows it: grey for one channel, else in colour, with its layers below each other.
pub fn to_picture(texture: &Texture, texels: &[u8]) -> Array {
    let (format, [width, height, layers]) = (texture.format.without_srgb(), texture.size.map(u64::from));
    let is_byte = format.element() == (Type::I8, false);
    let channels = if format.channels() == 2 { 3 } else { format.channels() };
    let mut bytes = Vec::new();
    for texel in texels.chunks(format.bytes() * texture.samples as usize).take((width * height * layers) as usize) {
        for bits in format.decode(texel).into_iter().take(channels) {
            match format.channel() {
                Channel::F32 if is_byte => bytes.push((f32::from_bits(bits) * 255.0).round() as u8),
                _ if is_byte => bytes.push(bits as u8),
                _ => bytes.extend(bits.to_le_bytes()),
            }
        }
    }
    let element = Element {
        ty: if is_byte { Type::I8 } else { format.channel().ty() },
        signed: format.channel() == Channel::I32,
    };
    Array { dtype: npy::dtype(element), shape: vec![layers * height, width, channels as u64], bytes }
}
