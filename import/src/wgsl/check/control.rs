//! Control flow, with WGSL's analysis of how each statement can end.

use super::{Checker, Form, Operand};
use crate::wgsl::code::Op;
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::syntax::Kind;
use crate::wgsl::types::{Scalar, Ty};
use std::ops::Range;

/// A set of the ways in which statements can end.
type Behaviors = u8;
const NEXT: Behaviors = 1;
const BREAK: Behaviors = 2;
const CONTINUE: Behaviors = 4;
const RETURN: Behaviors = 8;

#[derive(Default)]
pub struct Control {
    /// Of the statements so far in the innermost braces.
    behaviors: Behaviors,
    open: Vec<Statement>,
    /// The loops and switches among those, by position.
    breakable: Vec<usize>,
    /// For each `continuing` that is open, the locals that a `continue` can skip.
    skipped: Vec<Range<u32>>,
}

/// An `if`, a loop or a `switch` that has not ended.
struct Statement {
    kind: Construct,
    at: Position,
    before: Behaviors,
    /// Of its branches that have ended.
    branches: Behaviors,
}

enum Construct {
    If {
        has_else: bool,
    },
    /// With how many locals there were at its first `continue`.
    Loop {
        first_continue: Option<u32>,
        is_continuing: bool,
    },
    /// With the selector and all the cases so far.
    Switch {
        numbers: Vec<Operand>,
        has_default: bool,
    },
}

impl Control {
    pub fn begin(&mut self) {
        self.behaviors = NEXT;
    }

    pub fn goes_on(&self) -> bool {
        self.behaviors & NEXT != 0
    }

    /// Adds a statement. One that is never reached adds nothing.
    fn then(&mut self, behaviors: Behaviors) {
        if self.goes_on() {
            self.behaviors = self.behaviors & !NEXT | behaviors;
        }
    }

    fn open(&mut self, kind: Construct, at: Position) {
        if !matches!(kind, Construct::If { .. }) {
            self.breakable.push(self.open.len());
        }
        let inside = if matches!(kind, Construct::Switch { .. }) { 0 } else { NEXT };
        self.open.push(Statement { kind, at, before: std::mem::replace(&mut self.behaviors, inside), branches: 0 });
    }

    fn next_branch(&mut self) -> &mut Construct {
        let statement = self.open.last_mut().expect("the parser opens a statement first");
        statement.branches |= std::mem::replace(&mut self.behaviors, NEXT);
        &mut statement.kind
    }

    /// The loops and switches around, from the inside out.
    fn around(&self) -> impl Iterator<Item = (usize, &Construct)> {
        self.breakable.iter().rev().map(|&position| (position, &self.open[position].kind))
    }
}

fn is_continuing((_, construct): (usize, &Construct)) -> bool {
    matches!(construct, Construct::Loop { is_continuing: true, .. })
}

impl Checker<'_, '_> {
    pub fn check_not_skipped(&self, local: u32, at: Position) -> Outcome {
        if self.control.skipped.iter().any(|skipped| skipped.contains(&local)) {
            fail!(at, "a `continue` can skip the declaration of this"; "declare it before the first `continue`");
        }
        Ok(())
    }

    pub fn control_flow(&mut self, kind: Kind, at: Position) -> Outcome {
        let wanted = match kind {
            Kind::If | Kind::BreakUnless | Kind::BreakIf => Some(Ty::BOOL),
            Kind::Return { has_value } if has_value == (self.function.result == Ty::Void) => {
                fail!(at, "`{}` returns {}", self.function.name, self.name_of(self.function.result));
            }
            Kind::Return { has_value: true } => Some(self.function.result),
            _ => None,
        };
        let operand = wanted.map(|ty| (self.pop(), ty)).map(|(operand, ty)| self.coerce(operand, ty)).transpose()?;
        let (control, locals) = (&mut self.control, self.locals.len() as u32);
        let op = match kind {
            Kind::If => {
                control.open(Construct::If { has_else: false }, at);
                Op::If
            }
            Kind::Else => {
                *control.next_branch() = Construct::If { has_else: true };
                Op::Else
            }
            Kind::Loop => {
                control.open(Construct::Loop { first_continue: None, is_continuing: false }, at);
                Op::Loop
            }
            Kind::Continuing => {
                if let Construct::Loop { first_continue, is_continuing } = control.next_branch() {
                    *is_continuing = true;
                    let skipped = first_continue.unwrap_or(locals)..locals;
                    control.skipped.push(skipped);
                }
                Op::Continuing
            }
            Kind::BreakUnless | Kind::BreakIf => {
                control.then(NEXT | BREAK);
                if matches!(kind, Kind::BreakIf) { Op::BreakIf } else { Op::BreakUnless }
            }
            Kind::Break => {
                if control.around().next().is_none_or(is_continuing) {
                    fail!(at, "`break` must be in a `switch` or in a loop's body"; "`continuing` can end in `break if`");
                }
                control.then(BREAK);
                Op::Break
            }
            Kind::Continue => {
                let innermost = control.around().find(|around| matches!(around.1, Construct::Loop { .. }));
                match innermost.map(|around| around.0).map(|position| &mut control.open[position].kind) {
                    Some(Construct::Loop { first_continue, is_continuing: false }) => {
                        first_continue.get_or_insert(locals)
                    }
                    _ => fail!(at, "`continue` must be in a loop's body"),
                };
                control.then(CONTINUE);
                Op::Continue
            }
            Kind::Return { .. } => {
                if control.around().any(is_continuing) {
                    fail!(at, "`return` cannot be in `continuing`");
                }
                control.then(RETURN);
                Op::Return
            }
            Kind::Switch => return self.switch(at),
            Kind::Case { count, is_default } => return self.case(count, is_default, at),
            Kind::End => self.end()?,
            _ => unreachable!("every other node has been checked"),
        };
        self.emit(op, Ty::Void, operand.as_slice(), at);
        Ok(())
    }

    /// A selector or a case as a word. Whether it fits the type of the others is checked at the end.
    fn switch_word(&mut self, operand: Operand) -> Outcome<Operand> {
        match operand.ty.scalar().filter(|_| operand.is_value()) {
            Some(Scalar::I32 | Scalar::U32 | Scalar::AbstractInt) if operand.is_constant() => {
                Ok(Operand { ty: Ty::U32, ..operand })
            }
            Some(Scalar::I32 | Scalar::U32) => Ok(operand),
            _ => Err(self.expected("an `i32` or a `u32`", operand)),
        }
    }

    fn switch(&mut self, at: Position) -> Outcome {
        let selector = self.pop();
        let word = self.switch_word(selector)?;
        self.emit(Op::Switch, Ty::Void, &[word], at);
        self.control.open(Construct::Switch { numbers: vec![selector], has_default: false }, at);
        Ok(())
    }

    fn case(&mut self, count: u32, is_default: bool, at: Position) -> Outcome {
        let mut cases = self.pop_many(count);
        if let Construct::Switch { numbers, has_default } = self.control.next_branch() {
            if is_default && std::mem::replace(has_default, true) {
                fail!(at, "a `switch` has only one `default`");
            }
            numbers.extend_from_slice(&cases);
        }
        for case in &mut cases {
            *case = self.switch_word(*case)?;
            if !matches!(case.form, Form::Constant(_)) {
                fail!(case.at, "a case must be a constant expression");
            }
        }
        self.emit(Op::Case { is_default }, Ty::Void, &cases, at);
        Ok(())
    }

    fn end(&mut self) -> Outcome<Op> {
        let Statement { kind, at, before, branches } =
            self.control.open.pop().expect("the parser opens a statement first");
        let all = branches | std::mem::replace(&mut self.control.behaviors, before);
        let left = |all: Behaviors| if all & BREAK != 0 { all & !BREAK | NEXT } else { all };
        self.control.breakable.pop_if(|&mut position| position == self.control.open.len());
        let behaviors = match kind {
            Construct::If { has_else } => all | if has_else { 0 } else { NEXT },
            Construct::Loop { .. } => {
                self.control.skipped.pop();
                if branches == RETURN { RETURN } else { left(all & !(NEXT | CONTINUE)) }
            }
            Construct::Switch { has_default: false, .. } => fail!(at, "a `switch` needs a `default`"),
            Construct::Switch { numbers, .. } => self.check_cases(&numbers).map(|()| left(all))?,
        };
        if behaviors == 0 {
            fail!(at, "this loop has no way out");
        }
        self.control.then(behaviors);
        Ok(Op::End { reconverges: behaviors == NEXT })
    }

    fn check_cases(&mut self, numbers: &[Operand]) -> Outcome {
        let ty = numbers.iter().map(|number| number.ty).find(|&ty| ty != Scalar::AbstractInt.into()).unwrap_or(Ty::I32);
        let mut seen = rustc_hash::FxHashSet::default();
        for (position, &number) in numbers.iter().enumerate() {
            let number = self.coerce(number, ty)?;
            if position > 0 && !seen.insert(self.integer(number, 0).unwrap_or_default() as u32) {
                fail!(number.at, "an earlier case has the same number");
            }
        }
        Ok(())
    }
}
