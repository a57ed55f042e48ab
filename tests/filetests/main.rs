//! File tests: each `PASS/NAME.wir` has a program, what one pass must make of it, and a launch whose result must hold
//! before and after. docs/testing.md describes the files. With `BLESS=1` the expected text is rewritten.
//!
//! The real pipeline runs, with every other pass skipped, so a test calls a pass just as a compile does.

mod file;
mod launch;
#[expect(dead_code, reason = "these tests need no outside tool")]
#[path = "../common/tools.rs"]
mod tools;
mod trace;
#[expect(dead_code, reason = "only the command checks values early")]
#[path = "../../src/bin/warpline/values.rs"]
mod values;

use file::{Expectation, TestFile};
use libtest_mimic::{Arguments, Trial};
use rspirv::binary::Disassemble;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tools::Outcome;
use trace::Trace;
use warpline::{Pass, Target};

/// The passes that cannot leave their input as it is.
const ALWAYS_CHANGE: &[Pass] =
    &[Pass::Structure, Pass::WritePtx, Pass::WriteSpirv, Pass::WriteMsl, Pass::WriteWgsl, Pass::WriteWir];

fn main() -> ExitCode {
    let mut trials = vec![Trial::test("every_pass_has_tests", || Ok(every_pass_has_tests()?))];
    for folder in tools::entries(&tools::project("tests/filetests")).into_iter().filter(|path| path.is_dir()) {
        for path in tools::entries(&folder) {
            trials.push(Trial::test(file::name_of(&path), move || Ok(check(&path)?)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Each pass needs a test where it does its job, and one where it must not.
fn every_pass_has_tests() -> Outcome {
    let mut lacking = Vec::new();
    for &pass in Pass::ALL {
        let folder = tools::project("tests/filetests").join(pass.name());
        let paths: Vec<PathBuf> = if folder.is_dir() { tools::entries(&folder) } else { Vec::new() };
        let files = paths.iter().map(|path| TestFile::read(path)).collect::<Outcome<Vec<_>>>()?;
        let acts = |file: &TestFile| matches!(file.expectation, Expectation::Text | Expectation::Error);
        if !files.iter().any(acts) {
            lacking.push(format!("`{}` has no test that expects text or an error", pass.name()));
        }
        if files.iter().all(acts) && !ALWAYS_CHANGE.contains(&pass) {
            lacking.push(format!("`{}` has no test that expects no change", pass.name()));
        }
    }
    if lacking.is_empty() { Ok(()) } else { Err(lacking.join("\n")) }
}

fn check(path: &Path) -> Outcome {
    let blesses = std::env::var_os("BLESS").is_some();
    let mut file = TestFile::read(path)?;
    let compiler = file.compiler()?;

    if let Some(launch) = &mut file.launch {
        let mut jobs = file.jobs.clone();
        let build = compiler.build(&file.inputs);
        let module = if jobs.is_empty() { build } else { build.hooks(&mut jobs) }.unoptimized();
        let result = launch.run(&module.map_err(|errors| format!("linking the input: {errors}"))?);
        if blesses && launch.result.is_empty() {
            launch.result = result;
        } else if result != launch.result {
            return Err(format!("the input gives\n  {result}\nand not\n  {}", launch.result));
        }
    }

    let (mut trace, mut jobs) = (Trace::new(file.pass, file.launch.as_ref()), file.jobs.clone());
    let build = compiler.build(&file.inputs).only_passes(&file.passes).verify_each_pass().observer(&mut trace);
    let built = if jobs.is_empty() { build } else { build.hooks(&mut jobs) }.compile();
    let (found, text) = match built {
        Err(errors) => (Expectation::Error, errors.to_string()),
        Ok(artifact) if artifact.reflection.target == Target::SpirV && file.pass == Pass::WriteSpirv => (
            Expectation::Text,
            rspirv::dr::load_bytes(&artifact.code).map_err(|error| error.to_string())?.disassemble(),
        ),
        Ok(_) => trace.effect(),
    };
    if found != file.expectation {
        return Err(format!("expected {:?}, and found {found:?}\n{text}", file.expectation));
    }
    trace.check_results(found == Expectation::Error)?;
    let (old, new) = (file.source.clone(), file.with_expected(&text));
    match old.lines().zip(new.lines()).position(|(old, new)| old != new) {
        _ if old == new => Ok(()),
        _ if blesses => Ok(drop(tools::write(path.into(), new))),
        line => {
            let line = line.unwrap_or(old.lines().count().min(new.lines().count())) + 1;
            Err(format!("{}:{line}: the text differs from here on. `BLESS=1` accepts this:\n{text}", path.display()))
        }
    }
}
