//! Projects: programs of many modules, for the properties of linking and of kernel conversion.
//!
//! [`strategy`] makes them, [`text`] writes them as `.wir`, and [`build`] hands them to the compiler. [`model`] says,
//! with no help from the compiler, what they compute and which of their symbols survive.
//!
//! Every function takes a digest and some fuel. It stirs its own tag and all that it reads into the digest, so a
//! kernel's result shows just which definitions ran. It calls others only while fuel lasts, so cycles are safe.

pub mod build;
pub mod model;
pub mod strategy;
pub mod text;

use crate::settings::Settings;
use std::collections::{BTreeMap, BTreeSet};
use warpline::Policy;
use warpline::ir::{Linkage, Space};

/// The launch has this many workgroups, and each has this many threads.
const GROUPS: u32 = 2;
const GROUP_SIZE: u32 = 2;
/// Each variable has a word for each thread.
const THREADS: u32 = GROUPS * GROUP_SIZE;
/// How deep calls go.
const FUEL: u32 = 3;
/// The kernel state.
const STATE: [u32; 2] = [0x51a7e, 0xdecaf];
/// What the host writes in each word of an externally initialised variable.
const HOST_WORD: u32 = 0xc0ffee;

/// A position in [`Project::symbols`].
pub type Name = usize;

#[derive(Clone)]
pub struct Project {
    pub symbols: Vec<Symbol>,
    /// Inputs are linked in this order, and libraries are searched in it.
    pub units: Vec<Unit>,
    pub policy: Policy,
    pub keep: BTreeSet<Name>,
    pub settings: Settings,
}

/// What all definitions of one name have in common.
#[derive(Clone, Copy)]
pub struct Symbol {
    pub kind: Kind,
    /// Whether some modules know its deferred job under another name.
    pub has_alias: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kernel,
    Function,
    /// A coroutine that takes half of its steps when it starts, and the others when it is resumed.
    Generator,
    Variable {
        space: Space,
        read_only: bool,
        host_writes: bool,
    },
    /// A global in this space that holds a function's address.
    Table(Space),
    /// A global in this space that holds a variable's address.
    Pointer(Space),
}

impl Kind {
    /// The space of a global.
    pub fn space(self) -> Option<Space> {
        match self {
            Self::Kernel | Self::Function | Self::Generator => None,
            Self::Variable { space, .. } | Self::Table(space) | Self::Pointer(space) => Some(space),
        }
    }

    pub fn host_writes(self) -> bool {
        matches!(self, Self::Variable { host_writes: true, .. })
    }
}

/// One module. It declares whatever it uses and does not define.
#[derive(Clone)]
pub struct Unit {
    pub role: Role,
    pub definitions: BTreeMap<Name, Definition>,
}

/// How a module reaches the compiler. The numbers only name the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Input(u8),
    /// The front end makes it when it is asked for this function.
    Job(Name),
    /// The `finish_ir` hook links it to the optimised program.
    Late,
    Library(u8),
}

#[derive(Clone)]
pub struct Definition {
    pub linkage: Linkage,
    /// What a function stirs in first, or a variable holds at first. Only copies that mean the same share one.
    pub tag: u32,
    /// A function asks not to be inlined; a global asks for more alignment than its declarations do.
    pub is_demanding: bool,
    /// Whether this is one of the definitions that say that the host writes the variable.
    pub externally_initialized: bool,
    /// A table or a pointer has one: the use of the address that it holds.
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    LocalId,
    GroupId,
    GroupSize,
    GroupCount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Index(Index),
    /// Reads this word of the kernel state.
    State(usize),
    /// Calls a function or the one in a table, runs a generator, or reads a variable or the one at a pointer.
    Use(Name, Way),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Plain,
    /// The function's address, or the generator's handle, goes through memory that the optimiser cannot see into.
    Hidden,
    /// A function's last step is a tail call.
    Tail,
    /// The variable also gets the new digest.
    Write,
}

impl Definition {
    pub fn uses(&self) -> impl Iterator<Item = Name> {
        self.steps.iter().filter_map(|step| if let Step::Use(name, _) = step { Some(*name) } else { None })
    }
}

impl Project {
    pub fn kind(&self, name: Name) -> Kind {
        self.symbols[name].kind
    }

    pub fn is_deferred(&self, name: Name) -> bool {
        self.units.iter().any(|unit| unit.role == Role::Job(name))
    }

    pub fn kernels(&self) -> impl Iterator<Item = Name> {
        let is_defined = |name: &Name| self.units.iter().any(|unit| unit.definitions.contains_key(name));
        (0..self.symbols.len()).filter(|&name| self.kind(name) == Kind::Kernel).filter(is_defined)
    }

    /// The same project without the code that a hook adds late.
    pub fn without_late_code(&self) -> Self {
        let mut project = self.clone();
        project.units.retain(|unit| unit.role != Role::Late);
        project
    }
}
