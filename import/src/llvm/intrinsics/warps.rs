//! The warp intrinsics of older LLVM and of NVVM itself, in terms of today's.

use super::{Call, Context, Expansion};
use crate::llvm::types::Ty;

/// In the order of the mode argument of `llvm.nvvm.shfl.sync.i32`.
const SHUFFLES: [&str; 4] = ["idx", "up", "down", "bfly"];

/// In the order of the mode argument of `llvm.nvvm.vote.sync`.
const VOTES: [&str; 4] = ["all", "any", "uni", "ballot"];

impl Context<'_> {
    pub(super) fn warp(&mut self, name: &str, call: Call) -> Expansion {
        let (family, kind) = name.split_once('.').unwrap_or((name, ""));
        match (family, kind, call.args) {
            ("shfl", "sync", &[members, mode, val, selector, bounds]) => {
                let Some(kind) = SHUFFLES.get(self.immediate(mode)? as usize) else { return Ok(None) };
                self.shuffle(kind, Call { args: &[members, val, selector, bounds], ..call })
            }
            // Those without a mask are for the active lanes, which the mask 0 stands for.
            ("shfl", _, &[val, selector, bounds]) => {
                let active = self.code.zero(Ty::I32);
                self.shuffle(kind, Call { args: &[active, val, selector, bounds], ..call })
            }
            ("vote", _, &[vote]) => {
                let active = self.code.zero(Ty::I32);
                self.nvvm_row(&format!("vote.{kind}.sync"), Call { args: &[active, vote], ..call })
            }
            ("vote", "sync", &[members, mode, vote]) => {
                let Some(&kind) = VOTES.get(self.immediate(mode)? as usize) else { return Ok(None) };
                let result = if kind == "ballot" { Ty::I32 } else { Ty::I1 };
                let call = Call { args: &[members, vote], result, ..call };
                let Some(answer) = self.nvvm_row(&format!("vote.{kind}.sync"), call)? else { return Ok(None) };
                let (mask, verdict) = (self.code.undef(Ty::I32), self.code.undef(Ty::I1));
                if kind == "ballot" { self.code.pair(answer, verdict) } else { self.code.pair(mask, answer) }.map(Some)
            }
            _ => Ok(None),
        }
    }

    fn shuffle(&mut self, kind: &str, call: Call) -> Expansion {
        let ty = call.args[1].ty;
        let (suffix, predicate) = (if ty == Ty::F32 { "f32" } else { "i32" }, if call.result == ty { "" } else { "p" });
        self.nvvm_row(&format!("shfl.sync.{kind}.{suffix}{predicate}"), call)
    }
}
