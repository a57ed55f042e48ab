//! Writing output files, so that no input is lost, and a run which fails leaves the old files as they were.

use crate::Failure;
use same_file::Handle;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Component, Path, PathBuf};
use tempfile::TempPath;
use warpline::{Diagnostic, Diagnostics};

/// The most symbolic links that one path may go through, as on Linux.
const MAX_LINKS: u32 = 40;

/// Where a command's results go: each to a place of its own, and none over an input. `-` is standard output.
pub struct Outputs(Vec<PathBuf>);

impl Outputs {
    pub fn new<'a>(
        paths: impl IntoIterator<Item: Into<PathBuf>>,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Self, Failure> {
        let paths = Vec::from_iter(paths.into_iter().map(Into::into));
        let mut taken = HashMap::new();
        for path in &paths {
            if let Some(earlier) = Identity::of_output(path).and_then(|identity| taken.insert(identity, path)) {
                let (earlier, path) = (earlier.display(), path.display());
                return Err(Failure::Usage(format!("the outputs `{earlier}` and `{path}` name the same place")));
            }
        }
        for input in inputs {
            if let Some(path) = Identity::of_input(input).and_then(|identity| taken.get(&identity)) {
                let alias = if *path == input { String::new() } else { format!(" (`{}`)", input.display()) };
                return Err(Failure::Usage(format!("`{}` is an input{alias}: choose another output", path.display())));
            }
        }
        Ok(Self(paths))
    }

    /// Writes each file beside its place, and moves them in once all are written.
    pub fn write(&self, contents: &[impl AsRef<[u8]>]) -> Result<(), Diagnostics> {
        let outputs = self.0.iter().zip(contents.iter().map(AsRef::as_ref));
        let (streams, files): (Vec<_>, Vec<_>) = outputs.partition(|(path, _)| is_stream(path));
        let mut staged = Vec::new();
        for (path, bytes) in files {
            staged.push((path, stage(path, bytes).map_err(|error| failed(path, &error))?));
        }
        // Streams go first, since they can still fail.
        for (path, bytes) in streams {
            write_stream(path, bytes)?;
        }
        for (path, (temporary, destination)) in staged {
            temporary.persist(destination).map_err(|refusal| failed(path, &refusal.error))?;
        }
        Ok(())
    }
}

/// Writes to standard output.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Diagnostics> {
    Ok(write_stream(Path::new("-"), text.as_ref())?)
}

/// What two names of one file have in common.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Existing(Handle),
    New(PathBuf),
    StandardOutput,
}

impl Identity {
    /// `None` for a device such as `/dev/null`, which can take several outputs.
    fn of_output(path: &Path) -> Option<Self> {
        if is_standard_output(path) {
            return Self::of_file(Handle::stdout()).or(Some(Self::StandardOutput));
        }
        let destination = resolve(path).ok()?;
        if destination.exists() { Self::of_input(&destination) } else { Some(Self::New(destination)) }
    }

    fn of_input(path: &Path) -> Option<Self> {
        // Opening a pipe would wait for its writer.
        Self::of_file(if path == "-" { Handle::stdin() } else { path.is_file().then(|| Handle::from_path(path))? })
    }

    fn of_file(handle: io::Result<Handle>) -> Option<Self> {
        handle.ok().filter(|handle| handle.as_file().metadata().is_ok_and(|it| it.is_file())).map(Self::Existing)
    }
}

/// As `fs::canonicalize`, for a path whose last parts, or whose link's target, need not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let (mut resolved, mut rest, mut links) = (PathBuf::new(), std::path::absolute(path)?, 0);
    loop {
        let mut components = rest.components();
        match components.next() {
            None => return Ok(resolved),
            Some(Component::ParentDir) => _ = resolved.pop(),
            Some(Component::CurDir) => {}
            Some(component) => resolved.push(component),
        }
        rest = components.as_path().into();
        if let Ok(target) = fs::read_link(&resolved) {
            links += 1;
            if links > MAX_LINKS {
                return Err(io::Error::other("too many symbolic links"));
            }
            resolved.pop();
            rest = target.join(rest);
        }
    }
}

fn is_standard_output(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

/// Whether it cannot be replaced, only written to.
fn is_stream(path: &Path) -> bool {
    is_standard_output(path)
        || path.starts_with("/dev/fd")
        || fs::metadata(path).is_ok_and(|old| !old.is_file() && !old.is_dir())
}

/// The contents under a temporary name, and the file that they are to replace, whose permissions they get.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<(TempPath, PathBuf)> {
    let destination = resolve(path)?;
    let folder = destination.parent().filter(|_| !destination.is_dir()).ok_or(ErrorKind::IsADirectory)?;
    let mut file = tempfile::Builder::new().prefix(".warpline-").make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(&destination) {
        if old.permissions().readonly() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file_mut().write_all(bytes)?;
    Ok((file.into_temp_path(), destination))
}

fn write_stream(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let mut stdout = io::stdout().lock();
    let result = if !is_standard_output(path) {
        fs::write(path, bytes)
    } else if stdout.is_terminal() && std::str::from_utf8(bytes).is_err() {
        Err(io::Error::other("binary code does not belong on a terminal; name a file with -o"))
    } else {
        stdout.write_all(bytes).and_then(|()| stdout.flush())
    };
    // A reader such as `head` has all that it wants.
    result.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(failed(path, &error)) })
}

fn failed(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot write `{}`: {error}", path.display()))
}
