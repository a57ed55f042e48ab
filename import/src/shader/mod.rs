//! What the readers of WGSL and SPIR-V share: the built-in functions, and the way from a shader's module-scope
//! resources to a kernel's parameters.
//!
//! Vectors and matrices are lists of scalars. The code keeps WGSL's meaning wherever the IR leaves a result unspecified.

// Each reader is a feature, and needs only some of this.
#![cfg_attr(not(all(feature = "wgsl", feature = "spirv")), allow(dead_code))]

pub(crate) mod builtins;
pub(crate) mod entry;
pub(crate) mod frame;
mod options;
pub(crate) mod resources;
pub(crate) mod subgroups;
pub(crate) mod threads;

pub use options::Options;

use smallvec::SmallVec;
use warpline_ir::{Diagnostic, Value};

pub(crate) type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

/// The scalars of a value. A matrix has them column by column.
pub(crate) type Lanes = SmallVec<[Value; 4]>;

/// What a shader's type says of a scalar beyond its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScalarKind {
    Bool,
    Sint,
    Uint,
    Float,
}

/// A scalar, a vector or a matrix.
pub(crate) struct Operand {
    pub lanes: Lanes,
    pub kind: ScalarKind,
    /// 1 unless it is a matrix.
    pub columns: usize,
}

impl Operand {
    /// A scalar stands for itself in every lane.
    pub fn lane(&self, position: usize) -> Value {
        self.lanes[position.min(self.lanes.len() - 1)]
    }

    pub fn rows(&self) -> usize {
        self.lanes.len() / self.columns
    }
}
