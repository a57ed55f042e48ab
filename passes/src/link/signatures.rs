//! Code that is linked later knows nothing of the hidden parameters that Warpline adds to functions.

use warpline_ir::{Diagnostic, Diagnostics, Linkage, Module};

/// The name of each visible device function, and how many parameters it has.
pub struct VisibleSignatures(Vec<(String, usize)>);

impl VisibleSignatures {
    /// Notes them as they are now.
    pub fn of(module: &Module) -> Self {
        let visible = module.functions().values().filter(|it| it.kernel.is_none() && it.linkage != Linkage::Internal);
        Self(visible.map(|function| (module[function.name()].into(), function.params.len())).collect())
    }

    /// Reports each function that has since gained a parameter.
    pub fn check_unchanged(&self, module: &Module) -> Result<(), Diagnostics> {
        let errors = self.0.iter().filter_map(|(name, count)| {
            let func = module.function_named(name)?;
            let hidden = module[func].params.get(*count).filter(|_| module[func].linkage != Linkage::Internal)?;
            let what = module.get_str(hidden.name).unwrap_or_default();
            let cause = format!("`{name}` needs the hidden parameter `{what}`, which other modules would not pass");
            let help = "make it internal, or link its callers with it before compiling";
            Some(Diagnostic::error(cause).at(module.symbol_place(func)).help(help))
        });
        Diagnostics::from_iter(errors).into_result()
    }
}
