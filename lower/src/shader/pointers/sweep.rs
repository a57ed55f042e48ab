//! A worklist that goes through a body in order, again and again, until nothing is left to do.
//!
//! An instruction is then seen after those that feed it, so facts cross any length of forward code in one sweep.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Value};

pub struct Sweep<'a> {
    positions: Table<'a, Value, u32>,
    queued: Table<'a, Value, bool>,
    /// By the number of the sweep, then by position.
    heap: BinaryHeap<Reverse<(u32, u32, Value)>>,
    now: (u32, u32),
}

impl<'a> Sweep<'a> {
    /// `order` has each block after those that dominate it.
    pub fn new(body: &Body, order: &[Block], scratch: &'a Bump) -> Self {
        let mut positions = Table::new(body.num_values(), 0, scratch);
        let insts = order.iter().flat_map(|&block| body.insts(block));
        (1..).zip(insts).for_each(|(position, inst)| positions[inst] = position);
        Self { positions, queued: Table::new(body.num_values(), false, scratch), heap: BinaryHeap::new(), now: (0, 0) }
    }

    /// Asks for each instruction to be seen once more.
    pub fn revisit(&mut self, insts: &[Value]) {
        for &inst in insts {
            if !std::mem::replace(&mut self.queued[inst], true) {
                let ((sweep, reached), position) = (self.now, self.positions[inst]);
                self.heap.push(Reverse((sweep + u32::from(position <= reached), position, inst)));
            }
        }
    }

    pub fn pop(&mut self) -> Option<Value> {
        let Reverse((sweep, position, inst)) = self.heap.pop()?;
        self.now = (sweep, position);
        self.queued[inst] = false;
        Some(inst)
    }
}
