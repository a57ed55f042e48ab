//! Reading Vulkan SPIR-V.

use super::{Extras, Options, Places, explain, translate, with_stack};
use naga::Span;
use naga::front::spv;
use warpline_ir::{Diagnostics, Module};

const SELECTION_MERGE: u16 = 247;
const LOOP_MERGE: u16 = 246;
/// Enough for nested types and constants.
const LEAST_DEPTH: usize = 256;

/// Imports a SPIR-V binary. The module is not yet verified.
pub fn import_spirv(file: &str, bytes: &[u8], options: &Options) -> Result<Module, Diagnostics> {
    let places = Places::new(file, None);
    let opcodes = bytes.as_chunks::<4>().0.iter().map(|word| u16::from_le_bytes([word[0], word[1]]));
    let constructs = opcodes.filter(|opcode| [SELECTION_MERGE, LOOP_MERGE].contains(opcode)).count();
    // Each may nest in the one before, but SPIR-V allows no more than this many levels.
    with_stack(file, LEAST_DEPTH + 2 * constructs.min(1023), || {
        let settings = spv::Options { adjust_coordinate_space: false, ..spv::Options::default() };
        let source = spv::parse_u8_slice(bytes, &settings).map_err(|error| {
            let help = "give a valid compute shader for Vulkan, with logical addressing";
            places.error(Span::UNDEFINED, format!("cannot read this SPIR-V: {}", explain(&error)), help)
        })?;
        translate(&source, &places, &Extras::default(), options)
    })
}
