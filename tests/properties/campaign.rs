//! Trying a property on what a strategy makes: how many cases, from which seeds, and what is kept of a failure.

use crate::common::{is_quick_tier, notice};
use crate::{Outcome, tools};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, FileFailurePersistence, RngSeed, TestCaseError, TestError, TestRunner};
use std::cell::RefCell;
use std::{env, thread};

/// `PROPTEST_MAX_SHRINK_ITERS` overrides this.
const MAX_SHRINKING_STEPS: u32 = 2000;

/// A known limit of a target or of a library, which a few cases may meet without failing the property.
pub struct Excuse {
    /// What the count is printed with.
    pub cause: &'static str,
    /// What the first line of the failure has in it.
    pub words: &'static str,
    /// How many cases in a thousand may meet it, rounded up to whole cases.
    pub per_thousand: u32,
}

/// One property's run.
pub struct Campaign {
    cases: u32,
    excuses: &'static [Excuse],
}

impl Campaign {
    /// A run of this many cases in the full tier. The quick tier takes the first quarter of them.
    pub fn of(cases: u32) -> Self {
        Self { cases, excuses: &[] }
    }

    pub fn excusing(self, excuses: &'static [Excuse]) -> Self {
        Self { excuses, ..self }
    }

    /// Fixed seeds, unless `WARPLINE_CAMPAIGN=N` asks for N times as many fresh ones. Saved failures come first.
    fn config(&self, name: &str) -> Config {
        let (cases, rng_seed) = match env::var("WARPLINE_CAMPAIGN") {
            Ok(times) => (self.cases * times.parse::<u32>().expect("WARPLINE_CAMPAIGN is a number"), RngSeed::Random),
            Err(_) => {
                let seed = name.bytes().fold(0u64, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
                (if is_quick_tier() { self.cases.div_ceil(4) } else { self.cases }, RngSeed::Fixed(seed))
            }
        };
        let seeds = tools::project(&format!("tests/properties/seeds/{name}.txt")).display().to_string();
        let failure_persistence = Some(Box::new(FileFailurePersistence::Direct(seeds.leak())) as Box<_>);
        let config =
            Config { cases, rng_seed, failure_persistence, max_shrink_iters: MAX_SHRINKING_STEPS, ..Config::default() };
        proptest::test_runner::contextualize_config(config)
    }

    /// Panics with the smallest failing case that can be found, whose `Debug` text it also keeps as a file.
    pub fn check<S: Strategy>(self, strategy: S, property: impl FnMut(&S::Value) -> Outcome) {
        let name = thread::current().name().unwrap_or("property").replace("::", "-");
        let config = self.config(&name);
        let cases = config.cases;
        let judge = RefCell::new(Judge { excuses: self.excuses, excused: vec![0; self.excuses.len()], kind: None });
        let property = RefCell::new(property);
        let test = |case| judge.borrow_mut().judge(property.borrow_mut()(&case));
        match TestRunner::new(config).run(&strategy, test) {
            Ok(()) => {}
            Err(TestError::Fail(why, case)) => {
                let path = tools::write(tools::kept("failed").join(format!("{name}.wir")), format!("{case:?}"));
                panic!("{why}\n\nThe smallest such case is in {}:\n\n{case:?}", path.display());
            }
            Err(TestError::Abort(why)) => panic!("{why}"),
        }
        for (excuse, count) in self.excuses.iter().zip(judge.into_inner().excused) {
            let bound = (u64::from(cases) * u64::from(excuse.per_thousand)).div_ceil(1000);
            let report = format!("{name}: {count} of {cases} cases excused, at most {bound} allowed: {}", excuse.cause);
            assert!(count <= bound, "{report}");
            notice(report);
        }
    }
}

/// Sorts outcomes into passes, excuses and failures.
struct Judge {
    excuses: &'static [Excuse],
    excused: Vec<u64>,
    /// The kind of the first failure. Shrinking keeps to it, or it would drift from one fault to another.
    kind: Option<String>,
}

impl Judge {
    fn judge(&mut self, outcome: Outcome) -> Result<(), TestCaseError> {
        let Err(failure) = outcome else { return Ok(()) };
        let headline = failure.lines().next().unwrap_or_default();
        if let Some(at) = self.excuses.iter().position(|excuse| headline.contains(excuse.words)) {
            self.excused[at] += 1;
            return Ok(());
        }
        let kind = headline.replace(char::is_numeric, "");
        if *self.kind.get_or_insert_with(|| kind.clone()) == kind { Err(TestCaseError::fail(failure)) } else { Ok(()) }
    }
}
