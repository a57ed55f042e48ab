//! Content hashes.

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use std::hash::{Hash, Hasher};

/// The SHA-256 of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(content: &impl Hash) -> Self {
        let mut hasher = Buffered { sha: Sha256::new(), buffer: [0; BUFFER], used: 0 };
        content.hash(&mut hasher);
        hasher.digest()
    }
}

const BUFFER: usize = 1024;

/// Gathers the many small writes of `Hash` into blocks.
struct Buffered {
    sha: Sha256,
    buffer: [u8; BUFFER],
    used: usize,
}

impl Buffered {
    fn digest(&self) -> Digest {
        Digest(self.sha.clone().chain_update(&self.buffer[..self.used]).finalize().into())
    }

    #[cold]
    fn spill(&mut self, bytes: &[u8]) {
        self.sha.update(&self.buffer[..std::mem::take(&mut self.used)]);
        self.sha.update(bytes);
    }
}

impl Hasher for Buffered {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        match self.buffer.get_mut(self.used..self.used + bytes.len()) {
            Some(room) => {
                room.copy_from_slice(bytes);
                self.used += bytes.len();
            }
            None => self.spill(bytes),
        }
    }

    fn finish(&self) -> u64 {
        self.digest().0[..8].iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}
