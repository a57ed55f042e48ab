//! Reads the commonest `compile` command lines without clap, which takes a fifth as long as a small compile does.
//!
//! Any other flag, and anything wrong, is left to clap. So this decides nothing that clap would not.

use crate::compile::{CompileArgs, target_by_name};
use crate::flags::parse_level;
use std::ffi::OsString;

/// `compile INPUT... [-O0|-O2] [--target NAME] [-o FILE] [--reflect FILE]`, in any order.
pub fn compile_args(words: &[OsString]) -> Option<CompileArgs> {
    let is_value = |word: &&OsString| word.as_encoded_bytes().first().is_some_and(|&first| first != b'-');
    let (mut args, mut output, mut words) = (CompileArgs::default(), None, words.iter());
    words.next().filter(|&word| word == "compile")?;
    while let Some(word) = words.next() {
        if is_value(&word) {
            args.build.link.inputs.push(word.into());
            continue;
        }
        let mut value = || words.next().filter(is_value);
        match word.to_str()? {
            "-o" | "--output" if output.is_none() => output = Some(value()?.into()),
            "-t" | "--target" if args.target.is_none() => args.target = Some(target_by_name(value()?.to_str()?)?),
            "--reflect" if args.reflect.is_none() => args.reflect = Some(value()?.into()),
            flag => args.build.level = parse_level(flag.strip_prefix("-O")?).ok()?,
        }
    }
    args.output = output.unwrap_or_else(|| "-".into());
    (!args.build.link.inputs.is_empty()).then_some(args)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cli, Command};
    use clap::Parser;

    #[test]
    fn clap_agrees_on_every_line_that_is_read_here() {
        let pool = ["a.ll", "", "-", "--", "-o", "--output", "-t", "--target", "--reflect", "-O0", "-O2", "-O", "-O3"];
        let pool = [&pool[..], &["ptx", "MSL", "spv", "help", "--fast-math"]].concat();
        let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let rest = (0..random.usize(..7)).map(|_| pool[random.usize(..pool.len())]);
            let words = Vec::from_iter(["warpline", "compile"].into_iter().chain(rest).map(OsString::from));
            let Some(ours) = compile_args(&words[1..]) else { continue };
            let Ok(Cli { command: Command::Compile(theirs), .. }) = Cli::try_parse_from(&words) else {
                panic!("clap refuses {words:?}");
            };
            assert_eq!(ours, theirs, "{words:?}");
            read += 1;
        }
        assert!(read > 1000, "only {read} lines were read");
    }
}
