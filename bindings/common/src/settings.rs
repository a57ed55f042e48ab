//! Options by name, and the compiler's options that they stand for.

use crate::{Outcome, json};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use std::collections::BTreeMap;
use warpline::{Constant, Forbid, OptLevel, Options, Policy, Profile, Specialization, Target, TargetOptions};

/// The options of every binding. `docs/options.md` lists them. One that is null has its default.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct Settings {
    target: Target,
    optimize: Option<bool>,
    fast_math: Option<bool>,
    demote_f64: Option<bool>,
    remarks: Option<bool>,
    kernels: Option<Vec<String>>,
    internalize: Option<bool>,
    keep: Option<Vec<String>>,
    forbid: Option<Vec<Forbidden>>,
    workgroup_size: Option<Dimensions>,
    shared_bytes: Option<u32>,
    shared_bindings: Option<Vec<Vec<u32>>>,
    stack_bytes: Option<u32>,
    heap_bytes: Option<u32>,
    print_bytes: Option<u32>,
    max_deferred_jobs: Option<u32>,
    specialize: Option<BTreeMap<String, Fixed>>,
    profile: Option<ProfileChanges>,
}

/// How the device differs from the target's baseline.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct ProfileChanges {
    sm: Option<u32>,
    vulkan: Option<(u32, u32)>,
    f16: Option<bool>,
    f64: Option<bool>,
    i64: Option<bool>,
    i64_atomics: Option<bool>,
    subgroups: Option<bool>,
    subgroup_size: Option<u32>,
    max_storage_buffers: Option<u32>,
    max_shared_bytes: Option<u32>,
    bounds_checks: Option<bool>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Forbidden {
    Exceptions,
    Allocation,
    RuntimeCalls,
}

struct Dimensions([u32; 3]);

impl<'de> Deserialize<'de> for Dimensions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let given = Vec::deserialize(&value).or_else(|_| u32::deserialize(&value).map(|x| vec![x])).ok();
        let given = given.filter(|given| (1..=3).contains(&given.len()) && !given.contains(&0));
        let given = given.ok_or_else(|| Error::custom("expected one to three positive integers"))?;
        Ok(Self([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1))))
    }
}

struct Fixed(Constant);

impl<'de> Deserialize<'de> for Fixed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let constant = (value.as_i64().map(Constant::from))
            .or_else(|| value.as_u64().map(Constant::from))
            .or_else(|| value.as_f64().map(Constant::from))
            .or_else(|| value.as_bool().map(Constant::from))
            .or_else(|| Vec::deserialize(&value).ok().map(Constant::Bytes));
        constant.map(Self).ok_or_else(|| Error::custom("expected a finite number, a boolean or bytes"))
    }
}

impl Settings {
    /// Reads them from a JSON object.
    pub fn read(json: &str) -> Outcome<Self> {
        let settings: Self = json::read("options", json)?;
        let mut options = Options::new(settings.target);
        settings.profile.as_ref().inspect(|changes| changes.apply(&mut options.target.profile));
        options.check().map(|()| settings)
    }

    pub(crate) fn target(&self) -> Target {
        self.target
    }

    pub(crate) fn wants_remarks(&self) -> bool {
        self.remarks == Some(true)
    }

    /// The options for a device that is already described. What was given overrides the description.
    pub(crate) fn options_over(self, mut target: TargetOptions) -> Options {
        target.demote_f64 = self.demote_f64.unwrap_or(target.demote_f64);
        target.workgroup_size = self.workgroup_size.map(|size| size.0).or(target.workgroup_size);
        target.dynamic_shared_bytes = self.shared_bytes.or(target.dynamic_shared_bytes);
        target.stack_bytes = self.stack_bytes.unwrap_or(target.stack_bytes);
        target.print_bytes = self.print_bytes.unwrap_or(target.print_bytes);
        target.shared_bindings.extend(self.shared_bindings.into_iter().flatten());
        self.profile.inspect(|changes| changes.apply(&mut target.profile));

        let mut options = Options::new(target.target);
        options.target = target;
        options.level = if self.optimize == Some(false) { OptLevel::O0 } else { OptLevel::O2 };
        options.fast_math = self.fast_math == Some(true);
        options.kernels = self.kernels.unwrap_or_default();
        options.policy = if self.internalize == Some(true) { Policy::Internalize } else { Policy::External };
        options.keep = self.keep.unwrap_or_default();
        options.forbid = forbid(&self.forbid.unwrap_or_default());
        options.heap_bytes = self.heap_bytes.unwrap_or(options.heap_bytes);
        options.max_deferred_jobs = self.max_deferred_jobs.unwrap_or(options.max_deferred_jobs);
        let fixed = self.specialize.into_iter().flatten();
        options.specializations = fixed.map(|(name, value)| Specialization::new(name, value.0)).collect();
        options
    }
}

fn forbid(list: &[Forbidden]) -> Forbid {
    let mut forbid = Forbid::default();
    forbid.exceptions = list.contains(&Forbidden::Exceptions);
    forbid.allocation = list.contains(&Forbidden::Allocation);
    forbid.runtime_calls = list.contains(&Forbidden::RuntimeCalls);
    forbid
}

impl ProfileChanges {
    fn apply(&self, profile: &mut Profile) {
        profile.sm = self.sm.unwrap_or(profile.sm);
        profile.vulkan = self.vulkan.unwrap_or(profile.vulkan);
        profile.f16 = self.f16.unwrap_or(profile.f16);
        profile.f64 = self.f64.unwrap_or(profile.f64);
        profile.i64 = self.i64.unwrap_or(profile.i64);
        profile.i64_atomics = self.i64_atomics.unwrap_or(profile.i64_atomics);
        profile.subgroups = self.subgroups.unwrap_or(profile.subgroups);
        profile.subgroup_size = self.subgroup_size.or(profile.subgroup_size);
        profile.max_storage_buffers = self.max_storage_buffers.unwrap_or(profile.max_storage_buffers);
        profile.max_shared_bytes = self.max_shared_bytes.unwrap_or(profile.max_shared_bytes);
        profile.bounds_checks = self.bounds_checks.unwrap_or(profile.bounds_checks);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_keeps_every_bit() {
        for number in [51.248178375505404, -93.31137037688033, 2.0030397744267762e-253] {
            let settings =
                Settings::read(&format!(r#"{{"target": "ptx", "specialize": {{"x": {number:?}}}}}"#)).unwrap();
            let options = settings.options_over(TargetOptions::new(Target::Ptx));
            assert_eq!(options.specializations, [Specialization::new("x", number)]);
        }
    }
}
