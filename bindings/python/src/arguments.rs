//! Python's values as a kernel's arguments.

use crate::building::Number;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use warpline::ir::{FuncId, Module, Param, Type};
use warpline::run::Arg;
use warpline::{Constant, Diagnostic, Diagnostics};
use warpline_bindings::Outcome;
use warpline_run::usage;

/// One argument. Only its parameter can say what bytes a number is.
#[derive(FromPyObject)]
pub enum Argument {
    /// A buffer's position; its elements' type in the text form, if they have one; and whether they have a sign.
    Array(usize, Option<String>, bool),
    /// Bytes with no padding at their end, and each address in them.
    Struct(PyBackedBytes, Vec<(u32, usize)>),
    /// `None` is the null pointer.
    Scalar(Option<Number>),
}

impl Argument {
    /// As much as is known before the kernel is: which buffers it names.
    pub fn untyped(&self) -> Arg {
        match self {
            &Self::Array(buffer, ..) => Arg::Buffer(buffer),
            Self::Struct(bytes, buffers) if buffers.is_empty() => Arg::Bytes(bytes.to_vec()),
            Self::Struct(bytes, buffers) => Arg::Struct { bytes: bytes.to_vec(), buffers: buffers.clone() },
            Self::Scalar(_) => Arg::Bytes(vec![0; 8]),
        }
    }

    /// The error is a cause and a way out.
    fn typed(
        &self,
        param: &Param,
        used: impl FnOnce(Type, bool) -> Option<Type>,
    ) -> Result<Arg, (String, &'static str)> {
        let ty = param.ty;
        let takes_address = param.by_value.is_none() && (ty.is_ptr() || ty == Type::I64);
        let mut arg = self.untyped();
        match (self, &mut arg) {
            (Self::Struct(..), Arg::Bytes(bytes) | Arg::Struct { bytes, .. }) => {
                let (size, align) = param.by_value.map_or((ty.bytes(), 1), |layout| (layout.size, layout.align));
                if ![bytes.len(), bytes.len().next_multiple_of(align as usize)].contains(&(size as usize)) {
                    return Err((format!("it has {size} bytes, not {}", bytes.len()), "check each field's dtype"));
                }
                bytes.resize(size as usize, 0);
            }
            _ if param.by_value.is_some() || ty.is_vector() => {
                return Err((
                    "it is a struct or a vector".into(),
                    "pass bytes, or a tuple of arrays and NumPy scalars",
                ));
            }
            (Self::Array(..) | Self::Scalar(None), _) if !takes_address => {
                return Err((format!("it is {ty}, not a pointer"), "pass a number"));
            }
            // What a shader's binding holds is often a struct, which any dtype may stand for.
            (Self::Array(_, Some(given), is_signed), _) if param.role.is_none() => {
                if let Some(used) = Type::from_name(given).and_then(|given| used(given, *is_signed)) {
                    let help = "convert the array with `astype`, or pass its raw bytes with `view(\"u1\")`";
                    return Err((format!("the kernel uses {used} elements, but the array has {given}"), help));
                }
            }
            (&Self::Scalar(Some(number)), Arg::Bytes(bytes)) => {
                let help = if ty.is_ptr() { "pass an array or None" } else { "an integer must be whole, and fit" };
                let bits = Constant::from(number).bits(ty).ok_or((format!("the number is no {ty}"), help))?;
                *bytes = (bits & ty.mask()).to_le_bytes()[..ty.bytes() as usize].to_vec();
            }
            _ => {}
        }
        Ok(arg)
    }
}

/// The arguments in their parameters' types.
pub fn bind(module: &Module, kernel: FuncId, arguments: &[Argument]) -> Outcome<Vec<Arg>> {
    let (function, name) = (&module[kernel], module.name(kernel));
    let params = usage::explicit_params(function);
    let error = |message| Diagnostic::error(message).at(module.symbol_place(kernel));
    let label = |param: &Param| module.get_str(param.name).map_or(param.ty.to_string(), String::from);
    if params.len() != arguments.len() {
        let error = error(format!("`{name}` takes {} arguments, but got {}", params.len(), arguments.len()));
        return Err(error
            .help(format!("give one for each of ({})", Vec::from_iter(params.iter().map(label)).join(", ")))
            .into());
    }
    let (mut args, mut errors) = (Vec::new(), Diagnostics::default());
    for (position, (param, argument)) in params.iter().zip(arguments).enumerate() {
        match argument.typed(param, |given, signed| usage::other_element_type(&function.body, position, given, signed))
        {
            Ok(arg) => args.push(arg),
            Err((cause, help)) => {
                errors.push(error(format!("argument {position} of `{name}` ({}): {cause}", label(param))).help(help));
            }
        }
    }
    errors.into_result().map(|()| args)
}
