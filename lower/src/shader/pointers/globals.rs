//! Where globals are, as far as all kernels of a module must agree on it.
//!
//! One launch may leave a global's address in memory for another to follow. So a global whose address *escapes* has one
//! address in every kernel, and every kernel that follows a pointer from such memory can reach it.

use super::access::is_access;
use super::derivation::MAX_UNIT;
use super::placement::Region;
use rustc_hash::FxHashMap;
use warpline_ir::analysis::pointers::with_sources;
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Diagnostic, FuncId, Global, GlobalId, Imm, Module, Op, Shape, Space, Symbol, Value};

/// A larger table goes in the state binding: drivers are slow to compile long initialisers, and some copy them to
/// every thread. The escaping tables of a module have this much room together.
const MAX_CONSTANT_BYTES: u64 = 16 << 10;
/// The host of a shader that declares its bindings has no state binding, so its tables stay while SPIR-V can hold them.
const MAX_DECLARED_BYTES: u64 = 4 * 65_532;

/// Each kernel with a guard takes on every escaping global. This bounds the sum over all kernels.
const MAX_INHERITED: usize = 1 << 20;

/// The places of a module's globals.
#[derive(Default)]
pub struct GlobalLayout {
    /// In order.
    escaping: Vec<GlobalId>,
    /// The offset of each global in [`Region::EscapingTables`].
    tables: FxHashMap<GlobalId, u64>,
    /// Offsets in the state binding, by global and size: the record of traps grows with the kernels that use it.
    state: FxHashMap<(GlobalId, u64), u64>,
    state_bytes: u64,
    max_table_bytes: u64,
    fingerprint: u32,
    inherited: usize,
}

impl GlobalLayout {
    /// `module` must still have the bodies of its kernels.
    pub fn new(module: &Module, scratch: &mut Bump) -> Self {
        let is_declared = |kernel: FuncId| module[kernel].params.iter().any(|param| param.role.is_some());
        let max_table_bytes = if module.kernels().any(is_declared) { MAX_DECLARED_BYTES } else { MAX_CONSTANT_BYTES };
        let mut layout = Self { escaping: escaping_globals(module, scratch), max_table_bytes, ..Self::default() };
        let mut end = 0u64;
        for &id in &layout.escaping {
            let global = &module[id];
            let offset = end.next_multiple_of(global.align.max(MAX_UNIT).into());
            if global.has_fixed_contents() && offset + global.size <= MAX_CONSTANT_BYTES {
                layout.tables.insert(id, offset);
                end = offset + global.size;
            }
        }
        if !layout.escaping.is_empty() {
            let globals = layout.escaping.iter().map(|&global| module.name(global));
            let names = globals.chain(module.kernels().map(|kernel| module.name(kernel))).flat_map(str::bytes);
            layout.fingerprint = names.fold(0, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        }
        layout
    }

    /// Places every global of the state binding now, so that where it is does not depend on which kernels are emitted.
    pub fn place_all(&mut self, module: &Module) {
        for (id, global) in module.globals() {
            if self.region(id, global) == Region::State {
                self.offset(id, global);
            }
        }
    }

    /// The globals of the whole grid whose addresses some kernel may store, or that are in initial contents.
    pub fn escaping(&self) -> &[GlobalId] {
        &self.escaping
    }

    /// Counts one more kernel that can reach every escaping global.
    pub fn count_guarded_kernel(&mut self) -> Result<(), Diagnostic> {
        self.inherited += self.escaping.len();
        if !self.is_exhausted() {
            return Ok(());
        }
        let error = Diagnostic::error(format!(
            "each kernel that follows a pointer from a buffer, a global or the heap can reach the {} globals whose \
             addresses are stored, and that makes more than {MAX_INHERITED} in all",
            self.escaping.len()
        ));
        Err(error.help("compile fewer kernels at a time"))
    }

    /// Whether [`count_guarded_kernel`](Self::count_guarded_kernel) has failed, and so will again.
    pub fn is_exhausted(&self) -> bool {
        self.inherited > MAX_INHERITED
    }

    /// A number that tells this module's addresses from another's.
    pub fn fingerprint(&self) -> u32 {
        self.fingerprint
    }

    pub fn region(&self, id: GlobalId, global: &Global) -> Region {
        match global.space {
            Space::Shared if global.is_dynamic_shared() => Region::DynamicShared,
            Space::Shared => Region::Workgroup,
            Space::Private => Region::Private,
            _ if self.tables.contains_key(&id) => Region::EscapingTables,
            _ if self.escapes(id) => Region::State,
            _ if global.has_fixed_contents() && global.size <= self.max_table_bytes => Region::Constant,
            _ => Region::State,
        }
    }

    pub fn escapes(&self, id: GlobalId) -> bool {
        self.escaping.binary_search(&id).is_ok()
    }

    /// The offset of a global among the escaping tables, or else in the state binding. That is chosen when it is first
    /// asked for, and holds for every kernel, so that one buffer can carry the globals from launch to launch.
    pub fn offset(&mut self, id: GlobalId, global: &Global) -> u64 {
        self.tables.get(&id).copied().unwrap_or_else(|| {
            *self.state.entry((id, global.size)).or_insert_with(|| {
                let offset = self.state_bytes.next_multiple_of(global.align.max(MAX_UNIT).into());
                // Far above any size that is accepted, and far below overflow.
                self.state_bytes = offset.saturating_add(global.size).min(1 << 48);
                offset
            })
        })
    }
}

fn escaping_globals(module: &Module, scratch: &mut Bump) -> Vec<GlobalId> {
    let is_of_grid = |global: GlobalId| matches!(module[global].space, Space::Global | Space::Constant);
    let mut escaping = Vec::new();
    if !module.globals().keys().any(is_of_grid) {
        return escaping;
    }
    for reloc in module.globals().values().flat_map(|global| &global.relocs) {
        if let Symbol::Global(target) = reloc.target {
            escaping.extend(is_of_grid(target).then_some(target));
        }
    }
    for body in module.functions().values().map(|function| &function.body) {
        let named = body.values().filter_map(|value| match body[value].imm {
            Imm::Global(global) if is_of_grid(global) => Some((value, global)),
            _ => None,
        });
        let named = Vec::from_iter(named);
        if !named.is_empty() {
            scratch.reset();
            let escapes = with_sources(body, escaping_pointers(body, scratch), scratch);
            escaping.extend(named.iter().filter(|&&(value, _)| escapes[value]).map(|&(_, global)| global));
        }
    }
    escaping.sort_unstable();
    escaping.dedup();
    escaping
}

/// The pointers that go to memory, to an integer or to another function.
fn escaping_pointers<'a>(body: &Body, scratch: &'a Bump) -> List<'a, Value> {
    let mut pointers = List::new_in(scratch);
    for value in body.placed() {
        let op = body[value].op;
        let first_kept = match op.shape() {
            Shape::PtrAdd | Shape::Select | Shape::IntCompare | Shape::Copy | Shape::Fill | Shape::Message => continue,
            _ if op == Op::SpaceCast => continue,
            _ => usize::from(is_access(op)),
        };
        pointers.extend(body.operands(value)[first_kept..].iter().filter(|&&operand| body.ty(operand).is_ptr()));
    }
    pointers
}
