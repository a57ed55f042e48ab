//! Finishing a body once all of it is read: inferring types, then turning names and constants into values.

use super::body::{Draft, Operand, PendingInst};
use super::lexer::Kind;
use super::{Parsed, Parser, Reported};
use crate::text::implied::{self, ResultType};
use crate::{Diagnostic, Imm, Symbol, Type, Value};
use smallvec::SmallVec;

type Operands = SmallVec<[Value; 8]>;

impl Operand<'_> {
    /// The type of a constant or an address that has one even where nothing implies it.
    fn evident_type(&self) -> Option<Type> {
        match (self.token.kind, self.token.text) {
            (Kind::Symbol | Kind::Slot, _) | (Kind::Word, "null") => Some(Type::PTR),
            (Kind::Word, "true" | "false") => Some(Type::I1),
            _ => None,
        }
    }
}

/// Where an instruction's type comes from.
enum Source {
    Type(Type),
    Value(Value),
}

impl<'a> Parser<'a> {
    pub(super) fn resolve(&mut self, draft: &mut Draft<'a>) {
        let insts = std::mem::take(&mut draft.insts);
        if self.infer_types(draft, &insts).is_ok() {
            for inst in &insts {
                // The error is recorded, and the next instruction does not depend on this one.
                _ = self.connect(draft, inst);
            }
        }
    }

    /// Each missing type follows from one operand's, so the instructions that wait for one another form a chain.
    fn infer_types(&mut self, draft: &mut Draft<'a>, insts: &[PendingInst]) -> Parsed {
        let mut visited = vec![false; insts.len()];
        let mut outcome = Ok(());
        let mut chain = Vec::new();
        for start in 0..insts.len() {
            let mut at = start;
            let mut found = loop {
                let inst = &draft.body[insts[at].value];
                let (Type::VOID, ResultType::From(operands, derive)) = (inst.ty, implied::result_type(inst)) else {
                    break Ok(inst.ty);
                };
                if std::mem::replace(&mut visited[at], true) {
                    let is_cycle = chain.iter().any(|&(waiting, _)| waiting == at);
                    break if is_cycle { self.needs_result_type(insts[at].opcode) } else { Err(Reported) };
                }
                chain.push((at, derive));
                let all = &draft.operands[insts[at].operands.clone()];
                match self.type_source(draft, &all[operands.start..operands.end.min(all.len())], &insts[at]) {
                    Ok(Source::Value(value)) => match insts.binary_search_by_key(&value, |inst| inst.value) {
                        Ok(index) => at = index,
                        Err(_) => break Ok(draft.body.ty(value)),
                    },
                    Ok(Source::Type(ty)) => break Ok(ty),
                    Err(error) => break Err(error),
                }
            };
            while let Some((index, derive)) = chain.pop() {
                let inst = &insts[index];
                found = found
                    .and_then(|ty| {
                        derive(ty, inst.operands.len()).map_or_else(|| self.needs_result_type(inst.opcode), Ok)
                    })
                    .inspect(|&ty| draft.body[inst.value].ty = ty);
            }
            outcome = outcome.and(found.map(|_| ()));
        }
        outcome
    }

    fn type_source(&mut self, draft: &Draft, operands: &[Operand], inst: &PendingInst) -> Parsed<Source> {
        match operands.iter().find(|operand| operand.ty.is_some() || operand.token.kind == Kind::Value) {
            Some(Operand { ty: Some(ty), .. }) => Ok(Source::Type(*ty)),
            Some(named) => draft.values.find(self, named.token).map(Source::Value),
            None => match operands.iter().find_map(Operand::evident_type) {
                Some(ty) => Ok(Source::Type(ty)),
                None => self.needs_result_type(inst.opcode),
            },
        }
    }

    fn connect(&mut self, draft: &mut Draft<'a>, pending: &PendingInst) -> Parsed {
        let inst = draft.body[pending.value];
        let mut operands = Operands::new();
        for (position, index) in pending.operands.clone().enumerate() {
            let other = match (position, draft.operands[pending.operands.clone()].get(1)) {
                (0, Some(next))
                    if next.token.kind == Kind::Value && draft.operands[index].token.kind != Kind::Value =>
                {
                    Some(draft.values.find(self, next.token)?)
                }
                _ => operands.first().copied(),
            };
            let other = other.map(|other| draft.body.ty(other));
            let results = draft.func.some().map_or(&[][..], |func| &self.module[func].results);
            let implied = implied::operand_type(&self.module, results, &inst, position, other);
            operands.push(self.value(draft, index, implied)?);
        }
        draft.body.set_operands(pending.value, &operands);
        let last = operands.last().map_or(Type::VOID, |&last| draft.body.ty(last));
        if let (Imm::Mem(mem), false) = (&mut draft.body[pending.value].imm, pending.states_alignment) {
            *mem = mem.with_align(implied::alignment(&inst, last));
        }
        for edge in pending.edges.clone() {
            let edge = &draft.edges[edge];
            let case = edge.case.map_or(Ok(0), |case| self.constant(case, last))?;
            let to = draft.blocks.find(self, edge.label)?;
            let mut args = Operands::new();
            for (position, index) in edge.args.clone().enumerate() {
                let implied = draft.body.params(to).get(position).map(|&param| draft.body.ty(param));
                args.push(self.value(draft, index, implied)?);
            }
            draft.body.add_edge(pending.value, to, &args, case);
        }
        Ok(())
    }

    fn value(&mut self, draft: &mut Draft, index: usize, implied: Option<Type>) -> Parsed<Value> {
        let operand @ Operand { token, ty: stated } = draft.operands[index];
        if token.kind == Kind::Value {
            let value = draft.values.find(self, token)?;
            let ty = draft.body.ty(value);
            return match stated.filter(|&stated| stated != ty) {
                Some(stated) => self.fail(token, format!("{token} is {ty}, not {stated}")),
                None => Ok(value),
            };
        }
        let Some(ty) = stated.or(implied).or(operand.evident_type()) else {
            let error = Diagnostic::error(format!("nothing gives the type of {token}"));
            return self.report(token, error.help(format!("state it, as in `i32 {}`", token.text)));
        };
        Ok(match token.kind {
            Kind::Slot | Kind::Symbol if !ty.is_ptr() => {
                return self.fail(token, format!("{token} is an address, not a value of type {ty}"));
            }
            Kind::Slot => draft.body.slot_addr(ty, draft.slots.find(self, token)?),
            Kind::Symbol => match self.symbol(token)? {
                Symbol::Global(global) => draft.body.global_addr(ty, global),
                Symbol::Func(func) if ty == Type::PTR => draft.body.func_addr(func),
                Symbol::Func(_) => return self.fail(token, format!("a function's address is ptr, not {ty}")),
            },
            _ if token.text == "undef" => draft.body.undef(ty),
            _ => draft.body.constant(ty, self.constant(token, ty)?),
        })
    }
}
