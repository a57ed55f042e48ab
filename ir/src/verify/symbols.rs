//! The rules for globals and for functions' headers.

use super::{Checked, interface, require};
use crate::rewrite::*;
use crate::{
    Diagnostic, Diagnostics, Function, Global, Init, Kernel, Linkage, Module, Param, Passing, Reloc, Space, Str,
    Symbol, Type,
};

/// The largest global. Sizes and offsets can then be added up without overflow.
const MAX_GLOBAL_BYTES: u64 = 1 << 40;
/// The largest struct that a host passes by value. No API takes more, and a shader copies it word by word.
const MAX_PASSED_BYTES: u32 = 64 << 10;

pub fn check(module: &Module, errors: &mut Diagnostics) {
    if let Some(state) = module.kernel_state.filter(|state| state.size > MAX_PASSED_BYTES) {
        errors.push(Diagnostic::error(format!("the kernel state has {} bytes, and at most 64 KiB fit", state.size)));
    }
    if let Some(state) = module.kernel_state.filter(|state| !state.align.is_power_of_two()) {
        errors.push(Diagnostic::error(format!("the kernel state's alignment is {}, no power of two", state.align)));
    }
    let mut report = |symbol: Symbol, name: Str, checked: Checked| {
        if let Err(problem) = checked {
            let message = format!("`{}` {problem}", module.get_str(name).unwrap_or("?"));
            errors.push(Diagnostic::error(message).at(module.symbol_place(symbol)));
        }
    };
    let mut room = Global::MAX_CONTENTS;
    for (id, global) in module.globals() {
        let mut report = |checked| report(id.into(), global.name(), checked);
        report(name(module, id.into(), global.name()));
        report(placement(global));
        report(contents(module, global));
        let mut end = 0;
        for reloc in &global.relocs {
            report(relocation(module, global, reloc, end));
            end = reloc.offset.saturating_add(Type::PTR.bytes().into());
        }
        report(take_room(module, global, end, &mut room));
    }
    for (id, function) in module.functions() {
        let mut report = |checked| report(id.into(), function.name(), checked);
        report(name(module, id.into(), function.name()));
        report(header(module, function));
        function.params.iter().for_each(|param| report(parameter(function, param)));
        report(interface::check(function));
        function.kernel.iter().for_each(|bounds| report(kernel(bounds)));
    }
}

fn name(module: &Module, symbol: Symbol, name: Str) -> Checked {
    require!(module.get_str(name).is_some(), "has a name that belongs to another module");
    require!(!module[name].is_empty(), "has an empty name");
    require!(module.symbol_of(name) == Some(symbol), "is defined twice");
    Ok(())
}

fn placement(global: &Global) -> Checked {
    require!(
        matches!(global.space, Space::Global | Space::Shared | Space::Constant | Space::Private),
        "must be in the global, shared, constant or private space"
    );
    require!(global.size <= MAX_GLOBAL_BYTES, "takes {} bytes, and a global can have 1 TiB", global.size);
    require!(global.align.is_power_of_two(), "has the alignment {}, which is no power of two", global.align);
    require!(
        !global.externally_initialized || matches!(global.space, Space::Global | Space::Constant),
        "is in {} memory, which the host cannot initialise",
        global.space.name()
    );
    Ok(())
}

fn contents(module: &Module, global: &Global) -> Checked {
    let has_contents = global.init != Init::Undefined || !global.relocs.is_empty();
    require!(!has_contents || global.linkage != Linkage::Declaration, "is only declared, so it cannot have contents");
    let is_blank = !matches!(global.init, Init::Bytes(_)) && global.relocs.is_empty();
    require!(is_blank || global.space != Space::Shared, "is in shared memory, which can only start as zero");
    if let Init::Bytes(data) = global.init {
        let bytes = module.get_data(data).ok_or("has contents that belong to another module")?.len();
        require!(bytes as u64 <= global.size, "has {bytes} bytes of contents, but its size is {}", global.size);
    }
    Ok(())
}

/// Takes the bytes that a back end must write out from the module's `room`. Its addresses end at `addresses_end`.
fn take_room(module: &Module, global: &Global, addresses_end: u64, room: &mut u64) -> Checked {
    let data = if let Init::Bytes(data) = global.init { module.get_data(data) } else { None };
    let bytes = addresses_end.min(global.size).max(data.map_or(0, |data| data.len() as u64));
    let max = Global::MAX_CONTENTS >> 20;
    require!(bytes <= *room, "takes the module's initial contents past {max} MiB; pass large data in a buffer");
    *room -= bytes;
    Ok(())
}

/// `free_from` is where the address before this one ends.
fn relocation(module: &Module, global: &Global, reloc: &Reloc, free_from: u64) -> Checked {
    let offset = reloc.offset;
    let room = global.size.saturating_sub(offset);
    require!(room >= Type::PTR.bytes().into(), "has no room for the address at offset {offset}");
    require!(offset >= free_from, "has an address at offset {offset} that is out of order, or overlaps another");
    let own_space = match reloc.target {
        Symbol::Func(func) => module.functions().get(func).map(|_| Space::Generic),
        Symbol::Global(global) => module.globals().get(global).map(|target| target.space),
    };
    let own_space = own_space.ok_or("holds the address of a symbol of another module")?;
    require!(
        reloc.space == Space::Generic || reloc.space == own_space,
        "has a {} at offset {offset}, but its target is not in that space",
        Type::ptr(reloc.space)
    );
    Ok(())
}

fn header(module: &Module, function: &Function) -> Checked {
    require!(!function.results.contains(&Type::VOID), "has a result of type void; leave it out");
    require!(!function.results.iter().any(|ty| ty.is_handle()), "returns a texture or a sampler");
    require!(!function.is_declaration() || function.body.is_empty(), "is only declared, but has a body");
    let stated = &function.result_passing;
    require!(stated.is_empty() || stated.len() == function.results.len(), "says how only some results are passed");
    for (&ty, &how) in function.results.iter().zip(stated) {
        passing(ty, how)?;
        let fits = match (stated[0], how) {
            (Passing::Field { of: first, .. }, Passing::Field { of, .. }) => first == of,
            (Passing::Word | Passing::Signed, Passing::Word | Passing::Signed) => true,
            _ => false,
        };
        require!(fits, "has results that are neither all words nor all fields of one struct");
    }
    if let Some(key) = function.deferred {
        require!(function.is_declaration(), "is deferred, so it must be a declaration");
        require!(module.get_str(key).is_some(), "has a job key that belongs to another module");
    }
    let is_known = |text: Str| text == Str::NONE || module.get_str(text).is_some();
    require!(
        is_known(function.file) && function.params.iter().all(|param| is_known(param.name)),
        "has a file's or a parameter's name that belongs to another module"
    );
    Ok(())
}

pub(super) fn passing(ty: Type, passing: Passing) -> Checked {
    let whole = match passing {
        Passing::Word => return Ok(()),
        Passing::Signed => {
            require!(ty.is_int(), "passes a {ty} as `signed`, which is for integers");
            return Ok(());
        }
        Passing::Field { offset, of } => {
            let is_inside = offset.checked_add(ty.bytes()).is_some_and(|end| end <= of.size);
            require!(is_inside && !ty.is_vector(), "has a `field` that is no scalar in its struct");
            of
        }
        Passing::Pointee(layout) => {
            require!(ty == Type::PTR, "has a `pointee` parameter of type {ty}, not ptr");
            layout
        }
    };
    require!(whole.size <= MAX_PASSED_BYTES, "passes a struct of {} bytes, and at most 64 KiB fit", whole.size);
    require!(whole.align.is_power_of_two(), "passes a struct whose alignment is no power of two");
    Ok(())
}

fn parameter(function: &Function, param: &Param) -> Checked {
    passing(param.ty, param.passing)?;
    require!(!param.read_only || param.by_value.is_some(), "has a `read_only` parameter that is not `by_value`");
    require!(param.ty != Type::VOID, "has a parameter of type void");
    require!(!param.noalias || param.ty.is_ptr(), "has a `noalias` parameter of type {}, not a pointer", param.ty);
    if let Some(layout) = param.by_value {
        require!(function.kernel.is_some(), "has a `by_value` parameter, which only kernels can have");
        require!(param.ty == Type::PTR, "has a `by_value` parameter of type {}, not ptr", param.ty);
        require!(layout.size <= MAX_PASSED_BYTES, "takes {} bytes by value, and at most 64 KiB fit", layout.size);
        require!(layout.align.is_power_of_two(), "has a parameter whose alignment is no power of two");
    }
    require!(
        function.kernel.is_none() || param.role.is_some() || param.ty.space() != Some(Space::Private),
        "is a kernel, and the host cannot pass it a {}",
        param.ty
    );
    Ok(())
}

fn kernel(kernel: &Kernel) -> Checked {
    let threads = kernel.workgroup_size.map(|size| size.iter().map(|&side| u128::from(side)).product::<u128>());
    require!(threads != Some(0) && kernel.max_threads != Some(0), "has a workgroup of no threads");
    if let (Some(threads), Some(max)) = (threads, kernel.max_threads) {
        require!(threads <= max.into(), "has a workgroup of {threads} threads, but allows at most {max}");
    }
    require!(kernel.max_registers != Some(0), "has `max_registers(0)`; leave it out for no bound");
    let is_empty = kernel.cluster_size.is_some_and(|size| size.contains(&0)) || kernel.max_cluster_size == Some(0);
    require!(!is_empty, "has a cluster of no workgroups");
    let has_sizes = kernel.workgroup_size.is_some() && kernel.cluster_size.is_some();
    require!(
        has_sizes || !kernel.grid_of_clusters,
        "has a grid of clusters, but does not fix their size and a workgroup's"
    );
    require!(kernel.min_workgroups != Some(0), "has `min_workgroups(0)`; leave it out for no bound");
    require!(kernel.subgroup_size.is_none_or(u32::is_power_of_two), "has a subgroup size that is no power of two");
    Ok(())
}
