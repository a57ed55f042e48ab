//! What happens when two visible symbols have one name.

use super::linkage;
use warpline_ir::{Diagnostic, Function, Global, Kernel, Linkage, Module, Symbol, Type};

/// A symbol and the module that it is in.
pub(super) type Side<'a> = (&'a Module, Symbol);

/// Which of two namesakes gives the definition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Winner {
    Old,
    New,
}

fn strength(linkage: Linkage) -> u8 {
    match linkage {
        Linkage::Declaration => 0,
        Linkage::LinkOnce => 1,
        Linkage::Weak => 2,
        _ => 3,
    }
}

/// Checks that the two can be one symbol, and chooses. A library's definition only ever replaces a declaration.
pub(super) fn choose(old: Side, new: Side, from_library: bool) -> Result<Winner, Box<Diagnostic>> {
    let (old_linkage, new_linkage) = (linkage(old.0, old.1), linkage(new.0, new.1));
    if !from_library && old_linkage == Linkage::External && new_linkage == Linkage::External {
        let help = "remove or rename one, give it weak or internal linkage, or link one file as a library";
        return Err(clash("is defined twice", old, "the first definition is here".into(), new, help));
    }
    let may_replace = !from_library || old_linkage == Linkage::Declaration;
    let winner = if may_replace && strength(new_linkage) > strength(old_linkage) { Winner::New } else { Winner::Old };
    let agree = match (old.1, new.1) {
        (Symbol::Func(a), Symbol::Func(b)) => {
            check_functions(old, &old.0[a], new, &new.0[b])?;
            old.0[a].same_signature(&new.0[b]) && by_value_agrees(&old.0[a], &new.0[b])
        }
        (Symbol::Global(a), Symbol::Global(b)) if winner == Winner::Old => stands_for(&old.0[a], &new.0[b]),
        (Symbol::Global(a), Symbol::Global(b)) => stands_for(&new.0[b], &old.0[a]),
        _ => false,
    };
    if !agree {
        let (problem, note) = (format!("is {} here", describe(new)), format!("but here it is {}", describe(old)));
        return Err(clash(&problem, old, note, new, "make the two agree, or rename one"));
    }
    Ok(winner)
}

fn check_functions(old: Side, a: &Function, new: Side, b: &Function) -> Result<(), Box<Diagnostic>> {
    if let (Some(first), Some(second)) = (a.deferred, b.deferred)
        && old.0[first] != new.0[second]
    {
        let problem = format!("stands for the deferred job `{}` here", &new.0[second]);
        let note = format!("but here it stands for `{}`", &old.0[first]);
        return Err(clash(&problem, old, note, new, "give each job's function its own name"));
    }
    if let (Some(first), Some(second)) = (a.kernel, b.kernel)
        && (a.is_declaration() || b.is_declaration())
        && merge_kernels(first, second) != merge_kernels(second, first)
    {
        let help = "state the same workgroup size and bounds in both, or in only one";
        return Err(clash("has conflicting kernel metadata", old, "it is also described here".into(), new, help));
    }
    Ok(())
}

fn by_value_agrees(a: &Function, b: &Function) -> bool {
    let both_kernels = a.kernel.is_some() && b.kernel.is_some();
    !both_kernels || a.params.iter().zip(&b.params).all(|(a, b)| a.by_value == b.by_value)
}

/// Whether code that was written for `loser` can use `winner`. A declaration need not know the whole size.
fn stands_for(winner: &Global, loser: &Global) -> bool {
    winner.space == loser.space && (winner.size >= loser.size || winner.linkage == Linkage::Declaration)
}

/// `first`, with what it leaves open taken from `second`.
pub(super) fn merge_kernels(mut first: Kernel, second: Kernel) -> Kernel {
    first.workgroup_size = first.workgroup_size.or(second.workgroup_size);
    first.max_threads = first.max_threads.or(second.max_threads);
    first.min_workgroups = first.min_workgroups.or(second.min_workgroups);
    first.max_registers = first.max_registers.or(second.max_registers);
    first.subgroup_size = first.subgroup_size.or(second.subgroup_size);
    first.cluster_size = first.cluster_size.or(second.cluster_size);
    first.grid_of_clusters |= second.grid_of_clusters;
    first.max_cluster_size = first.max_cluster_size.or(second.max_cluster_size);
    first
}

fn describe((module, symbol): Side) -> String {
    match symbol {
        Symbol::Func(func) => {
            let params = module[func].params.iter().map(|param| match param.by_value {
                Some(layout) => format!("{} bytes", layout.size),
                None => param.ty.to_string(),
            });
            let results = module[func].results.iter().map(Type::to_string);
            let (params, results) = (params.collect::<Vec<_>>().join(", "), results.collect::<Vec<_>>().join(", "));
            format!("a function ({params}){}{results}", if results.is_empty() { "" } else { " -> " })
        }
        Symbol::Global(global) => format!("{} bytes of {} memory", module[global].size, module[global].space.name()),
    }
}

fn clash(problem: &str, old: Side, note: String, new: Side, help: &str) -> Box<Diagnostic> {
    let error = Diagnostic::error(format!("`{}` {problem}", new.0.name(new.1))).at(new.0.symbol_place(new.1));
    Box::new(error.note(note, old.0.symbol_place(old.1)).help(help))
}

/// All modules that have a kernel state must agree on its layout.
pub(super) fn merge_kernel_state(into: &mut Module, from: &Module) -> Option<Diagnostic> {
    let new = from.kernel_state?;
    let old = *into.kernel_state.get_or_insert(new);
    (old != new).then(|| {
        let message = format!(
            "the kernel state is {} bytes aligned to {} in one module, but {} bytes aligned to {} in another",
            old.size, old.align, new.size, new.align
        );
        Diagnostic::error(message).help("give every module the same kernel state")
    })
}
