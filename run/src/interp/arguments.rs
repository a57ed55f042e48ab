//! Checks a launch against its kernel, and works out what each parameter starts as.

use super::memory::Origin;
use super::report::{Outcome, fault};
use super::textures::Resource;
use super::{Machine, SUBGROUP_SIZE};
use crate::overrides::Overrides;
use crate::request::addresses;
use crate::{Arg, Launch, supplied, usage};
use warpline_ir::{BindingKind, Diagnostic, FuncId, Module, Param, Role, Space, Stage, TextureKind};

const MAX_THREADS: u64 = 1024;

/// What a parameter starts as.
pub enum Argument {
    /// With addresses filled in. A handle is its position among the machine's resources.
    Bytes(Vec<u8>),
    /// An array that overrides size: which of the workgroup's objects, or of the thread's.
    Array(Space, usize),
}

/// One of a launch's buffers: an object, or a part of one.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub address: u64,
    pub len: usize,
}

fn buffer_size(arg: &Arg, buffers: &[Buffer]) -> usize {
    if let &Arg::Buffer(buffer) = arg { buffers.get(buffer).map_or(0, |buffer| buffer.len) } else { 0 }
}

/// The launch's kernel, if it may run with the launch's workgroup size.
pub fn find_kernel(module: &Module, launch: &Launch) -> Outcome<FuncId> {
    let name = &launch.kernel;
    let Some(func) = module.kernels().find(|&kernel| module.name(kernel) == name) else {
        let known: Vec<_> = module.kernels().map(|kernel| format!("`{}`", module.name(kernel))).collect();
        let error = Diagnostic::error(format!("there is no kernel `{name}`"));
        return Err(if known.is_empty() { error } else { error.help(format!("choose {}", known.join(" or "))) }.into());
    };
    let kernel = module[func].kernel.unwrap_or_default();
    let threads = launch.block.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()));
    let max = kernel.max_threads.map_or(MAX_THREADS, |max| MAX_THREADS.min(max.into()));
    let stated = usage::workgroup_size(module, func, &launch.overrides)?;
    let problem = if kernel.stage != Stage::Compute {
        format!("`{name}` is a {} stage, and only a compute stage can be launched", kernel.stage.name())
    } else if let Some(size) = stated.filter(|&size| size != launch.block) {
        format!("`{name}` needs a workgroup of {size:?} threads, not {:?}", launch.block)
    } else if !(1..=max).contains(&threads) {
        format!("a workgroup of `{name}` has from 1 to {max} threads, not {threads}")
    } else if let Some(size) = kernel.cluster_size.filter(|&size| size != [1; 3]) {
        format!("`{name}` needs clusters of {size:?} workgroups, but in the interpreter a cluster is one")
    } else if let Some(size) = kernel.subgroup_size.filter(|&size| size as usize != SUBGROUP_SIZE) {
        format!("`{name}` needs a subgroup size of {size}, but the interpreter's is {SUBGROUP_SIZE}")
    } else {
        return Ok(func);
    };
    Err(Diagnostic::error(problem).at(module.symbol_place(func)).into())
}

/// The addresses of the buffers that a launch may write: all but those of bindings that only read.
pub fn written(params: &[Param], args: &[Arg], buffers: &[Buffer]) -> Vec<u64> {
    let mut positions = Vec::new();
    for (position, arg) in args.iter().enumerate() {
        match (params.get(position).and_then(|param| param.role), arg) {
            (Some(Role::Binding(binding)), _) if binding.kind != BindingKind::ReadWrite => {}
            (Some(Role::Texture { kind: TextureKind::Storage(..), .. }), &Arg::Texture { buffer, .. }) => {
                positions.push(buffer)
            }
            _ => positions.extend(addresses(arg).into_iter().map(|(_, buffer)| buffer)),
        }
    }
    positions.into_iter().map(|position| buffers[position].address).collect()
}

impl Machine<'_> {
    /// Gives each parameter its argument.
    pub(super) fn bind(&mut self, launch: &Launch, buffers: &[Buffer]) -> Outcome {
        let (module, kernel) = (self.module, self.kernel);
        self.buffer_args = vec![None; buffers.len()];
        let (params, explicit) = (&module[kernel].params, usage::explicit_params(&module[kernel]).len());
        let state = module.kernel_state.filter(|_| launch.args.len() > explicit && explicit == params.len());
        if launch.args.len() != explicit + usize::from(state.is_some()) {
            let (name, given) = (module.name(kernel), launch.args.len());
            return fault(format!("`{name}` takes {explicit} arguments, but the launch has {given}"));
        }
        let overrides = Overrides::new(module, kernel, &launch.overrides)?;
        for (position, param) in params.iter().enumerate() {
            let word = |word: u32| Argument::Bytes(word.to_le_bytes().into());
            let argument = match param.role {
                Some(Role::SizeOf { group, binding }) => {
                    let is_it = |param: &Param| param.role.and_then(Role::place) == Some((group, binding));
                    let size = params.iter().position(is_it).map_or(0, |it| buffer_size(&launch.args[it], buffers));
                    word(u32::try_from(size).unwrap_or(u32::MAX))
                }
                Some(Role::Override(constant)) => word(overrides.of_id(constant.id)?),
                Some(Role::Array { bytes, zeroed }) => self.add_array(position, overrides.of_term(bytes)?, zeroed),
                Some(Role::Texture { .. } | Role::Sampler { .. }) => {
                    let resource = self.resource(position, &launch.args[position], buffers)?;
                    self.resources.push(resource);
                    word(self.resources.len() as u32 - 1)
                }
                _ => {
                    if let Some(Role::Binding(binding)) = param.role {
                        let size = buffer_size(&launch.args[position], buffers);
                        supplied::check_size(&usage::param_name(module, kernel, position), binding.min_size, size)?;
                    }
                    let size = param.by_value.map_or(param.ty.bytes(), |bytes| bytes.size);
                    Argument::Bytes(self.bytes(position, &launch.args[position], size, buffers)?)
                }
            };
            self.args.push(argument);
        }
        if let Some(state) = state {
            self.kernel_state = self.bytes(explicit, &launch.args[explicit], state.size, buffers)?;
        }
        Ok(())
    }

    fn add_array(&mut self, position: usize, bytes: u32, zeroed: bool) -> Argument {
        let space = self.module[self.kernel].params[position].ty.space().unwrap_or(Space::Private);
        Argument::Array(space, self.globals.add_array(Origin::Parameter(position), space, bytes.into(), zeroed))
    }

    fn resource(&mut self, position: usize, arg: &Arg, buffers: &[Buffer]) -> Outcome<Resource> {
        let param = &self.module[self.kernel].params[position];
        let resource = match (param.role, param.ty.as_texture(), arg) {
            (Some(Role::Texture { kind, .. }), Some(ty), &Arg::Texture { buffer, texture }) => {
                match buffers.get(buffer) {
                    Some(&Buffer { address, len }) => {
                        self.buffer_args[buffer].get_or_insert(position);
                        texture.check(ty, kind, len).map(|()| Resource::Texture(texture, address))
                    }
                    None => Err(format!("the launch has no buffer {buffer}")),
                }
            }
            (Some(Role::Sampler { comparison, .. }), _, &Arg::Sampler(sampler)) => {
                sampler.check(comparison).map(|()| Resource::Sampler(sampler))
            }
            (_, ty, _) => Err(format!("it is no {}", if ty.is_some() { "texture" } else { "sampler" })),
        };
        let name = usage::param_name(self.module, self.kernel, position);
        resource.or_else(|cause| fault(format!("argument {position} does not suit `{name}`: {cause}")))
    }

    /// An argument's `size` bytes, with the addresses of `buffers` filled in.
    fn bytes(&mut self, position: usize, arg: &Arg, size: u32, buffers: &[Buffer]) -> Outcome<Vec<u8>> {
        let name = self.module.name(self.kernel);
        let (mut bytes, addresses) = match arg {
            Arg::Bytes(bytes) => (bytes.clone(), &[][..]),
            Arg::Buffer(buffer) => (vec![0; 8], &[(0, *buffer)][..]),
            Arg::Struct { bytes, buffers } => (bytes.clone(), &buffers[..]),
            Arg::Texture { .. } | Arg::Sampler(_) => {
                return fault(format!("argument {position} of `{name}` takes no texture or sampler"));
            }
        };
        if bytes.len() != size as usize {
            return fault(format!("argument {position} of `{name}` takes {size} bytes, not {}", bytes.len()));
        }
        for &(offset, buffer) in addresses {
            let word = bytes.get_mut(offset as usize..).and_then(|rest| rest.first_chunk_mut::<8>());
            let (Some(word), Some(Buffer { address, .. })) = (word, buffers.get(buffer)) else {
                return fault(format!("argument {position} has no room for buffer {buffer}, or none exists"));
            };
            *word = address.to_le_bytes();
            self.buffer_args[buffer].get_or_insert(position);
        }
        Ok(bytes)
    }
}
