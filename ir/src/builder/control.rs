//! Builder methods for calls and terminators.

use super::Builder;
use crate::{Block, FuncId, Imm, Op, Str, Type, Value};

impl Builder<'_> {
    /// [`Op::Call`]. With one result the call is that value; [`results`](Self::results) lists several.
    pub fn call(&mut self, callee: FuncId, args: &[Value], results: &[Type]) -> Value {
        self.op_with_results(Op::Call, results, args, Imm::Func(callee))
    }

    /// [`Op::Jump`].
    pub fn jump(&mut self, to: Block, args: &[Value]) -> Value {
        let jump = self.op(Op::Jump, Type::VOID, &[], Imm::None);
        self.body.add_edge(jump, to, args, 0);
        jump
    }

    /// [`Op::Branch`] to blocks without parameters.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Value {
        self.branch_with(condition, (if_true, &[]), (if_false, &[]))
    }

    /// [`Op::Branch`], with arguments for each side.
    pub fn branch_with(&mut self, condition: Value, if_true: (Block, &[Value]), if_false: (Block, &[Value])) -> Value {
        let branch = self.op(Op::Branch, Type::VOID, &[condition], Imm::None);
        self.body.add_edge(branch, if_true.0, if_true.1, 0);
        self.body.add_edge(branch, if_false.0, if_false.1, 0);
        branch
    }

    /// [`Op::Switch`] to blocks without parameters. [`add_edge`](Self::add_edge) adds cases with some.
    pub fn switch(&mut self, on: Value, default: Block, cases: &[(u64, Block)]) -> Value {
        let switch = self.op(Op::Switch, Type::VOID, &[on], Imm::None);
        let ty = self.ty(on);
        self.body.add_edge(switch, default, &[], 0);
        for &(case, to) in cases {
            // A negative case is cut to the type. Any other that does not fit stays, so that the verifier objects.
            self.body.add_edge(switch, to, &[], if ty.signed(case) == case as i64 { case & ty.mask() } else { case });
        }
        switch
    }

    /// [`Op::Return`].
    pub fn ret(&mut self, results: &[Value]) -> Value {
        self.op(Op::Return, Type::VOID, results, Imm::None)
    }

    /// [`Op::Trap`] with a `printf` format and its arguments.
    pub fn trap(&mut self, format: Str, args: &[Value]) -> Value {
        self.op(Op::Trap, Type::VOID, args, Imm::Text(format))
    }

    /// [`Op::Unreachable`].
    pub fn unreachable(&mut self) -> Value {
        self.op(Op::Unreachable, Type::VOID, &[], Imm::None)
    }
}
