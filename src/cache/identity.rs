//! What tells this build of Warpline from every other, whatever program it is in.
//!
//! A version number cannot: a patched checkout, other features and another release of naga all share it. The file that
//! the code was loaded from changes with any of them, be it an executable, a C library or a Python extension.

use super::Digest;
use std::fs::{self, Metadata};
use std::sync::OnceLock;

/// `None` if that file cannot be found, as when an upgrade has replaced it since it was loaded.
pub(super) fn build_identity() -> Option<Digest> {
    static IDENTITY: OnceLock<Option<Digest>> = OnceLock::new();
    *IDENTITY.get_or_init(|| identity_of_code_at((build_identity as *const ()).addr()))
}

/// Package stores and container images give all their files one date, but cannot set the time of the last change.
fn stamp(file: &Metadata) -> Digest {
    #[cfg(unix)]
    let changed = (std::os::unix::fs::MetadataExt::ctime(file), std::os::unix::fs::MetadataExt::ctime_nsec(file));
    #[cfg(not(unix))]
    let changed = file.created().ok();
    Digest::of(&(file.len(), file.modified().ok(), changed))
}

/// The kernel's list follows a file that is renamed, and marks the name of one that is replaced, which is then not found.
#[cfg(not(any(target_os = "macos", windows)))]
fn identity_of_code_at(address: usize) -> Option<Digest> {
    let mappings = fs::read("/proc/self/maps").ok()?;
    let mappings = String::from_utf8_lossy(&mappings);
    let mapping = mappings.lines().find(|line| {
        let mut bounds = line.split(['-', ' ']).map_while(|bound| usize::from_str_radix(bound, 16).ok());
        bounds.next().zip(bounds.next()).is_some_and(|(start, end)| (start..end).contains(&address))
    })?;
    Some(stamp(&fs::metadata(&mapping[mapping.find('/')?..]).ok()?))
}

/// The linker's id is read from memory, so it stays that of the running code if the file is replaced.
#[cfg(any(target_os = "macos", windows))]
fn identity_of_code_at(address: usize) -> Option<Digest> {
    use findshlibs::{Avma, Segment, SharedLibrary, TargetSharedLibrary};
    let mut identity = None;
    TargetSharedLibrary::each(|library| {
        if library.segments().any(|segment| segment.is_code() && segment.contains_avma(library, Avma(address))) {
            let file = fs::metadata(library.name()).ok();
            identity = library.id().zip(file).map(|(id, file)| Digest::of(&(id.as_bytes(), stamp(&file))));
        }
    });
    identity
}
