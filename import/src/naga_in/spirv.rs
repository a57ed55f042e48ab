//! Reading Vulkan SPIR-V.

use super::{Extras, Options, Places, explain, limits, translate};
use naga::Span;
use naga::front::spv;
use warpline_ir::{Diagnostics, Module};

/// Imports a little-endian SPIR-V binary. The module is not yet verified.
pub fn import_spirv(file: &str, bytes: &[u8], options: &Options) -> Result<Module, Diagnostics> {
    let places = Places::new(file, None);
    let parse = || {
        let settings = spv::Options { adjust_coordinate_space: false, ..spv::Options::default() };
        spv::parse_u8_slice(bytes, &settings).map_err(|error| {
            let help = "give a valid compute shader for Vulkan, with logical addressing";
            places.error(Span::UNDEFINED, format!("cannot read this SPIR-V: {}", explain(&error)), help)
        })
    };
    limits::spirv::measure(bytes, &places)
        .and_then(|nesting| {
            nesting.import(&places, parse, |source| translate(source, &places, &Extras::default(), options))
        })
        .map_err(|error| (*error).into())
}
