//! The table of types. A type is laid out when it is first needed, so an unused one can be anything.

use super::codes::ty;
use super::stream::{Records, malformed};
use super::{Reader, damaged, entry};
use crate::llvm::error::{Result, bail};
use crate::llvm::types::{Kind, Ty, address_space, foreign_float};

/// Other types are named by their numbers.
pub enum TypeRecord {
    Simple(Ty),
    Int(u64),
    Pointer {
        pointee: Option<u64>,
        space: u64,
    },
    Array {
        element: u64,
        count: u64,
    },
    Vector {
        lane: u64,
        count: u32,
    },
    Struct {
        fields: Vec<u64>,
        packed: bool,
    },
    Function(Signature),
    ForeignFloat(&'static str),
    /// A type of another target, or a scalable vector.
    Foreign,
}

pub struct Signature {
    pub result: u64,
    pub params: Vec<u64>,
    pub is_variadic: bool,
}

pub fn read_types(records: &Records) -> Result<Vec<TypeRecord>> {
    let definitions = records.iter().filter(|&(code, _)| !matches!(code, ty::COUNT | ty::STRUCT_NAME));
    definitions.map(|(code, operands)| read_type(code, operands)).collect()
}

fn read_type(code: u64, operands: &[u64]) -> Result<TypeRecord> {
    Ok(match (code, operands) {
        (ty::VOID, _) => TypeRecord::Simple(Ty::VOID),
        (ty::HALF, _) => TypeRecord::Simple(Ty::F16),
        (ty::BFLOAT, _) => TypeRecord::Simple(Ty::BF16),
        (ty::FLOAT, _) => TypeRecord::Simple(Ty::F32),
        (ty::DOUBLE, _) => TypeRecord::Simple(Ty::F64),
        (ty::LABEL, _) => TypeRecord::Simple(Ty::LABEL),
        (ty::TOKEN, _) => TypeRecord::Simple(Ty::TOKEN),
        (ty::METADATA, _) => TypeRecord::Simple(Ty::METADATA),
        (ty::OPAQUE, _) => TypeRecord::Simple(Ty::OPAQUE),
        (ty::X86_FP80, _) => TypeRecord::ForeignFloat("x86_fp80"),
        (ty::FP128, _) => TypeRecord::ForeignFloat("fp128"),
        (ty::PPC_FP128, _) => TypeRecord::ForeignFloat("ppc_fp128"),
        (ty::INTEGER, &[bits]) => TypeRecord::Int(bits),
        (ty::POINTER, &[space]) => TypeRecord::Pointer { pointee: None, space },
        (ty::TYPED_POINTER, &[pointee, space]) => TypeRecord::Pointer { pointee: Some(pointee), space },
        (ty::ARRAY, &[count, element]) => TypeRecord::Array { element, count },
        (ty::VECTOR, &[count, lane] | &[count, lane, 0]) => {
            TypeRecord::Vector { lane, count: count.try_into().map_err(|_| malformed())? }
        }
        (ty::STRUCT | ty::NAMED_STRUCT, [packed, fields @ ..]) => {
            TypeRecord::Struct { fields: fields.into(), packed: *packed != 0 }
        }
        (ty::FUNCTION, &[is_variadic, result, ref params @ ..]) => {
            TypeRecord::Function(Signature { result, params: params.into(), is_variadic: is_variadic != 0 })
        }
        _ => TypeRecord::Foreign,
    })
}

impl<'a> Reader<'a> {
    /// Any type. A function type is opaque.
    #[inline]
    pub(super) fn ty(&mut self, id: u64) -> Result<Ty> {
        if let Some(known) = *entry(&self.types, id, "type")? {
            return Ok(known);
        }
        let ty = self.nested(|reader| reader.lay_out(id))?;
        self.types[id as usize] = Some(ty);
        Ok(ty)
    }

    /// The type of a value that is flattened into registers.
    #[inline]
    pub(super) fn value_type(&mut self, id: u64) -> Result<Ty> {
        let ty = self.ty(id)?;
        self.out.code.types.check_value_type(ty).map(|()| ty)
    }

    pub(super) fn signature(&self, id: u64) -> Result<&'a Signature> {
        match entry(&self.outline.types, id, "type")? {
            TypeRecord::Function(signature) => Ok(signature),
            _ => Err(damaged("a function has the type of something else")),
        }
    }

    /// What a typed pointer points to.
    pub(super) fn pointee(&mut self, id: u64) -> Result<Ty> {
        match entry(&self.outline.types, id, "type")? {
            &TypeRecord::Pointer { pointee: Some(pointee), .. } => self.ty(pointee),
            _ => Err(damaged("`byval` has no type")),
        }
    }

    fn lay_out(&mut self, id: u64) -> Result<Ty> {
        let kind = match *entry(&self.outline.types, id, "type")? {
            TypeRecord::Simple(ty) => return Ok(ty),
            TypeRecord::Int(bits) => return self.out.code.types.int(bits.try_into().unwrap_or(u32::MAX)),
            TypeRecord::Pointer { space, .. } => return address_space(space).map(Ty::ptr),
            TypeRecord::Function(_) => return Ok(Ty::OPAQUE),
            TypeRecord::ForeignFloat(name) => return foreign_float(&mut self.out.code.types, name),
            TypeRecord::Foreign => bail!("a type that NVPTX does not have is used"),
            TypeRecord::Array { element, count } => Kind::Array(self.ty(element)?, count),
            TypeRecord::Vector { lane, count } => {
                let lane = self.ty(lane)?;
                self.out.code.types.vector_of(lane, count)?
            }
            TypeRecord::Struct { ref fields, packed } => {
                Kind::Struct { fields: fields.iter().map(|&field| self.ty(field)).collect::<Result<_>>()?, packed }
            }
        };
        self.out.code.types.intern(kind)
    }
}
