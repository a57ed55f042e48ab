//! The options in Python's types, in TypeScript's and in the manual are what the table of settings makes of them.
//! `BLESS=1` rewrites those files.

use std::path::Path;
use warpline::settings::{COMPILING, Flag, Kind, LINKING, PROFILE, Setting};
use warpline_bindings::spelling::camel_case;

const NOTICE: &str = "Generated from src/settings.rs by bindings/common/tests/declarations.rs.";

/// An option that only the bindings have, as it changes what a compile returns and not what it makes.
const REMARKS: &str = "List the optimiser's decisions in the artifact; a cache hit has none";
const IN_PROFILE: &str = "How the device differs from the target's baseline";

#[track_caller]
fn assert_current(file: &str, expected: impl FnOnce(&str) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
    let actual = std::fs::read_to_string(&path).unwrap_or_default();
    let expected = expected(&actual);
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    assert!(actual == expected, "{file} is stale; run this test with BLESS=1");
}

/// A kind of value in Python, in TypeScript and in words.
fn types(kind: Kind) -> [String; 3] {
    match kind {
        Kind::Switch(_) => ["bool", "boolean", "a boolean"],
        Kind::Integer(_) => ["int", "number", "an integer"],
        Kind::Version(_) => ["tuple[int, int]", "[number, number]", "two integers"],
        Kind::Dimensions(_) => ["int | Sequence[int]", "number | number[]", "one to three integers"],
        Kind::Word(_) => ["int | str", "number | string", "an integer or a string"],
        Kind::Names(_) => ["Sequence[str]", "string[]", "a list of names"],
        Kind::Groups(_) => ["Sequence[Sequence[int]]", "number[][]", "lists of positions"],
        Kind::Constants(_) => [
            "Mapping[str, float | bytes]",
            "Record<string, number | boolean | number[]>",
            "names to numbers, booleans or lists of bytes",
        ],
        Kind::Choices(choices) => {
            let join = |separator| Vec::from_iter(choices.iter().map(|&(word, _)| word)).join(separator);
            return [
                format!("Sequence[Literal[\"{}\"]]", join("\", \"")),
                format!("(\"{}\")[]", join("\" | \"")),
                format!("any of `{}`", join("`, `")),
            ];
        }
    }
    .map(String::from)
}

fn each(tables: &[&[Setting]], line: impl Fn(&Setting) -> String) -> String {
    tables.iter().copied().flatten().map(line).collect()
}

fn sentences(setting: &Setting) -> String {
    let default = setting.default.map(|default| format!(" The default is {default}."));
    format!("{}.{}", setting.doc, default.unwrap_or_default())
}

#[test]
fn python_has_each_option() {
    let field = |it: &Setting| format!("    {}: {}\n    \"\"\"{}\"\"\"\n", it.name, types(it.kind)[0], sentences(it));
    let (profile, options) = (each(&[PROFILE], field), each(&[LINKING, COMPILING], field));
    assert_current("bindings/python/warpline/_keywords.py", |_| {
        format!(
            r#""""{NOTICE}"""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict


class Profile(TypedDict, total=False):
    """{IN_PROFILE}."""

{profile}

class Options(TypedDict, total=False):
    """The keyword arguments that decide what a program compiles to."""

{options}    remarks: bool
    """{REMARKS}."""
    profile: Profile
    """{IN_PROFILE}."""
"#
        )
    });
}

#[test]
fn typescript_has_each_option() {
    let field =
        |it: &Setting| format!("  /** {} */\n  {}?: {};\n", sentences(it), camel_case(it.name), types(it.kind)[1]);
    let (profile, options) = (each(&[PROFILE], field), each(&[LINKING, COMPILING], field));
    assert_current("bindings/js/lib/settings.d.ts", |_| {
        format!(
            "// {NOTICE}

/** What decides what a program compiles to. */
export interface Settings {{
{options}  /** {REMARKS}. */
  remarks?: boolean;
  /** {IN_PROFILE}. */
  profile?: Profile;
}}

export interface Profile {{
{profile}}}
"
        )
    });
}

#[test]
fn the_manual_has_each_option() {
    const HEAD: &str = "| Flag | Option | Value | Default | Meaning |\n|---|---|---|---|---|\n";
    let row = |&Setting { name, flag, kind, default, doc, .. }: &Setting| {
        let flag = match flag {
            Flag::None => String::new(),
            Flag::Bare(name) => format!("`--{name}`"),
            Flag::Value(name, value) => format!("`--{name} {value}`"),
            Flag::Commas(name, value) => format!("`--{name} {value},...`"),
            Flag::Feature(name) => format!("`--enable {name}`, `--disable {name}`"),
            Flag::SizeLevel => "`-Os`".into(),
            Flag::Level => "`-O2`, `-O0`".into(),
        };
        format!("| {flag} | `{name}` | {} | {} | {doc}. |\n", types(kind)[2], default.unwrap_or_default())
    };
    assert_current("docs/options.md", |page| {
        let mut parts = page.split(HEAD);
        let mut page = parts.next().unwrap().to_owned();
        for table in [LINKING, COMPILING, PROFILE] {
            let after = parts.next().expect("a heading for each table").split_inclusive('\n');
            page += &(HEAD.to_owned() + &each(&[table], row));
            page.extend(after.skip_while(|line| line.starts_with('|')));
        }
        page
    });
}
