//! One instruction: opcode, type, promises, operands and immediate.

use crate::intrinsic::{self, Primitive};
use crate::{
    Data, Edge, FuncId, GlobalId, Intrinsic, Op, Precision, Shape, Slot, Str, TextureMode, TextureQuery, Traits, Type,
    Value, Var,
};

/// One row of a function body. It is 32 bytes, owns nothing, and serves as its own value-numbering key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its result; `VOID` if it has none, or several.
    pub ty: Type,
    /// Promises and modes.
    pub flags: Flags,
    /// The operands of an opcode with at most three, padded with [`Value::NONE`].
    /// [`Body::operands`](crate::Body::operands) serves every opcode.
    #[doc(hidden)]
    pub args: [Value; 3],
    /// What is fixed at compile time.
    pub imm: Imm,
}

const _: () = assert!(size_of::<Inst>() == 32);

impl Inst {
    /// An instruction with up to three operands. [`Builder::op`](crate::Builder::op) makes the others.
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Self {
        let arg = |i| operands.get(i).copied().unwrap_or(Value::NONE);
        Self { op, ty, flags: Flags::empty(), args: [arg(0), arg(1), arg(2)], imm: Imm::None }
    }

    /// The same with an immediate.
    #[inline]
    pub fn with_imm(self, imm: Imm) -> Self {
        Self { imm, ..self }
    }

    /// The same with these flags.
    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    /// Whether it must stay even if its result is unused.
    #[inline]
    pub fn has_effect(&self) -> bool {
        self.has(Traits::EFFECT) || self.flags.contains(Flags::VOLATILE)
    }

    /// Whether it has any of these traits: its opcode's, or an intrinsic's own.
    #[doc(hidden)]
    #[inline]
    pub fn has(&self, traits: Traits) -> bool {
        match self.imm {
            Imm::Intrinsic(id) => intrinsic::row(id).traits.intersects(traits),
            _ => self.op.has(traits),
        }
    }

    /// Whether the results depend on the operands alone, so that it can be moved, merged and removed.
    #[inline]
    pub fn is_pure(&self) -> bool {
        !self.has(Traits::READS.union(Traits::WRITES).union(Traits::EFFECT))
    }

    /// Whether it is arithmetic, a comparison or a conversion that reads its integer operands as signed.
    pub fn reads_signs(&self) -> bool {
        use Op::*;
        matches!(self.op, SMulHi | SDiv | SRem | AShr | SMin | SMax | Abs | SExt | SIntToFloat)
            || matches!(self.imm, Imm::IntCond(cond) if cond.is_signed())
    }

    /// A memory access's offset, alignment, order and scope.
    #[inline]
    pub fn mem(&self) -> Mem {
        if let Imm::Mem(mem) = self.imm { mem } else { Mem::aligned(1) }
    }

    /// The function that it calls or takes the address of.
    #[inline]
    pub fn func(&self) -> Option<FuncId> {
        if let Imm::Func(func) = self.imm { Some(func) } else { None }
    }

    /// The number in an [`Imm::Index`] or [`Imm::Scale`]; else 0.
    #[inline]
    pub fn number(&self) -> u32 {
        if let Imm::Index(number) | Imm::Scale(number) = self.imm { number } else { 0 }
    }
}

/// What the interpreter and the shader back end ask of an intrinsic.
#[easy_ext::ext(Primitives)]
pub impl Inst {
    /// What an intrinsic asks of the machine that runs it.
    fn primitive(&self) -> Option<Primitive> {
        if let Imm::Intrinsic(id) = self.imm { intrinsic::row(id).primitive } else { None }
    }
}

bitflags::bitflags! {
    /// Promises and modes of one instruction. Where a promise is broken, the result is unspecified.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// `add`, `sub`, `mul`, `shl`, `trunc`: no signed wrap.
        const NSW = 1 << 0;
        /// `add`, `sub`, `mul`, `shl`, `trunc`: no unsigned wrap.
        const NUW = 1 << 1;
        /// Divisions and right shifts: no remainder. Floats: no option regroups, fuses or flushes it.
        const EXACT = 1 << 2;
        /// No operand or result is NaN.
        const NNAN = 1 << 3;
        /// No operand or result is infinite.
        const NINF = 1 << 4;
        /// The sign of a zero does not matter.
        const NSZ = 1 << 5;
        /// A division may become a product with the reciprocal.
        const ARCP = 1 << 6;
        /// May be fused with a neighbour that allows it too.
        const CONTRACT = 1 << 7;
        /// The hardware's approximation will do, for an operation or for a call of the math library.
        const AFN = 1 << 8;
        /// Sums and products may be regrouped.
        const REASSOC = 1 << 9;
        /// A memory access that is never removed, merged or reordered with another such.
        const VOLATILE = 1 << 10;
        /// A load, or a `memcpy`, from memory that nothing writes during the launch.
        const INVARIANT = 1 << 11;
        /// A subgroup operation, or `lane_id`, in code that assumes 32 lanes.
        const WARP32 = 1 << 12;
        /// A coroutine's final suspension.
        const FINAL = 1 << 13;
        /// Inline assembly with no effect but its results.
        const PURE = 1 << 14;
        /// A subnormal `f32` operand or result is a zero of its sign. This is no promise: it changes the result.
        const FTZ = 1 << 15;
        /// An `f32` quotient may be off by two units in the last place.
        const ULP2 = 1 << 16;
        /// Internal: a matrix lies in memory column by column.
        const COLUMN_MAJOR = 1 << 24;
        /// A barrier that need order only shared memory.
        const SHARED_ONLY = 1 << 17;
    }
}

impl Flags {
    /// Every fast-math promise.
    pub const FAST: Flags = Flags::from_bits_retain(0b111_1111 << 3);

    /// The flags that mean something on this opcode. The reader and the builder drop any other.
    pub fn taken_by(op: Op) -> Flags {
        use Shape::*;
        match (op, op.shape()) {
            (Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Trunc, _) => Self::NSW | Self::NUW,
            (Op::SDiv | Op::UDiv | Op::LShr | Op::AShr, _) => Self::EXACT,
            (Op::FDiv, _) => Self::FAST | Self::EXACT | Self::FTZ | Self::ULP2,
            (Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FMin | Op::FMax, _)
            | (Op::Sqrt | Op::Floor | Op::Ceil | Op::FCmp | Op::FConvert, _) => Self::FAST | Self::EXACT | Self::FTZ,
            (_, shape) if op.takes_float_flags() || shape == Approximate => Self::FAST | Self::EXACT,
            (Op::Load, _) | (_, Copy) => Self::VOLATILE | Self::INVARIANT,
            (_, Load | Store | Modify | CompareExchange | Fill) => Self::VOLATILE,
            (Op::LaneId | Op::SubgroupSize | Op::SubgroupBarrier | Op::Ballot | Op::VoteAll | Op::VoteAny, _)
            | (_, Shuffle | Reduce) => Self::WARP32,
            (Op::Call, _) => Self::AFN,
            (Op::Barrier, _) => Self::SHARED_ONLY,
            (Op::CoroSuspend, _) => Self::FINAL,
            (Op::Asm, _) => Self::PURE,
            _ => Self::empty(),
        }
    }
}

/// The part of an instruction that is fixed at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Imm {
    /// Nothing.
    None,
    /// A constant.
    Bits(Bits),
    /// A lane, a word, a position or an alignment.
    Index(u32),
    /// Bytes for each step of an index.
    Scale(u32),
    /// A dimension of the grid.
    Axis(Axis),
    /// An integer comparison.
    IntCond(IntCond),
    /// A float comparison.
    FloatCond(FloatCond),
    /// A memory access.
    Mem(Mem),
    /// How a subgroup's values are combined.
    Reduce(AtomicOp, Scan),
    /// A sample, a gather, a load or a store.
    Texture(TextureMode),
    /// What is asked of a texture.
    Query(TextureQuery),
    /// A derivative along the screen's x or y.
    Derivative(Axis, Precision),
    /// A stack slot.
    Slot(Slot),
    /// A global.
    Global(GlobalId),
    /// A function.
    Func(FuncId),
    /// A message's format.
    Text(Str),
    /// A GPU operation beyond the core opcodes.
    Intrinsic(Intrinsic),
    /// Inline assembly.
    Asm {
        /// The code, with `$0`, `$1`... for the results and then the operands.
        template: Str,
        /// One register class for each, such as `=r,l,f`.
        constraints: Str,
    },
    /// How a call through a pointer passes its operands, where it may reach another compiler's code.
    Convention {
        /// Its arguments.
        args: Data,
        /// Its results.
        results: Data,
    },
    /// A terminator's edges, which are consecutive.
    Edges {
        /// The first.
        first: Edge,
        /// How many.
        count: u32,
    },
    /// A mutable variable.
    Var(Var),
    /// An array of a shader, once pointers are resolved.
    Element {
        /// The array's number.
        root: u32,
        /// One lane of a vector element, rather than all of it.
        lane: Option<u8>,
        /// For `elem_rmw`.
        op: AtomicOp,
    },
}

/// A constant's bits, zero-extended. Two words, so that an [`Inst`] needs no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits(u32, u32);

impl Bits {
    /// Wraps the bits.
    #[inline]
    pub const fn new(bits: u64) -> Self {
        Self(bits as u32, (bits >> 32) as u32)
    }

    /// The bits.
    #[inline]
    pub const fn get(self) -> u64 {
        self.0 as u64 | (self.1 as u64) << 32
    }
}

/// Declares a small enum whose variants have names in the text form.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            /// The name in the text form.
            pub const fn name(self) -> &'static str {
                match self { $($name::$variant => $text,)* }
            }

            /// The variant with this name in the text form.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some($name::$variant),)* _ => None }
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// A dimension of the grid.
    Axis {
        /** The first. */ X "x",
        /** The second. */ Y "y",
        /** The third. */ Z "z",
    }
}

named_enum! {
    /// An integer comparison.
    IntCond {
        /** `==` */ Eq "eq",
        /** `!=` */ Ne "ne",
        /** Signed `<` */ Slt "slt",
        /** Signed `>=` */ Sge "sge",
        /** Signed `>` */ Sgt "sgt",
        /** Signed `<=` */ Sle "sle",
        /** Unsigned `<` */ Ult "ult",
        /** Unsigned `>=` */ Uge "uge",
        /** Unsigned `>` */ Ugt "ugt",
        /** Unsigned `<=` */ Ule "ule",
    }
}

impl IntCond {
    /// The comparison with the opposite result.
    pub const fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The comparison with the same result for swapped operands.
    pub const fn swapped(self) -> Self {
        use IntCond::*;
        [Eq, Ne, Sgt, Sle, Slt, Sge, Ugt, Ule, Ult, Uge][self as usize]
    }

    /// The same ordering of operands that are read as signed.
    pub const fn signed(self) -> Self {
        use IntCond::*;
        [Eq, Ne, Slt, Sge, Sgt, Sle, Slt, Sge, Sgt, Sle][self as usize]
    }

    /// The same ordering of operands that are read as unsigned.
    pub const fn unsigned(self) -> Self {
        use IntCond::*;
        [Eq, Ne, Ult, Uge, Ugt, Ule, Ult, Uge, Ugt, Ule][self as usize]
    }

    /// Whether it reads its operands as signed.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sge | Self::Sgt | Self::Sle)
    }
}

named_enum! {
    /// A float comparison. Its number is the set of outcomes that make it true: 1 for equal, 2 for greater, 4 for
    /// less and 8 for unordered (an operand is NaN).
    FloatCond {
        /** Never. */ False "false",
        /** Equal. */ Oeq "oeq",
        /** Greater. */ Ogt "ogt",
        /** Greater or equal. */ Oge "oge",
        /** Less. */ Olt "olt",
        /** Less or equal. */ Ole "ole",
        /** Less or greater. */ One "one",
        /** Ordered. */ Ord "ord",
        /** Unordered. */ Uno "uno",
        /** Unordered or equal. */ Ueq "ueq",
        /** Unordered or greater. */ Ugt "ugt",
        /** Not less. */ Uge "uge",
        /** Unordered or less. */ Ult "ult",
        /** Not greater. */ Ule "ule",
        /** Not equal. */ Une "une",
        /** Always. */ True "true",
    }
}

impl FloatCond {
    /// The comparison with the opposite result.
    pub const fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    /// The comparison with the same result for swapped operands.
    pub const fn swapped(self) -> Self {
        let set = self as usize;
        Self::ALL[set & 9 | (set & 2) << 1 | (set & 4) >> 1]
    }
}

named_enum! {
    /// The memory order of an atomic operation or a fence, as in C++.
    Order {
        /** Atomic, but orders nothing else. */ Relaxed "relaxed",
        /** Later accesses stay after it. */ Acquire "acquire",
        /** Earlier accesses stay before it. */ Release "release",
        /** Both. */ AcqRel "acq_rel",
        /** Both, and all such operations have one total order. */ SeqCst "seq_cst",
    }
}

named_enum! {
    /// The threads with which an atomic operation or a fence synchronises.
    #[non_exhaustive]
    MemScope {
        /** The subgroup. */ Subgroup "subgroup",
        /** The workgroup. */ Workgroup "workgroup",
        /** The whole grid. */ Device "device",
        /** The host and other devices too. */ System "system",
    }
}

named_enum! {
    /// How `atomic_rmw` or `subgroup_reduce` combines two values.
    #[non_exhaustive]
    AtomicOp {
        /** The operand replaces the old value. Atomics only. */ Exchange "exchange",
        /** Wrapping sum. */ Add "add",
        /** Wrapping difference. Atomics only. */ Sub "sub",
        /** Wrapping product. Reductions only. */ Mul "mul",
        /** Bitwise and. */ And "and",
        /** Bitwise or. */ Or "or",
        /** Bitwise exclusive or. */ Xor "xor",
        /** `!(old & operand)`. Atomics only. */ Nand "nand",
        /** Signed minimum. */ SMin "smin",
        /** Signed maximum. */ SMax "smax",
        /** Unsigned minimum. */ UMin "umin",
        /** Unsigned maximum. */ UMax "umax",
        /** 0 if `old >= operand`, else `old + 1`. Atomics only. */ Inc "inc",
        /** The operand if `old == 0 || old > operand`, else `old - 1`. Atomics only. */ Dec "dec",
        /** Float sum. */ FAdd "fadd",
        /** Float product. Reductions only. */ FMul "fmul",
        /** As `fmin`. */ FMin "fmin",
        /** As `fmax`. */ FMax "fmax",
    }
}

impl AtomicOp {
    /// The opcode that does the same to two values, if there is one.
    pub(crate) const fn opcode(self) -> Option<Op> {
        Some(match self {
            Self::Add => Op::Add,
            Self::Sub => Op::Sub,
            Self::Mul => Op::Mul,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::SMin => Op::SMin,
            Self::SMax => Op::SMax,
            Self::UMin => Op::UMin,
            Self::UMax => Op::UMax,
            Self::FAdd => Op::FAdd,
            Self::FMul => Op::FMul,
            Self::FMin => Op::FMin,
            Self::FMax => Op::FMax,
            Self::Exchange | Self::Nand | Self::Inc | Self::Dec => return None,
        })
    }
}

named_enum! {
    /// Which lanes a `subgroup_reduce` combines.
    Scan {
        /** All members. */ All "all",
        /** Members up to and including this lane. */ Inclusive "inclusive",
        /** Members before this lane. */ Exclusive "exclusive",
    }
}

/// The fixed part of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mem {
    /// Bytes added to the pointer. Always 0 for `memcpy`, `memmove` and `memset`.
    pub offset: i32,
    align_log2: u8,
    /// For atomics and fences.
    pub order: Order,
    /// For atomics and fences.
    pub scope: MemScope,
    /// For `atomic_rmw`.
    pub op: AtomicOp,
}

impl Mem {
    /// A plain access whose address, offset included, is a multiple of `align`.
    #[inline]
    pub const fn aligned(align: u32) -> Self {
        Self { offset: 0, align_log2: 0, order: Order::Relaxed, scope: MemScope::Device, op: AtomicOp::Exchange }
            .with_align(align)
    }

    /// An access aligned as one lane of `ty` is.
    #[inline]
    pub const fn natural(ty: Type) -> Self {
        Self::aligned(ty.lane().bytes())
    }

    /// A power of two that divides the address, offset included.
    #[inline]
    pub const fn align(self) -> u32 {
        1 << self.align_log2
    }

    /// The same with another alignment: the largest power of two that divides `align`.
    #[inline]
    pub const fn with_align(self, align: u32) -> Self {
        Self { align_log2: (align.trailing_zeros() & 31) as u8, ..self }
    }

    /// The same with another offset, and the same promise of alignment.
    #[inline]
    pub const fn with_offset(self, offset: i32) -> Self {
        Self { offset, ..self }
    }

    /// The access `bytes` further on, with the alignment that follows for it.
    #[inline]
    pub const fn advanced(self, bytes: i32) -> Self {
        self.with_offset(self.offset.wrapping_add(bytes)).with_align(self.align() | bytes as u32)
    }

    /// The same with this order and scope.
    pub const fn with_order(self, order: Order, scope: MemScope) -> Self {
        Self { order, scope, ..self }
    }

    /// The same with this `atomic_rmw` operation.
    pub const fn with_op(self, op: AtomicOp) -> Self {
        Self { op, ..self }
    }
}
