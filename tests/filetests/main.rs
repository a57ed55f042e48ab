//! File tests: each `PASS/NAME.wir` has a program, what one pass must make of it, and a launch whose result must hold
//! before and after. docs/testing.md describes the files. With `BLESS=1` the expected text is rewritten.
//!
//! The real pipeline runs, with every other pass skipped, so a test calls a pass just as a compile does.

mod file;
mod launch;
#[path = "../common/reimport.rs"]
mod reimport;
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
use warpline::Pass;

/// The passes that leave code, and no IR.
const WRITERS: &[Pass] = &[Pass::WritePtx, Pass::WriteSpirv, Pass::WriteMsl, Pass::WriteWgsl, Pass::WriteWir];

fn main() -> ExitCode {
    let mut trials = vec![
        Trial::test("every_pass_has_tests", || Ok(every_pass_has_tests()?)),
        Trial::test("the_manual_lists_every_pass", || Ok(the_manual_lists_every_pass()?)),
    ];
    for folder in tools::entries(&tools::project("tests/filetests")).into_iter().filter(|path| path.is_dir()) {
        for path in tools::entries(&folder) {
            trials.push(Trial::test(file::name_of(&path), move || Ok(check(&path)?)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Each pass needs a test where it does its job, and unless it always acts, one where it must not.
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
        if files.iter().all(acts) && !WRITERS.contains(&pass) && pass != Pass::Structure {
            lacking.push(format!("`{}` has no test that expects no change", pass.name()));
        }
    }
    if lacking.is_empty() { Ok(()) } else { Err(lacking.join("\n")) }
}

fn the_manual_lists_every_pass() -> Outcome {
    const RULE: &str = "|---|---|\n";
    let path = tools::project("docs/passes.md");
    let page = String::from_utf8_lossy(&tools::read(&path)).replace("\r\n", "\n");
    let (introduction, _) = page.split_once(RULE).ok_or("the page has no table")?;
    let rows = Pass::ALL.iter().map(|pass| format!("| `{}` | {} |\n", pass.name(), pass.description()));
    compare(&path, &page, &format!("{introduction}{RULE}{}", String::from_iter(rows)))
}

fn check(path: &Path) -> Outcome {
    let mut file = TestFile::read(path)?;
    let compiler = file.compiler()?;

    if let Some(launch) = &mut file.launch {
        let mut jobs = file.jobs.clone();
        let build = compiler.build(&file.inputs);
        let module = if jobs.is_empty() { build } else { build.hooks(&mut jobs) }.unoptimized();
        let result = launch.run(&module.map_err(|errors| format!("linking the input: {errors}"))?);
        if blesses() && launch.result.is_empty() {
            launch.result = result;
        } else if result != launch.result {
            return Err(format!("the input gives\n  {result}\nand not\n  {}", launch.result));
        }
    }

    let (mut trace, mut jobs) = (Trace::new(file.pass, file.launch.as_ref()), file.jobs.clone());
    let build = compiler.build(&file.inputs).only_passes(&file.passes).verify_each_pass().observer(&mut trace);
    let built = if jobs.is_empty() { build } else { build.hooks(&mut jobs) }.compile();
    if let (Ok(artifact), Some(launch), true) = (&built, &file.launch, WRITERS.contains(&file.pass))
        && let Some(result) = launch.run_code(artifact).filter(|result| *result != launch.result)
    {
        return Err(format!("the code gives\n  {result}\nand not\n  {}", launch.result));
    }
    let (found, text) = match built {
        Err(errors) => (Expectation::Error, errors.to_string()),
        Ok(artifact) if file.pass == Pass::WriteSpirv => (
            Expectation::Text,
            rspirv::dr::load_bytes(&artifact.code).map_err(|error| error.to_string())?.disassemble(),
        ),
        Ok(_) => trace.effect(),
    };
    if found != file.expectation {
        return Err(format!("expected {:?}, and found {found:?}\n{text}", file.expectation));
    }
    trace.check_results(found == Expectation::Error)?;
    compare(path, &file.source, &file.with_expected(&text))
}

/// Checks a file's text, or with `BLESS=1` rewrites it.
fn compare(path: &Path, old: &str, new: &str) -> Outcome {
    if old == new {
        return Ok(());
    }
    if blesses() {
        tools::write(path.into(), new);
        return Ok(());
    }
    let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    let rest = Vec::from_iter(new.lines().skip(same)).join("\n");
    Err(format!("{}:{}: the text differs from here on. `BLESS=1` makes it:\n{rest}", path.display(), same + 1))
}

fn blesses() -> bool {
    std::env::var_os("BLESS").is_some()
}
