//! The types of one instruction's operands and results, by its opcode's [`Shape`].

use super::{Allow, Checked, counted, require};
use crate::format::{self, Kind, Piece};
use crate::intrinsic::Constant;
use crate::scratch::Bump;
use crate::{
    AtomicOp, Axis, Body, Convention, Flags, Function, Imm, Inst, Intrinsic, Module, Op, Order, Passing, Shape, Space,
    TextureType, Traits, Type, Value, intrinsic, texture,
};

/// Checks an instruction whose handles and kind of immediate are known to be right.
pub fn check(module: &Module, function: &Function, body: &Body, value: Value, allow: Allow, scratch: &Bump) -> Checked {
    let operands = &*scratch.alloc_slice_fill_iter(body.operands(value).iter().map(|&operand| body.ty(operand)));
    let results = &*scratch.alloc_slice_fill_iter(body.results(value).map(|result| body.ty(result)));
    let inst = &body[value];
    if let Some(arity) = inst.op.shape().arity() {
        require!(operands.len() == arity, "takes {}, not {}", counted(arity, "operand"), operands.len());
    }
    if !inst.flags.is_empty()
        && !inst.op.has(Traits::INTERNAL)
        && let Some((flag, _)) = (inst.flags - Flags::taken_by(inst.op)).iter_names().next()
    {
        return Err(format!("has the flag `{}`, which means nothing on it", flag.to_lowercase()));
    }
    let typing = Typing { module, function, inst, operands, results, allow };
    match (inst.op, inst.imm) {
        (Op::VarGet, Imm::Var(var)) => typing.yields(body.vars[var]),
        (Op::VarSet, Imm::Var(var)) => typing.exactly(0, body.vars[var]),
        (_, Imm::Intrinsic(id)) => typing.check().and_then(|()| constant_operands(body, value, id)),
        _ => typing.check(),
    }
}

fn constant_operands(body: &Body, value: Value, id: Intrinsic) -> Checked {
    for Constant { position, range } in &intrinsic::row(id).constants {
        let is_in_range = body.as_const(body.operands(value)[*position]).is_some_and(|bits| range.contains(&bits));
        let (min, max) = (range.start(), range.end());
        require!(is_in_range, "needs a constant from {min} to {max} as operand {} of `{id:?}`", position + 1);
    }
    Ok(())
}

struct Typing<'a> {
    module: &'a Module,
    function: &'a Function,
    inst: &'a Inst,
    operands: &'a [Type],
    results: &'a [Type],
    allow: Allow,
}

const TENSOR: Type = Type::ptr(Space::Tensor);

fn listed(types: &[Type]) -> String {
    if types.is_empty() { "nothing".into() } else { types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ") }
}

fn is_size(ty: Type) -> bool {
    ty == Type::I32 || ty == Type::I64
}

fn is_scalar_int(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

impl Typing<'_> {
    fn operand(&self, position: usize, fits: impl Fn(Type) -> bool, what: impl std::fmt::Display) -> Checked {
        let ty = self.operands[position];
        require!(fits(ty), "needs {what} as operand {}, not {ty}", position + 1);
        Ok(())
    }

    fn exactly(&self, position: usize, wanted: Type) -> Checked {
        self.operand(position, |ty| ty == wanted, wanted)
    }

    fn pointer(&self, position: usize) -> Checked {
        self.operand(position, Type::is_ptr, "a pointer")
    }

    /// A pointer that loads and stores can follow.
    fn address(&self, position: usize) -> Checked {
        self.pointer(position)?;
        require!(self.operands[position] != TENSOR, "accesses tensor memory, as only intrinsics can");
        Ok(())
    }

    /// The operands from `first` on all have the type of that one.
    fn alike(&self, first: usize) -> Checked {
        (first + 1..self.operands.len()).try_for_each(|position| self.exactly(position, self.operands[first]))
    }

    fn yields_all(&self, wanted: &[Type]) -> Checked {
        require!(self.results == wanted, "yields {} here, not {}", listed(wanted), listed(self.results));
        Ok(())
    }

    fn yields(&self, wanted: Type) -> Checked {
        self.yields_all(if wanted == Type::VOID { &[] } else { std::slice::from_ref(&wanted) })
    }

    fn check(&self) -> Checked {
        use Shape::*;
        let (inst, operands) = (self.inst, self.operands);
        let first = operands.first().copied().unwrap_or_default();
        let result = match inst.op.shape() {
            IntUnary | IntBinary | IntTernary => {
                self.operand(0, Type::is_int, "an integer").and(self.alike(0)).map(|()| first)?
            }
            FloatUnary | FloatBinary | FloatTernary => {
                self.operand(0, Type::is_float, "a float").and(self.alike(0)).map(|()| first)?
            }
            Approximate => self.operand(0, |ty| ty.lane() == Type::F32, Type::F32).map(|()| first)?,
            IntCompare => {
                self.operand(0, |ty| ty.is_int() || ty.is_ptr(), "an integer or a pointer")?;
                self.alike(0).map(|()| first.as_bool())?
            }
            FloatCompare => self.operand(0, Type::is_float, "a float").and(self.alike(0)).map(|()| first.as_bool())?,
            Select => {
                self.operand(1, |ty| !ty.is_handle(), "a number or a pointer")?;
                self.operand(0, |ty| ty == Type::I1 || ty == operands[1].as_bool(), Type::I1)?;
                self.alike(1).map(|()| operands[1])?
            }
            Convert => return self.conversion(first),
            Vector => {
                let vector = first.with_lanes(operands.len() as u32).filter(|ty| ty.is_vector() && !first.is_vector());
                self.alike(0)?;
                vector.ok_or("needs two to four integers or floats")?
            }
            Extract => self.lane().map(|()| first.lane())?,
            Insert => self.lane().and(self.exactly(1, first.lane())).map(|()| first)?,
            PtrAdd => self.pointer(0).and(self.operand(1, is_size, "i32 or i64")).map(|()| first)?,
            Load | Store | Modify | CompareExchange => self.access()?,
            Copy | Fill => self.bulk_access().map(|()| Type::VOID)?,
            Index => Type::I32,
            Fixed(wanted, result) | FixedIndex(wanted, result) => self.fixed(wanted).map(|()| result)?,
            Shuffle | Reduce => self.subgroup().map(|()| first)?,
            Texture => self.texture()?,
            Query => self.query().map(|()| Type::I32)?,
            Derivative => {
                require!(!matches!(inst.imm, Imm::Derivative(Axis::Z, _)), "has no z");
                self.exactly(0, Type::F32).map(|()| first)?
            }
            Call | CallIndirect => return self.call(),
            Intrinsic => return self.intrinsic(),
            Asm => return self.asm(),
            Message => self.message().map(|()| Type::VOID)?,
            Await(result) => self.await_suspend().map(|()| result)?,
            Branch => self.exactly(0, Type::I1).map(|()| Type::VOID)?,
            Switch => self.operand(0, is_scalar_int, "an integer").map(|()| Type::VOID)?,
            Return => {
                let wanted = &self.function.results[..];
                require!(operands == wanted, "gives {}, but the function returns {}", listed(operands), listed(wanted));
                Type::VOID
            }
            Internal(1..) if matches!(inst.imm, Imm::Element { .. }) => return self.operand(0, is_size, "i32 or i64"),
            Internal(_) | Leaf => return Ok(()),
            Fence | Lifetime | Jump | Suspend => Type::VOID,
        };
        self.yields(result)
    }

    fn conversion(&self, from: Type) -> Checked {
        let to = self.inst.ty;
        let integers = from.is_int() && to.is_int();
        let (fits, rule) = match self.inst.op {
            Op::Trunc => (integers && to.bits() < from.bits(), "an integer to a narrower one"),
            Op::ZExt | Op::SExt => (integers && to.bits() > from.bits(), "an integer to a wider one"),
            Op::FConvert => (from.is_float() && to.is_float() && from != to, "a float to one of another type"),
            Op::SIntToFloat | Op::UIntToFloat => (from.is_int() && to.is_float(), "an integer to a float"),
            Op::Bitcast if matches!((from, to), (Type::F16, Type::I32) | (Type::I32, Type::F16)) => {
                (self.allow.contains(Allow::SHADER), "between an integer and a float of one width")
            }
            Op::Bitcast => (
                from.bits() == to.bits() && (from.is_int() && to.is_float() || from.is_float() && to.is_int()),
                "between an integer and a float of one width",
            ),
            Op::PtrToInt => (from.is_ptr() && to == Type::I64, "a pointer to i64"),
            Op::IntToPtr => (from == Type::I64 && to.is_ptr(), "i64 to a pointer"),
            Op::PtrToOffset => (from.has_offsets() && to == Type::I32, "a shared, cluster or tensor pointer to i32"),
            Op::OffsetToPtr => (from == Type::I32 && to.has_offsets(), "i32 to a shared, cluster or tensor pointer"),
            Op::SpaceCast if from == TENSOR || to == TENSOR => (false, "a pointer that has a generic address"),
            Op::SpaceCast => {
                (from.is_ptr() && to.is_ptr() && (from == Type::PTR) != (to == Type::PTR), "a pointer to or from ptr")
            }
            _ => (from.is_float() && to.is_int(), "a float to an integer"),
        };
        require!(fits, "converts {rule}, not {from} to {to}");
        require!(from.lanes() == to.lanes(), "keeps the number of lanes, so it cannot convert {from} to {to}");
        Ok(())
    }

    fn lane(&self) -> Checked {
        self.operand(0, Type::is_vector, "a vector")?;
        let (lane, ty) = (self.inst.number(), self.operands[0]);
        require!(lane < ty.lanes(), "names lane {lane}, which {ty} does not have");
        Ok(())
    }

    fn fixed(&self, wanted: &[Type]) -> Checked {
        wanted.iter().enumerate().try_for_each(|(position, &ty)| self.exactly(position, ty))?;
        let number = self.inst.number();
        match self.inst.op {
            Op::Ballot => require!(number < 4, "names word {number} of a mask that has four"),
            Op::CoroPromise | Op::CoroFromPromise | Op::StackAlloc => {
                require!(number.is_power_of_two(), "has the alignment {number}, which is no power of two");
            }
            Op::CoroId => require!(number == 0 || number.is_power_of_two(), "has an alignment that is no power of two"),
            _ => {}
        }
        Ok(())
    }

    fn writable(&self) -> Checked {
        self.address(0)?;
        require!(self.operands[0].space() != Some(Space::Constant), "writes to constant memory");
        Ok(())
    }

    /// Gives the result's type.
    fn access(&self) -> Result<Type, String> {
        let (op, mem) = (self.inst.op, self.inst.mem());
        let ty = self.operands.get(1).copied().unwrap_or(self.inst.ty);
        if op.shape() == Shape::Load { self.address(0) } else { self.writable().and(self.alike(1)) }?;
        require!(ty != Type::VOID, "must yield one value");
        require!(!ty.is_handle(), "cannot access a {ty}, which has no bytes");
        if matches!(op, Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw | Op::AtomicCas) {
            require!(ty.lane() != Type::I1, "cannot access {ty}; use i8");
            require!(mem.align() >= ty.lane().bytes(), "of {ty} needs an alignment of {}", ty.lane().bytes());
        }
        match op {
            Op::Load | Op::Store => require!(mem.order == Order::Relaxed, "has no order; use `atomic_{op}`"),
            Op::AtomicLoad => require!(!matches!(mem.order, Order::Release | Order::AcqRel), "cannot release"),
            Op::AtomicStore => require!(!matches!(mem.order, Order::Acquire | Order::AcqRel), "cannot acquire"),
            Op::AtomicCas => self.operand(1, is_scalar_int, "an integer")?,
            Op::AtomicRmw => {
                require!(!matches!(mem.op, AtomicOp::Mul | AtomicOp::FMul), "has no `{}`", mem.op.name());
                combines(mem.op, ty)?;
            }
            _ => {
                let space = self.operands[0].space();
                require!(matches!(space, Some(Space::Shared | Space::Generic)), "reads only shared memory");
            }
        }
        Ok(if op.shape() == Shape::Store { Type::VOID } else { ty })
    }

    fn bulk_access(&self) -> Checked {
        self.writable()?;
        if self.inst.op.shape() == Shape::Copy { self.address(1) } else { self.exactly(1, Type::I8) }?;
        require!(self.inst.mem().offset == 0, "takes no offset; use `ptr_add`");
        require!(self.inst.mem().order == Order::Relaxed, "has no order; use `fence`");
        self.operand(2, is_size, "i32 or i64")
    }

    fn subgroup(&self) -> Checked {
        (1..self.operands.len()).try_for_each(|position| self.exactly(position, Type::I32))?;
        self.operand(0, |ty| ty.is_int() || ty.is_float(), "an integer or a float")?;
        let Imm::Reduce(op, _) = self.inst.imm else { return Ok(()) };
        require!(op != AtomicOp::Sub && op.opcode().is_some(), "has no `{}`", op.name());
        combines(op, self.operands[0])
    }

    fn texture_type(&self) -> Result<TextureType, String> {
        Ok(self.operands.first().and_then(|ty| ty.as_texture()).ok_or("needs a texture as operand 1")?)
    }

    /// Gives the result's type.
    fn texture(&self) -> Result<Type, String> {
        let (op, Imm::Texture(mode)) = (self.inst.op, self.inst.imm) else { return Ok(Type::VOID) };
        let texture = self.texture_type()?;
        require!(texture::can_do(op, mode, texture), "cannot be done in this way to a {}", self.operands[0]);
        let wanted = Vec::from_iter(texture::operand_types(op, mode, texture));
        let given = &self.operands[1..];
        require!(given == wanted, "needs {} after its texture, not {}", listed(&wanted), listed(given));
        Ok(texture::result_type(op, mode, texture))
    }

    fn query(&self) -> Checked {
        let Imm::Query(query) = self.inst.imm else { return Ok(()) };
        require!(query.suits(self.texture_type()?), "asks for the {} of a {}", query.name(), self.operands[0]);
        self.exactly(1, Type::I32)
    }

    fn call(&self) -> Checked {
        let is_tail = self.inst.op.is_terminator();
        let is_stage = self.function.kernel.is_some() && !self.function.results.is_empty();
        require!(!(is_tail && is_stage), "cannot give a stage its outputs; call and return");
        let Some(callee) = self.inst.func().map(|callee| &self.module[callee]) else {
            require!(!self.operands.is_empty(), "lacks the address to call");
            require!(!self.results.contains(&Type::VOID), "has a result of type void");
            self.has_no_handles()?;
            self.convention(if is_tail { &self.function.results } else { self.results })?;
            return self.exactly(0, Type::PTR).and(if is_tail { self.yields(Type::VOID) } else { Ok(()) });
        };
        let name = || self.module.get_str(callee.name()).unwrap_or("?");
        require!(callee.kernel.is_none(), "calls the kernel `{}`; move the shared code to a function", name());
        let (given, wanted) = (self.operands.len(), callee.params.len());
        require!(given == wanted, "passes {} to `{}`, which takes {wanted}", counted(given, "argument"), name());
        for (i, (&given, wanted)) in self.operands.iter().zip(callee.param_types()).enumerate() {
            require!(given == wanted, "passes {given} as argument {} of `{}`, which takes {wanted}", i + 1, name());
        }
        let own = &self.function.results;
        require!(
            !is_tail || callee.results == *own,
            "calls `{}`, which returns {}, from a function that returns {}",
            name(),
            listed(&callee.results),
            listed(own)
        );
        self.yields_all(if is_tail { &[] } else { &callee.results })
    }

    fn convention(&self, result_types: &[Type]) -> Checked {
        let Convention { args, results } = Convention::of(self.module, self.inst.imm);
        require!(args.len() < self.operands.len(), "says how to pass more arguments than it has");
        require!(results.len() <= result_types.len(), "says how to receive more results than it has");
        require!(!results.iter().any(|how| matches!(how, Passing::Pointee(_))), "has a `pointee` result");
        let mut all = self.operands[1..].iter().zip(args).chain(result_types.iter().zip(results));
        all.try_for_each(|(&ty, how)| super::symbols::passing(ty, how))
    }

    fn has_no_handles(&self) -> Checked {
        require!(!self.operands.iter().chain(self.results).any(|ty| ty.is_handle()), "takes no texture or sampler");
        Ok(())
    }

    fn await_suspend(&self) -> Checked {
        self.exactly(0, Type::PTR).and(self.alike(0))?;
        let callee = &self.module[self.inst.func().unwrap_or_default()];
        let results: &[Type] = match self.inst.op {
            Op::AwaitBool => &[Type::I1],
            Op::AwaitHandle => &[Type::PTR],
            _ => &[],
        };
        require!(
            callee.kernel.is_none() && callee.param_types().eq([Type::PTR; 2]) && callee.results[..] == *results,
            "needs a function that takes ptr, ptr and returns {}",
            listed(results)
        );
        Ok(())
    }

    fn intrinsic(&self) -> Checked {
        let Imm::Intrinsic(id) = self.inst.imm else { return Ok(()) };
        let row = intrinsic::row(id);
        require!(
            self.operands == row.params,
            "passes {} to `{id:?}`, which takes {}",
            listed(self.operands),
            listed(&row.params)
        );
        self.yields_all(&row.results)
    }

    fn asm(&self) -> Checked {
        let Imm::Asm { constraints, .. } = self.inst.imm else { return Ok(()) };
        self.has_no_handles()?;
        let is_register = |constraint: &&str| !constraint.is_empty() && !constraint.starts_with('~');
        let registers = self.module[constraints].split(',').filter(is_register);
        // A 128-bit register takes two values, also where it is tied.
        let wide: Vec<bool> = registers.clone().map(|constraint| constraint.ends_with('q')).collect();
        let is_wide =
            |(position, constraint): (usize, &str)| wide.get(constraint.parse().unwrap_or(position)) == Some(&true);
        let values = |register: (usize, &str)| 1 + usize::from(is_wide(register));
        let outputs: usize =
            registers.clone().enumerate().filter(|(_, constraint)| constraint.starts_with('=')).map(values).sum();
        let inputs = registers.enumerate().map(values).sum::<usize>() - outputs;
        require!(
            (outputs, inputs) == (self.results.len(), self.operands.len()) && !self.results.contains(&Type::VOID),
            "has constraints for {} and {}",
            counted(outputs, "result"),
            counted(inputs, "operand")
        );
        Ok(())
    }

    fn message(&self) -> Checked {
        let Imm::Text(text) = self.inst.imm else { return Ok(()) };
        let mut position = 0;
        for piece in format::pieces(&self.module[text]) {
            let conversion = match piece {
                Piece::Literal(_) => continue,
                Piece::Invalid(text) => {
                    return Err(format!("has the unknown conversion `{text}`; for a `%` write `%%`"));
                }
                Piece::Conversion(conversion) => conversion,
            };
            for kind in conversion.arguments() {
                let text = conversion.text;
                let &ty = self.operands.get(position).ok_or_else(|| format!("has no argument for `{text}`"))?;
                let (fits, wanted) = match kind {
                    Kind::Signed | Kind::Unsigned | Kind::Char => (ty.is_int(), "an integer"),
                    Kind::Float => (ty.is_float(), "a float"),
                    Kind::String => (ty.is_ptr(), "a pointer"),
                    Kind::Pointer => (ty.is_ptr() || ty == Type::I64, "a pointer"),
                };
                require!(fits && !ty.is_vector(), "needs {wanted} for `{text}`, not {ty}");
                position += 1;
            }
        }
        let given = self.operands.len();
        require!(given == position, "has {}, but its format takes {position}", counted(given, "argument"));
        Ok(())
    }
}

fn combines(op: AtomicOp, ty: Type) -> Checked {
    let fits = match op {
        AtomicOp::Exchange => true,
        AtomicOp::FAdd | AtomicOp::FMul | AtomicOp::FMin | AtomicOp::FMax => ty.is_float(),
        _ => ty.is_int(),
    };
    require!(fits, "cannot apply `{}` to {ty}", op.name());
    Ok(())
}
