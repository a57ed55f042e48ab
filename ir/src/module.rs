//! A module: functions, globals, their names, and the arena that holds variable-length data.

use crate::arena::Arena;
use crate::{Body, Data, Diagnostic, FuncId, Function, Global, GlobalId, Layout, Loc, Place, Str};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use std::ops::{Index, IndexMut};

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// A function.
    Func(FuncId),
    /// A global.
    Global(GlobalId),
}

impl From<FuncId> for Symbol {
    fn from(func: FuncId) -> Self {
        Self::Func(func)
    }
}

impl From<GlobalId> for Symbol {
    fn from(global: GlobalId) -> Self {
        Self::Global(global)
    }
}

/// A unit of linking. It is `Send` and `Sync`, and indexed by [`FuncId`], [`GlobalId`], [`Str`] and [`Data`].
#[derive(Clone, Default)]
pub struct Module {
    arena: Arena,
    functions: PrimaryMap<FuncId, Function>,
    globals: PrimaryMap<GlobalId, Global>,
    symbols: SecondaryMap<Str, Option<Symbol>>,
    /// The front end's hidden struct, which the host passes to each kernel that reaches a `kernel_state`.
    pub kernel_state: Option<Layout>,
    /// Whether `__nvvm_reflect` tells libraries to flush subnormals to zero, in any program that has this module.
    pub reflect_ftz: bool,
}

/// A call chain longer than this is cut in the middle.
const MAX_CHAIN_NOTES: usize = 32;

impl Module {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// The handle of `text`, which is stored if it is new.
    pub fn intern(&mut self, text: &str) -> Str {
        self.arena.intern(text)
    }

    /// Stores constant data.
    pub fn add_data(&mut self, bytes: &[u8]) -> Data {
        self.arena.add_data(bytes)
    }

    /// The string of a handle that may be [`Str::NONE`] or foreign.
    pub fn get_str(&self, handle: Str) -> Option<&str> {
        self.arena.has_str(handle).then(|| self.arena.str(handle))
    }

    /// The bytes of a handle that may be foreign.
    pub(crate) fn get_data(&self, handle: Data) -> Option<&[u8]> {
        self.arena.has_data(handle).then(|| self.arena.data(handle))
    }

    /// Adds a function. If its name is taken the earlier symbol keeps it, and the verifier objects.
    pub fn add_function(&mut self, function: Function) -> FuncId {
        let name = function.name;
        let id = self.functions.push(function);
        self.claim(name, id.into());
        id
    }

    /// Adds a global. If its name is taken the earlier symbol keeps it, and the verifier objects.
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        let name = global.name;
        let id = self.globals.push(global);
        self.claim(name, id.into());
        id
    }

    fn claim(&mut self, name: Str, symbol: Symbol) {
        if self.arena.has_str(name) {
            self.symbols[name].get_or_insert(symbol);
        }
    }

    /// Gives a symbol a name that no other has.
    pub fn rename(&mut self, symbol: Symbol, name: Str) {
        let old = match symbol {
            Symbol::Func(id) => std::mem::replace(&mut self.functions[id].name, name),
            Symbol::Global(id) => std::mem::replace(&mut self.globals[id].name, name),
        };
        if self.symbols[old] == Some(symbol) {
            self.symbols[old] = None;
        }
        self.claim(name, symbol);
    }

    /// `base` if no symbol has that name, else `base` with a number.
    pub fn unused_name(&mut self, base: &str) -> Str {
        if self.symbol(base).is_none() {
            return self.intern(base);
        }
        // Starting at the symbol count finds a free number at once, however many namesakes there are.
        let mut number = self.functions.len() + self.globals.len();
        loop {
            let name = format!("{base}.{number}");
            if self.symbol(&name).is_none() {
                return self.intern(&name);
            }
            number += 1;
        }
    }

    /// What `name` stands for.
    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        self.symbol_of(self.arena.find(name)?)
    }

    /// The function with this name.
    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        if let Symbol::Func(id) = self.symbol(name)? { Some(id) } else { None }
    }

    /// The global with this name.
    pub fn global_named(&self, name: &str) -> Option<GlobalId> {
        if let Symbol::Global(id) = self.symbol(name)? { Some(id) } else { None }
    }

    /// A symbol's name.
    pub fn name(&self, symbol: impl Into<Symbol>) -> &str {
        &self[match symbol.into() {
            Symbol::Func(id) => self.functions[id].name,
            Symbol::Global(id) => self.globals[id].name,
        }]
    }

    /// Every function, declarations too, in order. It does not borrow the module.
    pub fn function_ids(&self) -> impl Iterator<Item = FuncId> + use<> {
        self.functions.keys()
    }

    /// Every global, in order. It does not borrow the module.
    pub fn global_ids(&self) -> impl Iterator<Item = GlobalId> + use<> {
        self.globals.keys()
    }

    /// The table of functions.
    #[doc(hidden)]
    pub fn functions(&self) -> &PrimaryMap<FuncId, Function> {
        &self.functions
    }

    /// The table of globals.
    #[doc(hidden)]
    pub fn globals(&self) -> &PrimaryMap<GlobalId, Global> {
        &self.globals
    }

    /// Every function, to change.
    pub fn functions_mut(&mut self) -> impl Iterator<Item = (FuncId, &mut Function)> {
        self.functions.iter_mut()
    }

    /// The kernels that are defined here, in order.
    pub fn kernels(&self) -> impl Iterator<Item = FuncId> {
        self.functions.iter().filter(|(_, f)| f.kernel.is_some() && !f.is_declaration()).map(|(id, _)| id)
    }

    /// Lends out a function's body while the rest of the module stays readable.
    pub fn with_body<R>(&mut self, func: FuncId, action: impl FnOnce(&Module, &mut Body) -> R) -> R {
        let mut body = std::mem::take(&mut self.functions[func].body);
        let result = action(self, &mut body);
        self.functions[func].body = body;
        result
    }

    /// Where a symbol is defined or declared.
    pub fn symbol_place(&self, symbol: impl Into<Symbol>) -> Option<Place> {
        let (file, line) = match symbol.into() {
            Symbol::Func(id) => (self.functions[id].file, self.functions[id].line),
            Symbol::Global(id) => (self.globals[id].file, self.globals[id].line),
        };
        Some(Place::new(self.get_str(file)?, line, 0))
    }

    /// The source functions and places of `loc`, innermost first, through the calls that it was inlined at.
    /// `body` is `func`'s, or a copy of it.
    pub fn call_chain<'a>(
        &'a self,
        func: FuncId,
        body: &'a Body,
        loc: Loc,
    ) -> impl Iterator<Item = (&'a str, Option<Place>)> {
        body.inlined_through(loc).map(move |loc| {
            let function = &self.functions[func];
            let (name, file, line) = match body.scopes.get(loc.scope) {
                Some(scope) => (scope.function, scope.file, loc.line),
                None => (function.name, function.file, if loc.line == 0 { function.line } else { loc.line }),
            };
            (self.get_str(name).unwrap_or("?"), self.get_str(file).map(|file| Place::new(file, line, loc.column)))
        })
    }

    /// Places `diagnostic` at `loc`, with a note for each call that it was inlined through.
    pub fn locate(&self, diagnostic: Diagnostic, func: FuncId, body: &Body, loc: Loc) -> Diagnostic {
        let chain: Vec<_> = self.call_chain(func, body, loc).collect();
        let mut diagnostic = diagnostic.at(chain.iter().find_map(|(_, place)| place.clone()));
        let calls = chain.len() - 1;
        for (i, pair) in chain.windows(2).enumerate() {
            if i < MAX_CHAIN_NOTES / 2 || calls - i <= MAX_CHAIN_NOTES / 2 {
                diagnostic =
                    diagnostic.note(format!("`{}` is called from `{}`", pair[0].0, pair[1].0), pair[1].1.clone());
            }
        }
        diagnostic
    }
}

/// The symbol table, as the linker needs it.
#[easy_ext::ext(SymbolTable)]
pub impl Module {
    /// What the interned `name` stands for.
    fn symbol_of(&self, name: Str) -> Option<Symbol> {
        self.symbols[name]
    }

    /// Removes and returns every function and global. Strings and data stay, so a pass can add back those it keeps.
    fn take_symbols(&mut self) -> (PrimaryMap<FuncId, Function>, PrimaryMap<GlobalId, Global>) {
        self.symbols.clear();
        (std::mem::take(&mut self.functions), std::mem::take(&mut self.globals))
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Module")
            .field("functions", &self.functions.len())
            .field("globals", &self.globals.len())
            .finish()
    }
}

impl Index<Str> for Module {
    type Output = str;

    fn index(&self, handle: Str) -> &str {
        self.arena.str(handle)
    }
}

impl Index<Data> for Module {
    type Output = [u8];

    fn index(&self, handle: Data) -> &[u8] {
        self.arena.data(handle)
    }
}

/// Lets `$owner` be indexed by the keys of its table `$field`.
macro_rules! index_by {
    ($owner:ty, $field:ident: $key:ty => $value:ty) => {
        impl Index<$key> for $owner {
            type Output = $value;

            #[inline]
            fn index(&self, key: $key) -> &$value {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for $owner {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $value {
                &mut self.$field[key]
            }
        }
    };
}
pub(crate) use index_by;

index_by!(Module, functions: FuncId => Function);
index_by!(Module, globals: GlobalId => Global);
