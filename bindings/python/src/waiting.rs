//! Waiting for a launch, while Ctrl+C still works.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use warpline::run::Launch;
use warpline_bindings::{Outcome, without_panic};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// As much as a main thread has, since a driver's shader compiler runs on it.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` on a thread of its own, as a wait inside a driver cannot be broken off. If a signal's handler raises an
/// exception meanwhile, the launch is cancelled and that thread is left to finish alone.
pub fn launch_interruptibly(
    py: Python<'_>,
    mut launch: Launch,
    work: impl FnOnce(&mut Launch) -> Outcome + Send + 'static,
) -> PyResult<(Launch, Outcome)> {
    let (cancelled, (sender, receiver)) = (launch.cancelled.clone(), mpsc::channel());
    std::thread::Builder::new().name("warpline launch".into()).stack_size(STACK_BYTES).spawn(move || {
        let outcome = without_panic(|| work(&mut launch));
        sender.send((launch, outcome)).unwrap_or(());
    })?;
    let wait = move || loop {
        match receiver.recv_timeout(SIGNAL_INTERVAL) {
            Ok(finished) => break Ok(finished),
            Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
            Err(RecvTimeoutError::Disconnected) => break Err(PyRuntimeError::new_err("the launch's thread has died")),
        }
    };
    py.detach(wait).inspect_err(|_| cancelled.store(true, Relaxed))
}
