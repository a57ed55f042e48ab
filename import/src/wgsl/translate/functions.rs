//! Functions and calls.
//!
//! The parameters are: where the result goes, if it is kept in memory; each argument's scalars, or its address; and
//! then the resources that the function uses.

use super::{Address, Program, Translator, Val};
use crate::shader::Lanes;
use crate::shader::frame::Frame;
use crate::wgsl::code::{Function, FunctionId, InstId};
use crate::wgsl::error::{Error, Outcome, Position};
use crate::wgsl::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{Builder, FuncId, Linkage, Param, Type, Value};

/// How a function returns its value.
#[derive(Clone, Copy)]
pub enum Returns<'a> {
    Scalars,
    Through(Address),
    /// As the outputs of this entry point.
    Outputs(&'a Function<'a>),
}

impl<'a> Program<'a> {
    /// The types of what is passed for a value.
    fn passed_as(&self, ty: Ty) -> SmallVec<[Type; 16]> {
        let types = &self.shader.types;
        match (ty, types.pointee(ty)) {
            (_, Some((_, pointee))) if types.facts(pointee).is_open() => SmallVec::from_slice(&[Type::PTR, Type::I32]),
            (Ty::Texture(texture, _), _) => SmallVec::from_slice(&[Type::texture(texture)]),
            (Ty::Sampler { .. }, _) => SmallVec::from_slice(&[Type::SAMPLER]),
            _ if self.is_passed_by_address(ty) => SmallVec::from_slice(&[Type::PTR]),
            _ => types.leaves(ty).iter().map(|&(scalar, _)| scalar.ir()).collect(),
        }
    }

    fn is_passed_by_address(&self, ty: Ty) -> bool {
        matches!(ty, Ty::Pointer(..)) || !self.shader.types.facts(ty).is_scalarised
    }

    /// A function of the IR with no signature yet.
    pub fn new_function(&mut self, function: &Function, linkage: Linkage) -> warpline_ir::Function {
        let name = if linkage == Linkage::Internal {
            self.private_name(function.name)
        } else {
            self.module.intern(function.name)
        };
        let mut target = warpline_ir::Function::new(name, linkage, &[], &[]);
        (target.file, target.line) = self.file_and_line(function.at);
        target
    }

    pub fn translator<'t>(&'t mut self, b: Builder<'t>, frame: Frame, returns: Returns<'a>) -> Translator<'t, 'a> {
        self.scalars.clear();
        Translator { shader: self.shader, program: self, b, frame, control: Default::default(), returns }
    }

    /// Adds a function to the module, or with [`Linkage::Declaration`] only its signature.
    pub fn function(&mut self, function: &Function, linkage: Linkage) -> Outcome<FuncId> {
        let (mut target, returns_through) =
            (self.new_function(function, linkage), self.is_passed_by_address(function.result));
        match returns_through {
            true => target.params.push(Param::new(Type::PTR)),
            false => target.results.extend(self.passed_as(function.result)),
        }
        let mut ranges = Vec::with_capacity(function.parameters.len());
        for parameter in &function.parameters {
            let start = target.params.len();
            target.params.extend(self.passed_as(parameter.ty).into_iter().map(Param::new));
            ranges.push(start..target.params.len());
        }
        if linkage == Linkage::Declaration {
            return Ok(self.module.add_function(target));
        }
        let b = Builder::define(&mut target);
        let returns = if returns_through { Returns::Through(Address::new(b.arg(0))) } else { Returns::Scalars };
        let mut translator = self.translator(b, Frame::default(), returns);
        for ((parameter, range), inst) in function.parameters.iter().zip(ranges).zip(function.code.clone()) {
            let given = Lanes::from_iter(range.map(|position| translator.b.arg(position)));
            translator.program.values[inst] = match translator.program.is_passed_by_address(parameter.ty) {
                true => Val::Memory(Address {
                    pointer: given[0],
                    offset: 0,
                    room: given.get(1).copied().unwrap_or(Value::NONE),
                }),
                false => translator.keep(&given),
            };
        }
        translator.body(function)?;
        let frame = translator.frame;
        Ok(frame.finish(target, &mut self.resources, &mut self.module))
    }
}

impl Translator<'_, '_> {
    pub fn return_value(&mut self, value: Option<InstId>) {
        let results = match (value, self.returns) {
            (None, _) => Lanes::new(),
            (Some(value), Returns::Scalars) => self.lanes(value),
            (Some(value), Returns::Through(to)) => {
                self.write(to, self.value(value), self.shader.code[value].ty);
                Lanes::new()
            }
            (Some(value), Returns::Outputs(function)) => self.outputs(function, self.value(value)),
        };
        self.b.ret(&results);
    }

    pub fn call(&mut self, id: FunctionId, arguments: &[InstId], at: Position) -> Outcome<Val> {
        let (callee, types) = (&self.shader.functions[id], &self.shader.types);
        let result = self.program.is_passed_by_address(callee.result).then(|| self.new_slot(callee.result));
        let mut passed = SmallVec::<[Value; 16]>::from_iter(result.map(|result| result.pointer));
        for (parameter, &argument) in callee.parameters.iter().zip(arguments) {
            if !self.program.is_passed_by_address(parameter.ty) {
                passed.extend_from_slice(self.scalars_of(self.value(argument)));
                continue;
            }
            let address = self.address(argument)?;
            passed.push(self.pointer(address));
            if types.pointee(parameter.ty).is_some_and(|(_, pointee)| types.facts(pointee).is_open()) {
                passed.push(self.room(address, self.shader.code[argument].ty));
            }
        }
        let Program { resources, module, functions, .. } = &mut *self.program;
        let call = self
            .frame
            .call(&mut self.b, resources, module, functions[id], &passed)
            .map_err(|error| Error::of(at, *error))?;
        Ok(result.map_or_else(|| self.keep(&Lanes::from_iter(self.b.results(call))), Val::Memory))
    }
}
