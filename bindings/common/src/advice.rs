//! The compiler's advice names the command's flags. This puts the options of a binding in their place.

use warpline::settings::{COMPILING, Flag, LINKING, PROFILE};
use warpline::{Diagnostic, Diagnostics};

/// How a language writes a name that the table of settings has.
pub type Spell = fn(&str) -> String;

pub fn reword(errors: Diagnostics, spell: Spell) -> Diagnostics {
    let reword_help = |mut error: Diagnostic| {
        if let Some(help) = &mut error.help {
            let pieces = help.split('`').map(|piece| as_options(piece, spell).unwrap_or_else(|| piece.into()));
            *help = Vec::from_iter(pieces).join("`");
        }
        error
    };
    errors.into_iter().map(reword_help).collect()
}

/// `None` unless `flags` holds nothing but flags that are settings.
fn as_options(flags: &str, spell: Spell) -> Option<String> {
    let options = flags.strip_prefix("--")?.split(" --").map(|flag| as_option(flag, spell));
    Some(options.collect::<Option<Vec<_>>>()?.join(", "))
}

fn as_option(flag: &str, spell: Spell) -> Option<String> {
    let (long, argument) = flag.split_once(' ').unwrap_or((flag, ""));
    let tables = [("", LINKING), ("", COMPILING), ("profile.", PROFILE)];
    let mut settings =
        tables.into_iter().flat_map(|(within, table)| table.iter().map(move |setting| (within, setting)));
    settings.find_map(|(within, setting)| {
        let value = match (setting.flag, long) {
            (Flag::Bare(name), _) if name == long => "true".into(),
            (Flag::Feature(name), "enable" | "disable") if name == argument => (long == "enable").to_string(),
            (Flag::Value(name, _) | Flag::Commas(name, _), _) if name == long => match argument.split_once('=') {
                Some((key, value)) => format!("{{{key}: {value}}}"),
                None => argument.into(),
            },
            _ => return None,
        };
        Some(format!("{within}{}{}{value}", spell(setting.name), if value.is_empty() { "" } else { ": " }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Driver, Settings, spelling};
    use warpline::Source;

    #[test]
    fn flags_become_options_and_other_programs_flags_stay() {
        let help = "`--disable f64 --demote-f64`, `--specialize N=V`, `--arch`, `--cuda-device-only`";
        let errors = reword(Diagnostic::error("no").help(help).into(), str::to_owned);
        let expected =
            "`profile.f64: false, demote_f64: true`, `specialize: {N: V}`, `profile.sm`, `--cuda-device-only`";
        assert_eq!(errors[0].help.as_deref(), Some(expected));
    }

    #[test]
    fn a_compile_advises_in_the_spelling_of_its_options() {
        let text = "wir 1\nkernel @k(%p: ptr) {\n%x: f64 = load %p\n%y = fmul %x, %x\nstore %p, %y\nreturn\n}";
        let options = r#"{"target": "wgsl"}"#;
        for (settings, advice) in
            [(Settings::read(options), "`demote_f64: true`"), (spelling::read_settings(options), "`demoteF64: true`")]
        {
            let driver = Driver::new(&settings.unwrap()).unwrap();
            let errors = driver.compile(&[Source::new("k.wir", text).into()], None).err().unwrap();
            assert!(errors.to_string().contains(advice), "{errors}");
        }
    }
}
