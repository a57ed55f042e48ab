//! What a project means, by the rules of docs/linking.md alone.

use super::{Definition, FUEL, GROUP_SIZE, GROUPS, HOST_WORD, STATE, THREADS};
use super::{Index, Kind, Name, Project, Role, Step, Symbol, Unit, Way};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use warpline::Policy;
use warpline::ir::Linkage;

/// One definition: the position of its unit, and its name.
pub type Id = (usize, Name);

/// The digest's step. It loses nothing of either operand, and their order matters.
pub const STIR_FACTOR: u32 = 1_000_003;

fn stir(digest: u32, word: u32) -> u32 {
    digest.wrapping_mul(STIR_FACTOR).wrapping_add(word)
}

pub fn strength(linkage: Linkage) -> usize {
    [Linkage::LinkOnce, Linkage::Weak, Linkage::External].iter().position(|&other| other == linkage).expect("visible")
}

impl Project {
    pub fn definition(&self, (unit, name): Id) -> &Definition {
        &self.units[unit].definitions[&name]
    }

    fn definitions(&self) -> impl Iterator<Item = Id> {
        self.units.iter().enumerate().flat_map(|(at, unit)| unit.definitions.keys().map(move |&name| (at, name)))
    }

    fn is_in_library(&self, (unit, _): Id) -> bool {
        matches!(self.units[unit].role, Role::Library(_))
    }

    /// The visible definition of a name: the first of the strongest, and the first library's only if there is no other.
    pub fn winner(&self, name: Name) -> Option<Id> {
        let visible = self.definitions().filter(|&id| id.1 == name && self.definition(id).linkage != Linkage::Internal);
        visible.min_by_key(|&id| match self.is_in_library(id) {
            false => (false, Reverse(strength(self.definition(id).linkage))),
            true => (true, Reverse(0)),
        })
    }

    /// The definition that a name stands for in a unit.
    fn resolve(&self, unit: usize, name: Name) -> Id {
        match self.units[unit].definitions.get(&name) {
            Some(own) if own.linkage == Linkage::Internal => (unit, name),
            _ => self.winner(name).expect("the strategy uses only what is defined"),
        }
    }

    /// The roots, and all that they use in turn.
    fn reach(&self, roots: impl IntoIterator<Item = Id>) -> BTreeSet<Id> {
        let (mut pending, mut reached) = (Vec::from_iter(roots), BTreeSet::new());
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(self.definition(id).uses().map(|name| self.resolve(id.0, name)));
            }
        }
        reached
    }

    fn kernel_definitions(&self) -> impl Iterator<Item = Id> {
        self.kernels().filter_map(|name| self.winner(name))
    }

    /// All that the linker takes in. Inputs come whole, so even a definition that loses has its needs met.
    fn loaded(&self) -> BTreeSet<Id> {
        let is_whole = |&(unit, _): &Id| matches!(self.units[unit].role, Role::Input(_) | Role::Late);
        self.reach(self.definitions().filter(is_whole).chain(self.kernel_definitions()))
    }

    /// The functions that the front end is asked for.
    pub fn jobs(&self) -> BTreeSet<Name> {
        self.loaded()
            .into_iter()
            .filter(|&(unit, name)| self.units[unit].role == Role::Job(name))
            .map(|id| id.1)
            .collect()
    }

    /// A definition's linkage in the linked program. A library's functions go again once nothing uses them.
    pub fn linkage(&self, id: Id) -> Linkage {
        match self.definition(id).linkage {
            Linkage::Internal => Linkage::Internal,
            _ if self.is_in_library(id) && self.kind(id.1).space().is_none() => Linkage::LinkOnce,
            linkage => linkage,
        }
    }

    /// The definitions that stay, and stay visible, whether or not anything uses them.
    pub fn promised(&self) -> BTreeSet<Id> {
        let is_promised = |&id: &Id| {
            let is_strong = matches!(self.linkage(id), Linkage::External | Linkage::Weak);
            let is_left_alone = self.policy == Policy::External && (is_strong || self.kind(id.1).host_writes());
            self.winner(id.1) == Some(id) && (is_left_alone || self.keep.contains(&id.1))
        };
        self.loaded().into_iter().filter(is_promised).chain(self.kernel_definitions()).collect()
    }

    /// What is left when the unreachable has been dropped. The optimiser may then drop more.
    pub fn survivors(&self) -> BTreeSet<Id> {
        self.reach(self.promised())
    }

    /// The compiler may refuse this, since coroutines have been split by then.
    pub fn uses_a_generator_late(&self) -> bool {
        let late = self.definitions().filter(|&(unit, _)| self.units[unit].role == Role::Late);
        self.reach(late).iter().any(|id| self.kind(id.1) == Kind::Generator)
    }

    /// Whether a kernel has the kernel state, if the program's own text decides that.
    pub fn takes_state(&self, kernel: Name) -> Option<bool> {
        let reads_state = |id: &Id| self.definition(*id).steps.iter().any(|step| matches!(step, Step::State(_)));
        let calls_by_address = |id: &Id| {
            self.definition(*id).steps.iter().any(|&step| match step {
                Step::Use(name, way) => {
                    way == Way::Hidden || matches!(self.kind(name), Kind::Table(_) | Kind::Generator)
                }
                Step::Index(_) | Step::State(_) => false,
            })
        };
        let reached = self.reach(self.winner(kernel));
        if reached.iter().any(reads_state) {
            Some(true)
        } else if reached.iter().any(calls_by_address) && self.survivors().iter().any(reads_state) {
            // As far as the compiler need know, such a call or resume can lead anywhere.
            None
        } else {
            Some(false)
        }
    }

    /// Each thread's digest after a launch of this kernel.
    pub fn result(&self, kernel: Name) -> Vec<u32> {
        let kernel = self.winner(kernel).expect("a kernel is visible");
        Vec::from_iter(
            (0..THREADS)
                .map(|number| Thread { project: self, number, memory: BTreeMap::new() }.run(kernel, number, FUEL)),
        )
    }

    /// The same program as one module, in which each surviving definition has a name of its own. Kernels keep theirs.
    pub fn as_one_module(&self) -> Self {
        let (survivors, mut symbols) = (self.survivors(), self.symbols.clone());
        let mut new_name = |id: Id| {
            if self.winner(id.1) == Some(id) {
                return id.1;
            }
            symbols.push(Symbol { has_alias: false, ..self.symbols[id.1] });
            symbols.len() - 1
        };
        let names = BTreeMap::from_iter(survivors.iter().map(|&id| (id, new_name(id))));
        let definitions = survivors.iter().map(|&id| {
            let mut definition = self.definition(id).clone();
            (definition.linkage, definition.externally_initialized) = (self.linkage(id), self.kind(id.1).host_writes());
            for step in &mut definition.steps {
                if let Step::Use(name, _) = step {
                    *name = names[&self.resolve(id.0, *name)];
                }
            }
            (names[&id], definition)
        });
        Self { symbols, units: vec![Unit { role: Role::Input(0), definitions: definitions.collect() }], ..self.clone() }
    }
}

/// One thread's run. No thread touches another's words.
struct Thread<'a> {
    project: &'a Project,
    number: u32,
    /// Its word of each variable that it has written.
    memory: BTreeMap<Id, u32>,
}

impl Thread<'_> {
    fn run(&mut self, function: Id, digest: u32, fuel: u32) -> u32 {
        let definition = self.project.definition(function);
        definition.steps.iter().fold(stir(digest, definition.tag), |digest, &step| match step {
            Step::Index(Index::LocalId) => stir(digest, self.number % GROUP_SIZE),
            Step::Index(Index::GroupId) => stir(digest, self.number / GROUP_SIZE),
            Step::Index(Index::GroupSize) => stir(digest, GROUP_SIZE),
            Step::Index(Index::GroupCount) => stir(digest, GROUPS),
            Step::State(word) => stir(digest, STATE[word]),
            Step::Use(name, way) => self.use_symbol(self.project.resolve(function.0, name), way, digest, fuel),
        })
    }

    fn use_symbol(&mut self, id: Id, way: Way, digest: u32, fuel: u32) -> u32 {
        let definition = self.project.definition(id);
        match self.project.kind(id.1) {
            Kind::Kernel | Kind::Function | Kind::Generator if fuel == 0 => digest,
            Kind::Kernel | Kind::Function | Kind::Generator => self.run(id, digest, fuel - 1),
            Kind::Table(_) | Kind::Pointer(_) => {
                let target = definition.uses().next().expect("it holds an address");
                self.use_symbol(self.project.resolve(id.0, target), Way::Plain, digest, fuel)
            }
            Kind::Variable { host_writes, .. } => {
                let initial = if host_writes { HOST_WORD } else { definition.tag };
                let digest = stir(digest, *self.memory.get(&id).unwrap_or(&initial));
                if way == Way::Write {
                    self.memory.insert(id, digest);
                }
                digest
            }
        }
    }
}
