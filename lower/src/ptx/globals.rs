//! Global variables and their initialisers.

use super::Context;
use super::text::{Arg, SHORT_BASE, Text, space_suffix};
use warpline_ir::analysis::CallGraph;
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Diagnostic, Diagnostics, FuncId, Global, GlobalId, Init, Linkage, Reloc, Space, Symbol, Type};

/// The size of the constant bank that holds a module's `.const` variables.
const CONSTANT_BYTES: u64 = 64 << 10;

pub fn linkage_prefix(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Internal => "",
        Linkage::Weak | Linkage::LinkOnce => ".weak ",
        Linkage::Declaration => ".extern ",
        _ => ".visible ",
    }
}

/// Writes every global after those whose addresses it holds, and returns the errors.
pub fn write(context: &Context, text: &mut Text, scratch: &Bump) -> Diagnostics {
    let module = context.module;
    if module.globals().is_empty() {
        return Diagnostics::default();
    }
    // The call graph's search serves any graph; here its nodes stand for globals.
    let node = |global: GlobalId| FuncId::from_u32(global.as_u32());
    let mut references = List::new_in(scratch);
    for (id, global) in module.globals() {
        references.extend(global.relocs.iter().filter_map(|reloc| match reloc.target {
            Symbol::Global(target) => Some((node(id), node(target))),
            Symbol::Func(_) => None,
        }));
    }
    let graph = CallGraph::from_calls(module.globals().len(), &references, scratch);
    let dynamic_align = module.globals().values().filter(|g| g.is_dynamic_shared()).map(|g| g.align).max();
    for nodes in graph.components() {
        let members = nodes.iter().map(|node| GlobalId::from_u32(node.as_u32()));
        let is_cycle = graph.is_recursive(nodes[0]);
        for id in members.clone().filter(|_| is_cycle) {
            declare(context, text, id, Linkage::Declaration).str(";\n");
        }
        for id in members {
            if let Some(align) = dynamic_align.filter(|_| module[id].is_dynamic_shared()) {
                text.str(".extern .shared .align ").number(align).str(" .b8 ").str(context.names.get(id)).str("[];\n");
                continue;
            }
            // Only a visible variable can be declared ahead of its definition.
            let must_show = is_cycle && module[id].linkage == Linkage::Internal;
            declare(context, text, id, if must_show { Linkage::Weak } else { module[id].linkage });
            initialize(context, text, &module[id]);
            text.str(";\n");
        }
    }
    check(context)
}

/// Whether it is written as 64-bit words, where an address is one element rather than eight.
fn is_words(global: &Global) -> bool {
    !global.relocs.is_empty() && global.size.is_multiple_of(8) && global.relocs.iter().all(|r| r.offset % 8 == 0)
}

fn declare<'t>(context: &Context, text: &'t mut Text, id: GlobalId, linkage: Linkage) -> &'t mut Text {
    let (global, name) = (&context.module[id], context.names.get(id));
    text.str(linkage_prefix(linkage)).str(space_suffix(global.space)).str(" ");
    if is_words(global) {
        text.str(".align ")
            .number(global.align.max(8))
            .str(" .u64 ")
            .str(name)
            .str("[")
            .number(global.size / 8)
            .str("]")
    } else if global.relocs.is_empty() {
        text.byte_array(Arg::Name(name), global.size, global.align)
    } else {
        text.str(".align ").number(global.align).str(" .u8 ").str(name).str("[").number(global.size).str("]")
    }
}

/// PTX fills with zeros what an initialiser leaves out.
fn initialize(context: &Context, text: &mut Text, global: &Global) {
    let bytes = if let Init::Bytes(data) = global.init { &context.module[data] } else { &[][..] };
    let data_end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let end = data_end.max(global.relocs.last().map_or(0, |reloc| reloc.offset as usize + 8));
    if end == 0 || global.space == Space::Shared {
        return;
    }
    let width = if is_words(global) { 8 } else { 1 };
    let mut relocs = global.relocs.iter().peekable();
    text.str(" = {");
    for at in (0..end).step_by(width) {
        relocs.next_if(|reloc| reloc.offset as usize + 8 <= at);
        text.comma(at);
        match relocs.peek().filter(|reloc| reloc.offset as usize <= at) {
            Some(reloc) if width == 8 => address(context, text, reloc),
            Some(reloc) => {
                text.str("0xFF").str(&"00000000000000"[..2 * (at - reloc.offset as usize)]).str("(");
                address(context, text, reloc);
                text.str(")");
            }
            None => {
                let element = (at..at + width).rev().map(|i| bytes.get(i).copied().unwrap_or(0));
                text.number(element.fold(0u64, |word, byte| word << 8 | u64::from(byte)));
            }
        }
    }
    text.str("}");
}

fn address(context: &Context, text: &mut Text, reloc: &Reloc) {
    let name = context.names.get(reloc.target);
    match reloc.target {
        Symbol::Global(_) if reloc.space == Space::Generic => text.str("generic(").str(name).str(")"),
        _ => text.str(name),
    };
    text.offset(reloc.addend.wrapping_add(if Type::ptr(reloc.space).is_short_ptr() { SHORT_BASE } else { 0 }));
}

fn check(context: &Context) -> Diagnostics {
    let module = context.module;
    let mut errors = Diagnostics::default();
    let mut constant_bytes = 0u64;
    for (id, global) in module.globals() {
        let name = module.name(id);
        let mut report = |cause, help| errors.push(Diagnostic::error(cause).at(module.symbol_place(id)).help(help));
        let varies = |reloc: &&Reloc| matches!(reloc.target, Symbol::Global(to) if matches!(module[to].space, Space::Shared | Space::Private));
        if let Some(reloc) = global.relocs.iter().find(varies) {
            let target = module.name(reloc.target);
            let cause = format!("`{name}` starts with the address of `{target}`, which exists only during a launch");
            report(cause, "store that address from the kernel instead");
        }
        if global.space == Space::Private {
            let cause = format!("`{name}` is a private global, which PTX lacks");
            report(cause, "convert the module's kernels first, as `Compiler` does; that moves it to a stack slot");
        }
        let has_data = matches!(global.init, Init::Bytes(_)) || !global.relocs.is_empty();
        if global.space == Space::Shared && has_data {
            report(format!("`{name}` is in shared memory, which has no initial contents"), "fill it in the kernel");
        }
        if global.space == Space::Constant && constant_bytes <= CONSTANT_BYTES {
            constant_bytes = constant_bytes.next_multiple_of(global.align.into()).saturating_add(global.size);
            if constant_bytes > CONSTANT_BYTES {
                let cause = format!("with `{name}`, constant memory has {constant_bytes} bytes; {CONSTANT_BYTES} fit");
                report(cause, "put large tables in global memory");
            }
        }
    }
    errors
}
