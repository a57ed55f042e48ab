//! Finds the loops that are a `while` or a `for`, and gives each `if` a first arm.

use super::declare::{Mentions, is_read_by};
use crate::wgsl::syntax::{Effect, Kind, Local, Loop, Stmt, Stmts, Tree};
use warpline_ir::scratch::Table;

/// How far before its loop a counter's declaration is looked for.
const MAX_DISTANCE: usize = 32;

pub fn shape_statements(tree: &mut Tree, stmts: &mut Stmts, mentions: &Table<Local, Mentions>) {
    for mut stmt in std::mem::replace(stmts, Vec::with_capacity(stmts.len())) {
        stmt.lists_mut().iter_mut().for_each(|list| shape_statements(tree, list, mentions));
        let mut counter = None;
        match &mut stmt {
            Stmt::If { condition, arms } if arms[0].is_empty() && !arms[1].is_empty() => {
                *condition = tree.not(*condition);
                arms.swap(0, 1);
            }
            Stmt::Loop(it) => counter = take_condition(tree, it).and_then(|()| take_step(tree, it)),
            _ => {}
        }
        if let Some(counter) = counter
            && let Some(position) = find_start(tree, stmts, counter)
            && mentions[counter].count == 1 + count_in(tree, &stmt, counter)
            && let Stmt::Loop(it) = &mut stmt
        {
            it.start = Some(stmts.remove(position));
        }
        stmts.push(stmt);
    }
}

fn take_condition(tree: &mut Tree, it: &mut Loop) -> Option<()> {
    let Stmt::If { condition, arms } = it.body.first()? else { return None };
    let ([Stmt::Break], []) = (&arms[0][..], &arms[1][..]) else { return None };
    it.condition = Some(tree.not(*condition));
    it.body.remove(0);
    Some(())
}

/// Makes a step of the last statement if it sets what the condition tests, and returns that variable.
fn take_step(tree: &Tree, it: &mut Loop) -> Option<Local> {
    let (last @ &Stmt::Set(counter, _), rest) = it.body.split_last()? else { return None };
    let is_needed = |stmt: &Stmt| match *stmt {
        Stmt::Declare { local, .. } => local == counter || is_read_by(tree, last, local),
        _ => false,
    };
    let is_tested = is_read_by(tree, &Stmt::Evaluate(it.condition?), counter);
    if !is_tested || rest.iter().any(is_needed) || continues(rest) {
        return None;
    }
    it.step = it.body.pop();
    Some(counter)
}

fn continues(stmts: &[Stmt]) -> bool {
    stmts.iter().any(|stmt| match stmt {
        Stmt::Continue => true,
        Stmt::Loop(_) => false,
        _ => stmt.lists().iter().any(|list| continues(list)),
    })
}

/// The position of the counter's declaration, if it can move past all that follows.
fn find_start(tree: &Tree, before: &[Stmt], counter: Local) -> Option<usize> {
    let is_plain = |stmt: &Stmt| stmt.exprs().all(|expr| !matches!(tree[expr].kind, Kind::Call(_, Effect::Memory)));
    for (position, stmt) in before.iter().enumerate().rev().take(MAX_DISTANCE) {
        match *stmt {
            Stmt::Declare { local, value, .. } if local == counter => {
                return (value.is_some() && is_plain(stmt)).then_some(position);
            }
            Stmt::Declare { .. } if is_plain(stmt) => {}
            _ => break,
        }
    }
    None
}

fn count_in(tree: &Tree, stmt: &Stmt, local: Local) -> u32 {
    let mut count = 0;
    tree.for_each_mention(stmt, &mut |other| count += u32::from(other == local));
    count + stmt.header().chain(stmt.lists().iter().flatten()).map(|inner| count_in(tree, inner, local)).sum::<u32>()
}
