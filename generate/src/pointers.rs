//! What is known about a pointer, and the ways to get one from others.

use crate::numbers::literal;
use crate::writer::{I1, I32, I64, Kind, PTR, Role, Writer};
use std::rc::Rc;
use warpline_ir::{Space, Type};

/// What memory holds. All of it is initialised.
#[derive(Clone, PartialEq)]
pub enum Content {
    /// Any bytes, accessed as any type.
    Raw,
    Typed(Type),
    Pointers(Rc<Class>),
}

impl Content {
    /// The distance between its elements.
    pub fn unit(&self) -> u32 {
        match self {
            Self::Raw => 1,
            Self::Typed(ty) => ty.bytes().next_power_of_two(),
            Self::Pointers(_) => 8,
        }
    }

    /// Whether it means the same in another function, which numbers its levels anew.
    pub fn can_be_passed(&self) -> bool {
        match self {
            Self::Pointers(class) => class.level == 0 && class.content.can_be_passed(),
            _ => true,
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Class {
    /// The space in its type, and the one that it points to if that is known.
    pub space: Space,
    pub home: Option<Space>,
    pub content: Content,
    /// The bytes from here on that only this thread writes.
    pub room: u32,
    pub align: u32,
    pub writable: bool,
    /// How soon it may die: 0 is with the kernel, 1 after this function, and later levels are its own scopes.
    pub level: u32,
}

impl Class {
    pub fn new(home: Option<Space>, content: Content, room: u32, align: u32, level: u32) -> Self {
        Self { space: Space::Generic, home, content, room, align, writable: home != Some(Space::Constant), level }
    }

    pub fn ty(&self) -> Type {
        Type::ptr(self.space)
    }

    fn serves_as(&self, wanted: &Self) -> bool {
        self.content == wanted.content
            && (wanted.home.is_none() || wanted.home == self.home)
            && (self.room >= wanted.room && self.align >= wanted.align)
            && (self.writable || !wanted.writable)
            && self.level <= wanted.level
    }

    /// After a step of a multiple of `unit` bytes, and at most `most`.
    pub fn advanced(&self, unit: u32, most: u32) -> Self {
        let align = if most == 0 { self.align } else { self.align.min(1 << unit.trailing_zeros()) };
        Self { room: self.room - most, align, ..self.clone() }
    }
}

#[derive(Clone)]
pub struct Pointer {
    pub name: String,
    pub class: Class,
}

impl Writer<'_> {
    pub fn pointer_where(&mut self, fits: impl Fn(&Class) -> bool) -> Option<Pointer> {
        let fitting = Vec::from_iter(self.draft.scope.values.iter().filter_map(|value| match &value.kind {
            Kind::Pointer(class) if fits(class) => Some(Pointer { name: value.name.clone(), class: class.clone() }),
            _ => None,
        }));
        self.recent(&fitting)
    }

    pub fn keep_pointer(&mut self, pointer: Pointer) {
        self.keep(pointer.name, Kind::Pointer(pointer.class), Role::Fixed);
    }

    pub fn cast(&mut self, pointer: &Pointer, to: Space) -> String {
        match (pointer.class.space, to) {
            (from, to) if from == to => pointer.name.clone(),
            (Space::Generic, _) | (_, Space::Generic) => emit!(self, Type::ptr(to), "space_cast {}", pointer.name),
            _ => unreachable!("a pointer is cast only to its home"),
        }
    }

    /// A pointer of just this class, if the scope has the memory for one.
    pub fn pointer_of(&mut self, wanted: &Class) -> Option<String> {
        let mut found = self.pointer_where(|class| class.serves_as(wanted))?;
        if self.one_in(3) {
            found = self.advance(&found, wanted.room, wanted.align.max(wanted.content.unit()));
        }
        Some(self.cast(&found, wanted.space))
    }

    /// A class that this pointer has, and that others may have too.
    pub fn widened(&mut self, class: &Class) -> Class {
        let unit = class.content.unit();
        let room = class.room.min(self.pick(&[16, 8, 32, 64]).max(unit));
        let align = class.align.min(self.pick(&[4, 1, 8, 16]).max(unit));
        let home = class.home.filter(|_| self.one_in(4));
        let level = if self.one_in(3) { class.level } else { self.draft.scope.level };
        Class { space: home.unwrap_or(Space::Generic), home, room, align, level, ..class.clone() }
    }

    /// An integer from 0 to at most `most`, its type, and its own bound.
    pub fn index(&mut self, most: u32) -> (String, Type, u32) {
        let counters = Vec::from_iter(self.draft.scope.indexes.iter().filter(|index| index.2 <= most).cloned());
        let (mut name, mut ty, mut bound) = match (self.below(4), self.recent(&counters)) {
            (0, _) => {
                let (ty, number) = (self.pick(&[I32, I64]), self.below(most + 1));
                return (literal(ty, number.into()), ty, number);
            }
            (1 | 2, Some(counter)) => counter,
            _ => {
                let ty = self.pick(&[I32, I32, I64, Type::I8]);
                let (any, mask) = (self.number(ty, 0), (1 << (most + 1).ilog2()) - 1);
                let (op, operand, bound) =
                    self.pick(&[("and", mask, mask), ("and", mask / 2, mask / 2), ("urem", most + 1, most)]);
                let index = (emit!(self, ty, "{op} {any}, {operand}"), ty, bound);
                self.scope().indexes.push(index.clone());
                index
            }
        };
        for _ in 0..self.below(3) {
            let flag = self.word("_ nsw nuw");
            (name, bound) = match self.below(5) {
                0 if bound * 2 <= most => (emit!(self, ty, "shl {flag} {name}, 1"), bound * 2),
                1 if bound * 3 <= most => (emit!(self, ty, "mul {flag} {name}, 3"), bound * 3),
                2 => (emit!(self, ty, "sub {flag} {ty} {bound}, {name}"), bound),
                3 if ty != I64 => {
                    let narrow = std::mem::replace(&mut ty, I64);
                    (self.resize(&name, narrow, I64), bound)
                }
                _ => {
                    let more = self.below(most - bound + 1);
                    (emit!(self, ty, "add {flag} {name}, {more}"), bound + more)
                }
            };
        }
        if ty.bits() < 32 { (self.resize(&name, ty, I32), I32, bound) } else { (name, ty, bound) }
    }

    /// Moves on by some multiple of `unit`, and leaves at least `room` bytes.
    pub fn advance(&mut self, from: &Pointer, room: u32, unit: u32) -> Pointer {
        let (base, ty) = (&from.name, from.class.ty());
        let (index, index_ty, bound) = self.index((from.class.room - room) / unit);
        let name = match self.below(8) {
            0..=4 => emit!(self, ty, "ptr_add {base}, {index} * {unit}"),
            5 => {
                // Out of its object and back, as with indexes that start from one.
                let bias = self.pick(&[1, -1, -70, 1000]);
                let outside = emit!(self, ty, "ptr_add {base}, i64 {} * {unit}", -bias);
                let biased = emit!(self, index_ty, "add {} {index}, {bias}", self.word("_ nsw"));
                let biased = if index_ty == I32 && self.one_in(2) { emit!(self, I64, "sext {biased}") } else { biased };
                emit!(self, ty, "ptr_add {outside}, {biased} * {unit}")
            }
            6 => emit!(self, ty, "ptr_add {base}, {} * 1", emit!(self, index_ty, "mul {index}, {unit}")),
            _ if ty.has_offsets() && self.one_in(2) => {
                let (offset, word) = (emit!(self, I32, "ptr_to_offset {base}"), self.resize(&index, index_ty, I32));
                let sum = emit!(self, I32, "add {offset}, {}", emit!(self, I32, "mul {word}, {unit}"));
                emit!(self, ty, "offset_to_ptr {sum}")
            }
            _ => {
                let (address, wide) = (emit!(self, I64, "ptr_to_int {base}"), self.resize(&index, index_ty, I64));
                let bytes = emit!(self, I64, "mul {wide}, {unit}");
                let sum = match self.below(3) {
                    0 => emit!(self, I64, "add {address}, {bytes}"),
                    1 => emit!(self, I64, "add {bytes}, {address}"),
                    _ => emit!(self, I64, "sub {address}, {}", emit!(self, I64, "sub i64 0, {bytes}")),
                };
                emit!(self, ty, "int_to_ptr {sum}")
            }
        };
        Pointer { name, class: from.class.advanced(unit, bound * unit) }
    }

    /// Brings a new pointer into scope, or computes with the ones that are there.
    pub fn derive_pointer(&mut self) -> Option<()> {
        let first = self.pointer_where(|_| true)?;
        let unit = first.class.content.unit();
        let made = match self.below(8) {
            0 | 1 => {
                let step = if unit == 1 { self.pick(&[4, 1, 2, 8, 12]) } else { unit };
                self.advance(&first, (first.class.room / 2).max(unit), step)
            }
            2 => {
                let space = first.class.home.filter(|_| first.class.space == Space::Generic).unwrap_or(Space::Generic);
                Pointer { name: self.cast(&first, space), class: Class { space, ..first.class } }
            }
            3 => return self.compare_pointers(&first),
            4 => return self.test_for_null(&first),
            _ => {
                let class = self.widened(&first.class);
                let (a, b) = (self.cast(&first, class.space), self.pointer_of(&class)?);
                Pointer { name: emit!(self, class.ty(), "select {}, {a}, {b}", self.condition()), class }
            }
        };
        self.keep_pointer(made);
        Some(())
    }

    /// A tagged union of a pointer and a number.
    pub fn overlay(&mut self) -> Option<()> {
        let pointer = self.pointer_where(|class| class.home.is_some())?;
        let class = Class { space: pointer.class.home?, ..pointer.class.clone() };
        let (address, number) = (self.cast(&pointer, class.space), self.number(I64, 0));
        let (mut cell, is_pointer) = (self.slot(8, 8), self.condition());
        put!(self, "store {cell}, {number}");
        self.when(&is_pointer, |writer| put!(writer, "store {cell}, {address}"));
        if self.one_in(2) {
            let original = std::mem::replace(&mut cell, self.slot(8, 8));
            put!(self, "memcpy {cell}, {original}, 8 align(8)");
        }
        let name = emit!(self, class.ty(), "load {cell}");
        self.when(&is_pointer, |writer| writer.load_from(&Pointer { name, class }));
        let bits = emit!(self, I64, "select {is_pointer}, i64 0, {}", emit!(self, I64, "load {cell}"));
        self.observe(bits, I64);
        Some(())
    }

    fn compare_pointers(&mut self, first: &Pointer) -> Option<()> {
        let (unit, choice) = (first.class.content.unit(), self.below(4));
        if choice == 0 {
            let other = self.pointer_where(|class| class.content == first.class.content)?;
            let [a, b] = [first, &other].map(|pointer| self.cast(pointer, Space::Generic));
            let same = emit!(self, I1, "icmp {} {a}, {b}", self.word("eq ne"));
            self.observe(same, I1);
            return Some(());
        }
        let [a, b] = [(); 2].map(|()| self.advance(first, unit, unit).name);
        if choice == 1 {
            let order = emit!(self, I1, "icmp {} {a}, {b}", self.word("ult ule ugt uge eq ne"));
            self.observe(order, I1);
        } else {
            let [a, b] = [a, b].map(|pointer| emit!(self, I64, "ptr_to_int {pointer}"));
            let (op, operand) = self.pick(&[("sub", b), ("and", (first.class.align.min(16) - 1).to_string())]);
            let result = emit!(self, I64, "{op} {a}, {operand}");
            self.observe(result, I64);
        }
        Some(())
    }

    fn test_for_null(&mut self, pointer: &Pointer) -> Option<()> {
        let (ty, mut class) = (pointer.class.ty(), pointer.class.clone());
        let mut name = emit!(self, ty, "select {}, {}, {ty} null", self.condition(), pointer.name);
        if ty != PTR && self.one_in(2) {
            (name, class.space) = (emit!(self, PTR, "space_cast {name}"), Space::Generic);
        }
        let is_valid = emit!(self, I1, "icmp ne {name}, {} null", class.ty());
        self.when(&is_valid, |writer| {
            writer.keep_pointer(Pointer { name, class });
            writer.load();
        });
        Some(())
    }
}
