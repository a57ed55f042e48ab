//! The interpreter as a device. One thread owns its arrays and programs, and works through a queue of jobs.

use super::memory::{ArrayId, Arrays, MAX_OBJECT_BYTES};
use super::storage::HostMemory;
use super::{Buffer, Machine, Resident, primitives};
use crate::request::Request;
use crate::runtime::driver::{
    Code, Description, Driver, Loaded, Mailbox, Memory, Opened, Outcome, Owner, lock, out_of_memory,
};
use crate::supplied::Values;
use crate::{Dispatch, Launch, Limits};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use warpline_ir::{Diagnostic, Diagnostics, Module};
use warpline_lower::{Artifact, Profile, Target};

/// With more jobs queued, a launch or a write waits.
const MAX_JOBS: usize = 1024;

type Job = Box<dyn FnOnce(&mut Worker) -> Outcome + Send>;

/// What the thread owns.
struct Worker {
    arrays: Arrays,
    programs: FxHashMap<u64, Resident>,
    mailbox: Mailbox,
}

/// How many jobs are unfinished, and the signal that one has finished.
type Backlog = (Mutex<usize>, Condvar);

struct Queue {
    jobs: mpsc::Sender<Job>,
    backlog: Arc<Backlog>,
    /// How many numbers arrays have taken, and the ids that are free again, oldest first.
    ids: Mutex<(usize, VecDeque<ArrayId>)>,
    programs: AtomicU64,
    /// What the queued launches watch.
    cancelled: Mutex<Arc<AtomicBool>>,
}

pub fn open(mailbox: Mailbox) -> Opened {
    let ((jobs, queued), backlog) = (mpsc::channel(), Arc::<Backlog>::default());
    let theirs = backlog.clone();
    std::thread::Builder::new()
        .name("warpline interp".into())
        .spawn(move || work(queued, &theirs, mailbox))
        .map_err(|error| Diagnostic::error(format!("cannot start the interpreter's thread: {error}")))?;
    let mut profile = Profile::baseline(Target::Wir);
    profile.max_shared_bytes = u32::MAX;
    let mut description = Description::with_pointers("the interpreter".into(), profile);
    description.max_array_bytes = MAX_OBJECT_BYTES.min(isize::MAX as u64);
    let (ids, programs, cancelled) = Default::default();
    Ok((description, Box::new(Arc::new(Queue { jobs, backlog, ids, programs, cancelled }))))
}

fn work(jobs: mpsc::Receiver<Job>, (unfinished, finished): &Backlog, mailbox: Mailbox) {
    let mut worker = Worker { arrays: Arrays::default(), programs: FxHashMap::default(), mailbox };
    for job in jobs {
        let outcome = catch_unwind(AssertUnwindSafe(|| job(&mut worker))).unwrap_or_else(|_| Err(internal_error()));
        if let Err(errors) = outcome {
            lock(&worker.mailbox).failure.get_or_insert(errors);
        }
        *lock(unfinished) -= 1;
        finished.notify_all();
    }
}

fn internal_error() -> Diagnostics {
    let error = Diagnostic::error("internal error: the interpreter has panicked");
    error.help("this is a bug in Warpline; please report it with the inputs").into()
}

impl Queue {
    fn push(&self, job: impl FnOnce(&mut Worker) -> Outcome + Send + 'static) {
        *lock(&self.backlog.0) += 1;
        // The thread lives for as long as this sender.
        self.jobs.send(Box::new(job)).unwrap_or(());
    }

    /// Whether at most `jobs` were left in time.
    fn wait_until(&self, jobs: usize, timeout: Duration) -> bool {
        let (unfinished, finished) = &*self.backlog;
        let waited = finished.wait_timeout_while(lock(unfinished), timeout, |left| *left > jobs);
        *waited.unwrap_or_else(PoisonError::into_inner).0 <= jobs
    }

    /// Queues a job, and waits for its answer.
    fn ask<T: Send + 'static>(&self, job: impl FnOnce(&mut Worker) -> Outcome<T> + Send + 'static) -> Outcome<T> {
        let (sender, answer) = mpsc::channel();
        self.push(move |worker| sender.send(job(worker)).or(Ok(())));
        answer.recv().unwrap_or_else(|_| Err(internal_error()))
    }

    fn add(self: &Arc<Self>, memory: HostMemory) -> Outcome<Box<dyn Memory>> {
        let (taken, free) = &mut *lock(&self.ids);
        let id = free.pop_front().or_else(|| ArrayId::new(*taken).inspect(|_| *taken += 1));
        let id =
            id.ok_or_else(|| Diagnostic::error(format!("the interpreter cannot hold more than {taken} arrays")))?;
        let host_address = memory.address() as u64;
        self.push(move |worker| {
            worker.arrays.insert(id, memory);
            Ok(())
        });
        Ok(Box::new(Allocation { id, host_address, queue: self.clone() }))
    }
}

impl Driver for Arc<Queue> {
    fn allocate(&self, bytes: u64) -> Outcome<Box<dyn Memory>> {
        self.wait_until(MAX_JOBS, Duration::MAX);
        self.add(HostMemory::zeroed(bytes as usize).ok_or_else(|| out_of_memory(bytes))?)
    }

    fn import(&self, address: u64, bytes: u64, owner: Owner) -> Outcome<Box<dyn Memory>> {
        let memory = HostMemory::imported(address as usize, bytes as usize, owner);
        self.add(memory.ok_or_else(|| Diagnostic::error("the array's address is null"))?)
    }

    fn load(&self, code: Arc<Code>) -> Outcome<Box<dyn Loaded>> {
        let Some((module, _)) = &code.module else {
            return Err(Diagnostic::error("the interpreter runs modules, and no artifacts").into());
        };
        let defined = match primitives::with_definitions(module) {
            Cow::Owned(module) => Some(module),
            Cow::Borrowed(_) => None,
        };
        let source = Arc::new(Source { id: self.programs.fetch_add(1, Relaxed), code, defined });
        Ok(Box::new(Program { source, queue: self.clone() }))
    }

    fn wait(&self, timeout: Duration) -> Outcome<bool> {
        Ok(self.wait_until(0, timeout))
    }

    fn cancel(&self) {
        std::mem::take(&mut *lock(&self.cancelled)).store(true, Relaxed);
    }
}

struct Allocation {
    id: ArrayId,
    host_address: u64,
    queue: Arc<Queue>,
}

impl Memory for Allocation {
    fn write(&self, offset: u64, bytes: &[u8]) -> Outcome {
        self.queue.wait_until(MAX_JOBS, Duration::MAX);
        let (id, bytes) = (self.id, bytes.to_vec());
        self.queue.push(move |worker| {
            worker.arrays.bytes(id)[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
            Ok(())
        });
        Ok(())
    }

    fn read(&self, offset: u64, bytes: &mut [u8]) -> Outcome {
        let (id, len) = (self.id, bytes.len());
        let copy = self.queue.ask(move |worker| Ok(worker.arrays.bytes(id)[offset as usize..][..len].to_vec()))?;
        bytes.copy_from_slice(&copy);
        Ok(())
    }

    fn address(&self) -> Option<u64> {
        Some(self.id.address())
    }

    fn exported_address(&self) -> Option<u64> {
        Some(self.host_address)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let id = self.id;
        self.queue.push(move |worker| {
            worker.arrays.remove(id);
            Ok(())
        });
        lock(&self.queue.ids).1.push_back(id.next_generation());
    }
}

struct Source {
    id: u64,
    code: Arc<Code>,
    /// The module with its intrinsics defined, if that differs.
    defined: Option<Module>,
}

impl Source {
    fn module(&self) -> &Module {
        let loaded = self.code.module.as_ref().map(|(module, _)| module);
        self.defined.as_ref().or(loaded).expect("only a module is loaded")
    }
}

impl Worker {
    /// Takes out a program's globals, which are made when first needed.
    fn take(&mut self, source: &Source) -> Outcome<Resident> {
        let new = || Resident::new(source.module(), source.code.limits).map_err(|error| (*error).into());
        self.programs.remove(&source.id).map_or_else(new, Ok)
    }

    fn with_globals<T>(
        &mut self,
        source: &Source,
        action: impl FnOnce(&mut Resident) -> super::Outcome<T>,
    ) -> Outcome<T> {
        let mut resident = self.take(source)?;
        let outcome = action(&mut resident);
        self.programs.insert(source.id, resident);
        outcome.map_err(|error| (*error).into())
    }

    fn launch(&mut self, source: &Source, launch: &Launch, buffers: &[Buffer], limits: Limits, timed: bool) -> Outcome {
        let module = source.module();
        let kernel = super::find_kernel(module, launch).map_err(|error| *error)?;
        let mut machine = Machine::new(module, kernel, launch, limits, self.take(source)?);
        machine.memory.borrow_arrays(std::mem::take(&mut self.arrays), buffers);
        let started = Instant::now();
        let outcome = machine.run(launch, buffers);
        let elapsed = started.elapsed();
        self.arrays = machine.memory.return_arrays(buffers);
        let warnings = std::mem::take(&mut machine.warnings);
        let (resident, printed) = machine.finish(outcome.is_ok());
        self.programs.insert(source.id, resident);
        let mut mail = lock(&self.mailbox);
        mail.printed += &printed;
        warnings.add_to(&mut mail.warnings);
        mail.elapsed = timed.then_some(elapsed).or(mail.elapsed);
        outcome.map_err(|error| (*error).into())
    }
}

struct Program {
    source: Arc<Source>,
    queue: Arc<Queue>,
}

impl Loaded for Program {
    fn launch(&self, _: usize, request: &Request, _: &Values, dispatch: &Dispatch) -> Outcome {
        let (source, timed) = (self.source.clone(), dispatch.timed);
        let mut launch = Launch::new(request.kernel, request.grid, request.block);
        launch.shared_bytes = request.shared_bytes;
        (launch.args, launch.overrides) = (request.args.into(), request.overrides.into());
        launch.cancelled = lock(&self.queue.cancelled).clone();
        let buffer = |array: &crate::Array| Some(Buffer { address: array.address()?, len: array.len() as usize });
        let buffers = Vec::from_iter(dispatch.arrays.iter().filter_map(buffer));
        let (steps, strict) = (dispatch.max_steps.unwrap_or(source.code.limits.steps), dispatch.strict);
        let limits = Limits { steps, strict: strict || source.code.limits.strict, ..source.code.limits };
        self.queue.wait_until(MAX_JOBS, Duration::MAX);
        self.queue.push(move |worker| worker.launch(&source, &launch, &buffers, limits, timed));
        Ok(())
    }

    fn compile(&self, _: usize, _: &Request) -> Outcome<Option<Arc<Artifact>>> {
        Ok(None)
    }

    fn write_global(&self, name: &str, bytes: &[u8]) -> Outcome {
        let global = super::globals::writable(self.source.module(), name, bytes.len()).map_err(|error| *error)?;
        let (source, bytes) = (self.source.clone(), bytes.to_vec());
        self.queue.wait_until(MAX_JOBS, Duration::MAX);
        self.queue.push(move |worker| {
            worker.with_globals(&source, |it| {
                it.globals.write(global, &bytes, &mut it.memory);
                Ok(())
            })
        });
        Ok(())
    }

    fn read_global(&self, name: &str) -> Outcome<Vec<u8>> {
        crate::check::readable(&self.source.code.reflection, name)?;
        let (source, global) = (self.source.clone(), self.source.module().global_named(name));
        let global = global.expect("the reflection is the module's");
        self.queue.ask(move |worker| worker.with_globals(&source, |it| Ok(it.globals.read(global, &mut it.memory))))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let id = self.source.id;
        self.queue.push(move |worker| {
            worker.programs.remove(&id);
            Ok(())
        });
    }
}
