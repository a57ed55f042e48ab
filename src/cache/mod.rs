//! Compiled code, found again by the content that it came from.

mod disk;
mod entry;
mod identity;
mod key;
mod memory;

pub(crate) use entry::Entry;
pub(crate) use key::{Digest, Key};

use identity::build_identity;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use warpline_ir::Diagnostics;

/// Artifacts in memory, and optionally in a folder. Threads and processes can share either.
///
/// The key is the content of the inputs and libraries, the options, this build of Warpline and the front end's
/// [`cache_key`](crate::Hooks::cache_key). An entry also records what each deferred job made, and is used only if
/// the jobs still make the same.
#[derive(Debug)]
pub struct Cache {
    memory: memory::Memory,
    folder: Option<disk::Folder>,
    // Called through pointers, so that a program which makes no cache links no JSON code.
    encode: fn(&Entry) -> Option<Vec<u8>>,
    decode: fn(&[u8]) -> Option<Entry>,
    hits: AtomicU64,
    misses: AtomicU64,
}

/// What a [`Cache`] has done so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Compiles that it answered.
    pub hits: u64,
    /// Compiles that it did not.
    pub misses: u64,
    /// The size of the entries that are in memory now.
    pub memory_bytes: usize,
}

impl Cache {
    /// A cache that keeps at most this many bytes of inputs and code, and forgets what was used least recently. It
    /// keeps no entry that takes over a sixteenth of them.
    pub fn in_memory(bytes: usize) -> Self {
        Self {
            memory: memory::Memory::new(bytes),
            folder: None,
            encode: Entry::encode,
            decode: Entry::decode,
            hits: AtomicU64::new(0),
            misses: AtomicU64::new(0),
        }
    }

    /// The bound of a folder that is given none: 1 GiB.
    pub const DEFAULT_FOLDER_BYTES: u64 = 1 << 30;

    /// As [`with_bounded_folder`](Self::with_bounded_folder), with the [default bound](Self::DEFAULT_FOLDER_BYTES).
    pub fn with_folder(self, path: impl Into<PathBuf>) -> Result<Self, Diagnostics> {
        self.with_bounded_folder(path, Self::DEFAULT_FOLDER_BYTES)
    }

    /// Also keeps entries in this folder, which is made if need be and can be emptied at any time. When they take more
    /// than `bytes`, those that were used least recently are deleted. Other files in the folder are left alone.
    pub fn with_bounded_folder(self, path: impl Into<PathBuf>, bytes: u64) -> Result<Self, Diagnostics> {
        Ok(Self { folder: disk::Folder::open(path.into(), bytes)?, ..self })
    }

    /// Its counts.
    pub fn stats(&self) -> CacheStats {
        CacheStats {
            hits: self.hits.load(Relaxed),
            misses: self.misses.load(Relaxed),
            memory_bytes: self.memory.bytes(),
        }
    }

    /// The entry for `key`, if there is one and `is_fresh` agrees.
    pub(crate) fn get(&self, key: &Key, is_fresh: impl FnOnce(&Entry) -> bool) -> Option<Arc<Entry>> {
        let entry = self.memory.get(key).or_else(|| {
            let bytes = self.folder.as_ref()?.read(key.digest())?;
            let entry = Arc::new((self.decode)(&bytes)?);
            self.memory.insert(key, &entry, bytes.len());
            Some(entry)
        });
        let entry = entry.filter(|entry| is_fresh(entry));
        (if entry.is_some() { &self.hits } else { &self.misses }).fetch_add(1, Relaxed);
        entry
    }

    pub(crate) fn insert(&self, key: &Key, entry: Entry) {
        let Some(bytes) = (self.encode)(&entry) else { return };
        self.memory.insert(key, &Arc::new(entry), bytes.len());
        if let Some(folder) = &self.folder {
            // A full disk costs the next build its hit, and this one nothing.
            let _ = folder.write(key.digest(), &bytes);
        }
    }
}
