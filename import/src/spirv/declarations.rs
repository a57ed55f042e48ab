//! All that comes before the first function.

use super::Reader;
use super::annotations::Target;
use super::binary::{Id, Instruction, string, take, variant};
use super::errors::{invalid, refusal, unsupported};
use super::ids::{Def, Set};
use super::pool::Size;
use super::types::{Image, Kind, Member, Numbers, Pointer, Ty, TypeId};
use crate::shader::{Outcome, ScalarKind};
use spirv::{AddressingModel, Decoration, Dim, FPEncoding, ImageFormat, Op, StorageClass};
use warpline_ir::{Channel, Dimension, TextureType, Type};

impl<'a> Reader<'a> {
    pub fn declare(&mut self, instruction: Instruction<'a>) -> Outcome {
        let Instruction { op, operands, .. } = instruction;
        match op {
            // What a module says that it may use does not matter, only what it does use.
            Op::Capability | Op::Extension => Ok(()),
            Op::Source | Op::SourceContinued | Op::SourceExtension | Op::ModuleProcessed | Op::Line | Op::NoLine => {
                Ok(())
            }
            Op::Nop
            | Op::DecorateId
            | Op::DecorateString
            | Op::MemberDecorateString
            | Op::ExtInstWithForwardRefsKHR => Ok(()),
            Op::DecorationGroup => {
                Err(refusal("Warpline does not support decoration groups", "run `spirv-opt --flatten-decorations`"))
            }
            Op::MemoryModel => match variant(take::<1>(operands)?.0[0], AddressingModel::from_u32, "addressing model")?
            {
                AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64 => Ok(()),
                _ => {
                    Err(refusal("this SPIR-V is for OpenCL, and Warpline reads Vulkan's", "give the kernel as LLVM IR"))
                }
            },
            Op::EntryPoint => self.declare_entry_point(instruction),
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.modes.entry(take::<1>(operands)?.0[0]).or_default().push(instruction);
                Ok(())
            }
            Op::String => take(operands).and_then(|([id], text)| self.ids.define(id, Def::String(text))),
            Op::ExtInstImport => take(operands).and_then(|([id], name)| self.ids.define(id, Def::Set(set_named(name)))),
            Op::ExtInst => self.declare_debug_info(operands),
            Op::Variable => self.declare_variable(instruction),
            Op::TypeForwardPointer => {
                let pointee = self.types.add(Ty::opaque(Kind::Nothing, &[]));
                let ty =
                    self.types.pointer(Pointer { class: StorageClass::PhysicalStorageBuffer, pointee, stride: None });
                self.ids.define(take::<1>(operands)?.0[0], Def::Type(self.types.add(ty)))
            }
            Op::Undef
            | Op::ConstantNull
            | Op::ConstantTrue
            | Op::ConstantFalse
            | Op::Constant
            | Op::ConstantComposite => self.declare_constant(op, operands),
            Op::SpecConstantTrue
            | Op::SpecConstantFalse
            | Op::SpecConstant
            | Op::SpecConstantComposite
            | Op::SpecConstantOp => self.declare_constant(op, operands),
            _ => self.declare_type(op, operands),
        }
    }

    fn declare_debug_info(&mut self, operands: &[u32]) -> Outcome {
        let ([_, id, set, number], rest) = take(operands)?;
        match self.ids.get(set)? {
            Def::Set(Set::DebugInfo) if number == spirv::NonsemanticShaderDebuginfo100Op::DebugSource as u32 => {
                self.ids.define(id, Def::Source(take::<1>(rest)?.0[0]))
            }
            Def::Set(Set::DebugInfo | Set::NonSemantic) => Ok(()),
            _ => Err(invalid("only a non-semantic instruction can be outside a function")),
        }
    }

    fn declare_type(&mut self, op: Op, operands: &[u32]) -> Outcome {
        let (id, rest) = operands.split_first().map_or((0, operands), |(&id, rest)| (id, rest));
        let stride = || self.annotations.number(id, Decoration::ArrayStride);
        let ty = match op {
            Op::TypeVoid | Op::TypeFunction => Ty::opaque(Kind::Nothing, &[]),
            Op::TypeBool => Ty::scalar(Type::I1, ScalarKind::Bool),
            Op::TypeInt => match take(rest)?.0 {
                [bits @ 8..=64, signed] if let Some(lane) = Type::int(bits) => {
                    Ty::scalar(lane, if signed != 0 { ScalarKind::Sint } else { ScalarKind::Uint })
                }
                _ => Ty::unsupported("integers of other than 8, 16, 32 or 64 bits"),
            },
            Op::TypeFloat => match *rest {
                [16] => Ty::scalar(Type::F16, ScalarKind::Float),
                [16, encoding] if encoding == FPEncoding::BFloat16KHR as u32 => {
                    Ty::scalar(Type::BF16, ScalarKind::Float)
                }
                [32] => Ty::scalar(Type::F32, ScalarKind::Float),
                [64] => Ty::scalar(Type::F64, ScalarKind::Float),
                _ => Ty::unsupported("floats other than f16, bf16, f32 and f64"),
            },
            Op::TypeVector | Op::TypeMatrix => {
                let [element, count] = take(rest)?.0;
                self.types.numbers(self.ids.ty(element)?, count, None)?
            }
            Op::TypeArray => {
                let ([element, length], stride) = (take(rest)?.0, stride());
                let length = self.size(length)?;
                self.types.array(&mut self.pool, self.ids.ty(element)?, Some(length), stride)?
            }
            Op::TypeRuntimeArray => {
                self.types.array(&mut self.pool, self.ids.ty(take::<1>(rest)?.0[0])?, None, stride())?
            }
            Op::TypeStruct => self.structure(id, rest)?,
            Op::TypePointer => {
                let [class, pointee] = take(rest)?.0;
                match variant(class, StorageClass::from_u32, "storage class")? {
                    StorageClass::Image => Ty::unsupported("atomics on textures"),
                    class => {
                        let pointer = Pointer { class, pointee: self.ids.ty(pointee)?, stride: stride() };
                        self.has_addresses |= pointer.is_physical();
                        if pointer.is_physical() && self.ids.ty(id).is_ok_and(|it| self.types.complete(it, pointer)) {
                            return Ok(());
                        }
                        self.types.pointer(pointer)
                    }
                }
            }
            Op::TypeImage => self.image(rest)?,
            Op::TypeSampler => Ty::opaque(Kind::Handle(None), &[Type::SAMPLER]),
            Op::TypeSampledImage => match self.types[self.ids.ty(take::<1>(rest)?.0[0])?].kind {
                Kind::Handle(Some(it)) => {
                    Ty::opaque(Kind::Handle(Some(it)), &[Type::texture(it.texture), Type::SAMPLER])
                }
                Kind::Unsupported(what) => Ty::unsupported(what),
                _ => return Err(self.ids.is_not(rest[0], "an image type")),
            },
            Op::TypeCooperativeMatrixKHR => self.matrix_type(rest)?,
            Op::TypeCooperativeMatrixNV => Ty::unsupported("NVIDIA's own cooperative matrices"),
            Op::TypeRayQueryKHR | Op::TypeAccelerationStructureKHR => Ty::unsupported("ray queries"),
            _ => return Err(unsupported(format_args!("`Op{op:?}` outside a function"))),
        };
        self.ids.define(id, Def::Type(self.types.add(ty)))
    }

    /// A type that code can have values of.
    pub fn usable_type(&self, id: Id) -> Outcome<TypeId> {
        let ty = self.ids.ty(id)?;
        if let Kind::Unsupported(what) = self.types[ty].kind { Err(unsupported(what)) } else { Ok(ty) }
    }

    fn structure(&mut self, id: Id, member_types: &[Id]) -> Outcome<Ty> {
        let (mut members, mut is_explicit, before) = (Vec::with_capacity(member_types.len()), true, self.types.count());
        for (position, &declared) in (0..).zip(member_types) {
            let (target, mut ty) = (Target(id, Some(position)), self.ids.ty(declared)?);
            if let Some(stride) = self.annotations.number(target, Decoration::MatrixStride) {
                let by_rows = self.annotations.has(target, Decoration::RowMajor);
                ty = self.types.with_matrix_layout(&mut self.pool, ty, stride, by_rows)?;
                self.check_budget(self.types.count() - before)?;
            }
            let offset = self.annotations.number(target, Decoration::Offset);
            is_explicit &= offset.is_some();
            let (offset, is_volatile) = (Size::Fixed(offset.unwrap_or(0)), self.annotations.is_volatile(target));
            members.push(Member { ty, offset, first_leaf: 0, target, is_volatile });
        }
        self.spend(self.types.count() - before)?;
        self.types.structure(&mut self.pool, members.into(), is_explicit)
    }

    fn image(&self, operands: &[u32]) -> Outcome<Ty> {
        let [sampled_type, dimension, depth, arrayed, multisampled, sampled, format] = take(operands)?.0;
        let channel = match self.types[self.ids.ty(sampled_type)?].numbers {
            Some(Numbers { lane: Type::F32, .. }) => Channel::F32,
            Some(Numbers { lane: Type::I32, kind: ScalarKind::Sint, .. }) => Channel::I32,
            Some(Numbers { lane: Type::I32, .. }) => Channel::U32,
            _ => return Ok(Ty::unsupported("textures whose channels have other than 32 bits")),
        };
        let (storage, multisampled) = (sampled == 2, multisampled != 0);
        let dimension = match variant(dimension, Dim::from_u32, "dimension")? {
            Dim::DimBuffer => return Ok(Ty::unsupported("texel buffers")),
            Dim::DimSubpassData | Dim::DimTileImageDataEXT => return Ok(Ty::unsupported("input attachments")),
            Dim::DimRect => return Ok(Ty::unsupported("rectangle textures")),
            Dim::DimCube if storage => return Ok(Ty::unsupported("storage textures that are cubes")),
            _ if storage && multisampled => return Ok(Ty::unsupported("multisampled storage textures")),
            Dim::Dim1D => Dimension::D1,
            Dim::Dim2D => Dimension::D2,
            Dim::Dim3D => Dimension::D3,
            Dim::DimCube => Dimension::Cube,
        };
        let texture = TextureType { dimension, channel, arrayed: arrayed != 0, multisampled, storage };
        let image =
            Image { texture, is_depth: depth == 1, format: variant(format, ImageFormat::from_u32, "image format")? };
        Ok(Ty::opaque(Kind::Handle(Some(image)), &[Type::texture(texture)]))
    }
}

fn set_named(name: &[u32]) -> Set {
    match &string(name)[..] {
        "GLSL.std.450" => Set::Glsl,
        "NonSemantic.Shader.DebugInfo.100" => Set::DebugInfo,
        "OpenCL.DebugInfo.100" | "DebugInfo" => Set::NonSemantic,
        name if name.starts_with("NonSemantic.") => Set::NonSemantic,
        _ => Set::Unknown,
    }
}
