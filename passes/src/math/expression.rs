//! Formulas that write IR: arithmetic on an [`Expr`] appends instructions to its [`Code`].

use super::Arithmetic;
use std::cell::{Cell, RefCell};
use std::ops;
use warpline_ir::{Block, Body, Builder, Flags, FloatCond, FuncId, IntCond, Op, Type, Value};

/// A list of constants, once for `f32` and once for `f64`.
pub struct Numbers {
    pub single: &'static [f64],
    pub double: &'static [f64],
}

/// A function's body while it is written.
pub struct Code {
    body: RefCell<Body>,
    block: Cell<Block>,
    arithmetic: Arithmetic,
    /// The function that reduces large angles. It is only defined once some code has asked for it.
    reducer: FuncId,
    pub calls_reducer: Cell<bool>,
}

impl Code {
    pub fn new(arithmetic: Arithmetic, reducer: FuncId) -> Self {
        let mut body = Body::with_capacity(64, 1);
        let block = Cell::new(body.add_block());
        Self { body: RefCell::new(body), block, arithmetic, reducer, calls_reducer: Cell::new(false) }
    }

    fn with_builder<R>(&self, action: impl FnOnce(&mut Builder) -> R) -> R {
        action(&mut Builder::at_end(&mut self.body.borrow_mut(), self.block.get()))
    }

    pub fn emit(&self, action: impl FnOnce(&mut Builder) -> Value) -> Expr<'_> {
        self.with_builder(|builder| {
            let value = action(builder);
            Expr { code: self, value, ty: builder.ty(value) }
        })
    }

    /// Adds a parameter to the current block.
    pub fn param(&self, ty: Type) -> Expr<'_> {
        self.emit(|builder| builder.add_param(self.block.get(), ty))
    }

    pub fn ret(&self, results: &[Value]) {
        self.emit(|builder| builder.ret(results));
    }

    pub fn into_body(self) -> Body {
        self.body.into_inner()
    }

    fn new_blocks<const N: usize>(&self) -> [Block; N] {
        std::array::from_fn(|_| self.body.borrow_mut().add_block())
    }
}

/// A value of the function that is being written.
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub code: &'a Code,
    pub value: Value,
    pub ty: Type,
}

/// An expression, or a number that takes the type of the expression beside it.
pub trait Term<'a>: Copy {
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

    pub fn is_strict(self) -> bool {
        self.code.arithmetic == Arithmetic::Strict
    }

    /// A constant of this expression's type.
    pub fn like(self, number: impl Term<'a>) -> Self {
        number.beside(self)
    }

    pub fn int(self, ty: Type, number: i64) -> Self {
        self.code.emit(|builder| builder.int(ty, number))
    }

    pub fn unary(self, op: Op) -> Self {
        self.code.emit(|builder| builder.unary(op, self.value))
    }

    pub fn binary(self, op: Op, other: impl Term<'a>) -> Self {
        let other = other.beside(self).value;
        self.code.emit(|builder| builder.binary(op, self.value, other))
    }

    pub fn ternary(self, op: Op, second: impl Term<'a>, third: impl Term<'a>) -> Self {
        let (second, third) = (second.beside(self).value, third.beside(self).value);
        self.code.emit(|builder| builder.ternary(op, self.value, second, third))
    }

    pub fn convert(self, op: Op, to: Type) -> Self {
        self.code.emit(|builder| builder.convert(op, to, self.value))
    }

    /// An integer at another width, taken as unsigned.
    pub fn resize(self, to: Type) -> Self {
        self.code.emit(|builder| builder.resize_unsigned(to, self.value))
    }

    pub fn lshr(self, amount: impl Term<'a>) -> Self {
        self.binary(Op::LShr, amount)
    }

    /// The result is unspecified for NaN, which spares shaders a test.
    pub fn min(self, other: impl Term<'a>) -> Self {
        if self.ty.is_float() { self.binary(Op::FMin, other).never_nan() } else { self.binary(Op::SMin, other) }
    }

    /// As [`min`](Self::min).
    pub fn max(self, other: impl Term<'a>) -> Self {
        if self.ty.is_float() { self.binary(Op::FMax, other).never_nan() } else { self.binary(Op::SMax, other) }
    }

    pub fn clamp(self, low: impl Term<'a>, high: impl Term<'a>) -> Self {
        self.max(low).min(high)
    }

    fn never_nan(self) -> Self {
        self.code.emit(|builder| builder.flag(self.value, Flags::NNAN))
    }

    /// This, or `other` where the condition holds.
    pub fn unless(self, condition: Self, other: impl Term<'a>) -> Self {
        let other = other.beside(self).value;
        self.code.emit(|builder| builder.select(condition.value, other, self.value))
    }

    pub fn store_to(self, pointer: Self) {
        self.code.emit(|builder| builder.store(pointer.value, self.value));
    }

    /// Calls the function that reduces a large angle, for the remainder and the quadrant.
    pub fn call_reducer(self) -> [Self; 2] {
        self.code.calls_reducer.set(true);
        let types = [self.ty, Type::I32];
        let mut results = self.code.with_builder(|builder| {
            let call = builder.call(self.code.reducer, &[self.value], &types);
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
    let code = start[0].code;
    let [header, body, exit] = code.new_blocks();
    let enter = |state: [Expr; N]| code.emit(|builder| builder.jump(header, &state.map(|part| part.value)));
    enter(start);
    code.block.set(header);
    let state = start.map(|part| code.param(part.ty));
    let condition = goes_on(state);
    code.emit(|builder| builder.branch(condition.value, body, exit));
    code.block.set(body);
    enter(step(state));
    code.block.set(exit);
    state
}
