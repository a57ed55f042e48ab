//! The arguments that follow from the rest of a launch: the sizes of bound buffers, and overrides.

use crate::{Arg, Launch, overrides};
use warpline_ir::{Diagnostic, OverrideKind};
use warpline_lower::reflection::{OverrideInfo, ParamInfo, ParamRole};

/// The parameters that a launch has arguments for.
pub fn explicit(params: &[ParamInfo]) -> &[ParamInfo] {
    &params[..params.partition_point(|param| matches!(param.role, None | Some(ParamRole::Binding { .. })))]
}

/// The type of an override.
pub fn override_kind(constant: &OverrideInfo) -> OverrideKind {
    OverrideKind::from_name(&constant.ty).unwrap_or(OverrideKind::U32)
}

/// Checks that a binding's buffer is large enough.
pub fn check_size(name: &str, min_size: u32, size: usize) -> Result<(), Diagnostic> {
    if size >= min_size as usize {
        return Ok(());
    }
    let error = format!("the binding `{name}` needs a buffer of at least {min_size} bytes, but got {size}");
    Err(Diagnostic::error(error).help("pass a larger one"))
}

/// The launch's arguments, and one for each of the other parameters. It must have as many as are [`explicit`].
pub fn arguments(params: &[ParamInfo], launch: &Launch) -> Result<Vec<Arg>, Diagnostic> {
    let is_set_by = |param: &ParamInfo, key: &str| match &param.role {
        Some(ParamRole::Override(constant)) => overrides::is_key_of(key, &param.name, constant.id),
        _ => false,
    };
    if let Some((key, _)) = launch.overrides.iter().find(|(key, _)| !params.iter().any(|param| is_set_by(param, key))) {
        return Err(overrides::unknown(&launch.kernel, key));
    }
    let size_of = |position: usize| match launch.args.get(position) {
        Some(&Arg::Buffer(buffer)) => launch.buffers.get(buffer).map_or(0, Vec::len),
        _ => 0,
    };
    let mut args = launch.args.clone();
    for (position, param) in params.iter().enumerate() {
        let name = &param.name;
        let word = match &param.role {
            &Some(ParamRole::Binding { min_size, .. }) => {
                check_size(name, min_size, size_of(position))?;
                continue;
            }
            &Some(ParamRole::SizeOf { param, .. }) => u32::try_from(size_of(param as usize)).unwrap_or(u32::MAX),
            Some(ParamRole::Override(constant)) => {
                let given = launch.overrides.iter().rfind(|(key, _)| is_set_by(param, key)).map(|&(_, number)| number);
                given
                    .or(constant.default)
                    .and_then(|number| override_kind(constant).bits(number))
                    .ok_or_else(|| overrides::unset(name, &constant.ty))?
            }
            _ => continue,
        };
        args.push(Arg::Bytes(word.to_le_bytes().to_vec()));
    }
    Ok(args)
}
