//! The linker, on `.wir` modules that follow one another in the input. What it links must be valid.

#![no_main]

use warpline::{Source, ir};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let parts = text.split("wir 1").skip(1).map(|part| Source::new("part.wir", format!("wir 1{part}")).parse());
    let mut modules = Vec::from_iter(parts.flatten().filter(|module| ir::verify(module).is_ok()));
    let mut compiler = warpline_fuzz::compiler(text.len());
    if let Some(library) = modules.pop_if(|_| text.len().is_multiple_of(3)) {
        compiler = compiler.with_library(library).expect("it is verified");
    }
    if let Ok(linked) = compiler.build(modules).link() {
        ir::verify(&linked).unwrap_or_else(|errors| panic!("{errors}\n{}", ir::print(&linked)));
        _ = compiler.compile([linked]);
    }
});
