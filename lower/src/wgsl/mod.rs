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
mod short_names;
mod source_map;
mod syntax;
mod text;
mod tidy;
mod translate;

use crate::reflection::KernelInfo;
use crate::shader::emit::{Emitter, Structured, Unwritable};
use crate::{Reflection, TargetOptions};
use declarations::{Declaration, Declarations, Section};
use names::{GlobalNames, LocalName};
use source_map::{Mapper, Origin};
use text::{Global, Symbol, Text};
use translate::Input;
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostic, SecondaryMap};

/// The most operations in one statement. It keeps lines readable.
const MAX_OPERATIONS: u32 = 10;
/// This keeps expressions within every compiler's limit on nesting.
const MAX_MINIFIED_OPERATIONS: u32 = 32;

pub struct WgslEmitter {
    module: Declarations,
    functions: Vec<Written>,
    mapper: Option<Mapper>,
}

/// The names that a kernel's function has and uses.
struct Written {
    name: Global,
    locals: Vec<LocalName>,
    bindings: Vec<(usize, Global)>,
    handles: Vec<Global>,
    /// For a source map: offsets in the text after its name.
    marks: Vec<(usize, Origin)>,
}

impl WgslEmitter {
    pub fn new(options: &TargetOptions) -> Self {
        let mut module = Declarations::default();
        (module.minify, module.for_size) = (options.minify, options.for_size);
        Self { module, functions: Vec::new(), mapper: options.source_map.then(Mapper::default) }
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
        let max_operations = if self.module.minify { MAX_MINIFIED_OPERATIONS } else { MAX_OPERATIONS };
        let mentions = tidy::tidy(&mut function.tree, &mut function.stmts, max_operations, scratch);
        function.parameters.retain(|(input, local)| matches!(input, Input::Varying(_)) || mentions[*local].count > 0);
        entry_point::mention_unused(&mut function);
        let head = entry_point::attributes(&mut self.module, kernel, info, &function);
        let mut marks = self.mapper.is_some().then(Vec::new);
        let (name, locals) = entry_point::declare(&mut self.module, &info.name, head, &function, &mut marks);
        let origin = |(offset, loc)| Some((offset, self.mapper.as_mut()?.origin(kernel, loc)?));
        let marks = marks.into_iter().flatten().filter_map(origin).collect();
        self.functions.push(Written { name, locals, bindings: function.bindings, handles: function.handles, marks });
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
            let locals = function.map_or_else(SecondaryMap::new, |it| globals.locals(&it.locals, tail));
            let name = |symbol| match symbol {
                Symbol::Global(global) => globals.names[global].as_str(),
                Symbol::Local(local) => locals[local].as_str(),
            };
            let is_apart = previous != Some(section) || matches!(section, Section::Types | Section::Functions);
            if is_apart && !code.is_empty() && !self.module.minify {
                code.push('\n');
            }
            head.fill(&mut code, name);
            if code.ends_with(|last: char| last.is_ascii_alphabetic()) {
                code.push(' ');
            }
            code.push_str(&globals.names[global]);
            if let Some((mapper, function)) = self.mapper.as_mut().zip(function) {
                let offsets = tail.filled_offsets(function.marks.iter().map(|&(offset, _)| offset), name);
                mapper.marks.extend(offsets.zip(&function.marks).map(|(at, &(_, origin))| (code.len() + at, origin)));
            }
            tail.fill(&mut code, name);
            code.extend((!self.module.minify).then_some('\n'));
            previous = Some(section);
        }
        reflection.source_map = self.mapper.map(|mapper| mapper.finish(&code));
        Ok(code.into_bytes())
    }
}
