//! A shader's roots as variables, and the accesses to their elements.

use super::function::Writer;
use crate::reflection::{BindingRole, Setting};
use crate::shader::names::identifier;
use crate::shader::program::{Field, Home, Length, Root};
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
        _ => return None,
    })
}

impl Writer<'_> {
    pub fn declare_root(&mut self, root: Root) -> Option<Storage> {
        let data = &self.kernel.shader.roots[root];
        let storage = match &data.home {
            &Home::Storage { binding, writable } => {
                let block = self.declarations.buffer(data.element);
                let storage = self.bind(StorageClass::StorageBuffer, block, binding);
                if !writable {
                    self.declarations.builder.decorate(storage.variable, Decoration::NonWritable, []);
                }
                if self.kernel.shader.aliased.contains(&root) {
                    self.declarations.builder.decorate(storage.variable, Decoration::Aliased, []);
                }
                // Atomic accesses are coherent in any case, and wgpu refuses the decoration.
                if !data.atomic && self.kernel.usage.is_coherent(root) {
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
                let block = self.declarations.uniform_array(data.element, length);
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

    /// One of the `elem_*` instructions.
    pub fn access(&mut self, inst: &Inst, root: Root, lane: Option<u8>, op: AtomicOp) -> Option<Word> {
        let storage = self.roots[root];
        let home = &self.kernel.shader.roots[root].home;
        let is_in_block = matches!(home, Home::Storage { .. } | Home::UniformArray { .. });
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
        let mut chain = SmallVec::<[Word; 4]>::from_slice(&[storage.variable]);
        chain.extend(is_in_block.then(|| self.declarations.word(0)));
        chain.push(index);
        chain.extend(lane.map(|lane| self.declarations.word(lane.into())));
        let pointee = self.declarations.ty(ty);
        let pointer_type = self.declarations.pointer(storage.class, pointee);
        let pointer = self.put_typed(Spv::AccessChain, pointer_type, &chain);

        if inst.op == Op::ElemUniformLoad {
            self.barrier(Scope::Workgroup);
            let loaded = self.compute(Spv::Load, ty, &[pointer]);
            self.barrier(Scope::Workgroup);
            return Some(loaded);
        }
        if !self.kernel.shader.roots[root].atomic {
            let (volatile, modes) = (MemoryAccess::VOLATILE.bits(), usize::from(inst.flags.contains(Flags::VOLATILE)));
            return match inst.op {
                Op::ElemLoad => Some(self.compute(Spv::Load, ty, &[pointer, volatile][..1 + modes])),
                Op::ElemStore => {
                    self.put(Spv::Store, &[pointer, first, volatile][..2 + modes]);
                    Some(0)
                }
                _ => None,
            };
        }

        if ty == Type::I64 {
            self.declarations.require(Capability::Int64Atomics);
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
