//! What a finished shader needs of a device, and whether the profile has room for it.

use super::program::{Home, Length, Root, Shader};
use crate::common::is_subgroup_op;
use crate::reflection::KernelInfo;
use crate::{Target, TargetOptions};
use warpline_ir::{Body, Diagnostic, FuncId, Imm, Module, Op, Type, Value};

/// Metal has one table for storage and uniform buffers alike.
const MAX_MSL_BUFFERS: usize = 31;
/// The most values that one step may add to a kernel. A byte store or a 64-bit product becomes tens of them, so a small
/// input could otherwise take gigabytes.
const MAX_ADDED_VALUES: usize = 1 << 21;

/// Watches how much a step adds to a body.
#[derive(Clone, Copy)]
pub struct Growth {
    limit: usize,
}

impl Growth {
    pub fn of(body: &Body) -> Self {
        Self { limit: body.num_values() + MAX_ADDED_VALUES }
    }

    pub fn is_excessive(self, body: &Body) -> bool {
        body.num_values() > self.limit
    }

    pub fn error(module: &Module, kernel: FuncId) -> Diagnostic {
        let name = module.name(kernel);
        let error =
            format!("kernel `{name}` grows by over {MAX_ADDED_VALUES} values in the operations that a shader has");
        Diagnostic::error(error)
            .at(module.symbol_place(kernel))
            .help("use loops in place of long straight code, and `memcpy` for large aggregates")
    }
}

/// Checks a kernel's bindings and shared memory against the profile.
pub fn check(module: &Module, shader: &Shader, info: &KernelInfo, options: &TargetOptions) -> Result<(), Diagnostic> {
    let (kernel, target, profile) = (&info.name, options.target.name(), &options.profile);
    let storage = info.bindings.iter().filter(|binding| !binding.role.is_uniform());
    let dynamic_bytes = info.dynamic_shared_bytes.filter(|size| size.id.is_none()).map_or(0, |size| size.value);
    let shared_bytes = info.shared_bytes.saturating_add(dynamic_bytes);
    let error = if storage.clone().count() > profile.max_storage_buffers as usize {
        let names: Vec<_> = storage.map(|binding| binding.name.as_str()).collect();
        let (count, names, max) = (names.len(), names.join(", "), profile.max_storage_buffers);
        Diagnostic::error(format!(
            "kernel `{kernel}` needs {count} storage buffers ({names}), and this {target} device binds at most {max}"
        ))
        .help(match options.target {
            Target::SpirV => "enable `buffer-addresses`, declare parameters that share a binding, or raise the limit",
            _ => "declare parameters that share a binding, or raise the profile's limit if the device allows",
        })
    } else if options.target == Target::Msl && msl_buffers(shader, info) > MAX_MSL_BUFFERS {
        let count = msl_buffers(shader, info);
        Diagnostic::error(format!(
            "kernel `{kernel}` needs {count} buffers of all kinds, and Metal binds at most {MAX_MSL_BUFFERS}"
        ))
        .help("join some buffers into one; uniform buffers count, and so does one for the lengths of the others")
    } else if shared_bytes > profile.max_shared_bytes {
        let max = profile.max_shared_bytes;
        Diagnostic::error(format!(
            "kernel `{kernel}` needs {shared_bytes} bytes of shared memory, and this {target} device has {max}"
        ))
        .help("use smaller shared arrays, or raise the profile's limit if the device allows")
    } else {
        return Ok(());
    };
    Err(error.at(module.symbol_place(shader.func)))
}

/// Those that the kernel binds, and the buffer of their sizes if it asks for one.
fn msl_buffers(Shader { body, roots, .. }: &Shader, info: &KernelInfo) -> usize {
    let asks_for_size = |value: Value| match (body[value].op, body[value].imm) {
        (Op::ElemCount, Imm::Element { root, .. }) => roots[Root::from_u32(root)].length == Length::Runtime,
        _ => false,
    };
    info.bindings.len() + usize::from(body.placed().any(asks_for_size))
}

/// The optional features that some shaders use.
#[derive(Default)]
pub struct Requirements {
    f16: bool,
    f64: bool,
    i64: bool,
    i64_atomics: bool,
    subgroups: bool,
    storage_8: bool,
    storage_16: bool,
    float_atomics: bool,
    shared_layout: bool,
    buffer_addresses: bool,
    cooperative_matrices: bool,
}

impl Requirements {
    /// A host must pass device addresses even to a kernel that only stores them.
    pub fn new(options: &TargetOptions) -> Self {
        Self { buffer_addresses: options.uses_addresses(), ..Self::default() }
    }

    pub fn add(&mut self, shader @ Shader { body, roots, .. }: &Shader) {
        for (id, root) in roots {
            let is_shared = matches!(shader.home(id), Home::Workgroup);
            self.storage_8 |= root.element == Type::I8 && !is_shared;
            self.storage_16 |= root.element == Type::I16 && !is_shared;
            self.float_atomics |= root.atomic && root.element.is_float();
            self.shared_layout |= is_shared && shader.base(id) != id;
            self.add_type(root.element);
            self.i64_atomics |= root.atomic && root.element == Type::I64;
        }
        for value in body.placed() {
            self.add_type(body.ty(value));
            body.operands(value).iter().for_each(|&operand| self.add_type(body.ty(operand)));
            self.subgroups |= is_subgroup_op(body[value].op);
        }
    }

    fn add_type(&mut self, ty: Type) {
        match ty.lane() {
            Type::F16 => self.f16 = true,
            Type::F64 => self.f64 = true,
            Type::I64 => self.i64 = true,
            ty => self.cooperative_matrices |= ty.as_matrix().is_some(),
        }
    }

    /// Their names in the reflection.
    pub fn names(&self) -> Vec<String> {
        let features = [
            (self.f16, "f16"),
            (self.f64, "f64"),
            (self.i64, "i64"),
            (self.i64_atomics, "i64-atomics"),
            (self.subgroups, "subgroups"),
            (self.storage_8, "8-bit-storage"),
            (self.storage_16, "16-bit-storage"),
            (self.float_atomics, "float-atomics"),
            (self.shared_layout, "shared-layout"),
            (self.buffer_addresses, "buffer-addresses"),
            (self.cooperative_matrices, "cooperative-matrices"),
        ];
        features.iter().filter(|(used, _)| *used).map(|&(_, name)| name.to_owned()).collect()
    }
}
