//! Recovers pointers from PTX's integer addresses.
//!
//! The reader converts an address to a pointer only where it is used. This follows each one back through sums, selects
//! and loops to the pointer that it came from, and computes it again as that base and an offset. Where it cannot tell
//! which operand is the address, the integer itself becomes the base, which is slower on shaders but as right.

use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::base_and_offset;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Body, Builder, Function, Imm, Inst, Loc, Module, Op, Space, Type, Value};

/// How often the kinds are carried round loops. One that is missed costs only speed.
const ROUNDS: usize = 3;
const SHARED: Type = Type::ptr(Space::Shared);

/// What a register's number means.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    Generic,
    /// An offset in shared memory.
    Shared,
    /// A local or constant address: a generic one, of which code may keep only the low half.
    Short,
}

/// What an integer is, as far as its computation shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Number,
    /// 64 bits from outside, such as a parameter.
    Unknown,
    Address,
    /// Made of several addresses, as their difference is. Added to one address, it may lead into another's object.
    Mixed,
}

/// How an address follows from others.
#[derive(Clone, Copy)]
enum Derivation {
    Pointer(Value),
    /// The same address at another width.
    Resized(Value),
    /// `add` or `sub` of an address and a number.
    Moved(Value, Value),
    /// An address with some low bits set, flipped or cleared by this constant.
    Masked(Value, i64),
    /// A select or a block parameter.
    Merged,
    Opaque,
}

/// A base and an offset from it.
type Parts = [Value; 2];

/// `short_addresses` are the conversions of local and constant addresses. Fails with the place of one that has 32 bits and
/// no known base, since the rest of it is lost.
/// Otherwise gives the positions of the parameters that are used as addresses.
pub fn recover(module: &Module, body: &mut Body, short_addresses: &[Value], scratch: &Bump) -> Result<Vec<usize>, Loc> {
    let cfg = &Cfg::new(body, scratch);
    let conversions = |body: &Body, op, ty| {
        List::from_iter_in(body.placed().filter(|&value| (body[value].op, body[value].ty) == (op, ty)), scratch)
    };

    let mut sites = List::from_iter_in(short_addresses.iter().copied().filter(|&site| body.is_placed(site)), scratch);
    if !sites.is_empty() {
        convert_sums_with_windows(body, &mut sites, scratch);
        Tracer::new(module, body, cfg, Addressing::Short, &[], scratch).recover_short(&sites)?;
    }
    let sites = conversions(body, Op::OffsetToPtr, SHARED);
    if !sites.is_empty() {
        Tracer::new(module, body, cfg, Addressing::Shared, &[], scratch).recover_shared(&sites);
    }
    let sites = conversions(body, Op::IntToPtr, Type::PTR);
    Ok(Tracer::new(module, body, cfg, Addressing::Generic, &sites, scratch).recover_generic(&sites))
}

/// Code may convert the constant address 0, where the window of a space starts, and add a short address to that. Such a
/// sum takes the place of the conversion among the sites.
fn convert_sums_with_windows(body: &mut Body, sites: &mut List<Value>, scratch: &Bump) {
    let [mut is_window, mut is_added_to] = [(); 2].map(|()| Table::new(0, false, scratch));
    for &site in &*sites {
        let address = body[body[site].args[0]];
        is_window[site] = address.op == Op::ZExt && body.as_const(address.args[0]) == Some(0);
    }
    for sum in List::from_iter_in(body.placed().filter(|&sum| body[sum].op == Op::Add), scratch) {
        let [window, offset, _] = body[sum].args;
        if body[window].op == Op::PtrToInt && is_window[body[window].args[0]] {
            is_added_to[body[window].args[0]] = true;
            let b = &mut Builder::before(body, sum);
            let half = b.convert(Op::Trunc, Type::I32, offset);
            let address = b.convert(Op::ZExt, Type::I64, half);
            let site = b.convert(Op::IntToPtr, Type::PTR, address);
            body[sum] = Inst::new(Op::PtrToInt, Type::I64, &[site]);
            sites.push(site);
        }
    }
    sites.retain(|&site| !is_added_to[site]);
}

/// Gives a kernel's parameters at these positions the type of a pointer.
pub fn retype_params(Function { params, body, .. }: &mut Function, positions: &[usize], scratch: &Bump) {
    let (users, mut as_int) = (List::from_iter_in(body.placed(), scratch), Table::new(0, None, scratch));
    for &position in positions {
        let param = body.params(body.entry())[position];
        (params[position].ty, body[param].ty) = (Type::PTR, Type::PTR);
        as_int[param] = Some(Builder::before(body, users[0]).convert(Op::PtrToInt, Type::I64, param));
    }
    for &user in users.iter().filter(|_| !positions.is_empty()) {
        match body[user] {
            Inst { op: Op::IntToPtr, args: [param, ..], .. } if as_int[param].is_some() => body.replace(user, param),
            _ => body.map_uses(user, |_, used| as_int[used].unwrap_or(used)),
        }
    }
    body.resolve_aliases();
}

struct Tracer<'a> {
    module: &'a Module,
    body: &'a mut Body,
    cfg: &'a Cfg<'a>,
    addressing: Addressing,
    kinds: Table<'a, Value, Kind>,
    /// The addresses whose parts are wanted.
    is_wanted: Table<'a, Value, bool>,
    parts: Table<'a, Value, Option<Parts>>,
    scratch: &'a Bump,
}

impl<'a> Tracer<'a> {
    /// Finds the kind of every integer. What one of `sites` converts is known to be an address.
    fn new(
        module: &'a Module,
        body: &'a mut Body,
        cfg: &'a Cfg<'a>,
        addressing: Addressing,
        sites: &[Value],
        scratch: &'a Bump,
    ) -> Self {
        let count = body.num_values();
        let (kinds, is_wanted) = (Table::new(count, Kind::Number, scratch), Table::new(count, false, scratch));
        let mut is_converted = Table::new(count, false, scratch);
        sites.iter().for_each(|&site| is_converted[body[site].args[0]] = true);
        let mut tracer =
            Self { module, body, cfg, addressing, kinds, is_wanted, parts: Table::new(count, None, scratch), scratch };
        let integers = tracer.integers();
        for _ in 0..if cfg.has_cycle() { ROUNDS } else { 1 } {
            for &value in &integers {
                let kind = tracer.kind(value);
                tracer.kinds[value] = if kind == Kind::Unknown && is_converted[value] { Kind::Address } else { kind };
            }
        }
        tracer
    }

    /// The values that can hold an address, each after those that dominate it.
    fn integers(&self) -> List<'a, Value> {
        let body = &*self.body;
        let values = self.cfg.order().iter().flat_map(|&block| {
            body.params(block).iter().copied().chain(body.insts(block).flat_map(|inst| body.results(inst)))
        });
        let is_short = self.addressing != Addressing::Generic;
        List::from_iter_in(
            values.filter(|&it| body.ty(it) == Type::I64 || is_short && body.ty(it) == Type::I32),
            self.scratch,
        )
    }

    /// What a select or a block parameter chooses from.
    fn merged(&self, value: Value) -> impl Iterator<Item = Value> {
        let (body, inst) = (&*self.body, &self.body[value]);
        let block = body.block_of(value).filter(|_| inst.op == Op::Param);
        let passed = block.into_iter().flat_map(|block| self.cfg.incoming(block));
        let arms = if inst.op == Op::Select { &inst.args[1..] } else { &[] };
        passed.map(|&edge| body.edge_args(edge)[inst.number() as usize]).chain(arms.iter().copied())
    }

    fn is_source(&self, inst: &Inst) -> bool {
        match self.addressing {
            Addressing::Shared => inst.op == Op::PtrToOffset && self.body.ty(inst.args[0]) == SHARED,
            Addressing::Generic | Addressing::Short => inst.op == Op::PtrToInt,
        }
    }

    /// The constant of `and`, `or` or `xor`, if the result is still near the other operand.
    fn mask(&self, inst: &Inst) -> Option<i64> {
        self.body.as_int(inst.args[1]).filter(|&mask| (mask < 0) == (inst.op == Op::And))
    }

    fn kind(&self, value: Value) -> Kind {
        let inst = &self.body[value];
        let operand = |position: usize| self.kinds[inst.args[position]];
        let opaque =
            if inst.ty == Type::I64 && self.addressing != Addressing::Shared { Kind::Unknown } else { Kind::Number };
        match inst.op {
            _ if self.is_source(inst) => Kind::Address,
            Op::Add if operand(0).min(operand(1)) == Kind::Address => Kind::Mixed,
            Op::Add => operand(0).max(operand(1)),
            Op::Sub if operand(1) == Kind::Number => operand(0),
            Op::Sub => Kind::Mixed,
            Op::And | Op::Or | Op::Xor if self.mask(inst).is_some() => operand(0),
            Op::And if self.body.as_const(inst.args[1]).is_some_and(|mask| mask >> 32 == 0) => Kind::Number,
            Op::And | Op::Or | Op::Xor if operand(0).max(operand(1)) >= Kind::Address => Kind::Mixed,
            Op::Trunc | Op::ZExt | Op::SExt if operand(0) >= Kind::Address => operand(0),
            Op::Trunc | Op::ZExt | Op::SExt | Op::Mul | Op::Shl | Op::LShr | Op::AShr => Kind::Number,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::UMulHi | Op::SMulHi => Kind::Number,
            _ => self.merged(value).map(|arm| self.kinds[arm]).max().unwrap_or(opaque),
        }
    }

    fn derivation(&self, value: Value) -> Derivation {
        let inst = &self.body[value];
        let [a, b, _] = inst.args;
        match inst.op {
            _ if matches!(self.kinds[value], Kind::Number | Kind::Mixed) => Derivation::Opaque,
            _ if self.is_source(inst) => Derivation::Pointer(a),
            Op::Trunc | Op::ZExt | Op::SExt => Derivation::Resized(a),
            Op::Add | Op::Sub if self.kinds[a] > self.kinds[b] => Derivation::Moved(a, b),
            Op::Add if self.kinds[a] < self.kinds[b] => Derivation::Moved(b, a),
            Op::And | Op::Or | Op::Xor if let Some(mask) = self.mask(inst) => Derivation::Masked(a, mask),
            _ if self.merged(value).next().is_some() => Derivation::Merged,
            _ => Derivation::Opaque,
        }
    }

    /// Asks for the parts of these addresses. Gives the opaque values that they lead back to.
    fn want(&mut self, addresses: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let (mut work, mut leaves) = (List::from_iter_in(addresses, self.scratch), Vec::new());
        while let Some(value) = work.pop() {
            if std::mem::replace(&mut self.is_wanted[value], true) {
                continue;
            }
            match self.derivation(value) {
                Derivation::Pointer(_) => {}
                Derivation::Resized(from) | Derivation::Moved(from, _) | Derivation::Masked(from, _) => work.push(from),
                Derivation::Merged => work.extend(self.merged(value)),
                Derivation::Opaque => leaves.push(value),
            }
        }
        leaves
    }

    fn operands(&self, sites: &[Value]) -> Vec<Value> {
        sites.iter().map(|&site| self.body[site].args[0]).collect()
    }

    fn recover_short(mut self, sites: &[Value]) -> Result<(), Loc> {
        let leaves = Vec::from_iter(sites.iter().map(|&site| (site, self.want([self.body[site].args[0]]))));
        // Where code keeps only halves, an address from memory or from a caller is one too, however wide it is.
        let keeps_halves = self.integers().iter().any(|&it| self.is_wanted[it] && self.body.ty(it) == Type::I32);
        let is_lost = |&leaf: &Value| {
            !self.body.is_floating(leaf) && (keeps_halves || matches!(self.body[leaf].op, Op::ZExt | Op::SExt))
        };
        if let Some(&(site, _)) = leaves.iter().find(|(_, leaves)| leaves.iter().any(is_lost)) {
            return Err(self.body.loc(site));
        }
        // The low halves of addresses in different objects can be equal.
        let is_half = |value| self.kinds[value] == Kind::Address && self.body.ty(value) == Type::I32;
        let compares_halves =
            |&inst: &Value| self.body[inst].op == Op::ICmp && self.body.operands(inst).iter().all(|&it| is_half(it));
        let comparisons = Vec::from_iter(self.body.placed().filter(compares_halves));
        self.want(Vec::from_iter(comparisons.iter().flat_map(|&inst| self.body.operands(inst).to_vec())));
        self.split_wanted();
        for inst in comparisons {
            let pointers = [0, 1].map(|side| self.pointer(self.body[inst].args[side], inst));
            self.body.set_operands(inst, &pointers);
            if let Imm::IntCond(cond) = &mut self.body[inst].imm {
                *cond = cond.unsigned();
            }
        }
        self.replace_conversions(sites);
        Ok(())
    }

    fn recover_shared(mut self, sites: &[Value]) {
        let sites =
            Vec::from_iter(sites.iter().copied().filter(|&site| self.kinds[self.body[site].args[0]] == Kind::Address));
        self.want(self.operands(&sites));
        self.split_wanted();
        self.replace_conversions(&sites);
    }

    /// Returns the positions of the function's parameters that are used as addresses.
    fn recover_generic(mut self, sites: &[Value]) -> Vec<usize> {
        self.want(self.operands(sites));
        let params = self.body.params(self.body.entry()).iter().enumerate();
        let followed = params.filter(|&(_, &param)| self.is_wanted[param]).map(|(position, _)| position).collect();
        // An address that is passed on or stored may be used as one later, once calls are inlined and slots promoted.
        let mut computed = self.integers();
        computed.retain(|&value| {
            self.kinds[value] == Kind::Address
                && matches!(self.body[value].op, Op::Add | Op::Sub | Op::Select)
                && !matches!(self.derivation(value), Derivation::Opaque)
        });
        self.want(computed.iter().copied());
        self.split_wanted();
        let replacements = Vec::from_iter(computed.iter().map(|&value| {
            let pointer = self.pointer(value, value);
            Builder::before(self.body, value).convert(Op::PtrToInt, Type::I64, pointer)
        }));
        computed.iter().zip(replacements).for_each(|(&old, new)| self.body.replace(old, new));
        self.replace_conversions(sites);
        followed
    }

    fn replace_conversions(&mut self, sites: &[Value]) {
        for &site in sites {
            let pointer = self.pointer(self.body[site].args[0], site);
            self.body.replace(site, pointer);
        }
        self.body.resolve_aliases();
    }

    /// The pointer for a wanted address, computed before `user`.
    fn pointer(&mut self, address: Value, user: Value) -> Value {
        let ([base, offset], b) = (self.parts_of(address), &mut Builder::before(self.body, user));
        if b.as_const(offset) == Some(0) { base } else { b.ptr_add(base, offset, 1) }
    }

    /// The types of a base and an offset. Short addresses wrap round at 32 bits, so their offsets must too.
    fn types(&self) -> [Type; 2] {
        match self.addressing {
            Addressing::Generic => [Type::PTR, Type::I64],
            Addressing::Shared => [SHARED, Type::I32],
            Addressing::Short => [Type::PTR, Type::I32],
        }
    }

    /// Computes the parts of every wanted address.
    fn split_wanted(&mut self) {
        let mut merges = Vec::new();
        for value in self.integers() {
            if !self.is_wanted[value] {
                continue;
            }
            let derivation = self.derivation(value);
            self.parts[value] = Some(match (derivation, self.body.block_of(value)) {
                (Derivation::Merged, Some(block)) if self.body[value].op == Op::Param => {
                    merges.push((block, self.body[value].number() as usize));
                    self.types().map(|ty| self.body.add_param(block, ty))
                }
                _ => self.split(value, derivation),
            });
        }
        for (block, position) in merges {
            for &edge in self.cfg.incoming(block) {
                let parts = self.parts_of(self.body.edge_args(edge)[position]);
                parts.into_iter().for_each(|part| self.body.push_edge_arg(edge, part));
            }
        }
    }

    fn parts_of(&mut self, address: Value) -> Parts {
        self.parts[address].unwrap_or_else(|| self.split(address, Derivation::Opaque))
    }

    fn split(&mut self, value: Value, derivation: Derivation) -> Parts {
        let (inst, [pointer_type, offset_type]) = (self.body[value], self.types());
        let zero = self.body.int(offset_type, 0);
        if inst.op == Op::Undef {
            return [self.body.undef(pointer_type), zero];
        }
        let from = match derivation {
            Derivation::Resized(from) | Derivation::Moved(from, _) | Derivation::Masked(from, _) => [from; 2],
            Derivation::Merged => [inst.args[1], inst.args[2]],
            Derivation::Pointer(pointer) => return [pointer, zero],
            Derivation::Opaque => return [self.as_base(value), zero],
        };
        let [[base, offset], other] = from.map(|address| self.parts_of(address));
        let (align, b) = (self.alignment(base), &mut Builder::before(self.body, value));
        let combine = |b: &mut Builder, op, x: Value, y: Value| {
            let y = match b.as_int(y) {
                Some(number) => b.int(offset_type, number),
                None => b.resize_unsigned(offset_type, y),
            };
            if op == Op::Add && x == zero { y } else { b.binary(op, x, y) }
        };
        match derivation {
            Derivation::Moved(_, step) => [base, combine(b, inst.op, offset, step)],
            Derivation::Masked(_, mask) if if mask < 0 { !mask } else { mask } < align => {
                [base, combine(b, inst.op, offset, inst.args[1])]
            }
            Derivation::Masked(from, _) => {
                let masked = b.binary(inst.op, from, inst.args[1]);
                let change = b.sub(masked, from);
                [base, combine(b, Op::Add, offset, change)]
            }
            Derivation::Merged => [(base, other[0]), (offset, other[1])]
                .map(|(yes, no)| if yes == no { yes } else { b.select(inst.args[0], yes, no) }),
            _ => [base, offset],
        }
    }

    /// An opaque address as a pointer.
    fn as_base(&mut self, value: Value) -> Value {
        let body = &mut *self.body;
        if self.addressing != Addressing::Shared && body.as_const(value) == Some(0) {
            return body.constant(Type::PTR, 0);
        }
        let first = body.first(body.entry()).unwrap_or_default();
        let anchor = if body.is_floating(value) { first } else { body.first_after_definition(value) };
        let b = &mut Builder::before(body, anchor);
        let (op, ty, width) = match self.addressing {
            Addressing::Shared => (Op::OffsetToPtr, SHARED, Type::I32),
            Addressing::Generic | Addressing::Short => (Op::IntToPtr, Type::PTR, Type::I64),
        };
        let address = b.resize_unsigned(width, value);
        b.convert(op, ty, address)
    }

    /// What is known to divide a base's address. Compilers write `or` for a sum where that allows it.
    fn alignment(&self, base: Value) -> i64 {
        let (object, offset) = base_and_offset(self.body, base);
        let align = match self.body[object].imm {
            Imm::Slot(slot) => self.body.slots[slot].align,
            Imm::Global(global) => self.module[global].align,
            _ => 1,
        };
        1 << (i64::from(align) | offset).trailing_zeros()
    }
}
