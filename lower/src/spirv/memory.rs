//! A shader's roots as variables, and the accesses to their elements.

use super::function::Writer;
use super::layout::shared_offset;
use crate::reflection::{BindingRole, Setting};
use crate::shader::names::identifier;
use crate::shader::program::{Field, Home, Length, Root, RootData};
use rspirv::spirv::{Capability, Decoration, MemoryAccess, Op as Spv, Scope, StorageClass, Word};
use smallvec::SmallVec;
use warpline_ir::{AtomicOp, Flags, Inst, Op, Type};

/// A root's variable.
#[derive(Clone, Copy)]
pub struct Storage {
    pub variable: Word,
    pub class: StorageClass,
    /// The constant that is its length; 0 for a buffer.
    length: Word,
}

impl Storage {
    pub const NONE: Self = Self { variable: 0, class: StorageClass::Function, length: 0 };
}

fn atomic_instruction(op: AtomicOp) -> Option<Spv> {
    Some(match op {
        AtomicOp::Exchange => Spv::AtomicExchange,
        AtomicOp::Add => Spv::AtomicIAdd,
        AtomicOp::Sub => Spv::AtomicISub,
        AtomicOp::And => Spv::AtomicAnd,
        AtomicOp::Or => Spv::AtomicOr,
        AtomicOp::Xor => Spv::AtomicXor,
        AtomicOp::SMin => Spv::AtomicSMin,
        AtomicOp::SMax => Spv::AtomicSMax,
        AtomicOp::UMin => Spv::AtomicUMin,
        AtomicOp::UMax => Spv::AtomicUMax,
        AtomicOp::FAdd => Spv::AtomicFAddEXT,
        _ => return None,
    })
}

impl Writer<'_> {
    pub fn declare_root(&mut self, root: Root) -> Option<Storage> {
        let shader = self.kernel.shader;
        let (data, base) = (&shader.roots[root], shader.base(root));
        let storage = match shader.home(root) {
            &Home::Storage { binding, writable } => {
                let block = self.declarations.buffer(data.element);
                let storage = self.bind(StorageClass::StorageBuffer, block, binding);
                if !writable {
                    self.declarations.builder.decorate(storage.variable, Decoration::NonWritable, []);
                }
                let is_view = |other: &RootData| matches!(other.home, Home::View(of) if of == base);
                if shader.aliased.contains(&base) || writable && shader.roots.values().any(is_view) {
                    self.declarations.builder.decorate(storage.variable, Decoration::Aliased, []);
                }
                // Atomic accesses are coherent in any case, and wgpu refuses the decoration.
                if !data.atomic && self.must_be_coherent(root) {
                    self.declarations.builder.decorate(storage.variable, Decoration::Coherent, []);
                }
                storage
            }
            Home::Uniforms { binding, fields } => {
                let block = self.uniform_block(fields);
                self.bind(StorageClass::Uniform, block, *binding)
            }
            &Home::UniformArray { binding } => {
                let length = if let Length::Fixed(length) = data.length { length } else { 1 };
                let length = self.declarations.word(length);
                let block = self.declarations.array_block(data.element, length, 0);
                self.bind(StorageClass::Uniform, block, binding)
            }
            &Home::Override(constant) => {
                let variable = self.declarations.override_value(&data.name, constant);
                return Some(Storage { variable, ..Storage::NONE });
            }
            &Home::Input(varying) | &Home::Output(varying) => {
                let class = if let Home::Input(_) = data.home { StorageClass::Input } else { StorageClass::Output };
                return Some(Storage { variable: self.declare_varying(root, class, varying)?, class, length: 0 });
            }
            Home::Addresses | Home::View(_) => {
                return Some(Storage { class: StorageClass::PhysicalStorageBuffer, ..Storage::NONE });
            }
            Home::Workgroup | Home::Private | Home::Constant(_) => self.declare_array(root),
        };
        if storage.class != StorageClass::Function && self.declarations.is_recent {
            self.written.interface.push(storage.variable);
        }
        Some(storage)
    }

    fn uniform_block(&mut self, fields: &[Field]) -> Word {
        if fields.iter().any(|field| field.ty.bits() == 16) {
            self.declarations.require(Capability::UniformAndStorageBuffer16BitAccess);
        }
        let members: Vec<_> = fields.iter().map(|field| (self.declarations.ty(field.ty), field.offset)).collect();
        let block = self.declarations.block(&members);
        for (member, field) in (0..).zip(fields) {
            self.declarations.builder.member_name(block, member, identifier(&field.name));
        }
        block
    }

    fn bind(&mut self, class: StorageClass, block: Word, position: u32) -> Storage {
        let binding = &self.info.bindings[position as usize];
        let class = if binding.role == BindingRole::PushConstants { StorageClass::PushConstant } else { class };
        let variable = self.declarations.global(class, block, None);
        match class {
            StorageClass::PushConstant => self.declarations.builder.name(variable, &binding.name),
            _ => self.declarations.bind(variable, (binding.group, binding.binding), &binding.name),
        }
        Storage { variable, class, length: 0 }
    }

    fn declare_array(&mut self, root: Root) -> Storage {
        let data = &self.kernel.shader.roots[root];
        let fixed = if let Length::Fixed(length) = data.length { length.max(1) } else { 1 };
        let bytes = match data.length {
            Length::DynamicShared => self.info.dynamic_shared_bytes,
            Length::Bytes(term) => Some(Setting { value: 0, id: None, term: Some(term.as_u32()) }),
            Length::Fixed(_) | Length::Runtime => None,
        };
        let length = match bytes {
            Some(bytes) => self.declarations.elements_in(self.kernel.shader, bytes, data.element.bytes()),
            None => self.declarations.word(fixed),
        };
        let (shader, class) = (self.kernel.shader, StorageClass::Workgroup);
        if matches!(shader.home(root), Home::Workgroup) && self.has_shared_layout {
            self.declarations.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
            self.declarations.require_access(data.element, class);
            let block = self.declarations.array_block(data.element, length, shared_offset(shader, shader.base(root)));
            let variable = self.declarations.global(class, block, None);
            self.declarations.builder.decorate(variable, Decoration::Aliased, []);
            return Storage { variable, class, length };
        }
        let array = self.declarations.array(data.element, length);
        let (variable, class) = match &data.home {
            Home::Constant(lanes) => {
                let table = self.declarations.table(array, data.element, fixed, lanes);
                let variable = self.declarations.global(StorageClass::Private, array, Some(table));
                if self.declarations.is_recent {
                    self.declarations.builder.decorate(variable, Decoration::NonWritable, []);
                }
                (variable, StorageClass::Private)
            }
            Home::Private => (self.local(array), StorageClass::Function),
            _ => (self.declarations.global(StorageClass::Workgroup, array, None), StorageClass::Workgroup),
        };
        Storage { variable, class, length }
    }

    fn element_pointer(&mut self, root: Root, (index, lane): (Word, Option<u8>), pointee: Type) -> Word {
        let is_in_block = match self.kernel.shader.home(root) {
            Home::Storage { .. } | Home::UniformArray { .. } => true,
            Home::Workgroup => self.has_shared_layout,
            _ => false,
        };
        let mut chain = SmallVec::<[Word; 4]>::from_slice(&[self.roots[root].variable]);
        chain.extend(is_in_block.then(|| self.declarations.word(0)));
        chain.push(index);
        chain.extend(lane.map(|lane| self.declarations.word(lane.into())));
        let pointee = self.declarations.ty(pointee);
        let pointer_type = self.declarations.pointer(self.roots[root].class, pointee);
        self.put_typed(Spv::AccessChain, pointer_type, &chain)
    }

    /// Whether a buffer needs the decoration that Vulkan's memory model has done away with.
    pub fn must_be_coherent(&self, root: Root) -> bool {
        !self.declarations.has_memory_model && self.kernel.usage.is_coherent(self.kernel.shader, root)
    }

    /// What follows the other operands of a plain access to a `stored`.
    fn memory_operands(&mut self, inst: &Inst, root: Root, stored: Type) -> SmallVec<[Word; 3]> {
        let (shader, mut modes) = (self.kernel.shader, MemoryAccess::NONE);
        let (home, is_volatile) = (shader.home(root), inst.flags.contains(Flags::VOLATILE));
        let is_shared = match home {
            Home::Workgroup => true,
            Home::Storage { .. } | Home::Addresses => self.kernel.usage.is_coherent(shader, root),
            _ => false,
        } && self.declarations.has_memory_model;
        let publishes = match inst.op {
            Op::ElemStore | Op::MatrixStore => MemoryAccess::MAKE_POINTER_AVAILABLE,
            _ => MemoryAccess::MAKE_POINTER_VISIBLE,
        };
        modes.set(MemoryAccess::VOLATILE, is_volatile);
        modes.set(MemoryAccess::ALIGNED, matches!(home, Home::Addresses));
        modes.set(MemoryAccess::NON_PRIVATE_POINTER, is_shared);
        modes.set(publishes, is_shared && is_volatile);
        let mut words = SmallVec::from_iter((!modes.is_empty()).then_some(modes.bits()));
        words.extend(modes.contains(MemoryAccess::ALIGNED).then_some(stored.bytes()));
        words.extend(modes.contains(publishes).then(|| self.declarations.word(Scope::Device as u32)));
        words
    }

    /// A load or a store of a `ty`, which is a `stored` in memory.
    fn plain_access(&mut self, inst: &Inst, pointer: Word, [ty, stored]: [Type; 2], modes: &[Word]) -> Option<Word> {
        let mut operands = SmallVec::<[Word; 4]>::from_slice(&[pointer]);
        if inst.op == Op::ElemStore {
            let value = self.id(inst.args[1]);
            operands.push(if stored == ty { value } else { self.compute(Spv::UConvert, stored, &[value]) });
        }
        operands.extend_from_slice(modes);
        let loaded = match inst.op {
            Op::ElemStore => {
                self.put(Spv::Store, &operands);
                return Some(0);
            }
            Op::ElemLoad => self.compute(Spv::Load, stored, &operands),
            Op::ElemUniformLoad => {
                self.barrier(Scope::Workgroup, false);
                let loaded = self.compute(Spv::Load, stored, &operands);
                self.barrier(Scope::Workgroup, false);
                loaded
            }
            _ => return None,
        };
        Some(if stored == ty { loaded } else { self.compute(Spv::UConvert, ty, &[loaded]) })
    }

    /// One of the `elem_*` instructions.
    pub fn access(&mut self, inst: &Inst, root: Root, lane: Option<u8>, op: AtomicOp) -> Option<Word> {
        let storage = self.roots[root];
        let (home, element) = (self.kernel.shader.home(root), self.kernel.shader.roots[root].element);
        if let Home::Override(_) = home {
            return (inst.op == Op::ElemLoad).then_some(storage.variable);
        }
        if let Home::Input(varying) | Home::Output(varying) = *home {
            return Some(self.access_varying(inst, root, varying));
        }
        if inst.op == Op::ElemCount {
            return Some(match storage.length {
                0 => self.compute(Spv::ArrayLength, Type::I32, &[storage.variable, 0]),
                length => length,
            });
        }
        let ty = if inst.op == Op::ElemStore { self.body.ty(inst.args[1]) } else { inst.ty };
        let [index, first, second] = inst.args.map(|operand| self.id(operand));
        // A narrow element is a word in registers.
        let is_matrix = matches!(inst.op, Op::MatrixLoad | Op::MatrixStore);
        let stored = if is_matrix || matches!(element, Type::I8 | Type::I16) { element } else { ty };
        let pointer = match home {
            Home::Addresses => self.pointer_at(index, inst, root),
            _ => self.element_pointer(root, (index, lane), stored),
        };
        if is_matrix {
            let modes = self.memory_operands(inst, root, stored);
            return Some(self.matrix_access(inst, pointer, &modes));
        }
        if !self.kernel.shader.roots[root].atomic || inst.op == Op::ElemUniformLoad {
            let modes = self.memory_operands(inst, root, stored);
            return self.plain_access(inst, pointer, [ty, stored], &modes);
        }

        match ty {
            Type::I64 => self.declarations.require(Capability::Int64Atomics),
            Type::F32 => self.declarations.require(Capability::AtomicFloat32AddEXT),
            _ => {}
        }
        let scope = if storage.class == StorageClass::Workgroup { Scope::Workgroup } else { Scope::Device };
        let [scope, relaxed] = [scope as u32, 0].map(|number| self.declarations.word(number));
        Some(match inst.op {
            Op::ElemLoad => self.compute(Spv::AtomicLoad, ty, &[pointer, scope, relaxed]),
            Op::ElemRmw => self.compute(atomic_instruction(op)?, ty, &[pointer, scope, relaxed, first]),
            Op::ElemCas => {
                self.compute(Spv::AtomicCompareExchange, ty, &[pointer, scope, relaxed, relaxed, second, first])
            }
            Op::ElemStore => {
                self.put(Spv::AtomicStore, &[pointer, scope, relaxed, first]);
                0
            }
            _ => return None,
        })
    }
}
