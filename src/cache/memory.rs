//! The bounded cache in memory. It is cut into shards, so that threads seldom meet at a lock.

use super::{Entry, Key};
use std::collections::{BTreeMap, HashMap};
use std::hash::Hasher;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const SHARDS: usize = 16;

#[derive(Debug)]
pub(super) struct Memory {
    shards: [Mutex<Shard>; SHARDS],
    bytes_per_shard: usize,
}

#[derive(Debug, Default)]
struct Shard {
    /// By the key's quick hash. Of two keys that share one, the later takes the slot.
    slots: HashMap<u64, Slot>,
    by_last_use: BTreeMap<u64, u64>,
    clock: u64,
    bytes: usize,
}

#[derive(Debug)]
struct Slot {
    key: Key,
    entry: Arc<Entry>,
    bytes: usize,
    last_use: u64,
}

impl Memory {
    pub fn new(bytes: usize) -> Self {
        Self { shards: Default::default(), bytes_per_shard: bytes / SHARDS }
    }

    pub fn bytes(&self) -> usize {
        (0..SHARDS as u64).map(|index| self.shard(index).bytes).sum()
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Entry>> {
        let hash = key.finish();
        let mut shard = self.shard(hash);
        let entry = shard.slots.get(&hash).filter(|slot| slot.key == *key)?.entry.clone();
        let slot = shard.remove(hash)?;
        shard.push(hash, slot);
        Some(entry)
    }

    pub fn insert(&self, key: &Key, entry: &Arc<Entry>, entry_bytes: usize) {
        let (hash, bytes) = (key.finish(), key.size() + entry_bytes);
        let mut shard = self.shard(hash);
        shard.remove(hash);
        let Some(room_for_others) = self.bytes_per_shard.checked_sub(bytes) else { return };
        while shard.bytes > room_for_others
            && let Some((_, &oldest)) = shard.by_last_use.first_key_value()
        {
            shard.remove(oldest);
        }
        shard.push(hash, Slot { key: key.clone(), entry: entry.clone(), bytes, last_use: 0 });
    }

    fn shard(&self, hash: u64) -> MutexGuard<'_, Shard> {
        self.shards[hash as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shard {
    /// Adds a slot as the one that was used last.
    fn push(&mut self, hash: u64, slot: Slot) {
        self.clock += 1;
        self.bytes += slot.bytes;
        self.by_last_use.insert(self.clock, hash);
        self.slots.insert(hash, Slot { last_use: self.clock, ..slot });
    }

    fn remove(&mut self, hash: u64) -> Option<Slot> {
        let slot = self.slots.remove(&hash)?;
        self.by_last_use.remove(&slot.last_use);
        self.bytes -= slot.bytes;
        Some(slot)
    }
}
