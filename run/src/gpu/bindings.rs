//! The kernel ABI of SPIR-V, MSL and WGSL from the host's side, for any graphics API.

use super::layout::{self, Layout, Part, Parts, write};
use crate::request::Request;
use crate::{Launch, check};
use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::messages;
use warpline_lower::reflection::{BindingRole, KernelInfo, Reflection};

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
    parts: Vec<Parts>,
}

impl<'a> Bindings<'a> {
    /// Checks the launch against its kernel, and lays out its arguments and globals.
    pub fn new(reflection: &'a Reflection, launch: &Launch) -> Result<Self, Diagnostics> {
        let (kernel, request) =
            (&reflection.kernels[check::find_kernel(reflection, &launch.kernel)?], Request::from(launch));
        let values = check::launch(reflection.target, kernel, &request)?;
        launch.globals.iter().try_for_each(|(name, bytes)| check::writable(reflection, name, bytes).map(drop))?;
        if layout::takes_addresses(reflection) {
            let error =
                Diagnostic::error("this code takes device addresses, which only the host that owns the buffers has");
            return Err(error
                .help("write them into the uniform block yourself, or compile without `buffer-addresses`")
                .into());
        }
        let Layout { parts, inline, constants } =
            Layout::new(kernel, (&request, &values), u64::MAX, layout::Addressing::Tags(&|_| layout::fresh_tag()))?;
        let mut contents = vec![Vec::new(); kernel.bindings.len()];
        for (contents, parts) in contents.iter_mut().zip(&parts) {
            parts.iter().for_each(|part| write(contents, part.offset as usize, &launch.buffers[part.allocation]));
        }
        let (constants, overrides) = (constants.by_id, constants.by_key);
        let mut bindings = Self { kernel, contents, constants, overrides, reflection, parts };
        inline.into_iter().for_each(|(binding, bytes)| bindings.contents[binding] = bytes);
        bindings.place_globals(launch);
        bindings.pad();
        Ok(bindings)
    }

    /// How many descriptor sets or bind groups the bindings span.
    pub fn group_count(&self) -> u32 {
        layout::group_count(self.kernel)
    }

    /// Copies what the kernel wrote back into the launch, with what it printed. A trap is an error.
    pub fn finish(self, launch: &mut Launch) -> Result<(), Diagnostics> {
        for binding in (0..self.parts.len()).filter(|&binding| !self.kernel.bindings[binding].read_only) {
            for &Part { allocation: buffer, offset, .. } in &self.parts[binding] {
                let size = launch.buffers[buffer].len();
                launch.buffers[buffer].copy_from_slice(&self.contents[binding][offset as usize..][..size]);
            }
        }
        let state = self.position(BindingRole::State).map(|state| &self.contents[state]);
        let report = state.map(|state| messages::decode(self.reflection, self.kernel, state)).unwrap_or_default();
        launch.printed = report.printed;
        report.trap.map_or(Ok(()), |trap| Err(trap.into()))
    }

    fn position(&self, role: BindingRole) -> Option<usize> {
        self.kernel.bindings.iter().position(|binding| binding.role == role)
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
        for (info, contents) in self.kernel.bindings.iter().zip(&mut self.contents) {
            let size = layout::padded(self.kernel, info, contents.len() as u64);
            contents.resize(size as usize, 0);
            if matches!(info.role, BindingRole::Buffer | BindingRole::State) {
                sizes.extend((size as u32).to_le_bytes());
            }
        }
        if let Some(binding) = self.position(BindingRole::Sizes) {
            write(&mut self.contents[binding], 0, &sizes);
        }
    }
}
