//! The `devices` subcommand.

use crate::{Failure, output};
use warpline::run::{Gpu, GpuKind};
use warpline::{Profile, Target};

/// A device that is missing is no failure: its line says why it is.
pub fn list() -> Result<(), Failure> {
    output::print("interp  the interpreter\n")?;
    for &kind in GpuKind::ALL {
        let (summary, details) = match Gpu::open(kind) {
            Ok(gpu) => (gpu.name().to_owned(), vec![flags_for(kind.target(), &gpu.target_options().profile)]),
            Err(errors) => {
                let causes = Vec::from_iter(errors.iter().map(|error| error.message.as_str()));
                let advice = errors.iter().filter_map(|error| error.help.clone());
                (format!("not available: {}", causes.join("; ")), advice.collect())
            }
        };
        let details = String::from_iter(details.iter().map(|line| format!("{:8}{line}\n", "")));
        output::print(format!("{:8}{summary}\n{details}", kind.name()))?;
    }
    Ok(())
}

/// The flags with which `compile` makes code for this profile.
fn flags_for(target: Target, profile: &Profile) -> String {
    let baseline = Profile::baseline(target);
    let mut flags = vec![format!("--target {}", target.name())];
    match target {
        Target::Ptx => flags.push(format!("--arch sm_{}", profile.sm)),
        Target::SpirV => flags.push(format!("--vulkan {}.{}", profile.vulkan.0, profile.vulkan.1)),
        _ => {}
    }
    for (flag, wanted) in [("--enable", true), ("--disable", false)] {
        let differing =
            profile.features().zip(baseline.features()).filter(|&((_, has), (_, usual))| has == wanted && has != usual);
        let names = Vec::from_iter(differing.map(|((name, _), _)| name));
        flags.extend((!names.is_empty()).then(|| format!("{flag} {}", names.join(","))));
    }
    flags.extend(profile.subgroup_size.map(|lanes| format!("--subgroup-size {lanes}")));
    if profile.max_storage_buffers != baseline.max_storage_buffers {
        flags.push(format!("--max-storage-buffers {}", profile.max_storage_buffers));
    }
    flags.push(format!("--max-shared-bytes {}", profile.max_shared_bytes));
    flags.join(" ")
}
