//! Expands calls to `llvm.*`.
//!
//! Each family matches on the name and the number of arguments, and answers `None` for what is not its own.

mod coroutines;
mod floats;
mod general;
mod integers;
mod nvvm;
mod printf;
mod table;
mod warps;

pub use coroutines::Coroutine;
pub use floats::{binary as float_binary, library_math};
pub use printf::print;

use super::code::{Code, Val};
use super::error::{Error, Result, bail};
use super::translate::SplitCoroutines;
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
    pub coroutine: &'a mut Coroutine,
    pub split_coroutines: &'a mut SplitCoroutines,
}

type Expansion = Result<Option<Val>>;

/// Drops the types at the end of an overloaded name, such as `.p0.i64` and `.v2f32`.
fn without_overloads(mut name: &str) -> &str {
    while let Some(dot) = name.bytes().rposition(|byte| byte == b'.')
        && let [b'i' | b's' | b'f' | b'p' | b'v', b'0'..=b'9', ..] | [b'b', b'f', b'1', b'6', ..] =
            name.as_bytes()[dot + 1..]
    {
        name = &name[..dot];
    }
    name
}

impl Context<'_> {
    /// `full_name` is what follows `llvm.`. `None` if there is no such intrinsic.
    pub fn expand(&mut self, full_name: &str, call: Call) -> Expansion {
        let name = without_overloads(full_name);
        let val = if let Some(name) = name.strip_prefix("coro.") {
            self.coroutine(name, call)?
        } else if let Some(nvvm) = name.strip_prefix("nvvm.") {
            match self.first_of(&[Self::nvvm, Self::warp], nvvm, call)? {
                None => self.nvvm_row(&full_name["nvvm.".len()..], call)?,
                found => found,
            }
        } else {
            self.first_of(&[Self::general, Self::float, Self::integer], name, call)?
        };
        let Some(val) = val else { return Ok(None) };
        if val.ty != call.result {
            let (is, stated) = (self.code.types.show(val.ty), self.code.types.show(call.result));
            bail!("`llvm.{full_name}` returns `{is}`, not `{stated}`");
        }
        Ok(Some(val))
    }

    fn first_of(&mut self, families: &[fn(&mut Self, &str, Call) -> Expansion], name: &str, call: Call) -> Expansion {
        families.iter().find_map(|family| family(self, name, call).transpose()).transpose()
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

    /// An argument that LLVM requires to be a constant.
    fn immediate(&self, arg: Val) -> Result<u64> {
        self.code.as_const(arg).ok_or_else(|| Error::new("an argument of this intrinsic must be a constant"))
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
