//! Libraries in their order, and taking from them what a module lacks in time proportional to what is taken.

use super::merge::{Copied, take};
use super::{is_offered, linkage, symbols};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use warpline_ir::{Diagnostics, Linkage, Module, Symbol};

/// A library whose definitions are read only when a module takes them.
pub trait LazyLibrary: Debug + Send + Sync + RefUnwindSafe {
    /// The names that it offers.
    fn names(&self) -> Vec<&str>;

    /// A verified module with the definitions of these names, and all that they refer to.
    fn load(&self, names: &[&str]) -> Result<Module, Diagnostics>;

    /// Hashes all that its definitions depend on.
    fn hash_contents(&self, state: &mut dyn Hasher);
}

impl Hash for dyn LazyLibrary {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash_contents(state);
    }
}

#[derive(Clone, Debug, Hash)]
enum Library {
    Loaded(Arc<Module>),
    Lazy(Arc<dyn LazyLibrary>),
}

/// Modules that give a definition only where it is needed. Earlier ones come first.
#[derive(Clone, Debug, Default)]
pub struct Libraries {
    libraries: Vec<Library>,
    /// For each name, the position of the first that offers it.
    first_offers: FxHashMap<Box<str>, usize>,
}

impl Hash for Libraries {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.libraries.hash(state);
    }
}

impl Libraries {
    /// Adds a verified module after the others.
    pub fn push(&mut self, library: Arc<Module>) {
        let offered = symbols(&library).filter(|&symbol| is_offered(&library, symbol));
        self.note_offers(offered.map(|symbol| library.name(symbol)));
        self.libraries.push(Library::Loaded(library));
    }

    /// Adds a lazy library after the others.
    pub fn push_lazy(&mut self, library: Arc<dyn LazyLibrary>) {
        self.note_offers(library.names());
        self.libraries.push(Library::Lazy(library));
    }

    fn note_offers<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        for name in names {
            self.first_offers.entry(name.into()).or_insert(self.libraries.len());
        }
    }

    /// Whether one of them offers a definition of this name.
    pub fn offers(&self, name: &str) -> bool {
        self.first_offers.contains_key(name)
    }
}

/// Where a definition comes from, in order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Provider {
    Reserve,
    Library(usize),
}

fn first_provider(name: &str, reserve: Option<&Module>, libraries: &Libraries) -> Option<Provider> {
    let is_in_reserve = reserve.is_some_and(|it| it.symbol(name).is_some_and(|symbol| is_offered(it, symbol)));
    is_in_reserve
        .then_some(Provider::Reserve)
        .or_else(|| libraries.first_offers.get(name).copied().map(Provider::Library))
}

/// What one module is yet to take. Its symbols must keep their ids while this lasts.
///
/// A `reserve` is a copy of the module from before some of it was dropped. It comes before every library.
#[derive(Default)]
pub struct Needs {
    wanted: BTreeMap<Provider, Vec<Symbol>>,
    copied: FxHashMap<Provider, Copied>,
}

impl Needs {
    /// Notes those of these declarations that something offers.
    pub fn add(&mut self, module: &Module, declared: &[Symbol], reserve: Option<&Module>, libraries: &Libraries) {
        for &symbol in declared {
            if let Some(provider) = first_provider(module.name(symbol), reserve, libraries) {
                self.wanted.entry(provider).or_default().push(symbol);
            }
        }
    }

    /// Takes all that is wanted from the first provider of which anything is. Returns the declarations that this
    /// brought in; `None` if nothing was wanted.
    pub fn take_next(
        &mut self,
        module: &mut Module,
        reserve: Option<&Module>,
        libraries: &Libraries,
    ) -> Result<Option<Vec<Symbol>>, Diagnostics> {
        let Some((provider, mut wanted)) = self.wanted.pop_first() else { return Ok(None) };
        wanted.retain(|&symbol| linkage(module, symbol) == Linkage::Declaration);
        if wanted.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let loaded;
        let (library, suffix) = match provider {
            Provider::Reserve => (reserve, String::new()),
            Provider::Library(position) => {
                let library = match &libraries.libraries[position] {
                    Library::Loaded(library) => library,
                    Library::Lazy(library) => {
                        loaded = library.load(&Vec::from_iter(wanted.iter().map(|&symbol| module.name(symbol))))?;
                        // Each load is a module of its own, with handles of its own.
                        self.copied.remove(&provider);
                        &loaded
                    }
                };
                (Some(library), format!(".lib{position}"))
            }
        };
        let Some(library) = library else { return Ok(Some(Vec::new())) };
        let is_offered_earlier = |name: &str| first_provider(name, reserve, libraries).is_some_and(|it| it < provider);
        take(module, &wanted, (library, &suffix), &is_offered_earlier, self.copied.entry(provider).or_default())
            .map(Some)
    }
}
