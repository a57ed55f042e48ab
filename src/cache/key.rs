//! What a build is looked up by, and content hashes.

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use std::hash::{BuildHasher, Hash, Hasher};

/// All of a build's content as bytes. Memory compares them whole: that is exact, and quicker than a strong hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Key(Vec<u8>);

impl Key {
    pub fn of(content: &impl Hash) -> Self {
        let mut key = Self(Vec::with_capacity(4096));
        content.hash(&mut key);
        key
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn digest(&self) -> Digest {
        Digest(Sha256::digest(&self.0).into())
    }
}

impl Hasher for Key {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// A quick hash, which different keys may share.
    fn finish(&self) -> u64 {
        rustc_hash::FxBuildHasher.hash_one(&self.0)
    }
}

/// The SHA-256 of some content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(content: &impl Hash) -> Self {
        Key::of(content).digest()
    }
}
