//! A `build.rs` that compiles `kernels/saxpy.wir` to PTX and WGSL when its crate is built. The crate needs
//!
//! ```toml
//! [build-dependencies]
//! warpline = { version = "0.1", default-features = false, features = ["ptx", "wgsl"] }
//! ```
//!
//! and finds the code with `include_str!(concat!(env!("OUT_DIR"), "/saxpy.ptx"))`.

use std::error::Error;
use std::path::Path;
use warpline::{Compiler, Options, Source, Target};

fn main() -> Result<(), Box<dyn Error>> {
    let kernel = "kernels/saxpy.wir";
    println!("cargo::rerun-if-changed={kernel}");
    compile(kernel.as_ref(), std::env::var("OUT_DIR")?.as_ref())
}

fn compile(kernel: &Path, out_dir: &Path) -> Result<(), Box<dyn Error>> {
    let source = Source::read(kernel)?;
    for target in [Target::Ptx, Target::Wgsl] {
        let artifact = Compiler::new(Options::new(target)).compile([&source])?;
        std::fs::write(out_dir.join("saxpy").with_extension(target.name()), artifact.code)?;
    }
    Ok(())
}

#[test]
fn writes_both_targets() {
    let out_dir = tempfile::tempdir().unwrap();
    compile("examples/saxpy.wir".as_ref(), out_dir.path()).unwrap();
    let read = |name| std::fs::read_to_string(out_dir.path().join(name)).unwrap();
    assert!(read("saxpy.ptx").contains(".entry saxpy") && read("saxpy.wgsl").contains("@compute"));
}
