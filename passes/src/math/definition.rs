//! The shapes that the library's functions have: their parameters, and how their results come out.

use super::norm::Sides;
use smallvec::{SmallVec, smallvec};
use warpline_ir::formula::Expr;
use warpline_ir::{Mem, Op, Type, intrinsic};

/// How to write a function. Operands are of one type unless the variant says otherwise.
#[derive(Clone, Copy)]
pub enum Definition {
    /// One instruction.
    Opcode(Op),
    /// One row of the table of intrinsics, with that row's operands.
    Intrinsic(warpline_ir::Intrinsic),
    Unary(fn(Expr) -> Expr),
    Binary(for<'a> fn(Expr<'a>, Expr<'a>) -> Expr<'a>),
    Ternary(for<'a> fn(Expr<'a>, Expr<'a>, Expr<'a>) -> Expr<'a>),
    /// The second operand is an `i32`.
    WithInt(for<'a> fn(Expr<'a>, Expr<'a>) -> Expr<'a>),
    /// The first operand is an `i32`.
    OfOrder(for<'a> fn(Expr<'a>, Expr<'a>) -> Expr<'a>),
    /// So many operands, which are a vector's components.
    OfVector(usize, for<'a> fn(Sides<'a, '_>) -> Expr<'a>),
    /// The number of a vector's components, and a pointer to them.
    OfArray(for<'a> fn(Sides<'a, '_>) -> Expr<'a>),
    /// The one operand points to a string. The formula is told the result's type.
    OfString(fn(Expr, Type) -> Expr),
    /// The second result goes through a pointer.
    UnaryAndOutput(fn(Expr) -> (Expr, Expr)),
    BinaryAndOutput(for<'a> fn(Expr<'a>, Expr<'a>) -> (Expr<'a>, Expr<'a>)),
    /// Both results go through pointers.
    TwoOutputs(fn(Expr) -> (Expr, Expr)),
}

use Definition::*;

impl Definition {
    pub fn params(self, ty: Type) -> SmallVec<[Type; 4]> {
        match self {
            Opcode(op) => smallvec![ty; op.shape().arity().unwrap_or_default()],
            Intrinsic(id) => intrinsic::row(id).params[..].into(),
            Unary(_) => smallvec![ty],
            Binary(_) => smallvec![ty; 2],
            Ternary(_) => smallvec![ty; 3],
            WithInt(_) => smallvec![ty, Type::I32],
            OfOrder(_) => smallvec![Type::I32, ty],
            OfVector(count, _) => smallvec![ty; count],
            OfArray(_) => smallvec![Type::I32, Type::PTR],
            OfString(_) => smallvec![Type::PTR],
            UnaryAndOutput(_) => smallvec![ty, Type::PTR],
            BinaryAndOutput(_) => smallvec![ty, ty, Type::PTR],
            TwoOutputs(_) => smallvec![ty, Type::PTR, Type::PTR],
        }
    }

    /// Writes the code, and gives what it returns. Operands and results of type `ty` are computed in `working`.
    pub fn apply<'a>(self, args: &[Expr<'a>], ty: Type, working: Type) -> Option<Expr<'a>> {
        let retype = |value: Expr<'a>, from, to| if value.ty == from { value.convert(Op::FConvert, to) } else { value };
        let (start, finish) = (|operand| retype(operand, ty, working), |result| retype(result, working, ty));
        let args: SmallVec<[Expr; 4]> = args.iter().copied().map(start).collect();
        let code = args[0].code;
        let with_output = |(result, output): (Expr<'a>, Expr<'a>)| {
            finish(output).store_to(args[args.len() - 1]);
            result
        };
        Some(finish(match (self, &args[..]) {
            (Opcode(op), &[x]) => x.unary(op),
            (Opcode(op), &[x, y]) => x.binary(op, y),
            (Opcode(op), _) => args[0].ternary(op, args[1], args[2]),
            (Intrinsic(id), _) => {
                let operands: SmallVec<[_; 4]> = args.iter().map(|arg| arg.value).collect();
                code.emit(|builder| intrinsic::emit(builder, id, &operands)[0])
            }
            (Unary(write), _) => write(args[0]),
            (Binary(write) | WithInt(write) | OfOrder(write), _) => write(args[0], args[1]),
            (Ternary(write), _) => write(args[0], args[1], args[2]),
            (OfVector(_, write), sides) => write(Sides::Listed(sides)),
            (OfArray(write), _) => {
                let model = code.emit(|builder| builder.float(working, 0.0));
                let load = |index| start(args[1].indexed(index, ty.bytes()).load(ty, Mem::natural(ty)));
                write(Sides::Stored { count: args[0], model, load: &load })
            }
            (OfString(write), _) => write(args[0], working),
            (UnaryAndOutput(write), _) => with_output(write(args[0])),
            (BinaryAndOutput(write), _) => with_output(write(args[0], args[1])),
            (TwoOutputs(write), _) => {
                finish(with_output(write(args[0]))).store_to(args[1]);
                return None;
            }
        }))
    }
}
