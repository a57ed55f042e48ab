//! Chooses how a kernel gets subgroups of the size that it assumes.

use super::segments::cut_into_segments;
use super::shared_memory::{Layout, emulate_subgroups};
use crate::common::is_subgroup_op;
use crate::reflection::{KernelInfo, Setting};
use crate::shader::program::Shader;
use crate::{Profile, Target, TargetOptions};
use warpline_ir::scratch::Bump;

/// The widest subgroup that can be emulated: its mask is one word.
pub const MAX_EMULATED_LANES: u32 = 32;
/// No device has a larger workgroup.
const MAX_THREADS: u32 = 1024;

/// Whether the device's own subgroups cannot serve a kernel that assumes this size, or any.
pub fn needs_emulation(profile: &Profile, assumed: Option<u32>) -> bool {
    !profile.subgroups || profile.subgroup_size.zip(assumed).is_some_and(|(actual, assumed)| actual != assumed)
}

/// Leaves only what the device's subgroups can do, and makes `info` say what size those must have. Subgroup operations
/// must be expanded, and every block must reach a `return`.
pub fn fit_subgroups(shader: &mut Shader, info: &mut KernelInfo, options: &TargetOptions, scratch: &Bump) {
    let (profile, body) = (&options.profile, &mut shader.body);
    let lanes = info.subgroup_size.unwrap_or(MAX_EMULATED_LANES);
    let fixed = |threads: u32, size: &Setting| size.is_fixed().then(|| threads.saturating_mul(size.value));
    let threads = info.workgroup_size.iter().try_fold(1, fixed).or(info.max_threads).unwrap_or(MAX_THREADS);
    let layout = Layout { lanes, threads: threads.min(1 << 16).next_multiple_of(lanes) };
    let dynamic_bytes = info.dynamic_shared_bytes.map_or(0, |bytes| bytes.value);
    let room =
        profile.max_shared_bytes.saturating_sub(info.shared_bytes.saturating_add(dynamic_bytes).saturating_add(16));
    // A WebGPU host cannot ask for a size, so code for any device must do without.
    let is_unsure = options.target == Target::Wgsl && profile.subgroup_size.is_none() && info.subgroup_size.is_some();
    let can_emulate = lanes <= MAX_EMULATED_LANES && info.stage.is_none();
    let prefers_emulation = is_unsure && can_emulate && layout.bytes(1) <= room;
    if !needs_emulation(profile, info.subgroup_size) && !prefers_emulation {
        return;
    }
    let has_operations = body.placed().any(|value| is_subgroup_op(body[value].op));
    info.subgroup_size = profile.subgroup_size.filter(|&actual| has_operations && profile.subgroups && actual > lanes);
    match info.subgroup_size {
        Some(actual) => cut_into_segments(body, lanes, actual),
        None if has_operations => {
            // The launch may yet ask for any of the rest.
            let is_open = info.dynamic_shared_bytes.is_some_and(|bytes| !bytes.is_fixed());
            let bytes = emulate_subgroups(shader, layout, if is_open { 0 } else { room }, scratch);
            info.shared_bytes = info.shared_bytes.saturating_add(bytes);
        }
        None => {}
    }
}
