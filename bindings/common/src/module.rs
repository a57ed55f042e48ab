//! A module that another language holds, and may hold for too long.

use crate::{Outcome, Unit, refuse};
use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use warpline::Diagnostic;
use warpline::ir::{self, FuncId, Module};

/// A reference to a module. Clones name the same one.
#[derive(Clone, Default)]
pub struct SharedModule(Arc<Mutex<State>>);

#[derive(Default)]
pub(crate) struct State {
    pub module: Module,
    /// The functions that builders are writing. Each stands in the module as a declaration meanwhile.
    pub open: Vec<FuncId>,
    /// Whether a hook is writing into a body, which holds handles of this module.
    pub is_pinned: bool,
    condition: Condition,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Condition {
    #[default]
    Sound,
    HalfLinked,
    GivenBack,
}

impl State {
    pub fn check_closed(&self) -> Outcome {
        let Some(&func) = self.open.first() else { return Ok(()) };
        refuse(format!("`{}` is still being built", self.module.name(func)), "finish its builder first")
    }
}

impl From<Module> for SharedModule {
    fn from(module: Module) -> Self {
        Self(Arc::new(Mutex::new(State { module, ..State::default() })))
    }
}

impl SharedModule {
    pub(crate) fn lock(&self) -> Outcome<MutexGuard<'_, State>> {
        let state = self.0.lock().map_err(|_| Diagnostic::error("an internal error has damaged this module"))?;
        match state.condition {
            Condition::Sound => Ok(state),
            Condition::HalfLinked => refuse("a failed link has left this module incomplete", "start a new one"),
            Condition::GivenBack => {
                refuse("the hook that was given this module has returned", "keep the module's text, not the module")
            }
        }
    }

    /// Shares `module` during one call of a hook. References that outlive the call give errors.
    pub fn lend<T>(module: &mut Module, hook: impl FnOnce(&SharedModule) -> Outcome<T>) -> Outcome<T> {
        let shared = Self::from(take(module));
        let outcome = hook(&shared);
        let soundness = shared.lock().and_then(|state| state.check_closed());
        // Even a damaged module goes back, since the pipeline looks up in it where the error was.
        let mut state = shared.0.lock().unwrap_or_else(PoisonError::into_inner);
        (*module, state.condition) = (take(&mut state.module), Condition::GivenBack);
        outcome.and_then(|result| soundness.map(|()| result))
    }

    /// Links an input into it. If the input does not parse or verify, the module is as it was.
    pub fn add(&self, input: Unit) -> Outcome {
        let other = match input {
            Unit::Source(source) => source.parse()?,
            Unit::Module(module) => Arc::unwrap_or_clone(module),
        };
        ir::verify(&other)?;
        let mut state = self.lock()?;
        ir::link(&mut state.module, other).inspect_err(|_| state.condition = Condition::HalfLinked)
    }

    /// Removes everything, so that a hook can add a rewritten text.
    pub fn clear(&self) -> Outcome {
        let mut state = self.lock()?;
        state.check_closed()?;
        if state.is_pinned {
            return refuse("this hook cannot clear its module", "rewrite the module in `finish_ir`");
        }
        state.module = Module::new();
        Ok(())
    }

    /// Its text form.
    pub fn print(&self) -> Outcome<String> {
        Ok(ir::print(&self.lock()?.module))
    }

    /// A copy, to be an input or a library.
    pub fn to_unit(&self) -> Outcome<Unit> {
        let state = self.lock()?;
        state.check_closed()?;
        Ok(Unit::Module(state.module.clone().into()))
    }
}
