//! Constants, each of which becomes code where it is used.

use super::codes::constant;
use super::instructions::{binary_opcode, cast_opcode, predicate};
use super::stream::{Operands, Records, malformed, signed};
use super::values::Slot;
use super::{Reader, damaged};
use crate::llvm::code::{Val, label_address};
use crate::llvm::error::{Result, bail};
use crate::llvm::types::{Ty, address_space};
use smallvec::SmallVec;
use warpline_ir::Flags;

/// One block of constants.
#[derive(Default)]
pub struct Constants {
    records: Records,
    /// The type of each, and the position of its record.
    entries: Vec<(u64, usize)>,
}

impl Constants {
    pub fn new(records: Records) -> Result<Self> {
        let (mut entries, mut ty) = (Vec::with_capacity(records.len()), None);
        for (position, (code, operands)) in records.iter().enumerate() {
            match code {
                constant::SET_TYPE => ty = Some(Operands(operands).next()?),
                _ => entries.push((ty.ok_or_else(|| damaged("a constant has no type"))?, position)),
            }
        }
        Ok(Self { records, entries })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// A constant's type, code and operands.
    #[inline]
    pub fn get(&self, index: u64) -> Option<(u64, u64, &[u64])> {
        let &(ty, position) = self.entries.get(usize::try_from(index).ok()?)?;
        let (code, operands) = self.records.get(position);
        Some((ty, code, operands))
    }
}

/// A copy of a constant's record.
pub struct Constant {
    pub ty: Ty,
    pub code: u64,
    pub operands: SmallVec<[u64; 8]>,
}

impl Constant {
    /// Whether its operands are its members' own bits.
    pub fn is_data(&self) -> bool {
        matches!(self.code, constant::DATA | constant::STRING | constant::C_STRING)
    }
}

impl Reader<'_> {
    /// `None` for an entity.
    pub(super) fn constant_record(&mut self, id: u64) -> Result<Option<Constant>> {
        let (ty, code, mut operands) = match self.slot(id) {
            Slot::Entity(_) => return Ok(None),
            Slot::Constant(ty, code, operands) => (ty, code, SmallVec::from_slice(operands)),
            Slot::Local(_) | Slot::Undefined => return Err(damaged(format_args!("there is no constant {id}"))),
        };
        operands.extend((code == constant::C_STRING).then_some(0));
        self.spend(operands.len() + 1)?;
        let constant = Constant { ty: self.ty(ty)?, code, operands };
        let has_members = constant.is_data() || code == constant::AGGREGATE;
        let count = self.out.code.types.member_count(constant.ty);
        if has_members && (count == 0 || count != constant.operands.len() as u64) {
            return Err(damaged("a constant does not have the members of its type"));
        }
        Ok(Some(constant))
    }

    pub(super) fn constant(&mut self, id: u64) -> Result<Val> {
        let Some(constant) = self.constant_record(id)? else {
            return self.address_of(id as usize, address_space(self.outline.entities[id as usize].space)?);
        };
        self.out.code.types.check_value_type(constant.ty)?;
        let val = self.nested(|reader| reader.write_constant(&constant))?;
        self.out.code.check_growth()?;
        self.out.code.expect_type(val.ty, constant.ty).map(|()| val)
    }

    fn constant_of_type(&mut self, id: u64, ty: Ty) -> Result<Val> {
        let val = self.constant(id)?;
        self.out.code.expect_type(val.ty, ty).map(|()| val)
    }

    fn write_constant(&mut self, constant: &Constant) -> Result<Val> {
        let (ty, code) = (constant.ty, &mut self.out.code);
        match (constant.code, &constant.operands[..]) {
            (constant::NULL, _) => Ok(code.zero(ty)),
            (constant::UNDEF | constant::POISON, _) => Ok(code.undef(ty)),
            // A number of a vector type stands for itself in each lane.
            (constant::INTEGER | constant::WIDE_INTEGER, words) => code.lanewise(ty, [], |code, ty, []| {
                code.int_bits(ty)?;
                Ok(code.int_from_words(ty, |index| words.get(index).map_or(0, |&word| signed(word))))
            }),
            (constant::FLOAT, &[low, high]) => code.quad([low, high]),
            (constant::FLOAT, &[bits]) => code.lanewise(ty, [], |code, ty, []| code.number(ty, bits)),
            (_, members) if constant.is_data() => {
                code.assemble(ty, |code, index, ty| code.number(ty, members[index as usize]))
            }
            (constant::AGGREGATE, members) => {
                let mut leaves = Vec::new();
                for (index, &id) in (0..).zip(members) {
                    let member = self.constant_of_type(id, self.out.code.types.member(ty, index)?.ty)?;
                    leaves.extend_from_slice(self.out.code.leaves(&member));
                }
                Ok(self.out.code.pack(ty, &leaves))
            }
            _ => self.constant_expression(constant),
        }
    }

    fn constant_expression(&mut self, constant: &Constant) -> Result<Val> {
        let ty = constant.ty;
        match (constant.code, &constant.operands[..]) {
            (constant::DSO_LOCAL_EQUIVALENT | constant::NO_CFI, &[_, entity]) => self.constant(entity),
            (constant::CAST, &[opcode, _, operand, ..]) => {
                let val = self.constant(operand)?;
                self.out.code.cast(cast_opcode(opcode)?, val, ty, Flags::empty())
            }
            (constant::BINARY, &[opcode, x, y, ..]) => {
                let (x, y) = (self.constant_of_type(x, ty)?, self.constant_of_type(y, ty)?);
                self.out.code.int(binary_opcode(opcode)?, x, y)
            }
            (constant::COMPARE, &[_, x, y, code]) => {
                let x = self.constant(x)?;
                let y = self.constant_of_type(y, x.ty)?;
                self.out.code.compare(predicate(code)?, [x, y], Flags::empty())
            }
            (constant::SELECT, &[condition, x, y]) => {
                let (condition, x, y) = (self.constant(condition)?, self.constant(x)?, self.constant(y)?);
                self.out.code.choose(condition, x, y)
            }
            (constant::OLD_GEP | constant::OLD_INBOUNDS_GEP, &[source, ref operands @ ..])
            | (constant::OLD_INRANGE_GEP | constant::GEP, &[source, _, ref operands @ ..]) => {
                self.constant_address(source, operands)
            }
            (constant::INRANGE_GEP, &[source, _, bits, ref operands @ ..]) => {
                let mut operands = Operands(operands);
                operands.skip_range(bits)?;
                self.constant_address(source, operands.0)
            }
            (constant::BLOCK_ADDRESS, _) => Err(label_address()),
            (code, _) => bail!("a constant of kind {code} is not supported here"),
        }
    }

    /// `getelementptr`, from a type and a value for each operand.
    fn constant_address(&mut self, source: u64, operands: &[u64]) -> Result<Val> {
        let ([[_, base], indexes @ ..], []) = operands.as_chunks() else { return Err(malformed()) };
        let (source, base) = (self.ty(source)?, self.constant(*base)?);
        let indexes: SmallVec<[_; 4]> = indexes.iter().map(|&[_, id]| self.constant(id)).collect::<Result<_>>()?;
        self.out.code.getelementptr(source, base, &indexes)
    }
}
