//! Reads calls: to functions, through pointers, to intrinsics and to inline assembly.

use super::Reader;
use super::codes::{self, constant};
use super::instructions::fast_math_flags;
use super::stream::{Operands, malformed, text};
use super::values::{Operand, Slot};
use crate::llvm::code::{Asm, Val};
use crate::llvm::error::Result;
use crate::llvm::translate::{CallSite, EntityKind};
use crate::llvm::types::Ty;

/// The bits around a call's convention.
const MUST_BE_TAIL: u64 = 1 << 14;
const HAS_FAST_MATH_FLAGS: u64 = 1 << 17;

impl Reader<'_> {
    pub(super) fn call(&mut self, operands: &mut Operands) -> Result<Val> {
        let (list, bits) = (operands.next()?, operands.next()?);
        let mut site = CallSite::new(bits & MUST_BE_TAIL != 0);
        site.apply(codes::convention(bits >> 1 & 0x3ff));
        if bits & HAS_FAST_MATH_FLAGS != 0 {
            site.flags = fast_math_flags(operands.next()?);
        }
        self.callee_and_arguments(operands, list, site)
    }

    /// `invoke` or `callbr`, which always go on at their first label.
    pub(super) fn call_and_jump(&mut self, operands: &mut Operands, has_label_list: bool) -> Result<Val> {
        let [list, bits, next, other_labels] = *operands.take(4)? else { return Err(malformed()) };
        let mut site = CallSite::new(false);
        if has_label_list {
            operands.take(other_labels)?;
        } else {
            site.apply(codes::convention(bits & 0x3ff));
        }
        let (result, next) = (self.callee_and_arguments(operands, list, site)?, self.label(next)?);
        self.out.jump(next);
        Ok(result)
    }

    /// `list` has the call's attributes.
    fn callee_and_arguments(&mut self, operands: &mut Operands, list: u64, mut site: CallSite) -> Result<Val> {
        self.result_attributes(list, |keyword| site.apply(keyword))?;
        let signature = self.signature(operands.next()?)?;
        site.result = self.value_type(signature.result)?;
        site.fixed_count = signature.is_variadic.then_some(signature.params.len());

        let callee = self.typed_operand(operands)?;
        match self.slot(callee.id.into()) {
            Slot::Entity(index) if self.outline.entities[index].kind != EntityKind::Alias => {
                self.arguments(operands, &signature.params, list, &mut site)?;
                let entity = &self.outline.entities[index];
                if let Some(val) = self.out.call_builtin(&entity.name, entity.kind, &site)? {
                    return Ok(val);
                }
                let symbol = self.symbol(index)?;
                self.out.call_symbol(symbol, &site)
            }
            Slot::Constant(_, code @ (constant::ASM | constant::ASM_2 | constant::ASM_3), asm) => {
                let (template, constraints, has_effects) = read_asm(code, Operands(asm))?;
                self.spend(template.len() + constraints.len())?;
                self.arguments(operands, &signature.params, list, &mut site)?;
                self.out.call_asm(Asm { template: &template, constraints: &constraints, has_effects }, &site)
            }
            _ => {
                let pointer = self.value(Operand { ty: Ty::PTR, ..callee })?;
                self.arguments(operands, &signature.params, list, &mut site)?;
                self.out.call_pointer(pointer.first, &site)
            }
        }
    }

    fn arguments(&mut self, operands: &mut Operands, params: &[u64], list: u64, site: &mut CallSite) -> Result<()> {
        while !operands.0.is_empty() {
            let position = site.args.len();
            let val = match params.get(position).map(|&ty| self.value_type(ty)).transpose()? {
                Some(Ty::METADATA) => operands.next().map(|_| self.out.code.zero(Ty::METADATA))?,
                Some(ty) => self.next_value(operands, ty)?,
                None if site.fixed_count.is_some() => self.typed_value(operands)?,
                None => return Err(malformed()),
            };
            self.spend(self.out.code.leaves(&val).len())?;
            let attributes = self.param_attributes(list, position)?;
            site.push(&self.out.code, val, attributes)?;
        }
        if site.args.len() < params.len() { Err(malformed()) } else { Ok(()) }
    }
}

/// The template, the constraints, and whether it has side effects.
fn read_asm(code: u64, mut operands: Operands) -> Result<(String, String, bool)> {
    let _signature = (code == constant::ASM).then(|| operands.optional());
    let has_effects = operands.next()? & 1 != 0;
    let mut string = || operands.next().and_then(|length| operands.take(length)).map(text);
    Ok((string()?, string()?, has_effects))
}
