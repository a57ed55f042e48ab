//! A shader's roots as variables, and the accesses to their elements.

use super::function::{Builder, Expr, Translated};
use super::types::{TypeHandle, fixed_size, scalar};
use crate::reflection::{BindingInfo, BindingRole};
use crate::shader::program::{Home, Length, Root};
use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Expression, PredeclaredType, ResourceBinding, Statement,
    StorageAccess,
};
use warpline_ir::{AtomicOp, EntityRef, Inst, Op, Type};

/// A root's variable or table.
pub struct Storage {
    /// The pointer to the variable, or the table itself.
    pub base: Expr,
    length: u32,
    /// Whether it is a constant table with the bits of its floats.
    holds_bits: bool,
}

fn atomic_function(op: AtomicOp) -> Option<AtomicFunction> {
    Some(match op {
        AtomicOp::Exchange => AtomicFunction::Exchange { compare: None },
        AtomicOp::Add => AtomicFunction::Add,
        AtomicOp::Sub => AtomicFunction::Subtract,
        AtomicOp::And => AtomicFunction::And,
        AtomicOp::Or => AtomicFunction::InclusiveOr,
        AtomicOp::Xor => AtomicFunction::ExclusiveOr,
        AtomicOp::UMin => AtomicFunction::Min,
        AtomicOp::UMax => AtomicFunction::Max,
        _ => return None,
    })
}

impl Builder<'_> {
    pub fn declare_root(&mut self, root: Root) -> Option<Storage> {
        let data = &self.kernel.shader.roots[root];
        let length = self.array_length(data.length, data.element);
        let (size, mut holds_bits) = (fixed_size(length), false);
        let base = match &data.home {
            &Home::Storage { binding, writable } => {
                let ty = self.emitter.array(data.element, data.atomic && writable, size);
                let access = if writable { StorageAccess::LOAD | StorageAccess::STORE } else { StorageAccess::LOAD };
                let is_coherent = writable && self.kernel.usage.has_device_fence;
                self.bind(binding as usize, AddressSpace::Storage { access }, ty, is_coherent)
            }
            Home::Uniforms { binding, fields } => {
                let ty = self.emitter.uniform_block(fields);
                self.bind(*binding as usize, AddressSpace::Uniform, ty, false)
            }
            &Home::UniformArray { binding } => {
                let ty = self.emitter.array(data.element, false, size);
                self.bind(binding as usize, AddressSpace::Uniform, ty, false)
            }
            &Home::Input(varying) => self.declare_input(data, varying)?,
            Home::Output(_) | Home::Override(_) => self.word(0),
            Home::Addresses | Home::View(_) => return None,
            Home::Workgroup => {
                let ty = self.emitter.array(data.element, data.atomic, size);
                let is_open = data.length == Length::DynamicShared
                    && self.info.dynamic_shared_bytes.is_some_and(|bytes| !bytes.is_fixed());
                let variable = self.emitter.shared_variable(&data.name, ty, is_open);
                self.add(Expression::GlobalVariable(variable))
            }
            Home::Private => {
                let ty = self.emitter.array(data.element, false, size);
                self.local(&data.name, ty)
            }
            Home::Constant(lanes) => {
                let table;
                (table, holds_bits) = self.emitter.table(&data.name, data.element, length, lanes);
                self.add(Expression::Constant(table))
            }
        };
        Some(Storage { base, length, holds_bits })
    }

    /// An array of open size has one element, as in naga's own output. naga must not know that it is open:
    /// it would want a buffer of the sizes of all such arrays in the module, used or not.
    fn array_length(&self, length: Length, element: Type) -> u32 {
        match (length, self.info.dynamic_shared_bytes) {
            (Length::Fixed(length), _) => length.max(1),
            (Length::DynamicShared, Some(bytes)) if bytes.is_fixed() => bytes.value.div_ceil(element.bytes()).max(1),
            (Length::DynamicShared | Length::Runtime | Length::Bytes(_), _) => 1,
        }
    }

    fn bind(&mut self, position: usize, space: AddressSpace, ty: TypeHandle, is_coherent: bool) -> Expr {
        let BindingInfo { ref name, group, binding, .. } = self.info.bindings[position];
        let handle = self.emitter.buffer_variable(name, ty, (space, ResourceBinding { group, binding }), is_coherent);
        self.add(Expression::GlobalVariable(handle))
    }

    /// One of the `elem_*` instructions.
    pub fn access(&mut self, inst: &Inst, root: Root, lane: Option<u8>, op: AtomicOp) -> Option<Translated> {
        if inst.op == Op::ElemCount {
            let count = self.count(root);
            return Some(Translated::Value(self.hide(Type::I32, count)));
        }
        if let Home::Input(varying) | Home::Output(varying) = self.kernel.shader.roots[root].home {
            return self.access_varying(inst, root, varying);
        }
        let Storage { base, length, holds_bits } = self.roots[root.index()];
        let mut place = match self.kernel.shader.roots[root].home {
            Home::Override(_) => return None,
            Home::Uniforms { .. } => {
                self.add(Expression::AccessIndex { base, index: self.body.as_const(inst.args[0])? as u32 })
            }
            _ => {
                let index = self.checked_value(inst.args[0], |index| index < length.into());
                self.add(Expression::Access { base, index })
            }
        };
        if let Some(lane) = lane {
            place = self.add(Expression::AccessIndex { base: place, index: lane.into() });
        }
        Some(Translated::Value(match inst.op {
            Op::ElemLoad if matches!(self.kernel.shader.roots[root].home, Home::Constant(_)) => {
                let element = self.name(place, "entry");
                if holds_bits { self.bitcast(inst.ty, inst.ty.as_int(), element) } else { element }
            }
            Op::ElemLoad => self.add(Expression::Load { pointer: place }),
            Op::ElemUniformLoad => {
                let ty = self.emitter.ty(inst.ty);
                let result = self.add(Expression::WorkGroupUniformLoadResult { ty });
                self.push(Statement::WorkGroupUniformLoad { pointer: place, result });
                result
            }
            Op::ElemRmw => {
                let (value, ty) = (self.value(inst.args[1]), self.emitter.ty(inst.ty));
                let result = self.add(Expression::AtomicResult { ty, comparison: false });
                self.push(Statement::Atomic { pointer: place, fun: atomic_function(op)?, value, result: Some(result) });
                result
            }
            Op::ElemCas => self.compare_exchange(inst, place),
            Op::ElemStore => {
                let value = self.value(inst.args[1]);
                self.push(Statement::Store { pointer: place, value });
                return Some(Translated::Statement);
            }
            _ => return None,
        }))
    }

    /// MSL has only a weak one, so it is tried until it succeeds or sees another value.
    fn compare_exchange(&mut self, inst: &Inst, pointer: Expr) -> Expr {
        let (expected, value, ty) = (self.value(inst.args[1]), self.value(inst.args[2]), self.emitter.ty(inst.ty));
        let seen = self.local("seen", ty);
        let outcome = PredeclaredType::AtomicCompareExchangeWeakResult(scalar(inst.ty));
        let outcome = self.emitter.module.generate_predeclared_type(outcome);
        let body = self.nested(|this| {
            let result = this.add(Expression::AtomicResult { ty: outcome, comparison: true });
            let fun = AtomicFunction::Exchange { compare: Some(expected) };
            this.push(Statement::Atomic { pointer, fun, value, result: Some(result) });
            let [old, exchanged] = [0, 1].map(|index| this.add(Expression::AccessIndex { base: result, index }));
            this.push(Statement::Store { pointer: seen, value: old });
            let differs = this.binary(BinaryOperator::NotEqual, old, expected);
            let condition = this.binary(BinaryOperator::InclusiveOr, exchanged, differs);
            let accept = this.nested(|this| this.push(Statement::Break));
            this.push(Statement::If { condition, accept, reject: naga::Block::new() });
        });
        self.push(Statement::Loop { body, continuing: naga::Block::new(), break_if: None });
        self.add(Expression::Load { pointer: seen })
    }

    fn count(&mut self, root: Root) -> Expr {
        let data = &self.kernel.shader.roots[root];
        let is_open = self.info.dynamic_shared_bytes.is_some_and(|bytes| !bytes.is_fixed());
        match (data.length, &data.home) {
            (Length::Runtime, &Home::Storage { binding, .. }) => {
                let (bytes, stride) = (self.buffer_size(binding as usize), self.word(data.element.bytes()));
                self.binary(BinaryOperator::Divide, bytes, stride)
            }
            // An MSL kernel cannot ask, so this is the most that there can be.
            (Length::DynamicShared, _) if is_open => self.word(self.emitter.max_shared_bytes / data.element.bytes()),
            _ => self.word(self.roots[root.index()].length),
        }
    }

    /// In MSL the host tells each buffer's size, in one more buffer.
    fn buffer_size(&mut self, position: usize) -> Expr {
        let storage_before =
            |bindings: &[BindingInfo]| bindings.iter().filter(|binding| !binding.role.is_uniform()).count() as u32;
        let base = self.sizes.unwrap_or_else(|| {
            let bindings = &mut self.info.bindings;
            let count = storage_before(bindings);
            bindings.push(BindingInfo {
                name: "buffer_sizes".into(),
                group: 0,
                binding: bindings.iter().map(|other| other.binding + 1).max().unwrap_or(0),
                role: BindingRole::Sizes,
                read_only: true,
                min_size: 4 * u64::from(count),
                stride: 4,
            });
            let ty = self.emitter.array(Type::I32, false, fixed_size(count));
            self.bind(self.info.bindings.len() - 1, AddressSpace::Storage { access: StorageAccess::LOAD }, ty, false)
        });
        self.sizes = Some(base);
        let pointer =
            self.add(Expression::AccessIndex { base, index: storage_before(&self.info.bindings[..position]) });
        self.add(Expression::Load { pointer })
    }
}
