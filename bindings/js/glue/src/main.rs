//! Writes the JavaScript and the types for a wasm-bindgen module, and the module that they load.

use std::error::Error;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let [module, folder] = &arguments[..] else { return Err("usage: warpline-js-glue MODULE.wasm FOLDER".into()) };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("warpline").web(true)?.typescript(true);
    bindgen.reset_state_function(true).remove_name_section(true).remove_producers_section(true);
    Ok(bindgen.generate(folder)?)
}
