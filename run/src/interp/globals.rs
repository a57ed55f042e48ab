//! Gives functions and globals their addresses: once for the grid, for each workgroup, or for each thread.

use super::memory::{Life, Memory, Origin};
use super::report::Outcome;
use warpline_ir::{Diagnostic, EntityRef, FuncId, GlobalId, Init, Linkage, Module, PrimaryMap, Space, Symbol};

/// The addresses of the globals and the arrays that one grid, workgroup or thread owns.
pub type Instances = Vec<u64>;

#[derive(Clone, Copy)]
enum Owner {
    Grid,
    Workgroup,
    Thread,
}

/// What each grid, workgroup or thread has one of.
#[derive(Clone, Copy)]
struct Variable {
    origin: Origin,
    space: Space,
    size: u64,
    zeroed: bool,
}

pub struct Globals {
    functions: Vec<u64>,
    /// Each global's owner, and its position among that owner's.
    homes: PrimaryMap<GlobalId, (Owner, usize)>,
    owned: [Vec<Variable>; 3],
    of_grid: Instances,
    /// The position of dynamic shared memory among the workgroup's globals.
    dynamic: Option<usize>,
}

/// The global that the host would write this many bytes to.
pub fn writable(module: &Module, name: &str, len: usize) -> Outcome<GlobalId> {
    let Some(id) = module.global_named(name) else {
        return Err(Diagnostic::error(format!("there is no global `{name}` for the host to write")).into());
    };
    let global = &module[id];
    let problem = match global.space {
        Space::Shared | Space::Private => format!("it is in {} memory", global.space.name()),
        _ if global.has_fixed_contents() => "it is a constant".into(),
        _ if len as u64 > global.size => format!("it has {} bytes, not {len}", global.size),
        _ => return Ok(id),
    };
    Err(Diagnostic::error(format!("the host cannot write `{name}`: {problem}")).at(module.symbol_place(id)).into())
}

impl Globals {
    pub fn new(module: &Module, memory: &mut Memory) -> Outcome<Self> {
        let is_absent = |func: FuncId| module[func].extern_weak && module[func].is_declaration();
        let address = |func| if is_absent(func) { 0 } else { memory.adopt(Origin::Function(func), Vec::new()) };
        let functions = module.function_ids().map(address).collect();
        let mut globals =
            Self { functions, homes: PrimaryMap::new(), owned: Default::default(), of_grid: Vec::new(), dynamic: None };
        let mut dynamic = None;
        for (id, global) in module.globals() {
            let mut add = |owner: Owner, size| {
                globals.owned[owner as usize].push(Variable {
                    origin: Origin::Global(id),
                    space: global.space,
                    size,
                    zeroed: global.init != Init::Undefined,
                });
                (owner, globals.owned[owner as usize].len() - 1)
            };
            globals.homes.push(match global.space {
                _ if global.is_dynamic_shared() => *dynamic.get_or_insert_with(|| add(Owner::Workgroup, 0)),
                Space::Shared => add(Owner::Workgroup, global.size),
                Space::Private => add(Owner::Thread, global.size),
                _ => add(Owner::Grid, global.size),
            });
        }
        globals.of_grid = globals.allocate(Owner::Grid, module, memory)?;
        globals.initialize(&globals.of_grid, [&[], &[]], module, memory);
        globals.dynamic = dynamic.map(|(_, position)| position);
        Ok(globals)
    }

    /// Gives each workgroup or each thread an array, and returns its position among their instances.
    pub fn add_array(&mut self, origin: Origin, space: Space, size: u64, zeroed: bool) -> usize {
        let owned = &mut self.owned[if space == Space::Shared { Owner::Workgroup } else { Owner::Thread } as usize];
        owned.push(Variable { origin, space, size, zeroed });
        owned.len() - 1
    }

    /// Forgets an earlier launch's arrays, and sizes dynamic shared memory.
    pub fn begin_launch(&mut self, shared_bytes: u32) {
        self.owned.iter_mut().for_each(|owned| owned.retain(|variable| matches!(variable.origin, Origin::Global(_))));
        if let Some(position) = self.dynamic {
            self.owned[Owner::Workgroup as usize][position].size = shared_bytes.into();
        }
    }

    /// Writes over the start of a global that is [`writable`].
    pub fn write(&self, global: GlobalId, bytes: &[u8], memory: &mut Memory) {
        let object = memory.object(self.of_grid[self.homes[global].1]);
        object.bytes[..bytes.len()].copy_from_slice(bytes);
        object.life = Life::Live;
    }

    /// The bytes of one of the grid's globals.
    pub fn read(&self, global: GlobalId, memory: &mut Memory) -> Vec<u8> {
        memory.object(self.of_grid[self.homes[global].1]).bytes.to_vec()
    }

    pub fn of_grid(&self) -> &[u64] {
        &self.of_grid
    }

    pub fn for_workgroup(&self, module: &Module, memory: &mut Memory) -> Outcome<Instances> {
        let shared = self.allocate(Owner::Workgroup, module, memory)?;
        self.initialize(&shared, [&shared, &[]], module, memory);
        Ok(shared)
    }

    #[inline]
    pub fn for_thread(&self, shared: &[u64], module: &Module, memory: &mut Memory) -> Outcome<Instances> {
        if self.owned[Owner::Thread as usize].is_empty() {
            return Ok(Instances::new());
        }
        let private = self.allocate(Owner::Thread, module, memory)?;
        self.initialize(&private, [shared, &private], module, memory);
        Ok(private)
    }

    /// A symbol's address, given the instances of one workgroup and one thread; null where those are missing.
    pub fn address(&self, symbol: Symbol, [shared, private]: [&[u64]; 2]) -> u64 {
        match symbol {
            Symbol::Func(func) => self.functions[func.index()],
            Symbol::Global(global) => {
                let (owner, position) = self.homes[global];
                [&self.of_grid, shared, private][owner as usize].get(position).copied().unwrap_or(0)
            }
        }
    }

    fn allocate(&self, owner: Owner, module: &Module, memory: &mut Memory) -> Outcome<Instances> {
        let allocate = |&Variable { origin, space, size, zeroed }: &Variable| {
            let address = memory.allocate(origin, space, size).map_err(|error| match origin {
                Origin::Global(id) => {
                    Box::new(error.note(format!("`{}` takes {size} bytes", module.name(id)), module.symbol_place(id)))
                }
                _ => Box::new(error.note(format!("the overrides give an array {size} bytes"), None)),
            })?;
            if zeroed {
                memory.object(address).bytes.fill(0);
            }
            Ok(address)
        };
        self.owned[owner as usize].iter().map(allocate).collect()
    }

    fn initialize(&self, instances: &[u64], around: [&[u64]; 2], module: &Module, memory: &mut Memory) {
        for &address in instances {
            let object = memory.object(address);
            let Origin::Global(id) = object.origin else { continue };
            let global = &module[id];
            object.read_only = global.read_only || global.space == Space::Constant;
            if global.linkage == Linkage::Declaration && !global.is_dynamic_shared() && !global.externally_initialized {
                object.life = Life::Dormant;
            }
            if let Init::Bytes(data) = global.init {
                object.bytes[..module[data].len()].copy_from_slice(&module[data]);
            }
            for reloc in &global.relocs {
                let target = self.address(reloc.target, around).wrapping_add_signed(reloc.addend);
                object.bytes[reloc.offset as usize..][..8].copy_from_slice(&target.to_le_bytes());
            }
        }
    }
}
