//! Gives both sides of a copy one name where their values allow it, so that the copy goes.

use super::liveness::Liveness;
use crate::wgsl::syntax::{Kind, Local, LocalKind, Stmt, Stmts, Tree};
use warpline_ir::scratch::{Bump, Table};

/// For each local, one that it was merged into.
type Merged<'a> = Table<'a, Local, Option<Local>>;

pub fn remove_copies(tree: &mut Tree, stmts: &mut Stmts, liveness: &mut Liveness, scratch: &Bump) {
    let mut merged = Merged::new(0, None, scratch);
    let copies = std::mem::take(&mut liveness.copies);
    for &(to, from) in &copies {
        let (to, from) = (representative(&mut merged, to), representative(&mut merged, from));
        if liveness.merge(to, from) {
            merged[from] = Some(to);
            tree.locals[to].kind = LocalKind::Variable;
            if tree.locals[to].name.is_empty() {
                tree.locals[to].name = tree.locals[from].name;
            }
        }
    }
    if copies.is_empty() {
        return;
    }
    for data in tree.exprs.values_mut() {
        if let Kind::Local(local) = &mut data.kind {
            *local = representative(&mut merged, *local);
        }
    }
    rename(tree, stmts, &mut merged);
}

fn representative(merged: &mut Merged, mut local: Local) -> Local {
    while let Some(next) = merged[local] {
        merged[local] = merged[next].or(Some(next));
        local = next;
    }
    local
}

fn rename(tree: &Tree, stmts: &mut Stmts, merged: &mut Merged) {
    stmts.retain_mut(|stmt| {
        stmt.lists_mut().iter_mut().for_each(|list| rename(tree, list, merged));
        let Stmt::Set(local, value) = stmt else { return true };
        *local = representative(merged, *local);
        tree.as_local(*value) != Some(*local)
    });
}
