//! What clang writes as bitcode gives the PTX that it gives as text.

use crate::common::clang::{CLANG, compile, llvm_ir};
use crate::common::skip;
use crate::common::tools::{entries, project};
use warpline::{Compiler, Options, Source, Target};

/// The cases take these in turn.
const FORMS: [(&str, &str); 4] = [
    (CLANG, "-O2 -Xclang -disable-llvm-passes"),
    (CLANG, "-O2 -gline-tables-only"),
    ("clang++-19", "-O2 -g"),
    (CLANG, "-O1 -g"),
];

fn ptx(source: &Source) -> Option<String> {
    let mut options = Options::new(Target::Ptx);
    options.heap_bytes = 1 << 16;
    Compiler::new(options).compile([source]).ok().map(|artifact| artifact.text().unwrap().into())
}

#[test]
fn cases_give_the_same_ptx_from_both_forms() {
    let files = entries(&project("tests/cases"));
    let cases = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "cu"));
    let mut compiled = 0;
    for (case, (clang, flags)) in cases.zip(FORMS.into_iter().cycle()) {
        let (text, bitcode) = match (llvm_ir(clang, flags, case), compile(clang, &format!("{flags} -c"), case, "bc")) {
            (Ok(text), Ok(bitcode)) => (ptx(&text), ptx(&bitcode)),
            (Err(why), _) | (_, Err(why)) => return skip(why),
        };
        assert!(bitcode == text, "{} by {clang} {flags}", case.display());
        compiled += usize::from(text.is_some());
    }
    // The others need a second module.
    assert!(compiled > 100, "{compiled}");
}
