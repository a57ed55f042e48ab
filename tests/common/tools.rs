//! Outside programs: finding them, running them, and keeping what they made.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// A check's result. The error is the text that a failed test shows.
pub type Outcome<T = ()> = Result<T, String>;

/// A path in the repository.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A folder under `target/` that outlives the run.
pub fn kept(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).expect("target/ is writable");
    folder
}

pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(kept("scratch")).expect("target/ is writable")
}

pub fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

pub fn write(path: PathBuf, contents: impl AsRef<[u8]>) -> PathBuf {
    fs::write(&path, contents).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    path
}

/// A folder's entries, in order of name.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).unwrap_or_else(|error| panic!("cannot list {}: {error}", folder.display()));
    let mut paths = Vec::from_iter(listing.flatten().map(|entry| entry.path()));
    paths.sort();
    paths
}

/// Whether this is the quick tier, which `scripts/test-quick` runs. It has no outside tool and no GPU.
pub fn is_quick_tier() -> bool {
    env::var_os("WARPLINE_TIER").is_some_and(|value| value == "quick")
}

/// Looks among the tools that `scripts/setup` installed, then on `PATH`.
pub fn find(program: &str) -> Outcome<PathBuf> {
    if is_quick_tier() {
        return Err(format!("the quick tier has no {program}"));
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = [project(".tools/bin")].into_iter().chain(env::split_paths(&path));
    folders.map(|folder| folder.join(program)).find(|path| path.is_file()).ok_or(format!("{program} is not installed"))
}

pub fn command(program: &str, words: &str) -> Outcome<Command> {
    let mut command = Command::new(find(program)?);
    command.args(words.split_whitespace());
    Ok(command)
}

/// Runs a command to its end, and returns its output.
pub fn output(command: &mut Command) -> Outcome<String> {
    let name = Path::new(command.get_program()).file_name().unwrap_or(OsStr::new("")).display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {name}: {error}"))?;
    if !output.status.success() {
        let complaints = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{name}: {}\n{}", output.status, Vec::from_iter(complaints.lines().take(20)).join("\n")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A folder that `make` fills once for each `key`, across runs. The key also covers the headers that cases include.
pub fn cached(name: &str, key: impl Hash, make: impl FnOnce(&Path) -> Outcome) -> Outcome<PathBuf> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let headers = ["tests/cases/include", "tests/hosts/cpu"].into_iter().flat_map(|folder| entries(&project(folder)));
    headers.for_each(|header| read(&header).hash(&mut hasher));
    let folder = kept("built").join(format!("{name}-{:016x}", hasher.finish()));
    if !folder.exists() {
        let draft = scratch();
        make(draft.path())?;
        // This fails if another test made the same folder meanwhile, which serves as well.
        if let Err(error) = fs::rename(draft.path(), &folder) {
            return if folder.exists() {
                Ok(folder)
            } else {
                Err(format!("cannot make {}: {error}", folder.display()))
            };
        }
    }
    Ok(folder)
}
