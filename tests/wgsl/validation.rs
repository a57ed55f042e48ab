//! Small programs, one to a line, that WGSL's rules accept or refuse. Dawn must agree on each.

use crate::{skip, tools, wgsl};

const VALID: &str = include_str!("cases/valid.txt");
/// Each ends in a comment with the column and the message of its error.
const INVALID: &str = include_str!("cases/invalid.txt");

#[test]
fn valid_programs_become_valid_ir() {
    for text in VALID.lines() {
        let outcome = wgsl(text).parse().and_then(|module| warpline::ir::verify(&module));
        outcome.unwrap_or_else(|error| panic!("{text}\n{error}"));
    }
}

#[test]
fn invalid_programs_are_refused_at_their_place() {
    for line in INVALID.lines() {
        let (text, expected) = line.rsplit_once(" // ").unwrap();
        let Err(errors) = wgsl(text).parse() else { panic!("accepted: {text}") };
        assert_eq!(format!("{}: {}", errors[0].place.as_ref().unwrap().column, errors[0].message), expected, "{text}");
    }
}

#[test]
fn a_program_that_is_cut_anywhere_or_lacks_a_word_gets_an_answer() {
    for text in VALID.lines() {
        let words = Vec::from_iter(text.split(' '));
        let cut = text.char_indices().map(|(end, _)| text[..end].to_owned());
        for damaged in cut.chain((0..words.len()).map(|at| [&words[..at], &words[at + 1..]].concat().join(" "))) {
            match wgsl(&damaged).parse() {
                Ok(module) => warpline::ir::verify(&module).unwrap_or_else(|error| panic!("{damaged}\n{error}")),
                Err(errors) => assert!(errors[0].place.as_ref().unwrap().column > 0, "{damaged}"),
            }
        }
    }
}

#[test]
fn dawn_agrees() {
    if !tools::project("tests/hosts/dawn/node_modules").exists() {
        return skip("Dawn is not installed");
    }
    // The host's device has only these extensions.
    let suits = |text: &&str| {
        text.split("enable ").skip(1).all(|rest| rest.starts_with("f16") || rest.starts_with("subgroups"))
    };
    let (folder, texts) = (tools::scratch(), Vec::from_iter(VALID.lines().chain(INVALID.lines()).filter(suits)));
    let paths = Vec::from_iter(
        texts.iter().enumerate().map(|(at, text)| tools::write(folder.path().join(format!("{at}.wgsl")), text)),
    );
    let mut node = tools::command("node", "").unwrap();
    let output = node.arg(tools::project("tests/hosts/dawn/host.js")).args(&paths).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    for (text, path) in texts.iter().zip(&paths) {
        assert_eq!(report.contains(&format!("{}: ok", path.display())), !text.contains(" // "), "{text}");
    }
}

#[test]
fn the_deepest_nesting_fits_a_small_stack() {
    let nest =
        |open: &str, inside: &str, close: &str, depth| [&open.repeat(depth), inside, &close.repeat(depth)].concat();
    let (value, ty) = (nest("abs(1 + 2 * ", "x", ")", 255), nest("array<", "i32", ", 1>", 255));
    let text =
        format!("fn f(x: i32) {{ var a: {ty}; {} }}", nest("for (; x > 0;) {", &format!("_ = {value};"), "}", 126));
    let reader = std::thread::Builder::new().stack_size(640 << 10).spawn(move || wgsl(&text).parse().map(drop));
    reader.unwrap().join().unwrap().unwrap();
}
