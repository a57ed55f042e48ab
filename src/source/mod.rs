//! A program in one of the input languages, as people save it.

#[cfg(feature = "bitcode")]
mod bitcode;
mod recognize;
#[cfg(feature = "wgsl-in")]
mod wesl;

use crate::Options;
use recognize::{decode, foreign_format, language};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use warpline_ir::{Diagnostic, Diagnostics, Module, Place};
use warpline_passes::link::LazyLibrary;

const SPIRV_MAGIC: u32 = 0x0723_0203;
/// That of the bitstream, and that of the header which may wrap it.
const BITCODE_MAGICS: [[u8; 4]; 2] = [[b'B', b'C', 0xc0, 0xde], [0xde, 0xc0, 0x17, 0x0b]];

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
    /// LLVM bitcode, `.bc`.
    Bitcode,
    /// PTX, `.ptx`.
    Ptx,
    /// WESL, `.wesl`: WGSL with imports and conditions.
    Wesl,
}

/// A named text in one of the input languages, or a SPIR-V binary, or LLVM bitcode.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    name: String,
    text: String,
    /// The bytes of SPIR-V or of bitcode, in place of a text.
    binary: Vec<u8>,
    format: Format,
    /// Whether it was read from the file system, where its imports may then be too.
    is_file: bool,
}

/// Why a source is parsed. A shader gives only what is asked of it, so that the rest can be anything.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "wgsl-in"), allow(dead_code))]
pub(crate) enum Purpose<'a> {
    Whole,
    Library,
    Build { options: &'a Options, check_indexes: bool, inputs: &'a [&'a Source] },
}

#[cfg(any(feature = "wgsl-in", feature = "spirv-in"))]
impl<'a> Purpose<'a> {
    fn shader_options(self) -> warpline_import::shader::Options<'a> {
        let mut shader = warpline_import::shader::Options::default();
        match self {
            Self::Whole => {}
            Self::Library => shader.as_library = true,
            Self::Build { options, check_indexes, .. } => {
                shader.check_indexes = check_indexes;
                shader.stays_wgsl = options.is_small_wgsl();
                shader.entry_points = &options.kernels;
                shader.overrides.extend(options.specializations.iter().filter_map(|given| match *given.value() {
                    crate::Constant::Int(number) => Some((given.name(), number as f64)),
                    crate::Constant::Float(bits) => Some((given.name(), f64::from_bits(bits))),
                    _ => None,
                }));
            }
        }
        shader
    }
}

#[cfg(feature = "ptx-in")]
impl Purpose<'_> {
    /// Hints to the caches are kept only where they can be used.
    fn ptx_coverage(self) -> warpline_import::ptx::Coverage {
        match self {
            Self::Build { options, .. } if options.target.target == crate::Target::Ptx => {
                warpline_import::ptx::Coverage::Lossless
            }
            _ => warpline_import::ptx::Coverage::All,
        }
    }
}

impl Source {
    /// The largest text, in bytes.
    pub const MAX_BYTES: u64 = 1 << 30;

    /// A text, with the name that diagnostics will show. The name's extension gives the language, or else the
    /// text's first line does. A byte order mark and Windows line ends are removed.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let (name, mut text) = (name.into(), text.into());
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        // Unlike `contains`, this has no early exit, and so becomes vector instructions.
        if text.bytes().fold(false, |any, byte| any | (byte == b'\r')) {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let format = language(&name, &text);
        Self { name, text, binary: Vec::new(), format, is_file: false }
    }

    /// As [`new`](Self::new), from UTF-8, UTF-16, a SPIR-V binary or LLVM bitcode.
    pub fn from_bytes(name: impl Into<String>, mut bytes: Vec<u8>) -> Result<Self, Diagnostics> {
        let name = name.into();
        if bytes.starts_with(&SPIRV_MAGIC.to_be_bytes()) {
            bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|word| word.reverse());
        }
        if bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()) {
            return Ok(Self { name, text: String::new(), binary: bytes, format: Format::SpirV, is_file: false });
        }
        if BITCODE_MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
            return Ok(Self { name, text: String::new(), binary: bytes, format: Format::Bitcode, is_file: false });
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
        Self::read_sized(&name, file, size).map(|source| Self { is_file: true, ..source })
    }

    /// Reads a stream, such as standard input, to its end.
    pub fn from_reader(name: impl Into<String>, reader: impl Read) -> Result<Self, Diagnostics> {
        Self::read_sized(&name.into(), reader, 0)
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

    /// The text that diagnostics' lines and columns refer to; empty for SPIR-V and for bitcode.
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

    /// Whether parsing it may read other files.
    pub(crate) fn imports_files(&self) -> bool {
        self.is_file && self.format == Format::Wesl
    }

    /// This as a library that is read on demand, if its format allows that.
    pub(crate) fn open_lazily(&self) -> Result<Option<Arc<dyn LazyLibrary>>, Diagnostics> {
        match self.format {
            #[cfg(feature = "bitcode")]
            Format::Bitcode => Ok(Some(Arc::new(bitcode::Library::open(&self.name, &self.binary)?))),
            _ => Ok(None),
        }
    }

    #[cfg_attr(not(any(feature = "wgsl-in", feature = "spirv-in")), allow(unused_variables))]
    pub(crate) fn parse_for(&self, purpose: Purpose) -> Result<Module, Diagnostics> {
        match self.format {
            Format::Wir => crate::ir::parse(&self.name, &self.text),
            #[cfg(feature = "llvm")]
            Format::Llvm => warpline_import::llvm::import(&self.name, &self.text),
            #[cfg(feature = "bitcode")]
            Format::Bitcode => warpline_import::llvm::import_bitcode(&self.name, &self.binary),
            #[cfg(feature = "ptx-in")]
            Format::Ptx => warpline_import::ptx::import(&self.name, &self.text, purpose.ptx_coverage()),
            #[cfg(feature = "wgsl-in")]
            Format::Wgsl => warpline_import::wgsl::import(&self.name, &self.text, &purpose.shader_options(), None),
            #[cfg(feature = "wgsl-in")]
            Format::Wesl => self.parse_with_imports(purpose),
            #[cfg(feature = "spirv-in")]
            Format::SpirV => warpline_import::spirv::import(&self.name, &self.binary, &purpose.shader_options()),
            #[cfg(not(all(feature = "bitcode", feature = "ptx-in", feature = "wgsl-in", feature = "spirv-in")))]
            missing => {
                let feature = match missing {
                    Format::Ptx => "ptx-in",
                    Format::Wgsl | Format::Wesl => "wgsl-in",
                    Format::SpirV => "spirv-in",
                    Format::Bitcode => "bitcode",
                    _ => "llvm",
                };
                let error = Diagnostic::error(format!("this build of Warpline cannot read `{}`", self.name));
                Err(error.help(format!("build it with the cargo feature `{feature}`")).into())
            }
        }
    }
}

fn cannot_read(name: &str, error: std::io::Error) -> Diagnostics {
    Diagnostic::error(format!("cannot read `{name}`: {error}")).into()
}
