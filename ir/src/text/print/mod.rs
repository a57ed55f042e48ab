//! The printer: a module's globals and function headers. It also shows broken bodies, and those in mid-pass.

mod body;
mod interface;

use super::VERSION;
use super::literal::{Constant, Quoted, is_numbered, is_plain_name};
use crate::{
    Block, Body, Dispatch, FuncId, Function, Global, Init, Inline, Kernel, Layout, Linkage, Module, Passing, Space,
    Stage, Str, Symbol, Type, Value,
};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;
use std::fmt::{self, Write};

/// The text of a module. [`parse`](super::parse()) reads it back with nothing lost.
pub fn print(module: &Module) -> String {
    Printer::run(module, true, Printer::module)
}

/// As [`print()`], without source places: for dumps, and for tests that compare text.
pub fn print_without_locations(module: &Module) -> String {
    Printer::run(module, false, Printer::module)
}

/// One function with `body` in place of its own, without source places.
pub fn print_function(module: &Module, func: FuncId, body: &Body) -> String {
    Printer::run(module, false, |printer| printer.function(&module[func], body, None))
}

/// A line of a function whose blocks are nested in statements.
pub enum Line {
    /// A block's instructions.
    Code(Block),
    /// A statement's words, and its operand if it has one.
    Words(String, Option<Value>),
}

/// As [`print_function`], but it prints these lines in place of the blocks, each indented by its depth.
pub fn print_outline(module: &Module, func: FuncId, body: &Body, lines: &[(usize, Line)]) -> String {
    Printer::run(module, false, |printer| printer.function(&module[func], body, Some(lines)))
}

struct Printer<'a> {
    module: &'a Module,
    locations: bool,
    out: String,
}

/// How many numbers of a global's contents go on one line.
const NUMBERS_IN_A_LINE: usize = 16;

impl<'a> Printer<'a> {
    fn run(module: &'a Module, locations: bool, print: impl FnOnce(&mut Self) -> fmt::Result) -> String {
        let mut printer = Self { module, locations, out: String::new() };
        print(&mut printer).expect("writing to a string cannot fail");
        printer.out
    }

    fn module(&mut self) -> fmt::Result {
        let module = self.module;
        writeln!(self.out, "wir {VERSION}")?;
        if let Some(Layout { size, align }) = module.kernel_state {
            writeln!(self.out, "\nkernel_state size({size}) align({align})")?;
        }
        if module.reflect_ftz {
            self.out.push_str("\nreflect_ftz\n");
        }
        if !module.globals().is_empty() {
            self.out.push('\n');
        }
        module.globals().values().try_for_each(|global| self.global(global))?;
        module.functions().values().try_for_each(|function| {
            self.out.push('\n');
            self.function(function, &function.body, None)
        })
    }

    /// A string literal; `?` for a handle that names nothing.
    fn string(&mut self, text: Str) -> fmt::Result {
        match self.module.get_str(text) {
            Some(text) => write!(self.out, "{}", Quoted(text.as_bytes())),
            None => self.out.write_char('?'),
        }
    }

    fn symbol_name(&mut self, name: Str) -> fmt::Result {
        self.out.push('@');
        match self.module.get_str(name) {
            Some(name) if is_plain_name(name) => self.out.write_str(name),
            _ => self.string(name),
        }
    }

    fn symbol(&mut self, symbol: Symbol) -> fmt::Result {
        let name = match symbol {
            Symbol::Func(id) => self.module.functions().get(id).map(Function::name),
            Symbol::Global(id) => self.module.globals().get(id).map(Global::name),
        };
        self.symbol_name(name.unwrap_or_default())
    }

    fn offset(&mut self, bytes: i64) -> fmt::Result {
        match bytes {
            0 => Ok(()),
            1.. => write!(self.out, " + {bytes}"),
            _ => write!(self.out, " - {}", bytes.unsigned_abs()),
        }
    }

    fn item_start(&mut self, linkage: Linkage, keyword: &str, name: Str) -> fmt::Result {
        if linkage != Linkage::External {
            write!(self.out, "{} ", linkage.name())?;
        }
        write!(self.out, "{keyword} ")?;
        self.symbol_name(name)
    }

    fn origin(&mut self, file: Str, line: u32) -> fmt::Result {
        if self.locations {
            self.out.push_str(" at ");
            self.string(file)?;
            if line != 0 {
                write!(self.out, ":{line}")?;
            }
        }
        Ok(())
    }

    fn word_if(&mut self, present: bool, word: &str) {
        if present {
            self.out.extend([" ", word]);
        }
    }

    fn global(&mut self, global: &Global) -> fmt::Result {
        self.item_start(global.linkage, "global", global.name())?;
        self.word_if(global.space != Space::Global, global.space.name());
        write!(self.out, " size({}) align({})", global.size, global.align)?;
        self.word_if(global.read_only, "read_only");
        self.word_if(global.externally_initialized, "externally_initialized");
        self.word_if(global.extern_weak, "extern_weak");
        for reloc in &global.relocs {
            write!(self.out, " reloc({}, {} ", reloc.offset, Type::ptr(reloc.space))?;
            self.symbol(reloc.target)?;
            self.offset(reloc.addend)?;
            self.out.push(')');
        }
        self.origin(global.file, global.line)?;
        match global.init {
            Init::Undefined => {}
            Init::Zero => self.out.push_str(" = zero"),
            Init::Bytes(data) => self.contents(self.module.get_data(data).unwrap_or_default(), global.align)?,
        }
        self.out.write_char('\n')
    }

    fn contents(&mut self, bytes: &[u8], align: u32) -> fmt::Result {
        let text = bytes.strip_suffix(&[0]).unwrap_or(bytes);
        if text.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
            return write!(self.out, " = {}", Quoted(bytes));
        }
        let ty = if align >= 4 && bytes.len().is_multiple_of(4) { Type::I32 } else { Type::I8 };
        write!(self.out, " = {ty} [")?;
        for (i, chunk) in bytes.chunks(ty.bytes() as usize).enumerate() {
            let bits = chunk.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let separator = if i.is_multiple_of(NUMBERS_IN_A_LINE) { ",\n  " } else { ", " };
            write!(self.out, "{}{}", if i == 0 { "" } else { separator }, Constant(ty, bits))?;
        }
        self.out.write_char(']')
    }

    fn function(&mut self, function: &Function, body: &Body, outline: Option<&[(usize, Line)]>) -> fmt::Result {
        self.item_start(function.linkage, if function.kernel.is_some() { "kernel" } else { "func" }, function.name())?;
        let mut names = body::Names::new(body);
        let mut taken = FxHashSet::default();
        self.out.push('(');
        for (i, param) in function.params.iter().enumerate() {
            let text = self.module.get_str(param.name);
            let usable = text.filter(|text| is_plain_name(text) && !is_numbered(text) && taken.insert(param.name));
            write!(self.out, "{}{}: {}", if i == 0 { "" } else { ", " }, names.add_argument(usable), param.ty)?;
            if let (Some(text), None) = (text, usable) {
                write!(self.out, " name({})", Quoted(text.as_bytes()))?;
            }
            self.word_if(param.noalias, "noalias");
            if let Some(Layout { size, align }) = param.by_value {
                write!(self.out, " by_value({size}, {align})")?;
            }
            self.word_if(param.read_only, "read_only");
            self.passing(param.passing)?;
            param.role.map_or(Ok(()), |role| self.role(role))?;
        }
        self.out.push(')');
        for (i, ty) in function.results.iter().enumerate() {
            write!(self.out, "{}{ty}", if i == 0 { " -> " } else { ", " })?;
            self.passing(function.result_passing.get(i).copied().unwrap_or_default())?;
            function
                .interface
                .as_ref()
                .and_then(|it| it.outputs.get(i))
                .map_or(Ok(()), |output| self.output(output))?;
        }
        self.attributes(function)?;
        self.origin(function.file, function.line)?;
        if !function.is_declaration() || !body.is_empty() {
            self.out.push_str(" {\n");
            match outline {
                None => body::print(self, function, body, names),
                Some(lines) => body::print_outline(self, function, body, names, lines),
            }?;
            self.out.push('}');
        }
        self.out.write_char('\n')
    }

    fn passing(&mut self, passing: Passing) -> fmt::Result {
        if passing == Passing::Word { Ok(()) } else { write!(self.out, " {passing}") }
    }

    fn attributes(&mut self, function: &Function) -> fmt::Result {
        let Kernel {
            stage,
            workgroup_size,
            max_threads,
            min_workgroups,
            max_registers,
            subgroup_size,
            cluster_size,
            grid_of_clusters,
            max_cluster_size,
        } = function.kernel.unwrap_or_default();
        if stage != Stage::Compute {
            write!(self.out, " stage({})", stage.name())?;
        }
        for (name, size) in [("workgroup_size", workgroup_size), ("cluster_size", cluster_size)] {
            size.map_or(Ok(()), |[x, y, z]| write!(self.out, " {name}({x}, {y}, {z})"))?;
        }
        for (name, bound) in [
            ("max_threads", max_threads),
            ("min_workgroups", min_workgroups),
            ("max_registers", max_registers),
            ("subgroup_size", subgroup_size),
            ("max_cluster_size", max_cluster_size),
        ] {
            bound.map_or(Ok(()), |bound| write!(self.out, " {name}({bound})"))?;
        }
        self.word_if(grid_of_clusters, "grid_of_clusters");
        if function.inline != Inline::Auto {
            write!(self.out, " inline({})", function.inline.name())?;
        }
        if let Some(escapes) = function.await_escapes {
            write!(self.out, " await_escapes({escapes})")?;
        }
        self.dispatch(function.dispatch)?;
        self.word_if(function.extern_weak, "extern_weak");
        self.word_if(function.untyped, "untyped");
        if let Some(key) = function.deferred {
            self.out.push_str(" deferred(");
            self.string(key)?;
            self.out.push(')');
        }
        function.interface.as_ref().map_or(Ok(()), |interface| self.interface(interface))
    }

    fn dispatch(&mut self, dispatch: Option<Dispatch>) -> fmt::Result {
        dispatch.map_or(Ok(()), |dispatch| write!(self.out, " dispatch({})", dispatch.name()))
    }

    /// A slot's or a scope's name.
    fn numbered(&mut self, sigil: char, entity: impl EntityRef) -> fmt::Result {
        write!(self.out, "{sigil}{}", entity.index())
    }
}
