//! What WGSL does to a texture's accesses by itself, and SPIR-V and MSL do not.

use warpline_ir::{Body, Builder, Imm, Level, Op, Shape, TextureOperation, TextureQuery, TextureType, Type, Value};

/// Clamps what a load or a query names, and a sample's layer. Expands `base_clamped`.
pub fn expand_textures(body: &mut Body) {
    let is_texture = |&value: &Value| matches!(body[value].op.shape(), Shape::Texture | Shape::Query);
    for value in Vec::from_iter(body.placed().filter(is_texture)) {
        let texture = body.operands(value)[0];
        let Some(ty) = body.ty(texture).as_texture() else { continue };
        let operation = TextureOperation::of(body, value);
        let b = &mut Builder::before(body, value);
        let Some(mut operation) = operation else {
            let is_size = matches!(b[value].imm, Imm::Query(query) if TextureQuery::SIZES.contains(&query));
            let (level, first) = (b[value].args[1], b.int(Type::I32, 0));
            b[value].args[1] =
                if is_size && ty.has_levels() { clamp(b, level, texture, TextureQuery::Levels, first) } else { first };
            continue;
        };
        match operation.op {
            Op::TextureLoad => clamp_load(b, &mut operation, ty),
            Op::TextureStore => continue,
            _ if operation.mode.level == Level::BaseClamped => keep_from_edge(b, &mut operation),
            // A device clamps a sample's layer from above, but MSL's has no sign.
            _ if let Some(layer) = &mut operation.layer => *layer = b.binary(Op::SMax, *layer, 0),
            _ => continue,
        }
        let expanded = operation.build(b);
        b.replace(value, expanded);
    }
    body.resolve_aliases();
}

fn query(b: &mut Builder, texture: Value, query: TextureQuery, level: Value) -> Value {
    b.op(Op::TextureQuery, Type::I32, &[texture, level], Imm::Query(query))
}

/// `index`, or the last of as many as the query counts.
fn clamp(b: &mut Builder, index: Value, texture: Value, count: TextureQuery, level: Value) -> Value {
    if b.as_const(index) == Some(0) {
        return index;
    }
    let count = query(b, texture, count, level);
    let last = b.sub(count, 1);
    b.binary(Op::UMin, index, last)
}

fn clamp_load(b: &mut Builder, load: &mut TextureOperation, ty: TextureType) {
    let (texture, first) = (load.texture, b.int(Type::I32, 0));
    let count = if ty.multisampled { TextureQuery::Samples } else { TextureQuery::Levels };
    load.level.iter_mut().for_each(|level| *level = clamp(b, *level, texture, count, first));
    load.layer = load.layer.map(|layer| clamp(b, layer, texture, TextureQuery::Layers, first));
    let level = if ty.has_levels() { load.level[0] } else { first };
    for (coordinate, size) in load.coordinates.iter_mut().zip(TextureQuery::SIZES) {
        *coordinate = clamp(b, *coordinate, texture, size, level);
    }
}

fn keep_from_edge(b: &mut Builder, sample: &mut TextureOperation) {
    let (first, [zero, half, one]) = (b.int(Type::I32, 0), [0.0, 0.5, 1.0].map(|number| b.float(Type::F32, number)));
    for (coordinate, size) in sample.coordinates.iter_mut().zip(TextureQuery::SIZES) {
        let texels = query(b, sample.texture, size, first);
        let texels = b.convert(Op::UIntToFloat, Type::F32, texels);
        let low = b.binary(Op::FDiv, half, texels);
        let (high, above) = (b.binary(Op::FSub, one, low), b.binary(Op::FMax, *coordinate, low));
        *coordinate = b.binary(Op::FMin, above, high);
    }
    (sample.mode.level, sample.level) = (Level::Exact, vec![zero]);
}
