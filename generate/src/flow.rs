//! Branches, switches, jumps out of them, and graphs with no structure at all.

use crate::calls::Form;
use crate::numbers::literal;
use crate::writer::{I1, I32, Kind, Role, Writer};
use crate::{Dialect, THREADS};

impl Writer<'_> {
    /// Decides whether the construct that starts here keeps the workgroup together.
    pub fn choose_uniformity(&mut self) {
        self.scope().uniform &= self.one_in(2);
    }

    /// An `i32` to branch on, which keeps the threads together if they are.
    pub fn selector(&mut self) -> String {
        if !self.draft.scope.uniform {
            return self.number(I32, 1);
        }
        let common = self.draft.scope.common.clone();
        let [a, b] = [(); 2].map(|()| self.recent(&common).expect("a uniform function has a common value"));
        let mixed = emit!(self, I32, "mul {a}, {}", 0x0123_4567 + 0x0002_4682 * self.below(256));
        emit!(self, I32, "lshr {}, 13", emit!(self, I32, "add {mixed}, {b}"))
    }

    pub fn branch_condition(&mut self) -> String {
        if self.draft.scope.uniform { emit!(self, I1, "trunc {}", self.selector()) } else { self.condition() }
    }

    /// Writes what only the threads for which `condition` holds do.
    pub fn when(&mut self, condition: &str, write: impl FnOnce(&mut Self)) {
        let (outer, then, join) = (self.draft.scope.clone(), self.fresh("b"), self.label());
        put!(self, "branch {condition}, {then}, {}\n{then}:", self.edge(&join));
        self.scope().uniform = false;
        write(self);
        self.jump(&join);
        self.enter(&join, &outer);
    }

    /// Writes a side block that ends in its own terminator.
    pub fn leave_when(&mut self, condition: &str, write: impl FnOnce(&mut Self)) {
        let (outer, [side, next]) = (self.draft.scope.clone(), [(); 2].map(|()| self.fresh("b")));
        put!(self, "branch {condition}, {side}, {next}\n{side}:");
        write(self);
        self.draft.scope = outer;
        put!(self, "{next}:");
    }

    /// A branch or a switch, whose arms may fall into later ones.
    pub fn choice(&mut self) {
        let outer = self.draft.scope.clone();
        self.choose_uniformity();
        let (count, join) = (self.pick(&[1, 2, 2, 3, 4]), self.label());
        let arms = Vec::from_iter((0..count).map(|_| self.label()).chain([join.clone()]));
        if count <= 2 && !self.one_in(5) {
            put!(self, "branch {}, {}, {}", self.branch_condition(), self.edge(&arms[0]), self.edge(&arms[1]));
        } else {
            let (ty, any) = (self.pick(&[I32, I32, warpline_ir::Type::I64, warpline_ir::Type::I8]), self.selector());
            let (small, first) = (emit!(self, I32, "and {any}, 7"), self.interesting(ty));
            let selector = emit!(self, ty, "add {}, {}", self.resize(&small, I32, ty), literal(ty, first));
            let mut cases = vec![self.edge(&arms[count])];
            for case in 0..count + self.below(3) as usize {
                let number = ty.signed(first.wrapping_add(case as i64) as u64 & ty.mask());
                cases.push(format!("{number}: {}", self.edge(&arms[case % count])));
            }
            put!(self, "switch {selector}, {}", cases.join(", "));
        }
        self.scope().exits.push(join.clone());
        let inner = self.draft.scope.clone();
        for at in 0..count {
            self.enter(&arms[at], &inner);
            self.statements();
            let next = if self.one_in(5) { &arms[at + 1] } else { &join };
            self.jump(next);
        }
        self.enter(&join, &outer);
    }

    /// A `break`, `continue` or `return`.
    pub fn exit(&mut self) -> Option<()> {
        let scope = &self.draft.scope;
        let open = Vec::from_iter(scope.exits.iter().filter(|exit| scope.uniform || !exit.uniform).cloned());
        if self.early_returns && self.draft.form == Form::Kernel && self.one_in(2) {
            let is_upper = emit!(self, I1, "icmp uge {}, {}", emit!(self, I32, "local_id x"), THREADS / 2);
            let leaves = emit!(self, I1, "and {is_upper}, {}", self.condition());
            self.leave_when(&leaves, |writer| {
                writer.clean_up(0);
                put!(writer, "store %result, {}\n  return", writer.digest());
            });
            return Some(());
        }
        let (exit, condition) = (self.recent(&open)?, self.branch_condition());
        self.leave_when(&condition, |writer| writer.jump(&exit));
        Some(())
    }

    /// Blocks that jump anywhere among themselves, backwards only while their fuel lasts.
    pub fn random_graph(&mut self) -> Option<()> {
        let (outer, rounds) = (self.draft.scope.clone(), 1 + self.below(3));
        self.repeat(rounds + 1)?;
        self.choose_uniformity();
        let (end, count) = (self.label(), 2 + self.below(4) as usize);
        let fuel = self.keep(literal(I32, rounds.into()), Kind::Number(I32), Role::Counter);
        let blocks = Vec::from_iter((0..count).map(|_| self.label()).chain([end.clone()]));
        let (condition, second) = (self.branch_condition(), self.pick(&blocks));
        put!(self, "branch {condition}, {}, {}", self.edge(&blocks[0]), self.edge(&second));
        self.scope().exits.push(end.clone());
        let inner = self.draft.scope.clone();
        for at in 0..count {
            self.enter(&blocks[at], &inner);
            if inner.uniform {
                self.draft.scope.common.push(self.current(fuel));
            }
            self.absorb(&literal(I32, at as i64), I32);
            self.statements();
            let (target, mut condition) = (self.below(count as u32 + 1) as usize, self.branch_condition());
            let onward = if self.one_in(4) { self.pick(&blocks[at + 1..]) } else { blocks[at + 1].clone() };
            let onward = self.edge(&onward);
            if target <= at {
                let has_fuel = emit!(self, I1, "icmp sgt {}, 0", self.current(fuel));
                condition = emit!(self, I1, "and {condition}, {has_fuel}");
                self.scope().values[fuel].name = emit!(self, I32, "sub {}, 1", self.current(fuel));
            }
            put!(self, "branch {condition}, {}, {onward}", self.edge(&blocks[target]));
        }
        self.enter(&end, &outer);
        Some(())
    }

    /// Statements with memory or a coroutine of their own, which `open` makes.
    pub fn scoped(&mut self, open: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let (outer, end) = (self.draft.scope.clone(), self.label());
        self.scope().level += 1;
        self.scope().exits.push(end.clone());
        let opened = open(self);
        self.statements();
        self.jump(&end);
        self.enter(&end, &outer);
        opened
    }

    /// A way to fail, which no thread takes.
    pub fn dead_end(&mut self) {
        let (never, digest) = (self.never(), self.digest());
        self.leave_when(&never, |writer| match writer.below(4) {
            0 => put!(writer, "trap \"trapped with %d\", {digest}"),
            1 => put!(writer, "raise \"raised with %d\", {digest}"),
            2 if writer.dialect == Dialect::Native => {
                let result = emit!(writer, I32, "asm \"add.u32 $0, $1, 1;\", \"=r,r\", {digest}");
                put!(writer, "trap \"assembled %d\", {result}");
            }
            _ => put!(writer, "unreachable"),
        });
    }
}
