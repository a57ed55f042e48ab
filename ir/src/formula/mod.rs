//! Formulas that write IR: arithmetic on an [`Expr`] appends instructions to its [`Code`].
//!
//! The math library and the portable definitions of [intrinsics](crate::intrinsic) are written this way.

mod float;

pub use float::{INFINITY, NAN, two_to};

use crate::rewrite::*;
use crate::{Block, Body, Builder, Flags, FloatCond, FuncId, IntCond, Loc, Mem, Op, Type, Value};
use std::cell::{Cell, RefCell};
use std::ops;

/// What a target promises about its float arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arithmetic {
    /// PTX and the interpreter: operations happen as written, `fma` rounds once, and the `approx_*` opcodes are good to
    /// about one unit in the last place.
    #[default]
    Strict,
    /// Shader languages: the driver may split an `fma`, flush subnormals and approximate coarsely.
    Loose,
}

/// A list of constants, once for `f32` and once for `f64`.
pub struct Numbers {
    /// For `f32`.
    pub single: &'static [f64],
    /// For `f64`.
    pub double: &'static [f64],
}

/// A function's body while it is written.
pub struct Code {
    body: RefCell<Body>,
    block: Cell<Block>,
    arithmetic: Arithmetic,
    loc: Loc,
    /// How many of the body's values were there before the formula.
    earlier: usize,
    /// The function that holds a formula's rare and large part. It need only be defined once some code has called it.
    slow_path: FuncId,
    calls_slow_path: Cell<bool>,
}

impl Code {
    /// Starts a new function's body.
    pub fn new(arithmetic: Arithmetic, slow_path: FuncId) -> Self {
        let mut body = Body::with_capacity(64, 1);
        let entry = body.add_block();
        Self { slow_path, ..Self::at_end(body, entry, Loc::default(), arithmetic) }
    }

    fn at_end(body: Body, block: Block, loc: Loc, arithmetic: Arithmetic) -> Self {
        let (earlier, body, block) = (body.num_values(), RefCell::new(body), Cell::new(block));
        Self { body, block, arithmetic, loc, earlier, slow_path: FuncId::NONE, calls_slow_path: Cell::new(false) }
    }

    /// Writes a formula at the end of a builder's block, and leaves the builder where the formula ends.
    pub fn append<R>(b: &mut Builder, arithmetic: Arithmetic, formula: impl FnOnce(&Code) -> R) -> R {
        let block = b.current_block();
        let code = Self::at_end(std::mem::take(&mut **b), block, b.loc, arithmetic);
        let (result, end) = (formula(&code), code.block.get());
        **b = code.into_body();
        b.switch_to(end);
        result
    }

    /// Lends out a builder at the end of the code.
    pub fn with_builder<R>(&self, action: impl FnOnce(&mut Builder) -> R) -> R {
        let body = &mut self.body.borrow_mut();
        let mut builder = Builder::at_end(body, self.block.get());
        builder.loc = self.loc;
        action(&mut builder)
    }

    /// The value that `action` makes, as an expression.
    pub fn emit(&self, action: impl FnOnce(&mut Builder) -> Value) -> Expr<'_> {
        self.expr(self.with_builder(action))
    }

    /// A value of the body, as an expression.
    pub fn expr(&self, value: Value) -> Expr<'_> {
        Expr { code: self, value, ty: self.body.borrow().ty(value) }
    }

    /// An integer constant.
    pub fn int(&self, ty: Type, number: i64) -> Expr<'_> {
        self.emit(|builder| builder.int(ty, number))
    }

    /// Whether any code so far calls the slow path.
    pub fn calls_slow_path(&self) -> bool {
        self.calls_slow_path.get()
    }

    /// Adds a parameter to the current block.
    pub fn param(&self, ty: Type) -> Expr<'_> {
        self.emit(|builder| builder.add_param(self.block.get(), ty))
    }

    /// Returns from the function.
    pub fn ret(&self, results: &[Value]) {
        self.emit(|builder| builder.ret(results));
    }

    /// The finished body.
    pub fn into_body(self) -> Body {
        let mut body = self.body.into_inner();
        // A formula depends on the order of its operations, which only a shader's driver would change.
        for value in body.values_from(self.earlier).filter(|_| self.arithmetic == Arithmetic::Loose) {
            if body[value].op.takes_float_flags() {
                body[value].flags |= Flags::EXACT;
            }
        }
        body
    }

    fn new_blocks<const N: usize>(&self) -> [Block; N] {
        std::array::from_fn(|_| self.body.borrow_mut().add_block())
    }
}

/// A value of the function that is being written.
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    /// Where it is written.
    pub code: &'a Code,
    /// The IR value.
    pub value: Value,
    /// Its type.
    pub ty: Type,
}

/// An expression, or a number that takes the type of the expression beside it.
pub trait Term<'a>: Copy {
    /// This as an expression of the type of `other`.
    fn beside(self, other: Expr<'a>) -> Expr<'a>;
}

impl<'a> Term<'a> for Expr<'a> {
    fn beside(self, _: Expr<'a>) -> Expr<'a> {
        self
    }
}

impl<'a> Term<'a> for f64 {
    fn beside(self, other: Expr<'a>) -> Expr<'a> {
        other.code.emit(|builder| builder.float(other.ty, self))
    }
}

impl<'a> Term<'a> for i64 {
    fn beside(self, other: Expr<'a>) -> Expr<'a> {
        other.int(other.ty, self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $int:ident $($float:ident)?;)*) => {$(
        impl<'a, T: Term<'a>> ops::$name<T> for Expr<'a> {
            type Output = Expr<'a>;

            fn $method(self, other: T) -> Expr<'a> {
                $(if self.ty.is_float() {
                    return self.binary(Op::$float, other);
                })?
                self.binary(Op::$int, other)
            }
        }

        $(impl<'a> ops::$name<Expr<'a>> for f64 {
            type Output = Expr<'a>;

            fn $method(self, other: Expr<'a>) -> Expr<'a> {
                self.beside(other).binary(Op::$float, other)
            }
        })?
    )*};
}

operators! {
    Add add Add FAdd; Sub sub Sub FSub; Mul mul Mul FMul; Div div UDiv FDiv;
    BitAnd bitand And; BitOr bitor Or; BitXor bitxor Xor; Shl shl Shl; Shr shr AShr;
}

impl<'a> ops::Neg for Expr<'a> {
    type Output = Expr<'a>;

    fn neg(self) -> Expr<'a> {
        if self.ty.is_float() { self.unary(Op::FNeg) } else { self.like(0) - self }
    }
}

impl<'a> ops::Not for Expr<'a> {
    type Output = Expr<'a>;

    fn not(self) -> Expr<'a> {
        self ^ -1
    }
}

macro_rules! comparisons {
    ($($method:ident $int:ident $float:ident;)*) => {$(
        /// Signed for integers, and false if a float is NaN.
        pub fn $method(self, other: impl Term<'a>) -> Self {
            let other = other.beside(self).value;
            self.code.emit(|builder| match self.ty.is_float() {
                true => builder.fcmp(FloatCond::$float, self.value, other),
                false => builder.icmp(IntCond::$int, self.value, other),
            })
        }
    )*};
}

impl<'a> Expr<'a> {
    comparisons! { equals Eq Oeq; differs Ne One; less Slt Olt; at_most Sle Ole; greater Sgt Ogt; at_least Sge Oge; }

    /// Unsigned `<`.
    pub fn below(self, other: impl Term<'a>) -> Self {
        let other = other.beside(self).value;
        self.code.emit(|builder| builder.icmp(IntCond::Ult, self.value, other))
    }

    /// Whether the target has [`Arithmetic::Strict`].
    pub fn is_strict(self) -> bool {
        self.code.arithmetic == Arithmetic::Strict
    }

    /// A constant of this expression's type.
    pub fn like(self, number: impl Term<'a>) -> Self {
        number.beside(self)
    }

    /// An integer constant of any type.
    pub fn int(self, ty: Type, number: i64) -> Self {
        self.code.int(ty, number)
    }

    /// An opcode with this one operand.
    pub fn unary(self, op: Op) -> Self {
        self.code.emit(|builder| builder.unary(op, self.value))
    }

    /// An opcode with this and another operand.
    pub fn binary(self, op: Op, other: impl Term<'a>) -> Self {
        let other = other.beside(self).value;
        self.code.emit(|builder| builder.binary(op, self.value, other))
    }

    /// An opcode with this and two more operands.
    pub fn ternary(self, op: Op, second: impl Term<'a>, third: impl Term<'a>) -> Self {
        let (second, third) = (second.beside(self).value, third.beside(self).value);
        self.code.emit(|builder| builder.ternary(op, self.value, second, third))
    }

    /// A conversion.
    pub fn convert(self, op: Op, to: Type) -> Self {
        self.code.emit(|builder| builder.convert(op, to, self.value))
    }

    /// The bits, if this is a constant.
    pub fn as_const(self) -> Option<u64> {
        self.code.body.borrow().as_const(self.value)
    }

    /// The same bits as a scalar of another type.
    pub fn reinterpret(self, to: Type) -> Self {
        self.code.emit(|builder| builder.reinterpret(to, self.value))
    }

    /// The same instruction with more flags.
    pub fn with_flags(self, flags: Flags) -> Self {
        self.code.emit(|builder| builder.flag(self.value, flags))
    }

    /// An integer at another width, taken as signed or not.
    pub fn extend(self, to: Type, is_signed: bool) -> Self {
        if is_signed { self.code.emit(|builder| builder.resize_signed(to, self.value)) } else { self.resize(to) }
    }

    /// An integer at another width, taken as unsigned.
    pub fn resize(self, to: Type) -> Self {
        self.code.emit(|builder| builder.resize_unsigned(to, self.value))
    }

    /// The right shift that brings in zeros; `>>` copies the sign.
    pub fn lshr(self, amount: impl Term<'a>) -> Self {
        self.binary(Op::LShr, amount)
    }

    /// The result is unspecified for NaN, which spares shaders a test.
    pub fn min(self, other: impl Term<'a>) -> Self {
        if self.ty.is_float() {
            self.binary(Op::FMin, other).with_flags(Flags::NNAN)
        } else {
            self.binary(Op::SMin, other)
        }
    }

    /// As [`min`](Self::min).
    pub fn max(self, other: impl Term<'a>) -> Self {
        if self.ty.is_float() {
            self.binary(Op::FMax, other).with_flags(Flags::NNAN)
        } else {
            self.binary(Op::SMax, other)
        }
    }

    /// As [`min`](Self::min) and [`max`](Self::max).
    pub fn clamp(self, low: impl Term<'a>, high: impl Term<'a>) -> Self {
        self.max(low).min(high)
    }

    /// This, or `other` where the condition holds.
    pub fn unless(self, condition: Self, other: impl Term<'a>) -> Self {
        let other = other.beside(self).value;
        self.code.emit(|builder| builder.select(condition.value, other, self.value))
    }

    /// This pointer plus `scale` bytes for each of a signed index.
    pub fn indexed(self, index: Self, scale: u32) -> Self {
        self.code.emit(|builder| builder.ptr_add(self.value, index.value, scale))
    }

    /// Reads the memory that this points to.
    pub fn load(self, ty: Type, mem: Mem) -> Self {
        self.code.emit(|builder| builder.load_with(ty, self.value, mem))
    }

    /// Writes this to memory.
    pub fn store_to(self, pointer: Self) {
        self.code.emit(|builder| builder.store(pointer.value, self.value));
    }

    /// Calls the code's slow path with this argument, for results of these types.
    pub fn call_slow_path<const N: usize>(self, types: [Type; N]) -> [Self; N] {
        self.code.calls_slow_path.set(true);
        let mut results = self.code.with_builder(|builder| {
            let call = builder.call(self.code.slow_path, &[self.value], &types);
            builder.results(call)
        });
        types.map(|ty| Expr { code: self.code, value: results.next().unwrap_or_default(), ty })
    }
}

/// Runs only one of two computations.
pub fn branch<'a, const N: usize>(
    condition: Expr<'a>,
    if_true: impl FnOnce() -> [Expr<'a>; N],
    if_false: impl FnOnce() -> [Expr<'a>; N],
) -> [Expr<'a>; N] {
    let code = condition.code;
    let [yes, no, join] = code.new_blocks();
    code.emit(|builder| builder.branch(condition.value, yes, no));
    let leave = |results: [Expr<'a>; N]| {
        code.emit(|builder| builder.jump(join, &results.map(|result| result.value)));
        results
    };
    code.block.set(yes);
    leave(if_true());
    code.block.set(no);
    let results = leave(if_false());
    code.block.set(join);
    results.map(|result| code.param(result.ty))
}

/// [`branch`] with one result.
pub fn choose<'a>(condition: Expr<'a>, yes: impl FnOnce() -> Expr<'a>, no: impl FnOnce() -> Expr<'a>) -> Expr<'a> {
    branch(condition, || [yes()], || [no()])[0]
}

/// Applies `step` to a state for as long as `goes_on` holds for it, and gives the last state.
pub fn repeat<'a, const N: usize>(
    start: [Expr<'a>; N],
    goes_on: impl FnOnce([Expr<'a>; N]) -> Expr<'a>,
    step: impl FnOnce([Expr<'a>; N]) -> [Expr<'a>; N],
) -> [Expr<'a>; N] {
    let array = |state: &[Expr<'a>]| std::array::from_fn(|position| state[position]);
    array(&repeat_all(start.into(), |state| goes_on(array(state)), |state| step(array(&state)).into()))
}

/// [`repeat`] for a state of any length.
pub fn repeat_all<'a>(
    start: Vec<Expr<'a>>,
    goes_on: impl FnOnce(&[Expr<'a>]) -> Expr<'a>,
    step: impl FnOnce(Vec<Expr<'a>>) -> Vec<Expr<'a>>,
) -> Vec<Expr<'a>> {
    let code = start[0].code;
    let [header, body, exit] = code.new_blocks();
    let enter = |state: &[Expr]| code.emit(|b| b.jump(header, &Vec::from_iter(state.iter().map(|part| part.value))));
    enter(&start);
    code.block.set(header);
    let state = Vec::from_iter(start.iter().map(|part| code.param(part.ty)));
    let condition = goes_on(&state);
    code.emit(|builder| builder.branch(condition.value, body, exit));
    code.block.set(body);
    enter(&step(state.clone()));
    code.block.set(exit);
    state
}
