//! Finds data races, by the order that barriers, subgroup operations and atomics establish.
//!
//! It errs toward silence. Every atomic or volatile access orders like a lock, whatever its address and stated order.
//! An atomic access, and a write that changes nothing, count as reads: so the plain read that starts a
//! compare-exchange loop is no race, nor are many threads that raise one flag.

use std::ops::Range;
use std::rc::Rc;

const THREAD_BITS: u32 = 10;
/// Workgroups whose numbers differ by this share one record of when they last published, which can only hide a race.
const REMEMBERED_GROUPS: usize = 1 << 12;

/// An instruction's number among all of the module's.
pub type Site = u32;

/// For each thread of a workgroup, the time before which its accesses are known to be over.
type Horizon = Rc<Vec<u64>>;

/// One access.
#[derive(Clone, Copy, Default)]
pub struct Touch {
    /// The time, above the thread's position in its workgroup; 0 for no access.
    stamp: u64,
    pub group: u32,
    pub site: Site,
}

impl Touch {
    fn time(&self) -> u64 {
        self.stamp >> THREAD_BITS
    }

    pub fn thread(&self) -> usize {
        self.stamp as usize & ((1 << THREAD_BITS) - 1)
    }

    /// The same thread at the same time, at another instruction.
    #[inline(always)]
    pub fn at(self, site: Site) -> Self {
        Self { site, ..self }
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    /// Which of the object's cells it holds.
    index: usize,
    write: Touch,
    /// From two threads, so that a write finds one that is not its own.
    reads: [Touch; 2],
}

/// The recent accesses to one object, in cells as large as its smallest access so far. It is a direct-mapped cache: in a
/// large object, a cell forgets the one whose place it takes.
pub struct Shadow {
    cells: Vec<Cell>,
    /// One less than the most cells, which is a power of two.
    mask: usize,
    /// The logarithm of a cell's bytes.
    shift: u32,
}

/// The earlier half of a race.
pub struct Conflict {
    pub earlier: Touch,
    pub wrote: bool,
}

/// What an access does, as far as races go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    Change,
    WriteSame,
}

impl Shadow {
    pub const MAX_BYTES_PER_BYTE: u64 = size_of::<Cell>() as u64;

    /// One that forgets nothing.
    pub fn exact() -> Self {
        Self { cells: Vec::new(), mask: usize::MAX, shift: 4 }
    }

    /// One that takes at most this many bytes.
    pub fn bounded(bytes: usize) -> Self {
        Self { mask: (1 << (bytes / size_of::<Cell>()).max(1).ilog2()) - 1, ..Self::exact() }
    }

    #[inline(always)]
    fn cell(&mut self, index: usize) -> &mut Cell {
        let place = index & self.mask;
        if place >= self.cells.len() {
            self.grow(place);
        }
        let cell = &mut self.cells[place];
        if cell.index != index {
            *cell = Cell { index, ..Cell::default() };
        }
        cell
    }

    #[cold]
    fn grow(&mut self, place: usize) {
        self.cells.resize(((place | 63) & self.mask) + 1, Cell::default());
    }

    #[cold]
    fn split_cells(&mut self, shift: u32) {
        let parts = 1 << (std::mem::replace(&mut self.shift, shift) - shift);
        for cell in std::mem::take(&mut self.cells).into_iter().filter(|it| it.write.stamp | it.reads[0].stamp != 0) {
            (cell.index * parts..).take(parts).for_each(|index| *self.cell(index) = Cell { index, ..cell });
        }
    }

    /// Records an access to some bytes, and returns an earlier one that it races with.
    #[inline]
    pub fn record(&mut self, bytes: Range<usize>, effect: Effect, touch: Touch, order: &Order) -> Option<Conflict> {
        let alignment = (bytes.start | bytes.end).trailing_zeros();
        if alignment < self.shift {
            self.split_cells(alignment);
        }
        let races = |earlier: &Touch| !order.is_over(earlier, touch.thread());
        let mut conflict = None;
        for index in bytes.start >> self.shift..bytes.end >> self.shift {
            let cell = self.cell(index);
            if races(&cell.write) {
                if effect == Effect::WriteSame {
                    cell.reads[0] = std::mem::take(&mut cell.write);
                } else {
                    conflict.get_or_insert(Conflict { earlier: cell.write, wrote: true });
                }
            }
            if effect == Effect::Change {
                if let Some(&earlier) = cell.reads.iter().find(|read| races(read)) {
                    conflict.get_or_insert(Conflict { earlier, wrote: false });
                }
                cell.write = touch;
            } else {
                cell.reads[usize::from(races(&cell.reads[0]))] = touch;
            }
        }
        conflict
    }
}

/// The time, which all workgroups of a launch share. It moves on whenever threads synchronise.
pub struct Clock {
    now: std::cell::Cell<u64>,
    /// When each workgroup last made an atomic access outside its own memory.
    published: Vec<std::cell::Cell<u64>>,
}

impl Clock {
    pub fn new(groups: u128) -> Rc<Self> {
        Rc::new(Self { now: 1.into(), published: vec![0.into(); groups.min(REMEMBERED_GROUPS as u128) as usize] })
    }

    fn tick(&self) -> u64 {
        self.now.update(|now| now + 1);
        self.now.get()
    }

    fn published(&self, group: u32) -> &std::cell::Cell<u64> {
        &self.published[group as usize % REMEMBERED_GROUPS]
    }
}

/// How one thread has synchronised since the last barrier.
#[derive(Clone, Default)]
struct Knowledge {
    /// What it has learnt from the threads that it met.
    met: Option<Horizon>,
    /// When it last heeded an atomic's result, or met a thread that had.
    acquired: u64,
    /// The time before which an atomic has made its accesses known.
    published: u64,
}

/// Which accesses come before those of a workgroup's threads.
pub struct Order {
    clock: Rc<Clock>,
    group: u32,
    last_barrier: u64,
    /// When a thread last heeded an atomic's result outside the workgroup's own memory.
    acquired: u64,
    /// Empty until a thread synchronises.
    threads: Vec<Knowledge>,
    size: usize,
    /// The last horizon that was published, which its other owners need not publish again.
    last_published: Option<Horizon>,
}

impl Order {
    pub fn new(clock: Rc<Clock>, group: u32, size: usize) -> Self {
        Self { clock, group, last_barrier: 1, acquired: 0, threads: Vec::new(), size, last_published: None }
    }

    /// An access that a thread makes now.
    #[inline]
    pub fn touch(&self, thread: u32, site: Site) -> Touch {
        Touch { stamp: self.clock.now.get() << THREAD_BITS | u64::from(thread), group: self.group, site }
    }

    #[inline(always)]
    fn is_over(&self, touch: &Touch, for_thread: usize) -> bool {
        let time = touch.time();
        if touch.group != self.group {
            return time == 0 || time < self.acquired && time < self.clock.published(touch.group).get();
        }
        time < self.last_barrier
            || touch.thread() == for_thread
            || self.threads.get(for_thread).is_some_and(|own| {
                time < own.acquired && time < self.threads[touch.thread()].published
                    || own.met.as_ref().is_some_and(|met| time < met[touch.thread()])
            })
    }

    pub fn barrier(&mut self) {
        self.last_barrier = self.clock.tick();
        self.threads.clear();
    }

    /// An atomic or volatile access, which other workgroups may see. A thread that ignores what it read learns nothing.
    pub fn synchronize(&mut self, thread: usize, learns: bool, is_global: bool) {
        let now = self.clock.tick();
        self.threads.resize(self.size, Knowledge::default());
        let is_new = |met: &&Horizon| self.last_published.as_ref().is_none_or(|last| !Rc::ptr_eq(last, met));
        if let Some(met) = self.threads[thread].met.as_ref().filter(is_new).cloned() {
            self.threads.iter_mut().zip(met.iter()).for_each(|(it, &time)| it.published = it.published.max(time));
            self.last_published = Some(met);
        }
        self.threads[thread].published = now;
        if learns {
            self.threads[thread].acquired = now;
        }
        if is_global {
            self.clock.published(self.group).set(now);
            self.acquired = if learns { now } else { self.acquired };
        }
    }

    /// Some threads meet, as at a subgroup operation.
    pub fn meet(&mut self, threads: impl Iterator<Item = usize> + Clone) {
        let now = self.clock.tick();
        self.threads.resize(self.size, Knowledge::default());
        let (mut times, mut acquired, mut previous) = (Vec::new(), 0, None);
        for own in threads.clone().map(|thread| &self.threads[thread]) {
            acquired = own.acquired.max(acquired);
            match own.met.as_ref().filter(|&met| previous.replace(Rc::as_ptr(met)) != Some(Rc::as_ptr(met))) {
                Some(met) if times.is_empty() => times.extend_from_slice(met),
                Some(met) => times.iter_mut().zip(met.iter()).for_each(|(time, &met)| *time = met.max(*time)),
                None => {}
            }
        }
        times.resize(self.size, 0);
        threads.clone().for_each(|thread| times[thread] = now);
        let met = Rc::new(times);
        for thread in threads {
            (self.threads[thread].met, self.threads[thread].acquired) = (Some(Rc::clone(&met)), acquired);
        }
    }
}
