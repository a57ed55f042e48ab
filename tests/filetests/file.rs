//! Reading a test's file, and writing it back with new expected text.

use crate::launch::StatedLaunch;
use crate::tools::{self, Outcome};
use crate::values;
use std::collections::BTreeMap;
use std::path::Path;
use warpline::ir::Module;
use warpline::settings::{COMPILING, LINKING, PROFILE};
use warpline::{Compiler, Diagnostic, Diagnostics, Hooks, Job, Options, Pass, Source, Target};

const EXPECT: &str = "; expect: ";
const PART: &str = "\n; --- ";

/// What the pass must do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    /// Change the program into the expected text.
    Text,
    /// Run, and change nothing.
    Unchanged,
    /// Not run, since the pipeline finds no need of it.
    Skipped,
    /// Refuse the program with the expected text.
    Error,
}

pub struct TestFile {
    pub source: String,
    /// The pass that its folder is named for.
    pub pass: Pass,
    /// That one, and those that run with it.
    pub passes: Vec<Pass>,
    options: Options,
    pub inputs: Vec<Source>,
    libraries: Vec<Source>,
    pub jobs: Jobs,
    /// Only a test of an error may lack one.
    pub launch: Option<StatedLaunch>,
    pub expectation: Expectation,
}

/// A front end whose deferred jobs are parts of the file, by their keys.
#[derive(Clone, Default)]
pub struct Jobs(BTreeMap<String, Source>);

impl Jobs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Hooks for Jobs {
    fn resolve_deferred(&mut self, job: &Job, module: &mut Module) -> Result<(), Diagnostics> {
        *module = self.0.get(&job.key).ok_or(Diagnostic::error("the file has no such job"))?.parse()?;
        Ok(())
    }
}

/// `PASS/NAME.wir`.
pub fn name_of(path: &Path) -> String {
    let mut parts = path.iter().rev().map(|part| part.to_string_lossy());
    let (file, folder) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    format!("{folder}/{file}")
}

impl TestFile {
    pub fn read(path: &Path) -> Outcome<Self> {
        let (name, source) = (name_of(path), String::from_utf8_lossy(&tools::read(path)).replace("\r\n", "\n"));
        Self::parse(&name, source).map_err(|error| format!("{name}: {error}"))
    }

    fn parse(name: &str, source: String) -> Outcome<Self> {
        let (program, expected) = source.split_once(EXPECT).ok_or("there is no `; expect:` line")?;
        let expectation = match expected.lines().next() {
            Some("text") => Expectation::Text,
            Some("unchanged") => Expectation::Unchanged,
            Some("skipped") => Expectation::Skipped,
            Some("error") => Expectation::Error,
            _ => return Err("`expect` takes text, unchanged, skipped or error".into()),
        };
        // A comment starts with a capital, so a mistyped directive is not taken for one.
        let header = program.lines().map_while(|line| line.strip_prefix("; ")?.into());
        let directives = header.filter_map(|line: &str| line.split_once(':'));
        let mut directives =
            BTreeMap::from_iter(directives.filter(|(key, _)| key.bytes().all(|c| c.is_ascii_lowercase())));
        let mut take = |key| directives.remove(key).map(str::trim);

        let pass = pass_named(name.split('/').next().unwrap_or_default())?;
        let passes = match take("with").unwrap_or_default() {
            "all" => Pass::ALL.to_vec(),
            names => names.split_whitespace().map(pass_named).chain([Ok(pass)]).collect::<Outcome<_>>()?,
        };
        let options = options(take("target").unwrap_or("wir"), take("options").unwrap_or_default())?;
        let launch = match (take("threads"), take("arguments"), take("result")) {
            (threads, Some(arguments), Some(result)) => Some(StatedLaunch::parse(threads, arguments, result)?),
            (None, None, None) if expectation == Expectation::Error => None,
            (None, None, Some("none")) => None,
            _ => return Err("a test needs `arguments` and a `result`".into()),
        };
        if let Some(key) = directives.keys().next() {
            return Err(format!("there is no directive `{key}`"));
        }

        let mut parts = program.split(PART);
        let mut inputs = vec![Source::new(name, parts.next().unwrap_or_default())];
        let (mut libraries, mut jobs) = (Vec::new(), Jobs::default());
        for (title, text) in parts.filter_map(|part| part.split_once('\n')) {
            let part = Source::new(format!("{title}.wir"), text);
            match title.split_once(' ') {
                None if title == "input" => inputs.push(part),
                None if title == "library" => libraries.push(part),
                Some(("job", key)) => _ = jobs.0.insert(key.into(), part),
                _ => return Err(format!("a part is an input, a library or a job, and not `{title}`")),
            }
        }
        Ok(Self { source, pass, passes, options, inputs, libraries, jobs, launch, expectation })
    }

    pub fn compiler(&self) -> Outcome<Compiler> {
        let add = |compiler: Compiler, library: &Source| compiler.with_library(library.parse()?);
        self.libraries.iter().try_fold(Compiler::new(self.options.clone()), add).map_err(|errors| errors.to_string())
    }

    /// The file with this expected text, and with its launch's result if it left that empty.
    pub fn with_expected(&self, text: &str) -> String {
        let start = self.source.find(EXPECT).unwrap_or_default();
        let end = self.source[start..].find('\n').map_or(self.source.len(), |length| start + length);
        let mut kept = self.source[..end].to_owned();
        if let Some(launch) = self.launch.as_ref().filter(|launch| !launch.result.is_empty()) {
            kept = kept.replacen("; result:\n", &format!("; result: {}\n", launch.result), 1);
        }
        text.lines().fold(kept + "\n", |file, line| file + format!("; {line}").trim_end() + "\n")
    }
}

fn pass_named(name: &str) -> Outcome<Pass> {
    Pass::from_name(name).ok_or_else(|| format!("there is no pass `{name}`"))
}

/// `settings` has words such as `sm=80`, with the names that the C and Python APIs use.
fn options(target: &str, settings: &str) -> Outcome<Options> {
    let mut targets = [Target::Wir, Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl].into_iter();
    let mut options = Options::new(targets.find(|it| it.name() == target).ok_or("there is no such target")?);
    for word in settings.split_whitespace() {
        let (name, value) = word.split_once('=').unwrap_or((word, "true"));
        let setting = [LINKING, COMPILING, PROFILE].into_iter().flatten().find(|setting| setting.name == name);
        values::apply(setting.ok_or(format!("there is no option `{name}`"))?.kind, value, &mut options)?;
    }
    Ok(options)
}
