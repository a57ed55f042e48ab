//! The module's variables, which kernels share where theirs are alike: naga keeps a table of all of them for each kernel.

use super::NagaEmitter;
use super::types::TypeHandle;
use naga::{AddressSpace, GlobalVariable, Handle, MemoryDecorations, ResourceBinding, Span};
use warpline_ir::Diagnostic;

/// Past this many variables, those that differ only in name are alike.
const MAX_NAMED: usize = 256;
/// The most kernels times variables.
const MAX_PRODUCT: u64 = 1 << 30;

/// All that tells variables apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    name: String,
    ty: TypeHandle,
    space: AddressSpace,
    binding: Option<ResourceBinding>,
    is_coherent: bool,
    /// Whether the host chooses the array's size.
    is_open: bool,
}

/// The variables with one key. A kernel may need several.
#[derive(Default)]
pub struct Namesakes {
    handles: Vec<Handle<GlobalVariable>>,
    kernel: usize,
    taken: usize,
}

impl NagaEmitter {
    pub(super) fn shared_variable(&mut self, name: &str, ty: TypeHandle, is_open: bool) -> Handle<GlobalVariable> {
        let (name, space) = (self.name_unless_many(name, "shared_memory"), AddressSpace::WorkGroup);
        self.variable(Key { name, ty, space, binding: None, is_coherent: false, is_open })
    }

    pub(super) fn buffer_variable(
        &mut self,
        name: &str,
        ty: TypeHandle,
        (space, binding): (AddressSpace, ResourceBinding),
        is_coherent: bool,
    ) -> Handle<GlobalVariable> {
        let name = self.name_unless_many(name, "buffer");
        self.variable(Key { name, ty, space, binding: Some(binding), is_coherent, is_open: false })
    }

    /// `name`; or `plain`, once names would keep too many variables apart.
    pub(super) fn name_unless_many(&self, name: &str, plain: &str) -> String {
        if self.module.global_variables.len() < MAX_NAMED { name } else { plain }.into()
    }

    /// A variable that the kernel being added does not have yet.
    fn variable(&mut self, key: Key) -> Handle<GlobalVariable> {
        let (kernel, namesakes) = (self.module.entry_points.len(), self.variables.entry(key.clone()).or_default());
        if namesakes.kernel != kernel {
            (namesakes.kernel, namesakes.taken) = (kernel, 0);
        }
        if namesakes.taken == namesakes.handles.len() {
            let Key { name, ty, space, binding, is_coherent, is_open } = key;
            let memory_decorations = if is_coherent { MemoryDecorations::COHERENT } else { MemoryDecorations::empty() };
            let variable = GlobalVariable { name: Some(name), space, binding, ty, init: None, memory_decorations };
            let handle = self.module.global_variables.append(variable, Span::UNDEFINED);
            self.open_arrays.extend(is_open.then_some(handle));
            namesakes.handles.push(handle);
        }
        namesakes.taken += 1;
        namesakes.handles[namesakes.taken - 1]
    }

    pub(super) fn check_variable_count(&self) -> Result<(), Diagnostic> {
        let (kernels, variables) = (self.module.entry_points.len(), self.module.global_variables.len());
        if kernels as u64 * variables as u64 <= MAX_PRODUCT {
            return Ok(());
        }
        let error = format!("{kernels} kernels with {variables} different variables are too many for one module");
        Err(Diagnostic::error(error).help("compile fewer kernels at a time"))
    }
}
