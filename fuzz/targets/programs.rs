//! Generated programs: the optimiser keeps their results, and no emitter refuses them.

#![no_main]

use warpline::generate::Program;
use warpline::{Compiler, Diagnostics, ir, run};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, bytes @ ..] = bytes else { return };
    let mut options = warpline_fuzz::compiler(usize::from(*choice)).options().clone();
    (options.heap_bytes, options.target.profile.max_storage_buffers) = (1 << 20, 32);
    let program = Program::new(bytes, options.target.target);
    let (compiler, source) = (Compiler::new(options), program.source());
    let fail = |errors: Diagnostics| -> ! { panic!("{errors}\n{}", source.text()) };
    let result = |module: Result<ir::Module, Diagnostics>| {
        let mut launch = program.launch();
        module.and_then(|module| run::interpret(&module, &mut launch)).unwrap_or_else(|errors| fail(errors));
        launch.buffers
    };
    let (mut parts, mut jobs) = program.split();
    parts.rotate_left(usize::from(*choice) % 3);
    let expected = result(compiler.build([&source]).unoptimized());
    assert!(result(compiler.build(&parts).hooks(&mut jobs).optimized()) == expected, "{}", source.text());
    compiler.compile([&source]).unwrap_or_else(|errors| fail(errors));
});
