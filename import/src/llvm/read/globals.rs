//! Reads global variables and their initial contents.

use super::Reader;
use super::attributes::linkage;
use super::literals::{is_at_number, scalar_literal};
use crate::llvm::code::Access;
use crate::llvm::error::{Result, bail};
use crate::llvm::lexer::unescape;
use crate::llvm::types::{Kind, Ty};
use warpline_ir::{Global, GlobalId, Imm, Init, Linkage, Op, Reloc, Space, Symbol, Value, eval};

/// What the words before a variable's type say.
pub struct Prefix {
    pub linkage: Linkage,
    space: Space,
    read_only: bool,
    externally_initialized: bool,
    extern_weak: bool,
}

#[derive(Default)]
struct Contents {
    /// Up to the last byte that is not zero.
    bytes: Vec<u8>,
    relocs: Vec<Reloc>,
    /// The initial bytes of the globals before this one.
    earlier: u64,
}

impl Contents {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.iter().all(|&byte| byte == 0) {
            return Ok(());
        }
        if self.earlier + offset > Global::MAX_CONTENTS {
            let max = Global::MAX_CONTENTS >> 20;
            bail!("this takes the module's initial contents past {max} MiB; pass large data in a buffer");
        }
        // Members come in order of offset.
        self.bytes.resize(offset as usize, 0);
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }
}

impl Reader<'_> {
    /// Reads up to and past `global`, `constant` or `alias`, one of which the outline has seen.
    pub(super) fn variable_prefix(&mut self) -> Result<Prefix> {
        let mut prefix = Prefix {
            linkage: Linkage::External,
            space: Space::Generic,
            read_only: false,
            externally_initialized: false,
            extern_weak: false,
        };
        loop {
            if let Some(space) = self.address_space()? {
                prefix.space = space;
            }
            match self.lex.word() {
                "global" | "alias" | "" => return Ok(prefix),
                "constant" => return Ok(Prefix { read_only: true, ..prefix }),
                "externally_initialized" => prefix.externally_initialized = true,
                "extern_weak" => (prefix.linkage, prefix.extern_weak) = (Linkage::Declaration, true),
                "thread_local" => bail!("thread-local variables are not supported"),
                word => prefix.linkage = linkage(word).unwrap_or(prefix.linkage),
            }
        }
    }

    pub(super) fn global(&mut self, id: GlobalId) -> Result<()> {
        let prefix = self.variable_prefix()?;
        let ty = self.ty()?;
        let mut contents = Contents { earlier: self.contents_bytes, ..Contents::default() };
        let mut init = Init::Undefined;
        if prefix.linkage != Linkage::Declaration {
            if !self.code.types[ty].is_sized {
                bail!("`{}` has no size", self.code.types.show(ty));
            }
            let is_undefined = matches!(self.lex.peek_word(), "undef" | "poison");
            self.initializer(ty, 0, &mut contents)?;
            self.contents_bytes += contents.bytes.len() as u64;
            let is_zero = contents.bytes.is_empty();
            init = match prefix.space {
                Space::Shared if is_zero && contents.relocs.is_empty() => Init::Undefined,
                Space::Shared => bail!("a variable in shared memory cannot have initial contents"),
                Space::Private if is_undefined => Init::Undefined,
                _ if is_zero => Init::Zero,
                _ => Init::Bytes(self.module.add_data(&contents.bytes)),
            };
        }
        let mut align = self.code.types[ty].align;
        while self.lex.eat(b',') {
            if self.lex.eat_word("align") {
                align = self.alignment()?;
            } else {
                self.lex.skip_to(b",\n")?;
            }
        }
        let global = &mut self.module[id];
        global.linkage = prefix.linkage;
        global.space = if prefix.space == Space::Generic { Space::Global } else { prefix.space };
        (global.size, global.align) = (self.code.types[ty].size, align);
        global.read_only = prefix.read_only || prefix.space == Space::Constant;
        (global.externally_initialized, global.extern_weak) = (prefix.externally_initialized, prefix.extern_weak);
        (global.init, global.relocs) = (init, contents.relocs);
        if prefix.space == Space::Generic && prefix.read_only && !global.relocs.is_empty() {
            self.address_tables.push(id);
        }
        // Numba defines dynamic shared memory as an array of no elements.
        if global.space == Space::Shared && global.size == 0 {
            global.linkage = Linkage::Declaration;
        }
        Ok(())
    }

    /// clang copies `T *buffers[] = {a, b}` from a constant, even if `a` is in shared memory. That address differs by
    /// workgroup, so each thread gets its own copy of the constant.
    pub(super) fn privatize_tables_of_shared_addresses(&mut self) {
        for &table in &self.address_tables {
            let module = &self.module;
            let is_shared =
                |reloc: &Reloc| matches!(reloc.target, Symbol::Global(to) if module[to].space == Space::Shared);
            if module[table].relocs.iter().any(is_shared) {
                self.module[table].space = Space::Private;
            }
        }
    }

    fn initializer(&mut self, ty: Ty, offset: u64, contents: &mut Contents) -> Result<()> {
        match (self.lex.peek(), ty.scalar()) {
            (_, Some(scalar)) if is_at_number(&self.lex) => {
                let bits = scalar_literal(&mut self.lex, scalar)?;
                contents.write(offset, &bits.to_le_bytes()[..scalar.bytes() as usize])
            }
            (b'{' | b'[' | b'<', _) if !self.code.types.is_bit_packed(ty) => self.nested(|reader| {
                reader.for_each_member(ty, |reader, member, start| reader.initializer(member, offset + start, contents))
            }),
            _ if ["zeroinitializer", "undef", "poison"].iter().any(|word| self.lex.eat_word(word)) => Ok(()),
            _ if self.lex.eat_word("c") => {
                let bytes: Vec<u8> = unescape(self.lex.string()?).collect();
                let found = self.code.types.intern(Kind::Array(Ty::I8, bytes.len() as u64))?;
                self.code.expect_type(found, ty)?;
                contents.write(offset, &bytes)
            }
            _ => {
                let pos = self.lex.pos;
                self.computed_initializer(ty, offset, contents).map_err(|error| error.at(pos))
            }
        }
    }

    /// Writes the code that would store the constant, and reads the bytes and addresses off its stores.
    fn computed_initializer(&mut self, ty: Ty, start: u64, contents: &mut Contents) -> Result<()> {
        self.check_value_type(ty)?;
        self.code.block = self.code.body.add_block();
        let val = self.operand(ty)?;
        self.code.store(val, Access::plain(Value::NONE, 1))?;
        let mut walk = self.code.body.walk(self.code.block);
        while let Some(inst) = walk.next(&self.code.body) {
            if self.code.body[inst].op != Op::Store {
                self.fold(inst);
                continue;
            }
            let (body, store) = (&self.code.body, self.code.body[inst]);
            let (stored, offset) = (body.resolve(store.args[1]), start + store.mem().offset as u64);
            let (base, addend) = self.code.strip_offsets(stored);
            if let Some(bits) = body.as_const(base) {
                let bytes = bits.wrapping_add(addend as u64).to_le_bytes();
                contents.write(offset, &bytes[..body.ty(stored).bytes() as usize])?;
            } else if let Some(target) = self.code.symbol_at(base) {
                let pointer = std::iter::successors(Some(stored), |&value| body[value].args[0].some());
                let space = pointer.filter_map(|value| body.ty(value).space()).next().unwrap_or(Space::Generic);
                contents.relocs.push(Reloc { offset, target, addend, space });
            } else if body[base].op != Op::Undef {
                bail!("an initialiser must be a number, or an address plus a constant");
            }
        }
        Ok(())
    }

    /// Replaces arithmetic on constants with its result.
    fn fold(&mut self, value: Value) {
        let body = &mut self.code.body;
        body.resolve_uses(value);
        let inst = body[value];
        let known = inst.args.map(|arg| arg.some().map_or(Some(0), |arg| body.as_const(arg)));
        if let [Some(a), Some(b), Some(c)] = known
            && !matches!(inst.imm, Imm::Scale(_))
            && let Some(bits) = eval::scalar(inst.op, inst.ty, body.ty(inst.args[0]), inst.imm, [a, b, c])
        {
            let constant = body.constant(inst.ty, bits);
            body.replace(value, constant);
        }
    }
}
