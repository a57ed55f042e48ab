//! Making expressions that WGSL takes.
//!
//! WGSL evaluates an expression of constants and overrides when the shader or the pipeline is made, and refuses it if
//! that overflows, divides by zero, shifts too far, indexes out of range or yields an infinity. In the IR none of those
//! is an error. So no operation is left with only constant operands: one is hidden in a variable.

use super::Translator;
use crate::wgsl::literals::has_literal;
use crate::wgsl::syntax::{Binary, Effect, Expr, Kind, LocalKind, Stmt, Ty, Unary};
use smallvec::SmallVec;
use warpline_ir::{Op, Type, Value};

impl<'a> Translator<'a, '_> {
    /// A value's expression. `undef` becomes 0: it may be any value, but must be the same one at each use.
    pub(super) fn value(&mut self, value: Value) -> Expr {
        self.values[value].unwrap_or_else(|| self.value_as(value, false))
    }

    /// The same, with this sign if it is an integer.
    pub(super) fn value_as(&mut self, value: Value, is_signed: bool) -> Expr {
        let ty = Ty::new(self.body.ty(value), is_signed);
        match self.values[value] {
            Some(known) => self.convert(ty, known),
            None => self.constant(ty, self.body.as_const(value).unwrap_or(0)),
        }
    }

    pub(super) fn constant(&mut self, ty: Ty, bits: u64) -> Expr {
        if has_literal(ty.ir, bits) {
            return self.tree.add(Kind::Literal(bits), ty, &[]);
        }
        let mut words = self.word(bits as u32);
        if ty.ir.lane() == Type::F64 {
            let halves = [self.hide(words), self.word((bits >> 32) as u32)];
            words = self.operation(Kind::Construct, Ty::U32.with_lanes(2), &halves);
        }
        let lane = self.bitcast(ty.lane(), words);
        self.convert(ty, lane)
    }

    pub(super) fn word(&mut self, number: u32) -> Expr {
        self.tree.add(Kind::Literal(number.into()), Ty::U32, &[])
    }

    /// Evaluates an expression here, and returns a name for its value.
    pub(super) fn bind(&mut self, expr: Expr) -> Expr {
        let is_value = |local| self.tree.locals[local].kind == LocalKind::Value;
        if self.tree[expr].is_constant || self.tree.as_local(expr).is_some_and(is_value) {
            return expr;
        }
        let name = if let Kind::Member(name) = self.tree[expr].kind { name } else { "" };
        self.assign(LocalKind::Value, name, expr)
    }

    fn hide(&mut self, constant: Expr) -> Expr {
        self.assign(LocalKind::Variable, "opaque", constant)
    }

    fn assign(&mut self, kind: LocalKind, name: &'a str, value: Expr) -> Expr {
        let local = self.tree.add_local(kind, self.tree[value].ty, name);
        self.stmts.push(Stmt::Set(local, value));
        self.tree.locals[local].expr
    }

    /// An operand that WGSL checks by itself if it is constant. Only a literal that `is_harmless` stays so.
    pub(super) fn checked(&mut self, operand: Expr, is_harmless: impl FnOnce(u64) -> bool) -> Expr {
        let is_safe = !self.tree[operand].is_constant || self.tree.as_literal(operand).is_some_and(is_harmless);
        if is_safe { operand } else { self.hide(operand) }
    }

    pub(super) fn operation(&mut self, kind: Kind<'a>, ty: Ty, operands: &[Expr]) -> Expr {
        let expr = self.tree.add(kind, ty, operands);
        // Neither a vector of literals nor another sign for a name can go wrong.
        let is_harmless = |&operand: &Expr| {
            let data = &self.tree[operand];
            data.operands.is_empty() && data.ty.ir.lane() == ty.ir.lane()
        };
        if self.tree[expr].is_constant && !(kind == Kind::Construct && operands.iter().all(is_harmless)) {
            let mut operands = SmallVec::<[Expr; 4]>::from_slice(operands);
            operands[0] = self.hide(operands[0]);
            return self.tree.add(kind, ty, &operands);
        }
        expr
    }

    pub(super) fn unary(&mut self, operator: Unary, operand: Expr) -> Expr {
        self.operation(Kind::Unary(operator), self.tree[operand].ty, &[operand])
    }

    pub(super) fn not(&mut self, condition: Expr) -> Expr {
        let condition = self.checked(condition, |_| false);
        self.tree.not(condition)
    }

    pub(super) fn binary(&mut self, operator: Binary, left: Expr, right: Expr) -> Expr {
        let ty = self.tree[left].ty.with_lanes(self.tree[left].ty.ir.lanes().max(self.tree[right].ty.ir.lanes()));
        let ty = if operator.is_comparison() { ty.ir.as_bool().into() } else { ty };
        self.operation(Kind::Binary(operator), ty, &[left, right])
    }

    /// An operation whose second operand is a constant of the first one's type.
    pub(super) fn binary_with(&mut self, operator: Binary, left: Expr, bits: u64) -> Expr {
        let right = self.constant(self.tree[left].ty, bits);
        self.binary(operator, left, right)
    }

    /// A call of a pure function whose result has its first argument's type.
    pub(super) fn call(&mut self, name: &'static str, arguments: &[Expr]) -> Expr {
        self.operation(Kind::Call(name, Effect::None), self.tree[arguments[0]].ty, arguments)
    }

    /// A call of a pure function from vectors to one of their lanes.
    pub(super) fn reduce(&mut self, name: &'static str, arguments: &[Expr]) -> Expr {
        self.operation(Kind::Call(name, Effect::None), self.tree[arguments[0]].ty.lane(), arguments)
    }

    pub(super) fn select(&mut self, condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        self.call("select", &[otherwise, then, condition])
    }

    pub(super) fn convert(&mut self, to: Ty, operand: Expr) -> Expr {
        match self.tree[operand] {
            ref data if data.ty == to => operand,
            ref data if data.ty.ir == to.ir && matches!(data.kind, Kind::Literal(_)) => {
                self.tree.add(data.kind, to, &[])
            }
            _ => self.operation(Kind::Construct, to, &[operand]),
        }
    }

    pub(super) fn lane(&mut self, vector: Expr, lane: u8) -> Expr {
        let data = &self.tree[vector];
        if let Kind::Literal(_) = data.kind {
            return self.tree.add(data.kind, data.ty.lane(), &[]);
        } else if data.kind == Kind::Construct && data.operands.len() == data.ty.ir.lanes() as usize {
            return data.operands[usize::from(lane)];
        }
        self.operation(Kind::Swizzle([lane; 4]), self.tree[vector].ty.lane(), &[vector])
    }

    /// One value, or a vector of several. Neighbours that are lanes of one vector become a swizzle.
    pub(super) fn join(&mut self, lanes: &[Value], is_signed: bool) -> Expr {
        let body = self.body;
        let source = |lane: Value| (body[lane].op == Op::Extract).then_some(body[lane].args[0]);
        let ty = Ty::new(body.ty(lanes[0]), is_signed).with_lanes(lanes.len() as u32);
        let mut parts = SmallVec::<[Expr; 4]>::new();
        for run in lanes.chunk_by(|&a, &b| source(a).is_some() && source(a) == source(b)) {
            let Some(whole) = source(run[0]).filter(|_| run.len() > 1) else {
                parts.push(self.value_as(run[0], is_signed));
                continue;
            };
            let picks = std::array::from_fn(|at| run.get(at).map_or(at as u32, |&lane| body[lane].number()) as u8);
            let mut part = self.value(whole);
            if picks != [0, 1, 2, 3] || body.ty(whole).lanes() as usize != run.len() {
                part = self.operation(Kind::Swizzle(picks), self.tree[part].ty.with_lanes(run.len() as u32), &[part]);
            }
            parts.push(self.convert(ty.with_lanes(run.len() as u32), part));
        }
        match parts[..] {
            [only] => only,
            [first, ..]
                if parts
                    .iter()
                    .all(|&part| self.tree.as_literal(part).is_some() && self.tree.are_same(part, first)) =>
            {
                self.tree.add(self.tree[first].kind, ty, &[])
            }
            [first, ..] if lanes.iter().all(|&lane| lane == lanes[0]) => self.operation(Kind::Construct, ty, &[first]),
            _ => self.operation(Kind::Construct, ty, &parts),
        }
    }

    /// An `f16` stands for the low half of an `i32`.
    pub(super) fn bitcast(&mut self, to: Ty, mut operand: Expr) -> Expr {
        let (half, pair) = (Ty::from(Type::F16), Ty::from(Type::F16).with_lanes(2));
        if self.tree[operand].ty == half {
            let halves = [operand, self.constant(half, 0)];
            operand = self.operation(Kind::Construct, pair, &halves);
        }
        let cast = self.operation(Kind::Bitcast, if to == half { pair } else { to }, &[operand]);
        if to == half { self.lane(cast, 0) } else { cast }
    }
}
