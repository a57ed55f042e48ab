//! What a caller asks of a shader.

use warpline_ir::{Builder, Global, Init, Intrinsic, Linkage, Module, Op, Space, Type, Value};

/// What to take from a shader.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The entry points to import; all of them if this is empty.
    pub entry_points: &'a [String],
    /// Whether to leave out the entry points, and make the functions visible.
    pub as_library: bool,
    /// Overrides that are fixed now, by name.
    pub overrides: Vec<(&'a str, f64)>,
    /// Whether the code tells the interpreter of each index that it clamps.
    pub check_indexes: bool,
    /// Whether WGSL input keeps all the latitude of its language, since the output is WGSL too. What that then defines by
    /// itself is not spelt out.
    pub stays_wgsl: bool,
}

impl Options<'_> {
    /// An index, or `last` if it is out of bounds.
    pub(crate) fn clamp_index(&self, b: &mut Builder, index: Value, last: Value) -> Value {
        if self.check_indexes
            && let Some(check) = Intrinsic::named("check_index")
        {
            let words = [index, last].map(|it| {
                let saturated = if b.ty(it) == Type::I64 { b.binary(Op::UMin, it, i64::from(u32::MAX)) } else { it };
                b.resize_unsigned(Type::I32, saturated)
            });
            b.intrinsic(check, &words);
        }
        b.binary(Op::UMin, index, last)
    }

    /// The positions of the entry points to import, among those with these names.
    pub(crate) fn choose(&self, names: &[&str]) -> Vec<usize> {
        let is_named = |name: &str| self.entry_points.iter().any(|wanted| wanted == name);
        // With no name that is here, all are taken, so that the error for an unknown kernel can list them.
        let takes_all = !names.iter().any(|name| is_named(name));
        (0..names.len()).filter(|&at| !self.as_library && (takes_all || is_named(names[at]))).collect()
    }

    /// The number that an override is fixed at, if it is. The override then also becomes a constant of its name in
    /// `module`, since the pass that specialises refuses a name that is neither a symbol nor a parameter.
    pub(crate) fn fix(&self, name: &str, module: &mut Module) -> Option<f64> {
        let &(_, number) = self.overrides.iter().rfind(|given| given.0 == name)?;
        if module.symbol(name).is_none() {
            let mut constant = Global::new(module.intern(name), Linkage::Internal, Space::Global, 8, 8);
            (constant.init, constant.read_only) = (Init::Zero, true);
            module.add_global(constant);
        }
        Some(number)
    }
}
