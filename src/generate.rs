//! Random programs that are valid, terminate, have no race and have one defined result: for testing Warpline, a
//! front end's hooks, a host or a driver.
//!
//! ```
//! use warpline::generate::Program;
//! use warpline::{Compiler, Options, Target, run};
//!
//! let program = Program::new(b"any bytes at all, from proptest or from a fuzzer", Target::Wir);
//! let (compiler, source) = (Compiler::new(Options::new(Target::Wir)), program.source());
//! let (mut expected, mut got) = (program.launch(), program.launch());
//! run::interpret(&compiler.build([&source]).unoptimized()?, &mut expected)?;
//! run::interpret(&compiler.build([&source]).optimized()?, &mut got)?;
//! assert_eq!(got.buffers, expected.buffers);
//! # Ok::<(), warpline::Diagnostics>(())
//! ```

use crate::run::{Arg, Launch, Texture, TextureFormat};
use crate::{Diagnostic, Diagnostics, Hooks, Job, Source, Target};
use warpline_generate::{Argument, Dialect, KERNEL, Request, THREADS};
use warpline_ir::{Module, Stage};

/// A kernel, all that it calls, and its inputs. Its result is its buffers, and its printed lines in any order.
///
/// It needs subgroups of at least 8 lanes, and on a shader target a [stack](crate::TargetOptions::stack_bytes) of up
/// to 4 KiB. A heap of 512 KiB is enough. Which program some bytes give may change in any release.
#[derive(Clone, Debug)]
pub struct Program {
    bytes: Vec<u8>,
    request: Request,
    made: warpline_generate::Program,
}

impl Program {
    /// The program that `bytes` choose, with only what `target` can do. Fewer bytes give a smaller one; a thousand
    /// give about as many instructions.
    pub fn new(bytes: &[u8], target: Target) -> Self {
        let dialect = match target {
            Target::Ptx | Target::Wir => Dialect::Native,
            Target::SpirV => Dialect::Vulkan,
            _ => Dialect::Portable,
        };
        Self::of(bytes, dialect.into())
    }

    /// As [`new`](Self::new), for an entry point `main` with bindings, push constants, textures and samplers.
    ///
    /// A vertex stage only has to compile. A fragment stage comes with a vertex stage, `cover`, whose three vertices
    /// cover a picture of four columns and two rows. It has one colour of four unsigned integers, and expects a depth test
    /// that passes below a half. [`as_compute`](Self::as_compute) says what it draws.
    pub fn shader(bytes: &[u8], target: Target, stage: Stage) -> Self {
        Self::of(bytes, Request { stage: Some(stage), ..Self::new(&[], target).request })
    }

    /// For a fragment stage, a compute stage with the same launch and the same effect on its buffers. It also writes the
    /// red of each pixel that is drawn to the first buffer, from byte 32 on. Any other program stays as it is.
    pub fn as_compute(&self) -> Self {
        Self::of(&self.bytes, Request { as_compute: true, ..self.request })
    }

    fn of(bytes: &[u8], request: Request) -> Self {
        Self { bytes: bytes.to_vec(), request, made: warpline_generate::Program::new(bytes, request) }
    }

    /// The whole program as one `.wir` module.
    pub fn source(&self) -> Source {
        Source::new("generated.wir", self.made.text())
    }

    /// The same program as modules that link in any order, and the hooks that make its deferred jobs.
    pub fn split(&self) -> (Vec<Source>, impl Hooks + use<>) {
        let split = self.made.split();
        let sources = (0..).zip(split.modules).map(|(number, text)| Source::new(format!("part{number}.wir"), text));
        (sources.collect(), Jobs(split.jobs))
    }

    /// The launch for which its result is defined.
    pub fn launch(&self) -> Launch {
        let inputs = self.made.inputs.clone();
        let mut launch = Launch::new(KERNEL, [inputs.groups, 1, 1], [THREADS, 1, 1]);
        launch.args.extend(inputs.state.map(Arg::Bytes));
        launch.args.extend(inputs.arguments.into_iter().map(|argument| match argument {
            Argument::Bytes(bytes) => Arg::Bytes(bytes),
            Argument::Buffer(position) => Arg::Buffer(position),
            Argument::Texture { buffer, format, dimension, size, levels } => {
                let format = TextureFormat::from_name(format).expect("the generator has WebGPU's formats");
                let mut texture = Texture::new(format, dimension, size);
                texture.levels = levels;
                Arg::Texture { buffer, texture }
            }
            Argument::Sampler(settings) => Arg::Sampler(settings.parse().expect("the generator has WebGPU's words")),
        }));
        (launch.buffers, launch.globals) = (inputs.buffers, inputs.globals);
        launch
    }

    /// The smallest program that can be found from this one for which `fails` holds. It too has a defined result.
    pub fn shrink(&self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        let remake = |bytes: &[u8]| Self::of(bytes, self.request);
        remake(&warpline_generate::shrink(&self.bytes, self.request, |bytes| fails(&remake(bytes))))
    }
}

/// The key and text of each deferred job.
struct Jobs(Vec<(String, String)>);

impl Hooks for Jobs {
    fn resolve_deferred(&mut self, job: &Job, module: &mut Module) -> Result<(), Diagnostics> {
        let unknown = || Diagnostic::error(format!("the generated program has no job `{}`", job.key));
        let (key, text) = self.0.iter().find(|(key, _)| *key == job.key).ok_or_else(unknown)?;
        *module = crate::ir::parse(key, text)?;
        Ok(())
    }
}
