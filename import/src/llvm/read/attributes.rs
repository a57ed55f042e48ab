//! Attributes of parameters and functions. Those that are not known here change nothing that we compute.

use super::Reader;
use super::constants::is_constant_word;
use super::outline::Lazy;
use super::types::is_type_word;
use crate::llvm::error::Result;
use crate::llvm::types::Ty;
use warpline_ir::{Inline, Kernel, Linkage};

#[derive(Clone, Copy, Default)]
pub struct ParamAttributes {
    pub noalias: bool,
    pub align: Option<u32>,
    /// The pointee of a pointer that stands for a copy. It is `Ty::VOID` where old LLVM leaves it unsaid.
    pub by_value: Option<Ty>,
}

/// Whether a function is a kernel, and how it may be launched. 0 means unsaid.
#[derive(Clone, Copy, Default)]
pub struct LaunchBounds {
    pub is_kernel: bool,
    pub max_threads: [u32; 3],
    pub exact_threads: [u32; 3],
    pub min_workgroups: u32,
    pub max_registers: u32,
}

#[derive(Clone, Copy, Default)]
pub struct FunctionAttributes {
    pub bounds: LaunchBounds,
    pub await_escapes: Option<bool>,
    no_inline: bool,
    always_inline: bool,
    unoptimized: bool,
}

impl LaunchBounds {
    pub fn merge(&mut self, other: LaunchBounds) {
        let either = |a: [u32; 3], b: [u32; 3]| std::array::from_fn(|axis| a[axis].max(b[axis]));
        self.is_kernel |= other.is_kernel;
        self.max_threads = either(self.max_threads, other.max_threads);
        self.exact_threads = either(self.exact_threads, other.exact_threads);
        self.min_workgroups = self.min_workgroups.max(other.min_workgroups);
        self.max_registers = self.max_registers.max(other.max_registers);
    }

    pub fn kernel(self) -> Option<Kernel> {
        let stated = |sizes: [u32; 3]| (sizes != [0; 3]).then(|| sizes.map(|size| size.max(1)));
        let mut kernel = Kernel::default();
        kernel.workgroup_size = stated(self.exact_threads);
        kernel.max_threads = stated(self.max_threads).map(|[x, y, z]| x.saturating_mul(y).saturating_mul(z));
        kernel.min_workgroups = Some(self.min_workgroups).filter(|&count| count != 0);
        kernel.max_registers = Some(self.max_registers).filter(|&count| count != 0);
        self.is_kernel.then_some(kernel)
    }
}

impl FunctionAttributes {
    /// At -O0 clang marks every function `noinline optnone`, which is no hint from the programmer.
    pub fn inline(&self) -> Inline {
        match self {
            Self { always_inline: true, .. } => Inline::Always,
            Self { no_inline: true, unoptimized: false, .. } => Inline::Never,
            _ => Inline::Auto,
        }
    }

    fn merge(&mut self, other: FunctionAttributes) {
        self.bounds.merge(other.bounds);
        self.await_escapes = self.await_escapes.or(other.await_escapes);
        self.no_inline |= other.no_inline;
        self.always_inline |= other.always_inline;
        self.unoptimized |= other.unoptimized;
    }
}

pub fn linkage(word: &str) -> Option<Linkage> {
    Some(match word {
        "private" | "internal" => Linkage::Internal,
        "linkonce" | "linkonce_odr" | "available_externally" => Linkage::LinkOnce,
        "weak" | "weak_odr" | "common" => Linkage::Weak,
        "external" | "extern_weak" => Linkage::Declaration,
        _ => return None,
    })
}

impl<'a> Reader<'a> {
    pub(super) fn alignment(&mut self) -> Result<u32> {
        let start = self.lex;
        let align: u32 = self.lex.number()?;
        if align.is_power_of_two() { Ok(align) } else { Err(start.error("an alignment must be a power of two")) }
    }

    /// Skips what belongs to the attribute `word`, which has been read.
    fn skip_attribute_argument(&mut self, word: &str) -> Result<()> {
        if self.lex.peek() == b'(' {
            self.lex.skip_group(b')')?;
        } else if matches!(word, "align" | "cc") {
            self.lex.number::<u64>()?;
        }
        Ok(())
    }

    /// `"key"` or `"key"="value"`.
    fn string_attribute(&mut self) -> Result<(&'a str, &'a str)> {
        Ok((self.lex.string()?, if self.lex.eat(b'=') { self.lex.string()? } else { "" }))
    }

    /// Shows `visit` each word up to a function's result type: linkage, flags, convention and attributes.
    #[inline]
    pub(super) fn words_before_type(&mut self, mut visit: impl FnMut(&str)) -> Result<()> {
        loop {
            match self.lex.peek_word() {
                "" if self.lex.peek() == b'"' => drop(self.string_attribute()?),
                // A declaration's attachments come before its type.
                "" if self.lex.peek() == b'!' => drop(self.lex.name(b'!')?),
                word if word.is_empty() || is_type_word(word) => return Ok(()),
                word => {
                    let start = self.lex;
                    self.lex.advance(word.len());
                    if self.lex.peek() == b'@' {
                        return Err(start.expected("a type"));
                    }
                    visit(if word == "cc" && self.lex.peek_word() == "71" { "ptx_kernel" } else { word });
                    self.skip_attribute_argument(word)?;
                }
            }
        }
    }

    /// The attributes between a parameter's or an argument's type and its name or value.
    #[inline]
    pub(super) fn param_attributes(&mut self) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        while matches!(self.lex.peek(), b'a'..=b'z' | b'"') {
            let word = self.lex.peek_word();
            if is_constant_word(word) {
                break;
            }
            self.lex.advance(word.len());
            match word {
                "noundef" => {}
                "" => drop(self.string_attribute()?),
                "noalias" => attributes.noalias = true,
                "align" if self.lex.peek() != b'(' => attributes.align = Some(self.alignment()?),
                "byval" if self.lex.eat(b'(') => {
                    attributes.by_value = Some(self.ty()?);
                    self.lex.expect(b')')?;
                }
                "byval" => attributes.by_value = Some(Ty::VOID),
                _ => self.skip_attribute_argument(word)?,
            }
        }
        Ok(attributes)
    }

    /// Reads function attributes, and groups of them, up to something that is neither.
    pub(super) fn function_attributes(&mut self) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        loop {
            match self.lex.peek() {
                b'#' => attributes.merge(self.attribute_group()?),
                b'"' => {
                    let start = self.lex;
                    let (key, value) = self.string_attribute()?;
                    apply_string(&mut attributes, key, value)
                        .ok_or_else(|| start.error(format!("`{value}` is not a valid value for `{key}`")))?;
                }
                b'a'..=b'z' => match self.lex.word() {
                    "noinline" => attributes.no_inline = true,
                    "alwaysinline" => attributes.always_inline = true,
                    "optnone" => attributes.unoptimized = true,
                    "personality" | "prefix" | "prologue" => drop(self.typed_operand()?),
                    _ if self.lex.eat(b'=') => drop(self.lex.word()),
                    word => self.skip_attribute_argument(word)?,
                },
                _ => return Ok(attributes),
            }
        }
    }

    fn attribute_group(&mut self) -> Result<FunctionAttributes> {
        self.lex.expect(b'#')?;
        let number = self.lex.number()?;
        match self.outline.attribute_groups.get(&number) {
            Some(&Lazy::At(pos)) => {
                let group = self.read_at(pos, |reader| {
                    reader.lex.expect(b'{')?;
                    reader.function_attributes()
                })?;
                self.outline.attribute_groups.insert(number, Lazy::Read(group));
                Ok(group)
            }
            Some(&Lazy::Read(group)) => Ok(group),
            // LLVM takes a group that is never defined as empty.
            None => Ok(FunctionAttributes::default()),
        }
    }
}

/// `None` if the key is known and the value does not fit it.
fn apply_string(attributes: &mut FunctionAttributes, key: &str, value: &str) -> Option<()> {
    let sizes = || {
        let mut sizes = [0; 3];
        for (axis, size) in value.split(',').enumerate() {
            *sizes.get_mut(axis)? = size.trim().parse().ok()?;
        }
        Some(sizes)
    };
    match key {
        "nvvm.kernel" => attributes.bounds.is_kernel = true,
        "nvvm.maxntid" => attributes.bounds.max_threads = sizes()?,
        "nvvm.reqntid" => attributes.bounds.exact_threads = sizes()?,
        "nvvm.minctasm" => attributes.bounds.min_workgroups = value.parse().ok()?,
        "nvvm.maxnreg" => attributes.bounds.max_registers = value.parse().ok()?,
        "warpline.await_escapes" => attributes.await_escapes = Some(value.parse().ok()?),
        _ => {}
    }
    Some(())
}
