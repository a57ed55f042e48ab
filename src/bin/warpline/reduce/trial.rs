//! Running the user's command on a module, and telling whether it fails as it first did.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use warpline::Diagnostic;

/// The name that the command is given each module under.
pub const FILE: &str = "candidate.wir";

/// An edit can make a loop endless, so a run may take only this many times as long as the first, and a second more.
const MAX_SLOWDOWN: u32 = 10;

pub struct Trial<'a> {
    words: &'a [OsString],
    folder: TempDir,
    timeout: Duration,
    /// How the first run ended; `None` if it had to be stopped.
    status: Option<ExitStatus>,
    sign: Sign,
    pub runs: u32,
}

/// What tells the failure from others with its exit status.
enum Sign {
    Message(String),
    Gist(String),
}

impl<'a> Trial<'a> {
    /// Runs the command on the whole module, to learn how it fails.
    pub fn first(words: &'a [OsString], message: Option<String>, seconds: Option<u32>, text: &str) -> Outcome<Self> {
        let folder = TempDir::with_prefix("warpline-reduce-");
        let folder = folder.map_err(|error| Diagnostic::error(format!("cannot make a temporary folder: {error}")))?;
        let limit = seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let (timeout, sign) = (limit.unwrap_or(Duration::MAX), Sign::Gist(String::new()));
        let mut trial = Self { words, folder, timeout, status: None, sign, runs: 0 };
        let start = Instant::now();
        let (status, printed) = trial.run(text)?;
        trial.timeout = limit.unwrap_or(start.elapsed() * MAX_SLOWDOWN + Duration::from_secs(1));
        if status.is_some_and(|status| status.success()) {
            let error = Diagnostic::error("the command succeeds on this module, so there is no failure to keep");
            return Err(error.help("give one that exits with a status other than 0 for the module in `{}`"));
        }
        if let Some(message) = message.as_ref().filter(|message| !printed.contains(*message)) {
            let error = Diagnostic::error(format!("the command fails, but does not print `{message}`"));
            return Err(error.note(format!("it prints `{}`", first_error(&printed)), None));
        }
        (trial.status, trial.sign) = (status, message.map_or_else(|| Sign::Gist(gist(&printed)), Sign::Message));
        Ok(trial)
    }

    pub fn still_fails(&mut self, text: &str) -> Outcome<bool> {
        let (status, printed) = self.run(text)?;
        Ok(status == self.status
            && match &self.sign {
                Sign::Message(message) => printed.contains(message),
                Sign::Gist(first) => status.is_none() || gist(&printed) == *first,
            })
    }

    /// How the command ended, and what it printed: standard error first.
    fn run(&mut self, text: &str) -> Outcome<(Option<ExitStatus>, String)> {
        self.runs += 1;
        self.execute(text)
            .map_err(|error| Diagnostic::error(format!("cannot run `{}`: {error}", self.words[0].display())))
    }

    fn execute(&self, text: &str) -> io::Result<(Option<ExitStatus>, String)> {
        let [module, errors, results] = [FILE, "stderr", "stdout"].map(|name| self.folder.path().join(name));
        fs::write(&module, text)?;
        let with_module = |word: &OsString| match word.to_str() {
            Some(word) => word.replace("{}", &module.to_string_lossy()).into(),
            None => word.clone(),
        };
        let mut words = Vec::from_iter(self.words.iter().map(with_module));
        if words == self.words {
            words.push(module.into());
        }
        // Files, since a pipe would have to be drained, and stays open for as long as any grandchild lives.
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).stderr(File::create(&errors)?).stdout(File::create(&results)?);
        let (mut child, start) = (command.spawn()?, Instant::now());
        let mut status = None;
        while status.is_none() && start.elapsed() < self.timeout {
            std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(50)));
            status = child.try_wait()?;
        }
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let printed = [fs::read(errors)?, fs::read(results)?].join(&b'\n');
        Ok((status, String::from_utf8_lossy(&printed).into()))
    }
}

type Outcome<T> = Result<T, Diagnostic>;

impl std::fmt::Display for Trial<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.status, &self.sign) {
            (None, _) => write!(f, "a run of over {} s", self.timeout.as_secs()),
            (Some(status), Sign::Gist(text)) if text.is_empty() => write!(f, "{status}"),
            (Some(status), Sign::Gist(text) | Sign::Message(text)) => write!(f, "{status}, with {text:?}"),
        }
    }
}

/// From the word `error` to the end of its line, which leaves out the place; or else the first line.
fn first_error(printed: &str) -> &str {
    let start = printed.to_ascii_lowercase().find("error").unwrap_or(0);
    printed[start..].trim_start().lines().next().unwrap_or_default()
}

/// The first error with `N` for each number, since sizes, lines and values' names change as the module shrinks.
fn gist(printed: &str) -> String {
    let mut gist = String::new();
    for character in first_error(printed).chars() {
        match character {
            '0'..='9' if gist.ends_with('N') => {}
            '0'..='9' => gist.push('N'),
            other => gist.push(other),
        }
    }
    gist
}
