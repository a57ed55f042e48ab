//! From each opcode to its translation.

use super::{Operation, Translator, Val};
use crate::shader::Outcome;
use crate::spirv::binary::{Id, Instruction, take};
use crate::spirv::errors::{Line, invalid, unsupported};
use crate::spirv::ids::{Def, Set};
use crate::spirv::types::Kind;
use spirv::{Decoration, FPRoundingMode, NonsemanticShaderDebuginfo100Op as DebugOp, Op};
use warpline_ir::{EntityRef, Flags, Value};

impl<'a> Translator<'_, 'a> {
    /// Any instruction inside a block.
    pub(super) fn instruction(&mut self, Instruction { op, operands, .. }: Instruction<'a>) -> Outcome {
        match op {
            // A block's phis are its parameters, and the structure is found again from the graph.
            Op::Nop | Op::Phi | Op::SelectionMerge => Ok(()),
            Op::LoopMerge => self.loop_hint(operands),
            Op::Line => {
                take(operands).and_then(|([file, line, column], _)| self.set_line(Some(Line { file, line, column })))
            }
            Op::NoLine => self.set_line(None),
            Op::Undef => self.reader.declare_constant(op, operands),
            Op::Store => self.store(operands),
            Op::CopyMemory => self.copy_memory(operands),
            Op::AtomicStore => self.atomic_store(operands),
            Op::ControlBarrier => self.control_barrier(operands),
            Op::MemoryBarrier => self.memory_barrier(operands),
            Op::ImageWrite => self.write_texel(operands),
            Op::DemoteToHelperInvocation => {
                self.discard();
                Ok(())
            }
            // Hints that the optimiser does without.
            Op::AssumeTrueKHR | Op::LifetimeStart | Op::LifetimeStop => Ok(()),
            Op::CooperativeMatrixStoreKHR => self.store_matrix(operands),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let ([_, _, set, number], rest) = take(operands)?;
                match self.reader.ids.get(set)? {
                    Def::Set(Set::Glsl) => self.with_result(op, operands),
                    Def::Set(Set::DebugInfo) => self.debug_info(number, rest),
                    Def::Set(Set::NonSemantic) => Ok(()),
                    Def::Set(Set::Unknown) => Err(unsupported("extended instructions other than `GLSL.std.450`")),
                    _ => Err(self.reader.ids.is_not(set, "a set of instructions")),
                }
            }
            _ => self.with_result(op, operands),
        }
    }

    fn debug_info(&mut self, number: u32, operands: &[u32]) -> Outcome {
        match DebugOp::from_u32(number) {
            Some(DebugOp::DebugLine) => {
                let [source, line, _, column] = take(operands)?.0;
                let Def::Source(file) = self.reader.ids.get(source)? else {
                    return Err(self.reader.ids.is_not(source, "a `DebugSource`"));
                };
                self.set_line(Some(Line {
                    file,
                    line: self.reader.literal(line)?,
                    column: self.reader.literal(column)?,
                }))
            }
            Some(DebugOp::DebugNoLine) => self.set_line(None),
            _ => Ok(()),
        }
    }

    fn with_result(&mut self, op: Op, operands: &[u32]) -> Outcome {
        // An unknown instruction may have no result. It is refused by name before these are looked at.
        let ([result_type, id], operands) = take(operands).unwrap_or_default();
        if let Ok(ty) = self.reader.ids.ty(result_type)
            && let Kind::Unsupported(what) = self.reader.types[ty].kind
        {
            return Err(unsupported(what));
        }
        let (it, first) = (Operation { op, result_type, operands }, self.b.num_values());
        let value = match self.pure_operation(it)? {
            Some(value) => value,
            None => self.operation(it, id)?,
        };
        if self.reader.annotations.has_float_modes {
            self.apply_float_modes(id, first)?;
        }
        self.define(id, self.ty(result_type)?, value)
    }

    /// `first` is the first value that the instruction became.
    fn apply_float_modes(&mut self, id: Id, first: usize) -> Outcome {
        if self
            .reader
            .annotations
            .number(id, Decoration::FPRoundingMode)
            .is_some_and(|it| it != FPRoundingMode::RTE as u32)
        {
            return Err(unsupported("an `FPRoundingMode` other than `RTE`"));
        }
        if self.reader.annotations.has(id, Decoration::NoContraction) {
            for value in (first..self.b.num_values()).map(Value::new) {
                if self.b[value].op.takes_float_flags() {
                    self.b.flag(value, Flags::EXACT);
                }
            }
        }
        Ok(())
    }

    /// What specialisation constants can be computed with; `None` for any other opcode.
    pub(super) fn pure_operation(&mut self, it: Operation) -> Outcome<Option<Val>> {
        let value = match it.op {
            Op::CompositeExtract => self.extract(it),
            Op::CompositeInsert => self.insert(it),
            Op::VectorShuffle => self.shuffle(it),
            Op::Select => self.select(it),
            Op::Bitcast if self.casts_address(it)? => self.convert_address(it),
            _ => return Ok(self.arithmetic(it)?.map(Val::Lanes)),
        };
        value.map(Some)
    }

    fn operation(&mut self, it: Operation, id: Id) -> Outcome<Val> {
        use Op::*;
        let lanes = match it.op {
            Variable => return self.local_variable(it, id),
            Load => return self.load(it),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                return self.access_chain(it);
            }
            FunctionCall => return self.call(it),
            CompositeConstruct => return self.construct(it),
            // A value in memory knows its own layout, and any other has none.
            CopyObject | CopyLogical | ExpectKHR => return Ok(self.value(take::<1>(it.operands)?.0[0])?.1),
            ArrayLength => return self.array_length(it).map(Val::from),
            PtrEqual | PtrNotEqual | PtrDiff => return self.compare_pointers(it).map(Val::from),
            ConvertUToPtr | ConvertPtrToU => return self.convert_address(it),
            CooperativeMatrixLengthKHR => return self.matrix_length(it).map(Val::from),
            CooperativeMatrixLoadKHR => self.load_matrix(it),
            CooperativeMatrixMulAddKHR => self.multiply_matrices(it),
            VectorExtractDynamic | VectorInsertDynamic => self.dynamic_lane(it),
            ExtInst => self.glsl(it),

            VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix => {
                self.product(it)
            }
            Dot | OuterProduct | Transpose => self.geometry(it),
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.integer_dot(it),

            AtomicLoad
            | AtomicExchange
            | AtomicCompareExchange
            | AtomicIIncrement
            | AtomicIDecrement
            | AtomicIAdd
            | AtomicISub
            | AtomicSMin
            | AtomicUMin
            | AtomicSMax
            | AtomicUMax
            | AtomicAnd
            | AtomicOr
            | AtomicXor
            | AtomicFAddEXT
            | AtomicFMinEXT
            | AtomicFMaxEXT => self.atomic(it),

            SampledImage | Image => self.handles(it),
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageGather
            | ImageDrefGather => self.sample(it),
            ImageFetch | ImageRead => self.read_texel(it),
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples => self.query(it),
            DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse => {
                self.derivative(it)
            }

            Label | Function | FunctionParameter => Err(invalid("this is in the middle of a block")),
            _ => self.subgroup_operation(it),
        };
        lanes.map(Val::Lanes)
    }
}
