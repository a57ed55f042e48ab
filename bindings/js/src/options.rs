//! The package's `Options`, and the compiler's options that they stand for.

use serde::Deserialize;
use std::collections::BTreeMap;
use warpline::{Diagnostic, OptLevel, Options, Profile, Specialization, Target};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    target: Target,
    optimize: Option<bool>,
    #[serde(default)]
    fast_math: bool,
    #[serde(default)]
    demote_f64: bool,
    #[serde(default)]
    pub remarks: bool,
    #[serde(default)]
    kernels: Vec<String>,
    workgroup_size: Option<[u32; 3]>,
    shared_bytes: Option<u32>,
    #[serde(default)]
    shared_bindings: Vec<Vec<u32>>,
    #[serde(default)]
    specialize: BTreeMap<String, serde_json::Number>,
    #[serde(default)]
    profile: ProfileChanges,
}

/// How the device differs from the target's baseline.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ProfileChanges {
    sm: Option<u32>,
    f16: Option<bool>,
    f64: Option<bool>,
    i64: Option<bool>,
    subgroups: Option<bool>,
    subgroup_size: Option<u32>,
    max_storage_buffers: Option<u32>,
    max_shared_bytes: Option<u32>,
}

impl Settings {
    pub fn into_options(self) -> Result<Options, Diagnostic> {
        let refuse = |cause: &str| Err(Diagnostic::error(format!("invalid options: {cause}")));
        if self.workgroup_size.is_some_and(|size| size.contains(&0)) {
            return refuse("each dimension of `workgroupSize` must be at least 1");
        }
        if self.profile.sm.is_some_and(|sm| !(70..1000).contains(&sm)) {
            return refuse("`sm` must be 70 or later, as in 90");
        }
        if self.profile.subgroup_size.is_some_and(|lanes| !lanes.is_power_of_two() || lanes > 128) {
            return refuse("`subgroupSize` must be a power of two up to 128");
        }
        let mut options = Options::new(self.target);
        options.level = if self.optimize == Some(false) { OptLevel::O0 } else { OptLevel::O2 };
        options.fast_math = self.fast_math;
        options.kernels = self.kernels;
        options.specializations = self.specialize.into_iter().map(specialization).collect();
        options.target.demote_f64 = self.demote_f64;
        options.target.workgroup_size = self.workgroup_size;
        options.target.dynamic_shared_bytes = self.shared_bytes;
        options.target.shared_bindings = self.shared_bindings;
        self.profile.apply(&mut options.target.profile);
        Ok(options)
    }
}

fn specialization((name, number): (String, serde_json::Number)) -> Specialization {
    match number.as_i64() {
        Some(whole) => Specialization::new(name, whole),
        None => Specialization::new(name, number.as_f64().unwrap_or(f64::NAN)),
    }
}

impl ProfileChanges {
    fn apply(&self, profile: &mut Profile) {
        profile.sm = self.sm.unwrap_or(profile.sm);
        profile.f16 = self.f16.unwrap_or(profile.f16);
        profile.f64 = self.f64.unwrap_or(profile.f64);
        profile.i64 = self.i64.unwrap_or(profile.i64);
        profile.subgroups = self.subgroups.unwrap_or(profile.subgroups);
        profile.subgroup_size = self.subgroup_size.or(profile.subgroup_size);
        profile.max_storage_buffers = self.max_storage_buffers.unwrap_or(profile.max_storage_buffers);
        profile.max_shared_bytes = self.max_shared_bytes.unwrap_or(profile.max_shared_bytes);
    }
}
