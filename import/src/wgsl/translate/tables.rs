//! Constants, and the initial contents of globals.

use super::{Address, Program, Translator, Val};
use crate::wgsl::constants::Constant;
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::types::Ty;
use warpline_ir::{Global, GlobalId, Init, Linkage, Space, Type};

impl Program<'_> {
    /// Adds a variable or a table of this type. It has whole words, so that it can be zeroed by them.
    pub fn add_global(&mut self, name: &str, space: Space, ty: Ty, init: Init, at: Position) -> GlobalId {
        let layout = self.shader.types.facts(ty).layout;
        // A device counts shared memory in units of 16 bytes, and so can take neighbouring members as one vector.
        let least = if space == Space::Shared && self.options.stays_wgsl { 16 } else { 4 };
        let (size, align) = (layout.size.next_multiple_of(4).into(), layout.align.max(least));
        let mut global = Global::new(self.private_name(name), Linkage::Internal, space, size, align);
        (global.init, global.read_only) = (init, space == Space::Global);
        (global.file, global.line) = self.file_and_line(at);
        self.module.add_global(global)
    }

    pub fn contents(&mut self, constant: Constant, ty: Ty, at: Position) -> Outcome<Init> {
        if constant == Constant::ZERO {
            return Ok(Init::Zero);
        }
        let (shader, size) = (self.shader, self.shader.types.facts(ty).layout.size);
        let Some(room) = self.contents_room.checked_sub(size.into()) else {
            fail!(at, "the shader's constants take more than {} MiB", Global::MAX_CONTENTS >> 20; "pass large data in a buffer");
        };
        self.contents_room = room;
        let (mut bytes, mut position) = (vec![0; size as usize], 0);
        shader.types.each_leaf(ty, 0, &mut |scalar, offset| {
            let (bits, size) = (scalar.encode(shader.constants.get(constant, position)), scalar.bytes() as usize);
            bytes[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
            position += 1;
        });
        Ok(Init::Bytes(self.module.add_data(&bytes)))
    }
}

impl Translator<'_, '_> {
    pub fn constant(&mut self, constant: Constant, ty: Ty, at: Position) -> Outcome<Val> {
        match (self.shader.types.facts(ty).is_scalarised, constant) {
            (true, _) => Ok(self.constant_scalars(constant, ty)),
            (false, Constant::ZERO) => Ok(Val::Zero),
            (false, _) => self.table(constant, ty, at).map(Val::Memory),
        }
    }

    pub fn constant_scalars(&mut self, constant: Constant, ty: Ty) -> Val {
        let (shader, start) = (self.shader, self.program.scalars.len());
        shader.types.each_leaf(ty, 0, &mut |scalar, _| {
            let bits = scalar.encode(shader.constants.get(constant, self.program.scalars.len() - start));
            self.program.scalars.push(self.b.constant(scalar.ir(), bits));
        });
        Val::Scalars(start as u32, (self.program.scalars.len() - start) as u32)
    }

    pub fn table(&mut self, constant: Constant, ty: Ty, at: Position) -> Outcome<Address> {
        let program = &mut *self.program;
        let table = match program.tables.get(&(constant, ty)) {
            Some(&table) => table,
            None => {
                let (init, name) = (program.contents(constant, ty, at)?, self.shader.table_names.get(&constant));
                let table = program.add_global(name.unwrap_or(&"table.0"), Space::Global, ty, init, at);
                program.tables.insert((constant, ty), table);
                table
            }
        };
        Ok(Address::new(self.b.global_addr(Type::PTR, table)))
    }
}
