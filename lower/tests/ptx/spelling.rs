//! Holds the text of the samples still, so that a machine with no NVIDIA GPU notices a wrong instruction.
//!
//! `BLESS=1` rewrites the files in `expected`. Read what changed, and run `a_device_agrees_with_the_interpreter`.

use crate::samples;
use std::path::Path;
use warpline_ir::Module;
use warpline_lower::{Target, TargetOptions, lower};

/// A longer expansion is made of instructions that shorter ones show, and the legaliser's tests interpret it.
const MAX_INSTRUCTIONS: usize = 8;

fn text_of(module: &Module) -> String {
    let mut options = TargetOptions::new(Target::Ptx);
    (options.profile.sm, options.optimize) = (90, false);
    lower(module.clone(), &options, &mut Default::default()).unwrap().text().unwrap().into()
}

fn assert_unchanged(file: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ptx/expected").join(file);
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(path, text).unwrap();
    }
    let expected = std::fs::read_to_string(path).unwrap();
    for (line, (got, expected)) in (1..).zip(text.lines().zip(expected.lines())) {
        assert_eq!(got, expected, "line {line} of {file}");
    }
    assert_eq!(text.lines().count(), expected.lines().count(), "the length of {file}");
}

/// A sample's own instructions: those after the loads of its three operands, and before the address of its result.
fn own_instructions(text: &str) -> Vec<&str> {
    let lines = Vec::from_iter(text.lines().map(str::trim));
    let start = lines.iter().position(|line| line.starts_with("ld.") && line.ends_with("+16];")).unwrap();
    let end = lines.iter().rposition(|line| line.starts_with("mul.wide.s32") && line.ends_with(", 8;")).unwrap();
    lines[start + 1..end].to_vec()
}

#[test]
fn each_operation_is_spelled_as_it_was() {
    let mut listing = String::new();
    for sample in samples::all().1 {
        let Some(operands) = sample.operands else { continue };
        let text = text_of(&sample.module);
        let instructions = own_instructions(&text);
        if instructions.len() <= MAX_INSTRUCTIONS {
            let code = Vec::from_iter(sample.code.split_whitespace().skip(1)).join(" ");
            listing += &format!("{operands}: {code} => {}\n", instructions.join(" "));
        }
    }
    assert_unchanged("operations.txt", &listing);
}

#[test]
fn control_flow_calls_and_globals_are_spelled_as_they_were() {
    assert_unchanged("programs.ptx", &text_of(&samples::parse(samples::PROGRAMS)));
}
