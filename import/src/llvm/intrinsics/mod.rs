//! Expands calls to `llvm.*`.
//!
//! Each family matches on the name and the number of arguments, and answers `None` for what is not its own.

mod coroutines;
mod floats;
mod general;
mod integers;
mod nvvm;
mod nvvm_math;
mod printf;
mod warps;

pub use floats::library_math;
pub use printf::print;

use super::code::{Code, Val};
use super::error::{Error, Result, bail};
use super::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{Flags, Function, Imm, Linkage, Module, Op, Symbol, Type, Value};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub result: Ty,
    pub args: &'a [Val],
    pub flags: Flags,
    /// What all pointer arguments are aligned to.
    pub align: u32,
    /// What the last of them is aligned to.
    pub last_align: u32,
}

/// What an expansion may use of the function that it is in.
pub struct Context<'a> {
    pub code: &'a mut Code,
    pub module: &'a mut Module,
    pub variadic_args: Option<Value>,
    pub coroutine_handle: &'a mut Option<Value>,
    pub suspensions: &'a mut Vec<Value>,
}

type Expansion = Result<Option<Val>>;

/// Drops the types at the end of an overloaded name, such as `.p0.i64` and `.v2f32`.
fn without_overloads(mut name: &str) -> &str {
    while let Some(dot) = name.bytes().rposition(|byte| byte == b'.')
        && let [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..] | [b'b', b'f', b'1', b'6', ..] = name.as_bytes()[dot + 1..]
    {
        name = &name[..dot];
    }
    name
}

impl Context<'_> {
    /// `full_name` is what follows `llvm.`.
    pub fn expand(&mut self, full_name: &str, call: Call) -> Result<Val> {
        let name = without_overloads(full_name);
        let mut val = None;
        if let Some(name) = name.strip_prefix("coro.") {
            val = self.coroutine(name, call)?;
        } else {
            let nvvm = name.strip_prefix("nvvm.");
            let families: [fn(&mut Self, &str, Call) -> Expansion; 3] = match nvvm {
                Some(_) => [Self::nvvm, Self::warp, Self::nvvm_math],
                None => [Self::general, Self::float, Self::integer],
            };
            for family in families {
                val = family(self, nvvm.unwrap_or(name), call)?;
                if val.is_some() {
                    break;
                }
            }
        }
        let Some(val) = val else {
            let count = call.args.len();
            let arguments = if count == 1 { "argument" } else { "arguments" };
            let error = Error::new(format!("unknown intrinsic `llvm.{full_name}` with {count} {arguments}"));
            return Err(error.help("docs/llvm.md lists those that are supported; on PTX, inline assembly can stand in"));
        };
        if val.ty != call.result {
            let (is, stated) = (self.code.types.show(val.ty), self.code.types.show(call.result));
            bail!("`llvm.{full_name}` returns `{is}`, not `{stated}`");
        }
        Ok(val)
    }

    /// An instruction on scalars.
    fn op(&mut self, op: Op, result: Ty, args: &[Val], imm: Imm, flags: Flags) -> Expansion {
        let operands = args.iter().map(|&arg| self.code.scalar(arg)).collect::<Result<SmallVec<[_; 4]>>>()?;
        if op.shape().arity().is_some_and(|arity| arity != operands.len()) {
            return Ok(None);
        }
        Ok(Some(self.code.emit_flat(op, result, &operands, imm, flags)))
    }

    /// An instruction on scalars, with no immediate and no flags.
    fn plain(&mut self, op: Op, result: Ty, args: &[Val]) -> Expansion {
        self.op(op, result, args, Imm::None, Flags::empty())
    }

    /// One PTX instruction, whose operands are the results and then the arguments.
    fn ptx(&mut self, mnemonic: &str, result: Ty, args: &[Val], flags: Flags) -> Expansion {
        let count = self.code.types[result].leaves as usize + args.len();
        let operands: Vec<_> = (0..count).map(|i| format!("${i}")).collect();
        self.asm(&format!("{mnemonic} {};", operands.join(", ")), result, args, flags)
    }

    /// Inline PTX, with a register of the fitting class for each result and argument.
    fn asm(&mut self, template: &str, result: Ty, args: &[Val], flags: Flags) -> Expansion {
        let class = |ty: Type| match (ty, ty.bits()) {
            (Type::F32, _) => "f",
            (Type::F64, _) => "d",
            (_, 1) => "b",
            (_, ..=16) => "h",
            (_, 32) => "r",
            _ => "l",
        };
        let results = self.code.leaf_types(result).into_iter().map(|ty| format!("={}", class(ty)));
        let operands = args.iter().map(|arg| class(arg.ty.scalar().unwrap_or_default()).to_owned());
        let constraints = self.module.intern(&results.chain(operands).collect::<Vec<_>>().join(","));
        let imm = Imm::Asm { template: self.module.intern(template), constraints };
        self.op(Op::Asm, result, args, imm, flags)
    }

    /// An argument that LLVM requires to be a constant.
    fn immediate(&self, arg: Val) -> Result<u64> {
        self.code.as_const(arg).ok_or_else(|| Error::new("an argument of this intrinsic must be a constant"))
    }

    /// Checks that each of `args` has the type `ty`.
    fn all_of_type(&self, args: &[Val], ty: Ty) -> Result<()> {
        args.iter().try_for_each(|arg| self.code.expect_type(arg.ty, ty))
    }
}

/// Calls a library function, which is declared if the module does not have it yet.
fn call_library(code: &mut Code, module: &mut Module, name: &str, args: &[Value], result: Type) -> Result<Value> {
    let func = match module.symbol(name) {
        Some(Symbol::Func(func)) => func,
        Some(Symbol::Global(_)) => bail!("this needs the library function `{name}`, but a variable has that name"),
        None => {
            let params: SmallVec<[Type; 4]> = args.iter().map(|&arg| code.body.ty(arg)).collect();
            let function = Function::new(module.intern(name), Linkage::Declaration, &params, &[result]);
            module.add_function(function)
        }
    };
    Ok(code.b().call(func, args, &[result]))
}
