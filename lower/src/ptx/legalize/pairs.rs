//! Makes one packed instruction, such as `add.rn.f16x2`, of two on 16-bit floats. `ptxas` does not.
//!
//! The lanes of a vector operation stay neighbours through the optimiser, so only neighbours are paired. A pair lives
//! in an `i32`, and each of its lanes becomes a half of that word. So the next pair finds its operands packed, and so
//! do the stores and the edges that take both. Two conversions from `f32` become one wherever their results are packed.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{Block, Body, Builder, Flags, Imm, Inst, Intrinsic, Module, Op, Traits, Type, Value, intrinsic};
use warpline_passes::opt;

/// The lane for a word's low half, and that for its high half.
type Pair = [Value; 2];

fn is_half_arithmetic(inst: &Inst) -> bool {
    matches!(inst.ty, Type::F16 | Type::BF16)
        && (inst.op.takes_float_flags() || matches!(inst.op, Op::Intrinsic | Op::FConvert))
}

pub fn has_half_arithmetic(body: &Body) -> bool {
    body.values().any(|value| is_half_arithmetic(&body[value]))
}

pub fn pair_halves(module: &Module, body: &mut Body, sm: u32, scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    remove_unreachable_blocks(body, &cfg);
    let mut packer = Packer { body, sm, params: FxHashMap::default(), unfilled: Vec::new() };
    let paired: usize = cfg.order().iter().map(|&block| packer.pair_in(block)).sum();
    if paired == 0 {
        return;
    }
    // Filling one parameter can add another.
    let mut next = 0;
    while let Some(&(block, params)) = packer.unfilled.get(next) {
        for &edge in cfg.incoming(block) {
            let args = params.map(|param| packer.body.edge_args(edge)[packer.body[param].number() as usize]);
            let word = packer.pack(args, packer.body.terminator(packer.body.source(edge)));
            packer.body.push_edge_arg(edge, word);
        }
        next += 1;
    }
    opt::tidy(module, body, scratch);
}

/// How two lanes can be had in one word without an instruction that packs them.
enum Packed {
    /// They are the halves of this one.
    Word(Value),
    /// They are read from neighbouring bytes, by one load after the other.
    Loads,
    /// They are parameters of this block, which can take a word instead.
    Params(Block),
    /// They are rounded from `f32`, as this row does for both.
    Conversions(Intrinsic),
}

struct Packer<'b> {
    body: &'b mut Body,
    sm: u32,
    /// The word that a block takes for two of its parameters.
    params: FxHashMap<Pair, Value>,
    /// Those pairs, in the order of their words. The edges do not pass these yet.
    unfilled: Vec<(Block, Pair)>,
}

impl Packer<'_> {
    /// Returns how many pairs it made.
    fn pair_in(&mut self, block: Block) -> usize {
        let (mut rest, mut paired) = (self.body.first(block), 0);
        while let Some((low, high)) = rest.and_then(|low| Some((low, self.body.next(low)?))) {
            rest = self.body.next(high);
            if self.pair_arithmetic([low, high]) || self.pair_stores([low, high]) {
                paired += 1;
            } else {
                paired += usize::from(self.pair_conversions(low));
                rest = Some(high);
            }
        }
        paired
    }

    fn pair_arithmetic(&mut self, lanes: Pair) -> bool {
        let [low, high] = lanes.map(|lane| self.body[lane]);
        if !is_half_arithmetic(&low) || (low.op, low.ty, low.imm) != (high.op, high.ty, high.imm) {
            return false;
        }
        let Some(id) = packed_form(&low.with_flags(low.flags & high.flags), self.sm) else { return false };
        lanes.iter().for_each(|&lane| self.body.resolve_uses(lane));
        let both = self.body.operands(lanes[0]).iter().zip(self.body.operands(lanes[1]));
        let mut operands = SmallVec::<[Pair; 3]>::from_iter(both.map(|(&low, &high)| [low, high]));
        if operands.iter().any(|&[first, second]| second == lanes[0] || self.body.ty(first) != low.ty) {
            return false;
        }
        // The optimiser sorts the operands of each lane by itself.
        if low.op.has(Traits::COMMUTES) {
            let [[a, b], [c, d]] = [operands[0], operands[1]];
            if self.cost(&[[a, d], [c, b]]) < self.cost(&operands[..2]) {
                operands[..2].copy_from_slice(&[[a, d], [c, b]]);
            }
        }
        if self.cost(&operands) > 1 {
            return false;
        }
        let words = SmallVec::<[Value; 3]>::from_iter(operands.iter().map(|&pair| self.pack(pair, lanes[0])));
        let word = Builder::before(self.body, lanes[0]).intrinsic(id, &words);
        self.replace_by_halves(lanes, word);
        true
    }

    fn pair_stores(&mut self, stores: Pair) -> bool {
        if !self.are_neighbours(stores, Op::Store) {
            return false;
        }
        let lanes = stores.map(|store| self.body.resolve(self.body[store].args[1]));
        // The second lane is there by now, since nothing stands between the stores.
        let Some(Packed::Word(_) | Packed::Conversions(_)) = self.find(lanes) else { return false };
        self.body[stores[0]].args[1] = self.pack(lanes, stores[0]);
        self.body.remove(stores[1]);
        true
    }

    /// Replaces an `or` that joins the results of two conversions.
    fn pair_conversions(&mut self, or: Value) -> bool {
        let (body, [x, y, _]) = (&*self.body, self.body[or].args);
        if (body[or].op, body[or].ty) != (Op::Or, Type::I32) {
            return false;
        }
        let lane = |wide| {
            let bits = &body[operand_of(body, wide, Op::ZExt, Type::I16)?];
            (bits.op == Op::Bitcast).then(|| body.resolve(bits.args[0]))
        };
        let lanes = [[x, y], [y, x]]
            .into_iter()
            .find_map(|[low, high]| Some([lane(low)?, lane(shifted(body, high, Op::Shl)?)?]));
        let Some(lanes) = lanes.filter(|&lanes| matches!(self.find(lanes), Some(Packed::Conversions(_)))) else {
            return false;
        };
        let word = self.pack(lanes, or);
        self.body.replace(or, word);
        true
    }

    /// Whether two accesses follow each other, and one to a word can take their place.
    fn are_neighbours(&self, accesses: Pair, op: Op) -> bool {
        let [low, high] = accesses.map(|access| self.body[access]);
        (low.op, high.op, low.flags) == (op, op, high.flags)
            && !low.flags.contains(Flags::VOLATILE)
            && self.body.next(accesses[0]) == Some(accesses[1])
            && low.args[0] == high.args[0]
            && low.mem().align() >= 4
            && low.mem().offset.checked_add(2) == Some(high.mem().offset)
    }

    /// How many instructions it takes to pack these. The hardware repeats a lane for nothing, and passes a
    /// vector's neighbouring lanes in one register.
    fn cost(&self, pairs: &[Pair]) -> usize {
        let body = &*self.body;
        let position = |lane: Value| (body[lane].op == Op::Param).then(|| body[lane].number());
        let is_free = |[low, high]: Pair| {
            low == high
                || body.as_const(low).and(body.as_const(high)).is_some()
                || position(low).is_some_and(|low| position(high) == Some(low + 1))
                || self.find([low, high]).is_some()
        };
        pairs.iter().filter(|&&pair| !is_free(pair)).count()
    }

    fn find(&self, lanes: Pair) -> Option<Packed> {
        let body = &*self.body;
        let [low, high] =
            lanes.map(|lane| operand_of(body, operand_of(body, lane, Op::Bitcast, Type::I16)?, Op::Trunc, Type::I32));
        if let Some(word) = low.filter(|&word| high.and_then(|high| shifted(body, high, Op::LShr)) == Some(word)) {
            return Some(Packed::Word(word));
        }
        let ty = body.ty(lanes[0]);
        if lanes.iter().all(|&lane| body.ty(lane) == ty && operand_of(body, lane, Op::FConvert, Type::F32).is_some()) {
            return available(&format!("cvt.rn.{ty}x2.f32"), self.sm).map(Packed::Conversions);
        }
        let blocks = lanes.map(|lane| body.block_of(lane).filter(|_| body[lane].op == Op::Param));
        match blocks[0].filter(|&block| blocks[1] == Some(block) && block != body.entry() && lanes[0] != lanes[1]) {
            Some(block) => Some(Packed::Params(block)),
            None => self.are_neighbours(lanes, Op::Load).then_some(Packed::Loads),
        }
    }

    /// The word that has these lanes, for the instruction `user`.
    fn pack(&mut self, lanes: Pair, user: Value) -> Value {
        let lanes = lanes.map(|lane| self.body.resolve(lane));
        match self.find(lanes) {
            Some(Packed::Word(word)) => word,
            Some(Packed::Conversions(id)) => {
                let [low, high] = lanes.map(|lane| self.body[lane].args[0]);
                Builder::before(self.body, user).intrinsic(id, &[high, low])
            }
            Some(Packed::Loads) => {
                let load = Inst { ty: Type::I32, ..self.body[lanes[0]] };
                let word = Builder::before(self.body, lanes[0]).inst(load);
                self.replace_by_halves(lanes, word);
                word
            }
            Some(Packed::Params(block)) => *self.params.entry(lanes).or_insert_with(|| {
                self.unfilled.push((block, lanes));
                self.body.add_param(block, Type::I32)
            }),
            None => {
                let mut b = Builder::before(self.body, user);
                let [low, high] = lanes.map(|lane| {
                    let bits = b.reinterpret(Type::I16, lane);
                    b.resize_unsigned(Type::I32, bits)
                });
                let raised = b.shl(high, 16);
                b.or(low, raised)
            }
        }
    }

    fn replace_by_halves(&mut self, lanes: Pair, word: Value) {
        let mut b = Builder::before(self.body, lanes[0]);
        let (ty, lowered) = (b.ty(lanes[0]), b.lshr(word, 16));
        let halves = [word, lowered].map(|bits| {
            let half = b.resize_unsigned(Type::I16, bits);
            b.reinterpret(ty, half)
        });
        lanes.into_iter().zip(halves).for_each(|(lane, half)| self.body.replace(lane, half));
    }
}

/// The row that does to both halves of a word what `inst` does to one number, if the architecture has it.
fn packed_form(inst: &Inst, sm: u32) -> Option<Intrinsic> {
    let name = match inst.imm {
        Imm::Intrinsic(id) => format!("{}x2", id.name()),
        _ => format!("{}.{}x2", intrinsic::stem_of(inst)?, inst.ty),
    };
    available(&name, sm)
}

fn available(name: &str, sm: u32) -> Option<Intrinsic> {
    Intrinsic::named(name).filter(|&id| intrinsic::row(id).requires.is_met_by(sm))
}

/// The first operand of `value`, if that has this opcode and the operand this type.
fn operand_of(body: &Body, value: Value, op: Op, ty: Type) -> Option<Value> {
    let inst = &body[body.resolve(value)];
    (inst.op == op).then(|| body.resolve(inst.args[0])).filter(|&operand| body.ty(operand) == ty)
}

/// The word that `value` shifts by one lane.
fn shifted(body: &Body, value: Value, op: Op) -> Option<Value> {
    operand_of(body, value, op, Type::I32).filter(|_| body.as_const(body[body.resolve(value)].args[1]) == Some(16))
}
