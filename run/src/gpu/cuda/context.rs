//! A context, the stream that work is queued on, and what must outlive that work.
//!
//! Every `unsafe` block here calls the driver with this context current, with handles made in it, and with pointers to
//! locals that outlive the call.

use super::Sharing;
use crate::runtime::driver::{Mailbox, Outcome, Owner, lock, lost};
use cudarc::driver::result::{self as cu, DriverError};
use cudarc::driver::sys::{self, CUresult};
use std::collections::VecDeque;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::Artifact;
use warpline_lower::messages::{self, REPORT_BYTES};

/// A wait with a timeout polls. Until this has passed it does not sleep, so that short kernels return at once.
const SPIN: Duration = Duration::from_millis(2);

/// One of the driver's handles.
#[derive(Debug)]
pub struct Handle<T>(pub *mut T);

// SAFETY: the driver's objects may be used from any thread, and from many at once.
unsafe impl<T> Send for Handle<T> {}
unsafe impl<T> Sync for Handle<T> {}

/// Host memory in which code describes its trap, as that can still be read after the context has failed.
pub struct Report {
    pub memory: Handle<c_void>,
    pub artifact: Arc<Artifact>,
}

/// What has lost its owner, but may still be in use by queued work.
pub enum Retired {
    Owner(#[expect(dead_code, reason = "it is only dropped")] Owner),
    Module(Handle<sys::CUmod_st>, Option<Handle<c_void>>),
}

#[derive(Default)]
struct Pending {
    /// Each with the event after which it can go.
    retired: VecDeque<(Handle<sys::CUevent_st>, Retired)>,
    /// The events around the last timed launch.
    timed: Option<[Handle<sys::CUevent_st>; 2]>,
    stream_owner: Option<Owner>,
}

pub struct Context {
    pub device: sys::CUdevice,
    sharing: Sharing,
    /// It is made when first needed, as that is slow and takes memory.
    handle: OnceLock<Result<Handle<sys::CUctx_st>, DriverError>>,
    stream: AtomicUsize,
    pending: Mutex<Pending>,
    pub reports: Mutex<Vec<Report>>,
    mailbox: Mailbox,
}

pub fn failed(error: DriverError) -> Diagnostic {
    let cause = error.error_string().map_or("unknown error".into(), CStr::to_string_lossy);
    Diagnostic::error(format!("CUDA failed: {cause} ({:?})", error.0))
}

/// Whether a kernel's fault has ended the context.
fn is_fatal(DriverError(code): DriverError) -> bool {
    matches!(
        code,
        CUresult::CUDA_ERROR_ILLEGAL_ADDRESS
            | CUresult::CUDA_ERROR_LAUNCH_TIMEOUT
            | CUresult::CUDA_ERROR_ASSERT
            | CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR
            | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION
            | CUresult::CUDA_ERROR_MISALIGNED_ADDRESS
            | CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE
            | CUresult::CUDA_ERROR_INVALID_PC
            | CUresult::CUDA_ERROR_LAUNCH_FAILED
    )
}

fn is_ready(result: CUresult) -> Result<bool, DriverError> {
    if result == CUresult::CUDA_ERROR_NOT_READY { Ok(false) } else { result.result().map(|()| true) }
}

fn record(stream: sys::CUstream, flags: sys::CUevent_flags) -> Result<Handle<sys::CUevent_st>, DriverError> {
    let event = cu::event::create(flags)?;
    unsafe { cu::event::record(event, stream) }.map(|()| Handle(event))
}

impl Context {
    pub fn new(device: sys::CUdevice, sharing: Sharing, mailbox: Mailbox) -> Self {
        let (handle, stream, pending, reports) = Default::default();
        Self { device, sharing, handle, stream, pending, reports, mailbox }
    }

    fn create(&self) -> Result<Handle<sys::CUctx_st>, DriverError> {
        if self.sharing == Sharing::Shared {
            return unsafe { cu::primary_ctx::retain(self.device) }.map(Handle);
        }
        let (mut context, flags) = (null_mut(), sys::CUctx_flags::CU_CTX_MAP_HOST as u32);
        unsafe { sys::cuCtxCreate_v2(&mut context, flags, self.device) }.result()?;
        // A new context is pushed on the thread's stack, whereas setting one replaces the top.
        unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) }.result().map(|()| Handle(context))
    }

    /// Runs `action` on the stream with this context current, then gives the thread back the context that it had, which
    /// its host's own CUDA code relies on.
    fn enter<T>(&self, action: impl FnOnce(sys::CUstream) -> Result<T, DriverError>) -> Result<T, DriverError> {
        let own = self.handle.get_or_init(|| self.create()).as_ref().map_err(|&error| error)?.0;
        let (earlier, stream) = (cu::ctx::get_current()?.unwrap_or(null_mut()), self.stream() as sys::CUstream);
        if earlier == own {
            return action(stream);
        }
        unsafe { cu::ctx::set_current(own) }?;
        let outcome = action(stream);
        unsafe { cu::ctx::set_current(earlier) }.and(outcome)
    }

    /// Any call can be the first to learn of a queued kernel's trap.
    pub fn call<T>(&self, action: impl FnOnce(sys::CUstream) -> Result<T, DriverError>) -> Outcome<T> {
        self.enter(action).map_err(|error| self.explain(error))
    }

    /// A call whose failure leaves nothing to be done.
    pub fn quietly(&self, action: impl FnOnce(sys::CUstream) -> Result<(), DriverError>) {
        self.enter(action).unwrap_or(());
    }

    fn explain(&self, error: DriverError) -> Diagnostics {
        if !is_fatal(error) {
            return failed(error).into();
        }
        let trap = lock(&self.reports).iter().find_map(|report| {
            // SAFETY: the allocation has this size, lives while it is listed, and the device has stopped writing it.
            let bytes = unsafe { std::slice::from_raw_parts_mut(report.memory.0.cast::<u8>(), REPORT_BYTES) };
            messages::decode_trap(&report.artifact.reflection, bytes).inspect(|_| bytes.fill(0))
        });
        let note = "after a kernel has trapped or faulted, CUDA works again only in a new process";
        trap.unwrap_or_else(|| lost(failed(error).message).note(note, None)).into()
    }

    pub fn stream(&self) -> usize {
        self.stream.load(Relaxed)
    }

    pub fn set_stream(&self, stream: usize, owner: Owner) -> Outcome {
        let mut pending = lock(&self.pending);
        self.order_streams(self.stream(), stream)?;
        self.stream.store(stream, Relaxed);
        let earlier = pending.stream_owner.replace(owner);
        // An owner's destructor may come back here.
        drop(pending);
        drop(earlier);
        Ok(())
    }

    pub fn order_streams(&self, first: usize, second: usize) -> Outcome {
        // 0 and 1 both name the default stream.
        if first.max(1) == second.max(1) {
            return Ok(());
        }
        self.call(|_| unsafe {
            let event = record(first as sys::CUstream, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
            sys::cuStreamWaitEvent(second as sys::CUstream, event.0, 0).result().and(cu::event::destroy(event.0))
        })
    }

    /// The driver takes a copy of pageable memory before it returns. Pinned memory it reads later, so that is waited for.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Outcome {
        self.call(|stream| unsafe {
            cu::memcpy_htod_async(address, bytes, stream)?;
            let is_pinned = sys::cuMemHostGetFlags(&mut 0, bytes.as_ptr().cast_mut().cast()) == CUresult::CUDA_SUCCESS;
            if is_pinned { cu::stream::synchronize(stream) } else { Ok(()) }
        })
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Outcome {
        self.call(|stream| unsafe {
            cu::memcpy_dtoh_async(bytes, address, stream).and_then(|()| cu::stream::synchronize(stream))
        })
    }

    /// Queues `launch` between two events.
    pub fn time(
        &self,
        stream: sys::CUstream,
        launch: impl FnOnce() -> Result<(), DriverError>,
    ) -> Result<(), DriverError> {
        let start = record(stream, sys::CUevent_flags::CU_EVENT_DEFAULT)?;
        let launched = launch();
        let end = record(stream, sys::CUevent_flags::CU_EVENT_DEFAULT)?;
        let earlier = lock(&self.pending).timed.replace([start, end]);
        earlier.into_iter().flatten().try_for_each(|event| unsafe { cu::event::destroy(event.0) }).and(launched)
    }

    pub fn wait(&self, timeout: Duration) -> Outcome<bool> {
        if self.handle.get().is_none() {
            return Ok(true);
        }
        let started = Instant::now();
        let is_done = self.call(|stream| {
            while timeout != Duration::MAX && !is_ready(unsafe { sys::cuStreamQuery(stream) })? {
                match started.elapsed() {
                    waited if waited >= timeout => return Ok(false),
                    waited if waited < SPIN => std::hint::spin_loop(),
                    waited => std::thread::sleep(waited / 64),
                }
            }
            // This also has the driver write what kernels have printed.
            unsafe { cu::stream::synchronize(stream) }?;
            let timed = lock(&self.pending).timed.take();
            timed.map_or(Ok(()), |events| self.deliver_time(events)).map(|()| true)
        });
        self.release_finished();
        is_done
    }

    fn deliver_time(&self, [start, end]: [Handle<sys::CUevent_st>; 2]) -> Result<(), DriverError> {
        let mut milliseconds = 0.0;
        unsafe {
            sys::cuEventSynchronize(end.0).result()?;
            sys::cuEventElapsedTime(&mut milliseconds, start.0, end.0).result()?;
            lock(&self.mailbox).elapsed = Duration::try_from_secs_f32(milliseconds / 1e3).ok();
            cu::event::destroy(start.0).and(cu::event::destroy(end.0))
        }
    }

    /// Releases something once the work that is queued now has finished.
    pub fn release_later(&self, retired: Retired) {
        let event = self.enter(|stream| {
            let mut status = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
            unsafe { sys::cuStreamIsCapturing(stream, &mut status) }.result()?;
            // Nothing runs while a graph is captured, and no event may be queried.
            let is_running = status == sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
            is_running.then(|| record(stream, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)).transpose()
        });
        match (event, retired) {
            (Ok(Some(event)), retired) => {
                lock(&self.pending).retired.push_back((event, retired));
                self.release_finished();
            }
            (_, Retired::Owner(_)) => {}
            // A graph may run it at any time, and a lost context has yet to report its trap.
            (_, module) => lock(&self.pending).retired.push_back((Handle(null_mut()), module)),
        }
    }

    fn release_finished(&self) {
        let mut finished = Vec::new();
        self.quietly(|_| {
            let retired = &mut lock(&self.pending).retired;
            while let Some(position) = retired.iter().position(|(event, _)| !event.0.is_null())
                && is_ready(unsafe { sys::cuEventQuery(retired[position].0.0) })?
            {
                finished.extend(retired.remove(position));
            }
            Ok(())
        });
        // With no lock held, as an owner's destructor may come back here.
        finished.into_iter().for_each(|retired| self.release(retired));
    }

    fn release(&self, (event, retired): (Handle<sys::CUevent_st>, Retired)) {
        self.quietly(|_| unsafe {
            if let Retired::Module(module, report) = &retired {
                cu::module::unload(module.0).unwrap_or(());
                if let Some(memory) = report {
                    lock(&self.reports).retain(|report| report.memory.0 != memory.0);
                    cu::free_host(memory.0).unwrap_or(());
                }
            }
            if event.0.is_null() { Ok(()) } else { cu::event::destroy(event.0) }
        });
    }
}

/// The device has waited for its queue.
impl Drop for Context {
    fn drop(&mut self) {
        let Some(Ok(context)) = self.handle.get() else { return };
        let retired = std::mem::take(&mut lock(&self.pending).retired);
        retired.into_iter().for_each(|retired| self.release(retired));
        match self.sharing {
            Sharing::Shared => unsafe { cu::primary_ctx::release(self.device) }.unwrap_or(()),
            Sharing::Private => unsafe { sys::cuCtxDestroy_v2(context.0) }.result().unwrap_or(()),
        }
    }
}
