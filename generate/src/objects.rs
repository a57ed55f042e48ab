//! Making memory: stack slots, heap blocks and globals of every space.

use crate::THREADS;
use crate::calls::Form;
use crate::choices::scramble;
use crate::pointers::{Class, Content, Pointer};
use crate::symbols::Linkage;
use crate::writer::{I32, PTR, Writer};
use std::rc::Rc;
use warpline_ir::{Space, Type, eval};

/// The bytes of an array that one thread owns.
pub const ROW: u32 = 64;
const LINKAGES: [Linkage; 6] =
    [Linkage::Internal, Linkage::Internal, Linkage::Internal, Linkage::External, Linkage::Weak, Linkage::LinkOnce];

/// A global that any function can use.
#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub space: Space,
    pub content: Content,
}

impl Writer<'_> {
    pub fn content(&mut self) -> Content {
        if self.one_in(2) { Content::Typed(self.favoured_type()) } else { Content::Raw }
    }

    /// Bytes that are valid as `content`.
    pub fn data(&mut self, content: &Content, bytes: u32) -> Vec<u8> {
        let (seed, ty) = (self.below(256), if let Content::Typed(ty) = content { ty.lane() } else { Type::I32 });
        let element = |at: u32| {
            let random = scramble((seed << 16 | at).into());
            let bits = match ty {
                _ if ty.is_float() => eval::float_bits(ty, (random % 15) as f64 / 2.0 - 3.5),
                _ => [random, random, random % 9, !(random % 3), random << 31][(random >> 40) as usize % 5] & ty.mask(),
            };
            bits.to_le_bytes().into_iter().take(ty.bytes() as usize)
        };
        (0..bytes / ty.bytes()).flat_map(element).collect()
    }

    pub fn slot(&mut self, bytes: u32, align: u32) -> String {
        let name = self.fresh("$l");
        self.draft.slots += &format!("  slot {name} size({bytes}) align({align})\n");
        name
    }

    /// Adds a global of which `rest` gives the attributes and contents.
    pub fn global(&mut self, space: Space, bytes: u32, rest: &str) -> String {
        let (at, name) = self.symbol(if space == Space::Shared { &LINKAGES[..1] } else { &LINKAGES });
        let head = format!("global {name} {} size({bytes}) align(32)", space.name());
        let symbol = &mut self.symbols.0[at];
        symbol.definition = format!("{head} {rest}");
        symbol.decoy = (symbol.home == 1).then(|| format!("{head} = zero"));
        symbol.declaration = head;
        name
    }

    pub fn rows(&self, space: Space) -> u32 {
        match space {
            Space::Shared => THREADS,
            Space::Global => THREADS * self.inputs.groups,
            _ => 1,
        }
    }

    fn new_array(&mut self) -> Array {
        let (space, content) =
            (self.pick(&[Space::Global, Space::Shared, Space::Constant, Space::Private]), self.content());
        let bytes = ROW * self.rows(space);
        let row = self.data(&content, ROW);
        let words = Vec::from_iter(row.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)));
        let from_host = matches!(space, Space::Global | Space::Constant) && self.one_in(3);
        let flags = [(space == Space::Constant, "read_only "), (from_host, "externally_initialized ")];
        let flags = String::from_iter(flags.iter().filter(|flag| flag.0).map(|flag| flag.1));
        let rest = if space == Space::Shared { String::new() } else { format!("{flags}= i32 {words:?}") };
        let name = self.global(space, bytes, &rest);
        if from_host {
            self.symbols.0.last_mut().expect("just added").linkage = Linkage::External;
            let written = self.data(&content, bytes);
            self.inputs.globals.push((name[1..].into(), written));
        }
        self.arrays.push(Array { name, space, content });
        self.arrays[self.arrays.len() - 1].clone()
    }

    pub fn array_where(&mut self, fits: impl Fn(&Array) -> bool) -> Option<Array> {
        let fitting = Vec::from_iter(self.arrays.iter().filter(|array| fits(array)).cloned());
        self.recent(&fitting).filter(|_| !self.one_in(3)).or_else(|| Some(self.new_array()).filter(fits))
    }

    /// The row of `array` that belongs to a thread of this workgroup.
    pub fn row(&mut self, array: &Array, thread: &str) -> Pointer {
        let mut class = Class::new(Some(array.space), array.content.clone(), ROW, 32, 0);
        class.space = self.pick(&[Space::Generic, array.space]);
        let base = format!("{} {}", class.ty(), array.name);
        let name = match array.space {
            Space::Shared => emit!(self, class.ty(), "ptr_add {base}, {thread} * {ROW}"),
            Space::Global => emit!(self, class.ty(), "ptr_add {base}, {} * {ROW}", self.in_grid(thread)),
            _ => base,
        };
        Pointer { name, class }
    }

    pub fn own_row(&mut self, array: &Array) -> Pointer {
        let thread = emit!(self, I32, "local_id x");
        self.row(array, &thread)
    }

    pub fn in_grid(&mut self, thread: &str) -> String {
        let first = emit!(self, I32, "mul {}, {THREADS}", emit!(self, I32, "group_id x"));
        emit!(self, I32, "add {first}, {thread}")
    }

    pub fn use_global(&mut self) -> Option<()> {
        let pointer = match self.below(8) {
            7 if self.inputs.state.is_some() => {
                Pointer { name: emit!(self, PTR, "kernel_state"), class: Class::new(None, Content::Raw, ROW, 16, 0) }
            }
            6 => self.table_of_addresses()?,
            _ => {
                let array = self.array_where(|_| true)?;
                self.own_row(&array)
            }
        };
        self.keep_pointer(pointer);
        self.load()
    }

    /// A constant global that points into other constants.
    fn table_of_addresses(&mut self) -> Option<Pointer> {
        let first = self.array_where(|array| array.space == Space::Constant)?;
        let second = self.array_where(|array| array.space == Space::Constant && array.content == first.content)?;
        let rest = format!("read_only reloc(0, {}) reloc(8, {} + 32) = zero", first.name, second.name);
        let target = Class::new(Some(Space::Constant), first.content, 32, 32, 0);
        let class = Class::new(Some(Space::Constant), Content::Pointers(Rc::new(target)), 16, 16, 0);
        Some(Pointer { name: self.global(Space::Constant, 16, &rest), class })
    }

    /// A slot that is not yet initialised. A coroutine's may move to the heap.
    fn local(&mut self, content: Content, room: u32, align: u32, level: u32) -> Pointer {
        let home = (!matches!(self.draft.form, Form::Coroutine { .. })).then_some(Space::Private);
        let align = align.max(content.unit());
        Pointer { name: self.slot(room, align), class: Class::new(home, content, room, align, level) }
    }

    fn function_level(&self) -> u32 {
        if self.draft.form == Form::Kernel { 0 } else { 2 }
    }

    /// A new slot that can serve as `wanted`.
    pub fn local_like(&mut self, wanted: &Class) -> Option<String> {
        let is_plain = wanted.home.is_none() && !matches!(wanted.content, Content::Pointers(_));
        (is_plain && wanted.level >= self.function_level()).then_some(())?;
        let room = wanted.room.next_multiple_of(wanted.content.unit());
        let pointer = self.local(wanted.content.clone(), room, wanted.align, self.function_level());
        self.initialize(&pointer);
        self.keep_pointer(pointer.clone());
        Some(pointer.name)
    }

    /// Memory that lives as long as the function, or if `scoped`, until the scope's clean-ups.
    pub fn declare_memory(&mut self, scoped: bool) {
        let content = match self.pointer_where(|_| true) {
            Some(pointer) if self.one_in(4) => Content::Pointers(Rc::new(self.widened(&pointer.class))),
            _ => self.content(),
        };
        let elements = if content == Content::Raw { self.pick(&[16, 8, 32, 64]) } else { self.pick(&[1, 1, 2, 4, 8]) };
        let (room, align) = (ROW.min(content.unit() * elements), self.pick(&[8, 4, 16, 1, 64]));
        let level = if scoped { self.draft.scope.level } else { self.function_level() };
        let pointer = if scoped && !self.is_graphics() && content.unit() <= 16 && self.one_in(2) {
            Pointer { name: self.allocate(room), class: Class::new(None, content, room, 16, level) }
        } else if matches!(content, Content::Pointers(_))
            && content.can_be_passed()
            && !self.is_graphics()
            && self.one_in(2)
        {
            let space = self.pick(&[Space::Shared, Space::Global, Space::Private]);
            let name = self.global(space, ROW * self.rows(space), if space == Space::Shared { "" } else { "= zero" });
            let row = self.own_row(&Array { name, space, content });
            Pointer { class: Class { room, ..row.class }, ..row }
        } else {
            let pointer = self.local(content, room, align, level);
            if scoped {
                put!(self, "lifetime_start {}", pointer.name);
                self.scope().clean_ups.push(format!("lifetime_end {}", pointer.name));
            }
            pointer
        };
        self.initialize(&pointer);
        self.keep_pointer(pointer);
    }

    fn initialize(&mut self, Pointer { name, class }: &Pointer) {
        let (room, unit) = (class.room, class.content.unit());
        let source = self.pointer_where(|other| other.content == class.content && other.room >= room);
        match (&class.content, source, self.below(3)) {
            // A variable may still point to it from a loop's last round.
            (_, Some(source), 1) => {
                let op = if self.draft.scope.in_loop || unit == 8 { "memmove" } else { "memcpy" };
                put!(self, "{op} {name}, {}, {room} align({})", source.name, class.align.min(source.class.align));
            }
            (Content::Pointers(target), ..) => (0..room).step_by(8).for_each(|offset| {
                let pointer = self.pointer_of(target).expect("its class came from a pointer in scope");
                put!(self, "store {name} + {offset}, {pointer}");
            }),
            (&Content::Typed(ty), _, 0) if ty.bytes() == unit => (0..room).step_by(unit as usize).for_each(|offset| {
                let value = self.number(ty, 0);
                put!(self, "store {name} + {offset}, {} align({unit})", self.canonical(&value, ty));
            }),
            (Content::Typed(_), ..) => put!(self, "memset {name}, 0, {room} align({unit})"),
            (Content::Raw, ..) => {
                put!(self, "memset {name}, {}, {room} align({})", self.number(Type::I8, 0), class.align)
            }
        }
    }
}
