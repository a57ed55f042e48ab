//! Names in the code. Even SPIR-V gets plain ones, since drivers and tools pass them on to other languages.

use rustc_hash::{FxHashMap, FxHashSet};

/// Longer names, as C++ templates give, are cut.
const LONGEST: usize = 1000;

/// `hint` if it is a plain identifier, else one like it.
pub fn identifier(hint: &str) -> String {
    let mut name: String =
        hint.chars().take(LONGEST).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        name.insert(0, 'n');
    }
    name
}

/// The names that one module has used.
#[derive(Default)]
pub struct Names {
    taken: FxHashSet<String>,
    /// How many namesakes each stem has had.
    repeats: FxHashMap<String, u32>,
}

impl Names {
    /// `hint` if it is free and a plain identifier, else a name like it.
    #[cfg(feature = "spirv")]
    pub fn claim(&mut self, hint: &str) -> String {
        self.claim_if(hint, |_| true)
    }

    #[cfg(feature = "wgsl")]
    pub fn contains(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// The same, among the names that `is_allowed`.
    pub fn claim_if(&mut self, hint: &str, is_allowed: impl Fn(&str) -> bool) -> String {
        let stem = identifier(hint);
        let mut name = stem.clone();
        while !is_allowed(&name) || !self.taken.insert(name.clone()) {
            let repeats = self.repeats.entry(stem.clone()).or_default();
            *repeats += 1;
            name = format!("{stem}_{repeats}");
        }
        name
    }
}
