//! Declares each local as late and as deep as it can be.

use super::liveness::Liveness;
use crate::wgsl::syntax::{Local, LocalKind, Stmt, Stmts, Tree};
use warpline_ir::scratch::{Bump, List, Table};

/// A statement: its list, by that list's position in the code, and its index there.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    list: u32,
    index: u32,
}

#[derive(Clone, Copy)]
struct ListData {
    /// The statement that it is part of.
    parent: Position,
    /// The innermost loop around it: its position among the loops, and its statement.
    innermost: Option<(usize, Position)>,
    is_open: bool,
}

/// Where and how often a local is named.
#[derive(Clone, Copy, Default)]
pub struct Mentions {
    pub count: u32,
    sets: u32,
    /// The first statement that has one, in the innermost list that has them all.
    home: Position,
}

struct Finder<'a, 'b> {
    tree: &'b Tree<'b>,
    lists: List<'a, ListData>,
    loops: usize,
    mentions: Table<'a, Local, Mentions>,
}

pub fn declare_variables<'a>(
    tree: &Tree,
    stmts: &mut Stmts,
    liveness: &Liveness,
    scratch: &'a Bump,
) -> Table<'a, Local, Mentions> {
    let mentions = Table::new(tree.locals.len(), Mentions::default(), scratch);
    let mut finder = Finder { tree, lists: List::new_in(scratch), loops: 0, mentions };
    finder.list(stmts, Position::default(), None);
    let Finder { lists, mentions, .. } = finder;

    let mut homes = List::new_in(scratch);
    for (local, data) in tree.locals.iter().filter(|&(local, _)| mentions[local].count > 0) {
        let mut home = mentions[local].home;
        while let Some((number, statement)) = lists[home.list as usize].innermost
            && data.kind != LocalKind::Value
            && liveness.enters(local, number)
        {
            home = statement;
        }
        homes.extend((data.kind != LocalKind::Parameter).then_some((home, local)));
    }
    homes.sort_by_key(|&(home, _)| home);
    insert(tree, stmts, &mut 0, &mut &homes[..], &mentions);
    mentions
}

impl Finder<'_, '_> {
    fn list(&mut self, stmts: &Stmts, parent: Position, innermost: Option<(usize, Position)>) {
        let list = self.lists.len();
        self.lists.push(ListData { parent, innermost, is_open: true });
        for (index, stmt) in stmts.iter().enumerate() {
            let position = Position { list: list as u32, index: index as u32 };
            self.tree.for_each_mention(stmt, &mut |local| {
                let mentions = &mut self.mentions[local];
                if mentions.count == 0 {
                    mentions.home = position;
                }
                while !self.lists[mentions.home.list as usize].is_open {
                    mentions.home = self.lists[mentions.home.list as usize].parent;
                }
                mentions.count += 1;
            });
            let mut innermost = innermost;
            match *stmt {
                Stmt::Set(local, _) => self.mentions[local].sets += 1,
                Stmt::Loop(_) => (innermost, self.loops) = (Some((self.loops, position)), self.loops + 1),
                _ => {}
            }
            stmt.lists().iter().for_each(|inner| self.list(inner, position, innermost));
        }
        self.lists[list].is_open = false;
    }
}

/// Adds the declarations to the list with the number `next_list`, and to those within it. Theirs come first in `homes`.
fn insert(
    tree: &Tree,
    stmts: &mut Stmts,
    next_list: &mut u32,
    homes: &mut &[(Position, Local)],
    mentions: &Table<Local, Mentions>,
) {
    let own;
    (own, *homes) = homes.split_at(homes.iter().take_while(|(home, _)| home.list == *next_list).count());
    *next_list += 1;
    let mut own = own.iter().peekable();
    for (index, mut stmt) in std::mem::replace(stmts, Vec::with_capacity(stmts.len())).into_iter().enumerate() {
        stmt.lists_mut().iter_mut().for_each(|list| insert(tree, list, next_list, homes, mentions));
        while let Some(&(_, local)) = own.next_if(|(home, _)| home.index == index as u32) {
            match stmt {
                Stmt::Set(set, value) if set == local && !is_read_by(tree, &stmt, local) => {
                    // Some compilers look through a `let` for constants.
                    let is_mutable = mentions[local].sets > 1 || tree[value].is_constant;
                    stmt = Stmt::Declare { local, value: Some(value), is_mutable };
                }
                _ => stmts.push(Stmt::Declare { local, value: None, is_mutable: true }),
            }
        }
        stmts.push(stmt);
    }
}

pub fn is_read_by(tree: &Tree, stmt: &Stmt, local: Local) -> bool {
    let mut is_read = false;
    stmt.exprs().for_each(|expr| tree.for_each_local(expr, &mut |other| is_read |= other == local));
    is_read
}
