//! Finds data races in shared memory, by the order that barriers, subgroup operations and atomics establish.
//!
//! It errs toward silence. Every atomic or volatile access orders like a lock, whatever its address and stated order.
//! An atomic access, and a write that changes nothing, count as reads: so the plain read that starts a
//! compare-exchange loop is no race, nor are many threads that raise one flag.

use std::ops::Range;
use std::rc::Rc;
use warpline_ir::{FuncId, Value};

/// For each thread of a workgroup, the time before which its accesses are known to be over.
type Horizon = Rc<Vec<u64>>;

/// One access.
#[derive(Clone, Copy, Default)]
pub struct Touch {
    /// 0 for none.
    time: u64,
    pub thread: u32,
    pub func: FuncId,
    pub value: Value,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Touch,
    /// From two threads, so that a write finds one that is not its own.
    reads: [Touch; 2],
}

/// The recent accesses to one object: for each word, or for each byte once something smaller is touched.
pub struct Shadow {
    cells: Vec<Cell>,
    cell_bytes: usize,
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

    pub fn new(bytes: usize) -> Self {
        Self { cells: vec![Cell::default(); bytes.div_ceil(4)], cell_bytes: 4 }
    }

    /// Records an access to some bytes, unless it races with an earlier one.
    pub fn record(&mut self, bytes: Range<usize>, effect: Effect, touch: Touch, order: &Order) -> Result<(), Conflict> {
        if self.cell_bytes == 4 && (bytes.start | bytes.end) & 3 != 0 {
            self.cells = self.cells.iter().flat_map(|&cell| [cell; 4]).collect();
            self.cell_bytes = 1;
        }
        let shift = self.cell_bytes.trailing_zeros();
        let races = |earlier: &Touch| !order.is_over(earlier, touch.thread);
        for cell in &mut self.cells[bytes.start >> shift..bytes.end >> shift] {
            if races(&cell.write) {
                if effect != Effect::WriteSame {
                    return Err(Conflict { earlier: cell.write, wrote: true });
                }
                cell.reads[0] = std::mem::take(&mut cell.write);
            }
            if effect != Effect::Change {
                cell.reads[usize::from(races(&cell.reads[0]))] = touch;
            } else if let Some(&earlier) = cell.reads.iter().find(|read| races(read)) {
                return Err(Conflict { earlier, wrote: false });
            } else {
                cell.write = touch;
            }
        }
        Ok(())
    }
}

/// Which accesses of a workgroup come before which.
pub struct Order {
    now: u64,
    last_barrier: u64,
    /// What each thread has learnt since the last barrier.
    known: Vec<Option<Horizon>>,
    /// What atomics have made known since the last barrier.
    published: Option<Horizon>,
}

impl Order {
    /// With no threads nothing is tracked, which suits a workgroup without shared memory.
    pub fn new(threads: usize) -> Self {
        Self { now: 1, last_barrier: 1, known: vec![None; threads], published: None }
    }

    pub fn touch(&self, thread: u32, func: FuncId, value: Value) -> Touch {
        Touch { time: self.now, thread, func, value }
    }

    #[inline]
    fn is_over(&self, touch: &Touch, for_thread: u32) -> bool {
        touch.time < self.last_barrier
            || touch.thread == for_thread
            || self.known[for_thread as usize].as_ref().is_some_and(|known| touch.time < known[touch.thread as usize])
    }

    pub fn barrier(&mut self) {
        self.now += 1;
        self.last_barrier = self.now;
        self.known.fill(None);
        self.published = None;
    }

    /// Adds a thread's past, and all that it knows of, to `horizon`.
    fn pour(&mut self, thread: usize, horizon: &mut Option<Horizon>, with_known: bool) {
        self.now += 1;
        let times = Rc::make_mut(horizon.get_or_insert_with(|| Rc::new(vec![0; self.known.len()])));
        if let Some(known) = self.known[thread].as_ref().filter(|_| with_known) {
            times.iter_mut().zip(known.iter()).for_each(|(time, &known)| *time = known.max(*time));
        }
        times[thread] = self.now;
    }

    /// An atomic or volatile access. A thread that ignores what it read learns nothing.
    pub fn synchronize(&mut self, thread: usize, learns: bool) {
        if !self.known.is_empty() {
            let mut published = self.published.take();
            self.pour(thread, &mut published, true);
            if learns {
                self.known[thread].clone_from(&published);
            }
            self.published = published;
        }
    }

    /// Some threads meet at a subgroup operation.
    pub fn meet(&mut self, threads: impl Iterator<Item = usize> + Clone) {
        if !self.known.is_empty() {
            let (mut joined, mut previous) = (None, None);
            for thread in threads.clone() {
                let known = self.known[thread].as_ref().map(Rc::as_ptr);
                self.pour(thread, &mut joined, known != previous);
                previous = known;
            }
            threads.for_each(|thread| self.known[thread].clone_from(&joined));
        }
    }
}
