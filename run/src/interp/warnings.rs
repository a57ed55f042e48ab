//! What is suspect but has a result all the same: races outside shared memory, and indexes that are clamped.

use super::Machine;
use super::races::{Site, Touch};
use super::report::Outcome;
use super::thread::Turn;
use rustc_hash::FxHashSet;
use warpline_ir::{Diagnostic, Severity};

const MAX_WARNINGS: usize = 20;

/// A launch's warnings, one for each place in the source or pair of places.
#[derive(Default)]
pub struct Warnings {
    seen: FxHashSet<[Site; 2]>,
    pub list: Vec<Diagnostic>,
}

impl Warnings {
    /// Adds them to those of earlier launches.
    pub fn add_to(self, list: &mut Vec<Diagnostic>) {
        self.list.into_iter().for_each(|warning| add(list, warning));
    }
}

/// Adds a warning unless one like it has the same places. The optimiser makes several instructions of one place.
fn add(list: &mut Vec<Diagnostic>, warning: Diagnostic) {
    let places = |it: &Diagnostic| [it.place.clone(), it.notes.last().and_then(|note| note.place.clone())];
    let [here, there] = places(&warning);
    let same = [[here.clone(), there.clone()], [there, here]];
    if list.len() < MAX_WARNINGS && !list.iter().any(|it| it.help == warning.help && same.contains(&places(it))) {
        list.push(warning);
    }
}

impl Turn<'_, '_> {
    /// Warns of the step that is being executed.
    pub fn warn(&mut self, message: impl FnOnce() -> String, help: &str) -> Outcome {
        let touch = self.touch();
        self.machine.warn(touch, touch.site, |_| Diagnostic::error(message()).help(help))
    }
}

impl Machine<'_> {
    /// Reports what `describe` says of an instruction that a thread is at, unless it has been reported with `other`
    /// before. In a strict launch it is an error.
    #[cold]
    pub(super) fn warn(&mut self, at: Touch, other: Site, describe: impl FnOnce(&mut Self) -> Diagnostic) -> Outcome {
        if self.limits.strict {
            return Err(describe(self).into());
        }
        if self.warnings.list.len() == MAX_WARNINGS
            || !self.warnings.seen.insert([at.site.min(other), at.site.max(other)])
        {
            return Ok(());
        }
        let warning = describe(self);
        let mut warning = self.blame_touch(warning, at);
        warning.severity = Severity::Warning;
        add(&mut self.warnings.list, warning);
        Ok(())
    }
}
