//! The bounded cache in memory. It is cut into shards, so that threads seldom meet at a lock.

use super::{Digest, Entry};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const SHARDS: usize = 16;

#[derive(Debug)]
pub(super) struct Memory {
    shards: [Mutex<Shard>; SHARDS],
    bytes_per_shard: usize,
}

#[derive(Debug, Default)]
struct Shard {
    slots: HashMap<Digest, Slot>,
    by_last_use: BTreeMap<u64, Digest>,
    clock: u64,
    bytes: usize,
}

#[derive(Debug)]
struct Slot {
    entry: Arc<Entry>,
    bytes: usize,
    last_use: u64,
}

impl Memory {
    pub fn new(bytes: usize) -> Self {
        Self { shards: Default::default(), bytes_per_shard: bytes / SHARDS }
    }

    pub fn bytes(&self) -> usize {
        (0..SHARDS).map(|index| self.shard(index).bytes).sum()
    }

    pub fn get(&self, key: Digest) -> Option<Arc<Entry>> {
        let mut shard = self.shard(key.0[0].into());
        let slot = shard.remove(key)?;
        shard.push(key, slot.entry.clone(), slot.bytes);
        Some(slot.entry)
    }

    pub fn insert(&self, key: Digest, entry: Arc<Entry>, bytes: usize) {
        let mut shard = self.shard(key.0[0].into());
        shard.remove(key);
        let Some(room_for_others) = self.bytes_per_shard.checked_sub(bytes) else { return };
        while shard.bytes > room_for_others
            && let Some((_, &oldest)) = shard.by_last_use.first_key_value()
        {
            shard.remove(oldest);
        }
        shard.push(key, entry, bytes);
    }

    fn shard(&self, index: usize) -> MutexGuard<'_, Shard> {
        self.shards[index % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shard {
    fn push(&mut self, key: Digest, entry: Arc<Entry>, bytes: usize) {
        self.clock += 1;
        self.bytes += bytes;
        self.by_last_use.insert(self.clock, key);
        self.slots.insert(key, Slot { entry, bytes, last_use: self.clock });
    }

    fn remove(&mut self, key: Digest) -> Option<Slot> {
        let slot = self.slots.remove(&key)?;
        self.by_last_use.remove(&slot.last_use);
        self.bytes -= slot.bytes;
        Some(slot)
    }
}
