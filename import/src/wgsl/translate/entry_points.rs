//! Entry points: their inputs, their outputs, and what they set up before their code runs.

use super::functions::Returns;
use super::globals::Home;
use super::{Program, Translator, Val};
use crate::shader::Lanes;
use crate::shader::entry::{self, EntryPoint};
use crate::shader::frame::Frame;
use crate::shader::threads::{self, Position};
use crate::wgsl::check::fields;
use crate::wgsl::code::{BuiltInValue, Function, InstId};
use crate::wgsl::error::{Error, Outcome, fail};
use crate::wgsl::types::{Member, Space, Ty};
use warpline_ir::{Builder, Linkage, Output, Role, Stage, Term, Type, Value, Varying};

/// A scalar or a vector as one value of the IR.
pub fn vector_type(ty: Ty) -> Type {
    let shape = ty.shape();
    shape.scalar.ir().with_lanes(shape.rows.into()).unwrap_or(shape.scalar.ir())
}

/// `is_interpolated` says whether it passes between the vertex and the fragment stage.
fn varying(Member { io, ty, .. }: &Member, is_interpolated: bool) -> Varying {
    let mut varying = Varying::at(io.location.unwrap_or(0));
    if let Some(BuiltInValue::Varying(value)) = io.built_in {
        varying.built_in = Some(value);
    }
    (varying.interpolation, varying.sampling) = io.interpolation.filter(|_| is_interpolated).unwrap_or_default();
    (varying.signed, varying.blend_source, varying.invariant) =
        (ty.shape().scalar.is_signed(), io.blend_source, io.is_invariant);
    varying
}

impl<'a> Program<'a> {
    pub fn entry_point(&mut self, function: &'a Function<'a>) -> Outcome {
        let (types, stage) = (&self.shader.types, function.stage.unwrap_or_default());
        if function.has_subgroup_size {
            fail!(function.at, "Warpline does not support `@subgroup_size`"; "read `@builtin(subgroup_size)` instead");
        }
        let mut entry = EntryPoint { stage, ..EntryPoint::default() };
        if let Some([x, y, z]) = function.workgroup_size {
            entry.workgroup_size = Some([self.size_term(x)?, self.size_term(y)?, self.size_term(z)?]);
        }
        let mut target = self.new_function(function, Linkage::External);
        for field in fields(types, "", function.result, function.result_io) {
            // Each clip distance is an output of its own.
            let is_array = field.ty.numbers().is_none();
            for position in 0..if is_array { types.part_count(field.ty) } else { 1 } {
                let mut varying = varying(&field, stage == Stage::Vertex);
                varying.location += position;
                entry.outputs.push(Output { name: field.name.into(), varying });
                target.results.push(if is_array { Type::F32 } else { vector_type(field.ty) });
            }
        }

        let mut b = Builder::define(&mut target);
        b.loc = self.lines.loc(function.at);
        let frame = Frame::entry_point(&mut b);
        let mut translator = self.translator(b, frame, Returns::Outputs(function));
        translator.receive_inputs(function, entry.workgroup_size);
        translator.body(function)?;
        translator.prologue(function)?;
        let frame = translator.frame;
        let finished = entry::finish(frame, target, entry, &mut self.resources, &mut self.module);
        finished.map(drop).map_err(|error| Error::of(function.at, *error))
    }
}

impl Translator<'_, '_> {
    fn receive_inputs(&mut self, function: &Function, size: Option<[Term; 3]>) {
        let types = &self.shader.types;
        for (parameter, inst) in function.parameters.iter().zip(function.code.clone()) {
            let mut scalars = Lanes::new();
            for field in fields(types, parameter.name, parameter.ty, parameter.io) {
                let value = self.input(&field, function.stage == Some(Stage::Fragment), size);
                scalars.extend_from_slice(self.scalars_of(value));
            }
            let mut value = self.keep(&scalars);
            if !types.facts(parameter.ty).is_scalarised {
                let slot = self.new_slot(parameter.ty);
                self.write(slot, value, parameter.ty);
                value = Val::Memory(slot);
            }
            self.program.values[inst] = value;
        }
    }

    fn input(&mut self, field: &Member, is_fragment: bool, size: Option<[Term; 3]>) -> Val {
        let Some(value @ (BuiltInValue::Thread(_) | BuiltInValue::GlobalIndex | BuiltInValue::WorkgroupIndex)) =
            field.io.built_in
        else {
            let (name, role) = (self.program.module.intern(field.name), Role::Input(varying(field, is_fragment)));
            let input = self.program.resources.add_parameter(name, vector_type(field.ty), role);
            let input = self.resource(input);
            return self.unpack(input, field.ty.shape().lanes());
        };
        let size = size.map_or([Value::NONE; 3], |size| size.map(|side| self.term_value(side)));
        let b = &mut self.b;
        if let BuiltInValue::Thread(position) = value {
            let lanes = threads::position(b, position, size);
            return self.keep(&lanes);
        }
        let is_global = value == BuiltInValue::GlobalIndex;
        let ids =
            threads::position(b, if is_global { Position::GlobalInvocationId } else { Position::WorkgroupId }, size);
        let groups = threads::position(b, Position::NumWorkgroups, size);
        let index = [1, 0].into_iter().fold(ids[2], |outer, axis| {
            let extent = if is_global { b.mul(groups[axis], size[axis]) } else { groups[axis] };
            let first = b.mul(outer, extent);
            b.add(first, ids[axis])
        });
        self.keep(&[index])
    }

    fn term_value(&mut self, term: Term) -> Value {
        match self.program.resources.number(term) {
            Some(number) => self.b.int(Type::I32, number.into()),
            None => {
                let resource = self.program.resources.add_term(term);
                self.resource(resource)
            }
        }
    }

    /// The results of an entry point that returns this value.
    pub fn outputs(&mut self, function: &Function, value: Val) -> Lanes {
        let (types, ty, mut results) = (&self.shader.types, function.result, Lanes::new());
        let mut pending = vec![(value, ty)];
        while let Some((value, ty)) = pending.pop() {
            if ty.numbers().is_some() {
                let lanes = Lanes::from_slice(self.scalars_of(value));
                results.push(if let [only] = lanes[..] { only } else { self.b.vector(&lanes) });
                continue;
            }
            for position in (0..types.part_count(ty)).rev() {
                pending.push((self.part(value, ty, position, false), types.part(ty, position).ty));
            }
        }
        results
    }

    /// Computes the overrides that no term gives, and makes the private variables.
    fn prologue(&mut self, function: &Function) -> Outcome {
        let shader = self.shader;
        // WGSL counts a binding as used if the code so much as names it.
        function.globals.iter().for_each(|&(global, _)| _ = self.global(global));
        self.frame.begin_prologue(&mut self.b, &self.program.resources);
        let privates =
            function.globals.iter().map(|used| used.0).filter(|&id| shader.globals[id].space() == Some(Space::Private));
        for id in self.program.computed.clone().into_iter().chain(privates) {
            let (global, Home::Value(local) | Home::Address(local, _)) = (&shader.globals[id], self.program.homes[id])
            else {
                continue;
            };
            let initial = global.initial.map(|initial| self.module_value(initial)).transpose()?;
            let initial = initial.unwrap_or_else(|| self.zero(global.ty));
            let value = if global.space().is_some() {
                let slot = self.new_slot(global.ty);
                self.write(slot, initial, global.ty);
                slot.pointer
            } else {
                self.scalars_of(initial)[0]
            };
            self.frame.define(local, value);
        }
        self.frame.end_prologue(&mut self.b);
        Ok(())
    }

    /// The value of an expression outside function bodies.
    fn module_value(&mut self, root: InstId) -> Outcome<Val> {
        self.shader.code.expression(root).into_iter().try_for_each(|inst| self.instruction(inst))?;
        Ok(self.value(root))
    }
}
