//! The table of built-in functions.

use super::overloads::{Pattern, Pattern::*, Shapes, Shapes::*, Signature};
use super::textures::TextureFunction::{self, *};
use crate::shader::builtins::Math::{self, *};
use crate::shader::builtins::operators::Relation;
use crate::wgsl::code::{Builtin, Gather, Op};
use crate::wgsl::types::Scalar::{self, *};
use warpline_ir::{AtomicOp, Axis, Level, Precision, Scan, TextureQuery};

pub struct Callee {
    pub name: &'static str,
    pub rule: Rule,
}

/// How a call is checked.
#[derive(Clone, Copy)]
pub enum Rule {
    /// It takes numbers.
    Overloaded(Op, &'static Signature),
    Bitcast,
    /// Its first argument is a pointer.
    Pointer(PointerFunction),
    Texture(TextureFunction),
}

#[derive(Clone, Copy, PartialEq)]
pub enum PointerFunction {
    Atomic(Builtin),
    /// On a pair of words that is one number, with no result.
    AtomicPair(AtomicOp),
    UniformLoad,
    ArrayLength,
    BufferLength,
    BufferView,
    BufferArrayView,
}

impl Callee {
    pub fn takes_type(&self) -> bool {
        matches!(
            self.rule,
            Rule::Bitcast | Rule::Pointer(PointerFunction::BufferView | PointerFunction::BufferArrayView)
        )
    }

    pub fn must_use(&self) -> bool {
        !matches!(self.rule, Rule::Pointer(PointerFunction::Atomic(_)))
    }
}

const fn set(scalars: &[Scalar]) -> u16 {
    match scalars {
        [] => 0,
        [first, rest @ ..] => 1 << *first as u16 | set(rest),
    }
}

const BOOL: u16 = set(&[Bool]);
const SINGLE: u16 = set(&[F32]);
const FLOATS: u16 = set(&[AbstractFloat, F32, F16, F64]);
const SIGNED: u16 = FLOATS | set(&[AbstractInt, I32, I64, I16]);
const WORDS: u16 = set(&[I32, U32, I64, U64, I16, U16]);
const NUMBERS: u16 = SIGNED | WORDS;

const fn signature(scalars: u16, shapes: Shapes, parameters: &'static [Pattern], result: Pattern) -> Signature {
    Signature { scalars, shapes, parameters, result }
}

const fn each(scalars: u16, parameters: &'static [Pattern]) -> Signature {
    signature(scalars, Any, parameters, Same)
}

const fn fixed(parameters: &'static [Pattern], result: Pattern) -> Signature {
    signature(BOOL, Any, parameters, result)
}

const WORD: Pattern = Fixed(U32, 1);
const FLOAT1: &Signature = &each(FLOATS, &[Same]);
const FLOAT2: &Signature = &each(FLOATS, &[Same; 2]);
const FLOAT3: &Signature = &each(FLOATS, &[Same; 3]);
const SINGLE1: &Signature = &each(SINGLE, &[Same]);
const NUMBER1: &Signature = &each(NUMBERS, &[Same]);
const NUMBER2: &Signature = &each(NUMBERS, &[Same; 2]);
const BITS: &Signature = &each(WORDS, &[Same]);
const BY_INDEX: &Signature = &each(NUMBERS, &[Same, Index]);
const BY_WORD: &Signature = &each(NUMBERS, &[Same, WORD]);
const TEST: &Signature = &signature(BOOL, Any, &[Same], Lane);
const VOTE: &Signature = &fixed(&[Fixed(Bool, 1)], Fixed(Bool, 1));
const BARRIER: &Signature = &fixed(&[], Nothing);
const PACK2: &Signature = &fixed(&[Fixed(F32, 2)], WORD);
const PACK4: &Signature = &fixed(&[Fixed(F32, 4)], WORD);
const PACK_SIGNED: &Signature = &fixed(&[Fixed(I32, 4)], WORD);
const PACK_UNSIGNED: &Signature = &fixed(&[Fixed(U32, 4)], WORD);
const UNPACK2: &Signature = &fixed(&[WORD], Fixed(F32, 2));
const UNPACK4: &Signature = &fixed(&[WORD], Fixed(F32, 4));

const fn overloaded(name: &'static str, op: Op, signature: &'static Signature) -> Callee {
    Callee { name, rule: Rule::Overloaded(op, signature) }
}

const fn math(name: &'static str, function: Math, signature: &'static Signature) -> Callee {
    overloaded(name, Op::Math(function), signature)
}

const fn runtime(name: &'static str, builtin: Builtin, signature: &'static Signature) -> Callee {
    overloaded(name, Op::Builtin(builtin), signature)
}

const fn derivative(name: &'static str, axis: Option<Axis>, precision: Precision) -> Callee {
    runtime(name, Builtin::Derivative(axis, precision), SINGLE1)
}

const fn reduce(name: &'static str, op: AtomicOp, scan: Scan, signature: &'static Signature) -> Callee {
    runtime(name, Builtin::Reduce(op, scan), signature)
}

const fn gather(name: &'static str, from: Gather, signature: &'static Signature) -> Callee {
    runtime(name, Builtin::Gather(from), signature)
}

const fn pointer(name: &'static str, function: PointerFunction) -> Callee {
    Callee { name, rule: Rule::Pointer(function) }
}

const fn atomic(name: &'static str, op: AtomicOp) -> Callee {
    pointer(name, PointerFunction::Atomic(Builtin::Atomic(op)))
}

const fn texture(name: &'static str, function: TextureFunction) -> Callee {
    Callee { name, rule: Rule::Texture(function) }
}

pub static CALLEES: &[Callee] = &[
    Callee { name: "bitcast", rule: Rule::Bitcast },
    overloaded("select", Op::Select, &each(NUMBERS | BOOL, &[Same, Same, Condition])),
    overloaded("all", Op::Relation(Relation::All), TEST),
    overloaded("any", Op::Relation(Relation::Any), TEST),
    math("abs", Abs, NUMBER1),
    math("sign", Sign, &each(SIGNED, &[Same])),
    math("min", Min, NUMBER2),
    math("max", Max, NUMBER2),
    math("clamp", Clamp, &each(NUMBERS, &[Same; 3])),
    math("ceil", Ceil, FLOAT1),
    math("floor", Floor, FLOAT1),
    math("round", Round, FLOAT1),
    math("trunc", Trunc, FLOAT1),
    math("fract", Fract, FLOAT1),
    math("saturate", Saturate, FLOAT1),
    math("sqrt", Sqrt, FLOAT1),
    math("inverseSqrt", InverseSqrt, FLOAT1),
    math("radians", Radians, FLOAT1),
    math("degrees", Degrees, FLOAT1),
    math("sin", Sin, FLOAT1),
    math("cos", Cos, FLOAT1),
    math("tan", Tan, FLOAT1),
    math("asin", Asin, FLOAT1),
    math("acos", Acos, FLOAT1),
    math("atan", Atan, FLOAT1),
    math("sinh", Sinh, FLOAT1),
    math("cosh", Cosh, FLOAT1),
    math("tanh", Tanh, FLOAT1),
    math("asinh", Asinh, FLOAT1),
    math("acosh", Acosh, FLOAT1),
    math("atanh", Atanh, FLOAT1),
    math("exp", Exp, FLOAT1),
    math("exp2", Exp2, FLOAT1),
    math("log", Log, FLOAT1),
    math("log2", Log2, FLOAT1),
    math("atan2", Atan2, FLOAT2),
    math("pow", Pow, FLOAT2),
    math("step", Step, FLOAT2),
    math("fma", Fma, FLOAT3),
    math("smoothstep", SmoothStep, FLOAT3),
    math("mix", Mix, &each(FLOATS, &[Same, Same, SameOrLane])),
    math("ldexp", Ldexp, &each(FLOATS, &[Same, Exponent])),
    math("quantizeToF16", QuantizeToF16, SINGLE1),
    math("modf", Modf, &signature(FLOATS, Any, &[Same], Split)),
    math("frexp", Frexp, &signature(FLOATS, Any, &[Same], Split)),
    math("countLeadingZeros", CountLeadingZeros, BITS),
    math("countTrailingZeros", CountTrailingZeros, BITS),
    math("countOneBits", CountOneBits, BITS),
    math("reverseBits", ReverseBits, BITS),
    math("firstLeadingBit", FirstLeadingBit, BITS),
    math("firstTrailingBit", FirstTrailingBit, BITS),
    math("extractBits", ExtractBits, &each(WORDS, &[Same, WORD, WORD])),
    math("insertBits", InsertBits, &each(WORDS, &[Same, Same, WORD, WORD])),
    math("dot", Dot, &signature(NUMBERS, Vectors, &[Same; 2], Lane)),
    math("length", Length, &signature(FLOATS, Any, &[Same], Lane)),
    math("distance", Distance, &signature(FLOATS, Any, &[Same; 2], Lane)),
    math("normalize", Normalize, &signature(FLOATS, Vectors, &[Same], Same)),
    math("cross", Cross, &signature(FLOATS, Triples, &[Same; 2], Same)),
    math("faceForward", FaceForward, &signature(FLOATS, Vectors, &[Same; 3], Same)),
    math("reflect", Reflect, &signature(FLOATS, Vectors, &[Same; 2], Same)),
    math("refract", Refract, &signature(FLOATS, Vectors, &[Same, Same, Lane], Same)),
    math("transpose", Transpose, &signature(FLOATS, Matrices, &[Same], Transposed)),
    math("determinant", Determinant, &signature(FLOATS, Squares, &[Same], Lane)),
    math("pack4x8snorm", Pack4x8snorm, PACK4),
    math("pack4x8unorm", Pack4x8unorm, PACK4),
    math("pack2x16snorm", Pack2x16snorm, PACK2),
    math("pack2x16unorm", Pack2x16unorm, PACK2),
    math("pack2x16float", Pack2x16float, PACK2),
    math("pack4xI8", Pack4xI8, PACK_SIGNED),
    math("pack4xI8Clamp", Pack4xI8Clamp, PACK_SIGNED),
    math("pack4xU8", Pack4xU8, PACK_UNSIGNED),
    math("pack4xU8Clamp", Pack4xU8Clamp, PACK_UNSIGNED),
    math("unpack4x8snorm", Unpack4x8snorm, UNPACK4),
    math("unpack4x8unorm", Unpack4x8unorm, UNPACK4),
    math("unpack2x16snorm", Unpack2x16snorm, UNPACK2),
    math("unpack2x16unorm", Unpack2x16unorm, UNPACK2),
    math("unpack2x16float", Unpack2x16float, UNPACK2),
    math("unpack4xI8", Unpack4xI8, &fixed(&[WORD], Fixed(I32, 4))),
    math("unpack4xU8", Unpack4xU8, &fixed(&[WORD], Fixed(U32, 4))),
    math("dot4I8Packed", Dot4I8Packed, &fixed(&[WORD; 2], Fixed(I32, 1))),
    math("dot4U8Packed", Dot4U8Packed, &fixed(&[WORD; 2], WORD)),
    derivative("dpdx", Some(Axis::X), Precision::Any),
    derivative("dpdxCoarse", Some(Axis::X), Precision::Coarse),
    derivative("dpdxFine", Some(Axis::X), Precision::Fine),
    derivative("dpdy", Some(Axis::Y), Precision::Any),
    derivative("dpdyCoarse", Some(Axis::Y), Precision::Coarse),
    derivative("dpdyFine", Some(Axis::Y), Precision::Fine),
    derivative("fwidth", None, Precision::Any),
    derivative("fwidthCoarse", None, Precision::Coarse),
    derivative("fwidthFine", None, Precision::Fine),
    runtime("workgroupBarrier", Builtin::Barrier { is_shared_only: true }, BARRIER),
    runtime("storageBarrier", Builtin::Barrier { is_shared_only: false }, BARRIER),
    runtime("textureBarrier", Builtin::Barrier { is_shared_only: false }, BARRIER),
    runtime("subgroupBarrier", Builtin::SubgroupBarrier, BARRIER),
    runtime("subgroupBallot", Builtin::Ballot, &fixed(&[Fixed(Bool, 1)], Fixed(U32, 4))),
    runtime("subgroupElect", Builtin::Elect, &fixed(&[], Fixed(Bool, 1))),
    runtime("subgroupAll", Builtin::Vote(warpline_ir::Op::VoteAll), VOTE),
    runtime("subgroupAny", Builtin::Vote(warpline_ir::Op::VoteAny), VOTE),
    reduce("subgroupAdd", AtomicOp::Add, Scan::All, NUMBER1),
    reduce("subgroupInclusiveAdd", AtomicOp::Add, Scan::Inclusive, NUMBER1),
    reduce("subgroupExclusiveAdd", AtomicOp::Add, Scan::Exclusive, NUMBER1),
    reduce("subgroupMul", AtomicOp::Mul, Scan::All, NUMBER1),
    reduce("subgroupInclusiveMul", AtomicOp::Mul, Scan::Inclusive, NUMBER1),
    reduce("subgroupExclusiveMul", AtomicOp::Mul, Scan::Exclusive, NUMBER1),
    reduce("subgroupMin", AtomicOp::UMin, Scan::All, NUMBER1),
    reduce("subgroupMax", AtomicOp::UMax, Scan::All, NUMBER1),
    reduce("subgroupAnd", AtomicOp::And, Scan::All, BITS),
    reduce("subgroupOr", AtomicOp::Or, Scan::All, BITS),
    reduce("subgroupXor", AtomicOp::Xor, Scan::All, BITS),
    gather("subgroupBroadcastFirst", Gather::First, NUMBER1),
    gather("subgroupBroadcast", Gather::Broadcast, BY_INDEX),
    gather("subgroupShuffle", Gather::Shuffle, BY_INDEX),
    gather("subgroupShuffleXor", Gather::Xor, BY_WORD),
    gather("subgroupShuffleUp", Gather::Up, BY_WORD),
    gather("subgroupShuffleDown", Gather::Down, BY_WORD),
    gather("quadBroadcast", Gather::QuadBroadcast, BY_INDEX),
    gather("quadSwapX", Gather::QuadSwap(1), NUMBER1),
    gather("quadSwapY", Gather::QuadSwap(2), NUMBER1),
    gather("quadSwapDiagonal", Gather::QuadSwap(3), NUMBER1),
    atomic("atomicAdd", AtomicOp::Add),
    atomic("atomicSub", AtomicOp::Sub),
    atomic("atomicMin", AtomicOp::UMin),
    atomic("atomicMax", AtomicOp::UMax),
    atomic("atomicAnd", AtomicOp::And),
    atomic("atomicOr", AtomicOp::Or),
    atomic("atomicXor", AtomicOp::Xor),
    atomic("atomicExchange", AtomicOp::Exchange),
    pointer("atomicLoad", PointerFunction::Atomic(Builtin::AtomicLoad)),
    pointer("atomicStore", PointerFunction::Atomic(Builtin::AtomicStore)),
    pointer("atomicCompareExchangeWeak", PointerFunction::Atomic(Builtin::CompareExchange)),
    pointer("atomicStoreMin", PointerFunction::AtomicPair(AtomicOp::UMin)),
    pointer("atomicStoreMax", PointerFunction::AtomicPair(AtomicOp::UMax)),
    pointer("workgroupUniformLoad", PointerFunction::UniformLoad),
    pointer("arrayLength", PointerFunction::ArrayLength),
    pointer("bufferLength", PointerFunction::BufferLength),
    pointer("bufferView", PointerFunction::BufferView),
    pointer("bufferArrayView", PointerFunction::BufferArrayView),
    texture("textureSample", Sample(Level::Auto)),
    texture("textureSampleBias", Sample(Level::Bias)),
    texture("textureSampleLevel", Sample(Level::Exact)),
    texture("textureSampleGrad", Sample(Level::Gradient)),
    texture("textureSampleBaseClampToEdge", Sample(Level::BaseClamped)),
    texture("textureSampleCompare", Compare(Level::Auto)),
    texture("textureSampleCompareLevel", Compare(Level::Exact)),
    texture("textureGather", GatherChannel),
    texture("textureGatherCompare", GatherCompare),
    texture("textureLoad", Load),
    texture("textureStore", Store),
    texture("textureDimensions", Query(TextureQuery::Width)),
    texture("textureNumLayers", Query(TextureQuery::Layers)),
    texture("textureNumLevels", Query(TextureQuery::Levels)),
    texture("textureNumSamples", Query(TextureQuery::Samples)),
];
