//! The cache on disk: one file for each key, moved into place whole, and checked when it is read.

use super::Digest;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;
use warpline_ir::{Diagnostic, Diagnostics};

#[derive(Debug)]
pub(super) struct Folder {
    path: PathBuf,
    /// The running program's size and date. Two builds of one version number need not compile alike.
    program: Option<(u64, SystemTime)>,
}

impl Folder {
    pub fn open(path: PathBuf) -> Result<Self, Diagnostics> {
        if let Err(error) = fs::create_dir_all(&path) {
            return Err(Diagnostic::error(format!("cannot keep a cache in `{}`: {error}", path.display())).into());
        }
        let program =
            std::env::current_exe().and_then(fs::metadata).and_then(|file| Ok((file.len(), file.modified()?)));
        Ok(Self { path, program: program.ok() })
    }

    fn file(&self, key: Digest) -> PathBuf {
        self.path.join(String::from_iter(Digest::of(&(key, self.program)).0.map(|byte| format!("{byte:02x}"))))
    }

    /// A file starts with a checksum of its key and contents, so one that is cut short, damaged or renamed is a miss.
    pub fn read(&self, key: Digest) -> Option<Vec<u8>> {
        let file = fs::read(self.file(key)).ok()?;
        let (checksum, contents) = file.split_first_chunk()?;
        (Digest::of(&(key, contents)).0 == *checksum).then(|| contents.to_vec())
    }

    pub fn write(&self, key: Digest, contents: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let path = self.file(key);
        let temporary = path.with_extension(format!("{}-{}", std::process::id(), WRITES.fetch_add(1, Relaxed)));
        fs::create_dir_all(&self.path)?;
        File::create_new(&temporary)?
            .write_all(&[&Digest::of(&(key, contents)).0[..], contents].concat())
            .and_then(|()| fs::rename(&temporary, path))
            .inspect_err(|_| drop(fs::remove_file(&temporary)))
    }
}
