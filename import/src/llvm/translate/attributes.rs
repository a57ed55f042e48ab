//! Attributes of parameters and functions. Those that are not known here change nothing that we compute.

use super::subnormals::SubnormalMode;
use crate::llvm::error::{Result, bail};
use crate::llvm::types::{Ty, alignment};
use warpline_ir::{Inline, Kernel, Linkage};

/// An attribute's keyword or key, and its argument.
#[derive(Clone, Copy)]
pub enum Attribute<'a> {
    Flag(&'a str),
    Number(&'a str, u64),
    Type(&'a str, Ty),
    Text(&'a str, &'a str),
}

#[derive(Clone, Copy, Default)]
pub struct ParamAttributes {
    pub noalias: bool,
    pub read_only: bool,
    pub is_signed: bool,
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
    pub cluster_size: [u32; 3],
    pub max_cluster_size: u32,
    pub grid_of_clusters: bool,
    /// The node that lists the parameters, from 1, that are grid constants.
    pub grid_constants: Option<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct FunctionAttributes {
    pub bounds: LaunchBounds,
    pub await_escapes: Option<bool>,
    pub subnormals: SubnormalMode,
    no_inline: bool,
    always_inline: bool,
    unoptimized: bool,
}

impl ParamAttributes {
    #[inline]
    pub fn apply(&mut self, attribute: Attribute) -> Result<()> {
        match attribute {
            Attribute::Flag("noalias") => self.noalias = true,
            Attribute::Flag("readonly") | Attribute::Text("nvvm.grid_constant", _) => self.read_only = true,
            Attribute::Flag("signext") => self.is_signed = true,
            Attribute::Flag("byval") => self.by_value = Some(Ty::VOID),
            Attribute::Type("byval", pointee) => self.by_value = Some(pointee),
            Attribute::Number("align", bytes) => self.align = Some(alignment(bytes)?),
            _ => {}
        }
        Ok(())
    }
}

impl LaunchBounds {
    /// Takes one key of an entry in `!nvvm.annotations`.
    pub fn annotate(&mut self, key: &str, value: u32) {
        match key.as_bytes() {
            b"kernel" => self.is_kernel = value != 0,
            b"minctasm" => self.min_workgroups = value,
            b"maxnreg" => self.max_registers = value,
            b"maxclusterrank" | b"cluster_max_blocks" => self.max_cluster_size = value,
            [name @ .., axis @ b'x'..=b'z'] if name == b"cluster_dim_" => {
                self.cluster_size[usize::from(axis - b'x')] = value;
            }
            [name @ .., axis @ b'x'..=b'z'] if name == b"maxntid" => {
                self.max_threads[usize::from(axis - b'x')] = value;
            }
            [name @ .., axis @ b'x'..=b'z'] if name == b"reqntid" => {
                self.exact_threads[usize::from(axis - b'x')] = value;
            }
            _ => {}
        }
    }

    pub fn merge(&mut self, other: LaunchBounds) {
        let either = |a: [u32; 3], b: [u32; 3]| std::array::from_fn(|axis| a[axis].max(b[axis]));
        self.is_kernel |= other.is_kernel;
        self.grid_of_clusters |= other.grid_of_clusters;
        self.max_threads = either(self.max_threads, other.max_threads);
        self.exact_threads = either(self.exact_threads, other.exact_threads);
        self.min_workgroups = self.min_workgroups.max(other.min_workgroups);
        self.max_registers = self.max_registers.max(other.max_registers);
        self.cluster_size = either(self.cluster_size, other.cluster_size);
        self.max_cluster_size = self.max_cluster_size.max(other.max_cluster_size);
        self.grid_constants = self.grid_constants.or(other.grid_constants);
    }

    pub fn kernel(self) -> Option<Kernel> {
        let stated = |sizes: [u32; 3]| (sizes != [0; 3]).then(|| sizes.map(|size| size.max(1)));
        let mut kernel = Kernel::default();
        kernel.workgroup_size = stated(self.exact_threads);
        kernel.max_threads = stated(self.max_threads).map(|[x, y, z]| x.saturating_mul(y).saturating_mul(z));
        kernel.min_workgroups = Some(self.min_workgroups).filter(|&count| count != 0);
        kernel.max_registers = Some(self.max_registers).filter(|&count| count != 0);
        kernel.cluster_size = stated(self.cluster_size);
        kernel.max_cluster_size = Some(self.max_cluster_size).filter(|&count| count != 0);
        kernel.grid_of_clusters = self.grid_of_clusters;
        self.is_kernel.then_some(kernel)
    }
}

impl FunctionAttributes {
    pub fn apply(&mut self, attribute: Attribute) -> Result<()> {
        match attribute {
            Attribute::Flag("noinline") => self.no_inline = true,
            Attribute::Flag("alwaysinline") => self.always_inline = true,
            Attribute::Flag("optnone") => self.unoptimized = true,
            Attribute::Text(key, value) if apply_string(self, key, value).is_none() => {
                bail!("`{value}` is not a valid value for `{key}`")
            }
            Attribute::Text(key, value) => self.subnormals.apply(key, value)?,
            _ => {}
        }
        Ok(())
    }

    /// At -O0 clang marks every function `noinline optnone`, which is no hint from the programmer.
    pub fn inline(&self) -> Inline {
        match self {
            Self { always_inline: true, .. } => Inline::Always,
            Self { no_inline: true, unoptimized: false, .. } => Inline::Never,
            _ => Inline::Auto,
        }
    }

    pub fn merge(&mut self, other: FunctionAttributes) {
        self.bounds.merge(other.bounds);
        self.await_escapes = self.await_escapes.or(other.await_escapes);
        self.subnormals.merge(other.subnormals);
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
        "nvvm.blocksareclusters" => attributes.bounds.grid_of_clusters = true,
        "nvvm.kernel" => attributes.bounds.is_kernel = true,
        "nvvm.maxntid" => attributes.bounds.max_threads = sizes()?,
        "nvvm.reqntid" => attributes.bounds.exact_threads = sizes()?,
        "nvvm.cluster_dim" => attributes.bounds.cluster_size = sizes()?,
        "nvvm.maxclusterrank" => attributes.bounds.max_cluster_size = value.parse().ok()?,
        "nvvm.minctasm" => attributes.bounds.min_workgroups = value.parse().ok()?,
        "nvvm.maxnreg" => attributes.bounds.max_registers = value.parse().ok()?,
        "warpline.await_escapes" => attributes.await_escapes = Some(value.parse().ok()?),
        _ => {}
    }
    Some(())
}
