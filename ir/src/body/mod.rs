//! A function's code: values, blocks and edges in dense tables.
//!
//! Nothing is freed one by one: a removed instruction or block is only unlinked, and compacting drops them
//! all. There are no use lists. A pass that replaces values leaves aliases, and resolves them in one sweep at its end.

mod copy;
mod edges;
mod layout;
mod size;
mod values;

pub use copy::CopyCode;
pub use edges::RewriteEdges;
pub use layout::{RewriteBlocks, Walk};
pub use size::CodeSize;
pub use values::{Aliases, RewriteValues};

use crate::module::index_by;
use crate::{Block, Edge, Inst, Layout, Loc, Scope, ScopeData, Slot, Type, Value, Var};
use cranelift_entity::{EntityList, ListPool, PrimaryMap};
use hashbrown::HashTable;
use std::ops::{Index, IndexMut};

/// Long functions repeat their constants.
const MAX_RESERVED_CONSTANTS: usize = 112;

/// A function's code. It is indexed by [`Value`] and by [`Edge`].
///
/// The first block is the entry: its parameters are the function's, and no edge leads to it. Blocks have no order
/// but that of their numbers.
#[derive(Clone, Debug, Default)]
pub struct Body {
    insts: PrimaryMap<Value, Inst>,
    nodes: PrimaryMap<Value, Node>,
    blocks: PrimaryMap<Block, BlockData>,
    edges: PrimaryMap<Edge, EdgeData>,
    pool: ListPool<Value>,
    floating: HashTable<Value>,
    has_aliases: bool,
    /// The first misuse of a builder that would not show in the code, and where it was.
    pub(crate) misuse: Option<(&'static str, Loc)>,
    /// The stack slots. Each call of the function has its own.
    #[doc(hidden)]
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The source functions that locations refer to.
    #[doc(hidden)]
    pub scopes: PrimaryMap<Scope, ScopeData>,
    /// The types of the mutable variables; empty in a finished function.
    #[doc(hidden)]
    pub vars: PrimaryMap<Var, Type>,
}

/// Where a value stands; apart from its [`Inst`], which is what most passes read.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    prev: Value,
    next: Value,
    block: Block,
    /// The operands of an opcode that has no room for them in its [`Inst`].
    operands: EntityList<Value>,
    /// How many `Op::Result` rows follow this one.
    extra_results: u32,
    loc: Loc,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockData {
    first: Value,
    last: Value,
    params: EntityList<Value>,
    unroll: Unroll,
}

/// One outgoing branch of a terminator.
#[derive(Clone, Copy, Debug)]
pub struct EdgeData {
    /// Where it leads.
    pub to: Block,
    /// For a `switch` edge other than the first, the operand's bits that take it.
    pub case: u64,
    terminator: Value,
    args: EntityList<Value>,
}

/// A stack slot's size and alignment.
pub type SlotData = Layout;

/// A front end's hint for the loop that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unroll {
    /// The optimiser decides.
    #[default]
    Auto,
    /// Keep the loop as it is.
    Never,
    /// Unroll it completely if its trip count is known.
    Full,
    /// Unroll it this many times.
    Count(u16),
}

index_by!(Body, insts: Value => Inst);
index_by!(Body, edges: Edge => EdgeData);

impl Body {
    /// Whether there is no code, as in a declaration.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Adds a stack slot. Each call of the function has its own.
    pub fn add_slot(&mut self, layout: Layout) -> Slot {
        self.slots.push(layout)
    }

    /// Adds a source function that locations can refer to.
    pub fn add_scope(&mut self, scope: ScopeData) -> Scope {
        self.scopes.push(scope)
    }

    /// `loc`, then each call that it was inlined at, innermost first.
    pub fn inlined_through(&self, loc: Loc) -> impl Iterator<Item = Loc> {
        let caller = |loc: &Loc| self.scopes.get(loc.scope)?.inlined_at.filter(|at| at.scope.some() < loc.scope.some());
        std::iter::successors(Some(loc), caller)
    }

    /// The size of a table indexed by [`Value`].
    #[inline]
    pub fn num_values(&self) -> usize {
        self.insts.len()
    }

    /// The size of a table indexed by [`Block`].
    #[inline]
    pub fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
}

/// The room in a body's tables.
#[easy_ext::ext(Capacity)]
pub impl Body {
    /// An empty body with room for this many values and blocks.
    fn with_capacity(values: usize, blocks: usize) -> Self {
        Self {
            insts: PrimaryMap::with_capacity(values),
            nodes: PrimaryMap::with_capacity(values),
            blocks: PrimaryMap::with_capacity(blocks),
            // Typical shares, which spare most of the growing.
            edges: PrimaryMap::with_capacity(2 * blocks.saturating_sub(1)),
            pool: ListPool::with_capacity(values / 2),
            floating: HashTable::with_capacity((values / 8).min(MAX_RESERVED_CONSTANTS)),
            ..Self::default()
        }
    }

    /// Makes room for this many more values at once, which spares copying the tables as they double.
    fn reserve(&mut self, values: usize) {
        self.insts.reserve(values);
        self.nodes.reserve(values);
    }

    /// The size of a table indexed by [`Edge`].
    #[inline]
    fn num_edges(&self) -> usize {
        self.edges.len()
    }
}
