//! The pass runner. Every [`Pass`] is called through it, so that each can be timed, shown, verified and tested alone.

mod observer;
mod table;
mod unit;

pub use observer::{Observer, Snapshot, Stage};
pub use table::Pass;
pub use unit::{Code, FunctionUnit, Unit};

use std::time::Instant;
use warpline_ir::{Diagnostic, Diagnostics, Module};

/// Runs passes. The default one does nothing else, at the cost of two tests a pass.
#[derive(Default)]
pub struct Runner<'a> {
    observer: Option<&'a mut dyn Observer>,
    settings: Settings<'a>,
    /// When the running pass started, if the observer wants timings.
    started: Option<Instant>,
}

/// All of a runner that other threads can share.
#[derive(Clone, Copy, Default)]
struct Settings<'a> {
    /// Whether there is anything to do around a pass.
    is_active: bool,
    verifies: bool,
    only: Option<&'a [Pass]>,
}

impl<'a> Runner<'a> {
    /// Shows `observer` the result of each pass and stage.
    pub fn observe(&mut self, observer: &'a mut dyn Observer) {
        (self.observer, self.settings.is_active) = (Some(observer), true);
    }

    /// Verifies the result of each pass.
    pub fn verify_each(&mut self) {
        (self.settings.verifies, self.settings.is_active) = (true, true);
    }

    /// Skips every pass but these.
    pub fn run_only(&mut self, passes: &'a [Pass]) {
        (self.settings.only, self.settings.is_active) = (Some(passes), true);
    }

    /// Whether it may skip a pass.
    pub fn skips_passes(&self) -> bool {
        self.settings.only.is_some()
    }

    /// Runs a pass that cannot fail. A pass that is skipped gives the default, which must mean that it did nothing.
    #[inline]
    pub fn run<U: Unit, R: Default>(
        &mut self,
        pass: Pass,
        unit: &mut U,
        run: impl FnOnce(&mut U) -> R,
    ) -> Result<R, Diagnostics> {
        self.try_run(pass, unit, |unit| Ok::<R, Diagnostics>(run(unit)))
    }

    /// As [`Self::run`], for a pass that can refuse the program.
    #[inline]
    pub fn try_run<U: Unit, R: Default, E: Into<Diagnostics>>(
        &mut self,
        pass: Pass,
        unit: &mut U,
        run: impl FnOnce(&mut U) -> Result<R, E>,
    ) -> Result<R, Diagnostics> {
        if self.settings.is_active && !self.start(pass) {
            return Ok(R::default());
        }
        let result = run(unit).map_err(Into::into)?;
        if self.settings.is_active {
            self.finish(pass, unit)?;
        }
        Ok(result)
    }

    /// Returns whether the pass is to run.
    #[cold]
    fn start(&mut self, pass: Pass) -> bool {
        // WebAssembly has no clock, so it is read only on request.
        self.started = self.observer.as_ref().is_some_and(|observer| observer.wants_timings()).then(Instant::now);
        self.settings.only.is_none_or(|only| only.contains(&pass))
    }

    /// The observer comes before the verifier, so that what a pass has broken can be dumped.
    #[cold]
    fn finish(&mut self, pass: Pass, unit: &dyn Unit) -> Result<(), Diagnostics> {
        if let Some(observer) = &mut self.observer {
            observer.snapshot(&Snapshot { pass, time: self.started.map(|started| started.elapsed()), unit });
            if let Some((module, func, body)) = unit.as_function() {
                observer.after_pass(pass.name(), module, func, body);
            }
        }
        if !self.settings.verifies {
            return Ok(());
        }
        let blame = |error| internal_error(error, format_args!("`{}` has left invalid code", pass.name()));
        unit.verify().map_err(|errors| errors.into_iter().map(blame).collect())
    }

    /// Makes runners like this one for other threads; `None` if an observer must see the passes in a row.
    pub fn for_threads(&self) -> Option<impl Fn() -> Runner<'a> + Sync + use<'a>> {
        let settings = self.settings;
        self.observer.is_none().then_some(move || Runner { settings, ..Runner::default() })
    }

    /// Shows the observer the end of a stage.
    pub fn end_stage(&mut self, stage: Stage, module: &Module) {
        if let Some(observer) = &mut self.observer {
            observer.after_stage(stage, module);
        }
    }

    /// Whether passes should take the time to explain their decisions.
    pub fn wants_remarks(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.wants_remarks())
    }

    /// Tells the observer of a decision.
    pub fn remark(&mut self, remark: Diagnostic) {
        if let Some(observer) = &mut self.observer {
            observer.remark(remark);
        }
    }
}

/// Marks an error as the compiler's own fault, and says what was found to be wrong.
#[cold]
pub fn internal_error(mut error: Diagnostic, finding: std::fmt::Arguments) -> Diagnostic {
    error.message = format!("internal error: {finding}: {}", error.message);
    error.help("this is a fault in Warpline; please report it, with the input")
}
