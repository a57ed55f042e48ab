//! Reading Vulkan SPIR-V.

mod binary;
mod normalize;
mod sizes;

use super::{Extras, Options, Outcome, Places, explain, limits, translate};
use naga::front::spv;
use naga::{Expression, MathFunction, PredeclaredType, Scalar, Span, VectorSize};
use sizes::Sizes;
use spirv::Op;
use warpline_ir::{Diagnostics, Global, Init, Linkage, Module, Space};

/// Imports a little-endian SPIR-V binary. The module is not yet verified.
pub fn import_spirv(file: &str, bytes: &[u8], options: &Options) -> Result<Module, Diagnostics> {
    import(bytes, &Places::new(file, None), options).map_err(|error| (*error).into())
}

fn import(bytes: &[u8], places: &Places, options: &Options) -> Outcome<Module> {
    let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    let instructions = binary::instructions(&words).filter(|_| bytes.len().is_multiple_of(4)).ok_or_else(|| {
        let message = "cannot read this SPIR-V: it is cut short, or has an unknown instruction";
        places.error(Span::UNDEFINED, message, "check it with `spirv-val`")
    })?;
    let nesting = limits::spirv::measure(&instructions, places)?;
    let declarations = instructions.split(|&(op, _)| op == Op::Function).next().unwrap_or_default();
    let sizes = Sizes::find(declarations, &options.overrides, places)?;
    limits::spirv::check_sizes(declarations, |id| sizes.scalar(id), places)?;
    let normalized = normalize::normalize(&words, &instructions, &sizes, places)?;

    let extras = Extras { has_volatile: normalized.has_volatile, ..Extras::default() };
    let mut module = nesting.import(
        places,
        || parse(normalized.words, places),
        |source| translate(source, places, &extras, options),
    )?;
    // What is specialised must be a symbol or a parameter.
    for (name, number) in sizes.taken {
        let mut global = Global::new(module.unused_name(&name), Linkage::Internal, Space::Global, 4, 4);
        (global.init, global.read_only) = (Init::Bytes(module.add_data(&number.to_le_bytes())), true);
        module.add_global(global);
    }
    Ok(module)
}

fn parse(words: Vec<u32>, places: &Places) -> Outcome<naga::Module> {
    let settings = spv::Options { adjust_coordinate_space: false, ..spv::Options::default() };
    let mut source = spv::Frontend::new(words.into_iter(), &settings).parse().map_err(|error| {
        let help = "give a valid compute shader for Vulkan, with logical addressing and only what naga reads";
        places.error(Span::UNDEFINED, format!("cannot read this SPIR-V: {}", explain(&error)), help)
    })?;
    declare_split_results(&mut source);
    Ok(source)
}

/// naga reads `modf` and `frexp`, but does not declare the types of their results.
fn declare_split_results(source: &mut naga::Module) {
    let splits = |it: &Expression| matches!(it, Expression::Math { fun: MathFunction::Modf | MathFunction::Frexp, .. });
    if source.functions.iter().any(|(_, function)| function.expressions.iter().any(|(_, it)| splits(it))) {
        for size in [None, Some(VectorSize::Bi), Some(VectorSize::Tri), Some(VectorSize::Quad)] {
            for scalar in [Scalar::F16, Scalar::F32, Scalar::F64] {
                source.generate_predeclared_type(PredeclaredType::ModfResult { size, scalar });
                source.generate_predeclared_type(PredeclaredType::FrexpResult { size, scalar });
            }
        }
    }
}
