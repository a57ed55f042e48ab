//! Where variables hold a value that is still to be read, and which of them do so at once.
//!
//! It follows the statements as they stand, with paths that no thread can take, because WGSL's uniformity analysis does.

use crate::wgsl::syntax::{Local, LocalKind, Stmt, Stmts, Tree};
use smallvec::{SmallVec, smallvec};
use warpline_ir::scratch::{Bump, Table};

/// The most locals that are followed. Any other counts as live everywhere, which keeps the work linear.
const MAX_FOLLOWED: usize = 2048;

/// A set of the locals that are followed.
#[derive(Clone)]
struct Set(SmallVec<[u64; 2]>);

impl Set {
    fn insert(&mut self, member: usize) {
        self.0[member / 64] |= 1 << (member % 64);
    }

    fn remove(&mut self, member: usize) {
        self.0[member / 64] &= !(1 << (member % 64));
    }

    fn extend(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(own, other)| own & other != 0)
    }
}

/// A local, and those that were merged into it.
#[derive(Clone)]
struct Class {
    members: Set,
    /// What is live where a member is set.
    conflicts: Set,
}

/// What is live where `break` and `continue` lead.
#[derive(Clone, Copy)]
struct Exits<'a> {
    broken: &'a Set,
    continued: &'a Set,
}

pub struct Liveness<'a> {
    numbers: Table<'a, Local, Option<u16>>,
    classes: Vec<Class>,
    /// What is live at the start of each loop's body, in the order of the code.
    loops: Vec<Set>,
    /// The assignments of one local to another, the last first.
    pub copies: Vec<(Local, Local)>,
    empty: Set,
}

impl<'a> Liveness<'a> {
    /// Follows the variables, and the values that are copied to or from one.
    pub fn new(tree: &Tree, stmts: &Stmts, scratch: &'a Bump) -> Self {
        let numbers = Table::new(tree.locals.len(), None, scratch);
        let empty = Set(SmallVec::new());
        let mut this = Self { numbers, classes: Vec::new(), loops: Vec::new(), copies: Vec::new(), empty };
        let mut count = 0;
        this.number(tree, stmts, &mut count);
        if count == 0 {
            return this;
        }
        this.empty = Set(smallvec![0; count.div_ceil(64)]);
        this.classes = vec![Class { members: this.empty.clone(), conflicts: this.empty.clone() }; count];
        this.classes.iter_mut().enumerate().for_each(|(number, class)| class.members.insert(number));
        let nothing = this.empty.clone();
        this.list(tree, stmts, &mut nothing.clone(), Exits { broken: &nothing, continued: &nothing }, true);
        this.loops.reverse();
        this
    }

    fn number(&mut self, tree: &Tree, stmts: &Stmts, count: &mut usize) {
        for stmt in stmts {
            stmt.lists().iter().for_each(|list| self.number(tree, list, count));
            let Stmt::Set(local, value) = *stmt else { continue };
            let source = tree.as_local(value);
            for local in [Some(local), source].into_iter().flatten() {
                let kind = tree.locals[local].kind;
                let matters = kind == LocalKind::Variable || kind == LocalKind::Value && source.is_some();
                if matters && self.numbers[local].is_none() && *count < MAX_FOLLOWED {
                    self.numbers[local] = Some(*count as u16);
                    *count += 1;
                }
            }
        }
    }

    fn number_of(&self, local: Local) -> Option<usize> {
        self.numbers[local].map(usize::from)
    }

    /// Turns what is `live` after the statements into what is live before them.
    fn list(&mut self, tree: &Tree, stmts: &Stmts, live: &mut Set, exits: Exits, is_final: bool) {
        for stmt in stmts.iter().rev() {
            match stmt {
                &Stmt::Set(local, value) => self.assign(local, tree.as_local(value), live, is_final),
                Stmt::Loop(it) => {
                    // Whatever a later round reads before it sets it, the first round reads too.
                    let (after, mut head) = (live.clone(), self.empty.clone());
                    let nothing = head.clone();
                    self.list(tree, &it.body, &mut head, Exits { broken: &after, continued: &nothing }, false);
                    live.clone_from(&head);
                    if is_final {
                        self.list(tree, &it.body, live, Exits { broken: &after, continued: &head }, true);
                        self.loops.push(head);
                    }
                }
                Stmt::If { .. } | Stmt::Switch { .. } => {
                    let after = std::mem::replace(live, self.empty.clone());
                    for arm in stmt.lists().iter().rev() {
                        let mut before = after.clone();
                        self.list(tree, arm, &mut before, exits, is_final);
                        live.extend(&before);
                    }
                }
                Stmt::Break => live.clone_from(exits.broken),
                Stmt::Continue => live.clone_from(exits.continued),
                Stmt::Return(_) => live.clone_from(&self.empty),
                Stmt::Declare { .. } | Stmt::Store { .. } | Stmt::Evaluate(_) | Stmt::Discard => {}
            }
            for expr in stmt.exprs() {
                tree.for_each_local(expr, &mut |local| {
                    self.number_of(local).into_iter().for_each(|it| live.insert(it))
                });
            }
        }
    }

    fn assign(&mut self, local: Local, source: Option<Local>, live: &mut Set, is_final: bool) {
        let Some(number) = self.number_of(local) else { return };
        live.remove(number);
        if !is_final {
            return;
        }
        // A copy has the same value as its source, so they may share a name. The source is made live again next.
        if let Some((source, source_number)) = source.and_then(|source| Some((source, self.number_of(source)?))) {
            live.remove(source_number);
            self.copies.push((local, source));
        }
        self.classes[number].conflicts.extend(live);
    }

    /// Makes `other` part of `local`, unless one is set while the other is live.
    pub fn merge(&mut self, local: Local, other: Local) -> bool {
        let (Some(a), Some(b)) = (self.number_of(local), self.number_of(other)) else { return false };
        let Ok([a, b]) = self.classes.get_disjoint_mut([a, b]) else { return false };
        let can_merge = !a.conflicts.meets(&b.members) && !b.conflicts.meets(&a.members);
        if can_merge {
            a.members.extend(&b.members);
            a.conflicts.extend(&b.conflicts);
        }
        can_merge
    }

    /// Whether a local may carry a value into a round of the loop with this position in the code.
    pub fn enters(&self, local: Local, position: usize) -> bool {
        self.number_of(local).is_none_or(|number| self.classes[number].members.meets(&self.loops[position]))
    }
}
