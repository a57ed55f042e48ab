//! Functions, calls and returns.
//!
//! The parameters are: where the result goes, if it is kept in memory; each argument's scalars, or its address; then
//! the resources that the function uses.

use super::{Exit, Operation, Translator, Val};
use crate::shader::{Lanes, Outcome};
use crate::spirv::Reader;
use crate::spirv::binary::{Id, Instruction, take};
use crate::spirv::errors::{invalid, refusal};
use crate::spirv::types::TypeId;
use spirv::{Decoration, FunctionControl, Op as Spv};
use warpline_ir::{Block, Builder, Function, Imm, Inline, Linkage, Op, Param, Type};

/// A function's instructions up to its first block, and those from there on.
pub fn split_header<'i, 'a>(instructions: &'i [Instruction<'a>]) -> (&'i [Instruction<'a>], &'i [Instruction<'a>]) {
    instructions.split_at(instructions.iter().position(|it| it.op == Spv::Label).unwrap_or(instructions.len()))
}

/// Adds the function at this position to the module. Those that it calls are there already.
pub fn function(reader: &mut Reader, position: usize) -> Outcome {
    let first = reader.functions[position].instructions[0];
    translate(reader, position).map_err(|error| reader.locate(error, first, None))
}

fn translate(reader: &mut Reader, position: usize) -> Outcome {
    let own = &reader.functions[position];
    let (id, link, kills, (header, body)) = (own.id, own.link, own.kills, split_header(own.instructions));
    let (name, linkage) = link.unwrap_or_else(|| (reader.private_name(id, "function"), Linkage::Internal));
    let ([result, _, control], mut function) = (take(header[0].operands)?.0, Function::new(name, linkage, &[], &[]));
    let declared = header.iter().filter(|it| it.op == Spv::FunctionParameter).map(|it| take(it.operands));
    let params: Vec<_> =
        declared.map(|it| it.and_then(|([ty, id], _)| Ok((reader.usable_type(ty)?, id)))).collect::<Outcome<_>>()?;
    let result = reader.usable_type(result)?;

    let passed = |ty: TypeId| reader.types[ty].leaves.as_deref().unwrap_or(&[(Type::PTR, 0)]).iter().map(|leaf| leaf.0);
    let result_in_memory = reader.types[result].leaves.is_none().then_some(result);
    function
        .params
        .extend(result_in_memory.into_iter().chain(params.iter().map(|it| it.0)).flat_map(passed).map(Param::new));
    function.results.extend(reader.types[result].leaves().iter().map(|leaf| leaf.0).chain(kills.then_some(Type::I1)));
    if FunctionControl::from_bits_retain(control).contains(FunctionControl::DONT_INLINE) {
        function.inline = Inline::Never;
    }

    let func = if linkage == Linkage::Declaration {
        function.file = reader.module.intern(reader.file);
        reader.module.add_function(function)
    } else {
        let mark = reader.ids.mark();
        let mut translator = Translator::new(reader, Builder::define(&mut function), name);
        translator.receive(result, &params, kills)?;
        let start = translator.function_body(header, body)?;
        translator.b.switch_to(translator.b.entry());
        translator.b.jump(start, &[]);
        let (place, frame) = (translator.place(), translator.frame);
        (function.file, function.line) = place;
        reader.ids.forget(mark);
        if linkage == Linkage::External && !frame.used().is_empty() {
            if reader.annotations.has(id, Decoration::LinkageAttributes) {
                let message =
                    "an exported function cannot use a binding, a built-in variable or a specialisation constant";
                return Err(refusal(message, "pass what it needs as arguments"));
            }
            function.linkage = Linkage::Internal;
        }
        frame.finish(function, &mut reader.resources, &mut reader.module)
    };
    reader.functions[position].translated = Some((func, params.into_iter().map(|it| it.0).collect()));
    Ok(())
}

impl<'a> Translator<'_, 'a> {
    fn receive(&mut self, result: TypeId, params: &[(TypeId, Id)], kills: bool) -> Outcome {
        self.refuse_handles(result)?;
        let place = self.reader.types[result].leaves.is_none().then(|| self.local_address(self.b.arg(0), result));
        self.exit = Exit::Return { ty: result, place, kills };
        let mut args = usize::from(place.is_some())..;
        for &(ty, id) in params {
            let value = match &self.reader.types[ty].leaves {
                Some(leaves) => Val::Lanes(args.by_ref().take(leaves.len()).map(|at| self.b.arg(at)).collect()),
                None => Val::Memory(self.local_address(self.b.arg(args.next().unwrap_or_default()), ty)),
            };
            self.define(id, ty, value)?;
        }
        Ok(())
    }

    /// Returns the block that the code starts in.
    pub(super) fn function_body(&mut self, header: &[Instruction<'a>], body: &[Instruction<'a>]) -> Outcome<Block> {
        header.iter().filter(|it| it.op == Spv::Line).try_for_each(|&line| self.instruction(line))?;
        self.blocks(body)
    }

    pub(super) fn call(&mut self, it: Operation) -> Outcome<Val> {
        let (ty, ([callee], arguments)) = (self.ty(it.result_type)?, take(it.operands)?);
        let position = self.reader.function(callee)?;
        let (func, params) = self.reader.functions[position].translated.clone().expect("callees are translated first");
        let declared = self.ty(self.reader.functions[position].instructions[0].operands[0])?;
        if params.len() != arguments.len() || ty != declared {
            return Err(invalid("a call does not have its function's signature"));
        }
        let place = self.reader.types[ty].leaves.is_none().then(|| self.new_slot(ty, callee)).transpose()?;
        let mut args = Vec::from_iter(place.map(|place| place.base));
        for (&argument, ty) in arguments.iter().zip(params) {
            match self.reader.types[ty].leaves.is_some() {
                true => args.extend(self.lanes(argument, ty)?),
                false => args.push(self.in_memory(argument, ty)?),
            }
        }
        let call = self.frame.call(&mut self.b, &mut self.reader.resources, &self.reader.module, func, &args)?;
        let mut results = Lanes::from_iter(self.b.results(call));
        if let Some(is_killed) = self.reader.functions[position].kills.then(|| results.pop()).flatten() {
            let (killed, alive) = (self.b.add_block(), self.b.add_block());
            self.b.branch(is_killed, killed, alive);
            self.b.switch_to(killed);
            self.leave_killed();
            self.b.switch_to(alive);
        }
        Ok(place.map_or(Val::Lanes(results), Val::Memory))
    }

    pub(super) fn leave(&mut self, value: Option<Id>) -> Outcome {
        let (mut results, kills) = match (self.exit, value) {
            (Exit::Outputs(block), None) => {
                self.b.jump(block, &[]);
                return Ok(());
            }
            (Exit::Return { place: Some(place), kills, .. }, Some(value)) => {
                self.write(place, value).map(|()| (Lanes::new(), kills))?
            }
            (Exit::Return { ty, kills, .. }, Some(value)) => (self.lanes(value, ty)?, kills),
            (Exit::Return { ty, kills, .. }, None) if self.fits(&[], ty) => (Lanes::new(), kills),
            _ => return Err(invalid("this does not return what its function does")),
        };
        results.extend(kills.then(|| self.b.int(Type::I1, 0)));
        self.b.ret(&results);
        Ok(())
    }

    pub(super) fn discard(&mut self) {
        self.b.op(Op::Discard, Type::VOID, &[], Imm::None);
    }

    /// Ends the function, and has its callers end too.
    pub(super) fn leave_killed(&mut self) {
        match self.exit {
            Exit::Outputs(block) => _ = self.b.jump(block, &[]),
            Exit::Return { ty, .. } => {
                let mut results =
                    Lanes::from_iter(self.reader.types[ty].leaves().iter().map(|leaf| self.b.undef(leaf.0)));
                results.push(self.b.int(Type::I1, 1));
                self.b.ret(&results);
            }
            Exit::Pool => unreachable!("the pool has no control flow"),
        }
    }
}
