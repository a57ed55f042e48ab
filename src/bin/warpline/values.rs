//! The values of settings, as the command line writes them.

use warpline::settings::Kind;
use warpline::{Constant, OptLevel, Options, Specialization, Target};

/// Applies one value, or one item of a list. An error says what was expected.
pub fn apply(kind: Kind, text: &str, options: &mut Options) -> Result<(), &'static str> {
    match kind {
        Kind::Switch(set) => set(options, text.parse().map_err(|_| "expected true or false")?),
        Kind::Integer(set) => set(options, text.parse().map_err(|_| "expected a whole number below 2^32")?),
        Kind::Version(set) => set(options, parse_version(text).ok_or("expected a version, as in 1.3")?),
        Kind::Dimensions(set) => set(options, parse_dimensions(text)?),
        Kind::Word(set) => set(options, text)?,
        Kind::Names(add) => add(options, text.into()),
        Kind::Choices(choices) => choices.iter().find(|&&(word, _)| word == text).ok_or("no such choice")?.1(options),
        Kind::Groups(add) => add(options, parse_positions(text)?),
        Kind::Constants(add) => add(options, parse_specialization(text)?),
    }
    Ok(())
}

/// Whether the value can be read, and is one that a device can have.
pub fn check(kind: Kind, text: &str) -> Result<(), String> {
    let mut options = Options::new(Target::Wir);
    apply(kind, text, &mut options)?;
    options.check().map_err(|errors| errors[0].message.clone())
}

/// Reads what follows `-O`, as whether to optimise.
pub fn parse_level(text: &str) -> Result<OptLevel, &'static str> {
    match text {
        "0" => Ok(OptLevel::O0),
        "2" => Ok(OptLevel::O2),
        "s" => Ok(OptLevel::Os),
        _ => Err("the levels are -O0, -O2 and -Os"),
    }
}

fn parse_version(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.split_once('.')?;
    major.parse().ok().zip(minor.parse().ok())
}

fn parse_numbers(text: &str) -> Option<Vec<u32>> {
    text.split(',').map(|number| number.trim().parse().ok()).collect()
}

fn parse_positions(text: &str) -> Result<Vec<u32>, &'static str> {
    parse_numbers(text).filter(|group| group.len() > 1).ok_or("expected two or more positions, as in 0,2")
}

/// Reads `X`, `X,Y` or `X,Y,Z`; a dimension that is left out is 1.
pub fn parse_dimensions(text: &str) -> Result<[u32; 3], &'static str> {
    let given = parse_numbers(text).filter(|given| given.len() <= 3 && !given.contains(&0));
    let given = given.ok_or("expected one to three positive numbers, as in 16,16")?;
    Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
}

fn parse_specialization(text: &str) -> Result<Specialization, &'static str> {
    let (name, value) = text.rsplit_once('=').ok_or("expected NAME=VALUE, as in n=1024")?;
    let value = parse_constant(value).ok_or("the value is no number, `true`, `false` or bytes:HEX")?;
    Ok(Specialization::new(name, value))
}

fn parse_constant(text: &str) -> Option<Constant> {
    if let Some(digits) = text.strip_prefix("bytes:") {
        let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        return (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>().map(Constant::Bytes);
    }
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().map(Constant::from);
    }
    // As an integer, -0 would lose its sign.
    let whole = text.parse().ok().filter(|_| text != "-0").map(Constant::Int);
    whole
        .or_else(|| text.parse::<f64>().ok().map(Constant::from))
        .or_else(|| text.parse::<bool>().ok().map(Constant::from))
}
