//! Tests that are `.wir` files. With `BLESS=1` they are rewritten to say what happens now.
//!
//! - In `files/errors`, each error of the parser or verifier is a `; error:` comment on its line.
//! - A file in `files/canonical` verifies, and prints as itself.

use std::path::{Path, PathBuf};
use warpline_ir::text::{parse, print, print_without_locations};
use warpline_ir::{Op, Traits, verify};

fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(folder).read_dir().unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap().replace("\r\n", "\n"))).collect()
}

fn compare(path: &Path, written: &str, actual: &str) {
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(path, actual).unwrap();
    }
    for (number, (written, actual)) in written.lines().zip(actual.lines()).enumerate() {
        assert_eq!(actual, written, "{}:{}", path.display(), number + 1);
    }
    assert_eq!(actual.lines().count(), written.lines().count(), "{}", path.display());
}

#[test]
fn errors_are_on_their_lines() {
    const MARK: &str = " ; error: ";
    for (path, source) in files("errors") {
        let errors = parse("test.wir", &source).and_then(|module| verify(&module)).expect_err("the file has errors");
        let mut lines: Vec<String> = source.lines().map(|line| line.split(MARK).next().unwrap().into()).collect();
        for error in errors {
            lines[error.place.expect("every error has a place").line as usize - 1].extend([MARK, &error.message]);
        }
        compare(&path, &source, &(lines.join("\n") + "\n"));
    }
}

#[test]
fn canonical_files_print_as_themselves() {
    for (path, source) in files("canonical") {
        let module = parse("test.wir", &source).unwrap();
        verify(&module).unwrap();
        let printed = print(&module);
        compare(
            &path,
            &source,
            &if source.contains(" at ") { printed.clone() } else { print_without_locations(&module) },
        );
        assert_eq!(print(&parse("other.wir", &printed).unwrap()), printed, "{}", path.display());
    }
}

#[test]
fn canonical_files_have_every_opcode() {
    let modules: Vec<_> = files("canonical").iter().map(|(_, source)| parse("test.wir", source).unwrap()).collect();
    let bodies = modules.iter().flat_map(|module| module.functions().values()).map(|function| &function.body);
    let seen: Vec<Op> = bodies.flat_map(|body| body.values().map(|value| body[value].op)).collect();
    let missing: Vec<_> = Op::ALL.iter().filter(|op| !op.has(Traits::INTERNAL) && !seen.contains(op)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

/// Whatever is accepted must also print, and whatever verifies must come back the same.
#[test]
fn damaged_files_give_errors_or_modules() {
    let mut random = fastrand::Rng::with_seed(1);
    for (_, source) in files("canonical") {
        let words: Vec<&str> = source.split_inclusive([' ', '\n', '(', ')', ',']).collect();
        for _ in 0..400 {
            let mut damaged = words.clone();
            let at = random.usize(..words.len());
            match random.u32(..8) {
                0 => damaged.truncate(at),
                1 => damaged[at] = "",
                _ => damaged[at] = words[random.usize(..words.len())],
            }
            let Ok(module) = parse("test.wir", &damaged.concat()) else { continue };
            let printed = print(&module);
            if verify(&module).is_ok() {
                assert_eq!(print(&parse("test.wir", &printed).unwrap()), printed);
            }
        }
    }
}
