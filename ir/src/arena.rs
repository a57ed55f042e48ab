//! A module's strings and constant data. This is the crate's only `unsafe`.
//!
//! `Bump` is not `Sync` because it allocates through `&self`. Here it is reached only through `&mut self`, and
//! readers get slices by handle, so a shared arena is plain immutable memory.

use crate::{Data, Str};
use bumpalo::Bump;
use cranelift_entity::PrimaryMap;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::ptr::NonNull;

#[derive(Default)]
pub(crate) struct Arena {
    /// Never reset, so every pointer below lives as long as the arena. Its chunks stay put when the arena moves.
    bump: Bump,
    strings: PrimaryMap<Str, NonNull<str>>,
    data: PrimaryMap<Data, NonNull<[u8]>>,
    by_content: HashTable<(u32, Str)>,
}

// SAFETY: the pointers refer only to memory that `bump` owns, and `Bump` is `Send`.
unsafe impl Send for Arena {}
// SAFETY: no `&self` method touches `bump`, and allocated bytes are never written again.
unsafe impl Sync for Arena {}

fn short_hash(text: &str) -> u32 {
    FxBuildHasher.hash_one(text) as u32
}

/// hashbrown takes its tag from the top bits and its bucket from the bottom ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) * 0x1_0000_0001
}

impl Arena {
    pub fn find(&self, text: &str) -> Option<Str> {
        self.find_hashed(text, short_hash(text))
    }

    fn find_hashed(&self, text: &str, hash: u32) -> Option<Str> {
        let same = |&(other, handle): &(u32, Str)| other == hash && self.str(handle) == text;
        self.by_content.find(spread(hash), same).map(|&(_, handle)| handle)
    }

    pub fn intern(&mut self, text: &str) -> Str {
        let hash = short_hash(text);
        self.find_hashed(text, hash).unwrap_or_else(|| {
            let handle = self.strings.push(NonNull::from(self.bump.alloc_str(text)));
            self.by_content.insert_unique(spread(hash), (hash, handle), |&(hash, _)| spread(hash));
            handle
        })
    }

    pub fn add_data(&mut self, bytes: &[u8]) -> Data {
        self.data.push(NonNull::from(self.bump.alloc_slice_copy(bytes)))
    }

    pub fn str(&self, handle: Str) -> &str {
        // SAFETY: the pointer came from `bump`, which `&self` keeps alive.
        unsafe { self.strings[handle].as_ref() }
    }

    pub fn data(&self, handle: Data) -> &[u8] {
        // SAFETY: as in `str`.
        unsafe { self.data[handle].as_ref() }
    }

    pub fn has_str(&self, handle: Str) -> bool {
        self.strings.is_valid(handle)
    }

    pub fn has_data(&self, handle: Data) -> bool {
        self.data.is_valid(handle)
    }
}

impl Clone for Arena {
    /// Every handle means the same in the copy.
    fn clone(&self) -> Self {
        let bump = Bump::new();
        let strings = self.strings.keys().map(|s| NonNull::from(bump.alloc_str(self.str(s)))).collect();
        let data = self.data.keys().map(|d| NonNull::from(bump.alloc_slice_copy(self.data(d)))).collect();
        Self { bump, strings, data, by_content: self.by_content.clone() }
    }
}
