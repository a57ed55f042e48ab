//! Passing values between the threads of a workgroup, through a few words of shared memory.

use crate::shader::program::{Home, Length, Root, RootData, Shader};
use warpline_ir::{AtomicOp, Builder, Imm, IntCond, Op, Type, Value, Var};

/// Every use ends in a uniform load, whose second barrier frees the word for the next use.
#[derive(Default)]
pub struct Exchange {
    root: Option<Root>,
    /// If there are exited threads, the variable that is false in them.
    pub alive: Option<Var>,
}

impl Exchange {
    fn element(&mut self, shader: &mut Shader, op: AtomicOp) -> Imm {
        // Exited threads write to the second word, which spares a branch.
        let length = Length::Fixed(1 + u32::from(self.alive.is_some()));
        let data =
            || RootData { name: "agreed".into(), home: Home::Workgroup, element: Type::I32, atomic: true, length };
        let root = *self.root.get_or_insert_with(|| shader.roots.push(data()));
        Imm::Element { root: root.as_u32(), lane: None, op }
    }

    /// Passes `user`'s first operand, an `i1` or `i32` that is equal in all live threads, through a uniform load.
    pub fn share_operand(&mut self, shader: &mut Shader, user: Value) {
        let element = self.element(shader, AtomicOp::Exchange);
        let mut builder = Builder::before(&mut shader.body, user);
        let operand = builder[user].args[0];
        let (word, zero) = (builder.convert(Op::ZExt, Type::I32, operand), builder.int(Type::I32, 0));
        let index = self.alive.map_or(zero, |alive| {
            let alive = builder.get(alive);
            builder.select(alive, zero, 1)
        });
        builder.op(Op::ElemStore, Type::VOID, &[index, word], element);
        let shared = builder.op(Op::ElemUniformLoad, Type::I32, &[zero], element);
        builder[user].args[0] = if word == operand { shared } else { builder.icmp(IntCond::Ne, shared, 0) };
    }

    /// Turns each `barrier_count` into a sum in shared memory, to which exited threads add nothing.
    pub fn expand_counts(&mut self, shader: &mut Shader) {
        for count in shader.body.values() {
            if shader.body[count].op != Op::BarrierCount || !shader.body.is_placed(count) {
                continue;
            }
            let element = self.element(shader, AtomicOp::Add);
            let mut builder = Builder::before(&mut shader.body, count);
            let zero = builder.int(Type::I32, 0);
            let mut counts = builder[count].args[0];
            if let Some(alive) = self.alive {
                let alive = builder.get(alive);
                counts = builder.and(counts, alive);
            }
            builder.op(Op::ElemStore, Type::VOID, &[zero, zero], element);
            builder.barrier();
            let amount = builder.convert(Op::ZExt, Type::I32, counts);
            builder.op(Op::ElemRmw, Type::I32, &[zero, amount], element);
            builder[count] = warpline_ir::Inst::new(Op::ElemUniformLoad, Type::I32, &[zero]).with_imm(element);
        }
    }
}
