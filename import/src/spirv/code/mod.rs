//! One function's code.
//!
//! A scalar, a vector, a matrix or a small struct is a list of IR values. A value with an array in it lies in memory
//! that nothing changes while the value is in scope.

mod addresses;
mod arithmetic;
mod atomics;
mod blocks;
mod calls;
mod composites;
mod glsl;
mod images;
mod instructions;
mod matrices;
mod memory;
mod operands;
mod products;
mod stages;
mod subgroups;
mod varyings;

pub use addresses::Address;
pub use calls::function;
pub use operands::specialization_operation;
pub use stages::entry_point;

use super::Reader;
use super::binary::{Id, string};
use super::errors::Line;
use super::ids::Def;
use super::types::TypeId;
use crate::shader::frame::Frame;
use crate::shader::{Lanes, Outcome};
use rustc_hash::FxHashMap;
use warpline_ir::{Block, Builder, Loc, Scope, ScopeData, Str, Value};

/// What an instruction yields.
pub enum Val {
    Lanes(Lanes),
    /// A value that is kept in memory.
    Memory(Address),
    Pointer(Address),
}

impl From<Value> for Val {
    fn from(value: Value) -> Self {
        Self::Lanes(smallvec::smallvec![value])
    }
}

/// An instruction that has a result.
#[derive(Clone, Copy)]
struct Operation<'a> {
    op: spirv::Op,
    result_type: Id,
    /// Those after the result's id.
    operands: &'a [u32],
}

/// What `OpReturn` does.
#[derive(Clone, Copy)]
enum Exit {
    /// The pool has no returns, and only pure instructions.
    Pool,
    /// `place` is where a result that is kept in memory goes.
    Return { ty: TypeId, place: Option<Address>, kills: bool },
    /// An entry point gathers its outputs in this block.
    Outputs(Block),
}

struct Translator<'t, 'a> {
    reader: &'t mut Reader<'a>,
    b: Builder<'t>,
    frame: Frame,
    exit: Exit,
    graph: blocks::Graph,
    /// The values of the pool that the first block computes too.
    copies: FxHashMap<Value, Value>,
    name: Str,
    line: Option<Line>,
    /// The first place in the function, whose file is the function's own.
    start: Option<(Str, u32)>,
    scopes: FxHashMap<Id, Scope>,
}

impl<'t, 'a> Translator<'t, 'a> {
    fn new(reader: &'t mut Reader<'a>, b: Builder<'t>, name: Str) -> Self {
        let (frame, graph, copies, scopes) = Default::default();
        Self { reader, b, frame, exit: Exit::Pool, graph, copies, name, line: None, start: None, scopes }
    }

    /// Says where in the source the next instructions are from.
    fn set_line(&mut self, line: Option<Line>) -> Outcome {
        (self.line, self.b.loc) = (line, Loc::default());
        let Some(Line { file, line, column }) = line else { return Ok(()) };
        let scope = match (self.scopes.get(&file), self.reader.ids.get(file)?) {
            (Some(&scope), _) => scope,
            (None, Def::String(name)) => {
                self.reader.spend(name.len())?;
                let name = self.reader.module.intern(&string(name));
                let is_own = self.start.get_or_insert((name, line)).0 == name;
                let scope = if is_own { Scope::NONE } else { self.b.add_scope(ScopeData::new(self.name, name, None)) };
                *self.scopes.entry(file).or_insert(scope)
            }
            _ => return Err(self.reader.ids.is_not(file, "a string")),
        };
        self.b.loc = Loc { scope, line, column };
        Ok(())
    }

    /// The function's file and line.
    fn place(&mut self) -> (Str, u32) {
        self.start.unwrap_or_else(|| (self.reader.module.intern(self.reader.file), 0))
    }
}
