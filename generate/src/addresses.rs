//! Addresses that a target without pointers finds hard: far ones, equal ones, null ones, and those kept in globals.

use crate::objects::{Array, ROW};
use crate::pointers::{Content, Pointer};
use crate::symbols::Linkage;
use crate::writer::{I1, I32, I64, PTR, Writer};
use warpline_ir::Space;

impl Writer<'_> {
    pub fn awkward_address(&mut self) -> Option<()> {
        match self.below(5) {
            0 => self.far_pointer()?,
            1 => self.copy_between_globals()?,
            2 => self.undefined_weak_function(),
            3 => self.long_table(),
            _ => self.callback(),
        }
        Some(())
    }

    /// The same pointer, after a trip through memory that no pass may look into.
    fn concealed(&mut self, pointer: &str) -> String {
        let cell = self.slot(8, 8);
        put!(self, "store volatile {cell}, {pointer}");
        emit!(self, PTR, "load volatile {cell}")
    }

    /// Goes gigabytes past an object and back. On PTX only a generic pointer is sure to have 64 bits.
    fn far_pointer(&mut self) -> Option<()> {
        let near = self.pointer_where(|class| class.space == Space::Generic)?;
        let [a, b] = [(); 2].map(|()| self.pick(&[1i64 << 31, 3_000_000_000, 1 << 32, (1 << 32) + 64, 5 << 32]));
        let distance = emit!(self, I64, "select {}, i64 {a}, i64 {b}", self.condition());
        let far = emit!(self, PTR, "ptr_add {}, {distance} * 1", near.name);
        let far = if self.one_in(3) { far } else { self.concealed(&far) };
        match self.below(3) {
            0 => {
                let [from, to] = [&near.name, &far].map(|pointer| emit!(self, I64, "ptr_to_int {pointer}"));
                let difference = emit!(self, I64, "sub {to}, {from}");
                self.observe(difference, I64);
            }
            1 => {
                let order = emit!(self, I1, "icmp {} {far}, {}", self.word("ugt eq ule"), near.name);
                self.observe(order, I1);
            }
            _ => {
                let name = emit!(self, PTR, "ptr_add {far}, {} * 1", emit!(self, I64, "sub i64 0, {distance}"));
                self.load_from(&Pointer { name, ..near });
            }
        }
        Some(())
    }

    /// One global gets a pointer, and then the contents of another, which may never have held one.
    fn copy_between_globals(&mut self) -> Option<()> {
        let pointer = self.pointer_where(|class| class.space == Space::Generic)?;
        let [current, spare] = [(); 2].map(|()| {
            let space = self.pick(&[Space::Global, Space::Private]);
            let name = self.global(space, ROW * self.rows(space), "= zero");
            self.own_row(&Array { name, space, content: Content::Raw }).name
        });
        let (is_spare_used, flag) = (self.one_in(2), self.word("volatile _"));
        let copy = |writer: &mut Self| {
            put!(writer, "store {flag} {current}, {}", emit!(writer, PTR, "load {flag} {spare}"));
        };
        put!(self, "store {flag} {}, {}", if is_spare_used { &spare } else { &current }, pointer.name);
        if is_spare_used {
            copy(self);
        }
        let name = emit!(self, PTR, "load {flag} {current}");
        self.load_from(&Pointer { name, ..pointer });
        copy(self);
        Some(())
    }

    /// Calls a function only if something defines it, and nothing does.
    fn undefined_weak_function(&mut self) {
        let (at, name) = self.symbol(&[Linkage::Undefined]);
        self.symbols.0[at].definition = format!("func {name}(i32) -> i32 extern_weak");
        let address = if self.one_in(2) { self.concealed(&name) } else { name.clone() };
        let is_defined = emit!(self, I1, "icmp ne {address}, null");
        self.when(&is_defined, |writer| {
            let result = emit!(writer, I32, "call {name}({})", writer.digest());
            writer.absorb(&result, I32);
        });
        self.observe(is_defined, I1);
    }

    /// Reads a constant table around the most elements that WGSL writes as one array. A program has only one.
    fn long_table(&mut self) {
        let (table, length) = self.long_table.clone().unwrap_or_else(|| {
            let (length, space) = (self.pick(&[2048, 2047, 2049, 4097]), self.pick(&[Space::Constant, Space::Global]));
            let words = Vec::from_iter((0..length).map(|at| at * at % 97));
            (self.global(space, 4 * length, &format!("read_only = i32 {words:?}")), length)
        });
        let index = emit!(self, I32, "urem {}, {length}", self.digest());
        let word = emit!(self, I32, "load {}", emit!(self, PTR, "ptr_add {table}, {index} * 4"));
        self.observe(word, I32);
        self.long_table = Some((table, length));
    }

    /// Calls the first word of an object with that object, which is also how LLVM resumes a coroutine.
    fn callback(&mut self) {
        let stir = "%old: i32 = load %task + 8; %new = mul %old, 41; store %task + 8, %new; return";
        let handler = self.fixed_function("(%task: ptr)", stir);
        let fire = self.fixed_function("(%task: ptr)", "%f: ptr = load %task; call_indirect %f(%task); return");
        let task = self.slot(16, 8);
        put!(self, "store {task}, {handler}\n  store {task} + 8, {}\n  call {fire}({task})", self.digest());
        let word = emit!(self, I32, "load {task} + 8");
        self.observe(word, I32);
    }
}
