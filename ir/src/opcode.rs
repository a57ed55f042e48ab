//! The opcode table. The parser, printer, verifier and reference manual all read it.
//!
//! "Unspecified" means some value of the right type, which may differ between targets and optimisation levels. It
//! never traps, so every opcode without an effect may be executed speculatively.

use crate::Type;

bitflags::bitflags! {
    /// What passes must know about an opcode.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// The first two operands can be swapped.
        const COMMUTES = 1 << 0;
        /// The result depends on memory.
        const READS = 1 << 1;
        /// May change memory, or let another thread's changes be seen.
        const WRITES = 1 << 2;
        /// Must stay even if its result is unused.
        const EFFECT = 1 << 3;
        /// Threads execute it together: never moved across control flow, nor copied into separate branches.
        const CONVERGENT = 1 << 4;
        /// Ends a block.
        const TERMINATOR = 1 << 5;
        /// Is in no block and available everywhere. Equal ones are one value.
        const FLOATING = 1 << 6;
        /// Belongs to the shape of a coroutine that is not yet split. Never copied.
        const COROUTINE = 1 << 7;
        /// Exists only inside the compiler, never in a module that users make.
        const INTERNAL = 1 << 8;
    }
}

/// An opcode's operands, result and immediate. Arithmetic shapes apply to vectors lane by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// Not an instruction: a constant, an address, a parameter or a result.
    Leaf,
    /// `(int) -> int`
    IntUnary,
    /// `(int, int) -> int`
    IntBinary,
    /// `(int, int, int) -> int`
    IntTernary,
    /// `(float) -> float`
    FloatUnary,
    /// `(float, float) -> float`
    FloatBinary,
    /// `(float, float, float) -> float`
    FloatTernary,
    /// `(f32) -> f32`
    Approximate,
    /// `(T, T) -> i1` with [`Imm::IntCond`](crate::Imm::IntCond); `T` is an integer or a pointer.
    IntCompare,
    /// `(float, float) -> i1` with [`Imm::FloatCond`](crate::Imm::FloatCond).
    FloatCompare,
    /// `(i1, T, T) -> T`
    Select,
    /// `(T) -> U`
    Convert,
    /// `(lane, ...) -> vector`
    Vector,
    /// `(vector) -> lane` with [`Imm::Index`](crate::Imm::Index).
    Extract,
    /// `(vector, lane) -> vector` with [`Imm::Index`](crate::Imm::Index).
    Insert,
    /// `(ptr, i32 | i64) -> ptr` with [`Imm::Scale`](crate::Imm::Scale).
    PtrAdd,
    /// `(ptr) -> T` with [`Imm::Mem`](crate::Imm::Mem).
    Load,
    /// `(ptr, T)` with [`Imm::Mem`](crate::Imm::Mem).
    Store,
    /// `(ptr, T) -> T` with [`Imm::Mem`](crate::Imm::Mem).
    Modify,
    /// `(ptr, expected: T, new: T) -> T` with [`Imm::Mem`](crate::Imm::Mem).
    CompareExchange,
    /// `()` with [`Imm::Mem`](crate::Imm::Mem), of which the order and scope count.
    Fence,
    /// `(to: ptr, from: ptr, bytes: i32 | i64)` with [`Imm::Mem`](crate::Imm::Mem), whose alignment holds for both.
    Copy,
    /// `(to: ptr, byte: i8, bytes: i32 | i64)` with [`Imm::Mem`](crate::Imm::Mem).
    Fill,
    /// `()` with [`Imm::Slot`](crate::Imm::Slot).
    Lifetime,
    /// `() -> i32` with [`Imm::Axis`](crate::Imm::Axis).
    Index,
    /// Exactly these operand types and this result, and no immediate.
    Fixed(&'static [Type], Type),
    /// As `Fixed`, with an [`Imm::Index`](crate::Imm::Index).
    FixedIndex(&'static [Type], Type),
    /// `(value: T, selector: i32, width: i32, members: i32) -> T`. `width` is a power of two that cuts the subgroup
    /// into segments, or 0 for one segment. `members` is CUDA's lane mask, or 0 for the lanes that are active.
    Shuffle,
    /// `(value: T, members: i32) -> T` with [`Imm::Reduce`](crate::Imm::Reduce).
    Reduce,
    /// A [`TextureOperation`](crate::TextureOperation), with [`Imm::Texture`](crate::Imm::Texture).
    Texture,
    /// `(texture, level: i32) -> i32` with [`Imm::Query`](crate::Imm::Query).
    Query,
    /// `(f32) -> f32` with [`Imm::Derivative`](crate::Imm::Derivative).
    Derivative,
    /// `(arguments...) -> results...` with [`Imm::Func`](crate::Imm::Func).
    Call,
    /// `(callee: ptr, arguments...) -> results...`
    CallIndirect,
    /// `(operands...) -> results...` with [`Imm::Intrinsic`](crate::Imm::Intrinsic), whose row gives the types.
    Intrinsic,
    /// `(arguments...) -> results...` with [`Imm::Asm`](crate::Imm::Asm).
    Asm,
    /// `(arguments...)` with [`Imm::Text`](crate::Imm::Text), a `printf` format. Each argument's own type gives its
    /// width, whatever length the format states; `%s` takes a pointer to a string that ends in a zero byte.
    Message,
    /// `(awaiter: ptr, handle: ptr) -> T` with [`Imm::Func`](crate::Imm::Func).
    Await(Type),
    /// `()` with one edge.
    Jump,
    /// `(i1)` with two edges: true, false.
    Branch,
    /// `(int)` with the default edge, then one edge for each case.
    Switch,
    /// `()` with three edges: resumed, destroyed, suspended.
    Suspend,
    /// `(results...)`
    Return,
    /// An internal opcode with this many operands; its own row says the rest.
    Internal(u8),
}

impl Shape {
    /// How many operands; `None` if that varies.
    pub const fn arity(self) -> Option<usize> {
        use Shape::*;
        Some(match self {
            Leaf | Fence | Lifetime | Index | Jump | Suspend => 0,
            IntUnary | FloatUnary | Approximate | Convert | Extract | Load | Derivative | Branch | Switch => 1,
            IntBinary | FloatBinary | IntCompare | FloatCompare | Insert | PtrAdd | Store | Modify => 2,
            Reduce | Query | Await(_) => 2,
            IntTernary | FloatTernary | Select | CompareExchange | Copy | Fill => 3,
            Shuffle => 4,
            Fixed(operands, _) | FixedIndex(operands, _) => operands.len(),
            Internal(operands) => operands as usize,
            Vector | Texture | Call | CallIndirect | Intrinsic | Asm | Message | Return => return None,
        })
    }
}

const VOID: Type = Type::VOID;
const I1: Type = Type::I1;
const I32: Type = Type::I32;
const I64: Type = Type::I64;
const PTR: Type = Type::PTR;

macro_rules! opcodes {
    ($($op:ident $name:literal $shape:expr, [$($traits:ident)*] $doc:literal;)*) => {
        /// What an instruction does. Its name is stable, and its number is not. An internal opcode exists only between
        /// passes: the verifier refuses it in an input, and a later version may drop it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        #[repr(u16)]
        pub enum Op {$(#[doc = $doc] $op,)*}

        const COUNT: usize = [$($name),*].len();
        static SHAPES: [Shape; COUNT] = { use Shape::*; [$($shape),*] };
        static TRAITS: [Traits; COUNT] = [$(Traits::empty()$(.union(Traits::$traits))*),*];

        impl Op {
            /// Every opcode.
            pub const ALL: [Op; COUNT] = [$(Op::$op),*];

            /// The name in the text form.
            pub const fn name(self) -> &'static str {
                match self { $(Op::$op => $name,)* }
            }

            /// The opcode with this name in the text form.
            pub fn from_name(name: &str) -> Option<Op> {
                match name { $($name => Some(Op::$op),)* _ => None }
            }

            /// The meaning, as the reference manual gives it.
            pub const fn doc(self) -> &'static str {
                match self { $(Op::$op => $doc,)* }
            }
        }
    };
}

opcodes! {
    Const "const" Leaf, [FLOATING] "A scalar constant; for a vector type, that scalar in every lane. Null is 0.";
    Undef "undef" Leaf, [FLOATING] "An unspecified value.";
    SlotAddr "slot_addr" Leaf, [FLOATING] "A stack slot's address, as a private or a generic pointer.";
    GlobalAddr "global_addr" Leaf, [FLOATING] "A global's address, in its own space or as a generic pointer.";
    FuncAddr "func_addr" Leaf, [FLOATING] "A function's address, as a generic pointer.";
    Param "param" Leaf, [] "A block parameter.";
    Result "result" Leaf, [] "One result of an instruction that has several.";
    Alias "alias" Leaf, [INTERNAL] "Internal. A value that was replaced, until the pass that did so resolves it.";
    VarGet "var_get" Internal(0), [INTERNAL EFFECT] "Internal. The variable in `Imm::Var`.";
    VarSet "var_set" Internal(1), [INTERNAL EFFECT] "Internal. Assigns the variable in `Imm::Var`.";

    Add "add" IntBinary, [COMMUTES] "Wrapping sum.";
    Sub "sub" IntBinary, [] "Wrapping difference.";
    Mul "mul" IntBinary, [COMMUTES] "Low half of the product.";
    SMulHi "smulhi" IntBinary, [COMMUTES] "High half of the signed product.";
    UMulHi "umulhi" IntBinary, [COMMUTES] "High half of the unsigned product.";
    SDiv "sdiv" IntBinary, [] "Signed quotient, rounded toward zero. Unspecified for a zero divisor or on overflow.";
    UDiv "udiv" IntBinary, [] "Unsigned quotient. Unspecified for a zero divisor.";
    SRem "srem" IntBinary, [] "Signed remainder, with the dividend's sign. Unspecified where `sdiv` is.";
    URem "urem" IntBinary, [] "Unsigned remainder. Unspecified for a zero divisor.";
    And "and" IntBinary, [COMMUTES] "Bitwise and.";
    Or "or" IntBinary, [COMMUTES] "Bitwise or.";
    Xor "xor" IntBinary, [COMMUTES] "Bitwise exclusive or.";
    Shl "shl" IntBinary, [] "Left shift. Unspecified for an amount of the width or more.";
    LShr "lshr" IntBinary, [] "Right shift that brings in zeros. Unspecified where `shl` is.";
    AShr "ashr" IntBinary, [] "Right shift that copies the sign. Unspecified where `shl` is.";
    FunnelShl "fshl" IntTernary, [] "High half of `a:b` shifted left by `c` modulo the width; a rotate if `a` is `b`.";
    FunnelShr "fshr" IntTernary, [] "Low half of `a:b` shifted right by `c` modulo the width.";
    SMin "smin" IntBinary, [COMMUTES] "Signed minimum.";
    SMax "smax" IntBinary, [COMMUTES] "Signed maximum.";
    UMin "umin" IntBinary, [COMMUTES] "Unsigned minimum.";
    UMax "umax" IntBinary, [COMMUTES] "Unsigned maximum.";
    Abs "abs" IntUnary, [] "Magnitude. The most negative number is its own.";
    PopCount "popcount" IntUnary, [] "Number of one bits.";
    Clz "clz" IntUnary, [] "Number of leading zeros; the width for 0.";
    Ctz "ctz" IntUnary, [] "Number of trailing zeros; the width for 0.";
    BitReverse "bit_reverse" IntUnary, [] "The bits in reverse order.";
    ByteSwap "byte_swap" IntUnary, [] "The bytes in reverse order.";
    ICmp "icmp" IntCompare, [] "Compares integers or pointers.";

    FAdd "fadd" FloatBinary, [COMMUTES] "Sum, rounded to nearest even. A NaN result's sign and payload are unspecified.";
    FSub "fsub" FloatBinary, [] "Difference.";
    FMul "fmul" FloatBinary, [COMMUTES] "Product.";
    FDiv "fdiv" FloatBinary, [] "Quotient.";
    Fma "fma" FloatTernary, [COMMUTES] "`a * b + c`, rounded once on a target that can, else twice.";
    FMin "fmin" FloatBinary, [COMMUTES] "Minimum; with one NaN, the other operand. Between 0 and -0, either.";
    FMax "fmax" FloatBinary, [COMMUTES] "Maximum; with one NaN, the other operand. Between 0 and -0, either.";
    CopySign "copysign" FloatBinary, [] "The first operand with the second's sign bit.";
    FNeg "fneg" FloatUnary, [] "Flips the sign.";
    FAbs "fabs" FloatUnary, [] "Clears the sign.";
    Sqrt "sqrt" FloatUnary, [] "Square root.";
    Floor "floor" FloatUnary, [] "Rounds down to a whole number.";
    Ceil "ceil" FloatUnary, [] "Rounds up to a whole number.";
    FTrunc "ftrunc" FloatUnary, [] "Rounds toward zero to a whole number.";
    RoundEven "round_even" FloatUnary, [] "Rounds to the nearest whole number, ties to even.";
    ApproxRcp "approx_rcp" Approximate, [] "The hardware's `1 / x`. Approximations may treat subnormals as zero.";
    ApproxRsqrt "approx_rsqrt" Approximate, [] "The hardware's `1 / sqrt(x)`.";
    ApproxExp2 "approx_exp2" Approximate, [] "The hardware's `2^x`.";
    ApproxLog2 "approx_log2" Approximate, [] "The hardware's base-2 logarithm.";
    ApproxSin "approx_sin" Approximate, [] "The hardware's sine.";
    ApproxCos "approx_cos" Approximate, [] "The hardware's cosine.";
    FCmp "fcmp" FloatCompare, [] "Compares floats.";

    Select "select" Select, [] "The second operand if the first is true, else the third.";
    Trunc "trunc" Convert, [] "The low bits of a wider integer.";
    ZExt "zext" Convert, [] "A narrower integer, extended with zeros.";
    SExt "sext" Convert, [] "A narrower integer, extended with its sign.";
    FConvert "fconvert" Convert, [] "A float of another type, rounded to nearest even.";
    SIntToFloat "sitofp" Convert, [] "A signed integer, rounded to nearest even.";
    UIntToFloat "uitofp" Convert, [] "An unsigned integer, rounded to nearest even.";
    FloatToSInt "fptosi" Convert, [] "Rounds toward zero to a signed integer. Unspecified out of range and for NaN.";
    FloatToUInt "fptoui" Convert, [] "Rounds toward zero to an unsigned integer. Unspecified out of range and for NaN.";
    FloatToSIntSat "fptosi_sat" Convert, [] "As `fptosi`, but clamps, and NaN gives 0.";
    FloatToUIntSat "fptoui_sat" Convert, [] "As `fptoui`, but clamps, and NaN gives 0.";
    Bitcast "bitcast" Convert, [] "The same bits, between an integer and a float of one width.";
    PtrToInt "ptr_to_int" Convert, [] "A pointer as an `i64`. Its low bits show its alignment; the rest are the target's.";
    IntToPtr "int_to_ptr" Convert, [] "An `i64` as a pointer.";
    PtrToOffset "ptr_to_offset" Convert, [] "A shared, cluster or tensor pointer as an `i32`: its offset in that space, as CUDA code holds it. Null gives 0.";
    OffsetToPtr "offset_to_ptr" Convert, [] "The pointer with this `i32` offset in the shared, cluster or tensor space. Offset 0 is no null.";
    SpaceCast "space_cast" Convert, [] "A pointer to or from the generic space. Null stays null.";

    Vector "vector" Vector, [] "A vector of these lanes.";
    Extract "extract" Extract, [] "One lane.";
    Insert "insert" Insert, [] "The vector with one lane replaced.";

    PtrAdd "ptr_add" PtrAdd, [] "The pointer plus `scale` bytes for each of a signed index. It keeps the pointer's object.";
    Load "load" Load, [READS] "Reads memory, little-endian. Uninitialised bytes are unspecified.";
    Store "store" Store, [WRITES EFFECT] "Writes memory.";
    AtomicLoad "atomic_load" Load, [READS WRITES EFFECT] "Reads atomically.";
    AtomicStore "atomic_store" Store, [READS WRITES EFFECT] "Writes atomically.";
    AtomicRmw "atomic_rmw" Modify, [READS WRITES EFFECT] "Combines the operand into memory atomically; yields the old value.";
    AtomicCas "atomic_cas" CompareExchange, [READS WRITES EFFECT] "Strong compare-exchange on integers; yields the old value.";
    Fence "fence" Fence, [READS WRITES EFFECT] "Orders this thread's memory accesses.";
    MemCopy "memcpy" Copy, [READS WRITES EFFECT] "Copies between ranges that are the same or do not overlap.";
    MemMove "memmove" Copy, [READS WRITES EFFECT] "Copies between ranges that may overlap.";
    MemSet "memset" Fill, [WRITES EFFECT] "Fills a range with one byte.";
    LifetimeStart "lifetime_start" Lifetime, [EFFECT] "The slot is live and uninitialised. A slot with none is always live.";
    LifetimeEnd "lifetime_end" Lifetime, [EFFECT] "The slot is dead: it must not be read or written.";

    LocalId "local_id" Index, [] "The thread's position in its workgroup.";
    GroupId "group_id" Index, [] "The workgroup's position in the grid.";
    GroupSize "group_size" Index, [] "Threads in a workgroup.";
    GroupCount "group_count" Index, [] "Workgroups in the grid.";
    LaneId "lane_id" Fixed(&[], I32), [] "The thread's position in its subgroup.";
    SubgroupSize "subgroup_size" Fixed(&[], I32), [] "Lanes in a subgroup.";
    KernelState "kernel_state" Fixed(&[], PTR), [] "The address of this thread's copy of the module's kernel state.";

    Barrier "barrier" Fixed(&[], VOID), [READS WRITES EFFECT CONVERGENT] "Waits for the workgroup's threads that have not returned, and orders their memory accesses.";
    BarrierCount "barrier_count" Fixed(&[I1], I32), [READS WRITES EFFECT CONVERGENT] "A barrier that counts the threads whose operand is true.";
    UniformLoad "uniform_load" Load, [READS WRITES EFFECT CONVERGENT] "A load from shared memory between two barriers; the result is uniform.";
    SubgroupBarrier "subgroup_barrier" Fixed(&[I32], VOID), [READS WRITES EFFECT CONVERGENT] "A barrier for the member lanes.";
    Shuffle "shuffle" Shuffle, [EFFECT CONVERGENT] "The value in the segment's lane `selector` modulo the width.";
    ShuffleXor "shuffle_xor" Shuffle, [EFFECT CONVERGENT] "The value in lane `lane ^ selector`; the lane's own if that is past its segment's end.";
    ShuffleUp "shuffle_up" Shuffle, [EFFECT CONVERGENT] "The value in lane `lane - selector`; the lane's own if that is outside its segment.";
    ShuffleDown "shuffle_down" Shuffle, [EFFECT CONVERGENT] "The value in lane `lane + selector`; the lane's own if that is outside its segment.";
    Ballot "ballot" FixedIndex(&[I1, I32], I32), [EFFECT CONVERGENT] "One 32-bit word of the mask of member lanes whose operand is true.";
    VoteAll "vote_all" Fixed(&[I1, I32], I1), [EFFECT CONVERGENT] "Whether the operand is true in all member lanes.";
    VoteAny "vote_any" Fixed(&[I1, I32], I1), [EFFECT CONVERGENT] "Whether the operand is true in any member lane.";
    SubgroupReduce "subgroup_reduce" Reduce, [EFFECT CONVERGENT] "Combines the member lanes' values: all of them, or those up to this lane.";

    TextureSample "texture_sample" Texture, [READS CONVERGENT] "The filtered texel at these coordinates, or the filtered result of comparisons. A layer is clamped.";
    TextureGather "texture_gather" Texture, [READS] "One channel, or one comparison, of each of the four texels that a linear filter would mix.";
    TextureLoad "texture_load" Texture, [READS] "One texel. Coordinates, layer, level and sample are clamped, as unsigned numbers.";
    TextureStore "texture_store" Texture, [WRITES EFFECT] "Writes one texel of a storage texture. Out of bounds, it writes nothing or some other texel.";
    TextureQuery "texture_query" Query, [] "A size or a count of a texture. Only the sizes of one with mip levels heed the level, which is clamped.";
    Derivative "derivative" Derivative, [READS CONVERGENT] "How much the operand changes from a fragment to the next.";
    Discard "discard" Fixed(&[], VOID), [READS WRITES EFFECT] "Drops the fragment. Its thread goes on for its neighbours' derivatives, and writes no more buffers or textures.";

    Call "call" Call, [READS WRITES EFFECT CONVERGENT] "Calls a function.";
    CallIndirect "call_indirect" CallIndirect, [READS WRITES EFFECT CONVERGENT] "Calls a function of exactly this signature by its address.";
    Intrinsic "intrinsic" Intrinsic, [READS WRITES EFFECT CONVERGENT] "One of the GPU operations beyond these opcodes. Each states which of the effects it has.";
    Asm "asm" Asm, [READS WRITES EFFECT CONVERGENT] "Inline PTX, with LLVM's template and constraint syntax.";
    Print "print" Message, [READS EFFECT] "Sends a formatted message to the host.";
    Alloc "alloc" Fixed(&[I64], PTR), [READS WRITES EFFECT] "Allocates this many bytes of heap, aligned to 16.";
    TryAlloc "try_alloc" Fixed(&[I64], PTR), [READS WRITES EFFECT] "As `alloc`, but yields null if the heap has no room.";
    AllocSize "alloc_size" Fixed(&[PTR], I64), [READS EFFECT] "The bytes in a block of the heap: at least those that were asked for.";
    Free "free" Fixed(&[PTR], VOID), [READS WRITES EFFECT] "Gives back what `alloc` or `try_alloc` yielded; null is ignored.";
    StackAlloc "stack_alloc" FixedIndex(&[I64], PTR), [WRITES EFFECT] "Takes this many bytes of the thread's stack, with the given alignment. Traps if there is no room.";
    StackSave "stack_save" Fixed(&[], I32), [EFFECT] "A mark for `stack_restore`.";
    StackRestore "stack_restore" Fixed(&[I32], VOID), [WRITES EFFECT] "Gives back what `stack_alloc` took since the mark. A function must do so before it returns or suspends.";

    CoroId "coro_id" FixedIndex(&[PTR], VOID), [EFFECT COROUTINE] "Marks a coroutine, and gives its promise (a slot's address, or null) and the alignment its allocator promises.";
    CoroAlloc "coro_alloc" Fixed(&[], I1), [EFFECT COROUTINE] "Whether the frame needs memory: false once it is elided.";
    CoroSize "coro_size" Fixed(&[], I64), [EFFECT COROUTINE] "The frame's size.";
    CoroAlign "coro_align" Fixed(&[], I64), [EFFECT COROUTINE] "The frame's alignment.";
    CoroBegin "coro_begin" Fixed(&[PTR], PTR), [READS WRITES EFFECT COROUTINE] "Makes the frame in the given memory, and yields the handle.";
    CoroSave "coro_save" Fixed(&[], VOID), [READS WRITES EFFECT COROUTINE] "From here the coroutine counts as suspended at the next `coro_suspend`.";
    CoroFree "coro_free" Fixed(&[PTR], PTR), [EFFECT COROUTINE] "The memory that `coro_begin` was given; null if the frame is elided.";
    CoroEnd "coro_end" Fixed(&[], VOID), [READS WRITES EFFECT COROUTINE] "Returns to whoever resumed or destroyed the coroutine; on the first entry, goes on.";
    CoroInRamp "coro_in_ramp" Fixed(&[], I1), [EFFECT COROUTINE] "Whether this is the coroutine's first entry: false once it is resumed or destroyed.";
    AwaitVoid "await_void" Await(VOID), [READS WRITES EFFECT CONVERGENT COROUTINE] "Calls `await_suspend`, then goes on to the suspension.";
    AwaitBool "await_bool" Await(I1), [READS WRITES EFFECT CONVERGENT COROUTINE] "Calls `await_suspend` and yields its answer: true to suspend.";
    AwaitHandle "await_handle" Await(VOID), [READS WRITES EFFECT CONVERGENT COROUTINE] "Calls `await_suspend`, suspends, and transfers to the handle that it returned.";
    CoroResume "coro_resume" Fixed(&[PTR], VOID), [READS WRITES EFFECT CONVERGENT] "Runs a suspended coroutine until it next suspends.";
    CoroDestroy "coro_destroy" Fixed(&[PTR], VOID), [READS WRITES EFFECT CONVERGENT] "Runs a suspended coroutine's clean-up.";
    CoroDone "coro_done" Fixed(&[PTR], I1), [READS] "Whether the coroutine is at its final suspension.";
    CoroPromise "coro_promise" FixedIndex(&[PTR], PTR), [] "The address of a handle's promise, which has the given alignment.";
    CoroFromPromise "coro_from_promise" FixedIndex(&[PTR], PTR), [] "The handle of a promise, which has the given alignment.";
    CoroNoop "coro_noop" Fixed(&[], PTR), [] "A handle that does nothing when resumed or destroyed, and is never done.";

    CoroTransfer "coro_transfer" Internal(1), [INTERNAL EFFECT COROUTINE] "Internal. `(handle: ptr)`: the next suspension goes on in this coroutine.";
    FrameAlloc "frame_alloc" Internal(0), [INTERNAL EFFECT COROUTINE] "Internal. `() -> i1`: a split coroutine's `coro_alloc`, until its creator decides on elision.";
    FrameBegin "frame_begin" Internal(2), [INTERNAL READS WRITES EFFECT COROUTINE] "Internal. `(memory: ptr, frame_alloc: i1) -> ptr`: its `coro_begin`; `Imm::Index` says which coroutine.";
    FrameLocal "frame_local" Internal(1), [INTERNAL] "Internal. `(handle: ptr) -> ptr`: the address of a split coroutine's local, whose offset in the frame is `Imm::Index`.";

    ElemLoad "elem_load" Internal(1), [INTERNAL READS] "Internal. `(index: i32) -> T`: reads an element of a shader's root, named by `Imm::Element`.";
    ElemStore "elem_store" Internal(2), [INTERNAL WRITES EFFECT] "Internal. `(index: i32, T)`: writes an element.";
    ElemRmw "elem_rmw" Internal(2), [INTERNAL READS WRITES EFFECT] "Internal. `(index: i32, T) -> T`: `atomic_rmw` on an element.";
    ElemCas "elem_cas" Internal(3), [INTERNAL READS WRITES EFFECT] "Internal. `(index: i32, expected: T, new: T) -> T`: a strong `atomic_cas` on an element.";
    ElemUniformLoad "elem_uniform_load" Internal(1), [INTERNAL READS WRITES EFFECT CONVERGENT] "Internal. `(index: i32) -> T`: `uniform_load` of an element.";
    ElemCount "elem_count" Internal(0), [INTERNAL] "Internal. `() -> i32`: how many elements a root has.";
    MatrixLoad "matrix_load" Internal(2), [INTERNAL READS EFFECT CONVERGENT] "Internal. `(ptr, stride: i32) -> matrix`. Once pointers are resolved, it has an index, and its stride counts the root's elements.";
    MatrixStore "matrix_store" Internal(3), [INTERNAL WRITES EFFECT CONVERGENT] "Internal. `(ptr, stride: i32, matrix)`, as for `matrix_load`.";
    MatrixProduct "matrix_product" Internal(3), [INTERNAL EFFECT CONVERGENT] "Internal. `(a, b, sum) -> sum`, on matrices.";
    MatrixGet "matrix_get" Internal(1), [INTERNAL READS] "Internal. `(matrix) -> T`: this lane's element `Imm::Index`.";
    MatrixSet "matrix_set" Internal(2), [INTERNAL READS] "Internal. `(matrix, T) -> matrix`: the same with that element replaced.";
    ShaderFunction "shader_function" Internal(2), [INTERNAL] "Internal. `(T, T) -> U`: one of WGSL's own functions on floats; `Imm::Index` says which.";
    LocalIndex "local_index" Internal(0), [INTERNAL] "Internal. `() -> i32`: the thread's place in its workgroup, row by row, as a shader's device has it.";
    SubgroupId "subgroup_id" Internal(0), [INTERNAL] "Internal. `() -> i32`: the subgroup's place in its workgroup.";
    SubgroupCount "subgroup_count" Internal(0), [INTERNAL] "Internal. `() -> i32`: subgroups in a workgroup.";

    Jump "jump" Jump, [TERMINATOR EFFECT] "Goes to a block.";
    Branch "branch" Branch, [TERMINATOR EFFECT] "Goes to the first block if the operand is true, else to the second.";
    Switch "switch" Switch, [TERMINATOR EFFECT] "Goes to the case that equals the operand, else to the default.";
    Return "return" Return, [TERMINATOR EFFECT] "Returns the function's results.";
    TailCall "tail_call" Call, [TERMINATOR READS WRITES EFFECT CONVERGENT] "Ends this function's slots, then calls one with the same results, in constant stack.";
    TailCallIndirect "tail_call_indirect" CallIndirect, [TERMINATOR READS WRITES EFFECT CONVERGENT] "A tail call by address.";
    CoroSuspend "coro_suspend" Suspend, [TERMINATOR READS WRITES EFFECT COROUTINE] "Suspends along the third edge; a resume continues on the first, a destroy on the second.";
    Raise "raise" Message, [TERMINATOR READS EFFECT] "Raises a language's exception. A hook or the runtime says how; by default it traps.";
    Trap "trap" Message, [TERMINATOR READS EFFECT] "Fails the launch with a message.";
    Unreachable "unreachable" Fixed(&[], VOID), [TERMINATOR EFFECT] "A promise that no thread gets here.";
}

/// In [`INLINE_OPERANDS`], an opcode whose operands are in the body's pool.
const POOLED: u8 = u8::MAX;

static INLINE_OPERANDS: [u8; COUNT] = {
    let mut counts = [POOLED; COUNT];
    let mut op = 0;
    while op < COUNT {
        if let Some(arity @ 0..=3) = SHAPES[op].arity() {
            counts[op] = arity as u8;
        }
        op += 1;
    }
    counts
};

impl Op {
    /// The operands, result and immediate.
    #[doc(hidden)]
    #[inline]
    pub fn shape(self) -> Shape {
        SHAPES[self as usize]
    }

    /// Whether the opcode has any of these traits. One instruction may have fewer.
    #[doc(hidden)]
    #[inline]
    pub fn has(self, traits: Traits) -> bool {
        TRAITS[self as usize].intersects(traits)
    }

    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.has(Traits::TERMINATOR)
    }

    /// Whether the result depends on the operands alone, so that it can be moved, merged and removed.
    #[inline]
    pub fn is_pure(self) -> bool {
        !self.has(Traits::READS.union(Traits::WRITES).union(Traits::EFFECT))
    }

    /// Whether it is float arithmetic or a comparison of floats, and so heeds the fast-math flags.
    #[inline]
    pub fn takes_float_flags(self) -> bool {
        matches!(self.shape(), Shape::FloatUnary | Shape::FloatBinary | Shape::FloatTernary | Shape::FloatCompare)
    }
}

/// Where a body keeps an instruction's operands.
#[easy_ext::ext(OperandStorage)]
pub impl Op {
    /// How many operands are in [`Inst::args`](crate::Inst::args); `None` if they are in the body's pool.
    #[inline]
    fn inline_operands(self) -> Option<usize> {
        let count = INLINE_OPERANDS[self as usize];
        (count != POOLED).then_some(count as usize)
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
