//! The parts of a launch that need no GPU: what goes in each binding, and what the kernel left there.

use crate::diagnostics::{Thrown, thrown};
use serde::Deserialize;
use serde_json::json;
use warpline::Reflection;
use warpline::run::{Arg, Bindings, Launch};
use warpline_bindings::json::read;
use wasm_bindgen::prelude::wasm_bindgen;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    kernel: String,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    args: Vec<Argument>,
    overrides: Vec<(String, f64)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Argument {
    Buffer(usize),
    Value { bytes: Vec<u8>, buffers: Vec<(u32, usize)> },
}

/// One launch, to which its buffers and globals are added. Before the kernel runs, `bind` it and take the bindings'
/// contents. Afterwards add their contents to a second one, `finish` that, and take the buffers.
#[wasm_bindgen]
pub struct Dispatch {
    reflection: Reflection,
    launch: Launch,
    contents: Vec<Vec<u8>>,
}

#[wasm_bindgen]
impl Dispatch {
    /// A launch with no buffers so far.
    #[wasm_bindgen(constructor)]
    pub fn new(reflection: &str, description: &str) -> Result<Self, Thrown> {
        let description: Description = read("launch", description).map_err(thrown)?;
        let mut launch = Launch::new(description.kernel, description.grid, description.block);
        launch.shared_bytes = description.shared_bytes;
        launch.overrides = description.overrides;
        launch.args.extend(description.args.into_iter().map(|argument| match argument {
            Argument::Buffer(position) => Arg::Buffer(position),
            Argument::Value { bytes, buffers } => Arg::Struct { bytes, buffers },
        }));
        Ok(Self { reflection: read("reflection", reflection).map_err(thrown)?, launch, contents: Vec::new() })
    }

    /// Adds the next buffer.
    #[wasm_bindgen(js_name = addBuffer)]
    pub fn add_buffer(&mut self, bytes: Vec<u8>) {
        self.launch.buffers.push(bytes);
    }

    /// Gives a global its contents.
    #[wasm_bindgen(js_name = addGlobal)]
    pub fn add_global(&mut self, name: String, bytes: Vec<u8>) {
        self.launch.globals.push((name, bytes));
    }

    /// Checks the launch and lays it out. Gives the JSON of each override's key and value.
    pub fn bind(&mut self) -> Result<String, Thrown> {
        let bindings = Bindings::new(&self.reflection, &self.launch).map_err(thrown)?;
        self.contents = bindings.contents;
        Ok(json!(bindings.overrides).to_string())
    }

    /// The bytes of one binding.
    #[wasm_bindgen(js_name = takeContents)]
    pub fn take_contents(&mut self, binding: usize) -> Vec<u8> {
        std::mem::take(&mut self.contents[binding])
    }

    /// Adds what the kernel left in the next binding; nothing if that is read-only.
    #[wasm_bindgen(js_name = addContents)]
    pub fn add_contents(&mut self, bytes: Vec<u8>) {
        self.contents.push(bytes);
    }

    /// Updates the buffers. Gives the JSON of the `printed` text and of the `errors`, such as a trap.
    pub fn finish(&mut self) -> Result<String, Thrown> {
        let mut bindings = Bindings::new(&self.reflection, &self.launch).map_err(thrown)?;
        bindings.contents = std::mem::take(&mut self.contents);
        let errors = bindings.finish(&mut self.launch).err().unwrap_or_default();
        Ok(json!({ "printed": self.launch.printed, "errors": errors }).to_string())
    }

    /// One of the launch's buffers.
    #[wasm_bindgen(js_name = takeBuffer)]
    pub fn take_buffer(&mut self, position: usize) -> Vec<u8> {
        std::mem::take(&mut self.launch.buffers[position])
    }
}
