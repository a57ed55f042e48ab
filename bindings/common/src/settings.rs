//! Reads options from JSON, by the compiler's table of settings.

use crate::{Outcome, json};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use warpline::settings::{COMPILING, Kind, LINKING, PROFILE, Setting};
use warpline::{Constant, Diagnostic, Options, Specialization, Target, TargetOptions};

/// How a language writes a name that the table of settings has.
pub(crate) type Spell = fn(&str) -> String;

/// The options of every binding. `docs/options.md` lists them. One that is null has its default.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub struct Settings {
    target: Target,
    remarks: Option<bool>,
    profile: Option<Map<String, Value>>,
    #[serde(flatten)]
    others: Map<String, Value>,
    /// How the caller writes their names, if not as the table does.
    #[serde(skip)]
    pub(crate) spell: Option<Spell>,
}

impl Settings {
    /// Reads them from a JSON object.
    pub fn read(json: &str) -> Outcome<Self> {
        let settings: Self = json::read("options", json)?;
        settings.options_over(TargetOptions::new(settings.target)).map(|_| settings)
    }

    pub(crate) fn target(&self) -> Target {
        self.target
    }

    pub(crate) fn wants_remarks(&self) -> bool {
        self.remarks == Some(true)
    }

    /// The options for a device that is already described. What was given overrides the description.
    pub(crate) fn options_over(&self, target: TargetOptions) -> Outcome<Options> {
        let mut options = Options::new(target.target);
        options.target = target;
        apply_all(&[LINKING, COMPILING], &["target", "remarks", "profile"], &self.others, &mut options)?;
        self.profile.iter().try_for_each(|profile| apply_all(&[PROFILE], &[], profile, &mut options))?;
        options.check().map(|()| options)
    }
}

/// `own` has the names that the object can have besides those of the tables.
fn apply_all(tables: &[&[Setting]], own: &[&str], object: &Map<String, Value>, options: &mut Options) -> Outcome {
    let invalid = |cause| Diagnostic::error(format!("invalid options: {cause}"));
    let settings = || tables.iter().copied().flatten();
    for (name, value) in object {
        let Some(setting) = settings().find(|setting| setting.name == name) else {
            let known = one_of(own.iter().copied().chain(settings().map(|setting| setting.name)));
            return Err(invalid(format!("unknown field `{name}`, {known}")).into());
        };
        if !value.is_null() {
            apply(setting.kind, value, options).map_err(|cause| invalid(format!("`{name}`: {cause}")))?;
        }
    }
    Ok(())
}

fn apply(kind: Kind, value: &Value, options: &mut Options) -> Result<(), String> {
    match kind {
        Kind::Switch(set) => set(options, read(value)?),
        Kind::Integer(set) => set(options, read(value)?),
        Kind::Version(set) => set(options, read(value)?),
        Kind::Dimensions(set) => set(options, dimensions(value).ok_or("expected one to three positive integers")?),
        Kind::Word(set) => set(options, &value.as_str().map_or_else(|| value.to_string(), String::from))?,
        Kind::Names(add) => read::<Vec<_>>(value)?.into_iter().for_each(|name| add(options, name)),
        Kind::Groups(add) => read::<Vec<_>>(value)?.into_iter().for_each(|group| add(options, group)),
        Kind::Choices(choices) => {
            for given in read::<Vec<&str>>(value)? {
                let unknown = || format!("unknown word `{given}`, {}", one_of(choices.iter().map(|&(word, _)| word)));
                choices.iter().find(|&&(word, _)| word == given).ok_or_else(unknown)?.1(options);
            }
        }
        Kind::Constants(add) => {
            for (name, value) in read::<BTreeMap<&str, Value>>(value)? {
                let wrong = || format!("expected a finite number, a boolean or bytes for {name:?}");
                add(options, Specialization::new(name, constant(&value).ok_or_else(wrong)?));
            }
        }
    }
    Ok(())
}

fn read<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, String> {
    T::deserialize(value).map_err(|error| error.to_string())
}

fn one_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!("expected one of `{}`", Vec::from_iter(names).join("`, `"))
}

fn dimensions(value: &Value) -> Option<[u32; 3]> {
    let given: Vec<u32> = read(value).or_else(|_| read(value).map(|x| vec![x])).ok()?;
    let is_valid = (1..=3).contains(&given.len()) && !given.contains(&0);
    is_valid.then(|| [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
}

fn constant(value: &Value) -> Option<Constant> {
    (value.as_i64().map(Constant::from))
        .or_else(|| value.as_u64().map(Constant::from))
        .or_else(|| value.as_f64().map(Constant::from))
        .or_else(|| value.as_bool().map(Constant::from))
        .or_else(|| read(value).ok().map(Constant::Bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn options(given: &Value) -> Outcome<Options> {
        Settings::read(&given.to_string())?.options_over(TargetOptions::new(Target::Ptx))
    }

    #[test]
    fn a_float_keeps_every_bit() {
        for number in [51.248178375505404, -93.31137037688033, 2.0030397744267762e-253] {
            let options = options(&json!({ "target": "ptx", "specialize": { "x": number } })).unwrap();
            assert_eq!(options.specializations, [Specialization::new("x", number)]);
        }
    }

    #[test]
    fn each_stated_default_changes_nothing() {
        for setting in [LINKING, COMPILING, PROFILE].into_iter().flatten() {
            let value = match (setting.default, setting.kind) {
                (None, _) => continue,
                (Some(word), Kind::Word(_)) => json!(word),
                (Some(version), Kind::Version(_)) => format!("[{}]", version.replace('.', ",")).parse().unwrap(),
                (Some(literal), _) => literal.parse().unwrap(),
            };
            let mut options = Options::new(Target::Ptx);
            apply(setting.kind, &value, &mut options).unwrap();
            assert_eq!(options, Options::new(Target::Ptx), "{}", setting.name);
        }
    }

    #[test]
    fn each_kind_of_value_is_read() {
        let given = json!({
            "target": "ptx", "optimize": false, "heap_bytes": 64, "workgroup_size": [8, 4], "keep": ["a", "b"],
            "forbid": ["allocation"], "shared_bindings": [[0, 2]], "specialize": { "n": [1, 2] }, "kernels": null,
            "profile": { "sm": 90, "vulkan": [1, 3] },
        });
        let mut expected = Options::new(Target::Ptx);
        (expected.level, expected.heap_bytes, expected.forbid.allocation) = (warpline::OptLevel::O0, 64, true);
        (expected.target.workgroup_size, expected.target.shared_bindings) = (Some([8, 4, 1]), vec![vec![0, 2]]);
        (expected.target.profile.sm, expected.target.profile.vulkan) = (90, (1, 3));
        expected.keep = vec!["a".into(), "b".into()];
        expected.specializations = vec![Specialization::new("n", Constant::Bytes(vec![1, 2]))];
        assert_eq!(options(&given).unwrap(), expected);
    }

    #[test]
    fn a_wrong_value_is_refused_by_name() {
        for (name, value) in
            [("keep", json!("a")), ("forbid", json!(["io"])), ("heap_bytes", json!(-1)), ("sm", json!(80))]
        {
            let errors = options(&json!({ "target": "ptx", name: value })).unwrap_err();
            assert!(errors[0].message.contains(&format!("`{name}`")), "{errors}");
        }
    }
}
