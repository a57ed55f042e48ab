//! Tells which pointers are plainly the host's. The answer only chooses between an error and a trap.

use super::super::access::is_access;
use super::super::arithmetic::has_address_term;
use super::super::copies;
use super::super::objects::Object;
use super::{Input, Solver, Targets};
use warpline_ir::scratch::{Groups, List, Table};
use warpline_ir::{Op, Shape, Value};

impl<'a> Solver<'_, '_, 'a> {
    /// The objects that the host fills, and those that the kernel copies them to. Of the latter, it leaves out those
    /// with data of the kernel's own: that may be a tag which says what the rest is.
    pub(super) fn find_host_data(&self) -> Table<'a, Object, bool> {
        let Input { module, body, objects, .. } = self.input;
        let mut flows = List::new_in(self.scratch);
        for (store, load) in body.placed().filter_map(|store| Some((store, copies::source_of(body, store)?))) {
            flows.extend(self.targets[body[load].args[0]].iter().map(|&from| (from, store)));
        }
        let flows = Groups::new(objects.kinds.len(), &flows, self.scratch);
        let written_by = |store: Value| self.targets[body[store].args[0]].iter().copied();
        let is_filled = |&object: &Object| objects.is_filled_by_host(module, object);
        // The objects in `work`, and the variables that those are copied to.
        let spread = |mut work: List<Object>| {
            let mut found = Table::new(objects.kinds.len(), false, self.scratch);
            while let Some(object) = work.pop() {
                if !std::mem::replace(&mut found[object], true) {
                    work.extend(
                        flows.get(object).iter().flat_map(|&store| written_by(store)).filter(|to| !is_filled(to)),
                    );
                }
            }
            found
        };
        let mut from_host = spread(List::from_iter_in(objects.kinds.keys().filter(is_filled), self.scratch));
        let writes = body.placed().filter(|&value| is_access(body[value].op) && body[value].op.shape() != Shape::Load);
        let computed = writes.filter(|&write| copies::source_of(body, write).is_none()).flat_map(written_by);
        let own = objects.kinds.keys().filter(|&object| !from_host[object]).chain(computed.filter(|to| !is_filled(to)));
        let from_kernel = spread(List::from_iter_in(own, self.scratch));
        objects.kinds.keys().for_each(|object| from_host[object] &= !from_kernel[object]);
        from_host
    }

    /// Whether an integer that holds no known address is so likely to hold the host's that following it is refused.
    ///
    /// `exact` has the targets of an exact run. Without those, a null link that is stored beside a buffer's address
    /// would seem to lead into that buffer.
    pub(super) fn is_from_host(
        &self,
        integer: Value,
        exact: &Table<Value, Targets>,
        host_data: &Table<Object, bool>,
    ) -> bool {
        let body = self.input.body;
        let inst = body[if body[integer].op == Op::Extract { body[integer].args[0] } else { integer }];
        match inst.op.shape() {
            Shape::Load | Shape::Modify | Shape::CompareExchange => {
                let address = inst.args[0];
                !exact[address].is_empty() && self.targets[address].iter().all(|&object| host_data[object])
            }
            // A constant, or an offset from null, is valid where it is not followed.
            _ => !body.is_floating(integer) && has_address_term(body, integer, self.divides_words),
        }
    }
}
