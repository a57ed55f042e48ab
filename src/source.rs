//! Inputs: modules, and text as people save it.

use crate::Options;
use std::io::Read;
use std::path::Path;
use warpline_ir::{Diagnostic, Diagnostics, Module, Place};

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// The language of a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Warpline's text form, `.wir`.
    Wir,
    /// LLVM IR text, `.ll`.
    Llvm,
    /// WGSL, `.wgsl`.
    Wgsl,
    /// A SPIR-V binary for Vulkan, `.spv`.
    SpirV,
}

/// A named text in one of the input languages.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    name: String,
    text: String,
    /// SPIR-V's bytes, in place of a text.
    binary: Vec<u8>,
    format: Format,
}

/// Why a source is parsed. A shader gives only what is asked of it, so that the rest can be anything.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Whole,
    Library,
    Build(&'a Options),
}

/// One thing to compile. Text is parsed only if the cache misses.
#[derive(Clone, Debug, Hash)]
#[non_exhaustive]
pub enum Input<'a> {
    /// Text.
    Source(&'a Source),
    /// A module that was built or parsed already.
    Module(Box<Module>),
}

impl<'a> From<&'a Source> for Input<'a> {
    fn from(source: &'a Source) -> Self {
        Self::Source(source)
    }
}

impl From<Module> for Input<'_> {
    fn from(module: Module) -> Self {
        Self::Module(Box::new(module))
    }
}

impl Source {
    /// The largest text, in bytes.
    pub const MAX_BYTES: u64 = 1 << 30;

    /// A text, with the name that diagnostics will show. The name's extension gives the language, or else the
    /// text's first word does. A byte order mark and Windows line ends are removed.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let (name, mut text) = (name.into(), text.into());
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.as_bytes().contains(&b'\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let format = match extension(&name).as_str() {
            "ll" => Format::Llvm,
            "wir" => Format::Wir,
            "wgsl" => Format::Wgsl,
            _ if first_word(&text) == "wir" => Format::Wir,
            _ if is_wgsl(&text) => Format::Wgsl,
            _ => Format::Llvm,
        };
        Self { name, text, binary: Vec::new(), format }
    }

    /// As [`new`](Self::new), from UTF-8, UTF-16 or a SPIR-V binary.
    pub fn from_bytes(name: impl Into<String>, mut bytes: Vec<u8>) -> Result<Self, Diagnostics> {
        let name = name.into();
        if bytes.starts_with(&SPIRV_MAGIC.to_be_bytes()) {
            bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|word| word.reverse());
        }
        if bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()) {
            return Ok(Self { name, text: String::new(), binary: bytes, format: Format::SpirV });
        }
        if let Some((what, help)) = foreign_format(&name, &bytes) {
            return Err(Diagnostic::error(format!("`{name}` is {what}")).help(help).into());
        }
        match decode(bytes) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(line) => {
                let error = Diagnostic::error(format!("`{name}` is neither UTF-8 nor UTF-16 text"));
                Err(error.at(Place::new(name, line, 0)).help("save it as UTF-8").into())
            }
        }
    }

    /// Reads a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        let name = path.as_ref().to_string_lossy();
        let file = std::fs::File::open(&path).map_err(|error| cannot_read(&name, error))?;
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        Self::read_sized(&name, file, size)
    }

    /// Reads a stream, such as standard input, to its end.
    pub fn from_reader(name: &str, reader: impl Read) -> Result<Self, Diagnostics> {
        Self::read_sized(name, reader, 0)
    }

    fn read_sized(name: &str, reader: impl Read, expected: u64) -> Result<Self, Diagnostics> {
        let mut bytes = Vec::new();
        if expected <= Self::MAX_BYTES {
            bytes.reserve_exact(expected as usize + 1);
            reader.take(Self::MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| cannot_read(name, error))?;
        }
        if expected.max(bytes.len() as u64) > Self::MAX_BYTES {
            let error = Diagnostic::error(format!("`{name}` is larger than {} MiB", Self::MAX_BYTES >> 20));
            return Err(error.help("split it into several modules").into());
        }
        Self::from_bytes(name, bytes)
    }

    /// The name that diagnostics show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text that diagnostics' lines and columns refer to.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The language.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Parses the text. The module is not yet verified.
    pub fn parse(&self) -> Result<Module, Diagnostics> {
        self.parse_for(Purpose::Whole)
    }

    /// As [`parse`](Self::parse), but a shader gives its functions and not its entry points.
    pub fn parse_library(&self) -> Result<Module, Diagnostics> {
        self.parse_for(Purpose::Library)
    }

    pub(crate) fn parse_for(&self, purpose: Purpose) -> Result<Module, Diagnostics> {
        #[cfg(any(feature = "wgsl-in", feature = "spirv-in"))]
        let mut shader = warpline_import::naga_in::Options::default();
        #[cfg(any(feature = "wgsl-in", feature = "spirv-in"))]
        match purpose {
            Purpose::Whole => {}
            Purpose::Library => shader.as_library = true,
            Purpose::Build(options) => {
                shader.entry_points = &options.kernels;
                shader.overrides.extend(options.specializations.iter().filter_map(|given| given.as_number()));
            }
        }
        #[cfg(not(any(feature = "wgsl-in", feature = "spirv-in")))]
        if let Purpose::Build(_unused) = purpose {}
        match self.format {
            Format::Wir => crate::ir::parse(&self.name, &self.text),
            #[cfg(feature = "llvm")]
            Format::Llvm => warpline_import::llvm::import(&self.name, &self.text),
            #[cfg(feature = "wgsl-in")]
            Format::Wgsl => warpline_import::naga_in::import_wgsl(&self.name, &self.text, &shader),
            #[cfg(feature = "spirv-in")]
            Format::SpirV => warpline_import::naga_in::import_spirv(&self.name, &self.binary, &shader),
            #[cfg(not(all(feature = "llvm", feature = "wgsl-in", feature = "spirv-in")))]
            missing => {
                let feature = match missing {
                    Format::Wgsl => "wgsl-in",
                    Format::SpirV => "spirv-in",
                    _ => "llvm",
                };
                let error = Diagnostic::error(format!("this build of Warpline cannot read `{}`", self.name));
                Err(error.help(format!("build it with the cargo feature `{feature}`")).into())
            }
        }
    }
}

/// Whether only WGSL starts as this text does.
fn is_wgsl(text: &str) -> bool {
    let word = first_word(text);
    let starts = ["@group(", "@binding(", "@workgroup_size(", "@id(", "var<", "diagnostic(", "/*"];
    // LLVM IR has block comments too, but no compiler writes one.
    starts.iter().any(|start| word.starts_with(start))
        || ["@compute", "@vertex", "@fragment", "@must_use", "const_assert"].contains(&word)
        || ["struct", "fn", "const", "override", "enable", "requires", "alias"].contains(&word)
}

fn cannot_read(name: &str, error: std::io::Error) -> Diagnostics {
    Diagnostic::error(format!("cannot read `{name}`: {error}")).into()
}

fn extension(name: &str) -> String {
    Path::new(name).extension().map(|extension| extension.to_string_lossy().to_ascii_lowercase()).unwrap_or_default()
}

/// The first word outside comments.
fn first_word(text: &str) -> &str {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with(';') && !line.starts_with("//");
    text.lines().map(str::trim).find(is_code).and_then(|line| line.split_whitespace().next()).unwrap_or("")
}

/// What a file is that people give by mistake, and the way out.
fn foreign_format(name: &str, bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    const INPUTS: &str = "give LLVM IR text (.ll), Warpline IR (.wir), WGSL (.wgsl) or SPIR-V (.spv)";
    Some(match (bytes, extension(name).as_str()) {
        ([b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..], _) => {
            ("LLVM bitcode, not text", "disassemble it with `llvm-dis`, or compile with `clang -S -emit-llvm`")
        }
        ([0x7f, b'E', b'L', b'F', ..], _) => ("an object file or a program", INPUTS),
        ([0x93, b'N', b'U', b'M', b'P', b'Y', ..], _) => ("a NumPy array", INPUTS),
        ([0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..], _) => ("compressed", "unpack it first"),
        ([0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..], _) => ("UTF-32 text", "save it as UTF-8"),
        ([0xff, 0xfe, 3, 0, 2, 0, ..] | [0xef, 0xbb, 0xbf, 3, 2, ..], _) => {
            ("SPIR-V that was saved as text", "PowerShell's `>` damages binaries: have the compiler write the file")
        }
        _ if bytes.starts_with(b"; SPIR-V") => ("SPIR-V assembly, not a binary", "assemble it with `spirv-as`"),
        (_, "spv") => ("no SPIR-V binary", "such a file starts with the number 0x07230203"),
        (_, "comp" | "glsl" | "hlsl") => {
            ("GLSL or HLSL", "compile it to SPIR-V first, with `glslang -V` or `dxc -spirv`")
        }
        (_, "cu" | "cuh" | "c" | "cc" | "cpp") => {
            ("C or CUDA source", "compile it to LLVM IR first: `clang++ -x cuda --cuda-device-only -S -emit-llvm`")
        }
        (_, "ptx" | "metal" | "msl") => ("in a language that Warpline writes but does not read", INPUTS),
        _ => return None,
    })
}

/// The text, or the line on which it goes wrong.
fn decode(bytes: Vec<u8>) -> Result<String, u32> {
    let last_line = |good: &[u8]| good.iter().filter(|&&byte| byte == b'\n').count() as u32 + 1;
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).map_err(|e| last_line(&e.as_bytes()[..e.utf8_error().valid_up_to()])),
    };
    let (pairs, rest) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| last_line(text.as_bytes()))?);
    }
    if rest.is_empty() { Ok(text) } else { Err(last_line(text.as_bytes())) }
}
