//! Whether a launch fits its kernel and its device. Drivers crash or misbehave on one that does not.

use crate::gpu::group_count;
use crate::request::{Request, addresses};
use crate::runtime::driver::Description;
use crate::supplied::{self, Values};
use crate::{Arg, Texture};
use warpline_ir::Diagnostic;
use warpline_lower::Target;
use warpline_lower::reflection::{BindingRole, GlobalInfo, KernelInfo, ParamInfo, ParamRole, Reflection};

type Checked = Result<(), Diagnostic>;

fn require(holds: bool, message: impl FnOnce() -> String, help: &str) -> Checked {
    if holds { Ok(()) } else { Err(Diagnostic::error(message()).help(help)) }
}

fn threads(block: [u32; 3]) -> u128 {
    block.iter().map(|&n| u128::from(n)).product()
}

fn show([x, y, z]: [u32; 3]) -> String {
    format!("{x},{y},{z}")
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names = Vec::from_iter(names.map(|name| format!("`{name}`")));
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

/// The position of a kernel.
pub fn find_kernel(reflection: &Reflection, name: &str) -> Result<usize, Diagnostic> {
    reflection.kernels.iter().position(|kernel| kernel.name == name).ok_or_else(|| {
        Diagnostic::error(format!("there is no kernel `{name}`"))
            .help(format!("the kernels are: {}", listed(reflection.kernels.iter().map(|kernel| &kernel.name))))
    })
}

/// Checks all that does not depend on the device.
pub fn launch(target: Target, kernel: &KernelInfo, launch: &Request) -> Result<Values, Diagnostic> {
    let name = &kernel.name;
    if let Some(stage) = &kernel.stage {
        return Err(Diagnostic::error(format!(
            "`{name}` is a {stage} stage, and only a compute stage can be launched"
        )));
    }
    let (wanted, given) = (supplied::explicit(&kernel.params).len(), launch.args.len());
    if wanted != given {
        let params =
            Vec::from_iter(kernel.params[..wanted].iter().map(|param| format!("{}: {}", param.name, param.ty)));
        return Err(Diagnostic::error(format!("`{name}` takes {wanted} arguments, but the launch has {given}"))
            .help(format!("give one for each parameter: {}", params.join(", "))));
    }
    for (position, (param, arg)) in kernel.params.iter().zip(launch.args).enumerate() {
        if matches!(param.role, Some(ParamRole::Texture { .. } | ParamRole::Sampler { .. })) {
            let unsuited = |cause| format!("argument {position} does not suit `{}`: {cause}", param.name);
            handle(param, arg, launch).map_err(|cause| Diagnostic::error(unsuited(cause)))?;
        } else if supplied::inline_contents(param, arg).is_none() {
            argument(param, arg, launch)?;
        }
        if let Some(ParamRole::Binding { min_size, .. }) = param.role {
            let size = usize::try_from(supplied::bound_size(kernel, launch, position)).unwrap_or(usize::MAX);
            supplied::check_size(&param.name, min_size, size)?;
        }
    }
    let values = Values::new(kernel, launch.overrides)?;
    sizes(target, kernel, launch, &values).map(|()| values)
}

/// Says why an argument is not the texture or the sampler that its parameter takes.
fn handle(param: &ParamInfo, arg: &Arg, launch: &Request) -> Result<(), String> {
    match (Texture::taken_by(param), &param.role, arg) {
        (Some((ty, kind)), _, Arg::Texture { buffer, texture }) => {
            let texels = launch.buffers.get(*buffer).ok_or_else(|| format!("the launch has no buffer {buffer}"))?;
            texture.check(ty, kind, usize::try_from(texels.len).unwrap_or(usize::MAX))
        }
        (_, Some(ParamRole::Sampler { comparison, .. }), Arg::Sampler(sampler)) => sampler.check(*comparison),
        (texture, ..) => Err(format!("it is no {}", if texture.is_some() { "texture" } else { "sampler" })),
    }
}

fn argument(param: &ParamInfo, arg: &Arg, launch: &Request) -> Checked {
    let ParamInfo { name, ty, size, .. } = param;
    let given = match arg {
        Arg::Buffer(_) => {
            let takes_address = *size == 8 && (ty.starts_with("ptr") || ty == "i64" || ty == "bytes");
            require(takes_address, || format!("parameter `{name}` is {ty}, but was given a buffer"), "pass a value")?;
            8
        }
        Arg::Bytes(bytes) | Arg::Struct { bytes, .. } => bytes.len(),
        Arg::Texture { .. } | Arg::Sampler(_) => {
            return Err(Diagnostic::error(format!("parameter `{name}` ({ty}) cannot be given a texture or a sampler")));
        }
    };
    require(
        given == *size as usize,
        || format!("parameter `{name}` ({ty}) takes {size} bytes, but was given {given}"),
        "pass a value of the parameter's type",
    )?;
    addresses(arg).into_iter().try_for_each(|(offset, buffer)| {
        require(
            buffer < launch.buffers.len(),
            || format!("parameter `{name}` names buffer {buffer}, but the launch has {}", launch.buffers.len()),
            "add the buffer to the launch",
        )?;
        require(
            u64::from(offset) + 8 <= given as u64,
            || format!("an address at byte {offset} does not fit in the {given} bytes of parameter `{name}`"),
            "an address takes eight bytes",
        )
    })
}

/// Checks the grid, the block and the dynamic shared memory against what the code was compiled for.
fn sizes(target: Target, kernel: &KernelInfo, launch: &Request, values: &Values) -> Checked {
    let (name, block) = (&kernel.name, launch.block);
    require(
        !launch.grid.contains(&0) && !block.contains(&0),
        || format!("the launch is empty: grid {}, block {}", show(launch.grid), show(block)),
        "every dimension must be at least 1",
    )?;
    for ((&setting, given), axis) in kernel.workgroup_size.iter().zip(block).zip(['x', 'y', 'z']) {
        let wanted = values.of_setting(setting)?.unwrap_or(given);
        let source = if setting.is_fixed() { "was compiled for" } else { "has overrides that ask for" };
        require(
            wanted == given,
            || format!("`{name}` {source} {wanted} threads in {axis}, but the block has {given}"),
            "launch it with that block, or compile it for this one",
        )?;
    }
    let max = kernel.max_threads.unwrap_or(u32::MAX);
    require(
        threads(block) <= max.into(),
        || format!("`{name}` allows {max} threads in a block, but the launch has {}", threads(block)),
        "use a smaller block, or raise the kernel's launch bounds",
    )?;
    let fixed = kernel.dynamic_shared_bytes.filter(|setting| setting.is_fixed() && target != Target::Ptx);
    let room = fixed.map_or(u32::MAX, |fixed| fixed.value);
    require(
        launch.shared_bytes <= room,
        || format!("`{name}` was compiled for {room} bytes of dynamic shared memory, not {}", launch.shared_bytes),
        "compile it for this size",
    )
}

/// The global that the host would write these bytes to.
pub fn writable<'a>(reflection: &'a Reflection, name: &str, bytes: &[u8]) -> Result<&'a GlobalInfo, Diagnostic> {
    let writable = reflection.globals.iter().filter(|global| global.externally_initialized);
    let Some(global) = writable.clone().find(|global| global.name == name) else {
        let names = listed(writable.map(|global| &global.name));
        return Err(Diagnostic::error(format!("there is no global `{name}` that the host may write"))
            .help(format!("the externally initialised globals are: {names}")));
    };
    require(
        bytes.len() as u64 <= global.size,
        || format!("global `{name}` has {} bytes, but was given {}", global.size, bytes.len()),
        "pass data of the global's size",
    )
    .map(|()| global)
}

/// The global that the host would read.
pub fn readable<'a>(reflection: &'a Reflection, name: &str) -> Result<&'a GlobalInfo, Diagnostic> {
    reflection.globals.iter().find(|global| global.name == name).ok_or_else(|| {
        Diagnostic::error(format!("there is no global `{name}` that the host can see"))
            .help(format!("the visible globals are: {}", listed(reflection.globals.iter().map(|global| &global.name))))
    })
}

/// Checks that the device has what the code needs, and room for the launch.
pub fn device(
    device: &Description,
    reflection: &Reflection,
    kernel: &KernelInfo,
    launch: &Request,
    values: &Values,
) -> Checked {
    let (name, profile) = (&device.name, &device.profile);
    for feature in &reflection.requires {
        let is_new_enough = || match warpline_lower::SmSuffix::split(feature) {
            Some((sm, None)) => sm <= profile.sm,
            Some((sm, Some(warpline_lower::SmSuffix::Family))) => sm <= profile.sm && sm / 10 == profile.sm / 10,
            Some((sm, Some(_))) => sm == profile.sm,
            None => true,
        };
        let present = profile.features().find(|&(name, _)| name == feature).map_or_else(is_new_enough, |(_, has)| has);
        require(present, || format!("the code needs {feature}, which {name} lacks"), "compile it for this device")?;
    }
    if let Some(size) = kernel.subgroup_size {
        let has = || match &device.subgroup_sizes {
            Some(sizes) if sizes.start() == sizes.end() => format!("has {}", sizes.start()),
            Some(sizes) => format!("has {} to {}", sizes.start(), sizes.end()),
            None => "promises no size".into(),
        };
        require(
            device.subgroup_sizes.as_ref().is_some_and(|sizes| sizes.contains(&size)),
            || format!("`{}` is right only for a subgroup size of {size}, but {name} {}", kernel.name, has()),
            "run it on another device, or on the interpreter",
        )?;
    }
    for (what, given, max) in [("grid", launch.grid, device.max_grid), ("block", launch.block, device.max_block)] {
        require(
            given.iter().zip(&max).all(|(given, max)| given <= max),
            || format!("the {what} is {}, but {name} allows at most {}", show(given), show(max)),
            "use a smaller one",
        )?;
    }
    let dynamic = kernel.dynamic_shared_bytes.map_or(Ok(0), |_| values.dynamic_shared_bytes(kernel, launch))?;
    let shared = u128::from(kernel.shared_bytes) + u128::from(dynamic) + u128::from(values.shared_array_bytes(kernel)?);
    let buffers = kernel.bindings.iter().filter(|binding| binding.role != BindingRole::PushConstants);
    let count = |is_uniform| buffers.clone().filter(|it| it.role.is_uniform() == is_uniform).count() as u128;
    let limits = [
        ("threads in a block", threads(launch.block), u64::from(device.max_threads)),
        ("bytes of shared memory", shared, profile.max_shared_bytes.into()),
        ("storage buffers", count(false), profile.max_storage_buffers.into()),
        ("uniform buffers", count(true), device.max_uniform_buffers.into()),
        ("groups of bindings", group_count(kernel).into(), device.max_groups.into()),
    ];
    limits.into_iter().try_for_each(|(what, needed, max)| within_limit(device, what, needed, max))
}

/// Checks that a binding of this size is within the range that the device can address. One may hold several buffers, the
/// parameters' own bytes, or the heap.
#[cfg(any(feature = "vulkan", feature = "webgpu"))]
pub fn binding(device: &Description, info: &warpline_lower::reflection::BindingInfo, size: u64) -> Checked {
    let (kind, max) = match info.role {
        BindingRole::PushConstants => ("pushed", device.max_pushed_bytes.into()),
        role if role.is_uniform() => ("uniform", device.max_uniform_bytes),
        _ => ("storage", device.max_buffer_bytes),
    };
    within_limit(device, format_args!("bytes in the {kind} binding `{}`", info.name), size.into(), max)
}

fn within_limit(device: &Description, what: impl std::fmt::Display, needed: u128, max: u64) -> Checked {
    require(
        needed <= max.into(),
        || format!("the launch needs {needed} {what}, but {} allows {max}", device.name),
        "make the launch smaller, or run it on another device",
    )
}
