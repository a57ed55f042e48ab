//! Memory as separate objects, so that every access can be checked against the one that its pointer came from.
//!
//! An address is a generation, an object's number and a signed offset, from high bits to low. So it is a plain number
//! that survives arithmetic, and one that outlives its object is recognised even after the number is used again.

use super::arguments::Buffer;
use super::races::Shadow;
use super::report::Outcome;
use super::storage::{HostMemory, Storage};
use std::collections::VecDeque;
use warpline_ir::{Diagnostic, FuncId, GlobalId, Space};

const OFFSET_BITS: u32 = 34;
const INDEX_BITS: u32 = 22;
/// Objects are numbered up from 0, and a device's arrays down from here, since all its programs share those.
const LAST_INDEX: usize = (1 << INDEX_BITS) - 1;
const MAX_ARRAYS: usize = 1 << 20;
pub const MAX_OBJECT_BYTES: u64 = (1 << (OFFSET_BITS - 1)) - 1;
/// So many dead objects keep their numbers, and with them their descriptions.
const QUARANTINE: usize = 256;
/// Dead objects up to this size keep their storage for the next one.
const KEPT_BYTES: usize = 256;
/// The most memory for finding races in buffers and globals, and eight times the most for one of them.
const SHADOW_BYTES: usize = 128 << 20;
/// Fills new shared memory. With zeros there, clearing it would change nothing, and so never count as a race.
const GARBAGE: u8 = 0xcd;

/// What an object is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Null,
    Function(FuncId),
    Buffer(usize),
    /// An array of the device that is not among the launch's buffers.
    Array,
    Global(GlobalId),
    Slot(FuncId),
    Parameter(usize),
    KernelState,
    Heap,
    NoopCoroutine,
    /// What `coro_promise` and `coro_from_promise` yield when there is no such coroutine.
    NoCoroutine,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Live,
    /// A stack slot outside its lifetime markers.
    Dormant,
    Dead,
}

pub struct Object {
    pub bytes: Storage,
    pub origin: Origin,
    pub space: Space,
    pub life: Life,
    pub read_only: bool,
    generation: u8,
    /// The recent accesses, where races are looked for.
    pub shadow: Option<Box<Shadow>>,
}

impl Object {
    fn new(origin: Origin, bytes: Storage, generation: u8) -> Self {
        Self { bytes, origin, space: Space::Global, life: Life::Live, read_only: false, generation, shadow: None }
    }

    /// Whether a pointer of this space may point here.
    #[inline(always)]
    pub fn is_in(&self, space: Space) -> bool {
        let on_device = |space| matches!(space, Space::Global | Space::Constant);
        // A cluster is one workgroup.
        let in_cluster = space == Space::Cluster && self.space == Space::Shared;
        space == Space::Generic || space == self.space || in_cluster || on_device(space) && on_device(self.space)
    }
}

/// The number and the generation of one of a device's arrays.
#[derive(Clone, Copy)]
pub struct ArrayId(usize, u8);

impl ArrayId {
    pub fn new(number: usize) -> Option<Self> {
        (number < MAX_ARRAYS).then_some(Self(number, 0))
    }

    pub fn next_generation(self) -> Self {
        Self(self.0, self.1.wrapping_add(1))
    }

    pub fn address(self) -> u64 {
        join(self.1, LAST_INDEX - self.0)
    }
}

/// A device's arrays, by number.
#[derive(Default)]
pub struct Arrays(Vec<Object>);

impl Arrays {
    /// A number is new only if all below it have been used.
    pub fn insert(&mut self, ArrayId(number, generation): ArrayId, memory: HostMemory) {
        let object = Object::new(Origin::Array, Storage::Array(memory), generation);
        if number < self.0.len() { self.0[number] = object } else { self.0.push(object) }
    }

    pub fn remove(&mut self, ArrayId(number, _): ArrayId) {
        self.0[number].bytes.take();
        self.0[number].life = Life::Dead;
    }

    pub fn bytes(&mut self, ArrayId(number, _): ArrayId) -> &mut [u8] {
        &mut self.0[number].bytes
    }
}

pub struct Memory {
    objects: Vec<Object>,
    /// The device's, while a launch runs.
    arrays: Arrays,
    dead: VecDeque<usize>,
    used: u64,
    /// Bytes filled since [`take_work`](Self::take_work) was last called.
    filled: u64,
    limit: u64,
}

/// An address's generation, object and offset.
#[inline(always)]
fn split(address: u64) -> (u8, usize, i64) {
    let id = address.wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS;
    ((id >> INDEX_BITS) as u8, id as usize & ((1 << INDEX_BITS) - 1), address.wrapping_sub(id << OFFSET_BITS) as i64)
}

fn join(generation: u8, index: usize) -> u64 {
    (u64::from(generation) << INDEX_BITS | index as u64) << OFFSET_BITS
}

impl Memory {
    pub fn new(limit: u64) -> Self {
        let mut memory =
            Self { objects: Vec::new(), arrays: Arrays::default(), dead: VecDeque::new(), used: 0, filled: 0, limit };
        memory.adopt(Origin::Null, Vec::new());
        memory
    }

    /// Counts bytes toward the limit.
    #[inline]
    pub fn charge(&mut self, bytes: u64) -> Outcome {
        self.used = self.used.saturating_add(bytes);
        if self.used <= self.limit { Ok(()) } else { Err(self.exhausted()) }
    }

    #[inline]
    pub fn refund(&mut self, bytes: u64) {
        self.used -= bytes;
    }

    /// Whether over half of the limit is in use.
    pub fn is_tight(&self) -> bool {
        self.used > self.limit / 2
    }

    #[cold]
    fn exhausted(&self) -> Box<Diagnostic> {
        let message = format!("the launch needs more memory than the interpreter's limit of {} bytes", self.limit);
        Diagnostic::error(message).help("raise the limit (`Limits::memory_bytes`), or run on a GPU").into()
    }

    fn address(&self, index: usize) -> u64 {
        join(self.objects[index].generation, index)
    }

    /// Makes an object in global memory of bytes that exist already. They do not count toward the limit.
    pub fn adopt(&mut self, origin: Origin, bytes: Vec<u8>) -> u64 {
        self.objects.push(Object::new(origin, Storage::Own(bytes), 0));
        self.address(self.objects.len() - 1)
    }

    /// Starts or stops looking for races in the writable objects that these addresses belong to.
    pub fn watch(&mut self, addresses: &[u64], is_on: bool) {
        let share = SHADOW_BYTES / addresses.len().max(8);
        for &address in addresses {
            if let Some((object, _)) = self.find(address) {
                object.shadow = (is_on && !object.read_only).then(|| Box::new(Shadow::bounded(share)));
            }
        }
    }

    /// Gives back what [`adopt`](Self::adopt) was given.
    pub fn take(&mut self, address: u64) -> Vec<u8> {
        self.object(address).bytes.take()
    }

    /// Takes a device's arrays for a launch, whose buffers lie in them.
    pub fn borrow_arrays(&mut self, arrays: Arrays, buffers: &[Buffer]) {
        self.arrays = arrays;
        for (position, &Buffer { address, .. }) in buffers.iter().enumerate().rev() {
            self.arrays.0[LAST_INDEX - split(address).1].origin = Origin::Buffer(position);
        }
    }

    /// Undoes [`borrow_arrays`](Self::borrow_arrays).
    pub fn return_arrays(&mut self, buffers: &[Buffer]) -> Arrays {
        for &Buffer { address, .. } in buffers {
            self.arrays.0[LAST_INDEX - split(address).1].origin = Origin::Array;
        }
        std::mem::take(&mut self.arrays)
    }

    /// Ends what the threads of a failed launch have left, and counts again what lasts.
    pub fn release_threads(&mut self) {
        let mut lasting = 0;
        for index in 0..self.objects.len() {
            match self.objects[index] {
                Object { life: Life::Dead, .. } => {}
                Object {
                    origin: Origin::Global(_) | Origin::Heap,
                    space: Space::Global | Space::Constant,
                    ref bytes,
                    ..
                } => {
                    lasting += Self::cost(Space::Global, bytes.len() as u64);
                }
                Object {
                    origin: Origin::Global(_) | Origin::Slot(_) | Origin::Parameter(_) | Origin::KernelState,
                    ..
                } => {
                    self.release(self.address(index));
                }
                _ => {}
            }
        }
        self.used = lasting;
    }

    /// Makes an uninitialised object.
    pub fn allocate(&mut self, origin: Origin, space: Space, size: u64) -> Outcome<u64> {
        self.charge(Self::cost(space, size))?;
        self.filled += size;
        let reused = if self.dead.len() > QUARANTINE { self.dead.pop_front() } else { None };
        let index = reused.unwrap_or_else(|| split(self.adopt(origin, Vec::new())).1);
        let size = usize::try_from(size).ok().filter(|_| size <= MAX_OBJECT_BYTES && index <= LAST_INDEX - MAX_ARRAYS);
        let mut bytes = self.objects[index].bytes.take();
        let Some(size) = size.filter(|&size| bytes.try_reserve_exact(size).is_ok()) else {
            return Err(Diagnostic::error("the interpreter has run out of memory").help("run on a GPU").into());
        };
        let object = &mut self.objects[index];
        bytes.resize(size, if space == Space::Shared { GARBAGE } else { 0 });
        object.bytes = Storage::Own(bytes);
        (object.origin, object.space, object.life, object.read_only) = (origin, space, Life::Live, false);
        object.generation = object.generation.wrapping_add(1);
        object.shadow = (space == Space::Shared).then(|| Box::new(Shadow::exact()));
        Ok(self.address(index))
    }

    fn cost(space: Space, size: u64) -> u64 {
        let for_each_byte = if space == Space::Shared { 1 + Shadow::MAX_BYTES_PER_BYTE } else { 1 };
        size.saturating_mul(for_each_byte).saturating_add(2 * size_of::<Object>() as u64)
    }

    /// Starts or ends the lifetime of a stack slot, whose contents are then lost.
    pub fn mark(&mut self, slot: u64, life: Life) {
        let object = self.object(slot);
        object.life = life;
        object.bytes.fill(0);
        self.filled += object.bytes.len() as u64;
    }

    /// How many steps the filling of memory is worth, so that the step limit bounds the time of every program.
    pub fn take_work(&mut self) -> u64 {
        std::mem::take(&mut self.filled) / 64
    }

    /// Ends an object that [`allocate`](Self::allocate) made.
    pub fn release(&mut self, address: u64) {
        let object = self.object(address);
        let cost = Self::cost(object.space, object.bytes.len() as u64);
        (object.life, object.shadow) = (Life::Dead, None);
        if let Storage::Own(bytes) = &mut object.bytes {
            bytes.clear();
            bytes.shrink_to(KEPT_BYTES);
        }
        self.refund(cost);
        self.dead.push_back(split(address).1);
    }

    /// The object at an address that the interpreter itself holds.
    #[inline]
    pub fn object(&mut self, address: u64) -> &mut Object {
        &mut self.objects[split(address).1]
    }

    /// The object that any address belongs to, and the offset in it; `None` if it is long dead or never was.
    #[inline(always)]
    pub fn find(&mut self, address: u64) -> Option<(&mut Object, i64)> {
        let (generation, index, offset) = split(address);
        let object = self.objects.get_mut(index).or_else(|| self.arrays.0.get_mut(LAST_INDEX - index));
        object.filter(|object| object.generation == generation).map(|object| (object, offset))
    }

    /// Whether an address belongs to an object that is live.
    pub fn is_live(&mut self, address: u64) -> bool {
        self.find(address).is_some_and(|(object, _)| object.life == Life::Live)
    }
}
