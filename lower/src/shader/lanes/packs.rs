//! Finds the instructions that can be the lanes of one.

use smallvec::SmallVec;
use warpline_ir::analysis::{Cfg, users};
use warpline_ir::scratch::{Bump, Groups, Table};
use warpline_ir::{Body, Flags, Op, Shape, Traits, Type, Value};

/// The work that the search may do for each value of a body, which keeps it linear.
const STEPS_PER_VALUE: usize = 32;
/// What an operation costs. Taking a lane out of a vector costs 1.
const OPERATION: i32 = 2;

pub type Lanes = SmallVec<[Value; 4]>;

pub struct Pack {
    /// For a dot product, all its products and sums.
    pub lanes: Lanes,
    /// The lane that comes last.
    pub last: Value,
    /// The lanes of each operand; for block parameters, of the argument on each edge.
    pub operands: SmallVec<[Lanes; 2]>,
    pub is_dot_product: bool,
}

pub struct Packer<'a> {
    body: &'a Body,
    cfg: &'a Cfg<'a>,
    users: Groups<'a, Value, Value>,
    kept_apart: Table<'a, Value, bool>,
    positions: Table<'a, Value, u32>,
    pack_of: Table<'a, Value, Option<u32>>,
    packs: Vec<Pack>,
    steps_left: usize,
}

fn is_lane(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F16)
}

/// Whether it yields a float, and WGSL has it on vectors too.
pub fn is_arithmetic(body: &Body, value: Value) -> bool {
    let inst = &body[value];
    is_lane(inst.ty)
        && match inst.op.shape() {
            Shape::FloatUnary | Shape::FloatBinary | Shape::FloatTernary | Shape::Approximate | Shape::Select => true,
            Shape::Convert => inst.op != Op::Bitcast || inst.ty == Type::F32,
            _ => inst.op == Op::ShaderFunction,
        }
}

/// What each edge passes for a block parameter.
pub fn arguments(body: &Body, cfg: &Cfg, value: Value) -> Lanes {
    let Some(block) = body.block_of(value).filter(|_| body[value].op == Op::Param) else { return Lanes::new() };
    cfg.incoming(block).iter().map(|&edge| body.edge_args(edge)[body[value].number() as usize]).collect()
}

impl<'a> Packer<'a> {
    pub fn new(body: &'a Body, cfg: &'a Cfg<'a>, kept_apart: Table<'a, Value, bool>, scratch: &'a Bump) -> Self {
        let mut positions = Table::new(body.num_values(), 0, scratch);
        (1..)
            .zip(cfg.order().iter().flat_map(|&block| body.insts(block)))
            .for_each(|(at, value)| positions[value] = at);
        let (pack_of, steps_left) = (Table::new(body.num_values(), None, scratch), STEPS_PER_VALUE * body.num_values());
        Self { body, cfg, users: users(body, scratch), kept_apart, positions, pack_of, packs: Vec::new(), steps_left }
    }

    pub fn finish(self) -> Vec<Pack> {
        self.packs
    }

    /// Starts from lanes that `user` needs as a vector.
    pub fn try_vector(&mut self, user: Value, lanes: &[Value]) {
        if let Some(pack) = self.pack(lanes) {
            self.grow(pack, OPERATION, user);
        }
    }

    pub fn try_lanes(&mut self, lanes: &[Value]) {
        if let Some(pack) = self.pack(lanes).filter(|_| is_arithmetic(self.body, lanes[0])) {
            self.grow(pack, 0, Value::NONE);
        }
    }

    /// Starts from a sum of products that may be regrouped.
    pub fn try_dot_product(&mut self, sum: Value) {
        let body = self.body;
        let is_part = |value: Value, op| {
            let is_inner = self.users.get(value).len() == 1 && body.block_of(value) == body.block_of(sum);
            body[value].op == op
                && body[value].flags.contains(Flags::REASSOC)
                && self.is_free(value)
                && (value == sum || is_inner)
        };
        let (mut parts, mut products, mut rest) = (Lanes::new(), Lanes::new(), sum);
        while is_part(rest, Op::FAdd) && products.len() < 3 {
            let [left, right, _] = body[rest].args;
            let (product, others) = if is_part(right, Op::FMul) { (right, left) } else { (left, right) };
            parts.push(rest);
            products.insert(0, product);
            rest = others;
        }
        products.insert(0, rest);
        if !parts.is_empty() && is_lane(body.ty(sum)) && products.iter().all(|&product| is_part(product, Op::FMul)) {
            parts.extend_from_slice(&products);
            let pack = Pack { lanes: parts, last: sum, operands: self.operands(&products), is_dot_product: true };
            self.grow(pack, 0, Value::NONE);
        }
    }

    fn is_free(&self, value: Value) -> bool {
        self.pack_of[value].is_none() && !self.kept_apart[value]
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.saturating_sub(steps);
        (self.steps_left > 0).then_some(())
    }

    /// The pack of these lanes, if they are alike and can all be computed where the last one is.
    fn pack(&mut self, lanes: &[Value]) -> Option<Pack> {
        let (body, &first) = (self.body, lanes.first().filter(|_| lanes.len() > 1)?);
        let form = |value: Value| {
            let from = body.operands(value).first().map(|&operand| body.ty(operand));
            (
                body[value].op,
                (body[value].op != Op::Param).then_some(body[value].imm),
                body[value].ty,
                from,
                body.block_of(value),
            )
        };
        let is_param = body[first].op == Op::Param && is_lane(body.ty(first));
        let is_comparison = body[first].op == Op::FCmp && is_lane(body.ty(body[first].args[0]));
        let suits = |(at, &lane): (usize, &Value)| {
            self.is_free(lane) && form(lane) == form(first) && !lanes[..at].contains(&lane)
        };
        if !(is_param || is_comparison || is_arithmetic(body, first)) || !lanes.iter().enumerate().all(suits) {
            return None;
        }
        self.spend(lanes.iter().map(|&lane| 1 + self.users.get(lane).len()).sum())?;
        let last = *lanes.iter().max_by_key(|&&lane| self.positions[lane])?;
        if is_param {
            let block = body.block_of(first)?;
            self.spend(self.cfg.incoming(block).len())?;
            let arguments = Vec::from_iter(lanes.iter().map(|&lane| arguments(body, self.cfg, lane)));
            let operands =
                (0..arguments[0].len()).map(|edge| arguments.iter().map(|all| all[edge]).collect()).collect();
            return Some(Pack { lanes: lanes.into(), last, operands, is_dot_product: false });
        }
        let is_later = |&user: &Value| {
            let moved = self.pack_of[user].map_or(user, |pack| self.packs[pack as usize].last);
            body.block_of(user) != body.block_of(last) || self.positions[moved] > self.positions[last]
        };
        let can_wait = lanes.iter().all(|&lane| self.users.get(lane).iter().all(is_later));
        can_wait.then(|| Pack { lanes: lanes.into(), last, operands: self.operands(lanes), is_dot_product: false })
    }

    /// Operands that commute go to the side where the first lane has their like.
    fn operands(&self, lanes: &[Value]) -> SmallVec<[Lanes; 2]> {
        let body = self.body;
        let likeness = |a: Value, b: Value| {
            let (is_same_kind, is_same_pack) =
                (body[a].op == body[b].op, self.pack_of[a].is_some() && self.pack_of[a] == self.pack_of[b]);
            let signs = [true, a == b, is_same_pack, body.loc(a) == body.loc(b), body[a].args[0] == body[b].args[0]];
            signs.iter().filter(|&&sign| sign && is_same_kind).count()
        };
        let model = body.operands(lanes[0]);
        let mut operands = SmallVec::<[Lanes; 2]>::from_iter(model.iter().map(|_| Lanes::new()));
        for &lane in lanes {
            let mut own = body[lane].args;
            let fit = |a, b| likeness(model[0], a) + likeness(model[1], b);
            if body[lane].op.has(Traits::COMMUTES) && fit(own[1], own[0]) > fit(own[0], own[1]) {
                own.swap(0, 1);
            }
            operands.iter_mut().zip(own).for_each(|(lanes, operand)| lanes.push(operand));
        }
        operands
    }

    fn add(&mut self, pack: Pack) {
        pack.lanes.iter().for_each(|&lane| self.pack_of[lane] = Some(self.packs.len() as u32));
        self.packs.push(pack);
    }

    /// Adds a pack and those that its operands lead to, if together they save more than they cost.
    fn grow(&mut self, seed: Pack, mut saved: i32, seed_user: Value) {
        let start = self.packs.len();
        let mut next = start;
        self.add(seed);
        while let Some(operands) = self.packs.get(next).map(|pack| pack.operands.clone()) {
            next += 1;
            for lanes in operands.iter() {
                match self.pack(lanes) {
                    Some(pack) => self.add(pack),
                    None => saved -= self.cost_of_joining(lanes),
                }
            }
        }
        let is_scalar =
            |&user: &Value| self.pack_of[user].is_none() && user != seed_user && !self.body[user].op.is_terminator();
        for pack in &self.packs[start..] {
            let extracted =
                pack.lanes.iter().filter(|&&lane| !pack.is_dot_product && self.users.get(lane).iter().any(is_scalar));
            saved += OPERATION * (pack.lanes.len() as i32 - 1) - extracted.count() as i32;
        }
        if saved <= 0 {
            self.packs.drain(start..).flat_map(|pack| pack.lanes).for_each(|lane| self.pack_of[lane] = None);
        }
    }

    /// A constant, a repeated scalar and a swizzle are next to free.
    fn cost_of_joining(&self, lanes: &[Value]) -> i32 {
        let body = self.body;
        let source = |value: Value| match self.pack_of[value].map(|pack| &self.packs[pack as usize]) {
            Some(pack) => pack.last,
            None if body[value].op == Op::Extract => body[value].args[0],
            None if body.is_floating(value) => Value::NONE,
            None => value,
        };
        let parts = lanes.chunk_by(|&a, &b| source(a) == source(b)).count() as i32;
        if parts == 1 { 0 } else { parts + 1 }
    }
}
