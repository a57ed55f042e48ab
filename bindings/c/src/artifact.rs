//! Compiled code.

use crate::boundary::{array, c_string, given, produce_raw, string};
use crate::error::WarplineError;
use crate::record::WarplineRecord;
use std::ffi::{c_char, c_void};
use std::ptr::null;
use std::sync::OnceLock;
use warpline::{Artifact, Diagnostic, Reflection};
use warpline_bindings::{Compiled, read_state};

/// Code, and all that a host needs to launch it.
pub struct WarplineArtifact {
    /// Words, as Vulkan wants SPIR-V aligned, with a zero after the last byte, as CUDA wants PTX.
    code: Vec<u32>,
    size: usize,
    reflection: Reflection,
    remarks: Vec<Diagnostic>,
    records: [OnceLock<WarplineRecord>; 2],
}

impl From<Compiled> for WarplineArtifact {
    fn from(Compiled { artifact, remarks }: Compiled) -> Self {
        let (words, rest) = artifact.code.as_chunks();
        let last = std::array::from_fn(|position| rest.get(position).copied().unwrap_or(0));
        let code = words.iter().copied().chain([last]).map(u32::from_ne_bytes).collect();
        Self { code, size: artifact.code.len(), reflection: artifact.reflection, remarks, records: Default::default() }
    }
}

impl From<&WarplineArtifact> for Artifact {
    fn from(artifact: &WarplineArtifact) -> Self {
        let code = artifact.code.iter().flat_map(|word| word.to_ne_bytes()).take(artifact.size);
        Self::new(code.collect(), artifact.reflection.clone())
    }
}

/// The code: text, or SPIR-V's words. It is aligned to four bytes, and a zero follows it.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_artifact_code(artifact: Option<&WarplineArtifact>) -> *const c_void {
    artifact.map_or(null(), |artifact| artifact.code.as_ptr().cast())
}

/// The size of the code in bytes, without that zero.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_artifact_size(artifact: Option<&WarplineArtifact>) -> usize {
    artifact.map_or(0, |artifact| artifact.size)
}

/// The kernels and their ABI, as docs/targets.md describes them.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_artifact_reflection(artifact: Option<&WarplineArtifact>) -> Option<&WarplineRecord> {
    artifact.map(|artifact| artifact.records[0].get_or_init(|| WarplineRecord::of(&artifact.reflection)))
}

/// The optimiser's decisions as a list of diagnostics, if the option `remarks` asked for them.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_artifact_remarks(artifact: Option<&WarplineArtifact>) -> Option<&WarplineRecord> {
    artifact.map(|artifact| artifact.records[1].get_or_init(|| WarplineRecord::of(&artifact.remarks)))
}

/// Reads a finished kernel's state binding, or PTX's report memory. `out` gets what it printed, to be freed with
/// `warpline_string_free`. A trap is an error, and the only one after which `out` is not NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_artifact_read_state(
    artifact: Option<&WarplineArtifact>,
    kernel: *const c_char,
    state: *const c_void,
    size: usize,
    out: *mut *mut c_char,
) -> Option<Box<WarplineError>> {
    let mut trap = None;
    let misuse = unsafe {
        produce_raw(out, || {
            let reflection = &given(artifact, "artifact")?.reflection;
            let report = read_state(reflection, string(kernel, "kernel")?, array(state.cast(), size, "state")?)?;
            trap = report.trap;
            Ok(c_string(&report.printed).into_raw())
        })
    };
    misuse.or(trap.map(|trap| WarplineError::new(trap.into())))
}

/// Frees an artifact.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_artifact_free(artifact: Option<Box<WarplineArtifact>>) {
    drop(artifact);
}
