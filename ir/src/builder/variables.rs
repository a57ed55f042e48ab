//! Mutable variables, and turning them into SSA values.

use super::Builder;
use crate::rewrite::*;
use crate::scratch::Bump;
use crate::{EntityRef, Imm, Op, Type, Value, Var, ssa};

const FOREIGN: &str = "uses a variable of another function, or one from before `finish`";

impl Builder<'_> {
    /// Declares a mutable variable.
    pub fn variable(&mut self, ty: Type) -> Var {
        self.body.vars.push(ty)
    }

    /// Reads a variable. Some path must set it first; on a path that does not, the value is unspecified.
    pub fn get(&mut self, var: Var) -> Value {
        let ty = self.type_of(var);
        self.op(Op::VarGet, ty, &[], Imm::Var(var))
    }

    /// Assigns a variable.
    pub fn set(&mut self, var: Var, value: Value) {
        if self.type_of(var) != self.ty(value) {
            self.misuse("sets a variable to a value of another type, or of another function");
        }
        self.op(Op::VarSet, Type::VOID, &[value], Imm::Var(var));
    }

    fn type_of(&mut self, var: Var) -> Type {
        self.body.vars.get(var).copied().unwrap_or_else(|| {
            self.misuse(FOREIGN);
            Type::VOID
        })
    }

    /// Turns variables into SSA values. Every reachable block must have its terminator.
    pub fn finish(self) {
        if self.body.vars.is_empty() || self.body.misuse.is_some() {
            return;
        }
        self.body.misuse = if self.body.first(self.body.entry()).is_none() {
            Some(("has no code in its first block", self.loc))
        } else if let Some(found) = self.placed().find_map(|inst| Some((self.obstacle(inst)?, self.body.loc(inst)))) {
            Some(found)
        } else {
            ssa::construct(self.body, &Bump::new()).map(|read| ("reads a variable that nothing has set", read))
        };
    }

    /// What is wrong with an instruction, of all that SSA construction takes for granted.
    fn obstacle(&self, inst: Value) -> Option<&'static str> {
        let body = &*self.body;
        let (op, imm) = (body[inst].op, body[inst].imm);
        let is_open = |block: crate::Block| block.index() >= body.num_blocks() || body.first(block).is_none();
        if op.is_terminator() == body.next(inst).is_some() {
            return Some("has a block that does not end in its only terminator");
        }
        if body.edges_of(inst).any(|edge| edge.index() >= body.num_edges() || is_open(body[edge].to)) {
            return Some("leads to an empty block, or to one of another function");
        }
        if body
            .edges_of(inst)
            .any(|edge| body[edge].to == body.entry() || Some(body.source(edge)) != body.block_of(inst))
        {
            return Some("leads to its first block, or shares edges between instructions");
        }
        let mut has_all = true;
        body.for_each_use(inst, |used| has_all &= self.has(used));
        match (op, imm) {
            _ if !has_all => Some("lacks an operand, or uses a value of another function"),
            (Op::VarGet | Op::VarSet, Imm::Var(var)) if body.vars.is_valid(var) => None,
            (_, Imm::Var(_)) => Some(FOREIGN),
            _ => None,
        }
    }
}
