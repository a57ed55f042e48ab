//! Prints a function's statements.

use super::literals::{Typing, is_negative};
use super::syntax::{Binary, Effect, Expr, ExprData, Kind, Local, LocalKind, Loop, Stmt, Tree, Unary};
use super::text::Writer;
use std::ops::Range;
use warpline_ir::Loc;

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Bitwise,
    Comparison,
    Shift,
    Sum,
    Product,
    Unary,
    Primary,
}

fn precedence(data: &ExprData) -> Precedence {
    match data.kind {
        Kind::Binary(Binary::And | Binary::Or | Binary::Xor) => Precedence::Bitwise,
        Kind::Binary(Binary::ShiftLeft | Binary::ShiftRight) => Precedence::Shift,
        Kind::Binary(Binary::Add | Binary::Subtract) => Precedence::Sum,
        Kind::Binary(Binary::Multiply | Binary::Divide | Binary::Remainder) => Precedence::Product,
        Kind::Binary(_) => Precedence::Comparison,
        Kind::Unary(_) => Precedence::Unary,
        Kind::Literal(bits) if is_negative(data.ty, bits) => Precedence::Unary,
        _ => Precedence::Primary,
    }
}

/// A local that the code declares.
pub struct Declared {
    pub local: Local,
    /// The part of the text in which its name must mean it.
    pub scope: Range<usize>,
    pub is_counter: bool,
    pub is_mutable: bool,
}

pub struct Printer<'a, 'b> {
    pub out: &'a mut Writer<'b>,
    pub tree: &'a Tree<'a>,
    /// In the order of the text.
    pub declared: Vec<Declared>,
    /// The positions of those whose scopes have not ended.
    open: Vec<usize>,
    /// If they are wanted: where each statement and operation starts in the text, and in the source.
    pub marks: Option<Vec<(usize, Loc)>>,
}

impl<'a, 'b> Printer<'a, 'b> {
    pub fn new(out: &'a mut Writer<'b>, tree: &'a Tree<'a>) -> Self {
        Self { out, tree, declared: Vec::new(), open: Vec::new(), marks: None }
    }

    fn mark(&mut self, expr: Expr) {
        if let Some(marks) = &mut self.marks {
            marks.push((self.out.text.code.len(), self.tree[expr].loc));
        }
    }

    /// Prints a local's name where it is declared.
    pub fn declare(&mut self, local: Local, is_mutable: bool) {
        let scope = self.out.text.code.len()..usize::MAX;
        self.open.push(self.declared.len());
        self.declared.push(Declared { local, scope, is_counter: false, is_mutable });
        self.out.local(local);
    }

    /// Ends the scope of all that `print` declares.
    fn scoped(&mut self, print: impl FnOnce(&mut Self)) {
        let outer = self.open.len();
        print(self);
        for position in self.open.drain(outer..) {
            self.declared[position].scope.end = self.out.text.code.len();
        }
    }

    pub fn block(&mut self, stmts: &[Stmt]) {
        self.out.open_brace();
        self.scoped(|this| stmts.iter().for_each(|stmt| this.line(stmt)));
        self.out.close_brace();
    }

    fn line(&mut self, stmt: &Stmt) {
        self.out.new_line();
        self.statement(stmt);
        if stmt.lists().is_empty() {
            self.out.put(";");
        }
    }

    /// Prints a statement without its semicolon.
    fn statement(&mut self, stmt: &Stmt) {
        stmt.exprs().take(1).for_each(|expr| self.mark(expr));
        match *stmt {
            Stmt::Set(local, value) => self.assignment(self.tree.locals[local].expr, value),
            Stmt::Store { place, value } => self.assignment(place, value),
            Stmt::Declare { local, value, is_mutable } => self.declaration(local, value, is_mutable),
            Stmt::Evaluate(expr) => {
                let ExprData { kind, ty, .. } = self.tree[expr];
                let is_statement =
                    matches!(kind, Kind::Call(name, _) if ty.ir.bits() == 0 || name.starts_with("atomic"));
                self.out.put(if is_statement { "" } else { "_ = " });
                self.expression(expr, Typing::Explicit);
            }
            Stmt::If { condition, arms: [ref then, ref otherwise] } => {
                self.out.put("if ");
                self.expression(condition, Typing::Explicit);
                self.block(then);
                if let [next @ Stmt::If { .. }] = &otherwise[..] {
                    self.out.put(" else ");
                    self.statement(next);
                } else if !otherwise.is_empty() {
                    self.out.put(" else");
                    self.block(otherwise);
                }
            }
            Stmt::Switch { selector, ref values, ref cases } => self.switch(selector, values, cases),
            Stmt::Loop(ref it) => self.scoped(|this| this.repeat(it)),
            Stmt::Break => _ = self.out.put("break"),
            Stmt::Continue => _ = self.out.put("continue"),
            Stmt::Discard => _ = self.out.put("discard"),
            Stmt::Return(None) => _ = self.out.put("return"),
            Stmt::Return(Some(value)) => {
                self.out.put("return ");
                self.expression(value, Typing::Inferred);
            }
        }
    }

    fn declaration(&mut self, local: Local, value: Option<Expr>, is_mutable: bool) {
        self.out.put(if is_mutable { "var " } else { "let " });
        self.declare(local, is_mutable);
        let data = &self.tree.locals[local];
        match (value, data.kind) {
            (Some(value), _) => {
                self.out.put(" = ");
                self.expression(value, Typing::Explicit);
            }
            (None, LocalKind::Memory(Some(length))) => {
                self.out.put(": ").word("array").put("<").ty(data.ty).put(", ").number(length).put(">");
            }
            (None, _) => _ = self.out.put(": ").ty(data.ty),
        }
    }

    fn assignment(&mut self, place: Expr, mut value: Expr) {
        let tree = self.tree;
        self.expression(place, Typing::Explicit);
        self.out.put(" ");
        if let (Kind::Binary(operator), &[left, right]) = (tree[value].kind, &tree[value].operands[..])
            && !operator.is_comparison()
            && let Some(other) = (tree.are_same(place, left).then_some(right))
                .or_else(|| (operator.commutes() && tree.are_same(place, right)).then_some(left))
        {
            self.out.put(operator.symbol());
            // Not `put`, which would part it from a `>`.
            self.out.text.code.push('=');
            value = other;
        } else {
            self.out.put("=");
        }
        self.out.put(" ");
        self.expression(value, Typing::Inferred);
    }

    fn switch(&mut self, selector: Expr, values: &[Vec<u32>], cases: &[Vec<Stmt>]) {
        self.out.put("switch ");
        self.expression(selector, Typing::Explicit);
        self.out.open_brace();
        for (values, case) in values.iter().zip(cases) {
            self.out.new_line().put(if values.is_empty() { "default" } else { "case " });
            for (position, &value) in values.iter().enumerate() {
                let separator = if position == 0 { "" } else { ", " };
                self.out.put(separator).literal(self.tree[selector].ty, value.into(), Typing::Inferred);
            }
            self.block(case);
        }
        self.out.close_brace();
    }

    fn repeat(&mut self, it: &Loop) {
        match (it.condition, &it.step) {
            (None, _) => _ = self.out.put("loop"),
            (Some(condition), None) => {
                self.out.put("while ");
                self.expression(condition, Typing::Explicit);
            }
            (Some(condition), Some(step)) => {
                self.out.put("for (");
                let counter = self.declared.len();
                it.start.iter().for_each(|start| self.statement(start));
                self.declared[counter..].iter_mut().for_each(|declared| declared.is_counter = true);
                self.out.put("; ");
                self.expression(condition, Typing::Explicit);
                self.out.put("; ");
                self.step(step);
                self.out.put(")");
            }
        }
        self.block(&it.body);
    }

    fn step(&mut self, step: &Stmt) {
        let tree = self.tree;
        if let Stmt::Set(counter, value) = *step
            && let (Kind::Binary(operator), &[left, right]) = (tree[value].kind, &tree[value].operands[..])
            && matches!(operator, Binary::Add | Binary::Subtract)
            && (tree.as_local(left), tree.as_literal(right)) == (Some(counter), Some(1))
            && !tree[value].ty.ir.is_vector()
        {
            self.out.local(counter).put(if operator == Binary::Add { "++" } else { "--" });
        } else {
            self.statement(step);
        }
    }

    /// `typing` is for an expression that is a literal.
    fn expression(&mut self, expr: Expr, typing: Typing) {
        let ExprData { kind, ty, ref operands, .. } = self.tree[expr];
        if !operands.is_empty() && !matches!(kind, Kind::Binary(_)) {
            self.mark(expr);
        }
        match kind {
            Kind::Literal(bits) => _ = self.out.literal(ty, bits, typing),
            Kind::Local(local) => _ = self.out.local(local),
            Kind::Global(global) => _ = self.out.global(global),
            Kind::Unary(operator) => {
                self.out.put(match operator {
                    Unary::Negate => "-",
                    Unary::Not => "!",
                    Unary::Complement => "~",
                    Unary::AddressOf => "&",
                });
                self.operand(operands[0], Precedence::Primary, Typing::Explicit);
            }
            Kind::Binary(operator) => self.binary(expr, operator, [operands[0], operands[1]]),
            Kind::Call(name, effect) => {
                self.out.word(name);
                let tree = self.tree;
                let gives_type = |&other: &Expr| tree[other].ty == ty && tree.as_literal(other).is_none();
                let is_typed = effect == Effect::None && operands.first().is_some_and(|&first| tree[first].ty == ty);
                let is_inferred = is_typed && operands.iter().any(gives_type);
                self.arguments(operands, |_| is_inferred);
            }
            Kind::Construct => {
                self.out.ty(ty);
                self.arguments(operands, |_| ty.ir.is_vector());
            }
            Kind::Bitcast => {
                self.out.word("bitcast").put("<").ty(ty).put(">");
                self.arguments(operands, |_| false);
            }
            Kind::Apply => {
                self.expression(operands[0], Typing::Explicit);
                self.arguments(&operands[1..], |_| true);
            }
            Kind::Index => {
                self.operand(operands[0], Precedence::Primary, Typing::Explicit);
                self.out.put("[");
                self.expression(operands[1], Typing::Inferred);
                self.out.put("]");
            }
            Kind::Member(name) => {
                self.operand(operands[0], Precedence::Primary, Typing::Explicit);
                self.out.put(".").put(name);
            }
            Kind::Swizzle(lanes) => {
                self.operand(operands[0], Precedence::Primary, Typing::Explicit);
                self.out.put(".");
                let letters = lanes[..ty.ir.lanes() as usize].iter().map(|&lane| ['x', 'y', 'z', 'w'][lane as usize]);
                self.out.text.code.extend(letters);
            }
        }
    }

    /// Prints an expression, in parentheses if it binds less tightly than `least`.
    fn operand(&mut self, expr: Expr, least: Precedence, typing: Typing) {
        if precedence(&self.tree[expr]) >= least {
            return self.expression(expr, typing);
        }
        self.out.put("(");
        self.expression(expr, typing);
        self.out.put(")");
    }

    fn binary(&mut self, expr: Expr, operator: Binary, [left, right]: [Expr; 2]) {
        use Precedence::*;
        let own = precedence(&self.tree[expr]);
        let (left_least, right_least) = match own {
            Bitwise if self.tree[left].kind == Kind::Binary(operator) => (Bitwise, Unary),
            Bitwise | Shift => (Unary, Unary),
            // `a < b >> c` would start with a template list.
            Comparison => (Shift, Sum),
            Sum => (Sum, Product),
            Product | Unary | Primary => (Product, Unary),
        };
        self.operand(left, left_least, if own == Shift { Typing::Explicit } else { Typing::Inferred });
        self.out.put(" ");
        self.mark(expr);
        self.out.put(operator.symbol()).put(" ");
        self.operand(right, right_least, Typing::Inferred);
    }

    fn arguments(&mut self, arguments: &[Expr], is_inferred: impl Fn(usize) -> bool) {
        self.out.put("(");
        for (position, &argument) in arguments.iter().enumerate() {
            self.out.put(if position == 0 { "" } else { ", " });
            // In `f(a < b, c > d)` is a template list.
            let may_open_list =
                position + 1 < arguments.len() && self.tree[argument].kind == Kind::Binary(Binary::Less);
            let typing = if is_inferred(position) { Typing::Inferred } else { Typing::Explicit };
            self.operand(argument, if may_open_list { Precedence::Primary } else { Precedence::Bitwise }, typing);
        }
        self.out.put(")");
    }
}
