//! Signatures, parameters, calls and returns.
//!
//! A declaration must give the same signature in every file, and PTX's have only sizes. So a device function takes and
//! gives integers. An array of bytes is passed by a pointer to it, and returned in words as wide as its alignment.

use super::super::memory::state_space;
use super::super::registers::{Binding, scalar_type};
use super::super::syntax::{Operand, Result, fail};
use super::function::FunctionReader;
use super::parse::Definition;
use super::variables::Variable;
use rustc_hash::FxHashMap;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::scratch::Bump;
use warpline_ir::{
    Body, Builder, EntityRef, FuncId, Function, Imm, Layout, Linkage, Mem, Module, Op, Param, Passing, Space, Str,
    Type, Value, Var,
};

/// The most that the IR passes in one struct.
const MAX_STRUCT_BYTES: u64 = 64 << 10;

/// The functions that CUDA's driver supplies, and Warpline in its place.
fn system_call(name: &str) -> Option<(&'static [Type], &'static [Type])> {
    Some(match name {
        "vprintf" => (&[Type::PTR, Type::PTR], &[Type::I32]),
        "malloc" => (&[Type::I64], &[Type::PTR]),
        "free" => (&[Type::PTR], &[]),
        "__assertfail" => (&[Type::PTR, Type::PTR, Type::I32, Type::PTR, Type::I64], &[]),
        _ => return None,
    })
}

/// Whether a function of this name is left for the driver to supply.
pub fn is_system_call(name: &str, function: &Function) -> bool {
    let has_signature = |(params, results): (&[Type], &[Type])| {
        function.param_types().eq(params.iter().copied()) && function.results == results
    };
    function.is_declaration() && system_call(name).is_some_and(has_signature)
}

/// The type and the offset of each word in which an array is returned.
fn words(of: Layout) -> impl Iterator<Item = (Type, u32)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let fits = |ty: &Type| ty.bytes() <= of.align.min(of.size - offset);
        let ty = [Type::I64, Type::I32, Type::I16, Type::I8].into_iter().find(fits)?;
        offset += ty.bytes();
        Some((ty, offset - ty.bytes()))
    })
}

fn param(module: &mut Module, variable: &Variable, in_kernel: bool) -> Param {
    let mut param = Param::new(Type::PTR);
    param.name = module.intern(variable.name);
    match (variable.scalar, in_kernel) {
        (Some(_), true) if variable.is_pointer => {}
        (Some(ty), true) => param.ty = ty,
        (Some(ty), false) => param.ty = ty.as_int(),
        (None, true) => (param.by_value, param.read_only) = (Some(variable.layout()), true),
        (None, false) => param.passing = Passing::Pointee(variable.layout()),
    }
    param
}

pub fn declare(module: &mut Module, definition: &Definition, file: Str) -> Result<Function> {
    let linkage = match (definition.linkage, definition.kernel) {
        _ if definition.body.is_none() => Linkage::Declaration,
        (Linkage::Declaration, _) | (Linkage::Internal, Some(_)) => Linkage::External,
        (linkage, _) => linkage,
    };
    let mut function = Function::new(module.intern(definition.name), linkage, &[], &[]);
    (function.kernel, function.file, function.line) = (definition.kernel, file, definition.at.line);
    function.untyped = definition.kernel.is_none();
    function.params.extend(definition.params.iter().map(|it| param(module, it, definition.kernel.is_some())));
    for result in &definition.results {
        check_size(result)?;
        let of = result.layout();
        let fields = words(of).map(|(ty, offset)| (ty, Passing::Field { offset, of }));
        let parts = result.scalar.map_or_else(|| fields.collect(), |ty| vec![(ty.as_int(), Passing::Word)]);
        function.results.extend(parts.iter().map(|part| part.0));
        function.result_passing.extend(parts.iter().map(|part| part.1));
    }
    let as_ints = |types: &'static [Type]| types.iter().map(|ty| ty.as_int());
    if let Some((params, results)) = system_call(definition.name)
        && function.param_types().eq(as_ints(params))
        && function.results.iter().copied().eq(as_ints(results))
    {
        function.params.iter_mut().zip(params).for_each(|(param, &ty)| param.ty = ty);
        function.results = results.into();
    }
    Ok(function)
}

fn check_size(result: &Variable) -> Result<()> {
    let too_large =
        || fail(result.at, format!("`{}` has more than the 64 KiB that a function can return", result.name));
    if result.size > MAX_STRUCT_BYTES { too_large() } else { Ok(()) }
}

/// PTX has no tail calls, but coroutines that resume each other count on them, and a shader's stack is small. Where
/// nothing of the caller's can still be in use, this makes a tail call of each call that only a return follows.
pub fn mark_tail_calls(module: &Module, body: &mut Body, scratch: &Bump) {
    if !body.slots.is_empty() {
        return;
    }
    for call in Vec::from_iter(body.placed()) {
        let op = match (body[call].op, body[call].func()) {
            (Op::CallIndirect, _) => Op::TailCallIndirect,
            (Op::Call, Some(callee)) if !module[callee].is_declaration() => Op::TailCall,
            _ => continue,
        };
        if let Some(terminator) = body.next(call).filter(|_| returns_at_once(body, call)) {
            let (operands, imm) = (body.operands(call).to_vec(), body[call].imm);
            Builder::before(body, call).op(op, Type::VOID, &operands, imm);
            [call, terminator].into_iter().for_each(|inst| body.remove(inst));
        }
    }
    // A block that returned the results of these calls alone is now dead.
    let cfg = Cfg::new(body, scratch);
    remove_unreachable_blocks(body, &cfg);
}

/// Whether only jumps lie between a call and the return of its results.
fn returns_at_once(body: &Body, call: Value) -> bool {
    const MAX_JUMPS: usize = 4;
    let (mut results, mut next) = (Vec::from_iter(body.results(call)), body.next(call));
    for _ in 0..=MAX_JUMPS {
        let Some(jump) = next.filter(|&inst| body[inst].op == Op::Jump) else { break };
        let edge = body.edge(jump, 0);
        let passed = FxHashMap::from_iter(body.edge_args(edge).iter().zip(body.params(body[edge].to)));
        results.iter_mut().for_each(|result| *result = passed.get(result).map_or(*result, |&&param| param));
        next = body.first(body[edge].to);
    }
    next.is_some_and(|inst| body[inst].op == Op::Return && body.operands(inst) == results)
}

/// The bits of a parameter that one `ld.param` or `st.param` reaches.
#[derive(Clone, Copy)]
pub struct Part {
    parameter: Var,
    ty: Type,
    is_signed: bool,
    shift: i64,
}

impl<'a> FunctionReader<'a, '_> {
    pub fn receive_params(&mut self) -> Result<()> {
        for (position, variable) in self.definition.params.iter().enumerate() {
            let given = self.reader.b.arg(position);
            if variable.scalar.is_none() && self.definition.kernel.is_some() {
                self.reader.registers.bind(variable.name, Binding::Address(given));
                continue;
            }
            let (binding, b) = (self.declare(variable)?, &mut self.reader.b);
            match binding {
                Binding::Address(own) => _ = b.copy_bytes(own, given, variable.layout()),
                _ => self.fill(binding, &mut [given].into_iter()),
            }
        }
        self.results = self.definition.results.iter().map(|result| self.declare(result)).collect::<Result<_>>()?;
        Ok(())
    }

    pub fn ret(&mut self) -> Result<()> {
        let mut values = Vec::new();
        for result in self.results.clone() {
            match result {
                Binding::Register(variable) | Binding::Parameter(variable) => values.push(self.reader.b.get(variable)),
                _ => {
                    for (array, ty, mem) in self.words_of(result) {
                        values.push(self.reader.b.load_with(ty, array, mem));
                    }
                }
            }
        }
        self.unit.spend(values.len(), self.at)?;
        let b = &mut self.reader.b;
        let types = &self.unit.module[self.func].results;
        let values = Vec::from_iter(values.into_iter().zip(types).map(|(value, &ty)| b.reinterpret(ty, value)));
        if let Some(mark) = self.stack_mark {
            b.op(Op::StackRestore, Type::VOID, &[mark], Imm::None);
        }
        b.ret(&values);
        Ok(())
    }

    /// The accesses that cover an array; none for anything else.
    fn words_of(&self, binding: Binding) -> Vec<(Value, Type, Mem)> {
        let Binding::Address(array) = binding else { return Vec::new() };
        let words = self.arrays.get(&array).into_iter().flat_map(|variable| words(variable.layout()));
        words.map(|(ty, offset)| (array, ty, Mem::natural(ty).with_offset(offset as i32))).collect()
    }

    /// Sets a register or a parameter from as many values as it takes.
    fn fill(&mut self, binding: Binding, values: &mut impl Iterator<Item = Value>) {
        if let Binding::Register(variable) | Binding::Parameter(variable) = binding
            && let Some(value) = values.next()
        {
            let ty = self.reader.b.vars[variable];
            let bits = self.reader.b.reinterpret(ty, value);
            self.reader.b.set(variable, bits);
        }
        for ((array, _, mem), value) in self.words_of(binding).into_iter().zip(values) {
            self.reader.b.store_with(array, value, mem);
        }
    }

    /// `call (results), callee, (arguments), prototype`
    pub fn call(&mut self, operands: &'a [Operand<'a>]) -> Result<()> {
        let (results, operands) = match operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            _ => (&[][..], operands),
        };
        let (callee, arguments) = match operands {
            [callee, Operand::List(arguments), ..] => (callee, &arguments[..]),
            [callee, ..] => (callee, &[][..]),
            [] => return self.fail("`call` needs a function"),
        };
        self.reader.start_effect();
        let Some(address) = self.reader.value(callee, Type::PTR) else {
            return self.fail("this calls neither a declared function nor a register of 64 bits");
        };
        let callee = self.reader.b[address].func();
        let (destinations, mut types) = self.destinations(results)?;
        let mut values = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let wanted = callee.and_then(|callee| self.unit.module[callee].params.get(position)).map(|param| param.ty);
            let Some(value) = self.argument(argument, wanted) else {
                return self.fail(format!(
                    "argument {position} is not declared, or is not of the size that the function takes"
                ));
            };
            values.push(value);
        }
        let call = match callee {
            Some(callee) => {
                types = self.check_call(callee, values.len(), &types)?;
                self.reader.b.call(callee, &values, &types)
            }
            None => {
                self.reader.b.op_with_results(Op::CallIndirect, &types, &[&[address], &values[..]].concat(), Imm::None)
            }
        };
        let mut results = self.reader.b.results(call);
        destinations.into_iter().for_each(|destination| self.fill(destination, &mut results));
        Ok(())
    }

    /// Where a call's results go, and the types of their words.
    fn destinations(&mut self, results: &[Operand<'a>]) -> Result<(Vec<Binding>, Vec<Type>)> {
        let (mut bindings, mut types) = (Vec::new(), Vec::new());
        for result in results {
            let binding = self.reader.binding(result);
            match binding {
                Some(Binding::Register(variable) | Binding::Parameter(variable)) => {
                    types.push(self.reader.b.vars[variable])
                }
                Some(Binding::Address(array)) if let Some(&variable) = self.arrays.get(&array) => {
                    check_size(variable)?;
                    self.unit.spend(words(variable.layout()).count(), self.at)?;
                    types.extend(words(variable.layout()).map(|(ty, _)| ty));
                }
                _ => return self.fail("a call's result needs a declared register or parameter"),
            }
            bindings.extend(binding);
        }
        Ok((bindings, types))
    }

    fn argument(&mut self, argument: &Operand<'a>, wanted: Option<Type>) -> Option<Value> {
        let value = match self.reader.binding(argument) {
            Some(Binding::Register(variable) | Binding::Parameter(variable)) => self.reader.b.get(variable),
            Some(Binding::Address(array)) => array,
            _ => self.reader.value(argument, wanted?.as_int())?,
        };
        let ty = self.reader.b.ty(value);
        let wanted = Some(wanted.unwrap_or(ty)).filter(|&wanted| wanted == ty || wanted.as_int() == ty)?;
        Some(self.reader.b.reinterpret(wanted, value))
    }

    /// Gives the types of the callee's results, if they and the count of arguments fit the call.
    fn check_call(&self, callee: FuncId, arguments: usize, results: &[Type]) -> Result<Vec<Type>> {
        let function = &self.unit.module[callee];
        let same_results = function.results.iter().map(|ty| ty.as_int()).eq(results.iter().copied());
        if function.params.len() != arguments || !same_results {
            let definition = self.unit.definitions[callee.index()];
            return self.fail(format!(
                "this call does not fit `{}` as line {} declares it",
                definition.name, definition.at.line
            ));
        }
        Ok(function.results.clone())
    }

    /// What an access reaches, if that is in a parameter which is one number.
    pub fn part_of_parameter(&mut self, modifiers: &str, address: &[Operand<'a>]) -> Option<Part> {
        let (_, ty) =
            modifiers.split_once('.').filter(|(space, _)| state_space(space, false) == Some(Space::Generic))?;
        let (name, offset) = match address {
            [Operand::Sum(terms)] => (&terms[0], self.reader.number(&terms[1])?),
            [name] => (name, 0),
            _ => return None,
        };
        let (Binding::Parameter(parameter), (ty, is_signed)) = (self.reader.binding(name)?, scalar_type(ty)?) else {
            return None;
        };
        let room = self.reader.b.vars[parameter].bytes().checked_sub(ty.bytes())?;
        (0..=room.into()).contains(&offset).then(|| Part { parameter, ty: ty.as_int(), is_signed, shift: 8 * offset })
    }

    pub fn load_parameter(&mut self, part: Part, to: &Operand<'a>) -> Option<()> {
        let b = &mut self.reader.b;
        let whole = b.get(part.parameter);
        let lowered = if part.shift == 0 { whole } else { b.lshr(whole, part.shift) };
        let bits = b.resize_unsigned(part.ty, lowered);
        self.reader.set(to, bits, part.is_signed)
    }

    pub fn store_parameter(&mut self, part: Part, from: &Operand<'a>) -> Option<()> {
        self.reader.start_effect()?;
        let (mut bits, b) = (self.reader.value(from, part.ty)?, &mut self.reader.b);
        let whole = b.vars[part.parameter];
        if part.ty != whole {
            let (old, wide) = (b.get(part.parameter), b.resize_unsigned(whole, bits));
            let (kept, raised) = (b.and(old, !(part.ty.mask() << part.shift) as i64), b.shl(wide, part.shift));
            bits = b.or(kept, raised);
        }
        b.set(part.parameter, bits);
        Some(())
    }
}
