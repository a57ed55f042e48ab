//! What a module declares once for all of its kernels: capabilities, types, constants and built-in inputs.

use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ImageFormat, MemoryModel, Op, StorageClass, Word,
};
use rustc_hash::FxHashMap;
use warpline_ir::{TextureType, Type};

/// An instruction has at most 65,535 words.
const MAX_CONSTITUENTS: usize = 65_532;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Type(Type),
    Pointer(StorageClass, Word),
    Array(Word, Word),
    Constant(Type, u64),
    Zero(Word),
    Setting(u32),
    Override(u16),
    Derived(Op, [Word; 3]),
    Signed(Type),
    Addressed(Type, Option<Decoration>),
    Image(TextureType, bool, ImageFormat),
    SampledImage(Word),
    BuiltIn(BuiltIn, bool),
    KernelType,
}

/// rspirv finds an equal declaration by searching all of them, so this keeps its own table and gives it the ids.
pub struct Declarations {
    pub builder: Builder,
    known: FxHashMap<Key, Word>,
    capabilities: Vec<Capability>,
    /// The GLSL.std.450 instruction set.
    pub glsl: Word,
    /// From SPIR-V 1.4, an entry point lists all of its globals, and a private variable can be `NonWritable`.
    pub is_recent: bool,
    /// Whether some constant cannot be encoded.
    pub is_too_long: bool,
    /// Whether some size is computed from floats, as no specialisation constant can be.
    pub has_float_size: bool,
    /// Whether a fragment can be discarded while its thread goes on, as from Vulkan 1.3.
    pub can_demote: bool,
    /// Whether it has Vulkan's memory model, in which each access says whether other threads must see it.
    pub has_memory_model: bool,
}

fn memory_model(is_vulkans: bool) -> MemoryModel {
    if is_vulkans { MemoryModel::Vulkan } else { MemoryModel::GLSL450 }
}

impl Declarations {
    pub fn new(vulkan: (u32, u32), has_memory_model: bool) -> Self {
        let minor_version = if vulkan < (1, 2) { 3 } else { 5 };
        let mut builder = Builder::new();
        builder.set_version(1, minor_version);
        builder.capability(Capability::Shader);
        builder.memory_model(AddressingModel::Logical, memory_model(has_memory_model));
        if has_memory_model {
            builder.capability(Capability::VulkanMemoryModel);
            builder.capability(Capability::VulkanMemoryModelDeviceScope);
        }
        let glsl = builder.ext_inst_import("GLSL.std.450");
        let known = FxHashMap::with_capacity_and_hasher(64, Default::default());
        Self {
            builder,
            known,
            capabilities: Vec::new(),
            glsl,
            is_recent: minor_version >= 4,
            is_too_long: false,
            has_float_size: false,
            can_demote: vulkan >= (1, 3),
            has_memory_model,
        }
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
            self.builder.capability(capability);
            let controls =
                [Capability::SignedZeroInfNanPreserve, Capability::RoundingModeRTE, Capability::DenormPreserve];
            let is_first_control = || self.capabilities.iter().filter(|&known| controls.contains(known)).count() == 1;
            if !self.is_recent && controls.contains(&capability) && is_first_control() {
                self.builder.extension("SPV_KHR_float_controls");
            }
            match capability {
                Capability::DemoteToHelperInvocation => self.builder.extension("SPV_EXT_demote_to_helper_invocation"),
                Capability::CooperativeMatrixKHR => self.builder.extension("SPV_KHR_cooperative_matrix"),
                Capability::AtomicFloat32AddEXT => self.builder.extension("SPV_EXT_shader_atomic_float_add"),
                Capability::StorageBuffer8BitAccess if !self.is_recent => {
                    self.builder.extension("SPV_KHR_8bit_storage")
                }
                Capability::WorkgroupMemoryExplicitLayoutKHR => {
                    self.builder.extension("SPV_KHR_workgroup_memory_explicit_layout");
                }
                Capability::PhysicalStorageBufferAddresses => {
                    self.builder
                        .memory_model(AddressingModel::PhysicalStorageBuffer64, memory_model(self.has_memory_model));
                }
                _ => {}
            }
        }
    }

    pub fn once(&mut self, key: Key, declare: impl FnOnce(&mut Self, Word) -> Word) -> Word {
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let fresh = self.builder.id();
        let id = declare(self, fresh);
        self.known.insert(key, id);
        id
    }

    pub fn declare(&mut self, op: Op, ty: Word, id: Word, operands: Vec<Operand>) -> Word {
        self.builder.insert_types_global_values(InsertPoint::End, Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    /// Integers are unsigned; operations say how to read them.
    pub fn ty(&mut self, ty: Type) -> Word {
        self.once(Key::Type(ty), |this, id| {
            match ty {
                Type::I64 => this.require(Capability::Int64),
                Type::F16 => this.require(Capability::Float16),
                Type::F64 => this.require(Capability::Float64),
                _ => {}
            }
            match ty {
                _ if ty.is_vector() => {
                    let lane = this.ty(ty.lane());
                    this.builder.type_vector_id(Some(id), lane, ty.lanes())
                }
                _ if let Some(matrix) = ty.as_matrix() => this.matrix(matrix, id),
                Type::VOID => this.builder.type_void_id(Some(id)),
                Type::I1 => this.builder.type_bool_id(Some(id)),
                _ if ty.is_float() => this.builder.type_float_id(Some(id), ty.bits(), None),
                _ => this.builder.type_int_id(Some(id), ty.bits(), 0),
            }
        })
    }

    /// As [`ty`](Self::ty), for what a pipeline reads or writes, and so needs the sign of.
    pub fn typed(&mut self, ty: Type, is_signed: bool) -> Word {
        if !is_signed || ty.lane() != Type::I32 {
            return self.ty(ty);
        }
        self.once(Key::Signed(ty), |this, id| match ty.is_vector().then(|| this.typed(Type::I32, true)) {
            Some(lane) => this.builder.type_vector_id(Some(id), lane, ty.lanes()),
            None => this.builder.type_int_id(Some(id), 32, 1),
        })
    }

    pub fn sampled_image(&mut self, image: Word) -> Word {
        self.once(Key::SampledImage(image), |this, id| this.builder.type_sampled_image_id(Some(id), image))
    }

    /// A new signed scalar or vector.
    pub fn signed_constant(&mut self, lanes: &[i8]) -> Word {
        let lane = self.typed(Type::I32, true);
        let ids =
            Vec::from_iter(lanes.iter().map(|&number| self.builder.constant_bit32(lane, i32::from(number) as u32)));
        let ty = self.typed(Type::I32.with_lanes(lanes.len() as u32).unwrap_or(Type::I32), true);
        if let [one] = ids[..] { one } else { self.builder.constant_composite(ty, ids) }
    }

    pub fn vector(&mut self, lane: Type, lanes: u32) -> Word {
        self.ty(lane.with_lanes(lanes).unwrap_or(lane))
    }

    pub fn kernel_type(&mut self) -> Word {
        let void = self.ty(Type::VOID);
        self.once(Key::KernelType, |this, id| this.builder.type_function_id(Some(id), void, []))
    }

    pub fn pointer(&mut self, class: StorageClass, to: Word) -> Word {
        self.once(Key::Pointer(class, to), |this, id| this.builder.type_pointer(Some(id), class, to))
    }

    /// An array with no layout; `length` is a constant's id.
    pub fn array(&mut self, element: Type, length: Word) -> Word {
        let element = self.ty(element);
        self.once(Key::Array(element, length), |this, id| this.builder.type_array_id(Some(id), element, length))
    }

    /// A new block whose one member is an array that fills a storage buffer.
    ///
    /// Buffers must not share a block: NVIDIA's driver takes all that do to be read-only if one of them is.
    pub fn buffer(&mut self, element: Type) -> Word {
        self.require_access(element, StorageClass::StorageBuffer);
        let (id, element_id) = (self.builder.id(), self.ty(element));
        self.builder.type_runtime_array_id(Some(id), element_id);
        self.builder.decorate(id, Decoration::ArrayStride, [Operand::LiteralBit32(element.bytes())]);
        self.block(&[(id, 0)])
    }

    /// A new block with members of these types and offsets.
    pub fn block(&mut self, members: &[(Word, u32)]) -> Word {
        let id = self.builder.id();
        self.builder.type_struct_id(Some(id), members.iter().map(|&(ty, _)| ty));
        self.builder.decorate(id, Decoration::Block, []);
        for (member, &(_, offset)) in (0..).zip(members) {
            self.builder.member_decorate(id, member, Decoration::Offset, [Operand::LiteralBit32(offset)]);
        }
        id
    }

    /// For a vector, these bits in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Word {
        if ty.as_matrix().is_some() {
            return self.any_matrix(ty);
        }
        self.once(Key::Constant(ty, bits), |this, id| {
            let type_id = this.ty(ty);
            let (op, operands) = match ty {
                _ if ty.is_vector() => {
                    let lane = Operand::IdRef(this.constant(ty.lane(), bits));
                    (Op::ConstantComposite, vec![lane; ty.lanes() as usize])
                }
                Type::I1 => (if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, Vec::new()),
                Type::I64 | Type::F64 => (Op::Constant, vec![Operand::LiteralBit64(bits)]),
                _ => (Op::Constant, vec![Operand::LiteralBit32(bits as u32)]),
            };
            this.declare(op, type_id, id, operands)
        })
    }

    /// The zero of the type with this id.
    pub fn zero(&mut self, ty: Word) -> Word {
        self.once(Key::Zero(ty), |this, id| this.declare(Op::ConstantNull, ty, id, Vec::new()))
    }

    pub fn word(&mut self, number: u32) -> Word {
        self.constant(Type::I32, number.into())
    }

    /// A constant array of type `array`, from the bits of each lane of each element.
    pub fn table(&mut self, array: Word, element: Type, length: u32, lanes: &[u64]) -> Word {
        self.is_too_long |= length as usize > MAX_CONSTITUENTS;
        let (element_id, width) = (self.ty(element), element.lanes() as usize);
        let mut elements = Vec::with_capacity(length as usize);
        for first in (0..MAX_CONSTITUENTS.min(length as usize)).map(|position| position * width) {
            let lane = |this: &mut Self, at| this.constant(element.lane(), lanes.get(at).copied().unwrap_or(0));
            elements.push(if element.is_vector() {
                let parts: Vec<_> = (first..first + width).map(|at| lane(self, at)).collect();
                self.builder.constant_composite(element_id, parts)
            } else {
                lane(self, first)
            });
        }
        self.builder.constant_composite(array, elements)
    }

    pub fn global(&mut self, class: StorageClass, ty: Word, initial: Option<Word>) -> Word {
        let pointer = self.pointer(class, ty);
        self.builder.variable(pointer, None, class, initial)
    }

    /// Puts a variable in a descriptor set's binding.
    pub fn bind(&mut self, variable: Word, (group, binding): (u32, u32), name: &str) {
        self.builder.decorate(variable, Decoration::DescriptorSet, [Operand::LiteralBit32(group)]);
        self.builder.decorate(variable, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        self.builder.name(variable, name);
    }

    /// A built-in integer or vector of them. It must be flat in a fragment stage, and only there.
    pub fn input(&mut self, built_in: BuiltIn, ty: Word, is_flat: bool) -> Word {
        self.once(Key::BuiltIn(built_in, is_flat), |this, _| {
            let input = this.global(StorageClass::Input, ty, None);
            this.builder.decorate(input, Decoration::BuiltIn, [Operand::BuiltIn(built_in)]);
            if is_flat {
                this.builder.decorate(input, Decoration::Flat, []);
            }
            input
        })
    }
}
