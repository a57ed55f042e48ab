//! Reads global variables and their initial contents.

use super::Reader;
use super::codes::constant;
use super::memory::encoded_alignment;
use super::outline::{Details, Entity};
use super::stream::{malformed, signed};
use super::values::Slot;
use crate::llvm::error::Result;
use crate::llvm::translate::{Contents, Variable};
use crate::llvm::types::{Kind, Ty, address_space};
use warpline_ir::GlobalId;

impl Reader<'_> {
    pub(super) fn global(&mut self, entity: &Entity, id: GlobalId) -> Result<()> {
        let Details::Variable { ref keywords, align, initializer } = entity.details else { return Err(malformed()) };
        let (mut variable, ty) = (Variable::new(), self.ty(entity.ty)?);
        variable.space = address_space(entity.space)?;
        [entity.linkage].iter().chain(keywords).try_for_each(|keyword| variable.apply(keyword))?;
        let mut contents = self.out.start_contents(&variable, ty)?;
        if let Some((contents, value)) = contents.as_mut().zip(initializer) {
            contents.is_undefined =
                matches!(self.slot(value), Slot::Constant(_, constant::UNDEF | constant::POISON, _));
            self.initializer(value, ty, 0, contents)?;
        }
        self.out.define_global(id, &variable, ty, encoded_alignment(align)?, contents)
    }

    pub(super) fn is_aggregate(&self, value: u64) -> bool {
        matches!(self.slot(value), Slot::Constant(_, constant::AGGREGATE, _))
    }

    fn initializer(&mut self, value: u64, ty: Ty, offset: u64, contents: &mut Contents) -> Result<()> {
        if let Some(constant) = self.constant_record(value)? {
            self.out.code.expect_type(constant.ty, ty)?;
            let types = &self.out.code.types;
            match (constant.code, &constant.operands[..], ty.scalar()) {
                (constant::NULL | constant::UNDEF | constant::POISON, ..) => return Ok(()),
                (constant::INTEGER, &[number], Some(scalar)) => {
                    return contents.write_number(offset, scalar, signed(number));
                }
                (constant::FLOAT, &[bits], Some(scalar)) => return contents.write_number(offset, scalar, bits),
                _ if types.is_bit_packed(ty) => {}
                (_, bytes, _) if constant.is_data() && matches!(types[ty].kind, Kind::Array(Ty::I8, _)) => {
                    return contents.write(offset, &Vec::from_iter(bytes.iter().map(|&byte| byte as u8)));
                }
                (_, numbers, _) if constant.is_data() => {
                    return (0..).zip(numbers).try_for_each(|(index, &bits)| {
                        let member = types.member(ty, index)?;
                        contents.write_number(offset + member.offset, member.ty.scalar().ok_or_else(malformed)?, bits)
                    });
                }
                (constant::AGGREGATE, members, _) => {
                    return (0..).zip(members).try_for_each(|(index, &value)| {
                        let member = self.out.code.types.member(ty, index)?;
                        self.nested(|reader| reader.initializer(value, member.ty, offset + member.offset, contents))
                    });
                }
                _ => {}
            }
        }
        self.out.start_computed_contents(ty)?;
        let val = self.constant(value)?;
        self.out.code.expect_type(val.ty, ty)?;
        self.out.write_computed_contents(val, offset, contents)
    }
}
