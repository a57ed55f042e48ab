//! The files in `tests/released`, which version 0.1.0 wrote from this project's own programs. They are never rewritten.

use crate::support::Program;
use std::path::{Path, PathBuf};
use warpline::run::Launch;
use warpline::{Compiler, Options, Source, Target, ir};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released")
}

fn source(path: &Path) -> Source {
    Source::new(path.display().to_string(), std::fs::read_to_string(path).unwrap())
}

#[test]
fn every_file_of_the_release_opens() {
    let paths = Vec::from_iter(folder().read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert!(!paths.is_empty());
    for path in paths {
        let source = source(&path);
        let printed = source.parse().and_then(|module| ir::verify(&module).map(|()| ir::print(&module)));
        let again = Source::new("again.wir", printed.unwrap_or_else(|errors| panic!("{errors}")));
        let compiled = Compiler::new(Options::new(Target::Ptx)).compile([&again]);
        compiled.unwrap_or_else(|errors| panic!("{}: {errors}", path.display()));
    }
}

#[test]
fn the_releases_own_heap_still_runs() {
    let mut launch = Launch::new("heap_list", [1, 1, 1], [1, 1, 1]);
    launch.push_buffer(vec![0; 4]);
    launch.push_buffer(2u32.to_le_bytes().into());
    launch.args.reverse();
    Program::of(vec![source(&folder().join("heap_list.wir"))]).assert_gives(&launch, &[31 * 31 + 31 + 1]);
}

#[test]
fn coroutines_that_the_release_split_are_kept_from_those_to_be_split() {
    let inputs = ["co_escaping_handle.wir", "co_generator_linked.wir"].map(|name| source(&folder().join(name)));
    let errors = Compiler::new(Options::new(Target::Ptx)).compile(&inputs).unwrap_err();
    assert!(errors.to_string().contains("were split earlier"), "{errors}");
}

#[test]
fn flags_that_mean_nothing_are_dropped() {
    let printed = |[and, store]: [&str; 2]| {
        let text =
            format!("wir 1\nfunc @f(%i: i32, %p: ptr) {{\n %x = and {and} %i, %i\n store {store} %p, %x\n return\n}}");
        ir::print(&ir::parse("f.wir", &text).unwrap())
    };
    assert_eq!(printed(["nsw", "pure invariant"]), printed(["", ""]));
}
