//! Each symbol's name in PTX: its own wherever that is valid.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{Module, Symbol};

/// The words that PTX or `ptxas` keeps for itself and that look like identifiers.
const RESERVED: [&str; 4] = ["A7", "WARP_SZ", "function_name", "inlined_at"];

pub struct Names<'a> {
    module: &'a Module,
    renamed: FxHashMap<Symbol, String>,
}

impl<'a> Names<'a> {
    pub fn new(module: &'a Module) -> Self {
        let symbols = module.functions().keys().map(Symbol::Func).chain(module.globals().keys().map(Symbol::Global));
        let mut renamed = FxHashMap::default();
        let mut taken = FxHashSet::default();
        for symbol in symbols.filter(|&symbol| !is_valid(module.name(symbol))) {
            let mut base: String = module.name(symbol).chars().map(|c| if is_word(c) { c } else { '_' }).collect();
            if !is_valid(&base) {
                base.insert_str(0, "x_");
            }
            // Counting from the number of new names finds a free one at once, however many collide.
            let (mut name, mut number) = (base.clone(), taken.len());
            while module.symbol(&name).is_some() || taken.contains(&name) {
                name = format!("{base}_{number}");
                number += 1;
            }
            taken.insert(name.clone());
            renamed.insert(symbol, name);
        }
        Self { module, renamed }
    }

    pub fn get(&self, symbol: impl Into<Symbol>) -> &str {
        let symbol = symbol.into();
        self.renamed.get(&symbol).map_or_else(|| self.module.name(symbol), String::as_str)
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

/// PTX allows a leading `$` too, but the emitter's own names have that.
fn is_valid(name: &str) -> bool {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || (c == '_' && name.len() > 1));
    starts_well && name.chars().all(is_word) && !RESERVED.contains(&name)
}
