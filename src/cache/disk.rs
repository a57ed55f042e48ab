//! The cache on disk: one file for each key, moved into place whole, and checked when it is read.
//!
//! Processes share a folder without locks. Each file is whole or absent, so the worst that a race can cause is a miss.

use super::{Digest, build_identity};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;
use warpline_ir::{Diagnostic, Diagnostics};

/// The cache's own files, temporary ones too, have names that start and end with these. It deletes no others.
const PREFIX: &str = "warpline-";
const SUFFIX: &str = ".entry";

/// A file with one byte for each block that the entries take. Appending is atomic, so every process can add to this
/// count, and only one that finds it over the bound has to list the folder.
const TALLY: &str = "warpline-tally";
/// File systems give out space in blocks of about this size.
const BLOCK_BYTES: u64 = 4096;

#[derive(Debug)]
pub(super) struct Folder {
    path: PathBuf,
    max_blocks: u64,
    build: Digest,
}

impl Folder {
    /// `None` if this build cannot be told from others, so that no entry is safe to use.
    pub fn open(path: PathBuf, max_bytes: u64) -> Result<Option<Self>, Diagnostics> {
        if let Err(error) = fs::create_dir_all(&path) {
            return Err(Diagnostic::error(format!("cannot keep a cache in `{}`: {error}", path.display())).into());
        }
        Ok(build_identity().map(|build| Self { path, max_blocks: max_bytes / BLOCK_BYTES, build }))
    }

    fn file(&self, key: Digest) -> PathBuf {
        let digits = String::from_iter(Digest::of(&(key, self.build)).0.map(|byte| format!("{byte:02x}")));
        self.path.join(format!("{PREFIX}{digits}{SUFFIX}"))
    }

    /// A file starts with this, so one that is cut short, damaged or renamed is a miss.
    fn checksum(&self, key: Digest, contents: &[u8]) -> [u8; 32] {
        Digest::of(&(key, self.build, contents)).0
    }

    pub fn read(&self, key: Digest) -> Option<Vec<u8>> {
        let path = self.file(key);
        let bytes = fs::read(&path).ok()?;
        let (checksum, contents) = bytes.split_first_chunk()?;
        // A file's date is that of its last use. One that cannot be changed is still good to read.
        let _ = File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        (self.checksum(key, contents) == *checksum).then(|| contents.to_vec())
    }

    pub fn write(&self, key: Digest, contents: &[u8]) -> io::Result<()> {
        let bytes = [&self.checksum(key, contents), contents].concat();
        let blocks = (bytes.len() as u64).div_ceil(BLOCK_BYTES);
        if blocks > self.blocks_after_eviction() {
            return Ok(());
        }
        fs::create_dir_all(&self.path)?;
        let mut tally = File::options().create(true).append(true).open(self.path.join(TALLY))?;
        let mut names = tempfile::Builder::new();
        let mut file = names.prefix(PREFIX).suffix(SUFFIX).make_in(&self.path, |path| File::create_new(path))?;
        file.write_all(&bytes)?;
        // The kernel's own stamp can lag this clock, which `read` uses.
        file.as_file().set_modified(SystemTime::now())?;
        file.persist(self.file(key))?;

        tally.write_all(&vec![0; blocks as usize])?;
        let total = tally.metadata()?.len();
        // A tally that is new knows nothing of the entries that are there already.
        if total > self.max_blocks || total == blocks { self.evict() } else { Ok(()) }
    }

    /// This leaves room, so that the folder is listed only once in many writes.
    fn blocks_after_eviction(&self) -> u64 {
        self.max_blocks - self.max_blocks / 8
    }

    /// Deletes the entries that were used least recently, and corrects the tally.
    fn evict(&self) -> io::Result<()> {
        let mut entries = Vec::from_iter(fs::read_dir(&self.path)?.flatten().filter_map(|entry| {
            entry.file_name().to_str().filter(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))?;
            let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some((file.modified().ok()?, file.len().div_ceil(BLOCK_BYTES), entry.path()))
        }));
        entries.sort_unstable();
        let mut total: u64 = entries.iter().map(|&(_, blocks, _)| blocks).sum();
        for (_, blocks, path) in entries {
            if total <= self.blocks_after_eviction() {
                break;
            }
            // Another process may have deleted it first.
            let _ = fs::remove_file(path);
            total -= blocks;
        }
        File::options().write(true).open(self.path.join(TALLY))?.set_len(total)
    }
}
