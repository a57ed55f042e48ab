//! WGSL, written straight from structured shaders.
//!
//! A kernel is [translated](translate) to a syntax tree, [tidied](tidy) and [printed](print). Names are filled in
//! last, for the whole module.

mod declarations;
mod entry_point;
mod keywords;
mod literals;
mod names;
mod overrides;
mod print;
mod syntax;
mod text;
mod tidy;
mod translate;

use crate::reflection::KernelInfo;
use crate::shader::emit::{Emitter, Structured, Unwritable};
use crate::{Reflection, TargetOptions};
use declarations::{Declaration, Declarations, Section};
use names::{GlobalNames, LocalName};
use text::{Global, Symbol, Text};
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostic, SecondaryMap};

/// The most operations in one statement. It keeps lines readable, and expressions within every compiler's limits.
const MAX_OPERATIONS: u32 = 10;

pub struct WgslEmitter {
    module: Declarations,
    functions: Vec<Written>,
}

/// The names that a kernel's function has and uses.
struct Written {
    name: Global,
    locals: Vec<LocalName>,
    bindings: Vec<(usize, Global)>,
    handles: Vec<Global>,
}

impl WgslEmitter {
    pub fn new(_: &TargetOptions) -> Self {
        Self { module: Declarations::default(), functions: Vec::new() }
    }

    fn directives(&mut self) -> Text {
        let mut directives = std::mem::take(&mut self.module.directives);
        directives.extend(self.module.words.contains("f16").then_some("enable f16;"));
        self.module.write(|out| directives.iter().rev().for_each(|directive| _ = out.put(directive).new_line()))
    }
}

impl Emitter for WgslEmitter {
    fn add_kernel(&mut self, kernel: &Structured, info: &mut KernelInfo, scratch: &Bump) -> Result<(), Unwritable> {
        self.module.kernel = self.functions.len();
        let mut function = translate::translate(&mut self.module, kernel, info, scratch)?;
        tidy::tidy(&mut function.tree, &mut function.stmts, MAX_OPERATIONS, scratch);
        entry_point::mention_unused(&mut function);
        let head = entry_point::attributes(&mut self.module, kernel, info, &function);
        let (name, locals) = entry_point::declare(&mut self.module, &info.name, head, &function);
        self.functions.push(Written { name, locals, bindings: function.bindings, handles: function.handles });
        Ok(())
    }

    fn finish(mut self, reflection: &mut Reflection) -> Result<Vec<u8>, Diagnostic> {
        if let Some(error) = self.module.error.take() {
            return Err(error);
        }
        let mut code = self.directives().code;
        let globals = GlobalNames::new(&self.module)?;
        for (kernel, function) in reflection.kernels.iter_mut().zip(&self.functions) {
            kernel.entry_point.clone_from(&globals.names[function.name]);
            for &(position, variable) in &function.bindings {
                kernel.bindings[position].name.clone_from(&globals.names[variable]);
            }
            for (handle, &variable) in kernel.handles.iter_mut().zip(&function.handles) {
                handle.name.clone_from(&globals.names[variable]);
            }
        }

        let mut order = Vec::from_iter(self.module.all.iter());
        order.sort_by_key(|(_, declaration)| declaration.section);
        let (mut functions, mut previous) = (self.functions.iter(), None);
        for (global, declaration) in order {
            let Declaration { section, head, tail, .. } = &**declaration;
            let function = if *section == Section::Functions { functions.next() } else { None };
            let locals = function.map_or_else(SecondaryMap::new, |it| globals.locals(&it.locals));
            let name = |symbol| match symbol {
                Symbol::Global(global) => globals.names[global].as_str(),
                Symbol::Local(local) => locals[local].as_str(),
            };
            let is_apart = previous != Some(section) || matches!(section, Section::Types | Section::Functions);
            if is_apart && !code.is_empty() {
                code.push('\n');
            }
            head.fill(&mut code, name);
            code.push_str(&globals.names[global]);
            tail.fill(&mut code, name);
            code.push('\n');
            previous = Some(section);
        }
        Ok(code.into_bytes())
    }
}
