//! A program, its launch, and the judgement of one attempt at it.

use crate::clang::CLANG;
use crate::hosts::Host::{Dawn, Interp, Metal, OwnPtx, Ptxas, SpirvVal};
use crate::hosts::{Attempt, Host};
use crate::spec::Spec;
use crate::tools::{self, Outcome};
use crate::{clang, cpu};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use warpline::OptLevel::{O0, O2, Os};
use warpline::run::Launch;
use warpline::{Format, OptLevel, Source};

/// One way to get a case's input.
pub struct Form {
    pub name: &'static str,
    /// The compiler and its flags; with none, the file is the input.
    pub clang: Option<(&'static str, &'static str)>,
    /// The levels, each with the hosts that an ordinary run uses. `--include-ignored` adds the others.
    pub levels: &'static [(OptLevel, &'static [Host])],
}

// A driver takes far longer over a shader than Warpline does, so the hosts that need one share out the forms and levels.
const AS_GIVEN: &[Form] = &[Form {
    name: "ir",
    clang: None,
    levels: &[
        (O0, &[Interp, OwnPtx, Host::CUDA, Host::WEBGPU, SpirvVal]),
        (O2, &[Interp, OwnPtx, Host::CUDA, Host::VULKAN, Dawn, Metal, Ptxas, SpirvVal]),
    ],
}];
const FROM_CLANG: &[Form] = &[
    Form {
        name: "raw",
        clang: Some((CLANG, clang::RAW)),
        levels: &[
            (O0, &[Interp, OwnPtx, Host::CUDA, SpirvVal]),
            (O2, &[Interp, OwnPtx, Host::CUDA, Dawn, Metal, Ptxas, SpirvVal]),
            (Os, &[Interp, Dawn]),
        ],
    },
    Form {
        name: "opt",
        clang: Some((CLANG, "-O2")),
        levels: &[(O0, &[Host::CUDA, Host::WEBGPU, Ptxas]), (O2, &[Interp, Host::CUDA, Host::VULKAN, SpirvVal])],
    },
    Form { name: "ptx", clang: Some((CLANG, TO_PTX)), levels: &[(O2, &[Interp, Host::CUDA, Host::VULKAN, Ptxas])] },
    Form { name: "raw19", clang: Some((OLDER_CLANG, clang::RAW)), levels: &[(O2, &[Interp])] },
    Form { name: "opt19", clang: Some((OLDER_CLANG, "-O2")), levels: &[(O2, &[Interp])] },
    Form { name: "debug", clang: Some((CLANG, "-O0 -g")), levels: &[(O2, &[Interp])] },
];
const TO_PTX: &str = "-O2 -S -ffp-contract=fast-honor-pragmas";
/// The cases for which LLVM's back end crashes, writes invalid PTX, or reads past the end of a buffer.
const BEYOND_LLVM: [&str; 6] =
    ["atomics_anywhere", "awkward_names", "checked_stencil", "cyclic_globals", "double_buffer", "pointer_structures"];
const OLDER_CLANG: &str = "clang++-19";

/// Does a launch without Warpline's back ends.
pub type Reference = fn(&Case, &mut Launch) -> Outcome;

pub struct Case {
    pub name: String,
    path: PathBuf,
    /// Read on first use, so that a mistake in it fails this case alone.
    spec: LazyLock<Spec, Box<dyn FnOnce() -> Spec + Send>>,
    reference: Reference,
    expected: OnceLock<Outcome<Launch>>,
}

/// The files in a folder that have a `check:` line.
pub fn discover(folder: &Path) -> impl Iterator<Item = Case> {
    tools::entries(folder).into_iter().filter_map(|path| {
        let reference: Reference = match path.extension()?.to_str()? {
            "cu" => |case, launch| cpu::reference(&case.files(), launch),
            "wir" | "ll" => Case::stated_or_interpreted,
            _ => return None,
        };
        let text = String::from_utf8(tools::read(&path)).ok()?;
        let call = text.lines().find_map(|line| line.trim_start_matches(['/', ';', ' ']).strip_prefix("check: "))?;
        Some(Case::new(path.file_stem()?.to_str()?, path.clone(), call, reference))
    })
}

impl Case {
    pub fn new(name: &str, path: PathBuf, call: &str, reference: Reference) -> Self {
        let (call, kernel) = (call.to_owned(), name.to_owned());
        let spec = LazyLock::new(Box::new(move || Spec::parse(&call, &kernel)) as Box<_>);
        Self { name: name.into(), path, spec, reference, expected: OnceLock::new() }
    }

    /// A `.wir` program that a test has written.
    pub fn generated(name: &str, text: &str, call: &str) -> Self {
        // Other processes may be reading the file, so it is never rewritten in place.
        let file = format!("{name}.wir");
        let folder = tools::cached(name, text, |folder| {
            tools::write(folder.join(&file), text);
            Ok(())
        });
        Self::new(name, folder.expect("target/ is writable").join(file), call, Self::stated_or_interpreted)
    }

    pub fn forms(&self) -> impl Iterator<Item = &'static Form> {
        let all = if self.path.extension().is_some_and(|extension| extension == "cu") { FROM_CLANG } else { AS_GIVEN };
        all.iter().filter(|form| form.name != "ptx" || !BEYOND_LLVM.contains(&self.name.as_str()))
    }

    fn files(&self) -> Vec<PathBuf> {
        let sibling = |stem| self.path.with_file_name(stem).with_extension(self.path.extension().unwrap_or_default());
        [self.path.clone()].into_iter().chain(self.spec.link.iter().map(sibling)).collect()
    }

    fn attempt(&self, form: &Form, level: OptLevel) -> Outcome<Attempt> {
        let read = |file: &PathBuf| match form.clang {
            Some((clang, TO_PTX)) => clang::compile(clang, TO_PTX, file, "ptx"),
            Some((clang, flags)) => clang::llvm_ir(clang, flags, file),
            None => Source::read(file).map_err(|error| error.to_string()),
        };
        let sources = self.files().iter().map(read).collect::<Outcome<_>>()?;
        Ok(Attempt { sources, level, launch: self.spec.launch.clone(), artifact: None })
    }

    /// The buffers that the `check:` line expects, and the interpreter's word on everything else.
    fn stated_or_interpreted(&self, launch: &mut Launch) -> Outcome {
        let mut attempt = self.attempt(&AS_GIVEN[0], O0)?;
        Host::Unoptimized.attempt(&mut attempt)?;
        *launch = attempt.launch;
        self.spec.expect.iter().for_each(|(buffer, bytes)| launch.buffers[*buffer].clone_from(bytes));
        Ok(())
    }

    /// Checks the case on one host. Code that fails is kept, under the test's name.
    pub fn check(&self, test: &str, form: &Form, level: OptLevel, host: Host) -> Outcome {
        let mut attempt = self.attempt(form, level)?;
        let outcome = host.attempt(&mut attempt);
        self.judge(outcome, &attempt.launch, host, attempt.sources[0].format() == Format::Ptx).map_err(|mut failure| {
            attempt.sources.iter().for_each(|source| failure += &format!("\ninput: {}", source.name()));
            if let Some(artifact) = attempt.artifact {
                let file = format!("{}.{}", test.replace('/', "-"), artifact.reflection.target.name());
                failure +=
                    &format!("\ncode: {}", tools::write(tools::kept("failed").join(file), artifact.code).display());
            }
            failure
        })
    }

    fn judge(&self, outcome: Outcome, got: &Launch, host: Host, is_ptx: bool) -> Outcome {
        let trap = self.spec.trap.as_deref().filter(|_| host.executes());
        // PTX tells only its own host the message.
        let trap = trap.map(|words| if host == OwnPtx || is_ptx { "trap" } else { words });
        let excuses = [trap, host.refusal(&self.spec.needs)];
        match outcome {
            Err(error) if excuses.iter().flatten().any(|words| error.contains(words)) => Ok(()),
            Ok(()) if trap.is_some() => Err("it did not trap".into()),
            Ok(()) if host.executes() => self.compare(got, host),
            other => other,
        }
    }

    fn compare(&self, got: &Launch, host: Host) -> Outcome {
        let expected = self.expected.get_or_init(|| {
            let mut launch = self.spec.launch.clone();
            (self.reference)(self, &mut launch).map_err(|error| format!("the reference failed: {error}"))?;
            Ok(launch)
        });
        let expected = expected.as_ref()?;
        for (i, dtype) in self.spec.dtypes.iter().enumerate() {
            let compared = dtype.compare(&got.buffers[i], &expected.buffers[i], self.spec.tolerance);
            compared.map_err(|difference| format!("buffer {i}{difference}"))?;
        }
        // Threads print in any order. CUDA's driver prints to standard output itself.
        let [printed, wanted] = [got, expected].map(|launch| {
            let mut lines = Vec::from_iter(launch.printed.lines());
            lines.sort_unstable();
            lines
        });
        if printed == wanted || host == Host::CUDA {
            Ok(())
        } else {
            Err(format!("printed {printed:?}, expected {wanted:?}"))
        }
    }
}
