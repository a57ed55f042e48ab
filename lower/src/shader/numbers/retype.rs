//! Replaces every value of some types with one or two of another, in block parameters and on edges too.

use super::Unsupported;
use crate::shader::limits::Growth;
use smallvec::SmallVec;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Builder, Inst, Op, Type, Value};

/// What stands for one value, low part first. An unused second part is [`Value::NONE`].
pub type Parts = [Value; 2];

/// An operand of the instruction being rewritten.
#[derive(Clone, Copy)]
pub struct Operand {
    /// The type that it had.
    pub ty: Type,
    pub parts: Parts,
}

impl Operand {
    /// The value that stands for it, where one is enough.
    pub fn value(self) -> Value {
        self.parts[0]
    }
}

/// How the values of some types are held.
pub trait Representation {
    /// The type of each part.
    const PART: Type;
    /// How many parts each value has.
    const PARTS: usize;

    /// Whether values of this type are replaced.
    fn replaces(&self, ty: Type) -> bool;

    /// Whether an instruction is rewritten although none of its types is replaced.
    fn also_rewrites(&self, _body: &Body, _inst: &Inst) -> bool {
        false
    }

    /// The bits of a constant's parts.
    fn constant(&self, ty: Type, bits: u64) -> [u64; 2];

    /// Computes what stands for an instruction's result; for a `switch`, for its operand. `None` if it cannot.
    fn rewrite(&self, b: &mut Builder, inst: Inst, operands: &[Operand]) -> Option<Parts>;
}

/// Says whether there was anything to do.
pub fn run<R: Representation>(body: &mut Body, representation: &R, scratch: &Bump) -> Result<bool, Unsupported> {
    let is_affected =
        |value| representation.replaces(body.ty(value)) || representation.also_rewrites(body, &body[value]);
    if !body.values().any(is_affected) {
        return Ok(false);
    }
    let cfg = Cfg::new(body, scratch);
    remove_unreachable_blocks(body, &cfg);
    let mut pass = Pass { representation, parts: Table::new(body.num_values(), [Value::NONE; 2], scratch) };
    let growth = Growth::of(body);
    // In this order each value is met before its uses.
    for &block in cfg.order() {
        pass.replace_params(body, block);
        let mut walk = body.walk(block);
        while let Some(value) = walk.next(body) {
            if growth.is_excessive(body) {
                return Err(Unsupported(value));
            }
            pass.rewrite(body, value)?;
        }
    }
    body.resolve_aliases();
    Ok(true)
}

struct Pass<'a, R> {
    representation: &'a R,
    parts: Table<'a, Value, Parts>,
}

impl<R: Representation> Pass<'_, R> {
    /// New parameters come after all that stay. `rewrite_edges` orders the arguments likewise.
    fn replace_params(&mut self, body: &mut Body, block: Block) {
        if !body.params(block).iter().any(|&param| self.representation.replaces(body.ty(param))) {
            return;
        }
        let old = SmallVec::<[Value; 8]>::from_slice(body.params(block));
        let stays: SmallVec<[bool; 8]> =
            old.iter().map(|&param| !self.representation.replaces(body.ty(param))).collect();
        body.retain_params(block, |position| stays[position]);
        for (&param, _) in old.iter().zip(stays).filter(|(_, stays)| !stays) {
            for part in 0..R::PARTS {
                self.parts[param][part] = body.add_param(block, R::PART);
            }
        }
    }

    fn rewrite_edges(&mut self, body: &mut Body, terminator: Value) {
        for edge in body.edges_of(terminator) {
            let is_replaced = |&arg: &Value| self.representation.replaces(body.ty(arg));
            if body.edge_args(edge).iter().any(is_replaced) {
                let (replaced, mut args): (SmallVec<[Value; 8]>, SmallVec<[Value; 8]>) =
                    body.edge_args(edge).iter().copied().partition(is_replaced);
                for arg in replaced {
                    args.extend_from_slice(&self.operand(body, arg).parts[..R::PARTS]);
                }
                body.redirect(edge, body[edge].to, &args);
            }
        }
    }

    fn operand(&self, body: &mut Body, value: Value) -> Operand {
        let value = body.resolve(value);
        let ty = body.ty(value);
        if !self.representation.replaces(ty) {
            return Operand { ty, parts: [value, Value::NONE] };
        }
        let mut parts = self.parts[value];
        if body.is_floating(value) {
            let bits = self.representation.constant(ty, body.as_const(value).unwrap_or(0));
            (0..R::PARTS).for_each(|part| parts[part] = body.constant(R::PART, bits[part]));
        }
        Operand { ty, parts }
    }

    fn rewrite(&mut self, body: &mut Body, value: Value) -> Result<(), Unsupported> {
        self.rewrite_edges(body, value);
        let (inst, representation) = (body[value], self.representation);
        let is_replaced = representation.replaces(inst.ty);
        let has_replaced_operand =
            body.operands(value).iter().any(|&operand| representation.replaces(body.ty(operand)));
        if !is_replaced && !has_replaced_operand && !representation.also_rewrites(body, &inst) {
            return Ok(());
        }
        let operands: SmallVec<[Operand; 4]> =
            (0..body.operands(value).len()).map(|i| self.operand(body, body.operands(value)[i])).collect();
        let parts =
            representation.rewrite(&mut Builder::before(body, value), inst, &operands).ok_or(Unsupported(value))?;
        if inst.op == Op::Switch {
            body.set_operands(value, &parts[..1]);
        } else if is_replaced {
            self.parts[value] = parts;
            body.remove(value);
        } else {
            body.replace(value, parts[0]);
        }
        Ok(())
    }
}

/// The same operation with another result type and other operands.
pub fn repeat(b: &mut Builder, inst: Inst, ty: Type, operands: impl IntoIterator<Item = Value>) -> Value {
    let value = b.op(inst.op, ty, &operands.into_iter().collect::<SmallVec<[Value; 4]>>(), inst.imm);
    b.flag(value, inst.flags)
}
