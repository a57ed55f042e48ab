//! The functions of a module: which are needed, and in what order.

use super::binary::{Id, Instruction, string, take};
use super::errors::{invalid, refusal};
use super::ids::Def;
use super::types::TypeId;
use super::{Reader, code};
use crate::shader::Outcome;
use spirv::{Decoration, LinkageType, Op};
use warpline_ir::{FuncId, Linkage, Str};

/// A function of SPIR-V.
pub struct Subroutine<'a> {
    pub id: Id,
    /// From its `OpFunction` to just before its `OpFunctionEnd`.
    pub instructions: &'a [Instruction<'a>],
    /// The name that it is imported or exported by.
    pub link: Option<(Str, Linkage)>,
    /// Whether it or a callee has `OpKill`. It then has one more result, which says that its caller must end too.
    pub kills: bool,
    /// Once it is translated: what it became, and its parameters' types.
    pub translated: Option<(FuncId, Vec<TypeId>)>,
    is_visited: bool,
}

impl<'a> Reader<'a> {
    pub fn declare_functions(&mut self, mut code: &'a [Instruction<'a>]) -> Outcome {
        while let Some(&first) = code.first() {
            let length = self.declare_function(code).map_err(|error| self.locate(error, first, None))?;
            code = &code[length..];
        }
        Ok(())
    }

    /// Returns how many instructions that took.
    fn declare_function(&mut self, code: &'a [Instruction<'a>]) -> Outcome<usize> {
        match code[0].op {
            Op::Function => {}
            Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::Nop => return Ok(1),
            _ => return Err(invalid("this is between two functions")),
        }
        let end =
            code.iter().position(|it| it.op == Op::FunctionEnd).ok_or_else(|| invalid("the function has no end"))?;
        let ([_, id], instructions) = (take(code[0].operands)?.0, &code[..end]);
        let link = self.annotations.operands(id, Decoration::LinkageAttributes).map(|operands| {
            let is_import = operands.last() == Some(&(LinkageType::Import as u32));
            (self.module.intern(&string(operands)), if is_import { Linkage::Declaration } else { Linkage::External })
        });
        let kills = instructions.iter().any(|it| matches!(it.op, Op::Kill | Op::TerminateInvocation));
        self.functions.push(Subroutine { id, instructions, link, kills, translated: None, is_visited: false });
        self.ids.define(id, Def::Function(self.functions.len() - 1)).map(|()| end + 1)
    }

    pub fn function(&self, id: Id) -> Outcome<usize> {
        if let Def::Function(position) = self.ids.get(id)? {
            Ok(position)
        } else {
            Err(self.ids.is_not(id, "a function"))
        }
    }

    /// Translates the chosen entry points and the exported functions, with all that they call.
    pub fn translate_functions(&mut self) -> Outcome {
        let chosen = self.choose_entry_points();
        let is_export = |function: &Subroutine| matches!(function.link, Some((_, Linkage::External)));
        let mut exports = Vec::from_iter((0..self.functions.len()).filter(|&at| is_export(&self.functions[at])));
        if exports.is_empty() && chosen.is_empty() {
            exports = self.export_named_functions();
        }
        self.exports_functions = !exports.is_empty();
        self.public_names.extend(self.functions.iter().filter_map(|function| Some(function.link?.0)));

        for function in exports {
            self.translate_callees(function)?;
            if self.functions[function].translated.is_none() {
                code::function(self, function)?;
            }
        }
        for (position, name) in chosen {
            let declaration = self.entry_points[position].declaration;
            self.translate_entry_point(position, name).map_err(|error| self.locate(error, declaration, None))?;
        }
        self.mark_comparisons();
        Ok(())
    }

    /// A library that marks no exports offers each function that has a name of its own, and turns out to need no host.
    fn export_named_functions(&mut self) -> Vec<usize> {
        let entry_points = rustc_hash::FxHashSet::from_iter(self.entry_points.iter().map(|entry| entry.function));
        let mut exports = Vec::new();
        for (position, function) in self.functions.iter_mut().enumerate() {
            let name = self.annotations.name(function.id).filter(|_| !entry_points.contains(&function.id));
            let name = name.filter(|_| function.link.is_none()).map(|name| self.module.intern(&name));
            if let Some(name) = name.filter(|&name| self.public_names.insert(name)) {
                function.link = Some((name, Linkage::External));
                exports.push(position);
            }
        }
        exports
    }

    /// Translates all that a function calls, callees first.
    pub fn translate_callees(&mut self, root: usize) -> Outcome {
        let mut path = vec![(root, self.functions[root].instructions.iter())];
        while let Some((caller, instructions)) = path.last_mut() {
            let caller = *caller;
            let Some(&call) = instructions.find(|it| it.op == Op::FunctionCall) else {
                path.pop();
                if let Some(&(outer, _)) = path.last() {
                    code::function(self, caller)?;
                    self.functions[outer].kills |= self.functions[caller].kills;
                }
                continue;
            };
            let callee = take(call.operands).and_then(|([_, _, id], _)| self.function(id));
            let callee = callee.map_err(|error| self.locate(error, call, None))?;
            if self.functions[callee].translated.is_some() {
                self.functions[caller].kills |= self.functions[callee].kills;
            } else if callee == root || std::mem::replace(&mut self.functions[callee].is_visited, true) {
                let error = refusal("this call is recursive, which Vulkan does not allow", "use a loop");
                return Err(self.locate(error, call, None));
            } else {
                path.push((callee, self.functions[callee].instructions.iter()));
            }
        }
        Ok(())
    }
}
