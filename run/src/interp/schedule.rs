//! Gives threads their turns, and takes them through barriers.
//!
//! Workgroups run one after another. Only while all that have started keep polling memory do as many more start
//! beside them, since they may be waiting for those.

use super::races::{Clock, Order};
use super::report::Outcome;
use super::subgroup::{self, Released};
use super::thread::{Status, Thread, Turn, Workgroup};
use super::{Machine, SUBGROUP_SIZE, position_in};
use crate::launch::check_not_cancelled;
use std::rc::Rc;
use warpline_ir::{Diagnostic, Op};

/// Rounds of polling after which a workgroup is taken to be waiting for something.
const PATIENCE: u32 = 256;
/// The most threads that are started and not finished.
const MAX_RESIDENT_THREADS: usize = 1 << 15;

/// A workgroup that has started.
struct Resident {
    group: Workgroup,
    threads: Vec<Thread>,
    /// Rounds in which a thread polled.
    polling_rounds: u32,
    /// Those since a subgroup operation last completed.
    stalled_rounds: u32,
}

impl Machine<'_> {
    pub(super) fn run_grid(&mut self) -> Outcome {
        let mut waiting = 0..self.grid.iter().map(|&size| u128::from(size)).product();
        let clock = Clock::new(waiting.end);
        let mut residents: Vec<Resident> = Vec::new();
        let max_residents = MAX_RESIDENT_THREADS / self.block.iter().product::<u32>() as usize;
        loop {
            if residents.iter().all(|resident| resident.polling_rounds >= PATIENCE) {
                let room = if self.memory.is_tight() { 0 } else { max_residents.saturating_sub(residents.len()) };
                let wanted = if residents.is_empty() { 1 } else { residents.len().min(room) };
                for index in waiting.by_ref().take(wanted) {
                    residents.push(self.start_group(index, &clock)?);
                }
            }
            if residents.is_empty() {
                return Ok(());
            }
            for resident in &mut residents {
                self.run_round(resident)?;
            }
            let has_returned = |thread: &Thread| thread.status == Status::Returned;
            for finished in residents.extract_if(.., |resident| resident.threads.iter().all(has_returned)) {
                finished.group.shared.iter().for_each(|&object| self.memory.release(object));
                self.coroutines.collect_abandoned(&mut self.memory);
                self.spare_threads.push(finished.threads);
            }
        }
    }

    fn start_group(&mut self, index: u128, clock: &Rc<Clock>) -> Outcome<Resident> {
        let size: u32 = self.block.iter().product();
        let shared = self.globals.for_workgroup(self.module, &mut self.memory)?;
        let order = Order::new(Rc::clone(clock), index as u32, size as usize);
        let thread = |index: u32| Thread::new(index, position_in(self.block, index.into()));
        let mut threads = self.spare_threads.pop().unwrap_or_else(|| (0..size).map(thread).collect());
        threads.iter_mut().for_each(|thread| thread.status = Status::Ready);
        let group = Workgroup { id: position_in(self.grid, index), shared, order, barriers: Default::default() };
        Ok(Resident { group, threads, polling_rounds: 0, stalled_rounds: 0 })
    }

    /// Does something as one thread, and blames that thread for an error.
    fn as_thread(&mut self, group: &mut Workgroup, thread: &mut Thread, action: fn(&mut Turn) -> Outcome) -> Outcome {
        action(&mut Turn { machine: self, group, thread }).map_err(|error| self.blame(*error, group, thread))
    }

    /// Gives each thread that can run one turn, then wakes those that need wait no longer.
    fn run_round(&mut self, resident: &mut Resident) -> Outcome {
        let Resident { group, threads, polling_rounds, stalled_rounds } = resident;
        let mut polled = false;
        for thread in threads.iter_mut().filter(|thread| thread.can_run()) {
            check_not_cancelled(&self.cancelled)?;
            if thread.frames.is_empty() {
                self.as_thread(group, thread, |turn| turn.start())?;
            }
            self.as_thread(group, thread, |turn| turn.run())?;
            polled |= thread.status == Status::Polling;
        }
        *polling_rounds = polling_rounds.saturating_add(polled.into());
        *stalled_rounds = stalled_rounds.saturating_add(polled.into());
        let impatient = *stalled_rounds >= PATIENCE;
        for lanes in threads.chunks_mut(SUBGROUP_SIZE) {
            if lanes.iter().any(|lane| lane.status == Status::AtSubgroup)
                && subgroup::release(lanes, &mut group.order, impatient) == Released::Operation
            {
                *stalled_rounds = 0;
            }
        }
        group.barriers.release(threads, &mut group.order);
        if threads.iter().any(Thread::can_run) { Ok(()) } else { self.release_barrier(group, threads) }
    }

    /// No thread can run: all that have not returned must be at one barrier.
    fn release_barrier(&mut self, group: &mut Workgroup, threads: &mut [Thread]) -> Outcome {
        let is_live = |thread: &Thread| thread.status != Status::Returned;
        let mut live = threads.iter().filter(|thread| is_live(thread));
        if let Some(lane) = live.clone().find(|thread| thread.status == Status::AtSubgroup) {
            let (op, mask) = (lane.frame().step().op, lane.operand(3));
            let error = Diagnostic::error(format!("not all lanes of the mask {mask:#010x} reach this `{op}`"));
            return Err(self.blame(error.help("name only the lanes that take part"), group, lane));
        }
        if let Some(waiting) = live.clone().find(|thread| thread.status == Status::AtNumberedBarrier) {
            let error = Diagnostic::error(format!("too few threads reach barrier {}", waiting.operand(0)));
            return Err(self.blame(error, group, waiting));
        }
        let Some(first) = live.next() else { return Ok(()) };
        if let Some(other) = live.find(|other| !other.position().eq(first.position())) {
            return Err(self.divergent_barrier(group, first, other));
        }
        let op = first.frame().step().op;
        let count = threads.iter().filter(|thread| is_live(thread) && thread.operand(0) != 0).count();
        group.order.barrier();
        for thread in threads.iter_mut().filter(|thread| is_live(thread)) {
            thread.wake(count as u64);
            if op == Op::UniformLoad {
                self.as_thread(group, thread, |turn| turn.load_now())?;
            }
        }
        group.order.barrier();
        Ok(())
    }
}
