//! Writes a value in place of its only use, and a variable in place of a copy of it, if nothing that they read is
//! written on the way. Unused values go.
//!
//! One backward sweep does it. Statements are numbered from the last, so a higher number is an earlier statement.

use crate::wgsl::syntax::{Effect, Expr, Kind, Local, LocalKind, Stmt, Stmts, Tree, Unary};
use crate::wgsl::text::Global;
use rustc_hash::FxHashMap;
use warpline_ir::scratch::{Bump, List, Table};

/// What a statement can change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Local(Local),
    Global(Global),
    /// Every global.
    Memory,
    /// Which threads are active.
    Control,
}

/// Where an expression is evaluated.
#[derive(Clone, Copy, Default)]
struct Site {
    statement: u32,
    loop_depth: u32,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    count: u32,
    /// The use that comes last in the code.
    last: Site,
}

struct Folder<'a, 'b, 'c> {
    tree: &'a mut Tree<'b>,
    max_operations: u32,
    uses: Table<'c, Local, Uses>,
    /// The operations that each statement has so far.
    sizes: List<'c, u32>,
    /// The first statement after the current one that changes each state.
    next_change: FxHashMap<State, u32>,
    /// What the loops around the current statement change, so far.
    changed: List<'c, State>,
    loop_depth: u32,
}

pub fn fold_values(tree: &mut Tree, stmts: &mut Stmts, max_operations: u32, scratch: &Bump) {
    let uses = Table::new(tree.locals.len(), Uses::default(), scratch);
    let (sizes, changed) = (bumpalo::vec![in scratch; 0], List::new_in(scratch));
    Folder { tree, max_operations, uses, sizes, next_change: FxHashMap::default(), changed, loop_depth: 0 }.list(stmts);
}

impl Folder<'_, '_, '_> {
    fn list(&mut self, stmts: &mut Stmts) {
        stmts.reverse();
        stmts.retain_mut(|stmt| self.keeps(stmt));
        stmts.reverse();
    }

    fn keeps(&mut self, stmt: &mut Stmt) -> bool {
        if let Stmt::Set(local, value) = *stmt
            && self.tree.locals[local].kind == LocalKind::Value
        {
            match (self.uses[local].count, self.tree[value].kind) {
                (0, Kind::Call(_, Effect::Convergent | Effect::Memory)) => *stmt = Stmt::Evaluate(value),
                (0, _) => return false,
                _ if self.fold(local, value) => return false,
                _ => {}
            }
        }
        let (is_loop, changed_before) = (matches!(stmt, Stmt::Loop(_)), self.changed.len());
        self.loop_depth += u32::from(is_loop);
        for list in stmt.lists_mut().iter_mut().rev() {
            self.list(list);
        }
        self.loop_depth -= u32::from(is_loop);

        let site = Site { statement: self.sizes.len() as u32, loop_depth: self.loop_depth };
        self.sizes.push(0);
        for expr in stmt.exprs() {
            self.evaluate(expr, site);
            if let Kind::Call(_, Effect::Memory) = self.tree[expr].kind {
                self.change(State::Memory, site);
            }
        }
        match *stmt {
            Stmt::Set(local, _) if self.tree.locals[local].kind == LocalKind::Value => {}
            Stmt::Set(local, _) => self.change(State::Local(local), site),
            Stmt::Store { place, .. } => self.change(self.variable_of(place), site),
            Stmt::Evaluate(_) => {}
            _ => self.change(State::Control, site),
        }
        // What one round changes, it changes before all of the next.
        for &state in self.changed.iter().skip(changed_before).filter(|_| is_loop) {
            self.next_change.insert(state, site.statement);
        }
        true
    }

    fn change(&mut self, state: State, site: Site) {
        self.next_change.insert(state, site.statement);
        if self.loop_depth > 0 {
            self.changed.push(state);
        }
    }

    fn variable_of(&self, mut place: Expr) -> State {
        loop {
            match self.tree[place].kind {
                Kind::Local(local) => return State::Local(local),
                Kind::Global(global) => return State::Global(global),
                _ => place = self.tree[place].operands[0],
            }
        }
    }

    /// Notes that an expression is part of a statement.
    fn evaluate(&mut self, expr: Expr, site: Site) {
        self.sizes[site.statement as usize] += self.operations(expr);
        self.tree.for_each_local(expr, &mut |local| {
            let uses = &mut self.uses[local];
            if uses.count == 0 || site.statement < uses.last.statement {
                uses.last = site;
            }
            uses.count += 1;
        });
    }

    /// A member of a variable reads like one name.
    fn operations(&self, expr: Expr) -> u32 {
        let data = &self.tree[expr];
        let is_name = |&operand: &Expr| match self.tree[operand].kind {
            Kind::Local(local) => self.tree.locals[local].kind != LocalKind::Value,
            _ => true,
        };
        let is_free = data.operands.is_empty()
            || matches!(data.kind, Kind::Member(_) | Kind::Swizzle(_)) && data.operands.iter().all(is_name);
        u32::from(!is_free) + data.operands.iter().map(|&operand| self.operations(operand)).sum::<u32>()
    }

    /// Puts `value` in place of the uses of `local`, if it can.
    fn fold(&mut self, local: Local, value: Expr) -> bool {
        let (Uses { count, last }, operations) = (self.uses[local], self.operations(value));
        let is_copy = self.tree.as_local(value).is_some_and(|of| self.tree.locals[of].kind != LocalKind::Value);
        let fits = operations == 0
            || last.loop_depth == self.loop_depth
                && self.sizes[last.statement as usize] + operations <= self.max_operations;
        if !(is_copy || count == 1 && fits) {
            return false;
        }
        let is_unchanged = self.is_unchanged(value, last.statement);
        if is_unchanged {
            let (name, data) = (self.tree.locals[local].expr, self.tree[value].clone());
            self.tree[name] = data;
            self.evaluate(value, last);
        }
        is_unchanged
    }

    /// Whether an expression gives the same result in `statement`, which evaluates it before it changes anything.
    fn is_unchanged(&self, expr: Expr, statement: u32) -> bool {
        let stays = |state| self.next_change.get(&state).is_none_or(|&change| change <= statement);
        let data = &self.tree[expr];
        let is_own_unchanged = match data.kind {
            Kind::Local(local) => self.tree.locals[local].kind == LocalKind::Value || stays(State::Local(local)),
            Kind::Global(global) => stays(State::Global(global)) && stays(State::Memory),
            Kind::Call(_, Effect::Convergent) => stays(State::Control) && stays(State::Memory),
            Kind::Call(_, Effect::Memory) => false,
            // Only `arrayLength` takes an address and has no effect.
            Kind::Unary(Unary::AddressOf) => return true,
            _ => true,
        };
        is_own_unchanged && data.operands.iter().all(|&operand| self.is_unchanged(operand, statement))
    }
}
