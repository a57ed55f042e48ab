//! An entry point's attributes, parameters and body.

use super::declarations::{Declaration, Declarations, Section};
use super::names::{LocalName, Naming};
use super::print::Printer;
use super::syntax::{Kind, Stmt, Ty, Unary};
use super::text::{Global, Text, Writer};
use super::translate::{Function, Input};
use crate::reflection::KernelInfo;
use crate::shader::emit::Structured;
use rustc_hash::FxHashSet;
use warpline_ir::{Loc, Stage};

/// WebGPU's default limit on the width of a workgroup.
const MAX_ROW: u32 = 256;

/// The text before its name.
pub fn attributes(module: &mut Declarations, kernel: &Structured, info: &KernelInfo, function: &Function) -> Text {
    let sides = Vec::from_iter(info.workgroup_size.iter().zip(&function.workgroup_size).map(|(size, &open)| {
        module.write(|out| _ = if let Some(open) = open { out.global(open) } else { out.number(size.value) })
    }));
    module.write(|out| {
        out.put("@").put(kernel.shader.stage.name());
        if kernel.shader.stage == Stage::Compute {
            workgroup_size(out.put(" @workgroup_size("), info, &sides, kernel.usage.uses_lanes);
            out.put(")");
        }
        out.new_line().put("fn ");
    })
}

/// A kernel that `uses_lanes` takes its positions from its local index, and its workgroup is one row if every device
/// allows a row that long.
fn workgroup_size(out: &mut Writer, info: &KernelInfo, sides: &[Text], uses_lanes: bool) {
    let list = |out: &mut Writer, sides: &[Text], separator| {
        for (axis, side) in sides.iter().enumerate() {
            out.put(if axis == 0 { "" } else { separator }).append(side);
        }
    };
    let is_fixed = info.workgroup_size.iter().all(|size| size.is_fixed());
    let threads = info.workgroup_size.iter().fold(1, |all: u32, size| all.saturating_mul(size.value));
    if !uses_lanes || (is_fixed && threads > MAX_ROW) {
        let last = sides.iter().rposition(|side| side.code != "1").unwrap_or(0);
        list(out, sides.get(..=last).unwrap_or_default(), ", ");
    } else if is_fixed {
        out.number(threads);
    } else {
        for (axis, side) in sides.iter().enumerate() {
            out.put(if axis == 0 { "" } else { ", " }).word("select").put("(").append(side).put(", ");
            if axis == 0 {
                list(out, sides, " * ")
            } else {
                _ = out.put("1u")
            }
            list(out.put(", "), sides, " * ");
            out.put(" <= ").number(MAX_ROW).put(")");
        }
    }
}

/// Names each resource that the code does not use, since an automatic layout has only those that are named.
pub fn mention_unused(Function { tree, stmts, bindings, handles, .. }: &mut Function) {
    let resources = Vec::from_iter(bindings.iter().map(|&(_, variable)| variable).chain(handles.iter().copied()));
    let (mut lists, mut exprs, mut unused) =
        (vec![&*stmts], Vec::new(), FxHashSet::from_iter(resources.iter().copied()));
    for stmt in
        std::iter::from_fn(|| lists.pop().inspect(|list| lists.extend(list.iter().flat_map(Stmt::lists)))).flatten()
    {
        exprs.extend(stmt.exprs().chain(stmt.header().flat_map(Stmt::exprs)));
        while let Some(expr) = exprs.pop() {
            exprs.extend_from_slice(&tree[expr].operands);
            if let Kind::Global(global) = tree[expr].kind {
                unused.remove(&global);
            }
        }
    }
    let mentions = resources.iter().filter(|resource| unused.contains(resource)).map(|&resource| {
        let variable = tree.add(Kind::Global(resource), Ty::VOID, &[]);
        let has_address = !handles.contains(&resource);
        Stmt::Evaluate(if has_address {
            tree.add(Kind::Unary(Unary::AddressOf), Ty::VOID, &[variable])
        } else {
            variable
        })
    });
    stmts.splice(0..0, mentions);
}

/// Adds the function to the module, and returns it with the names within it. It fills `marks` if they are wanted.
pub fn declare(
    module: &mut Declarations,
    name: &str,
    head: Text,
    function: &Function,
    marks: &mut Option<Vec<(usize, Loc)>>,
) -> (Global, Vec<LocalName>) {
    let (tree, mut declared) = (&function.tree, Vec::new());
    let tail = module.write(|out| {
        let mut printer = Printer::new(out.put("("), tree);
        printer.marks = marks.take();
        let is_long = function.parameters.len() > 2;
        for (position, &(ref input, local)) in function.parameters.iter().enumerate() {
            printer.out.put(if position == 0 { "" } else { "," });
            if is_long {
                printer.out.new_line().put("    ")
            } else {
                printer.out.put(if position == 0 { "" } else { " " })
            };
            match input {
                Input::BuiltIn(name) => printer.out.put("@builtin(").put(name).put(") "),
                Input::Varying(attributes) => printer.out.append(attributes),
            };
            printer.declare(local, false);
            printer.out.put(": ").ty(tree.locals[local].ty);
        }
        if is_long {
            printer.out.new_line();
        }
        printer.out.put(if function.result == Text::default() { ")" } else { ") -> " }).append(&function.result);
        printer.block(&function.stmts);
        (declared, *marks) = (printer.declared, printer.marks);
    });
    let declaration = Declaration { section: Section::Functions, name: name.into(), naming: Naming::Kept, head, tail };
    let locals = declared.into_iter().map(|it| LocalName { name: tree.locals[it.local].name.into(), declared: it });
    (module.all.push(declaration.into()), locals.collect())
}
