//! The flags that several subcommands share. Those that are options of the compiler come from its table of settings.

use crate::values;
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use std::marker::PhantomData;
use std::path::PathBuf;
use warpline::settings::{COMPILING, Flag, Kind, LINKING, PROFILE, Setting};
use warpline::{OptLevel, Options, Target, TargetOptions};

/// What to link.
#[derive(Args)]
pub struct LinkFlags {
    /// LLVM IR (.ll, .bc), PTX (.ptx), Warpline IR (.wir), WGSL (.wgsl) or SPIR-V (.spv); `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// A module from which only what is needed is taken
    #[arg(long = "library", short = 'l', value_name = "FILE")]
    pub libraries: Vec<PathBuf>,
    #[command(flatten)]
    linking: Given<Linking>,
}

impl LinkFlags {
    /// The inputs and the libraries.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.iter().chain(&self.libraries)
    }

    /// The default options for `target`, with these flags.
    pub fn options(&self, target: Target) -> Options {
        let mut options = Options::new(target);
        self.linking.apply(&mut options);
        options
    }
}

/// What to link, and how to compile it.
#[derive(Args)]
pub struct BuildFlags {
    #[command(flatten)]
    pub link: LinkFlags,
    #[command(flatten)]
    compiling: Given<Compiling>,
    #[command(flatten)]
    pub watch: crate::watch::WatchFlags,
    #[command(flatten, next_help_heading = "Device profile")]
    profile: Given<Profile>,
}

impl BuildFlags {
    /// The options for `target`'s baseline profile, with these flags.
    pub fn options(&self, target: Target) -> Options {
        self.options_over(TargetOptions::new(target))
    }

    /// The options for a device that is already described. Flags that were given override the description.
    pub fn options_over(&self, target: TargetOptions) -> Options {
        let mut options = self.link.options(target.target);
        options.target = target;
        self.compiling.apply(&mut options);
        self.profile.apply(&mut options);
        options
    }
}

/// Names a table for clap, which finds flags by their types.
trait Table {
    const SETTINGS: &[Setting];
}

struct Linking;
struct Compiling;
struct Profile;

impl Table for Linking {
    const SETTINGS: &[Setting] = LINKING;
}

impl Table for Compiling {
    const SETTINGS: &[Setting] = COMPILING;
}

impl Table for Profile {
    const SETTINGS: &[Setting] = PROFILE;
}

/// The values that the command line gives to the settings of one table, as text that has been checked.
struct Given<T>(Vec<(Kind, String)>, PhantomData<T>);

impl<T> Given<T> {
    fn apply(&self, options: &mut Options) {
        for (kind, text) in &self.0 {
            values::apply(*kind, text, options).expect("clap's parser has applied it once");
        }
    }
}

/// The id of `-O`, which gives several settings.
const LEVEL: &str = "level";

/// Each flag that takes features, what it sets them to, and its help.
const FEATURE_FLAGS: [(&str, bool, &str); 2] = [
    ("enable", true, "What the device has beyond the target's baseline"),
    ("disable", false, "What the device lacks of the target's baseline"),
];

impl<T: Table> Args for Given<T> {
    fn augment_args(command: Command) -> Command {
        let features = Vec::from_iter(T::SETTINGS.iter().filter_map(|setting| match setting.flag {
            Flag::Feature(name) => Some(PossibleValue::new(name)),
            _ => None,
        }));
        let feature_flags = FEATURE_FLAGS.iter().filter(|_| !features.is_empty()).map(|&(name, _, help)| {
            let flag = Arg::new(name).long(name).value_name("FEATURE").help(help).value_parser(features.clone());
            flag.value_delimiter(',').action(ArgAction::Append)
        });
        command.args(T::SETTINGS.iter().filter_map(own_flag)).args(feature_flags)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

/// The flag of a setting that has one to itself.
fn own_flag(setting: &'static Setting) -> Option<Arg> {
    let flag = Arg::new(setting.name).help(setting.doc);
    let (name, value_name, delimiter) = match setting.flag {
        Flag::None | Flag::Feature(_) | Flag::SizeLevel => return None,
        Flag::Bare(name) => return Some(flag.long(name).action(ArgAction::SetTrue)),
        Flag::Level => {
            let flag = Arg::new(LEVEL)
                .short('O')
                .value_name("LEVEL")
                .default_value("2")
                .help("2 optimises; s does so for size and for start-up time; 0 does only what the target needs");
            return Some(flag.overrides_with(LEVEL).value_parser(values::parse_level));
        }
        Flag::Value(name, value_name) => (name, value_name, None),
        Flag::Commas(name, value_name) => (name, value_name, Some(',')),
    };
    let default = setting.default.map(|default| format!(" [default: {default}]")).unwrap_or_default();
    let flag = flag.long(name).value_name(value_name).value_delimiter(delimiter);
    let flag = flag.help(format!("{}{default}", setting.doc));
    let checked = |text: &str| values::check(setting.kind, text).map(|()| text.to_owned());
    Some(match setting.kind {
        Kind::Choices(choices) => {
            let words = PossibleValuesParser::new(choices.iter().map(|&(word, _)| word));
            flag.value_parser(words).action(ArgAction::Append)
        }
        Kind::Names(_) | Kind::Groups(_) | Kind::Constants(_) => flag.value_parser(checked).action(ArgAction::Append),
        Kind::Switch(_) | Kind::Integer(_) | Kind::Version(_) | Kind::Dimensions(_) | Kind::Word(_) => {
            flag.value_parser(checked)
        }
    })
}

impl<T: Table> FromArgMatches for Given<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let words = |id| matches.get_many::<String>(id).into_iter().flatten();
        let level = || matches.get_one::<OptLevel>(LEVEL);
        let mut given = Vec::new();
        for setting in T::SETTINGS {
            let mut give = |value: &dyn ToString| given.push((setting.kind, value.to_string()));
            match setting.flag {
                Flag::Bare(_) if matches.get_flag(setting.name) => give(&true),
                Flag::Bare(_) | Flag::None => {}
                Flag::Level => give(&(level() != Some(&OptLevel::O0))),
                Flag::SizeLevel => give(&(level() == Some(&OptLevel::Os))),
                Flag::Value(..) | Flag::Commas(..) => words(setting.name).for_each(|word| give(word)),
                Flag::Feature(name) => {
                    for (flag, on, _) in FEATURE_FLAGS {
                        words(flag).filter(|&word| word == name).for_each(|_| give(&on));
                    }
                }
            }
        }
        Ok(Self(given, PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
