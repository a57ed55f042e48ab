//! CUDA's texture and surface objects, whose handles are 64-bit numbers that the host makes.

use super::Family;
use super::form::{Form, dotted};
use super::row::{Rows, for_each};
use crate::Type;

pub const TEXTURES: Family = Family { stems: &["tex", "tld4", "txq", "suq", "istypep"], describe: textures };
pub const SURFACES: Family = Family { stems: &["suld", "sust"], describe: surfaces };

const HANDLE: Type = Type::I64;

/// PTX's name, NVVM's, and how many coordinates there are after an array's index.
type Geometry = (&'static str, &'static str, usize);

const GEOMETRIES: [Geometry; 7] = [
    ("1d", "1d", 1),
    ("2d", "2d", 2),
    ("3d", "3d", 3),
    ("a1d", "1d.array", 1),
    ("a2d", "2d.array", 2),
    ("cube", "cube", 3),
    ("acube", "cube.array", 3),
];

/// A list of three takes the room of four.
fn padded(mut items: Vec<String>) -> String {
    items.extend((items.len() == 3).then(|| items[2].clone()));
    format!("{{{}}}", items.join(", "))
}

/// Whether a sampler's handle follows the texture's, and how that shows in the row's name and in NVVM's.
const MODES: [(bool, &str, &str); 2] = [(false, "", ".unified"), (true, " sampler", "")];

fn texel(form: &mut Form, (name, _, dimensions): Geometry, coordinate: Type, has_sampler: bool) -> String {
    let handle = form.scalar(HANDLE) + &if has_sampler { form.optional(true, HANDLE) } else { String::new() };
    let mut coordinates = Vec::from_iter(name.starts_with('a').then(|| form.scalar(Type::I32)));
    coordinates.extend((0..dimensions).map(|_| form.scalar(coordinate)));
    format!("[{handle}, {}]", padded(coordinates))
}

fn textures(rows: &mut Rows) {
    for (result, ty) in [("f32", Type::F32), ("s32", Type::I32), ("u32", Type::I32)] {
        for_each! { (has_sampler, sampler, unified) in MODES, geometry in GEOMETRIES, (mip, coordinate) in [("", "s32"), ("", "f32"), (".level", "f32"), (".grad", "f32")] => {
            let (name, nvvm, dimensions) = geometry;
            if name.ends_with("cube") && coordinate == "s32" {
                continue;
            }
            let (mut form, results) = Form::yielding(ty, 4);
            let mut operands = vec![results, texel(&mut form, geometry, if coordinate == "f32" { Type::F32 } else { Type::I32 }, has_sampler)];
            match mip {
                ".level" => operands.push(form.scalar(Type::F32)),
                ".grad" => operands.extend([(); 2].map(|()| padded((0..dimensions).map(|_| form.scalar(Type::F32)).collect()))),
                _ => {}
            }
            let nvvm = format!("tex{unified}.{nvvm}{mip}.v4{result}.{coordinate}");
            let row = form.add(rows, format!("tex{mip}.{name}.v4.{result}.{coordinate}{sampler}"), nvvm, operands.join(", "));
            row.reads().requires.separate_samplers = Some(has_sampler);
        }}
        for_each! { (has_sampler, sampler, unified) in MODES, channel in ["r", "g", "b", "a"] => {
            let (mut form, results) = Form::yielding(ty, 4);
            let operands = format!("{results}, {}", texel(&mut form, GEOMETRIES[1], Type::F32, has_sampler));
            let nvvm = format!("tld4{unified}.{channel}.2d.v4{result}.f32");
            let row = form.add(rows, format!("tld4.{channel}.2d.v4.{result}.f32{sampler}"), nvvm, operands);
            row.reads().requires.separate_samplers = Some(has_sampler);
        }}
    }
    let queries = [
        "width",
        "height",
        "depth",
        "array_size",
        "channel_order",
        "channel_data_type",
        "num_samples",
        "num_mipmap_levels",
    ];
    for_each! { (stem, count) in [("txq", 8), ("suq", 6)], query in &queries[..count] => {
        let row = rows.add(format!("{stem}.{query}.b32"), &[HANDLE], &[Type::I32]);
        row.nvvm(format!("{stem}.{}", dotted(query))).operands("$0, [$1]").reads();
    }}
    for (ptx, nvvm) in [("texref", "texture"), ("surfref", "surface"), ("samplerref", "sampler")] {
        rows.add(format!("istypep.{ptx}"), &[HANDLE], &[Type::I1]).nvvm(format!("istypep.{nvvm}"));
    }
}

fn surfaces(rows: &mut Rows) {
    for_each! {
        geometry in GEOMETRIES.into_iter().take(5),
        (bits, ty) in [(8, Type::I16), (16, Type::I16), (32, Type::I32), (64, Type::I64)],
        lanes in [1, 2, 4].into_iter().filter(|lanes| lanes * bits <= 128),
        edge in ["clamp", "trap", "zero"] => {
            let (name, nvvm, _) = geometry;
            let vector = if lanes == 1 { String::new() } else { format!("v{lanes}") };
            let ptx = format!("{name}{}{vector}.b{bits}.{edge}", if lanes == 1 { "" } else { "." });
            let nvvm = format!("{nvvm}.{vector}i{bits}.{edge}");
            let (mut form, results) = Form::yielding(ty, lanes);
            let operands = format!("{results}, {}", texel(&mut form, geometry, Type::I32, false));
            // It may trap.
            form.add(rows, format!("suld.b.{ptx}"), format!("suld.{nvvm}"), operands).reads().effect();
            let is_formattable = edge == "trap" && bits == 32;
            for access in ["b", "p"].into_iter().take(1 + usize::from(is_formattable)) {
                let mut form = Form::default();
                let operands = format!("{}, {}", texel(&mut form, geometry, Type::I32, false), form.list(ty, lanes));
                form.add(rows, format!("sust.{access}.{ptx}"), format!("sust.{access}.{nvvm}"), operands).memory();
            }
        }
    }
}
