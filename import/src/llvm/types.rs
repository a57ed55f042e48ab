//! LLVM's types, their layout on NVPTX, and the IR scalars ("leaves") that each is flattened into.

use super::error::{Error, Result, bail};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use warpline_ir::{Space, Type};

/// The deepest nesting of types, or of constants. Reading them recurses, and this is safe on a small stack.
pub const MAX_DEPTH: u32 = 128;
/// The widest integer.
pub const MAX_BITS: u32 = 1024;
/// The most leaves in a value that is not in memory.
pub const MAX_LEAVES: u32 = 1 << 16;

/// A type. Types of one structure are equal, whatever their names.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Ty(u32);

/// The types that the IR has too, in the order of their numbers.
const SCALARS: [Type; 17] = [
    Type::VOID,
    Type::I1,
    Type::I8,
    Type::I16,
    Type::I32,
    Type::I64,
    Type::F16,
    Type::BF16,
    Type::F32,
    Type::F64,
    Type::PTR,
    Type::ptr(Space::Global),
    Type::ptr(Space::Shared),
    Type::ptr(Space::Constant),
    Type::ptr(Space::Private),
    Type::ptr(Space::Tensor),
    Type::ptr(Space::Cluster),
];

impl Ty {
    pub const VOID: Ty = Ty(0);
    pub const I1: Ty = Ty(1);
    pub const I8: Ty = Ty(2);
    pub const I16: Ty = Ty(3);
    pub const I32: Ty = Ty(4);
    pub const I64: Ty = Ty(5);
    pub const F16: Ty = Ty(6);
    pub const BF16: Ty = Ty(7);
    pub const F32: Ty = Ty(8);
    pub const F64: Ty = Ty(9);
    pub const PTR: Ty = Ty(10);
    pub const LABEL: Ty = Ty(17);
    pub const TOKEN: Ty = Ty(18);
    pub const METADATA: Ty = Ty(19);
    /// A type with no layout, which can only be pointed to.
    pub const OPAQUE: Ty = Ty(20);

    pub fn ptr(space: Space) -> Ty {
        Ty(Ty::PTR.0 + space as u32)
    }

    pub fn of(scalar: Type) -> Ty {
        Ty(SCALARS.iter().position(|&known| known == scalar).unwrap_or(0) as u32)
    }

    /// The IR's type, if it has this one.
    #[inline]
    pub fn scalar(self) -> Option<Type> {
        SCALARS.get(self.0 as usize).copied().filter(|_| self != Ty::VOID)
    }

    pub fn is_float(self) -> bool {
        self.scalar().is_some_and(Type::is_float)
    }

    pub fn is_ptr(self) -> bool {
        self.scalar().is_some_and(Type::is_ptr)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `void`, `label` and their like, by name.
    Empty(&'static str),
    Scalar(Type),
    /// An integer of a width that the IR lacks. Up to 64 bits it is one leaf, and beyond that limbs of 64. The bits
    /// above its width are always zero.
    OddInt(u32),
    /// `fp128`, as two limbs. As in LLVM's back end, it can be moved, but has no arithmetic.
    Quad,
    Array(Ty, u64),
    Vector(Ty, u32),
    Struct {
        fields: Rc<[Ty]>,
        packed: bool,
    },
}

pub struct TyData {
    pub kind: Kind,
    /// The distance between elements of an array.
    pub size: u64,
    pub align: u32,
    /// Saturates.
    pub leaves: u32,
    pub is_sized: bool,
    depth: u32,
    /// Where a struct's members start in `Types::members`.
    first_member: usize,
}

/// A field, element or lane.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    pub first_leaf: u32,
}

pub struct Types {
    data: Vec<TyData>,
    members: Vec<Member>,
    known: FxHashMap<Kind, Ty>,
    /// The alignment of the widest integers, which differs between versions of LLVM.
    pub widest_int_align: u32,
}

impl std::ops::Index<Ty> for Types {
    type Output = TyData;

    #[inline]
    fn index(&self, ty: Ty) -> &TyData {
        &self.data[ty.0 as usize]
    }
}

impl TyData {
    fn new(kind: Kind, size: u64, align: u32, leaves: u32) -> Self {
        let is_sized = !matches!(kind, Kind::Empty(_));
        Self { kind, size, align, leaves, is_sized, depth: 0, first_member: 0 }
    }
}

impl Types {
    pub fn new() -> Self {
        let empty = |name| TyData::new(Kind::Empty(name), 0, 1, 0);
        let mut data = Vec::with_capacity(32);
        data.push(empty("void"));
        data.extend(SCALARS[1..].iter().map(|&ty| TyData::new(Kind::Scalar(ty), ty.bytes().into(), ty.bytes(), 1)));
        data.extend(["label", "token", "metadata", "opaque"].map(empty));
        Self { data, members: Vec::new(), known: FxHashMap::default(), widest_int_align: 16 }
    }

    /// Gives the pointers to a space four bytes.
    pub fn shorten_pointers(&mut self, space: Space) {
        let data = &mut self.data[Ty::of(Type::ptr(space)).0 as usize];
        (data.size, data.align) = (4, 4);
    }

    /// Whether this is a pointer that the data layout gives fewer bits than the IR does.
    #[inline]
    pub fn is_narrow_pointer(&self, ty: Ty) -> bool {
        ty.is_ptr() && self[ty].size == 4
    }

    /// Refuses to look at the bits of such a pointer.
    #[inline]
    pub fn check_pointer_bits(&self, ty: Ty) -> Result<()> {
        if self.is_narrow_pointer(ty) { Err(self.short_pointer_bits(ty)) } else { Ok(()) }
    }

    #[cold]
    fn short_pointer_bits(&self, ty: Ty) -> Error {
        let cause = format!("a 32-bit `{}` cannot be made from its bits, or turned into them, here", self.show(ty));
        Error::new(cause).help("cast it to a generic pointer first, or compile without `-fcuda-short-ptr`")
    }

    pub fn int(&mut self, bits: u32) -> Result<Ty> {
        match Type::int(bits) {
            Some(ty) => Ok(Ty::of(ty)),
            None if (1..=MAX_BITS).contains(&bits) => self.intern(Kind::OddInt(bits)),
            None => bail!("`i{bits}` is not supported: integers have 1 to {MAX_BITS} bits"),
        }
    }

    pub fn vector_of(&self, lane: Ty, count: u32) -> Result<Kind> {
        if count == 0 || (lane.scalar().is_none() && !self.is_int(lane)) {
            bail!("a vector has one or more integers, floats or pointers");
        }
        Ok(Kind::Vector(lane, count))
    }

    pub fn pair(&mut self, first: Ty, second: Ty) -> Result<Ty> {
        self.intern(Kind::Struct { fields: Rc::new([first, second]), packed: false })
    }

    /// `lane`, as many times as `like` has lanes.
    #[inline]
    pub fn shaped_like(&mut self, like: Ty, lane: Ty) -> Result<Ty> {
        match self[like].kind {
            Kind::Vector(_, count) => self.intern(Kind::Vector(lane, count)),
            _ => Ok(lane),
        }
    }

    pub fn intern(&mut self, kind: Kind) -> Result<Ty> {
        if let Some(&ty) = self.known.get(&kind) {
            return Ok(ty);
        }
        let Some(data) = self.lay_out(kind.clone()).filter(|data| data.size < 1 << 62) else {
            bail!("this type is too large");
        };
        if data.depth > MAX_DEPTH {
            bail!("types are nested more than {MAX_DEPTH} deep");
        }
        let ty = Ty(self.data.len() as u32);
        self.data.push(data);
        self.known.insert(kind, ty);
        Ok(ty)
    }

    fn lay_out(&mut self, kind: Kind) -> Option<TyData> {
        let mut data = TyData::new(kind.clone(), 0, 1, 0);
        let mut contain = |part: &TyData, count: u64| {
            data.leaves = data.leaves.saturating_add(part.leaves.saturating_mul(count.try_into().unwrap_or(u32::MAX)));
            data.is_sized &= part.is_sized;
            data.depth = data.depth.max(part.depth + 1);
        };
        let (size, align) = match kind {
            Kind::Empty(_) | Kind::Scalar(_) => (0, 1),
            Kind::OddInt(bits) => {
                data.leaves = bits.div_ceil(64);
                (bits.div_ceil(8).into(), bits.div_ceil(8).next_power_of_two().min(self.widest_int_align))
            }
            Kind::Quad => {
                data.leaves = 2;
                (16, 16)
            }
            Kind::Array(element, count) => {
                contain(&self[element], count);
                (self[element].size.checked_mul(count)?, self[element].align)
            }
            Kind::Vector(lane, count) => {
                contain(&self[lane], count.into());
                let bytes = self.bits(lane)?.checked_mul(count)?.div_ceil(8);
                (bytes.into(), bytes.next_power_of_two())
            }
            Kind::Struct { fields, packed } => {
                let (first_member, mut end, mut align, mut first_leaf) = (self.members.len(), 0u64, 1, 0u32);
                for &ty in fields.iter() {
                    let field = &self.data[ty.0 as usize];
                    let field_align = if packed { 1 } else { field.align };
                    let offset = end.checked_next_multiple_of(field_align.into())?;
                    self.members.push(Member { ty, offset, first_leaf });
                    (end, align) = (offset.checked_add(field.size)?, align.max(field_align));
                    first_leaf = first_leaf.saturating_add(field.leaves);
                    contain(field, 1);
                }
                data.first_member = first_member;
                (end, align)
            }
        };
        Some(TyData { size: size.checked_next_multiple_of(align.into())?, align, ..data })
    }

    /// Checks that a value of this type can be flattened into registers.
    pub fn check_value_type(&self, ty: Ty) -> Result<()> {
        let data = &self[ty];
        if data.leaves > MAX_LEAVES || (data.leaves > 0 && data.size > i32::MAX as u64) {
            let error = Error::new(format!("a value cannot have more than {MAX_LEAVES} scalars"));
            return Err(error.help("keep it in memory, and copy it with `llvm.memcpy`"));
        }
        Ok(())
    }

    /// The width of a scalar, an integer or a vector.
    pub fn bits(&self, ty: Ty) -> Option<u32> {
        match self[ty].kind {
            Kind::Scalar(scalar) if scalar.is_ptr() => Some(self[ty].size as u32 * 8),
            Kind::Scalar(scalar) => Some(scalar.bits()),
            Kind::OddInt(bits) => Some(bits),
            Kind::Quad => Some(128),
            Kind::Vector(lane, count) => Some(self.bits(lane)? * count),
            _ => None,
        }
    }

    pub fn is_int(&self, ty: Ty) -> bool {
        matches!(self[ty].kind, Kind::OddInt(_)) || ty.scalar().is_some_and(Type::is_int)
    }

    /// A vector's lane type and count. Any other type is its own one lane.
    #[inline]
    pub fn lanes(&self, ty: Ty) -> (Ty, u32) {
        if let Kind::Vector(lane, count) = self[ty].kind { (lane, count) } else { (ty, 1) }
    }

    pub fn member_count(&self, ty: Ty) -> u64 {
        match &self[ty].kind {
            Kind::Array(_, count) => *count,
            Kind::Vector(_, count) => (*count).into(),
            Kind::Struct { fields, .. } => fields.len() as u64,
            _ => 0,
        }
    }

    pub fn member(&self, ty: Ty, index: u64) -> Result<Member> {
        if index >= self.member_count(ty) {
            bail!("`{}` has no member {index}", self.show(ty));
        }
        Ok(match self[ty].kind {
            Kind::Array(ty, _) | Kind::Vector(ty, _) => {
                Member { ty, offset: self[ty].size * index, first_leaf: self[ty].leaves.wrapping_mul(index as u32) }
            }
            _ => self.members[self[ty].first_member + index as usize],
        })
    }

    /// Whether this is a vector whose lanes do not each fill whole elements, so that memory holds it as one integer.
    pub fn is_bit_packed(&self, ty: Ty) -> bool {
        matches!(self[ty].kind, Kind::Vector(lane, _) if self.bits(lane) != Some(self[lane].size as u32 * 8))
    }

    /// Visits each leaf's type, and how many of its bits count. `ty` has at most [`MAX_LEAVES`].
    pub fn for_each_leaf(&self, ty: Ty, visit: &mut impl FnMut(Type, u32)) {
        match &self[ty].kind {
            _ if self[ty].leaves == 0 => {}
            Kind::Empty(_) => {}
            Kind::Scalar(scalar) => visit(*scalar, scalar.bits()),
            Kind::OddInt(bits) => (0..*bits).step_by(64).for_each(|low| visit(limb_type(*bits), (bits - low).min(64))),
            Kind::Quad => (0..2).for_each(|_| visit(Type::I64, 64)),
            Kind::Array(part, _) | Kind::Vector(part, _) => {
                (0..self.member_count(ty)).for_each(|_| self.for_each_leaf(*part, visit));
            }
            Kind::Struct { fields, .. } => fields.iter().for_each(|&field| self.for_each_leaf(field, visit)),
        }
    }

    /// The type as LLVM spells it, with inner aggregates left out.
    pub fn show(&self, ty: Ty) -> String {
        let brief = |part: Ty| if self[part].depth > 1 { "...".into() } else { self.show(part) };
        match &self[ty].kind {
            Kind::Empty(name) => (*name).into(),
            Kind::Scalar(Type::F16) => "half".into(),
            Kind::Scalar(Type::BF16) => "bfloat".into(),
            Kind::Scalar(Type::F32) => "float".into(),
            Kind::Scalar(Type::F64) => "double".into(),
            Kind::Scalar(scalar) => match scalar.space() {
                None | Some(Space::Generic) => scalar.to_string(),
                Some(space) => format!("ptr addrspace({})", [0, 1, 3, 4, 5, 6, 7][space as usize]),
            },
            Kind::OddInt(bits) => format!("i{bits}"),
            Kind::Quad => "fp128".into(),
            Kind::Array(element, count) => format!("[{count} x {}]", brief(*element)),
            Kind::Vector(lane, count) => format!("<{count} x {}>", brief(*lane)),
            Kind::Struct { fields, .. } => {
                format!("{{ {} }}", fields.iter().map(|&field| brief(field)).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// The type of each leaf of an integer of this width.
pub fn limb_type(bits: u32) -> Type {
    Type::int(bits).or(Type::int(bits.next_power_of_two().max(8))).unwrap_or(Type::I64)
}

/// The space that has this number on NVPTX.
pub fn address_space(number: u64) -> Result<Space> {
    Ok(match number {
        // Julia marks pointers for its garbage collector with 10 to 13.
        0 | 10..=13 => Space::Generic,
        // A kernel's parameters, which the back end finds by itself.
        101 => Space::Generic,
        1 => Space::Global,
        3 => Space::Shared,
        4 => Space::Constant,
        5 => Space::Private,
        6 => Space::Tensor,
        7 => Space::Cluster,
        _ => {
            let error = Error::new(format!("address space {number} is not supported"));
            return Err(error
                .help("use 0 (generic), 1 (global), 3 (shared), 4 (constant), 5 (local), 6 (tensor) or 7 (cluster)"));
        }
    })
}

pub fn alignment(bytes: u64) -> Result<u32> {
    match u32::try_from(bytes) {
        Ok(bytes) if bytes.is_power_of_two() => Ok(bytes),
        Ok(_) => bail!("an alignment must be a power of two"),
        Err(_) => bail!("an alignment must be less than 4 GiB"),
    }
}

/// A floating-point type that no GPU computes in.
pub fn foreign_float(types: &mut Types, name: &str) -> Result<Ty> {
    match name {
        "fp128" => types.intern(Kind::Quad),
        _ => Err(Error::new(format!("`{name}` is not supported")).help("use `double`")),
    }
}
