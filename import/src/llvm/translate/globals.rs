//! Global variables and their initial contents.

use super::Translator;
use super::attributes::linkage;
use crate::llvm::code::{Access, Val};
use crate::llvm::error::{Result, bail};
use crate::llvm::types::Ty;
use warpline_ir::rewrite::*;
use warpline_ir::{Global, GlobalId, Imm, Init, Linkage, Op, Reloc, Space, Symbol, Type, Value, eval};

/// What is said of a variable or an alias, apart from its type and contents.
pub struct Variable {
    pub linkage: Linkage,
    pub space: Space,
    read_only: bool,
    externally_initialized: bool,
    extern_weak: bool,
}

#[derive(Default)]
pub struct Contents {
    /// Up to the last byte that is not zero.
    bytes: Vec<u8>,
    relocs: Vec<Reloc>,
    /// The initial bytes of the globals before this one.
    earlier: u64,
    /// Whether the whole initialiser is `undef` or `poison`.
    pub is_undefined: bool,
}

impl Contents {
    pub fn write_number(&mut self, offset: u64, ty: Type, bits: u64) -> Result<()> {
        self.write(offset, &(bits & ty.mask()).to_le_bytes()[..ty.bytes() as usize])
    }

    pub fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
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

impl Variable {
    pub fn new() -> Self {
        Self {
            linkage: Linkage::External,
            space: Space::Generic,
            read_only: false,
            externally_initialized: false,
            extern_weak: false,
        }
    }

    /// Takes the linkage, or another keyword that comes before the type.
    pub fn apply(&mut self, keyword: &str) -> Result<()> {
        match keyword {
            "constant" => self.read_only = true,
            "externally_initialized" => self.externally_initialized = true,
            "extern_weak" => (self.linkage, self.extern_weak) = (Linkage::Declaration, true),
            "thread_local" => bail!("thread-local variables are not supported"),
            _ => self.linkage = linkage(keyword).unwrap_or(self.linkage),
        }
        Ok(())
    }
}

impl Translator {
    /// Empty contents for a variable's initialiser to fill; `None` for a declaration.
    pub fn start_contents(&self, variable: &Variable, ty: Ty) -> Result<Option<Contents>> {
        match variable.linkage {
            Linkage::Declaration => Ok(None),
            _ if self.code.types[ty].is_sized => {
                Ok(Some(Contents { earlier: self.contents_bytes, ..Contents::default() }))
            }
            _ => bail!("`{}` has no size", self.code.types.show(ty)),
        }
    }

    pub fn define_global(
        &mut self,
        id: GlobalId,
        variable: &Variable,
        ty: Ty,
        align: Option<u32>,
        contents: Option<Contents>,
    ) -> Result<()> {
        let (mut init, mut relocs) = (Init::Undefined, Vec::new());
        if let Some(contents) = contents {
            self.contents_bytes += contents.bytes.len() as u64;
            let is_zero = contents.bytes.is_empty();
            init = match variable.space {
                Space::Shared if is_zero && contents.relocs.is_empty() => Init::Undefined,
                Space::Shared => bail!("a variable in shared memory cannot have initial contents"),
                Space::Private if contents.is_undefined => Init::Undefined,
                _ if is_zero => Init::Zero,
                _ => Init::Bytes(self.module.add_data(&contents.bytes)),
            };
            relocs = contents.relocs;
        }
        let global = &mut self.module[id];
        global.linkage = variable.linkage;
        global.space = if variable.space == Space::Generic { Space::Global } else { variable.space };
        (global.size, global.align) = (self.code.types[ty].size, align.unwrap_or(self.code.types[ty].align));
        global.read_only = variable.read_only || variable.space == Space::Constant;
        (global.externally_initialized, global.extern_weak) = (variable.externally_initialized, variable.extern_weak);
        (global.init, global.relocs) = (init, relocs);
        if variable.space == Space::Generic && variable.read_only && !global.relocs.is_empty() {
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

    /// Prepares for the code of a constant of type `ty` that is more than bytes.
    pub fn start_computed_contents(&mut self, ty: Ty) -> Result<()> {
        self.code.types.check_value_type(ty)?;
        self.code.block = self.code.body.add_block();
        Ok(())
    }

    /// Writes the code that would store that constant, and reads the bytes and addresses off its stores.
    pub fn write_computed_contents(&mut self, val: Val, start: u64, contents: &mut Contents) -> Result<()> {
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
