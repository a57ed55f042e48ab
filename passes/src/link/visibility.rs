//! Choosing which symbols stay visible.

use super::{linkage, symbols};
use warpline_ir::scratch::sort_by_number;
use warpline_ir::{Diagnostic, Diagnostics, FuncId, Linkage, Module, Stage, Symbol};

/// Gives linkage `to`, link-once or internal, to each visible definition but kernels for which `hidden` is true.
pub fn hide(module: &mut Module, to: Linkage, hidden: impl Fn(&Module, Symbol) -> bool) {
    for symbol in symbols(module) {
        if !matches!(linkage(module, symbol), Linkage::Declaration | Linkage::Internal) && hidden(module, symbol) {
            match symbol {
                Symbol::Func(func) if module[func].kernel.is_some() => {}
                Symbol::Func(func) => module[func].linkage = to,
                Symbol::Global(global) => module[global].linkage = to,
            }
        }
    }
}

/// Makes every kernel but those named an internal function, which goes if nothing uses it. No names choose all;
/// or with `prefers_compute`, the compute stages if there are any.
pub fn select_kernels(module: &mut Module, names: &[String], prefers_compute: bool) -> Result<(), Diagnostics> {
    let kernels: Vec<_> = module.kernels().collect();
    let is_compute = |func: &FuncId| module[*func].kernel.is_some_and(|kernel| kernel.stage == Stage::Compute);
    let mut chosen = Vec::from_iter(kernels.iter().copied().filter(|it| names.is_empty() && is_compute(it)));
    if names.is_empty() && (chosen.is_empty() || !prefers_compute) {
        return Ok(());
    }
    let mut errors = Diagnostics::default();
    for name in names {
        match module.function_named(name).filter(|func| kernels.binary_search(func).is_ok()) {
            Some(func) => chosen.push(func),
            None => errors.push(Diagnostic::error(format!("there is no kernel `{name}`")).help(list_kernels(module))),
        }
    }
    sort_by_number(&mut chosen, |func| func.as_u32());
    for func in kernels.into_iter().filter(|func| chosen.binary_search(func).is_err()) {
        let function = &mut module[func];
        (function.kernel, function.interface, function.linkage) = (None, None, Linkage::Internal);
        function.params.iter_mut().for_each(|param| (param.by_value, param.role) = (None, None));
    }
    errors.into_result()
}

fn list_kernels(module: &Module) -> String {
    const MAX_LISTED: usize = 20;
    let names: Vec<_> = module.kernels().take(MAX_LISTED).map(|func| format!("`{}`", module.name(func))).collect();
    match module.kernels().count() {
        0 => "the inputs define no kernel".into(),
        1..=MAX_LISTED => format!("choose from {}", names.join(", ")),
        count => format!("choose from {} and {} more", names.join(", "), count - MAX_LISTED),
    }
}
