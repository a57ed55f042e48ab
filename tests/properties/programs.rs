//! The program generator as a proptest strategy.

use crate::settings::{Settings, settings};
use crate::{Explain, Outcome, interpreted};
use proptest::prelude::*;
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::TestRunner;
use std::fmt::{self, Write};
use warpline::generate::Program;
use warpline::run::{Arg, Launch};
use warpline::{Artifact, Compiler, Target, TargetOptions, ir};
use warpline_generate::{ALIAS, Dialect, Request, Shrinker};

/// A generated program, and how to compile it.
pub struct Sample {
    pub program: Program,
    pub settings: Settings,
}

/// Programs with only what `target` can do.
pub fn samples(target: Target) -> impl Strategy<Value = Sample> {
    samples_of(target, None)
}

/// With a stage, they are shaders.
pub fn samples_of(target: Target, stage: Option<ir::Stage>) -> impl Strategy<Value = Sample> {
    (settings(), Programs(target, stage)).prop_map(|(mut settings, program)| {
        // The bits of an f64 are reached through an i64.
        settings.without_i64 &= !program.source().text().contains("f64");
        Sample { program, settings }
    })
}

impl Sample {
    pub fn compile(&self, target: TargetOptions) -> Outcome<Artifact> {
        let step = format!("compiling to {}", target.target.name());
        let (source, mut launch) = (self.program.source(), self.program.launch());
        if source.text().contains(&format!("%{ALIAS}:")) {
            // The launch would have it share a binding, which hides whether addresses are right without one.
            launch.args.pop();
        }
        let is_shader = source.text().contains(" binding(");
        Compiler::new(self.settings.options(if is_shader { target } else { launch.specialize(target) }))
            .build([&source])
            .verify_each_pass()
            .compile()
            .during(step)
    }

    /// The result of the program as it was written: no pass has touched it, and its coroutines are not split.
    pub fn reference(&self) -> Outcome<Launch> {
        let (module, mut launch) =
            (self.program.as_compute().source().parse().during("parsing")?, self.program.launch());
        ir::verify(&module).during("verifying")?;
        // Until the kernel is converted, its state comes last.
        launch.args.rotate_left(module.kernel_state.is_some().into());
        let launch = interpreted(&module, launch).during("the reference")?;
        let race = launch.warnings.iter().find(|warning| warning.message.contains("race"));
        race.map_or(Ok(()), |race| Err(format!("the reference has a race\n{race}"))).map(|()| launch)
    }
}

/// A `.wir` file, which ends with the flags for `warpline run`.
impl fmt::Debug for Sample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}; {:?}\n; run: {}", self.program.source().text(), self.settings, flags(&self.program.launch()))
    }
}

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
            (other, _) => write!(flags, " --arg=<{other:?}>"),
        };
    }
    launch.globals.iter().fold(flags, |flags, (name, bytes)| format!("{flags} --global {name}={}", list(bytes)))
}

/// proptest would shrink the bytes one by one. The generator knows which of them make a statement or an expression.
#[derive(Clone, Copy, Debug)]
struct Programs(Target, Option<ir::Stage>);

impl Strategy for Programs {
    type Tree = Tree;
    type Value = Program;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        // lavapipe takes a minute to compile some of the largest.
        let lengths = match Request::from(self).dialect {
            Dialect::Native => prop_oneof![1 => 100..400usize, 2 => 100..800usize, 1 => 100..2000usize].boxed(),
            Dialect::Portable | Dialect::Vulkan => (100..450usize).boxed(),
        };
        let bytes = lengths.prop_flat_map(|length| prop::collection::vec(any::<u8>(), length));
        let shrinker = Shrinker::new(bytes.new_tree(runner)?.current(), self);
        Ok(Tree { programs: *self, shrinker, proposal: None })
    }
}

impl From<&Programs> for Request {
    fn from(programs: &Programs) -> Self {
        let dialect = match programs.0 {
            Target::Ptx | Target::Wir => Dialect::Native,
            Target::SpirV => Dialect::Vulkan,
            _ => Dialect::Portable,
        };
        Self { dialect, stage: programs.1, as_compute: false }
    }
}

struct Tree {
    programs: Programs,
    shrinker: Shrinker,
    /// The bytes that are being tried, unless those are the best so far.
    proposal: Option<Vec<u8>>,
}

impl ValueTree for Tree {
    type Value = Program;

    fn current(&self) -> Program {
        let (bytes, Programs(target, stage)) =
            (self.proposal.as_deref().unwrap_or(self.shrinker.best()), self.programs);
        stage.map_or_else(|| Program::new(bytes, target), |stage| Program::shader(bytes, target, stage))
    }

    fn simplify(&mut self) -> bool {
        if let Some(failed) = self.proposal.take() {
            self.shrinker.accept(failed);
        }
        self.proposal = self.shrinker.propose();
        self.proposal.is_some()
    }

    fn complicate(&mut self) -> bool {
        let was_trying = self.proposal.is_some();
        self.proposal = self.proposal.take().and_then(|_| self.shrinker.propose());
        was_trying
    }
}
