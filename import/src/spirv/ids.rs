//! What each id stands for.

use super::binary::Id;
use super::code::Address;
use super::errors::{Error, invalid, unsupported};
use super::types::TypeId;
use crate::shader::Outcome;
use warpline_ir::Value;

#[derive(Clone, Copy)]
pub enum Def<'a> {
    Type(TypeId),
    Constant(TypeId, Constant<'a>),
    /// By its position among those at module scope.
    Variable(usize),
    Function(usize),
    /// The results of the function that is being translated, as in [`Val`](super::code::Val).
    Lanes(TypeId, Span),
    Memory(Address),
    Pointer(TypeId, Address),
    /// By its position in that function.
    Block(usize),
    String(&'a [u32]),
    Set(Set),
    /// A file of the debug information, with the string that names it.
    Source(Id),
    /// A constant that is an error only if it is used.
    Unsupported(&'static str),
}

#[derive(Clone, Copy)]
pub enum Constant<'a> {
    /// Values of the [`Pool`](super::pool::Pool).
    Lanes(Span),
    /// The members or elements of a type that is kept in memory.
    Parts(&'a [Id]),
    /// Of such a type.
    Zero,
}

/// A set of extended instructions.
#[derive(Clone, Copy)]
pub enum Set {
    Glsl,
    DebugInfo,
    /// One whose instructions can be dropped.
    NonSemantic,
    Unknown,
}

/// A range of the scalars that [`Ids`] keeps.
#[derive(Clone, Copy)]
pub struct Span {
    start: u32,
    length: u32,
}

/// How much was defined at some time.
#[derive(Clone, Copy)]
pub struct Mark(usize, usize);

pub struct Ids<'a> {
    /// For each id, one more than its position in `defs`, or 0. The pages that no id is in are never touched.
    positions: Vec<u32>,
    defs: Vec<(Id, Def<'a>)>,
    scalars: Vec<Value>,
}

impl<'a> Ids<'a> {
    pub fn new(bound: u32) -> Self {
        Self { positions: vec![0; bound as usize], defs: Vec::new(), scalars: Vec::new() }
    }

    #[inline]
    pub fn define(&mut self, id: Id, def: Def<'a>) -> Outcome {
        match self.positions.get_mut(id as usize).filter(|_| id != 0) {
            Some(position @ 0) => *position = self.defs.len() as u32 + 1,
            Some(_) => return Err(invalid(format_args!("%{id} is defined twice"))),
            None => return Err(invalid(format_args!("%{id} is outside the header's bound"))),
        }
        self.defs.push((id, def));
        Ok(())
    }

    #[inline]
    pub fn get(&self, id: Id) -> Outcome<Def<'a>> {
        match self.positions.get(id as usize) {
            Some(&position @ 1..) => Ok(self.defs[position as usize - 1].1),
            _ => Err(invalid(format_args!("%{id} is not defined before this use"))),
        }
    }

    #[inline]
    pub fn ty(&self, id: Id) -> Outcome<TypeId> {
        if let Def::Type(ty) = self.get(id)? { Ok(ty) } else { Err(self.is_not(id, "a type")) }
    }

    /// The error for an id that is defined, but not as `what`.
    #[cold]
    pub fn is_not(&self, id: Id, what: &str) -> Error {
        match self.get(id) {
            Ok(Def::Unsupported(what)) => unsupported(what),
            _ => invalid(format_args!("%{id} is not {what}")),
        }
    }

    #[inline]
    pub fn keep(&mut self, scalars: &[Value]) -> Span {
        let start = self.scalars.len() as u32;
        self.scalars.extend_from_slice(scalars);
        Span { start, length: scalars.len() as u32 }
    }

    #[inline]
    pub fn scalars(&self, span: Span) -> &[Value] {
        &self.scalars[span.start as usize..][..span.length as usize]
    }

    pub fn mark(&self) -> Mark {
        Mark(self.defs.len(), self.scalars.len())
    }

    /// Forgets what was defined since a mark, as at a function's end.
    pub fn forget(&mut self, Mark(defs, scalars): Mark) {
        self.defs.drain(defs..).for_each(|(id, _)| self.positions[id as usize] = 0);
        self.scalars.truncate(scalars);
    }
}
