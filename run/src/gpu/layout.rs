//! What goes in each binding of a shader for one launch.

use crate::Arg;
use crate::request::{Extent, Request, addresses, argument_bytes};
use crate::supplied::{self, Values};
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use warpline_ir::Diagnostic;
use warpline_lower::Reflection;
use warpline_lower::reflection::{AddressInfo, BindingInfo, BindingRole, KernelInfo, ParamInfo, ParamRole};

/// Buffers in a shared binding start at multiples of this, as every type's alignment divides it. Sizes round up to it.
const ALIGNMENT: u64 = 16;
/// No device asks for more alignment of a binding than this.
const MAX_BINDING_ALIGNMENT: u64 = 256;

/// Bytes of an allocation that lie in a binding.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// The position of the allocation's first buffer.
    pub allocation: usize,
    /// Where they start in the allocation.
    pub start: u64,
    pub len: u64,
    /// Where they start in the binding.
    pub offset: u64,
}

pub type Parts = SmallVec<[Part; 1]>;

/// The values that a pipeline is made with.
#[derive(Debug)]
pub struct Constants {
    /// The id and bits of each specialisation constant.
    pub by_id: Vec<(u32, u32)>,
    /// The same as WebGPU takes them: the key and value of each override.
    pub by_key: Vec<(String, f64)>,
}

#[derive(Debug)]
pub struct Layout {
    /// What is in each of the kernel's bindings.
    pub parts: Vec<Parts>,
    /// The bindings whose bytes come from the arguments themselves, and those bytes.
    pub inline: Vec<(usize, Vec<u8>)>,
    pub constants: Constants,
}

/// Where an allocation starts to a kernel, given the position of its buffer.
pub enum Addressing<'a> {
    /// At a tag: if possible, the one that this gives.
    Tags(&'a dyn Fn(usize) -> u32),
    /// At the device's own address for it.
    #[cfg(any(feature = "vulkan", feature = "webgpu"))]
    Device(&'a dyn Fn(usize) -> u64),
}

/// Whether code takes the device's own addresses.
pub fn takes_addresses(reflection: &Reflection) -> bool {
    reflection.requires.iter().any(|feature| feature == "buffer-addresses")
}

/// The upper half of an allocation's addresses. Tags are taken from a cycle, which a process enters anywhere, so that
/// a pointer to an allocation that a launch lacks is unlikely to lead to one that it has.
pub fn fresh_tag() -> u32 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(RandomState::new().hash_one(()) as u32));
    AddressInfo::TAGS.start + NEXT.fetch_add(1, Ordering::Relaxed) % AddressInfo::TAGS.len() as u32
}

pub fn write(contents: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    contents.resize(contents.len().max(offset + bytes.len()), 0);
    contents[offset..][..bytes.len()].copy_from_slice(bytes);
}

/// The size of a binding that holds `len` bytes.
pub fn padded(kernel: &KernelInfo, binding: &BindingInfo, len: u64) -> u64 {
    // A shader with declared bindings can see their sizes.
    let unit = if kernel.params.iter().any(|param| param.role.is_some()) { 4 } else { ALIGNMENT };
    len.max(binding.min_size).max(1).next_multiple_of(binding.stride.max(1).into()).next_multiple_of(unit)
}

/// How many descriptor sets or bind groups a kernel's bindings span.
pub fn group_count(kernel: &KernelInfo) -> u32 {
    let buffers = kernel.bindings.iter().filter(|binding| binding.role != BindingRole::PushConstants);
    let groups = buffers.map(|binding| binding.group).chain(kernel.handles.iter().map(|handle| handle.group));
    groups.map(|group| group.saturating_add(1)).max().unwrap_or(0)
}

/// The bytes that these parts span.
pub fn span(parts: &[Part]) -> u64 {
    parts.last().map_or(0, |last| last.offset + last.len)
}

fn aliasing(param: &ParamInfo, trouble: &str) -> Diagnostic {
    Diagnostic::error(format!("parameter `{}` and an earlier one name one buffer, which {trouble}", param.name))
        .help("compile the kernel with those parameters sharing a binding")
}

impl Constants {
    fn new(kernel: &KernelInfo, request: &Request, args: &[Arg]) -> Self {
        let shared_bytes = (request.shared_bytes.max(1).checked_next_multiple_of(ALIGNMENT as u32)).unwrap_or(u32::MAX);
        let settings = kernel.workgroup_size.iter().zip(request.block);
        let settings = settings.chain(kernel.dynamic_shared_bytes.iter().zip([shared_bytes]));
        let mut by_id = Vec::from_iter(settings.filter_map(|(setting, value)| Some((setting.id?, value))));
        let mut by_key = Vec::from_iter(by_id.iter().map(|&(id, value)| (id.to_string(), value.into())));
        for (param, arg) in kernel.params.iter().zip(args) {
            if let (Some(ParamRole::Override(constant)), Arg::Bytes(bytes)) = (&param.role, arg) {
                let bits = bytes.first_chunk().map_or(0, |&word| u32::from_le_bytes(word));
                let key = if constant.by_name { param.name.clone() } else { constant.id.to_string() };
                by_id.push((constant.id, bits));
                by_key.push((key, supplied::override_kind(constant).number(bits)));
            }
        }
        Self { by_id, by_key }
    }
}

impl Layout {
    /// Lays out a launch that has been checked. A binding can hold `max_bytes`.
    pub fn new(
        kernel: &KernelInfo,
        (request, values): (&Request, &Values),
        max_bytes: u64,
        addressing: Addressing,
    ) -> Result<Self, Diagnostic> {
        let args = &*values.arguments(kernel, request);
        let (parts, constants) = (vec![Parts::new(); kernel.bindings.len()], Constants::new(kernel, request, args));
        let mut layout = Self { parts, inline: Vec::new(), constants };
        let starts = match addressing {
            Addressing::Tags(tag_of) => {
                let tags = distinct_tags(&kernel.params, args, &request.buffers, tag_of)?;
                Vec::from_iter(tags.into_iter().map(|tag| AddressInfo::tagged_address(tag, 0)))
            }
            #[cfg(any(feature = "vulkan", feature = "webgpu"))]
            Addressing::Device(address_of) => Vec::from_iter((0..request.buffers.len()).map(address_of)),
        };
        // A buffer that is only read may be in several bindings, but the kernel must see one address for it.
        let mut origins = vec![None; request.buffers.len()];
        for (param, arg) in kernel.params.iter().zip(args) {
            if let Some(bytes) = supplied::inline_contents(param, arg) {
                layout.inline.extend(param.addresses.iter().map(|address| (address.binding as usize, bytes.to_vec())));
                continue;
            }
            let (bytes, given) = (argument_bytes(arg, |_| 0), addresses(arg));
            for address in &param.addresses {
                let word = bytes.iter().skip(address.offset as usize).take(8);
                match given.iter().find(|&&(offset, _)| offset == address.offset) {
                    Some(&(_, buffer)) => {
                        let part = bound_part(&request.buffers, buffer, address, max_bytes);
                        let origin = layout.place(kernel, param, address.binding as usize, part)?;
                        if param.uniform_offset.is_some() && *origins[part.allocation].get_or_insert(origin) != origin {
                            return Err(aliasing(param, "lies at two offsets in their bindings"));
                        }
                    }
                    None if !address.certain || word.copied().all(|byte| byte == 0) => {}
                    None => {
                        let (name, at) = (&param.name, address.offset);
                        let error =
                            format!("byte {at} of parameter `{name}` starts an address, but was given a number");
                        return Err(Diagnostic::error(error).help("pass a buffer there, or zero for null"));
                    }
                }
            }
        }
        let address_of = |buffer: usize| {
            let Extent { allocation, offset, .. } = request.buffers[buffer];
            (starts[allocation] + offset).wrapping_add(origins[allocation].unwrap_or(0))
        };
        let mut uniforms = Vec::new();
        for (param, arg) in kernel.params.iter().zip(args) {
            if let Some(offset) = param.uniform_offset {
                write(&mut uniforms, offset as usize, &argument_bytes(arg, address_of));
            }
        }
        let block = kernel.bindings.iter().position(|binding| binding.role == BindingRole::Uniforms);
        layout.inline.extend(block.map(|binding| (binding, uniforms)));
        // A kernel reads no more of such a binding than it declares.
        for (binding, bytes) in &mut layout.inline {
            bytes.resize(padded(kernel, &kernel.bindings[*binding], 0) as usize, 0);
        }
        Ok(layout)
    }

    /// Puts a part in a binding, unless its allocation is there already. Returns where in the binding the allocation
    /// starts, which wraps below zero if its start is left out.
    fn place(&mut self, kernel: &KernelInfo, param: &ParamInfo, binding: usize, part: Part) -> Result<u64, Diagnostic> {
        let read_only = |binding: usize| kernel.bindings[binding].read_only;
        for (other, parts) in self.parts.iter().enumerate() {
            let Some(earlier) = parts.iter().find(|earlier| earlier.allocation == part.allocation) else { continue };
            if other == binding {
                return Ok(earlier.offset.wrapping_sub(earlier.start));
            }
            let overlaps = earlier.start < part.start + part.len && part.start < earlier.start + earlier.len;
            if overlaps && !(read_only(other) && read_only(binding)) {
                return Err(aliasing(param, "is written"));
            }
        }
        if !part.start.is_multiple_of(4) {
            let error = format!("parameter `{}` starts at byte {} of its array", param.name, part.start);
            return Err(Diagnostic::error(error).help("a binding must start at a multiple of four bytes"));
        }
        let offset = span(&self.parts[binding]).next_multiple_of(ALIGNMENT);
        if u32::try_from(offset + part.len).is_err() {
            let error = format!("the binding of parameter `{}` would hold 4 GiB or more", param.name);
            return Err(Diagnostic::error(error).help("shaders have 32-bit offsets: split the data, or use PTX"));
        }
        self.parts[binding].push(Part { offset, ..part });
        Ok(offset.wrapping_sub(part.start))
    }
}

/// What to bind for a buffer. A binding that takes an offset gets the whole allocation, or if that is too large, as much
/// of it as the launch names.
fn bound_part(buffers: &[Extent], buffer: usize, address: &AddressInfo, max_bytes: u64) -> Part {
    let Extent { allocation, allocation_len, offset, len } = buffers[buffer];
    let (start, end) = match address.offset_at {
        None => (offset, offset + len),
        Some(_) if allocation_len <= max_bytes => (0, allocation_len),
        Some(_) => {
            let views = buffers.iter().filter(|other| other.allocation == allocation);
            let widen = |(start, end): (u64, u64), it: &Extent| (start.min(it.offset), end.max(it.offset + it.len));
            let (start, end) = views.fold((offset, offset), widen);
            (start - start % MAX_BINDING_ALIGNMENT, end)
        }
    };
    Part { allocation, start, len: end - start, offset: 0 }
}

/// A tag for each allocation, at the position of its first buffer.
fn distinct_tags(
    params: &[ParamInfo],
    args: &[Arg],
    buffers: &[Extent],
    tag_of: impl Fn(usize) -> u32,
) -> Result<Vec<u32>, Diagnostic> {
    // A kernel cannot tell a number from an address with the same upper half.
    let mut taken = BTreeSet::new();
    for (param, arg) in params.iter().zip(args) {
        let bytes = argument_bytes(arg, |_| 0);
        let halves = param.addresses.iter().filter_map(|word| bytes.get(word.offset as usize + 4..)?.first_chunk());
        taken.extend(halves.map(|&half| u32::from_le_bytes(half)).filter(|half| AddressInfo::TAGS.contains(half)));
    }
    let room = AddressInfo::TAGS.len() - taken.len();
    if buffers.len() > room {
        let error = format!("this launch has {} buffers, and can tell only {room} apart", buffers.len());
        return Err(Diagnostic::error(error).help("pack small buffers into a large one"));
    }
    let mut tags = vec![0; buffers.len()];
    for position in (0..buffers.len()).filter(|&position| buffers[position].allocation == position) {
        tags[position] = tag_of(position);
        while !taken.insert(tags[position]) {
            tags[position] = fresh_tag();
        }
    }
    Ok(tags)
}
