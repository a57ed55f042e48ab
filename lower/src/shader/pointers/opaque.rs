//! Finds the root and the offset of an access through an opaque pointer, from its address.

use super::addresses::Addresses;
use super::analysis::Site;
use super::objects::{ObjectKind, Objects};
use super::offset::{Narrower, Offset};
use super::placement::{Placement, Region};
use super::rewrite::Pointer;
use crate::common::halves::split_halves;
use crate::reflection::AddressInfo;
use crate::shader::program::Root;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Builder, EntityRef, IntCond, Type, Value};

pub struct Decoder<'a> {
    objects: &'a Objects<'a>,
    placement: &'a Placement<'a>,
    addresses: &'a Addresses<'a>,
    narrower: Narrower<'a>,
    /// The tag that each leading access finds.
    tags: Table<'a, Value, Value>,
}

impl<'a> Decoder<'a> {
    pub fn new(objects: &'a Objects, placement: &'a Placement, addresses: &'a Addresses, scratch: &'a Bump) -> Self {
        Self {
            objects,
            placement,
            addresses,
            narrower: Narrower::new(scratch),
            tags: Table::new(0, Value::NONE, scratch),
        }
    }

    /// Decodes the pointer of an access that may reach `roots`, and replaces the placeholder of its guard. Its leader
    /// must have been decoded. The offset counts from the tag's first address. It also returns the whole address.
    #[inline(never)]
    pub fn decode(&mut self, body: &mut Body, site: &Site, roots: &[Root], guard: Option<Value>) -> (Pointer, Value) {
        let (inst, anchor) = (body[site.access], guard.unwrap_or(site.access));
        let b = &mut Builder::before(body, anchor);
        let address = self.addresses.of(b, inst.args[0]);
        if site.leader == Some(site.access) {
            // Only the byte that is accessed is sure to be inside its object.
            let accessed = if inst.mem().offset == 0 { address } else { b.add(address, i64::from(inst.mem().offset)) };
            self.tags[site.access] = split_halves(b, accessed)[1];
        }
        let tag = self.tags[site.leader.unwrap_or(site.access)];
        let (mut chosen, mut is_valid) = (Value::NONE, b.int(Type::I1, 0));
        for &root in roots.iter().rev() {
            let (is_here, number) = (self.has_tag(b, root, tag), b.int(Type::I32, root.index() as i64));
            chosen = chosen.some().map_or(number, |otherwise| b.select(is_here, number, otherwise));
            is_valid = b.or(is_here, is_valid);
        }
        let offset = self.narrower.narrow(body, address);
        // In bytes: only then does wrapping drop exactly the tag.
        let offset = Offset::scaled(offset.in_units(1, &mut Builder::before(body, anchor)), 1);
        if let Some(guard) = guard {
            body.replace(guard, is_valid);
        }
        (Pointer { root: chosen, offset }, address)
    }

    fn has_tag(&self, b: &mut Builder, root: Root, tag: Value) -> Value {
        let plan = &self.placement.roots[root];
        if !matches!(plan.region, Region::Buffer(_)) {
            return b.icmp(IntCond::Eq, tag, (plan.address >> 32) as i64);
        }
        let mut is_any = b.int(Type::I1, 0);
        for &member in &plan.members {
            let ObjectKind::Buffer { word, .. } = self.objects.kinds[member] else { continue };
            // The host chose the tag, unless it passed null or a plain number.
            let (given, tags) = (word.halves[1], AddressInfo::TAGS);
            let position = b.sub(given, i64::from(tags.start));
            let is_identity = b.icmp(IntCond::Ult, position, tags.len() as i64);
            let is_binding = b.icmp(IntCond::Eq, given, root.index() as i64 + 1);
            let (is_tag, is_same) = (b.or(is_identity, is_binding), b.icmp(IntCond::Eq, tag, given));
            let is_here = b.and(is_tag, is_same);
            is_any = b.or(is_here, is_any);
        }
        is_any
    }
}
