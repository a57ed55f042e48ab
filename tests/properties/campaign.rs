//! Trying a property on many programs, and shrinking each kind of failure to a file.

use crate::Outcome;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::{env, fs};
use warpline::Target;
use warpline::generate::Program;
use warpline::run::{Arg, Launch};

/// Failures of one kind often have one cause, so only the first few are shrunk, each with a limited effort.
const SHRUNK_OF_A_KIND: usize = 2;
const SHRINKING_ATTEMPTS: u32 = 400;
/// Refusals that are no fault: each word of a struct that may mix with addresses takes a binding, and naga reads only
/// part of SPIR-V.
const EXCUSES: [&str; 3] = ["storage buffers", "cannot read this SPIR-V", "Subgroup operation is invalid: Unknown"];

pub fn program(seed: u64, target: Target) -> Program {
    let mut random = fastrand::Rng::with_seed(seed);
    // lavapipe takes a minute to compile some of the largest.
    let limits = if matches!(target, Target::Wir | Target::Ptx) { [400, 800, 800, 2000] } else { [300, 400, 500, 600] };
    let length = random.usize(100..limits[seed as usize % 4]);
    Program::new(&Vec::from_iter((0..length).map(|_| random.u8(..))), target)
}

/// `WARPLINE_SEEDS=FIRST..END`, or else the first `count`.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = env::var("WARPLINE_SEEDS") else { return 0..count };
    let numbers = range.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    numbers.expect("WARPLINE_SEEDS is FIRST..END")
}

thread_local! {
    /// Is `Some` while a property runs, and then takes the text of its panic.
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

fn caught(property: impl FnOnce() -> Outcome) -> Outcome {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANIC.with_borrow_mut(|text| text.as_mut().map_or_else(|| usual(info), |text| *text = info.to_string()));
        }));
    });
    PANIC.set(Some(String::new()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(property));
    let text = PANIC.take().unwrap_or_default();
    outcome.unwrap_or(Err(text))
}

fn kind_of(failure: &str) -> String {
    failure.lines().next().unwrap_or_default().replace(char::is_numeric, "")
}

/// The flags with which `warpline run` makes this launch.
fn flags(launch: &Launch) -> String {
    let list = |bytes: &[u8]| {
        let words = bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word).to_string());
        format!("{}{}", if bytes.len() > 4 { "list:i32:" } else { "" }, Vec::from_iter(words).join(","))
    };
    let mut flags = format!("--grid {} --block {}", launch.grid[0], launch.block[0]);
    for (position, arg) in launch.args.iter().enumerate() {
        _ = match (arg, launch.args[..position].iter().position(|earlier| earlier == arg)) {
            (Arg::Buffer(_), Some(earlier)) => write!(flags, " --arg=@{earlier}"),
            (Arg::Buffer(buffer), None) => write!(flags, " --arg={}", list(&launch.buffers[*buffer])),
            (Arg::Bytes(bytes), _) => write!(flags, " --arg={}", list(bytes)),
            _ => unreachable!("programs take no other arguments"),
        };
    }
    launch.globals.iter().fold(flags, |flags, (name, bytes)| format!("{flags} --global {name}={}", list(bytes)))
}

/// Checks `property` on each seed's program. It also gets the seed, to choose options by.
pub fn check(count: u64, target: Target, mut property: impl FnMut(&Program, u64) -> Outcome) {
    let name = std::thread::current().name().unwrap_or("property").replace("::", "-");
    let (seeds, mut failures) = (seeds(count), BTreeMap::<String, Vec<u64>>::new());
    let is_campaign = seeds != (0..count);
    let mut excused = 0;
    for seed in seeds.clone() {
        if is_campaign && seed % 100 == 0 {
            eprintln!("{name}: at seed {seed}");
        }
        let mut attempt = |program: &Program| caught(|| property(program, seed));
        let large = program(seed, target);
        let Err(mut failure) = attempt(&large) else { continue };
        let kind = kind_of(&failure);
        if EXCUSES.iter().any(|excuse| kind.contains(excuse)) {
            excused += 1;
            continue;
        }
        eprintln!("seed {seed}: {kind}");
        let alike = failures.entry(kind.clone()).or_default();
        alike.push(seed);
        if alike.len() > SHRUNK_OF_A_KIND {
            continue;
        }
        // A fault can leave a device unable to run anything.
        let is_broken = attempt(&Program::new(&[], target)).is_err();
        let effort = env::var("WARPLINE_SHRINK").map_or(SHRINKING_ATTEMPTS, |count| count.parse().expect("a number"));
        let mut attempts = 0..if is_broken { 0 } else { effort };
        let small = large.shrink(|smaller| {
            let again = attempts.next().and_then(|_| attempt(smaller).err());
            again.filter(|again| kind_of(again) == kind).map(|again| failure = again).is_some()
        });
        let folder = env::temp_dir().join("warpline-failures");
        let path = folder.join(format!("{name}-{seed}.wir"));
        let text = format!("{}; {kind}\n; run: {}\n", small.source().text(), flags(&small.launch()));
        fs::create_dir_all(&folder).and_then(|()| fs::write(&path, text)).expect("the temporary folder is writable");
        eprintln!("shrunk to {}: {failure}\n", path.display());
        assert!(is_campaign && !is_broken, "stopped at seed {seed}");
    }
    assert!(failures.is_empty(), "of the seeds {seeds:?}, these failed: {failures:?}");
    let tried = seeds.end - seeds.start;
    assert!(excused <= tried / 4 + 1, "{excused} of {tried} programs were refused");
    eprintln!("{name}: of the seeds {seeds:?}, {} passed and {excused} met a known limit", tried - excused);
}
