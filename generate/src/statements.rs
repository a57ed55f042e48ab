//! Choosing the next statement.

use crate::Dialect;
use crate::calls::Form;
use crate::writer::{I1, I32, Kind, Role, Writer};

/// Each block takes every variable, so their number is kept low.
const MAX_VARIABLES: usize = 6;
/// A bit for each kind of statement that needs a workgroup, or memory that the host gives only to a compute stage.
pub const NEEDS_COMPUTE: u32 = 1 << 11 | 1 << 13 | 0b111 << 16 | 0b11 << 21 | 0b11 << 30;

impl Writer<'_> {
    /// A few statements, or none.
    pub fn statements(&mut self) {
        while self.another(3) {}
    }

    /// Writes a statement, but for one time in `odds`.
    pub fn another(&mut self, odds: u32) -> bool {
        let start = self.choices.position();
        let goes_on = self.below(odds) != 0 && self.draft.cost < self.draft.budget;
        if goes_on {
            self.statement();
            self.choices.close_span(start);
        }
        goes_on
    }

    pub fn statement(&mut self) {
        if self.stage.is_some() && self.one_in(3) && self.shader_statement().is_some() {
            return;
        }
        let kind = self.below(32);
        if self.omitted >> kind & 1 != 0 || self.statement_of(kind).is_none() {
            self.stand_in(kind);
        }
    }

    /// What takes the place of a statement that cannot be here.
    fn stand_in(&mut self, kind: u32) {
        let written = match kind % 4 {
            0 => self.suspend().or_else(|| self.store()),
            1 => self.load(),
            _ => None,
        };
        written.unwrap_or_else(|| self.compute());
    }

    fn statement_of(&mut self, kind: u32) -> Option<()> {
        match kind {
            0 => self.compute(),
            1 => self.rounding()?,
            2 | 3 => self.assign()?,
            4 => self.load().map(|()| self.store_beside_others())?,
            5 | 6 => self.store()?,
            7 => self.update()?,
            8 | 9 => self.derive_pointer()?,
            10 => self.declare_memory(false),
            11 => self.use_global()?,
            12 => self.copy()?,
            13 => self.atomic()?,
            14 | 15 => self.exit()?,
            16 | 17 if matches!(self.draft.form, Form::Coroutine { .. }) => self.suspend()?,
            16 => self.synchronize()?,
            17 => self.subgroup()?,
            18 => self.rarity()?,
            19 | 20 => self.call()?,
            21 => self.call_routine(false)?,
            22 if self.one_in(4) => self.list_on_the_stack()?,
            22 if self.one_in(8) => self.cycle_through_the_heap()?,
            22 => self.awkward_address()?,
            _ => {
                self.depth = self.depth.checked_sub(1)?;
                let written = self.compound(kind);
                self.depth += 1;
                written?;
            }
        }
        Some(())
    }

    fn compound(&mut self, kind: u32) -> Option<()> {
        match kind {
            23 | 24 => self.choice(),
            25..=27 => self.counted_loop(Self::statement)?,
            28 => self.random_graph()?,
            29 => self.scoped(|writer| {
                writer.declare_memory(true);
                writer.statement();
                writer.load()
            })?,
            _ => self.consume()?,
        }
        Some(())
    }

    fn compute(&mut self) {
        let ty = self.favoured_type();
        let value = self.number(ty, 3);
        self.absorb(&value, ty);
    }

    /// Declares a variable, or changes one.
    fn assign(&mut self) -> Option<()> {
        let values = &self.draft.scope.values;
        let variables = Vec::from_iter((1..values.len()).filter(|&at| values[at].role == Role::Variable));
        let Some(at) = self.recent(&variables).filter(|_| variables.len() >= MAX_VARIABLES || !self.one_in(4)) else {
            self.declare_variable();
            return Some(());
        };
        let (old, kind) = (self.current(at), self.draft.scope.values[at].kind.clone());
        self.scope().values[at].name = match &kind {
            Kind::Pointer(class) => self.pointer_of(class)?,
            Kind::Number(ty) if ty.is_int() && self.one_in(2) => emit!(self, ty, "add {old}, {}", self.number(*ty, 1)),
            Kind::Number(ty) => self.number(*ty, 2),
        };
        self.keep(old, kind, Role::Fixed);
        Some(())
    }

    pub fn declare_variable(&mut self) {
        let (name, kind) = match self.pointer_where(|_| true) {
            Some(pointer) if self.one_in(3) => {
                let class = self.widened(&pointer.class);
                (self.cast(&pointer, class.space), Kind::Pointer(class))
            }
            _ => {
                let ty = if self.one_in(4) { I1 } else { self.favoured_type() };
                (self.number(ty, 0), Kind::Number(ty))
            }
        };
        self.keep(name, kind, Role::Variable);
    }

    fn rarity(&mut self) -> Option<()> {
        match self.below(8) {
            0 | 1 => self.position(),
            2 => self.approximate(),
            3 | 4 => self.dead_end(),
            5 if self.draft.scope.weight == 1 => {
                let is_chosen = emit!(self, I1, "icmp eq {}, 1", emit!(self, I32, "local_id x"));
                self.when(&is_chosen, |writer| put!(writer, "print \"digest %x\\n\", {}", writer.digest()));
            }
            6 if self.dialect >= Dialect::Vulkan => {
                put!(self, "fence {}", self.ordering("acquire release acq_rel seq_cst"))
            }
            7 if self.dialect == Dialect::Native && self.one_in(2) => self.overlay()?,
            _ => self.contend()?,
        }
        Some(())
    }
}
