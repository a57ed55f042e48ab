//! What a module declares once for all of its kernels: capabilities, types, constants and built-in inputs.

use crate::reflection::Setting;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{AddressingModel, BuiltIn, Capability, Decoration, MemoryModel, Op, StorageClass, Word};
use rustc_hash::FxHashMap;
use warpline_ir::{Override, OverrideKind, Type};

/// An instruction has at most 65,535 words.
const MAX_CONSTITUENTS: usize = 65_532;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Type(Type),
    Pointer(StorageClass, Word),
    Array(Word, Word),
    Constant(Type, u64),
    Zero(Word),
    Setting(u32),
    Override(u16),
    BuiltIn(BuiltIn),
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
}

impl Declarations {
    pub fn new(minor_version: u8) -> Self {
        let mut builder = Builder::new();
        builder.set_version(1, minor_version);
        builder.capability(Capability::Shader);
        builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let glsl = builder.ext_inst_import("GLSL.std.450");
        let known = FxHashMap::with_capacity_and_hasher(64, Default::default());
        Self { builder, known, capabilities: Vec::new(), glsl, is_recent: minor_version >= 4, is_too_long: false }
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
        }
    }

    fn once(&mut self, key: Key, declare: impl FnOnce(&mut Self, Word) -> Word) -> Word {
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let fresh = self.builder.id();
        let id = declare(self, fresh);
        self.known.insert(key, id);
        id
    }

    fn declare(&mut self, op: Op, ty: Word, id: Word, operands: Vec<Operand>) -> Word {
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
                Type::VOID => this.builder.type_void_id(Some(id)),
                Type::I1 => this.builder.type_bool_id(Some(id)),
                _ if ty.is_float() => this.builder.type_float_id(Some(id), ty.bits(), None),
                _ => this.builder.type_int_id(Some(id), ty.bits(), 0),
            }
        })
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
        if element.bits() == 16 {
            self.require(Capability::StorageBuffer16BitAccess);
        }
        let (id, element_id) = (self.builder.id(), self.ty(element));
        self.builder.type_runtime_array_id(Some(id), element_id);
        self.builder.decorate(id, Decoration::ArrayStride, [Operand::LiteralBit32(element.bytes())]);
        self.block(&[(id, 0)])
    }

    /// A new block whose one member is an array of this length.
    pub fn uniform_array(&mut self, element: Type, length: u32) -> Word {
        let (id, element_id, length) = (self.builder.id(), self.ty(element), self.word(length));
        self.builder.type_array_id(Some(id), element_id, length);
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

    /// A constant, or a specialisation constant if the setting is open.
    pub fn setting(&mut self, setting: Setting) -> Word {
        let Some(spec_id) = setting.id else { return self.word(setting.value) };
        self.once(Key::Setting(spec_id), |this, id| {
            let ty = this.ty(Type::I32);
            this.builder.decorate(id, Decoration::SpecId, [Operand::LiteralBit32(spec_id)]);
            this.declare(Op::SpecConstant, ty, id, vec![Operand::LiteralBit32(setting.value)])
        })
    }

    /// An override's specialisation constant; for a boolean one, that as 0 or 1.
    pub fn override_value(&mut self, name: &str, constant: Override) -> Word {
        self.once(Key::Override(constant.id), |this, id| {
            let bits = constant.default.unwrap_or(0);
            this.builder.decorate(id, Decoration::SpecId, [Operand::LiteralBit32(constant.id.into())]);
            this.builder.name(id, name);
            if constant.kind != OverrideKind::Bool {
                let ty = this.ty(constant.kind.ty());
                return this.declare(Op::SpecConstant, ty, id, vec![Operand::LiteralBit32(bits)]);
            }
            let (ty, one, zero) = (this.ty(Type::I1), this.word(1), this.word(0));
            this.declare(if bits == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue }, ty, id, Vec::new());
            this.derive(Op::Select, Type::I32, &[id, one, zero])
        })
    }

    /// How many elements of this size cover `bytes`; at least one.
    pub fn elements_in(&mut self, bytes: Setting, size: u32) -> Word {
        if bytes.id.is_none() {
            return self.word(bytes.value.div_ceil(size).max(1));
        }
        let [zero, one, size, slack] = [0, 1, size, size - 1].map(|number| self.word(number));
        let bytes = self.setting(bytes);
        let padded = self.derive(Op::IAdd, Type::I32, &[bytes, slack]);
        let count = self.derive(Op::UDiv, Type::I32, &[padded, size]);
        let is_empty = self.derive(Op::IEqual, Type::I1, &[count, zero]);
        self.derive(Op::Select, Type::I32, &[is_empty, one, count])
    }

    fn derive(&mut self, op: Op, ty: Type, from: &[Word]) -> Word {
        let (ty, id) = (self.ty(ty), self.builder.id());
        let operands = [Operand::LiteralSpecConstantOpInteger(op)].into_iter();
        self.declare(Op::SpecConstantOp, ty, id, operands.chain(from.iter().copied().map(Operand::IdRef)).collect())
    }

    pub fn global(&mut self, class: StorageClass, ty: Word, initial: Option<Word>) -> Word {
        let pointer = self.pointer(class, ty);
        self.builder.variable(pointer, None, class, initial)
    }

    pub fn input(&mut self, built_in: BuiltIn, ty: Word) -> Word {
        self.once(Key::BuiltIn(built_in), |this, _| {
            let input = this.global(StorageClass::Input, ty, None);
            this.builder.decorate(input, Decoration::BuiltIn, [Operand::BuiltIn(built_in)]);
            input
        })
    }
}
