//! Supplies the default heap, whose allocator is in `heap.wir`, to a program that has none of its own.

use super::{ALLOC, ALLOC_SIZE, FREE, HEAP, OUT_OF_MEMORY, TRY_ALLOC, declare, define};
use crate::link;
use std::sync::LazyLock;
use warpline_ir::{
    Diagnostic, Diagnostics, FuncId, Imm, Init, Inline, Linkage, Loc, Module, Op, Order, Str, Type, text,
};

/// The largest default heap. Shaders address a binding with 32 bits.
pub const MAX_HEAP_BYTES: u32 = 1 << 30;

/// Blocks are counted in units of their alignment.
const UNIT: u32 = 16;
/// A word of a ledger's map describes this many units.
const UNITS_IN_WORD: u32 = 16;
/// The size of the header of `warpline_allocator`, and of each ledger's.
const HEADER_BYTES: u32 = 16;

/// `heap.wir`, with no source places: its errors and traps belong to the place that calls it.
static ALLOCATOR: LazyLock<Result<Module, Diagnostics>> = LazyLock::new(|| {
    let mut library = text::parse("heap.wir", include_str!("heap.wir"))?;
    for global in library.global_ids() {
        (library[global].file, library[global].line) = (Str::NONE, 0);
    }
    for (_, function) in library.functions_mut() {
        (function.file, function.line) = (Str::NONE, 0);
        function.body.values().for_each(|value| function.body.set_loc(value, Loc::default()));
    }
    Ok(library)
});

/// The name and type of a function that an operation on the heap becomes.
#[derive(Clone, Copy)]
pub(super) struct Prototype {
    name: &'static str,
    params: &'static [Type],
    pub results: &'static [Type],
}

impl Prototype {
    pub fn declare(self, module: &mut Module) -> Result<FuncId, Diagnostics> {
        declare(module, self.name, self.params, self.results)
    }
}

const ALLOCATES: Prototype = Prototype { name: ALLOC, params: &[Type::I64], results: &[Type::PTR] };
const TRIES: Prototype = Prototype { name: TRY_ALLOC, ..ALLOCATES };
const MEASURES: Prototype = Prototype { name: ALLOC_SIZE, params: &[Type::PTR], results: &[Type::I64] };
const FREES: Prototype = Prototype { name: FREE, params: &[Type::PTR], results: &[] };

/// What `op` becomes, if it is an operation on the heap.
#[inline]
pub(super) fn function_for(op: Op) -> Option<Prototype> {
    match op {
        Op::Alloc => Some(ALLOCATES),
        Op::TryAlloc => Some(TRIES),
        Op::AllocSize => Some(MEASURES),
        Op::Free => Some(FREES),
        _ => None,
    }
}

/// The default heap of one build.
pub struct DefaultHeap {
    bytes: u32,
    has_fences: bool,
    /// `heap.wir`, once the program needs it.
    library: Option<Module>,
    /// The functions that have been defined here.
    supplied: Vec<&'static str>,
}

impl DefaultHeap {
    /// A heap of this size. Unless every device of the target `has_fences`, it uses only relaxed atomics.
    pub fn new(bytes: u32, has_fences: bool) -> Self {
        Self { bytes, has_fences, library: None, supplied: Vec::new() }
    }

    /// Defines some of the heap's functions that are only declared, and returns whether it did. The caller links
    /// again before it asks for more, so that a library can still replace what these call. `is_defined` says whether
    /// the module or a library defines a function.
    pub fn supply(
        &mut self,
        module: &mut Module,
        is_defined: impl Fn(&Module, &str) -> bool,
    ) -> Result<bool, Diagnostics> {
        let is_declared = |name| module.function_named(name).is_some_and(|func| module[func].is_declaration());
        let is_replaced = |name| is_defined(module, name) && !self.supplied.contains(&name);
        let wanted = Vec::from_iter([ALLOCATES, TRIES, MEASURES, FREES].into_iter().filter(|it| is_declared(it.name)));
        let is_in_use = || {
            self.library.is_some()
                || is_declared(ALLOC)
                || is_declared(TRY_ALLOC)
                || !is_replaced(ALLOC) && allocates(module)
        };
        if is_declared(TRY_ALLOC) && (is_replaced(ALLOC) || is_replaced(OUT_OF_MEMORY)) {
            // The front end has said what a full heap means.
            let (func, alloc) = (TRIES.declare(module)?, ALLOCATES.declare(module)?);
            let mut b = define(&mut module[func], Inline::Always);
            let bytes = b.arg(0);
            let memory = b.call(alloc, &[bytes], ALLOCATES.results);
            b.ret(&[memory]);
        } else if !wanted.is_empty() && is_in_use() {
            self.link_allocator(module, &wanted)?;
        } else if is_declared(FREE) {
            let func = FREES.declare(module)?;
            define(&mut module[func], Inline::Always).ret(&[]);
        } else if is_declared(OUT_OF_MEMORY) {
            self.define_out_of_memory(module)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    #[inline(never)]
    fn link_allocator(&mut self, module: &mut Module, wanted: &[Prototype]) -> Result<(), Diagnostics> {
        let mut symbols = Vec::new();
        for function in wanted {
            symbols.push(function.declare(module)?.into());
            self.supplied.push(function.name);
        }
        let library = match self.library.take() {
            Some(library) => library,
            None => {
                let library = self.configure_allocator()?;
                check_names_are_free(module, &library)?;
                library
            }
        };
        link::take(module, &symbols, (self.library.insert(library), ""), &|_| false, &mut link::Copied::default())
            .map(drop)
    }

    fn configure_allocator(&self) -> Result<Module, Diagnostics> {
        if !(UNIT..=MAX_HEAP_BYTES).contains(&self.bytes) {
            let error = Diagnostic::error(format!("a heap of {} bytes is not possible", self.bytes));
            return Err(error.help(format!("choose from {UNIT} to {MAX_HEAP_BYTES} bytes")).into());
        }
        let capacity = self.bytes / UNIT;
        // The map ends in a word that stays zero, which stops every walk along it.
        let ledger_bytes = HEADER_BYTES + 4 * (capacity.div_ceil(UNITS_IN_WORD) + 1);
        let mut library = ALLOCATOR.clone()?;
        for (name, size) in [(HEAP, capacity * UNIT), ("warpline_allocator", HEADER_BYTES + 2 * ledger_bytes)] {
            let global = library.global_named(name).unwrap_or_default();
            library[global].size = size.into();
        }
        let has_fences = u32::from(self.has_fences);
        for (name, number) in
            [("heap.capacity", capacity), ("heap.ledger_bytes", ledger_bytes), ("heap.has_fences", has_fences)]
        {
            let global = library.global_named(name).unwrap_or_default();
            library[global].init = Init::Bytes(library.add_data(&number.to_le_bytes()));
        }
        for (_, function) in library.functions_mut().filter(|_| !self.has_fences) {
            for value in function.body.values() {
                if let Imm::Mem(mem) = &mut function.body[value].imm {
                    mem.order = Order::Relaxed;
                }
            }
        }
        Ok(library)
    }

    fn define_out_of_memory(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        let func = declare(module, OUT_OF_MEMORY, &[Type::I64], &[])?;
        let message = module.intern(&format!("out of memory: no room for %llu more bytes in a heap of {}", self.bytes));
        let mut b = define(&mut module[func], Inline::Always);
        let bytes = b.arg(0);
        b.trap(message, &[bytes]);
        self.supplied.push(OUT_OF_MEMORY);
        Ok(())
    }
}

/// Whether the module has an allocation that is yet to be lowered.
fn allocates(module: &Module) -> bool {
    let mut bodies = module.functions().values().map(|function| &function.body);
    bodies.any(|body| body.placed().any(|value| matches!(body[value].op, Op::Alloc | Op::TryAlloc)))
}

fn check_names_are_free(module: &Module, library: &Module) -> Result<(), Diagnostics> {
    let visible = library.globals().keys().filter(|&global| library[global].linkage != Linkage::Internal);
    let Some(symbol) = visible.map(|global| library.name(global)).find_map(|name| module.symbol(name)) else {
        return Ok(());
    };
    let error = Diagnostic::error(format!("the default heap needs the name `{}`", module.name(symbol)));
    Err(error.at(module.symbol_place(symbol)).help(format!("rename it, or define `{ALLOC}` too")).into())
}
