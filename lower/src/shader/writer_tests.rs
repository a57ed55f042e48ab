//! An instruction that should have been rewritten is an internal error in each writer, and never becomes code.

use super::emit::{Emitter, Structured};
use super::program::{Home, Length, RootData, Shader};
use super::structure::Stmt;
use super::usage::Usage;
use crate::naga_out::NagaEmitter;
use crate::reflection::KernelInfo;
use crate::spirv::SpirvEmitter;
use crate::wgsl::WgslEmitter;
use crate::{Target, TargetOptions};
use warpline_ir::scratch::Bump;
use warpline_ir::{AtomicOp, Builder, FuncId, Function, Imm, Linkage, Op, Scan, Str, Type};

/// Whether `emitter` takes a shader whose one instruction is this, on constant operands.
fn is_written(mut emitter: impl Emitter, (op, operands, imm): (Op, usize, Imm)) -> bool {
    let mut function = Function::new(Str::NONE, Linkage::External, &[], &[]);
    let mut b = Builder::define(&mut function);
    let zero = b.int(Type::I32, 0);
    let value = b.op(op, Type::I32, &vec![zero; operands], imm);
    let stmts = [Stmt::Code(b.entry())];
    let root = RootData {
        name: "word".into(),
        home: Home::Workgroup,
        element: Type::I32,
        atomic: true,
        length: Length::Fixed(1),
    };
    let shader = Shader { roots: [root].into_iter().collect(), ..Shader::new(FuncId::NONE, function.body) };
    let scratch = Bump::new();
    let kernel = Structured {
        module: &Default::default(),
        shader: &shader,
        stmts: &stmts,
        usage: Usage::new(&shader, &scratch),
    };
    emitter.add_kernel(&kernel, &mut KernelInfo::default(), &scratch).map_err(|inst| assert_eq!(inst.0, value)).is_ok()
}

#[test]
fn writers_refuse_what_they_have_no_translation_for() {
    let element = |op| Imm::Element { root: 0, lane: None, op };
    let cases = [
        ((Op::PopCount, 1, Imm::None), true),
        ((Op::ByteSwap, 1, Imm::None), false),
        ((Op::UMulHi, 2, Imm::None), false),
        ((Op::ShuffleXor, 4, Imm::None), true),
        ((Op::ShuffleUp, 4, Imm::None), false),
        ((Op::SubgroupReduce, 2, Imm::Reduce(AtomicOp::UMin, Scan::All)), true),
        ((Op::SubgroupReduce, 2, Imm::Reduce(AtomicOp::SMin, Scan::All)), false),
        ((Op::ElemRmw, 2, element(AtomicOp::Add)), true),
        ((Op::ElemRmw, 2, element(AtomicOp::Nand)), false),
        ((Op::BarrierCount, 1, Imm::None), false),
        ((Op::KernelState, 0, Imm::None), false),
        ((Op::Load, 1, Imm::None), false),
    ];
    for (inst, expected) in cases {
        let [spirv, msl, wgsl] = [Target::SpirV, Target::Msl, Target::Wgsl].map(TargetOptions::new);
        let written = [
            is_written(SpirvEmitter::new(&spirv, false), inst),
            is_written(NagaEmitter::new(&msl), inst),
            is_written(WgslEmitter::new(&wgsl), inst),
        ];
        assert_eq!(written, [expected; 3], "{inst:?}");
    }
}
