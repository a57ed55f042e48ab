//! Whole programs through every back end, on every device and validator that this machine has.
//!
//! A test is named `CASE/FORM/LEVEL/HOST`. docs/testing.md says how to add a case.

mod case;
#[path = "../common/mod.rs"]
mod common;
mod data;
mod front_ends;
mod graphs;
mod hosts;
mod operations;
mod shapes;
mod spec;

use case::{Case, Form};
use common::{clang, cpu, dawn, metal, tools};
use hosts::Host;
use libtest_mimic::{Arguments, Trial};
use std::collections::BTreeMap;
use std::process::{Command, ExitCode};
use std::sync::{Arc, mpsc};
use std::{env, thread, time::Duration};
use tools::Outcome;
use warpline::OptLevel;

/// Far more than any test takes: it only keeps a miscompiled loop from hanging the run.
const PATIENCE: Duration = Duration::from_secs(180);

/// Set in a process that runs one test for another.
const IS_CHILD: &str = "WARPLINE_TEST_CHILD";

/// A trap or a fault ends CUDA for the whole process, and so would fail the tests beside it. Each gets its own.
fn check(name: &str, case: &Case, form: &Form, level: OptLevel, host: Host) -> Outcome {
    if host != Host::CUDA || env::var_os(IS_CHILD).is_some() {
        return case.check(name, form, level, host);
    }
    let mut child = Command::new(env::current_exe().map_err(|error| error.to_string())?);
    let output = child.args([name, "--exact", "--include-ignored"]).env(IS_CHILD, "1").output();
    let report = String::from_utf8_lossy(&output.map_err(|error| error.to_string())?.stdout).into_owned();
    if report.contains("ok. 1 passed") { Ok(()) } else { Err(report) }
}

fn trial(name: String, case: Arc<Case>, form: &'static Form, level: OptLevel, host: Host) -> Trial {
    Trial::test(name.clone(), move || {
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().name(name.clone()).spawn(move || sender.send(check(&name, &case, form, level, host)))?;
        match receiver.recv_timeout(PATIENCE) {
            Ok(outcome) => Ok(outcome?),
            Err(mpsc::RecvTimeoutError::Timeout) => Err("it hung".into()),
            Err(mpsc::RecvTimeoutError::Disconnected) => Err("it panicked: see above".into()),
        }
    })
}

/// What this machine lacks, and how many tests that cost.
#[derive(Default)]
struct Missing {
    probed: BTreeMap<&'static str, Outcome>,
    skipped: BTreeMap<String, usize>,
}

impl Missing {
    fn skips(&mut self, form: &Form, host: Host) -> bool {
        let compilers = form.clang.into_iter().flat_map(|(clang, _)| [clang::CLANG, clang]);
        let mut needed = Vec::from_iter(compilers.map(|clang| tools::find(clang).map(drop)));
        needed.push(self.probed.entry(host.name()).or_insert_with(|| host.probe()).clone());
        let cause = needed.into_iter().rev().find_map(Result::err);
        cause.map(|cause| *self.skipped.entry(cause).or_default() += 1).is_some()
    }

    /// Whether anything is missing that `scripts/setup` installs.
    fn is_avoidable(&self) -> bool {
        let no_cuda = self.probed.get(Host::CUDA.name()).and_then(|outcome| outcome.as_ref().err());
        self.skipped.keys().any(|cause| Some(cause) != no_cuda)
    }
}

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    // A line for each of thousands of tests would bury the failures.
    arguments.quiet |= arguments.format.is_none() && arguments.filter.is_none();
    let cases = match env::var_os("WARPLINE_CASES") {
        Some(folder) => Vec::from_iter(case::discover(&std::path::absolute(folder).expect("a folder's name"))),
        None => case::discover(&tools::project("tests/cases"))
            .chain(front_ends::cases())
            .chain(graphs::cases())
            .chain(operations::cases())
            .collect(),
    };
    let (mut trials, mut missing) = (Vec::new(), Missing::default());
    for case in cases.into_iter().map(Arc::new) {
        for form in case.forms() {
            let compiled = form.levels.iter().flat_map(|&(level, ordinary)| {
                Host::COMPILED.iter().map(move |&host| (level, host, ordinary.contains(&host)))
            });
            let as_written = (OptLevel::O0, Host::Unoptimized, form.levels[0].0 == OptLevel::O0);
            for (level, host, is_ordinary) in [as_written].into_iter().chain(compiled) {
                let name = format!("{}/{}/{level:?}/{}", case.name, form.name, host.name());
                let trial = trial(name, case.clone(), form, level, host).with_ignored_flag(!is_ordinary);
                if !arguments.is_filtered_out(&trial) && !arguments.is_ignored(&trial) && !missing.skips(form, host) {
                    trials.push(trial);
                }
            }
        }
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    hosts::close_all();
    missing.skipped.iter().for_each(|(cause, count)| eprintln!("skipped {count} tests: {cause}"));
    if missing.is_avoidable() && !common::is_quick_tier() {
        eprintln!("scripts/test installs the missing tools");
        if common::is_ci() {
            return ExitCode::FAILURE;
        }
    }
    conclusion.exit_code()
}
