//! Building small programs from text, and running them on every device that is present.

use crate::common::{gpus, skip, tools, words};
use warpline::ir::{self, Module};
use warpline::run::{Launch, Limits, interpret, interpret_with};
use warpline::{Build, Compiler, Diagnostics, Hooks, OptLevel, Options, Source, Target, TargetOptions};

/// A `.wir` source. Its version line shares the text's first line number.
pub fn wir(name: &str, text: &str) -> Source {
    Source::new(name, format!("wir 1{}{text}", if text.starts_with('\n') { "" } else { "\n" }))
}

pub fn module(text: &str) -> Module {
    wir("module.wir", text).parse().unwrap()
}

/// A kernel that stores this number.
pub fn text_storing(number: u32) -> String {
    format!("kernel @main(%out: ptr) {{\n  store %out, i32 {number}\n  return\n}}")
}

pub fn storing(number: u32) -> Source {
    wir("main.wir", &text_storing(number))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// A launch of the kernel `main` in one workgroup. Its last argument is a buffer of this many zero words.
pub fn launch(threads: u32, leading: &[&[u8]], words: usize) -> Launch {
    let mut launch = Launch::new("main", [1, 1, 1], [threads, 1, 1]);
    leading.iter().for_each(|bytes| launch.push_bytes(bytes));
    launch.push_buffer(vec![0; 4 * words]);
    launch
}

/// Inputs, and how to compile them.
pub struct Program {
    pub sources: Vec<Source>,
    pub libraries: Vec<Module>,
    pub options: Options,
    pub hooks: Option<fn() -> Box<dyn Hooks>>,
}

impl Program {
    /// `.wir` texts, which are named `0.wir`, `1.wir` and so on.
    pub fn new(texts: &[&str]) -> Self {
        Self::of((0..).zip(texts).map(|(number, text)| wir(&format!("{number}.wir"), text)).collect())
    }

    pub fn of(sources: Vec<Source>) -> Self {
        Self { sources, libraries: Vec::new(), options: Options::new(Target::Wir), hooks: None }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    pub fn with_library(mut self, text: &str) -> Self {
        self.libraries.push(module(text));
        self
    }

    pub fn with_hooks(self, hooks: fn() -> Box<dyn Hooks>) -> Self {
        Self { hooks: Some(hooks), ..self }
    }

    pub fn build<T>(
        &self,
        options: Options,
        finish: impl FnOnce(Build) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let compiler = self.libraries.iter().cloned().try_fold(Compiler::new(options), Compiler::with_library)?;
        let build = compiler.build(&self.sources);
        match self.hooks {
            Some(make) => finish(build.hooks(&mut *make())),
            None => finish(build),
        }
    }

    pub fn linked(&self) -> Module {
        self.build(self.options.clone(), |build| build.link()).inspect(|module| ir::verify(module).unwrap()).unwrap()
    }

    pub fn optimized(&self) -> Module {
        self.build(self.options.clone(), |build| build.optimized())
            .inspect(|module| ir::verify(module).unwrap())
            .unwrap()
    }

    /// Its PTX, which ptxas accepts.
    pub fn ptx(&self) -> String {
        let mut options = self.options.clone();
        options.target = TargetOptions::new(Target::Ptx);
        options.target.line_tables = self.options.target.line_tables;
        let ptx = self.build(options, |build| build.compile()).unwrap().text().unwrap().to_owned();
        match tools::command("ptxas", "-arch sm_80 -lineinfo k.ptx -o k.cubin") {
            Ok(mut ptxas) => {
                let folder = tools::scratch();
                tools::write(folder.path().join("k.ptx"), &ptx);
                tools::output(ptxas.current_dir(&folder)).unwrap_or_else(|error| panic!("{error:?}\n{ptx}"));
            }
            Err(error) => skip(format!("{error:?}")),
        }
        ptx
    }

    pub fn errors(&self) -> String {
        self.build(self.options.clone(), |build| build.optimized()).unwrap_err().to_string()
    }

    /// Runs it on every device at both levels. Each outcome is the first buffer, or the error.
    ///
    /// A launch that `traps` leaves CUDA out, which it would end for the whole process.
    fn outcomes(&self, launch: &Launch, traps: bool, check: impl Fn(&str, Result<Vec<u32>, String>)) {
        let run = |way: &str, start: &mut dyn FnMut(&mut Launch) -> Result<(), Diagnostics>| {
            let mut launch = launch.clone();
            check(way, start(&mut launch).map(|()| words(&launch.buffers[0])).map_err(|errors| errors.to_string()));
        };
        let checked =
            |module: Module, launch: &mut Launch| ir::verify(&module).and_then(|()| interpret(&module, launch));
        let mut options = self.options.clone();
        for level in [OptLevel::O0, OptLevel::O2] {
            (options.level, options.target) = (level, self.options.target.clone());
            run(&format!("interp {level:?}"), &mut |launch| {
                checked(self.build(options.clone(), |build| build.optimized())?, launch)
            });
            for gpu in gpus().iter_mut().filter(|gpu| !traps || gpu.target_options().target != Target::Ptx) {
                options.target = gpu.options_for(launch);
                run(&format!("{:?} {level:?}", options.target.target), &mut |launch| {
                    gpu.launch(&self.build(options.clone(), |build| build.compile())?, launch)
                });
            }
        }
    }

    /// Also checks the program as it was written.
    pub fn assert_gives(&self, launch: &Launch, expected: &[u32]) {
        let unoptimized = self.build(self.options.clone(), |build| build.unoptimized()).unwrap();
        let (mut plain, mut limits) = (launch.clone(), Limits::default());
        limits.heap_bytes = self.options.heap_bytes.into();
        ir::verify(&unoptimized).and_then(|()| interpret_with(&unoptimized, &mut plain, limits)).unwrap();
        assert_eq!(words(&plain.buffers[0]), expected, "unoptimised");
        self.outcomes(launch, false, |way, outcome| assert_eq!(outcome.as_deref(), Ok(expected), "{way}"));
    }

    pub fn assert_traps(&self, launch: &Launch, parts: &[&str]) {
        self.outcomes(launch, true, |way, outcome| assert_has(&format!("{way}: {}", outcome.expect_err(way)), parts));
    }
}
