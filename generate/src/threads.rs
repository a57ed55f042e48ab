//! What threads do together: barriers, exchanges through memory, and subgroup operations.

use crate::writer::{I1, I32, Writer};
use crate::{Dialect, THREADS};
use warpline_ir::{Space, Type};

impl Writer<'_> {
    pub fn position(&mut self) {
        let value = match self.below(6) {
            0 => emit!(self, I32, "lane_id"),
            1 => emit!(self, I32, "umin {}, {THREADS}", emit!(self, I32, "subgroup_size")),
            _ => emit!(self, I32, "{} {}", self.word("local_id group_id group_size group_count"), self.word("x x y z")),
        };
        self.observe(value, I32);
    }

    pub fn synchronize(&mut self) -> Option<()> {
        self.draft.scope.uniform.then_some(())?;
        let common = match self.below(6) {
            0 => {
                put!(self, "barrier");
                return Some(());
            }
            1 => emit!(self, I32, "barrier_count {}", self.condition()),
            2 | 3 => self.broadcast(),
            _ => return self.read_neighbour(),
        };
        self.scope().common.push(common.clone());
        self.observe(common, I32);
        Some(())
    }

    /// The first thread's digest, in all threads.
    fn broadcast(&mut self) -> String {
        let word = self.global(Space::Shared, 4, "");
        let is_first = emit!(self, I1, "icmp eq {}, 0", emit!(self, I32, "local_id x"));
        self.when(&is_first, |writer| put!(writer, "store {word}, {}", writer.digest()));
        if self.one_in(2) {
            return emit!(self, I32, "uniform_load {word}");
        }
        put!(self, "barrier");
        let value = emit!(self, I32, "load {word}");
        put!(self, "barrier");
        value
    }

    fn read_neighbour(&mut self) -> Option<()> {
        let array = self.array_where(|array| matches!(array.space, Space::Shared | Space::Global))?;
        let own = self.own_row(&array);
        self.keep_pointer(own);
        self.store();
        let staying = if self.early_returns { THREADS / 2 } else { THREADS };
        let neighbour = emit!(self, I32, "and {}, {}", self.known(I32), staying - 1);
        let row = self.row(&array, &neighbour);
        put!(self, "barrier");
        self.load_from(&row);
        put!(self, "barrier");
        Some(())
    }

    /// The workgroup is one subgroup, so no result depends on how many more lanes that has.
    pub fn subgroup(&mut self) -> Option<()> {
        (self.draft.scope.uniform && !self.early_returns).then_some(())?;
        let all = (1 << THREADS) - 1;
        // On PTX, only a mask makes lanes meet again after a branch.
        let members = if self.dialect == Dialect::Native { all } else { self.pick(&[0, all]) };
        let ty = self.favoured_type();
        let (result, ty) = match self.below(8) {
            0 => (emit!(self, I32, "ballot {}, {members}, {}", self.condition(), self.below(2)), I32),
            1 => (emit!(self, I1, "{} {}, {members}", self.word("vote_all vote_any"), self.condition()), I1),
            2 if self.dialect >= Dialect::Vulkan => {
                put!(self, "subgroup_barrier {members}");
                return Some(());
            }
            2..=4 if ty.is_float() => {
                let word = self.known(I32);
                let (value, op) = (self.tame_from(&word, I32, ty.lane()), self.word("fadd fmin fmax"));
                let total =
                    emit!(self, ty.lane(), "subgroup_reduce {op} {} {value}, {members}", self.word("all inclusive"));
                let doubled = emit!(self, ty.lane(), "fadd {total}, {total}");
                (emit!(self, Type::I8, "fptosi {doubled}"), Type::I8)
            }
            2..=4 => {
                let (op, scan) =
                    (self.word("add mul and or xor smin smax umin umax"), self.word("all inclusive exclusive"));
                (emit!(self, ty, "subgroup_reduce {op} {scan} {}, {members}", self.number(ty, 1)), ty)
            }
            5 if self.one_in(2) => {
                self.shuffle_in_both_arms(all);
                return Some(());
            }
            _ => {
                let (op, width) = (self.word("shuffle shuffle_xor shuffle_up shuffle_down"), self.pick(&[8, 4, 2, 0]));
                let width = if op == "shuffle_down" && width == 0 { THREADS } else { width };
                let any = if op == "shuffle" { self.number(I32, 0) } else { self.selector() };
                let selector = emit!(self, I32, "and {any}, {}", THREADS - 1);
                (emit!(self, ty, "{op} {}, {selector}, {width}, {members}", self.number(ty, 1)), ty)
            }
        };
        self.observe(result, ty);
        Some(())
    }

    /// The mask names the lanes of both arms, so each waits for the other.
    fn shuffle_in_both_arms(&mut self, members: u32) {
        let (op, selector, condition) =
            (self.word("shuffle_xor shuffle shuffle_up"), self.below(THREADS), self.condition());
        let (outer, join, arms) = (self.draft.scope.clone(), self.label(), [(); 2].map(|()| self.fresh("b")));
        put!(self, "branch {condition}, {}, {}", arms[0], arms[1]);
        for (arm, factor) in arms.iter().zip([3, 5]) {
            self.draft.scope = outer.clone();
            put!(self, "{arm}:");
            let offered = emit!(self, I32, "mul {}, {factor}", self.digest());
            let taken = emit!(self, I32, "{op} {offered}, {selector}, {THREADS}, {members}");
            self.absorb(&taken, I32);
            self.jump(&join);
        }
        self.enter(&join, &outer);
    }
}
