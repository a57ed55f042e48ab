//! Gathers commands into batches, and delivers what finished batches leave for the host.

use super::Api;
use crate::runtime::driver::{Mailbox, Outcome, lock};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};
use warpline_ir::Diagnostics;
use warpline_lower::{Artifact, messages};

/// With fewer batches in flight, a launch starts at once. With more the device is busy, and launches are gathered.
const EAGER_BATCHES: usize = 4;
/// For so long after it has started a batch, the host does not ask whether the device has finished one. Starting a batch
/// takes longer than a small kernel, so such kernels are gathered too.
const GATHERING: Duration = Duration::from_micros(500);
/// With more batches in flight, the host waits.
const MAX_BATCHES: usize = 16;
const MAX_COMMANDS: u64 = 64;
/// A copy to or from the host counts as a command for each so many bytes, which bounds the memory for staging.
const BYTES_PER_COMMAND: u64 = 256 << 10;
const CHUNK_BYTES: usize = (MAX_COMMANDS * BYTES_PER_COMMAND) as usize;

/// Where a kernel records its trap and its prints.
pub struct Records<A: Api> {
    pub artifact: Arc<Artifact>,
    pub state: A::Buffer,
    pub ranges: [Option<Range<u64>>; 2],
}

enum Delivery<A: Api> {
    Records(Arc<Artifact>, [Option<A::Download>; 2]),
    Ticks(A::Download),
}

pub struct Queue<A: Api> {
    /// The commands in the batch that is being recorded, and what it will deliver.
    commands: u64,
    deliveries: Vec<Delivery<A>>,
    in_flight: VecDeque<Vec<Delivery<A>>>,
    last_started: Instant,
    /// Launches of one kernel in a row add to the same records, which are fetched when another kernel or the host comes.
    unfetched: Option<Arc<Records<A>>>,
    mailbox: Mailbox,
    lost: Option<Diagnostics>,
    api: A,
}

impl<A: Api> Queue<A> {
    pub fn new(api: A, mailbox: Mailbox) -> Self {
        Self {
            commands: 0,
            deliveries: Vec::new(),
            in_flight: VecDeque::new(),
            last_started: Instant::now(),
            unfetched: None,
            mailbox,
            lost: None,
            api,
        }
    }

    /// The API, for anything but a command.
    pub fn api(&mut self) -> Outcome<&mut A> {
        self.lost.clone().map_or(Ok(&mut self.api), Err)
    }

    /// Records a command that stages this many bytes.
    pub fn record<T>(&mut self, staged: u64, command: impl FnOnce(&mut A) -> Outcome<T>) -> Outcome<T> {
        if self.commands >= MAX_COMMANDS {
            self.submit()?;
        }
        let value = command(self.api()?)?;
        self.commands += 1 + staged / BYTES_PER_COMMAND;
        Ok(value)
    }

    pub fn buffer(&mut self, bytes: u64) -> Outcome<A::Buffer> {
        let make = |queue: &mut Self| queue.record(bytes, |api| api.buffer(bytes));
        // Queued work may be all that still holds other buffers.
        make(self).or_else(|_| self.drain().and_then(|()| make(self)))
    }

    /// Writes any bytes of a buffer that has only padding from `end` on.
    pub fn write(&mut self, buffer: &A::Buffer, offset: u64, bytes: &[u8], end: u64) -> Outcome {
        let (head, rest) = bytes.split_at(bytes.len().min(offset.wrapping_neg() as usize % 4));
        let (words, tail) = rest.split_at(rest.len() & !3);
        let start = offset + head.len() as u64;
        for (at, part) in [(offset, head), (start + words.len() as u64, tail)] {
            if !part.is_empty() {
                let mut word = [0; 4];
                if at % 4 != 0 || at + (part.len() as u64) < end {
                    self.read(buffer, at & !3, &mut word)?;
                }
                word[at as usize % 4..][..part.len()].copy_from_slice(part);
                self.record(0, |api| api.upload(buffer, at & !3, &word))?;
            }
        }
        for (at, chunk) in (start..).step_by(CHUNK_BYTES).zip(words.chunks(CHUNK_BYTES)) {
            self.record(chunk.len() as u64, |api| api.upload(buffer, at, chunk))?;
        }
        Ok(())
    }

    /// Reads any bytes of a buffer, once all that is queued is done.
    pub fn read(&mut self, buffer: &A::Buffer, offset: u64, bytes: &mut [u8]) -> Outcome {
        for (at, chunk) in (offset..).step_by(CHUNK_BYTES).zip(bytes.chunks_mut(CHUNK_BYTES)) {
            let words = at & !3..(at + chunk.len() as u64).next_multiple_of(4);
            let download = self.record(0, |api| api.download(buffer, words))?;
            self.drain()?;
            self.api.read(download, |words| chunk.copy_from_slice(&words[at as usize % 4..][..chunk.len()]))?;
        }
        Ok(())
    }

    /// Says that the next launch adds to these records.
    pub fn expect(&mut self, records: &Arc<Records<A>>) -> Outcome {
        if !self.unfetched.as_ref().is_some_and(|unfetched| Arc::ptr_eq(unfetched, records)) {
            self.fetch_records()?;
            self.unfetched = Some(records.clone());
        }
        Ok(())
    }

    /// Sends the unfetched records to the host, and clears them.
    pub fn fetch_records(&mut self) -> Outcome {
        let Some(records) = self.unfetched.clone() else { return Ok(()) };
        let mut downloads = [None, None];
        for (download, range) in downloads.iter_mut().zip(records.ranges.clone()) {
            let Some(range) = range else { continue };
            *download = Some(self.record(range.end - range.start, |api| api.download(&records.state, range))?);
        }
        self.deliveries.push(Delivery::Records(records.artifact.clone(), downloads));
        self.unfetched = None;
        let mut ranges = records.ranges.iter().flatten();
        ranges.try_for_each(|range| self.record(0, |api| api.clear(&records.state, range.clone())))
    }

    /// Says that a launch has been recorded.
    pub fn launched(&mut self, ticks: Option<A::Download>) -> Outcome {
        self.deliveries.extend(ticks.map(Delivery::Ticks));
        if self.last_started.elapsed() >= GATHERING {
            while !self.in_flight.is_empty() && self.retire(Duration::ZERO)? {}
        }
        if self.in_flight.len() < EAGER_BATCHES { self.submit() } else { Ok(()) }
    }

    pub fn wait(&mut self, timeout: Duration) -> Outcome<bool> {
        let started = Instant::now();
        self.api()?;
        self.fetch_records()?;
        self.start_batch()?;
        while !self.in_flight.is_empty() && self.retire(timeout.saturating_sub(started.elapsed()))? {}
        Ok(self.in_flight.is_empty())
    }

    fn drain(&mut self) -> Outcome {
        while !self.wait(Duration::MAX)? {}
        Ok(())
    }

    fn submit(&mut self) -> Outcome {
        while self.in_flight.len() >= MAX_BATCHES {
            self.retire(Duration::MAX)?;
        }
        self.start_batch()
    }

    fn start_batch(&mut self) -> Outcome {
        if std::mem::take(&mut self.commands) > 0 {
            self.fatally(A::submit)?;
            self.last_started = Instant::now();
            self.in_flight.push_back(std::mem::take(&mut self.deliveries));
        }
        Ok(())
    }

    fn retire(&mut self, timeout: Duration) -> Outcome<bool> {
        if !self.fatally(|api| api.retire(timeout))? {
            return Ok(false);
        }
        self.in_flight.pop_front().into_iter().flatten().try_for_each(|delivery| self.deliver(delivery))?;
        Ok(true)
    }

    /// Does something after whose failure the contents of buffers are unknown, so that all later work must fail too.
    fn fatally<T>(&mut self, action: impl FnOnce(&mut A) -> Outcome<T>) -> Outcome<T> {
        action(self.api()?).inspect_err(|errors| self.lost = Some(errors.clone()))
    }

    fn deliver(&self, delivery: Delivery<A>) -> Outcome {
        match delivery {
            Delivery::Records(artifact, [trap, prints]) => {
                let reflection = &artifact.reflection;
                let trap = trap.map(|it| self.api.read(it, |bytes| messages::decode_trap(reflection, bytes)));
                let printed = prints.map(|it| self.api.read(it, |bytes| messages::decode_prints(reflection, bytes)));
                let mut mail = lock(&self.mailbox);
                mail.printed += &printed.transpose()?.unwrap_or_default();
                mail.failure = mail.failure.take().or(trap.transpose()?.flatten().map(Diagnostics::from));
            }
            Delivery::Ticks(download) => {
                let words = |bytes: &[u8]| [0, 1].map(|word| u64::from_ne_bytes(bytes.as_chunks().0[word]));
                lock(&self.mailbox).elapsed = Some(self.api.time_between(self.api.read(download, words)?));
            }
        }
        Ok(())
    }
}
