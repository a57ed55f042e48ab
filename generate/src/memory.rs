//! Loads, stores, copies and atomics on memory that one thread owns.

use crate::Dialect;
use crate::pointers::{Class, Content, Pointer};
use crate::writer::{I1, I32, Writer};
use warpline_ir::{Space, Type};

impl Writer<'_> {
    /// An address operand in `pointer`'s memory with room for `ty`, and its alignment.
    fn place(&mut self, pointer: &Pointer, ty: Type) -> (String, u32) {
        let (bytes, mut pointer) = (ty.bytes(), pointer.clone());
        let natural = bytes.next_power_of_two();
        let unit =
            if pointer.class.content == Content::Raw && self.one_in(6) { self.pick(&[1, 2, 3]) } else { natural };
        if self.one_in(2) {
            pointer = self.advance(&pointer, bytes, unit);
        }
        let offset = unit * self.below((pointer.class.room - bytes) / unit + 1).min(self.pick(&[1, 3, 64]));
        let align = pointer.class.advanced(offset.max(1), offset).align;
        let align = align.min(self.pick(&[natural, natural, ty.lane().bytes(), 16]));
        (format!("{} + {offset}", pointer.name), align)
    }

    fn can_read(&self, class: &Class, ty: Type) -> bool {
        class.room >= ty.bytes()
            && match class.content {
                Content::Raw => ty.lane() != I1 && !(ty.is_float() && self.tame_floats),
                Content::Typed(held) => held == ty || held.lane() == ty,
                Content::Pointers(_) => false,
            }
    }

    fn read(&mut self, pointer: &Pointer, ty: Type) -> String {
        let (place, align) = self.place(pointer, ty);
        let is_constant = pointer.class.home == Some(Space::Constant);
        let flag = if !self.one_in(12) {
            ""
        } else if is_constant && self.one_in(2) {
            "invariant"
        } else {
            "volatile"
        };
        emit!(self, ty, "load {flag} {place} align({align})")
    }

    pub fn load_of(&mut self, ty: Type) -> Option<String> {
        let pointer = self.pointer_where(|class| [Content::Raw, Content::Typed(ty)].contains(&class.content))?;
        self.can_read(&pointer.class, ty).then(|| self.read(&pointer, ty))
    }

    /// A type that this memory can be written as.
    fn access_type(&mut self, class: &Class) -> Type {
        match class.content {
            Content::Typed(ty) => self.pick(&[ty, ty, ty, ty.lane()]),
            _ => {
                Some(self.favoured_type()).filter(|ty| ty.lane() != I1 && ty.bytes() <= class.room).unwrap_or(Type::I8)
            }
        }
    }

    pub fn load(&mut self) -> Option<()> {
        let pointer = self.pointer_where(|_| true)?;
        self.load_from(&pointer);
        Some(())
    }

    pub fn load_from(&mut self, pointer: &Pointer) {
        if let Content::Pointers(class) = &pointer.class.content {
            let name = if self.one_in(4) && class.space == Space::Generic {
                emit!(self, class.ty(), "int_to_ptr {}", self.read(pointer, Type::I64))
            } else {
                self.read(pointer, class.ty())
            };
            let loaded = Pointer { name, class: Class::clone(class) };
            self.keep_pointer(loaded.clone());
            return self.load_from(&loaded);
        }
        let ty = self.access_type(&pointer.class);
        let ty = if self.can_read(&pointer.class, ty) { ty } else { ty.as_int() };
        let value = self.read(pointer, ty);
        self.observe(value, ty);
    }

    pub fn store(&mut self) -> Option<()> {
        let pointer = self.pointer_where(|class| class.writable)?;
        let (value, ty) = match &pointer.class.content {
            Content::Pointers(class) => (self.pointer_of(class)?, class.ty()),
            _ => {
                let ty = self.access_type(&pointer.class);
                let value = self.number(ty, 2);
                (self.canonical(&value, ty), ty)
            }
        };
        let (place, align) = self.place(&pointer, ty);
        put!(self, "store {} {place}, {value} align({align})", if self.one_in(16) { "volatile" } else { "" });
        Some(())
    }

    /// Reads and writes one place, or neighbouring ones: what gets carried in registers or merged into wide accesses.
    pub fn update(&mut self) -> Option<()> {
        let pointer = self.pointer_where(|class| class.writable && !matches!(class.content, Content::Pointers(_)))?;
        let ty = self.access_type(&pointer.class).lane();
        self.can_read(&pointer.class, ty).then_some(())?;
        let count = self.pick(&[1, 1, 2, 4]).min(pointer.class.room / ty.bytes());
        let offsets = Vec::from_iter((0..count).map(|at| at * ty.bytes()));
        let place = |offset: u32| (&pointer.name, pointer.class.advanced(offset.max(1), offset).align);
        let (mut stores, is_grouped) = (Vec::new(), self.one_in(2));
        for offset in offsets {
            let (base, align) = place(offset);
            let (old, operand) = (emit!(self, ty, "load {base} + {offset} align({align})"), self.number(ty, 1));
            let op = match ty.is_float() {
                true if self.tame_floats => self.word("fmin fmax"),
                true => self.word("fadd fmul"),
                false => self.word("add xor sub"),
            };
            let new = emit!(self, ty, "{op} {old}, {operand}");
            stores.push(format!("store {base} + {offset}, {} align({align})", self.canonical(&new, ty)));
            if !is_grouped {
                stores.drain(..).for_each(|store| self.line(&store));
            }
        }
        stores.iter().rev().for_each(|store| self.line(store));
        Some(())
    }

    pub fn copy(&mut self) -> Option<()> {
        let to = self.pointer_where(|class| class.writable)?;
        let content = to.class.content.clone();
        let from = self.pointer_where(|class| match class.content {
            Content::Typed(_) if content == Content::Raw => true,
            _ => class.content == content,
        })?;
        let unit = if content == Content::Raw { self.pick(&[4, 1, 8]) } else { content.unit() };
        let (count, ty, most) = self.index(to.class.room.min(from.class.room) / unit);
        let bytes = emit!(self, ty, "mul {count}, {unit}");
        let [to, from] = [to, from].map(|pointer| self.advance(&pointer, most * unit, unit));
        let align = to.class.align.min(from.class.align).min(self.pick(&[16, 4, 1]));
        match (&content, self.below(4)) {
            (Content::Raw, 3) => put!(self, "memset {}, {}, {bytes} align({align})", to.name, self.number(Type::I8, 0)),
            (Content::Typed(_), 3) => put!(self, "memset {}, 0, {bytes} align({align})", to.name),
            (_, 2) if most > 0 => {
                let between = self.slot(most * unit, 16);
                put!(self, "memcpy {between}, {}, {bytes} align({align})", from.name);
                put!(self, "memcpy {}, {between}, {bytes} align({align})", to.name);
            }
            _ => put!(self, "memmove {}, {}, {bytes} align({align})", to.name, from.name),
        }
        Some(())
    }

    /// An order from `orders` and a scope, where the dialect has them.
    pub fn ordering(&mut self, orders: &'static str) -> String {
        match self.dialect {
            Dialect::Portable => String::new(),
            _ => format!("{} {}", self.word(orders), self.word("_ _ workgroup system subgroup")),
        }
    }

    pub fn atomic(&mut self) -> Option<()> {
        let pointer = self.pointer_where(|class| class.writable && !matches!(class.content, Content::Pointers(_)))?;
        let ty = self.access_type(&pointer.class).lane();
        let is_allowed = ty != I1 && (ty.bits() < 64 || self.dialect == Dialect::Native);
        (is_allowed && pointer.class.align >= ty.bytes() && self.can_read(&pointer.class, ty)).then_some(())?;
        let (place, operand) = (self.advance(&pointer, ty.bytes(), ty.bytes()).name, self.number(ty, 1));
        let operand = self.canonical(&operand, ty);
        const ANY: &str = "_ _ _ acquire release acq_rel seq_cst";
        let old = match self.below(6) {
            0 => emit!(self, ty, "atomic_load {} {place}", self.ordering("_ _ acquire seq_cst")),
            1 => {
                put!(self, "atomic_store {} {place}, {operand}", self.ordering("_ _ release seq_cst"));
                return Some(());
            }
            2 if ty.is_int() => {
                let expected = if self.one_in(2) { self.number(ty, 0) } else { emit!(self, ty, "load {place}") };
                emit!(self, ty, "atomic_cas {} {place}, {expected}, {operand}", self.ordering(ANY))
            }
            _ if ty.is_float() => emit!(self, ty, "atomic_rmw exchange {} {place}, {operand}", self.ordering(ANY)),
            _ => {
                let op = self.word("add sub and or xor smin smax umin umax exchange nand inc dec");
                emit!(self, ty, "atomic_rmw {op} {} {place}, {operand}", self.ordering(ANY))
            }
        };
        self.observe(old, ty);
        Some(())
    }

    /// A plain store of one byte, in a word whose other bytes belong to other threads.
    pub fn store_beside_others(&mut self) {
        if self.draft.form != crate::calls::Form::Kernel || self.inputs.groups > 1 || self.is_graphics() {
            return;
        }
        let own = emit!(self, Type::PTR, "ptr_add %out, {} * 1", emit!(self, I32, "local_id x"));
        put!(self, "store {own} + 24, {}", emit!(self, Type::I8, "trunc {}", self.digest()));
    }

    /// An atomic on a word that all threads use. Each word has one operation, whose order does not matter.
    pub fn contend(&mut self) -> Option<()> {
        const TOTALS: [(&str, Type, u32); 8] = [
            ("add", I32, 0),
            ("xor", I32, 4),
            ("smin", I32, 8),
            ("umax", Type::I16, 12),
            ("add", Type::I8, 14),
            ("smax", Type::I8, 15),
            ("fadd", Type::F32, 16),
            ("fmax", Type::F32, 20),
        ];
        (self.draft.form == crate::calls::Form::Kernel).then_some(())?;
        let ((op, ty, offset), word) = (self.pick(&TOTALS), self.number(I32, 1));
        let operand = match ty {
            Type::F32 => emit!(self, ty, "uitofp {}", emit!(self, I32, "and {word}, 15")),
            _ => self.resize(&word, I32, ty),
        };
        emit!(self, ty, "atomic_rmw {op} %out + {offset}, {operand}");
        Some(())
    }
}
