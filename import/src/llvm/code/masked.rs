//! Loads and stores of only some lanes of a vector.

use super::{Access, Code, Val};
use crate::llvm::error::{Result, bail};
use crate::llvm::types::Ty;

impl Code {
    /// Reads the lanes that `mask` has, and takes the others from `rest`. `from` is one pointer, or one for each lane.
    pub fn masked_load(&mut self, from: Val, align: u32, mask: Val, rest: Val) -> Result<Val> {
        self.assemble(rest.ty, |code, lane, ty| {
            let (from, otherwise) = (code.lane_access(rest.ty, from, align, lane)?, code.lane(rest, lane)?);
            code.only_if(code.lane(mask, lane)?, otherwise, |code| code.load(ty, from))
        })
    }

    /// Writes the lanes that `mask` has. `to` is one pointer, or one for each lane.
    pub fn masked_store(&mut self, val: Val, to: Val, align: u32, mask: Val) -> Result<Val> {
        for lane in 0..self.types.lanes(val.ty).1 {
            let (to, part) = (self.lane_access(val.ty, to, align, lane)?, self.lane(val, lane)?);
            self.only_if(self.lane(mask, lane)?, Val::VOID, |code| code.store(part, to).map(|()| Val::VOID))?;
        }
        Ok(Val::VOID)
    }

    fn lane_access(&self, vector: Ty, pointers: Val, align: u32, lane: u32) -> Result<Access> {
        if self.types.is_bit_packed(vector) {
            bail!("a lane of `{}` has no address of its own", self.types.show(vector));
        }
        let access = Access::plain(self.pointer(self.lane(pointers, lane)?)?, align);
        Ok(if pointers.ty.is_ptr() { access.advanced(self.types.member(vector, lane.into())?.offset) } else { access })
    }

    /// The result of `action`, which runs only if the condition holds; else `otherwise`.
    fn only_if(
        &mut self,
        condition: Val,
        otherwise: Val,
        action: impl FnOnce(&mut Self) -> Result<Val>,
    ) -> Result<Val> {
        self.expect_type(condition.ty, Ty::I1)?;
        match self.as_const(condition) {
            Some(0) => return Ok(otherwise),
            Some(_) => return action(self),
            None => {}
        }
        let (then, join, skipped) = (self.body.add_block(), self.body.add_block(), self.copy_leaves(otherwise));
        self.b().branch_with(condition.first, (then, &[]), (join, &skipped));
        self.block = then;
        let result = action(self).map(|result| self.copy_leaves(result))?;
        self.b().jump(join, &result);
        self.block = join;
        Ok(self.fill(otherwise.ty, |body, leaf| body.add_param(join, leaf)))
    }
}
