//! `warpline._native`, which only the package around it calls. Records cross as JSON, and values as plain handles.

mod arguments;
mod building;
mod compiling;
mod device;
mod errors;
mod hooks;
mod running;
mod waiting;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::building::{Builder, Module};
    #[pymodule_export]
    use crate::compiling::{Cache, Compiler, Input, read_state};
    #[pymodule_export]
    use crate::{device::Gpu, running::run};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
