//! Who uses each value.

use crate::scratch::{Bump, Groups, List, Table};
use crate::{Body, Value};

/// How often each value is used, as an operand or on an edge.
pub fn use_counts<'a>(body: &Body, scratch: &'a Bump) -> Table<'a, Value, u32> {
    let mut counts = Table::new(body.num_values(), 0, scratch);
    body.placed().for_each(|user| body.for_each_use(user, |used| counts[used] += 1));
    counts
}

/// The instructions that use each value, once for each use.
pub fn users<'a>(body: &Body, scratch: &'a Bump) -> Groups<'a, Value, Value> {
    let mut pairs = List::with_capacity_in(2 * body.num_values(), scratch);
    body.placed().for_each(|user| body.for_each_use(user, |used| pairs.push((used, user))));
    Groups::new(body.num_values(), &pairs, scratch)
}
