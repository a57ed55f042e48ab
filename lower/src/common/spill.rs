//! Carrying values to uses that they no longer dominate, once many edges go through one block.

use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Builder, Flags, Mem, Value, Var};
use warpline_passes::opt::variable_for;

/// Each variable may become an argument of every one of those edges. Past this many such arguments, values wait in
/// memory.
const MAX_ARGUMENTS: usize = 1 << 15;

/// Where a value waits.
#[derive(Clone, Copy)]
enum Home {
    Variable(Var),
    /// The address of a slot. Its accesses are volatile, or the optimiser would make it a variable after all.
    Slot(Value),
}

/// Gives values homes as they are asked for. The body is left with variables.
pub struct Spiller<'a> {
    homes: Table<'a, Value, Option<Home>>,
    variables_left: usize,
}

impl<'a> Spiller<'a> {
    /// `edges` is how many edges meet.
    pub fn new(body: &Body, edges: usize, scratch: &'a Bump) -> Self {
        Self { homes: Table::new(body.num_values(), None, scratch), variables_left: MAX_ARGUMENTS / edges.max(1) }
    }

    /// Reads `value` from its home, just before `user`.
    pub fn reload(&mut self, body: &mut Body, value: Value, user: Value) -> Value {
        let (ty, home) = (body.ty(value), self.homes[value].unwrap_or_else(|| self.save(body, value)));
        let mut b = Builder::before(body, user);
        match home {
            Home::Variable(var) => b.get(var),
            Home::Slot(address) => {
                let load = b.load_with(ty, address, Mem::aligned(4));
                b.flag(load, Flags::VOLATILE)
            }
        }
    }

    fn save(&mut self, body: &mut Body, value: Value) -> Home {
        let home = if self.variables_left == 0 {
            let (bytes, after) = (body.ty(value).bytes(), body.first_after_definition(value));
            let mut b = Builder::before(body, after);
            let address = b.slot(bytes.next_multiple_of(4), 4);
            let store = b.store_with(address, value, Mem::aligned(4));
            b.flag(store, Flags::VOLATILE);
            Home::Slot(address)
        } else {
            self.variables_left -= 1;
            Home::Variable(variable_for(body, value))
        };
        self.homes[value] = Some(home);
        home
    }
}
