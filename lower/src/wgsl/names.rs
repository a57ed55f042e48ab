//! Chooses names: the source's where they are allowed and free, or else ones like them.

use super::declarations::{Declaration, Declarations};
use super::keywords::is_identifier;
use super::print::Declared;
use super::short_names;
use super::syntax::Local;
use super::text::{Global, Symbol, Text};
use crate::shader::names::Names;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::rc::Rc;
use warpline_ir::{Diagnostic, SecondaryMap};

/// How many names at module scope have one letter in minified code.
const MAX_GLOBAL_LETTERS: usize = 12;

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

pub fn member_names<'a>(names: impl Iterator<Item = &'a str>, minify: bool) -> Vec<String> {
    if minify {
        return short_names::all().take(names.count()).collect();
    }
    let mut taken = Names::default();
    names.map(|name| taken.claim_if(stem(name), is_identifier)).collect()
}

/// The names at module scope.
pub struct GlobalNames {
    pub names: SecondaryMap<Global, String>,
    /// Those, and the predeclared ones that the code uses.
    taken: FxHashSet<String>,
    minify: bool,
}

impl GlobalNames {
    pub fn new(module: &Declarations) -> Result<Self, Diagnostic> {
        let mut this = Self {
            names: SecondaryMap::new(),
            minify: module.minify,
            taken: module.words.iter().map(|&word| word.into()).collect(),
        };
        let mut order = Vec::from_iter(module.all.iter());
        order.sort_by_key(|(_, declaration)| declaration.naming);
        // No name that is made up may take one from a declaration that could have kept it.
        let wants_own_name =
            |(_, declaration): &&(_, &Rc<Declaration>)| !module.minify || declaration.naming != Naming::Free;
        for &(global, declaration) in order.iter().filter(wants_own_name) {
            let name = &declaration.name;
            if is_identifier(name) && this.taken.insert(name.clone()) {
                this.names[global].clone_from(name);
            } else if declaration.naming == Naming::Required {
                let error = Diagnostic::error(format!("the override `{name}` cannot keep its name in WGSL"));
                return Err(error.help("rename it, or give it an `@id`"));
            }
        }
        if module.minify {
            this.shorten(module);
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

    fn shorten(&mut self, module: &Declarations) {
        let mut counts = SecondaryMap::<Global, u32>::new();
        for &(_, symbol) in module.all.values().flat_map(|declaration| &declaration.tail.holes) {
            if let Symbol::Global(global) = symbol {
                counts[global] += 1;
            }
        }
        let mut order = Vec::from_iter(module.all.keys().filter(|&global| self.names[global].is_empty()));
        order.sort_by_key(|&global| Reverse(counts[global]));
        // The other letters are left to the locals.
        let mut names =
            short_names::all().take(MAX_GLOBAL_LETTERS).chain(short_names::all().skip(short_names::INITIALS));
        for global in order {
            self.names[global] = names.find(|name| self.taken.insert(name.clone())).unwrap_or_default();
        }
    }

    fn is_free(&self, name: &str) -> bool {
        !self.taken.contains(name) && is_identifier(name)
    }

    /// The names in one function, which shadow nothing.
    pub fn locals(&self, locals: &[LocalName], code: &Text) -> SecondaryMap<Local, String> {
        if self.minify {
            return short_names::for_locals(locals, code, |name| !self.taken.contains(name));
        }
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
