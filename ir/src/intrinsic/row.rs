//! What the table says of one operation, and the methods that families say it with.

use crate::formula::{Arithmetic, Code, Expr};
use crate::wide::Limbs;
use crate::{Builder, MatrixType, Space, Traits, Type, Value};
use std::fmt::Write;
use std::ops::RangeInclusive;

type Definition = Box<dyn for<'a> Fn(&'a Code, &[Expr<'a>]) -> Vec<Expr<'a>> + Send + Sync>;

/// One operation.
pub struct Row {
    /// PTX's mnemonic, and after a space whatever tells it from another form of that instruction.
    pub name: String,
    /// The types of its operands.
    pub params: Vec<Type>,
    /// The types of its results.
    pub results: Vec<Type>,
    /// The operands that must be constants.
    pub constants: Vec<Constant>,
    /// Its effects, and whether it is convergent.
    pub traits: Traits,
    /// The intrinsics of LLVM that mean it.
    pub nvvm: Vec<Nvvm>,
    /// Its code, as a template of inline PTX: `$0`, `$1`... are the results, then the operands.
    pub ptx: String,
    /// What that code needs.
    pub requires: Requirement,
    /// Whether core opcodes say it as well on every target, so that readers write the definition in its place.
    pub is_core: bool,
    /// Whether its definition lays out data in its own way, and so cannot be mixed with the hardware's instructions.
    pub is_opaque: bool,
    /// What it is to a device with cooperative matrices, if such a device can do it.
    pub matrix: Option<MatrixOp>,
    /// What it asks of the machine, if core opcodes cannot say all of that.
    pub primitive: Option<Primitive>,
    definition: Option<Definition>,
}

/// An operand that PTX takes only as a number.
pub struct Constant {
    /// Which operand.
    pub position: usize,
    /// The values that it can have.
    pub range: RangeInclusive<u64>,
}

/// How LLVM calls an operation.
pub struct Nvvm {
    /// What follows `llvm.nvvm.`.
    pub name: String,
    /// The positions of the arguments that are no operands of the row. Each either has the constant value that
    /// chooses this row, or is unused.
    pub selectors: Vec<(usize, Option<u64>)>,
}

/// What an instruction needs of the hardware and of the assembler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requirement {
    /// The oldest architecture, such as 80.
    pub sm: u32,
    /// The oldest version of PTX, such as 78 for 7.8.
    pub isa: u32,
    /// If not empty, only these architectures have it, and only in their own targets, such as `sm_90a`.
    pub only_on: &'static [u32],
    /// For a texture fetch, whether it takes a separate sampler. All those of a module must agree on that.
    pub separate_samplers: Option<bool>,
}

pub(super) const HOPPER_AND_LATER: &[u32] = &[90, 100, 101, 103, 110, 120, 121];
pub(super) const BLACKWELL: &[u32] = &[100, 101, 103, 110, 120, 121];
pub(super) const DATA_CENTER_BLACKWELL: &[u32] = &[100, 101, 103, 110];

impl Requirement {
    /// Whether this architecture has the instruction.
    pub fn is_met_by(self, sm: u32) -> bool {
        sm >= self.sm && (self.only_on.is_empty() || self.only_on.contains(&sm))
    }
}

/// A `wmma` of f16 factors, 16 by 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixOp {
    /// A load; row by row, or else column by column.
    Load(MatrixType, bool),
    /// A store, likewise.
    Store(MatrixType, bool),
    /// A product, with this accumulator.
    Product(MatrixType),
}

/// What only whoever runs the threads can do. The interpreter does each of these itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    /// Reads a counter that grows with time.
    Clock,
    /// Says whether a generic pointer points into this space.
    InSpace(Space),
    /// Gives the size of dynamic shared memory.
    DynamicSharedBytes,
    /// Gives the size of all the workgroup's shared memory.
    TotalSharedBytes,
    /// Reports an index, the first operand, that is above the second as an unsigned number.
    CheckIndex,
    /// Ends the thread.
    Exit,
    /// Arrives at the barrier that the first operand numbers. A second operand says how many threads take part.
    Barrier {
        /// Whether the thread waits for the others.
        waits: bool,
    },
}

impl Row {
    /// PTX's mnemonic.
    pub fn mnemonic(&self) -> &str {
        mnemonic(&self.name)
    }

    /// Whether it has a portable definition.
    pub fn is_portable(&self) -> bool {
        self.definition.is_some()
    }

    /// Writes the portable definition, if there is one, at the end of a builder's block, and gives its results. The
    /// builder may be in another block afterwards.
    pub fn expand(&self, b: &mut Builder, arithmetic: Arithmetic, operands: &[Value]) -> Option<Limbs> {
        let definition = self.definition.as_ref()?;
        Some(Code::append(b, arithmetic, |code| {
            let operands = Vec::from_iter(operands.iter().map(|&operand| code.expr(operand)));
            definition(code, &operands).iter().map(|result| result.value).collect()
        }))
    }

    /// The definition as a part of another.
    pub(super) fn apply<'a>(&self, code: &'a Code, operands: &[Expr<'a>]) -> Option<Vec<Expr<'a>>> {
        self.definition.as_ref().map(|definition| definition(code, operands))
    }

    pub(super) fn nvvm(&mut self, name: impl Into<String>) -> &mut Self {
        self.nvvm_selected(name, &[])
    }

    pub(super) fn nvvm_selected(&mut self, name: impl Into<String>, selectors: &[(usize, Option<u64>)]) -> &mut Self {
        self.nvvm.push(Nvvm { name: name.into(), selectors: selectors.into() });
        self
    }

    /// For code that is more than the mnemonic with the results and operands in order.
    pub(super) fn ptx(&mut self, template: impl Into<String>) -> &mut Self {
        self.ptx = template.into();
        self
    }

    /// As [`ptx`](Self::ptx), where only the operands are unusual.
    pub(super) fn operands(&mut self, operands: impl AsRef<str>) -> &mut Self {
        self.ptx(format!("{} {};", mnemonic(&self.name), operands.as_ref()))
    }

    pub(super) fn constant(&mut self, position: usize, range: RangeInclusive<u64>) -> &mut Self {
        self.constants.push(Constant { position, range });
        self
    }

    /// Raises the requirement to this architecture and version of PTX.
    pub(super) fn since(&mut self, sm: u32, isa: u32) -> &mut Self {
        (self.requires.sm, self.requires.isa) = (self.requires.sm.max(sm), self.requires.isa.max(isa));
        self
    }

    pub(super) fn since_if(&mut self, condition: bool, sm: u32, isa: u32) -> &mut Self {
        if condition { self.since(sm, isa) } else { self }
    }

    /// For an instruction that only these architectures have, the first of them since this version of PTX.
    pub(super) fn only_on(&mut self, architectures: &'static [u32], isa: u32) -> &mut Self {
        self.requires.only_on = architectures;
        self.since(architectures[0], isa)
    }

    /// It must stay, and stay where it is, but touches no memory.
    pub(super) fn effect(&mut self) -> &mut Self {
        self.traits |= Traits::EFFECT;
        self
    }

    /// Its results depend on memory.
    pub(super) fn reads(&mut self) -> &mut Self {
        self.traits |= Traits::READS;
        self
    }

    /// It may read and write any memory, or order accesses to it.
    pub(super) fn memory(&mut self) -> &mut Self {
        self.traits |= Traits::READS | Traits::WRITES;
        self.effect()
    }

    pub(super) fn convergent(&mut self) -> &mut Self {
        self.traits |= Traits::CONVERGENT;
        self.effect()
    }

    pub(super) fn core_if(&mut self, is_core: bool) -> &mut Self {
        self.is_core = is_core;
        self
    }

    pub(super) fn core(&mut self) -> &mut Self {
        self.core_if(true)
    }

    pub(super) fn opaque(&mut self) -> &mut Self {
        self.is_opaque = true;
        self
    }

    pub(super) fn primitive(&mut self, primitive: Primitive) -> &mut Self {
        self.primitive = Some(primitive);
        self
    }

    /// Gives the portable definition of an operation with any number of results.
    pub(super) fn define_all(
        &mut self,
        definition: impl for<'a> Fn(&'a Code, &[Expr<'a>]) -> Vec<Expr<'a>> + Send + Sync + 'static,
    ) -> &mut Self {
        self.definition = Some(Box::new(definition));
        self
    }

    /// Gives the portable definition of an operation with operands and one result.
    pub(super) fn define(
        &mut self,
        definition: impl for<'a> Fn(&[Expr<'a>]) -> Expr<'a> + Send + Sync + 'static,
    ) -> &mut Self {
        self.define_all(move |_, operands| vec![definition(operands)])
    }

    /// Gives the portable definition of an operation with no result.
    pub(super) fn define_effect(
        &mut self,
        definition: impl for<'a> Fn(&'a Code, &[Expr<'a>]) + Send + Sync + 'static,
    ) -> &mut Self {
        self.define_all(move |code, operands| {
            definition(code, operands);
            Vec::new()
        })
    }

    /// For a hint: where it is not understood, it does nothing.
    pub(super) fn define_as_nothing(&mut self) -> &mut Self {
        self.define_effect(|_, _| {})
    }
}

fn mnemonic(name: &str) -> &str {
    name.split(' ').next().unwrap_or(name)
}

/// A family while it is described.
#[derive(Default)]
pub(super) struct Rows(pub Vec<Row>);

impl Rows {
    /// Adds an operation that is pure, and that PTX spells as its name with the results and operands in order.
    pub fn add(&mut self, name: impl Into<String>, params: &[Type], results: &[Type]) -> &mut Row {
        let name = name.into();
        let mut ptx = mnemonic(&name).to_owned();
        for position in 0..params.len() + results.len() {
            _ = write!(ptx, "{} ${position}", if position == 0 { "" } else { "," });
        }
        self.0.push_mut(Row {
            name,
            params: params.into(),
            results: results.into(),
            constants: Vec::new(),
            traits: Traits::empty(),
            nvvm: Vec::new(),
            ptx: ptx + ";",
            requires: Requirement::default(),
            is_core: false,
            is_opaque: false,
            matrix: None,
            primitive: None,
            definition: None,
        })
    }
}

/// A modifier of a mnemonic, absent and present: whether it is there, and its text.
pub(super) fn optional(modifier: &'static str) -> [(bool, &'static str); 2] {
    [(false, ""), (true, modifier)]
}

/// As [`optional`], for a modifier that only some forms can have.
pub(super) fn optional_if(
    is_allowed: bool,
    modifier: &'static str,
) -> impl Iterator<Item = (bool, &'static str)> + Clone {
    optional(modifier).into_iter().take(1 + usize::from(is_allowed))
}

/// `for` over every combination of several lists, of which later ones may depend on earlier ones.
macro_rules! for_each {
    ($pattern:pat in $list:expr => $body:block) => { for $pattern in $list $body };
    ($pattern:pat in $list:expr, $($rest:tt)*) => { for $pattern in $list { for_each!($($rest)*) } };
}
pub(super) use for_each;
