//! Chooses names: the source's where they are allowed and free, or else ones like them.

use super::declarations::Declarations;
use super::keywords::is_identifier;
use super::print::Declared;
use super::syntax::Local;
use super::text::Global;
use crate::shader::names::Names;
use rustc_hash::FxHashSet;
use warpline_ir::{Diagnostic, SecondaryMap};

/// How much a name matters to the host, most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Naming {
    /// The host has no other way to refer to it.
    Required,
    /// The host may know it, but the reflection says if it had to change.
    Kept,
    Free,
}

/// A local's declaration, and what the source called it.
pub struct LocalName {
    pub declared: Declared,
    pub name: String,
}

/// WGSL refuses a name that starts with two underscores, and a number after it would not help.
fn stem(name: &str) -> &str {
    let is_blank = |letter: char| !letter.is_ascii_alphanumeric();
    if name.chars().take(2).all(is_blank) { name.trim_start_matches(is_blank) } else { name }
}

pub fn member_names<'a>(names: impl Iterator<Item = &'a str>, _minify: bool) -> Vec<String> {
    let mut taken = Names::default();
    names.map(|name| taken.claim_if(stem(name), is_identifier)).collect()
}

/// The names at module scope.
pub struct GlobalNames {
    pub names: SecondaryMap<Global, String>,
    /// Those, and the predeclared ones that the code uses.
    taken: FxHashSet<String>,
}

impl GlobalNames {
    pub fn new(module: &Declarations) -> Result<Self, Diagnostic> {
        let mut this =
            Self { names: SecondaryMap::new(), taken: module.words.iter().map(|&word| word.into()).collect() };
        let mut order = Vec::from_iter(module.all.iter());
        order.sort_by_key(|(_, declaration)| declaration.naming);
        // No name that is made up may take one from a declaration that could have kept it.
        for &(global, declaration) in &order {
            let name = &declaration.name;
            if is_identifier(name) && this.taken.insert(name.clone()) {
                this.names[global].clone_from(name);
            } else if declaration.naming == Naming::Required {
                let error = Diagnostic::error(format!("the override `{name}` cannot keep its name in WGSL"));
                return Err(error.help("rename it, or give it an `@id`"));
            }
        }
        let mut made = Names::default();
        for &(global, declaration) in &order {
            if this.names[global].is_empty() {
                this.names[global] = made.claim_if(stem(&declaration.name), |name| this.is_free(name));
                this.taken.insert(this.names[global].clone());
            }
        }
        Ok(this)
    }

    fn is_free(&self, name: &str) -> bool {
        !self.taken.contains(name) && is_identifier(name)
    }

    /// The names in one function, which shadow nothing.
    pub fn locals(&self, locals: &[LocalName]) -> SecondaryMap<Local, String> {
        let (mut names, mut taken) = (SecondaryMap::<Local, String>::new(), Names::default());
        for LocalName { declared, name } in locals.iter().filter(|local| !local.name.is_empty()) {
            names[declared.local] = taken.claim_if(stem(name), |name| self.is_free(name));
        }
        let mut counts = [0u32; 3];
        for LocalName { declared, .. } in locals.iter().filter(|local| local.name.is_empty()) {
            let kind = usize::from(declared.is_mutable) + usize::from(declared.is_counter);
            let name = &mut names[declared.local];
            while name.is_empty() || self.taken.contains(name) || taken.contains(name) {
                counts[kind] += 1;
                *name = format!("{}{}", ['t', 'v', 'i'][kind], counts[kind]);
            }
        }
        names
    }
}
