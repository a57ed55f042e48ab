//! What follows from the rest of a launch: the sizes of bound buffers, overrides, and the sizes that those decide.

use crate::request::Request;
use crate::{Arg, overrides};
use std::borrow::Cow;
use warpline_ir::{Diagnostic, OverrideKind};
use warpline_lower::reflection::{KernelInfo, OverrideInfo, ParamInfo, ParamRole, Setting};

/// The parameters that a launch has arguments for.
pub fn explicit(params: &[ParamInfo]) -> &[ParamInfo] {
    let takes_argument = |param: &ParamInfo| {
        matches!(
            param.role,
            None | Some(ParamRole::Binding { .. } | ParamRole::Texture { .. } | ParamRole::Sampler { .. })
        )
    };
    &params[..params.partition_point(takes_argument)]
}

/// The contents of a uniform buffer or of push constants, if the argument is those and not a buffer that has them.
pub fn inline_contents<'a>(param: &ParamInfo, arg: &'a Arg) -> Option<&'a [u8]> {
    match (&param.role, arg) {
        (Some(ParamRole::Binding { access, .. }), Arg::Bytes(bytes)) if !access.starts_with("read") => Some(bytes),
        _ => None,
    }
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

/// The values of a kernel's overrides and terms in one launch.
pub struct Values {
    /// The id and the bits of each override.
    overrides: Vec<(u32, u32)>,
    terms: Vec<Option<u32>>,
}

impl Values {
    pub fn new(kernel: &KernelInfo, given: &[(String, f64)]) -> Result<Self, Diagnostic> {
        let declared = kernel.params.iter().filter_map(|param| match &param.role {
            Some(ParamRole::Override(constant)) => Some((&param.name, constant)),
            _ => None,
        });
        let is_known =
            |key: &str| declared.clone().any(|(name, constant)| overrides::is_key_of(key, name, constant.id));
        if let Some((key, _)) = given.iter().find(|(key, _)| !is_known(key)) {
            return Err(overrides::unknown(&kernel.name, key));
        }
        let (mut values, mut derived) = (Self { overrides: Vec::new(), terms: Vec::new() }, Vec::new());
        for (name, constant) in declared {
            let number = given.iter().rfind(|(key, _)| overrides::is_key_of(key, name, constant.id));
            match (number.map(|&(_, number)| number), constant.term) {
                (None, Some(term)) => derived.push((constant.id, term)),
                (number, _) => {
                    let bits = number.or(constant.default).and_then(|number| override_kind(constant).bits(number));
                    values.overrides.push((constant.id, bits.ok_or_else(|| overrides::unset(name, &constant.ty))?));
                }
            }
        }
        if !kernel.terms.is_empty() {
            values.terms = kernel.evaluate_terms(|id| values.of_id(id));
        }
        for (id, term) in derived {
            values.overrides.push((id, values.of_term(term)?));
        }
        Ok(values)
    }

    fn of_id(&self, id: u32) -> Option<u32> {
        self.overrides.iter().find(|&&(own, _)| own == id).map(|&(_, bits)| bits)
    }

    fn of_term(&self, term: u32) -> Result<u32, Diagnostic> {
        let value = self.terms.get(term as usize).copied().flatten();
        value.ok_or_else(|| Diagnostic::error("an expression of the overrides has no value").help("change an override"))
    }

    /// The number, unless the launch is free to choose it.
    pub fn of_setting(&self, setting: Setting) -> Result<Option<u32>, Diagnostic> {
        setting.term.map_or(Ok(setting.id.is_none().then_some(setting.value)), |term| self.of_term(term).map(Some))
    }

    /// The size of dynamic shared memory: what the overrides need, or else what the launch asks for.
    pub fn dynamic_shared_bytes(&self, kernel: &KernelInfo, launch: &Request) -> Result<u32, Diagnostic> {
        kernel
            .dynamic_shared_bytes
            .and_then(|size| size.term)
            .map_or(Ok(launch.shared_bytes), |term| self.of_term(term))
    }

    /// The bytes in the shared arrays that overrides size.
    pub fn shared_array_bytes(&self, kernel: &KernelInfo) -> Result<u64, Diagnostic> {
        let bytes = |param: &ParamInfo| match param.role {
            Some(ParamRole::Array { term, .. }) if param.ty == "ptr.shared" => self.of_term(term).map(u64::from),
            _ => Ok(0),
        };
        kernel.params.iter().map(bytes).sum()
    }

    /// The launch's arguments, and one for each of the other parameters. It must have as many as are [`explicit`].
    pub fn arguments<'a>(&self, kernel: &KernelInfo, launch: &Request<'a>) -> Cow<'a, [Arg]> {
        let mut args = Cow::Borrowed(launch.args);
        for param in &kernel.params[launch.args.len()..] {
            let word = match &param.role {
                &Some(ParamRole::SizeOf { param, .. }) => {
                    Some(u32::try_from(bound_size(kernel, launch, param as usize)).unwrap_or(u32::MAX))
                }
                Some(ParamRole::Override(constant)) => self.of_id(constant.id),
                _ => None,
            };
            args.to_mut().push(Arg::Bytes(word.into_iter().flat_map(u32::to_le_bytes).collect()));
        }
        args
    }
}

/// The size of what a launch binds to the parameter at this position.
pub fn bound_size(kernel: &KernelInfo, launch: &Request, position: usize) -> u64 {
    match kernel.params.get(position).zip(launch.args.get(position)) {
        Some((_, &Arg::Buffer(buffer))) => launch.buffers.get(buffer).map_or(0, |extent| extent.len),
        Some((param, arg)) => inline_contents(param, arg).map_or(0, |bytes| bytes.len() as u64),
        None => 0,
    }
}
