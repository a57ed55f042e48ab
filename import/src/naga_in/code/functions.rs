//! Functions and calls.
//!
//! The parameters are: where the result goes, if it is kept in memory; each argument's scalars, or its address; then
//! the addresses of the kernel's variables and the values of the overrides that the function uses.

use super::{Address, Expr, Translator, Val, pointee};
use crate::naga_in::Outcome;
use crate::naga_in::overrides::Setting;
use crate::naga_in::program::Program;
use crate::naga_in::types::Ty;
use crate::naga_in::usage::Usage;
use crate::shader::Lanes;
use naga::{GlobalVariable, Handle, Override};
use smallvec::SmallVec;
use warpline_ir::scratch::Bump;
use warpline_ir::{FuncId, Linkage, Param, Type, Value, ssa};

/// One thing that a function is given.
#[derive(Clone, Copy)]
enum Input {
    Result(Ty),
    /// With its position.
    Argument(usize),
    Variable(Handle<GlobalVariable>),
    Override(Handle<Override>),
}

/// How it is passed.
#[derive(Clone, Copy)]
enum Passing {
    Scalars(Ty),
    Address,
    /// With the bytes that are left in its buffer.
    OpenAddress,
}

impl Program<'_> {
    fn inputs(&self, handle: Handle<naga::Function>) -> SmallVec<[(Input, Passing); 8]> {
        let (function, usage) = (&self.source.functions[handle], &self.usages[handle.index()]);
        let by_address =
            |ty| if self.types.facts(ty).open_stride.is_some() { Passing::OpenAddress } else { Passing::Address };
        let by_value = |ty| if self.types.facts(ty).leaves.is_some() { Passing::Scalars(ty) } else { Passing::Address };
        let mut inputs = SmallVec::new();
        let result = function.result.as_ref().map(|result| self.types.of(result.ty));
        inputs.extend(
            result.filter(|&ty| self.types.facts(ty).leaves.is_none()).map(|ty| (Input::Result(ty), Passing::Address)),
        );
        for (position, argument) in function.arguments.iter().enumerate() {
            let pointee = pointee(self, &self.source.types[argument.ty].inner);
            let passing = pointee.map_or_else(|| by_value(self.types.of(argument.ty)), by_address);
            inputs.push((Input::Argument(position), passing));
        }
        for &global in usage.globals.iter().filter(|&&global| self.is_passed(global)) {
            inputs.push((Input::Variable(global), by_address(self.types.of(self.source.global_variables[global].ty))));
        }
        for &constant in usage.overrides.iter().filter(|&at| !matches!(self.settings[at.index()], Setting::Fixed(_))) {
            inputs.push((Input::Override(constant), by_value(self.types.of(self.source.overrides[constant].ty))));
        }
        inputs
    }

    fn param_types(&self, passing: Passing) -> SmallVec<[Type; 16]> {
        match passing {
            Passing::Scalars(ty) => self.types.leaves(ty).iter().map(|&(leaf, _)| leaf).collect(),
            Passing::Address => smallvec::smallvec![Type::PTR],
            Passing::OpenAddress => smallvec::smallvec![Type::PTR, Type::I32],
        }
    }
}

/// Adds a function to the module, or with [`Linkage::Declaration`] only its signature.
pub fn function(program: &mut Program, handle: Handle<naga::Function>, linkage: Linkage) -> Outcome<FuncId> {
    let (source, info, usages) = (program.source, program.info, program.usages);
    let (function, inputs) = (&source.functions[handle], program.inputs(handle));
    let name = match (&function.name, linkage) {
        (Some(name), Linkage::External | Linkage::Declaration) => program.module.intern(name),
        (name, _) => program.private_name(name.as_deref(), "function"),
    };
    let mut target = program.new_function(name, linkage, source.functions.get_span(handle));
    target.params.extend(inputs.iter().flat_map(|&(_, passing)| program.param_types(passing)).map(Param::new));
    if let Some(result) = function.result.as_ref().filter(|_| !matches!(inputs.first(), Some((Input::Result(_), _)))) {
        target.results.extend(program.param_types(Passing::Scalars(program.types.of(result.ty))));
    }
    if linkage != Linkage::Declaration {
        let mut translator = Translator::new(program, &mut target, Some((function, &info[handle])));
        translator.receive(&inputs);
        translator.finish(function, &usages[handle.index()])?;
    }
    Ok(program.module.add_function(target))
}

impl Translator<'_, '_> {
    fn receive(&mut self, inputs: &[(Input, Passing)]) {
        let mut next = 0;
        for &(input, passing) in inputs {
            let own = Lanes::from_iter((next..next + self.program.param_types(passing).len()).map(|at| self.b.arg(at)));
            next += own.len();
            let [first, room] = [0, 1].map(|at| own.get(at).copied().unwrap_or(Value::NONE));
            let address = Address { pointer: first, offset: 0, room };
            match (input, passing) {
                (Input::Result(_), _) => self.result = Some(address),
                (Input::Argument(_), Passing::Scalars(_)) => self.arguments.push(Val::Scalars(own)),
                (Input::Argument(_), _) => self.arguments.push(Val::Memory(address)),
                (Input::Variable(global), _) => _ = self.globals.insert(global, address),
                (Input::Override(constant), _) => _ = self.overrides.insert(constant, first),
            }
        }
    }

    /// Writes the local variables and the statements.
    pub(super) fn finish(mut self, function: &naga::Function, usage: &Usage) -> Outcome {
        for (handle, local) in function.local_variables.iter() {
            self.locate(function.local_variables.get_span(handle));
            let ty = self.program.types.of(local.ty);
            let initial = local.init.map(|init| self.value(init)).transpose()?.unwrap_or_else(|| self.zero(ty));
            let variable = match &initial {
                Val::Scalars(lanes) if !lanes.is_empty() && !usage.needs_address[handle.index()] => {
                    let variables = lanes.iter().map(|&lane| self.b.variable(self.b.ty(lane)));
                    Val::Variables(SmallVec::<[_; 16]>::from_iter(variables)[0])
                }
                _ => Val::Memory(self.new_slot(ty)),
            };
            self.assign(&variable, &initial, ty);
            self.locals.push(variable);
        }
        if self.statements(&function.body)? {
            match function.result {
                Some(_) => self.b.unreachable(),
                None => self.b.ret(&[]),
            };
        }
        ssa::construct(&mut self.b, &Bump::new());
        Ok(())
    }

    pub(super) fn leave(&mut self, result: Option<Expr>) -> Outcome {
        let lanes = match (result, self.result) {
            (None, _) => Lanes::new(),
            (Some(result), None) => self.lanes(result)?,
            (Some(result), Some(to)) => {
                let value = self.value(result)?;
                self.write(to, &value, self.ty(result));
                Lanes::new()
            }
        };
        self.b.ret(&lanes);
        Ok(())
    }

    pub(super) fn call(&mut self, callee: Handle<naga::Function>, arguments: &[Expr]) -> Outcome<Val> {
        let (mut passed, mut result) = (SmallVec::<[Value; 16]>::new(), None);
        for (input, passing) in self.program.inputs(callee) {
            let value = match input {
                Input::Result(ty) => result.insert(Val::Memory(self.new_slot(ty))).clone(),
                Input::Argument(position) => self.value(arguments[position])?,
                Input::Variable(global) => Val::Memory(self.variable(global)?),
                Input::Override(constant) => self.override_value(constant)?.into(),
            };
            match value {
                Val::Scalars(lanes) => passed.extend(lanes),
                Val::Memory(address) => {
                    passed.push(self.pointer(address));
                    passed.extend(matches!(passing, Passing::OpenAddress).then(|| self.room(address)));
                }
                Val::Variables(_) => unreachable!("a variable that is passed by pointer is in memory"),
            }
        }
        let func = self.program.functions[callee.index()];
        let call = self.b.call(func, &passed, &self.program.module[func].results);
        Ok(result.unwrap_or_else(|| Val::Scalars(self.b.results(call).collect())))
    }
}
