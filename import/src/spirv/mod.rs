//! Reading Vulkan SPIR-V.
//!
//! SPIR-V is a graph in SSA form already, so each block becomes a block and each instruction a few, in one pass. Every
//! operand is checked where it is used. Dominance is left to the IR's verifier.

mod annotations;
mod binary;
mod code;
mod constants;
mod declarations;
mod entry_points;
mod errors;
mod functions;
mod ids;
mod layout;
mod matrices;
mod members;
mod pool;
mod specialization;
mod tables;
mod types;
mod variables;

use crate::shader::resources::{ResourceId, Resources};
use crate::shader::{Options, Outcome};
use binary::{Id, Instruction};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use warpline_ir::{Diagnostics, Global, GlobalId, Module, Place, Str};

/// How many values of the IR and the like any module may cost, and how many more each of its words buys. Nested types and
/// shared functions could otherwise make a small module take any time.
const BASE_BUDGET: usize = 1 << 21;
const BUDGET_PER_WORD: usize = 16;

/// Imports a little-endian SPIR-V binary. The module is not yet verified.
pub fn import(file: &str, bytes: &[u8], options: &Options) -> Result<Module, Diagnostics> {
    read(file, bytes, options).map_err(|mut error| {
        error.place.get_or_insert_with(|| Place::new(file, 0, 0));
        (*error).into()
    })
}

fn read(file: &str, bytes: &[u8], options: &Options) -> Outcome<Module> {
    let (words, []) = bytes.as_chunks() else { return Err(errors::invalid("it ends in the middle of a word")) };
    let words = Vec::from_iter(words.iter().copied().map(u32::from_le_bytes));
    let (bound, instructions) = binary::decode(&words)?;
    let first_function = instructions.iter().position(|it| it.op == Op::Function).unwrap_or(instructions.len());
    let (declarations, code) = instructions.split_at(first_function);

    let mut reader = Reader::new(file, options, bound, words.len());
    let is_annotation = |op| matches!(op, Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate);
    for &instruction in declarations.iter().filter(|it| is_annotation(it.op)) {
        reader.annotations.add(instruction).map_err(|error| reader.locate(error, instruction, None))?;
    }
    reader.name_settings(declarations);
    for &instruction in declarations.iter().filter(|it| !is_annotation(it.op)) {
        reader.declare(instruction).map_err(|error| reader.locate(error, instruction, None))?;
    }
    reader.open_settings();
    reader.note_matrix_loads(code);
    reader.declare_functions(code)?;
    reader.translate_functions()?;
    Ok(reader.module)
}

/// A SPIR-V module, and the module of the IR that it is becoming.
struct Reader<'a> {
    file: &'a str,
    options: &'a Options<'a>,
    ids: ids::Ids<'a>,
    annotations: annotations::Annotations<'a>,
    types: types::Types,
    pool: pool::Pool,
    specialization: specialization::Specialization,
    matrices: matrices::Matrices,
    /// Whether a type is a buffer address, which may point into any binding.
    has_addresses: bool,
    variables: Vec<variables::Variable<'a>>,
    shared_blocks: Option<variables::SharedBlocks>,
    functions: Vec<functions::Subroutine<'a>>,
    entry_points: Vec<entry_points::Declared<'a>>,
    /// For each function.
    modes: FxHashMap<Id, Vec<Instruction<'a>>>,
    /// What the `WorkgroupSize` built-in says, which counts for more than any execution mode.
    workgroup_size: Option<[pool::Size; 3]>,

    module: Module,
    resources: Resources,
    /// The variable that each local resource is.
    locals: FxHashMap<ResourceId, usize>,
    tables: FxHashMap<(Id, types::TypeId), Option<GlobalId>>,
    /// The members of stages' inputs and outputs that code has named.
    used_members: FxHashSet<annotations::Target>,
    /// The names that other files and hosts will see.
    public_names: FxHashSet<Str>,
    exports_functions: bool,
    /// How many more bytes the initial contents of globals may take.
    contents_room: u64,
    budget: usize,
}

impl<'a> Reader<'a> {
    fn new(file: &'a str, options: &'a Options, bound: u32, words: usize) -> Self {
        Self {
            file,
            options,
            ids: ids::Ids::new(bound),
            annotations: Default::default(),
            types: Default::default(),
            pool: pool::Pool::new(),
            specialization: Default::default(),
            matrices: Default::default(),
            has_addresses: false,
            variables: Vec::new(),
            shared_blocks: None,
            functions: Vec::new(),
            entry_points: Vec::new(),
            modes: Default::default(),
            workgroup_size: None,
            module: Module::new(),
            resources: Default::default(),
            locals: Default::default(),
            tables: Default::default(),
            used_members: Default::default(),
            public_names: Default::default(),
            exports_functions: false,
            contents_room: Global::MAX_CONTENTS,
            budget: words.saturating_mul(BUDGET_PER_WORD).saturating_add(BASE_BUDGET),
        }
    }

    #[inline]
    fn check_budget(&self, cost: usize) -> Outcome {
        let help = "copy large nested values member by member, or give fewer entry points with `--kernel`";
        if cost <= self.budget { Ok(()) } else { Err(errors::refusal("this shader expands to too much code", help)) }
    }

    fn spend(&mut self, cost: usize) -> Outcome {
        self.check_budget(cost).map(|()| self.budget -= cost)
    }

    /// A name for a symbol that no other file sees. glslang's names of functions go on with their parameters' types.
    fn private_name(&mut self, id: Id, otherwise: &str) -> Str {
        let name = self.annotations.name(id).unwrap_or_default();
        // The math library's names start with underscores.
        let name = name.split('(').next().map(|name| name.trim_start_matches('_')).filter(|name| !name.is_empty());
        let name = self.module.unused_name(name.unwrap_or(otherwise));
        match self.public_names.contains(&name) {
            true => self.module.unused_name(&format!("{}.inner", &self.module[name])),
            false => name,
        }
    }
}
