//! Writing output files, so that a run which fails leaves the old ones as they were.

use crate::Failure;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};
use warpline::{Diagnostic, Diagnostics};

/// Refuses to write over a source.
pub fn check_is_no_input<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Failure> {
    // Comparing the names first spares the usual run every system call.
    let is_same = |input: &PathBuf| {
        input.file_name() == output.file_name()
            && input.canonicalize().is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output))
    };
    if inputs.into_iter().any(is_same) {
        return Err(Failure::Usage(format!("`{}` is an input: choose another output", output.display())));
    }
    Ok(())
}

/// Writes to standard output.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Diagnostics> {
    write_all(&[(Path::new("-"), text.as_ref())])
}

/// Writes each file beside its place, and moves them in once all are written. `-` is standard output.
pub fn write_all(files: &[(&Path, &[u8])]) -> Result<(), Diagnostics> {
    let failed = |path: &Path, error| Diagnostic::error(format!("cannot write `{}`: {error}", path.display()));
    let mut staged = Vec::new();
    for &(path, bytes) in files {
        staged.push(stage(path, bytes).map_err(|error| failed(path, error))?);
    }
    // Streams go first, since they can still fail.
    for (&(path, bytes), _) in files.iter().zip(&staged).filter(|(_, staged)| staged.is_none()) {
        write_in_place(path, bytes).map_err(|error| failed(path, error))?;
    }
    for (&(path, _), staged) in files.iter().zip(staged) {
        staged.map_or(Ok(()), Staged::commit).map_err(|error| failed(path, error))?;
    }
    Ok(())
}

/// New contents under a temporary name. Whatever has that name in the end is removed.
struct Staged {
    temporary: PathBuf,
    destination: PathBuf,
}

impl Staged {
    fn commit(self) -> io::Result<()> {
        // Renaming over a file makes ext4 write the new one to disk at once, which takes longer than compiling it.
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            if renameat_with(CWD, &self.temporary, CWD, &self.destination, RenameFlags::EXCHANGE).is_ok() {
                return Ok(());
            }
        }
        fs::rename(&self.temporary, &self.destination)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.temporary);
    }
}

/// `None` for what cannot be replaced, only written to: a stream, a device, a file in a read-only folder.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<Staged>> {
    if path == Path::new("-") || path == Path::new("/dev/stdout") || path.starts_with("/dev/fd") {
        return Ok(None);
    }
    let mut destination = path.to_path_buf();
    let mut old = fs::symlink_metadata(path).ok();
    if old.as_ref().is_some_and(|old| old.is_symlink()) {
        let Ok(resolved) = fs::canonicalize(path) else { return Ok(None) };
        (old, destination) = (fs::metadata(&resolved).ok(), resolved);
    }
    match &old {
        Some(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
        Some(old) if !old.is_file() => return Ok(None),
        Some(old) if old.permissions().readonly() => return Err(ErrorKind::PermissionDenied.into()),
        _ => {}
    }
    let mut attempt = 0;
    let (mut file, temporary) = loop {
        let temporary = destination.with_file_name(format!(".warpline-{}-{attempt}", std::process::id()));
        match create_like(&temporary, old.as_ref()) {
            // It is this run's other output, or another container's process has the same number.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            Err(error) if error.kind() == ErrorKind::PermissionDenied && old.is_some() => return Ok(None),
            file => break (file?, temporary),
        }
    };
    let staged = Staged { temporary, destination };
    if let Some(old) = old
        && file.metadata()?.permissions() != old.permissions()
    {
        file.set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    Ok(Some(staged))
}

/// A new file that has the old one's permissions, as far as the umask lets it.
fn create_like(path: &Path, old: Option<&Metadata>) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    if let Some(old) = old {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        options.mode(old.mode() & 0o777);
    }
    #[cfg(not(unix))]
    let _ = old;
    options.write(true).create_new(true).open(path)
}

fn write_in_place(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let result = if path == Path::new("-") || path == Path::new("/dev/stdout") {
        let mut stdout = io::stdout().lock();
        if stdout.is_terminal() && std::str::from_utf8(bytes).is_err() {
            return Err(io::Error::other("binary code does not belong on a terminal; name a file with -o"));
        }
        stdout.write_all(bytes).and_then(|()| stdout.flush())
    } else {
        fs::write(path, bytes)
    };
    // A reader such as `head` has all that it wants.
    result.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
