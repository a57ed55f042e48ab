//! Describes each root to the emitters and, if the host binds it, in the reflection.

use super::elements::AccessSummary;
use super::objects::{Object, ObjectKind, Objects};
use super::placement::{Placement, Region, RootPlan};

use crate::TargetOptions;
use crate::reflection::{AddressInfo, BindingInfo, BindingRole, KernelInfo, PlacedGlobal, StateInfo};
use crate::shader::abi;
use crate::shader::program::{Home, Length, RootData};
use warpline_ir::{Binding, Diagnostic, GlobalId, Init, Module, Param, Role, Symbol, Term, Type};

/// Offsets are signed 32-bit numbers.
const MAX_ROOT_BYTES: u64 = 1 << 31;

/// What it takes to describe roots.
pub struct Describer<'a> {
    pub module: &'a Module,
    pub params: &'a [Param],
    pub open_arrays: &'a [(GlobalId, Term)],
    pub objects: &'a Objects<'a>,
    pub placement: &'a Placement<'a>,
    pub options: &'a TargetOptions,
}

impl Describer<'_> {
    /// Describes one root, and adds what the host must know of it to `info`.
    pub fn describe(
        &self,
        plan: &RootPlan,
        usage: &AccessSummary,
        info: &mut KernelInfo,
    ) -> Result<RootData, Diagnostic> {
        let name = if plan.region == Region::State { "state".to_owned() } else { self.name(plan.members[0], info) };
        if plan.bytes >= MAX_ROOT_BYTES {
            let message = format!("`{name}` takes {} bytes, and a shader's variables must be under 2 GiB", plan.bytes);
            return Err(Diagnostic::error(message).help("pass large arrays as buffers"));
        }
        let (mut element, mut atomic) = usage.element(plan.region, &self.options.profile);
        if let Some(binding) = self.declared(plan) {
            (element, atomic) = abi::element_in(binding, (element, atomic)).unwrap_or((Type::I32, false));
        }
        let stride = element.bytes();
        let count = (plan.bytes as u32).div_ceil(stride).max(1);
        let bind = |info: &mut KernelInfo, role| {
            // WGSL has atomics only in writable buffers, even to load.
            let (next, writable) = (BindingInfo::next(info, &name, role), usage.written || atomic);
            let home = Home::Storage { binding: next.binding, writable };
            info.bindings.push(BindingInfo { read_only: !writable, min_size: (count * stride).into(), stride, ..next });
            (home, Length::Runtime)
        };
        let (home, length) = match plan.region {
            _ if let Some(bytes) = self.open_size(plan)? => {
                let home = if plan.region == Region::Workgroup { Home::Workgroup } else { Home::Private };
                (home, Length::Bytes(bytes))
            }
            Region::Buffer(group) => {
                let binding = info.bindings.len() as u32;
                for &member in &plan.members {
                    if let ObjectKind::Buffer { word, certain, is_also_number } = self.objects.kinds[member] {
                        let certain =
                            certain && !(is_also_number && self.params[word.param as usize].by_value.is_some());
                        // The uniform block is laid out later, and `offset_at` with it.
                        let address =
                            AddressInfo { offset: word.offset, binding, offset_at: group.map(|_| 0), certain };
                        let addresses = &mut info.params[word.param as usize].addresses;
                        addresses.insert(addresses.partition_point(|other| other.offset < word.offset), address);
                    }
                }
                bind(info, BindingRole::Buffer)
            }
            Region::Addresses => (Home::Addresses, Length::Runtime),
            Region::State => {
                let globals = self.globals(plan).map(|(global, offset)| PlacedGlobal {
                    name: self.module.name(global).to_owned(),
                    offset,
                    size: self.module[global].size,
                    initial: self.initial_bytes(global),
                });
                info.state = Some(StateInfo { globals: globals.collect() });
                bind(info, BindingRole::State)
            }
            Region::Constant | Region::EscapingTables => {
                (Home::Constant(self.table(plan, element, count)), Length::Fixed(count))
            }
            Region::Workgroup => {
                // WebGPU counts each variable in multiples of 16 bytes.
                info.shared_bytes = info.shared_bytes.saturating_add((count * stride).next_multiple_of(16));
                (Home::Workgroup, Length::Fixed(count))
            }
            Region::DynamicShared => {
                info.dynamic_shared_bytes.get_or_insert(abi::dynamic_shared_bytes(self.options));
                (Home::Workgroup, Length::DynamicShared)
            }
            Region::Private => (Home::Private, Length::Fixed(count)),
        };
        Ok(RootData { name, home, element, atomic, length })
    }

    /// The binding that a root is, if the source declared it.
    pub fn declared(&self, plan: &RootPlan) -> Option<Binding> {
        let ObjectKind::Buffer { word, .. } = self.objects.kinds[plan.members[0]] else { return None };
        if let Some(Role::Binding(binding)) = self.params[word.param as usize].role { Some(binding) } else { None }
    }

    /// The size of a root that is an open array.
    fn open_size(&self, plan: &RootPlan) -> Result<Option<Term>, Diagnostic> {
        let find = |(global, _)| self.open_arrays.iter().find(|array| array.0 == global);
        let Some(&(global, bytes)) = self.globals(plan).find_map(find) else { return Ok(None) };
        if plan.members.len() == 1 {
            return Ok(Some(bytes));
        }
        let error =
            format!("a pointer may be to `{}`, which an override sizes, or elsewhere", self.module.name(global));
        Err(Diagnostic::error(error).help("fix the override with `Options::specializations`"))
    }

    fn name(&self, object: Object, info: &KernelInfo) -> String {
        match self.objects.kinds[object] {
            ObjectKind::Buffer { word, .. } => info.params[word.param as usize].name.clone(),
            ObjectKind::Global(global) => self.module.name(global).to_owned(),
            ObjectKind::Slot(_) => "stack".to_owned(),
            ObjectKind::Foreign => "memory".to_owned(),
        }
    }

    /// The globals in a root, with their offsets.
    fn globals(&self, plan: &RootPlan) -> impl Iterator<Item = (GlobalId, u64)> {
        plan.members.iter().filter_map(|&member| match self.objects.kinds[member] {
            ObjectKind::Global(global) => Some((global, self.placement.offset(member))),
            _ => None,
        })
    }

    /// A global's first bytes, with the addresses among them filled in. The rest are zero.
    fn initial_bytes(&self, global: GlobalId) -> Vec<u8> {
        let global = &self.module[global];
        let mut bytes = if let Init::Bytes(data) = global.init { self.module[data].to_vec() } else { Vec::new() };
        for reloc in &global.relocs {
            let Symbol::Global(target) = reloc.target else { continue };
            let address = self.placement.address(self.objects.of_global(target));
            let at = reloc.offset as usize;
            bytes.resize(bytes.len().max(at + 8), 0);
            bytes[at..at + 8].copy_from_slice(&address.wrapping_add_signed(reloc.addend).to_le_bytes());
        }
        bytes
    }

    /// The bits of each lane of each element of a constant root.
    fn table(&self, plan: &RootPlan, element: Type, count: u32) -> Vec<u64> {
        let mut bytes = vec![0; (count * element.bytes()) as usize];
        for (global, offset) in self.globals(plan) {
            bytes[offset as usize..].iter_mut().zip(self.initial_bytes(global)).for_each(|(byte, new)| *byte = new);
        }
        let little_endian = |lane: &[u8]| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        bytes.chunks(element.lane().bytes() as usize).map(little_endian).collect()
    }
}
