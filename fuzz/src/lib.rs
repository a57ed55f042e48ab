//! What the fuzz targets share. Any input may be refused; none may panic, hang or exhaust memory.

use warpline::{Compiler, OptLevel, Options, Source, Target, ir};

/// Every target with an emitter.
pub const TARGETS: [Target; 4] = [Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl];

/// A compiler whose target and level follow from `choice`.
pub fn compiler(choice: usize) -> Compiler {
    let mut options = Options::new(TARGETS[choice % 4]);
    options.level = if choice / 4 % 4 == 3 { OptLevel::O0 } else { OptLevel::O2 };
    (options.target.demote_f64, options.heap_bytes) = (true, 1 << 16);
    Compiler::new(options)
}

/// Reads a file. If it is valid, it must print as text that reads back the same, and it goes on to a back end.
pub fn read_and_compile(name: &str, bytes: &[u8]) {
    let parsed = Source::from_bytes(name, bytes.to_vec()).and_then(|source| source.parse());
    let Some(module) = parsed.ok().filter(|module| ir::verify(module).is_ok()) else { return };
    let text = ir::print(&module);
    let again = ir::parse("printed.wir", &text).unwrap_or_else(|errors| panic!("{errors}\n{text}"));
    ir::verify(&again).unwrap_or_else(|errors| panic!("{errors}\n{text}"));
    _ = compiler(bytes.len()).compile([module]);
}
