//! Writing WGSL, and adding what naga's writer leaves out.

use super::names::Renames;
use super::{NagaEmitter, refusal};
use crate::reflection::{KernelInfo, Setting};
use naga::back::wgsl::{WriterFlags, supported_capabilities, write_string};
use naga::{Handle, TypeInner};
use warpline_ir::{Diagnostic, Type};

/// WebGPU's default limit on the width of a workgroup.
const MAX_ROW: u32 = 256;

/// The name in a declaration such as `var<uniform> params: Params;`.
fn declared_name(line: &str) -> &str {
    line.split(':').next().and_then(|head| head.rsplit(' ').next()).unwrap_or_default()
}

fn type_name(ty: Type) -> String {
    let lane = format!("{}{}", if ty.is_float() { 'f' } else { 'u' }, ty.bits());
    if ty.is_vector() { format!("vec{}<{lane}>", ty.lanes()) } else { lane }
}

impl NagaEmitter {
    pub(super) fn write_wgsl(&self, kernels: &mut [KernelInfo]) -> Result<String, Diagnostic> {
        let info = self.analyse(supported_capabilities())?;
        let text = write_string(&self.module, &info, WriterFlags::empty()).map_err(|error| refusal(&error))?;

        let mut out = String::with_capacity(text.len() + 256);
        if self.uses_f16 && !text.starts_with("enable f16;") {
            out.push_str("enable f16;\n");
        }
        if self.uses_subgroups {
            out.push_str("enable subgroups;\n");
        }
        let (directives, declarations) =
            text.split_at(text.rfind("enable f16;\n").map_or(0, |at| at + "enable f16;\n".len()));
        out.push_str(directives);
        if self.uses_subgroups {
            // A guard that whole subgroups pass or fail is sound, but cannot be proved so.
            out.push_str("diagnostic(off, subgroup_uniformity);\n\n");
        }

        // Overrides, variables and entry points are each written in the module's order, at the start of a line.
        let (mut overrides, mut variables) = (Vec::new(), Vec::new());
        let mut globals = self.module.global_variables.iter();
        let mut kernel = 0;
        for line in declarations.split_inclusive('\n') {
            if line.starts_with("@id(") || line.starts_with("override ") {
                overrides.push(declared_name(line));
            } else if line.starts_with("var<") {
                variables.push(declared_name(line));
                if let Some((element, size)) = globals.next().and_then(|(global, _)| self.open_element(global))
                    && let Some((declaration, _)) = line.split_once(": array<")
                    && let Some(bytes) = kernels.iter().find_map(|kernel| kernel.dynamic_shared_bytes)
                {
                    let (bytes, slack) = (self.setting_text(bytes, &overrides), size - 1);
                    out.push_str(&format!("{declaration}: array<{element}, max(({bytes} + {slack}) / {size}, 1)>;\n"));
                    continue;
                }
            } else if line.starts_with("@compute ") {
                let size = self.workgroup_size(&kernels[kernel].workgroup_size, self.uses_lanes[kernel], &overrides);
                out.push_str(&format!("@compute @workgroup_size({size})\n"));
                continue;
            } else if let Some((name, _)) = line.strip_prefix("fn ").and_then(|rest| rest.split_once('(')) {
                kernels[kernel].entry_point = name.into();
                kernel += 1;
            }
            out.push_str(line);
        }
        for &(variable, kernel, binding) in &self.buffers {
            kernels[kernel].bindings[binding].name = variables[variable.index()].into();
        }
        // A host knows the entry points and overrides of a shader that it wrote by their names.
        let mut renames = Renames::new(&out);
        for &(_, handle) in &self.overrides {
            let wanted = self.module.overrides[handle].name.as_deref().unwrap_or_default();
            let written = overrides[handle.index()];
            if !renames.restore(written, wanted) && self.module.overrides[handle].id.is_none() {
                let error = Diagnostic::error(format!("the override `{wanted}` cannot keep its name in WGSL"));
                return Err(error.help("rename it, or give it an `@id`"));
            }
        }
        for kernel in kernels.iter_mut().filter(|kernel| kernel.params.iter().any(|param| param.role.is_some())) {
            if renames.restore(&kernel.entry_point, &kernel.name) {
                kernel.entry_point.clone_from(&kernel.name);
            }
        }
        Ok(renames.apply().unwrap_or(out))
    }

    /// The element type, and its size, of an array whose size the host chooses.
    fn open_element(&self, global: Handle<naga::GlobalVariable>) -> Option<(String, u32)> {
        let position = self.open_arrays.binary_search_by_key(&global, |&(array, _)| array).ok()?;
        let element = self.open_arrays[position].1;
        let name = type_name(element);
        let TypeInner::Array { base, .. } = self.module.types[self.module.global_variables[global].ty].inner else {
            return None;
        };
        let is_atomic = matches!(self.module.types[base].inner, TypeInner::Atomic(_));
        Some((if is_atomic { format!("atomic<{name}>") } else { name }, element.bytes()))
    }

    /// The arguments of `@workgroup_size`. A kernel that `uses_lanes` takes its positions from its local index,
    /// and its workgroup is one row if every device allows a row that long.
    fn workgroup_size(&self, size: &[Setting], uses_lanes: bool, names: &[&str]) -> String {
        let texts = Vec::from_iter(size.iter().map(|&setting| self.setting_text(setting, names)));
        let is_fixed = size.iter().all(|setting| setting.id.is_none());
        let threads = size.iter().fold(1, |all: u32, setting| all.saturating_mul(setting.value));
        if !uses_lanes || (is_fixed && threads > MAX_ROW) {
            texts.join(", ")
        } else if is_fixed {
            format!("{threads}u")
        } else {
            let threads = texts.join(" * ");
            let sides = texts.iter().zip([&*threads, "1u", "1u"]);
            Vec::from_iter(sides.map(|(side, in_row)| format!("select({side}, {in_row}, {threads} <= {MAX_ROW}u)")))
                .join(", ")
        }
    }

    /// `names` are those of the overrides, in order.
    fn setting_text(&self, setting: Setting, names: &[&str]) -> String {
        let mut ids = self.module.overrides.iter().map(|(_, other)| other.id.map(u32::from));
        match ids.position(|id| id.is_some() && id == setting.id) {
            Some(position) => names[position].into(),
            None => format!("{}u", setting.value),
        }
    }
}
