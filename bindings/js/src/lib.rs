//! The WebAssembly half of the npm package. Only `lib/` calls it, and `lib/api.d.ts` is what users see.
//!
//! Records cross as JSON and bytes as arrays. An `Err` is the JSON of a list of diagnostics.

mod build;
mod diagnostics;
mod dispatch;

use diagnostics::{Thrown, thrown};
use rspirv::binary::Disassemble;
use warpline::Diagnostic;
use wasm_bindgen::prelude::wasm_bindgen;

/// WebAssembly cannot unwind, so a panic becomes an exception, after which the caller replaces the instance.
#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
}

/// A SPIR-V module as text.
#[wasm_bindgen]
pub fn disassemble(code: &[u8]) -> Result<String, Thrown> {
    let module = rspirv::dr::load_bytes(code);
    Ok(module.map_err(|error| thrown(Diagnostic::error(format!("this is not SPIR-V: {error}"))))?.disassemble())
}
