//! `warpline._native`, which only the package around it calls. Records cross as JSON, and values as plain handles.

mod arguments;
mod array;
mod building;
mod compiling;
mod device;
mod dlpack;
mod errors;
mod hooks;
mod program;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::building::{Builder, Module};
    #[pymodule_export]
    use crate::compiling::{Cache, Compiler, Input, read_state};
    #[pymodule_export]
    use crate::dlpack::{from_dlpack, to_dlpack};
    #[pymodule_export]
    use crate::program::{Kernel, Program};
    #[pymodule_export]
    use crate::{array::Array, device::Device};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
