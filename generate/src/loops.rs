//! Counted loops, in the shapes that unrolling, hoisting and pointer walks look for.

use crate::numbers::literal;
use crate::pointers::Pointer;
use crate::writer::{I1, I32, I64, Kind, Label, Role, Writer};
use warpline_ir::Type;

/// How often a thread may come to one place.
const MAX_WEIGHT: u32 = 48;

/// A counter that goes from `start` by `step` while `cond` holds between it and `end`.
struct Count {
    kind: Kind,
    start: String,
    step: String,
    end: String,
    cond: &'static str,
    flags: &'static str,
    /// Its greatest value in the body, if it is never negative there.
    bound: Option<u32>,
    /// For a pointer: what it is in the body.
    walker: Option<Kind>,
}

impl Writer<'_> {
    /// Notes that what follows runs up to `times` times, if that is affordable.
    pub fn repeat(&mut self, times: u32) -> Option<()> {
        let scope = self.scope();
        (scope.weight * times <= MAX_WEIGHT).then(|| (scope.weight, scope.in_loop) = (scope.weight * times, true))
    }

    /// From `least` to `most` rounds.
    fn rounds(&mut self, ty: Type, least: u32, most: u32) -> String {
        if self.one_in(3) {
            return literal(ty, most.into());
        }
        let some = emit!(self, I32, "urem {}, {}", self.selector(), most - least + 1);
        let rounds = emit!(self, I32, "add {some}, {least}");
        self.resize(&rounds, I32, ty)
    }

    fn count(&mut self, least: u32, most: u32) -> Count {
        let ty = self.pick(&[I32, I32, I32, I64, I64, Type::I16, Type::I8]);
        let (rounds, size) = (self.rounds(ty, least, most), self.pick(&[1, 1, 1, 2, 3, 4]));
        let step = match self.one_in(5) {
            true => self.rounds(ty, 1, size),
            false => literal(ty, size.into()),
        };
        let distance = emit!(self, ty, "mul {rounds}, {step}");
        let (kind, zero) = (Kind::Number(ty), literal(ty, 0));
        let up = Count { kind, start: zero, step, end: distance, cond: "slt", flags: "", bound: None, walker: None };
        match self.below(8) {
            0..=2 => {
                let (cond, flags) = (self.word("slt ult ne"), self.word("nsw _ nuw"));
                Count { cond, flags, bound: Some((most - 1) * size), ..up }
            }
            3 => {
                let start = literal(ty, i64::from(self.below(16)) - 8);
                let last = emit!(self, ty, "sub {}, 1", emit!(self, ty, "add {start}, {}", up.end));
                Count { start, end: last, cond: self.word("sle slt"), flags: self.word("nsw _"), ..up }
            }
            4 => {
                let step = emit!(self, ty, "sub {ty} 0, {}", up.step);
                let (cond, flags) = (self.word("sgt ugt ne"), self.word("nsw _"));
                Count { start: up.end, end: up.start, step, cond, flags, bound: Some(most * size), ..up }
            }
            5 if !self.draft.scope.uniform => self.walk(&rounds, ty, most).unwrap_or(up),
            _ => {
                // It meets its end exactly, so it may wrap on the way.
                let start = if self.draft.scope.uniform { self.constant(ty) } else { self.second(ty, 0) };
                let end = emit!(self, ty, "add {start}, {}", up.end);
                Count { start, end, cond: self.word("ne slt ult"), ..up }
            }
        }
    }

    fn walk(&mut self, rounds: &str, ty: Type, most: u32) -> Option<Count> {
        let Pointer { name, class } = self.pointer_where(|class| class.room >= most * class.content.unit().max(4))?;
        let (unit, rounds) = (class.content.unit().max(4), self.resize(rounds, ty, I64));
        let end = emit!(self, class.ty(), "ptr_add {name}, {rounds} * {unit}");
        let walker = Some(Kind::Pointer(class.advanced(unit, (most - 1) * unit)));
        let (step, cond) = (format!("i64 {unit} * 1"), self.word("ne ult"));
        // Outside the body it may be past the end, where nothing else may use it.
        Some(Count { kind: Kind::Number(class.ty()), start: name, step, end, cond, flags: "", bound: None, walker })
    }

    /// Memory in which the counter picks a row, with the class of an element; a width and a column; an element's size.
    fn matrix(&mut self, count: &Count) -> Option<(Pointer, [String; 2], u32)> {
        let (ty, last) = (count.kind.ty(), 2 * count.bound.filter(|_| count.kind.ty().bits() >= 32)? + 1);
        let Pointer { name, class } = self.pointer_where(|class| class.room >= (last + 1) * class.content.unit())?;
        let unit = if class.room >= (last + 1) * 4 { class.content.unit().max(4) } else { class.content.unit() };
        let sizes = [3, 2].map(|limit| emit!(self, ty, "urem {}, {limit}", self.known(ty)));
        Some((Pointer { name, class: class.advanced(unit, last * unit) }, sizes, unit))
    }

    fn test(&mut self, count: &Count, counter: usize, body: &Label, end: &Label) {
        let (now, limit) = (self.current(counter), &count.end);
        let (opposite, mirrored) = match count.cond {
            "slt" => ("sge", "sgt"),
            "ult" => ("uge", "ugt"),
            "sle" => ("sgt", "sge"),
            "sgt" => ("sle", "slt"),
            "ugt" => ("ule", "ult"),
            _ => ("eq", "ne"),
        };
        let (test, then, otherwise) = match self.below(4) {
            0 | 1 => (format!("{} {now}, {limit}", count.cond), body, end),
            2 => (format!("{mirrored} {limit}, {now}"), body, end),
            _ => (format!("{opposite} {now}, {limit}"), end, body),
        };
        put!(self, "branch {}, {}, {}", emit!(self, I1, "icmp {test}"), self.edge(then), self.edge(otherwise));
    }

    /// `begin` writes the start of its body.
    pub fn counted_loop(&mut self, begin: impl FnOnce(&mut Self)) -> Option<()> {
        let most = self.pick(&[2, 3, 1, 4, 4, 7, 8, 11, 19]).min(MAX_WEIGHT / self.draft.scope.weight);
        (most > 0).then_some(())?;
        let (outer, tests_first) = (self.draft.scope.clone(), !self.one_in(3));
        self.choose_uniformity();
        let count = self.count(u32::from(!tests_first), most);
        self.repeat(most)?;
        let matrix = if self.one_in(3) { self.matrix(&count) } else { None };
        let (ty, end) = (count.kind.ty(), self.label());
        let counter = self.keep(count.start.clone(), count.kind.clone(), Role::Counter);
        let [head, body, next] = [(); 3].map(|()| self.label());
        let inner = self.draft.scope.clone();
        self.jump(&head);
        self.enter(&head, &inner);
        if self.one_in(4) {
            self.draft.code.pop();
            put!(self, "unroll({})", self.word("full never 2 3"));
        }
        if tests_first {
            self.test(&count, counter, &body, &end);
            self.enter(&body, &inner);
        }
        let now = self.current(counter);
        self.scope().indexes.extend(count.bound.map(|bound| (now.clone(), ty, bound)));
        if let Some((Pointer { name, class }, [width, column], unit)) = matrix {
            let index = emit!(self, ty, "add nsw {}, {column}", emit!(self, ty, "mul nsw {now}, {width}"));
            let element = Pointer { name: emit!(self, class.ty(), "ptr_add {name}, {index} * {unit}"), class };
            self.load_from(&element);
            self.keep_pointer(element);
        }
        if let Some(walker) = count.walker.clone() {
            self.keep(now, walker, Role::Fixed);
        } else if inner.uniform && ty == I32 {
            self.scope().common.push(now);
        }
        self.scope().exits.extend([end.clone(), next.clone()]);
        begin(self);
        self.statements();
        self.jump(&next);
        self.enter(&next, &inner);
        let op = if ty.is_ptr() { "ptr_add" } else { "add" };
        self.scope().values[counter].name =
            emit!(self, ty, "{op} {} {}, {}", count.flags, self.current(counter), count.step);
        if tests_first {
            self.jump(&head)
        } else {
            self.test(&count, counter, &head, &end)
        }
        self.enter(&end, &outer);
        Some(())
    }
}
