//! The reflection of a PTX module.

use super::Context;
use crate::reflection::Setting;
use crate::{Reflection, Target, TargetOptions, describe};
use warpline_ir::analysis::for_each_reference;
use warpline_ir::scratch::{Bump, Groups, List, Table};
use warpline_ir::{Diagnostic, Diagnostics, FuncId, GlobalId, Module, Space, Symbol};

/// Lanes in a warp.
pub const WARP_SIZE: u32 = 32;
/// A device that has more shared memory gives the rest only as dynamic.
const MAX_FIXED_SHARED_BYTES: u32 = 48 << 10;

/// Describes the kernels and the visible globals, and refuses a kernel that the device cannot run.
pub fn describe(context: &Context, options: &TargetOptions, scratch: &Bump) -> Result<Reflection, Diagnostics> {
    let module = context.module;
    let mut reflection = Reflection::new(Target::Ptx);
    reflection.requires.push(context.header.target());
    let mut errors = Diagnostics::default();
    let mut shared = SharedMemory::new(module, scratch);
    for func in module.kernels() {
        let mut info = describe::kernel(module, func);
        info.entry_point = context.names.get(func).into();
        let (bytes, is_dynamic) = shared.as_mut().map_or((0, false), |shared| shared.reached_by(module, func));
        let (name, max) = (&info.name, options.profile.max_shared_bytes.min(MAX_FIXED_SHARED_BYTES));
        let mut report = |cause, help| errors.push(Diagnostic::error(cause).at(module.symbol_place(func)).help(help));
        if bytes > max.into() {
            let cause = format!("`{name}` needs {bytes} bytes of shared memory; {max} fit");
            report(cause, "use less, or use dynamic shared memory");
        }
        if let Some(size) = info.subgroup_size.filter(|&size| size != WARP_SIZE) {
            let cause = format!("`{name}` needs subgroups of {size} lanes, and on PTX they have {WARP_SIZE}");
            report(cause, "read `subgroup_size` instead of assuming one");
        }
        info.shared_bytes = bytes as u32;
        let dynamic = info.dynamic_shared_bytes.unwrap_or(Setting::fixed(options.dynamic_shared_bytes.unwrap_or(0)));
        info.dynamic_shared_bytes = is_dynamic.then_some(dynamic);
        reflection.kernels.push(info);
    }
    reflection.globals = describe::globals(module, |global| Some(context.names.get(global).into()));
    errors.into_result().map(|()| reflection)
}

/// Finds the shared globals that each kernel reaches.
struct SharedMemory<'a> {
    references: Groups<'a, FuncId, Symbol>,
    /// The last kernel that reached each symbol.
    functions: Table<'a, FuncId, FuncId>,
    globals: Table<'a, GlobalId, FuncId>,
    work: List<'a, Symbol>,
}

impl<'a> SharedMemory<'a> {
    /// `None` if the module has no shared memory.
    fn new(module: &Module, scratch: &'a Bump) -> Option<Self> {
        module.globals().values().find(|global| global.space == Space::Shared)?;
        let mut pairs = List::new_in(scratch);
        for (func, function) in module.functions() {
            for_each_reference(&function.body, |symbol, _, _| {
                if pairs.last() != Some(&(func, symbol)) {
                    pairs.push((func, symbol));
                }
            });
        }
        Some(Self {
            references: Groups::new(module.functions().len(), &pairs, scratch),
            functions: Table::new(module.functions().len(), FuncId::NONE, scratch),
            globals: Table::new(module.globals().len(), FuncId::NONE, scratch),
            work: List::new_in(scratch),
        })
    }

    /// How many bytes have a fixed size, and whether there are more whose size the launch gives.
    fn reached_by(&mut self, module: &Module, kernel: FuncId) -> (u64, bool) {
        let (mut bytes, mut is_dynamic) = (0u64, false);
        self.work.push(kernel.into());
        while let Some(symbol) = self.work.pop() {
            match symbol {
                Symbol::Func(func) if std::mem::replace(&mut self.functions[func], kernel) != kernel => {
                    self.work.extend_from_slice(self.references.get(func));
                }
                Symbol::Global(id) if std::mem::replace(&mut self.globals[id], kernel) != kernel => {
                    let global = &module[id];
                    self.work.extend(global.relocs.iter().map(|reloc| reloc.target));
                    if global.is_dynamic_shared() {
                        is_dynamic = true;
                    } else if global.space == Space::Shared {
                        bytes = bytes.saturating_add(global.size);
                    }
                }
                _ => {}
            }
        }
        (bytes, is_dynamic)
    }
}
