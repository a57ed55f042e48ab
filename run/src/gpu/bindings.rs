//! The kernel ABI of SPIR-V, MSL and WGSL from the host's side, for any graphics API.

use super::{addresses, argument_bytes, check, report};
use crate::{Arg, Launch, supplied};
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::reflection::{AddressInfo, BindingRole, KernelInfo, ParamInfo, ParamRole, Reflection};

/// Buffers in a shared binding start at multiples of this, as every type's alignment divides it. Sizes round up to it.
const ALIGNMENT: usize = 16;

/// What a host binds and specialises for one launch of a shader.
///
/// Upload each of `contents`, dispatch, copy back those that are not read-only, and call [`finish`](Self::finish).
#[derive(Debug)]
#[non_exhaustive]
pub struct Bindings<'a> {
    /// The kernel.
    pub kernel: &'a KernelInfo,
    /// The bytes of each of the kernel's bindings, in order. None is empty.
    pub contents: Vec<Vec<u8>>,
    /// The id and bits of each specialisation constant.
    pub constants: Vec<(u32, u32)>,
    /// The same as WebGPU takes them: the key and value of each override.
    pub overrides: Vec<(String, f64)>,
    reflection: &'a Reflection,
    placements: Vec<Placement>,
}

/// Where one of the launch's buffers lies.
#[derive(Debug)]
struct Placement {
    buffer: usize,
    binding: usize,
    offset: usize,
}

fn write(contents: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    contents.resize(contents.len().max(offset + bytes.len()), 0);
    contents[offset..][..bytes.len()].copy_from_slice(bytes);
}

fn aliasing(param: &ParamInfo, trouble: &str) -> Diagnostic {
    Diagnostic::error(format!("parameter `{}` and an earlier one name one buffer, which {trouble}", param.name))
        .help("compile the kernel with those parameters sharing a binding")
}

/// A tag for each of `count` buffers. A launch takes up the cycle of tags where the last one left it, and a process
/// starts anywhere in it, so that a pointer which was kept from an earlier launch traps.
fn fresh_tags(params: &[ParamInfo], args: &[Arg], count: usize) -> Result<Vec<u32>, Diagnostic> {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(RandomState::new().hash_one(()) as u32));
    // A kernel cannot tell a number from an address with the same upper half.
    let mut taken = BTreeSet::new();
    for (param, arg) in params.iter().zip(args) {
        let bytes = argument_bytes(arg, |_| 0);
        let halves = param.addresses.iter().filter_map(|word| bytes.get(word.offset as usize + 4..)?.first_chunk());
        taken.extend(halves.map(|&half| u32::from_le_bytes(half)).filter(|half| AddressInfo::TAGS.contains(half)));
    }
    let (first, period) = (AddressInfo::TAGS.start, AddressInfo::TAGS.len());
    if count + taken.len() > period {
        let error = format!("this launch has {count} buffers, and can tell only {} apart", period - taken.len());
        return Err(Diagnostic::error(error).help("pack small buffers into a large one"));
    }
    let start = NEXT.fetch_add((count + taken.len()) as u32, Ordering::Relaxed);
    let cycle = (0..period as u32).map(|step| first + start.wrapping_add(step) % period as u32);
    Ok(cycle.filter(|tag| !taken.contains(tag)).take(count).collect())
}

impl<'a> Bindings<'a> {
    /// Checks the launch against its kernel, and lays out its arguments and globals.
    pub fn new(reflection: &'a Reflection, launch: &Launch) -> Result<Self, Diagnostics> {
        let kernel = check::kernel(reflection, launch)?;
        let shared_bytes = (launch.shared_bytes.max(1).checked_next_multiple_of(ALIGNMENT as u32)).unwrap_or(u32::MAX);
        let settings = kernel.workgroup_size.iter().zip(launch.block);
        let settings = settings.chain(kernel.dynamic_shared_bytes.iter().zip([shared_bytes]));
        let mut bindings = Self {
            kernel,
            contents: vec![Vec::new(); kernel.bindings.len()],
            constants: settings.filter_map(|(setting, value)| Some((setting.id?, value))).collect(),
            overrides: Vec::new(),
            reflection,
            placements: Vec::new(),
        };
        let args = supplied::arguments(&kernel.params, launch)?;
        bindings.set_overrides(&args);
        bindings.place_arguments(&args, launch)?;
        bindings.place_globals(launch);
        bindings.pad();
        Ok(bindings)
    }

    /// How many descriptor sets or bind groups the bindings span.
    pub fn group_count(&self) -> u32 {
        self.kernel.bindings.iter().map(|binding| binding.group.saturating_add(1)).max().unwrap_or(0)
    }

    /// Copies what the kernel wrote back into the launch, with what it printed. A trap is an error.
    pub fn finish(self, launch: &mut Launch) -> Result<(), Diagnostics> {
        for &Placement { buffer, binding, offset } in &self.placements {
            if !self.kernel.bindings[binding].read_only {
                let buffer = &mut launch.buffers[buffer];
                let size = buffer.len();
                buffer.copy_from_slice(&self.contents[binding][offset..][..size]);
            }
        }
        launch.printed.clear();
        match self.position(BindingRole::State) {
            Some(state) => report::decode(self.reflection, self.kernel, &self.contents[state], launch),
            None => Ok(()),
        }
    }

    fn position(&self, role: BindingRole) -> Option<usize> {
        self.kernel.bindings.iter().position(|binding| binding.role == role)
    }

    fn set_overrides(&mut self, args: &[Arg]) {
        self.overrides.extend(self.constants.iter().map(|&(id, value)| (id.to_string(), value.into())));
        for (param, arg) in self.kernel.params.iter().zip(args) {
            if let (Some(ParamRole::Override(constant)), Arg::Bytes(bytes)) = (&param.role, arg) {
                let bits = bytes.first_chunk().map_or(0, |&word| u32::from_le_bytes(word));
                let key = if constant.by_name { param.name.clone() } else { constant.id.to_string() };
                self.constants.push((constant.id, bits));
                self.overrides.push((key, supplied::override_kind(constant).number(bits)));
            }
        }
    }

    fn place_arguments(&mut self, args: &[Arg], launch: &Launch) -> Result<(), Diagnostic> {
        let tags = fresh_tags(&self.kernel.params, args, launch.buffers.len())?;
        // A buffer that is only read may be in several bindings, but the kernel must see one address for it.
        let mut offsets = vec![None; launch.buffers.len()];
        for (param, arg) in self.kernel.params.iter().zip(args) {
            let bytes = argument_bytes(arg, |_| 0);
            for address in &param.addresses {
                let word = bytes.iter().skip(address.offset as usize).take(8);
                match addresses(arg).into_iter().find(|&(offset, _)| offset == address.offset) {
                    Some((_, buffer)) => {
                        let offset = self.place_buffer(param, address, buffer, launch)?;
                        if param.uniform_offset.is_some() && *offsets[buffer].get_or_insert(offset) != offset {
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
        let address_of = |buffer: usize| AddressInfo::tagged_address(tags[buffer], offsets[buffer].unwrap_or(0));
        let mut uniforms = Vec::new();
        for (param, arg) in self.kernel.params.iter().zip(args) {
            if let Some(offset) = param.uniform_offset {
                write(&mut uniforms, offset as usize, &argument_bytes(arg, address_of));
            }
        }
        if let Some(binding) = self.position(BindingRole::Uniforms) {
            self.contents[binding] = uniforms;
        }
        Ok(())
    }

    /// Puts a buffer in the binding of `address`, unless it is there already, and returns its offset.
    fn place_buffer(
        &mut self,
        param: &ParamInfo,
        address: &AddressInfo,
        buffer: usize,
        launch: &Launch,
    ) -> Result<u32, Diagnostic> {
        let binding = address.binding as usize;
        let read_only = |binding: usize| self.kernel.bindings[binding].read_only;
        for earlier in self.placements.iter().filter(|earlier| earlier.buffer == buffer) {
            if earlier.binding == binding {
                return Ok(earlier.offset as u32);
            }
            if !read_only(earlier.binding) || !read_only(binding) {
                return Err(aliasing(param, "is written"));
            }
        }
        let offset = self.contents[binding].len().next_multiple_of(ALIGNMENT);
        if u32::try_from(offset + launch.buffers[buffer].len()).is_err() {
            let error = format!("the binding of parameter `{}` would hold 4 GiB or more", param.name);
            return Err(Diagnostic::error(error).help("shaders have 32-bit offsets: split the data, or use PTX"));
        }
        write(&mut self.contents[binding], offset, &launch.buffers[buffer]);
        self.placements.push(Placement { buffer, binding, offset });
        Ok(offset as u32)
    }

    fn place_globals(&mut self, launch: &Launch) {
        let (Some(binding), Some(state)) = (self.position(BindingRole::State), &self.kernel.state) else { return };
        for global in &state.globals {
            let given = launch.globals.iter().filter(|(name, _)| *name == global.name).map(|(_, bytes)| bytes);
            for bytes in std::iter::once(&global.initial).chain(given) {
                write(&mut self.contents[binding], global.offset as usize, bytes);
            }
        }
    }

    fn pad(&mut self) {
        let mut sizes = Vec::new();
        // A shader with declared bindings can see their sizes.
        let unit = if self.kernel.params.iter().any(|param| param.role.is_some()) { 4 } else { ALIGNMENT };
        for (info, contents) in self.kernel.bindings.iter().zip(&mut self.contents) {
            let size = contents.len().max(info.min_size as usize).max(1);
            let size = size.next_multiple_of(info.stride.max(1) as usize).next_multiple_of(unit);
            contents.resize(size, 0);
            if matches!(info.role, BindingRole::Buffer | BindingRole::State) {
                sizes.extend((size as u32).to_le_bytes());
            }
        }
        if let Some(binding) = self.position(BindingRole::Sizes) {
            write(&mut self.contents[binding], 0, &sizes);
        }
    }
}
