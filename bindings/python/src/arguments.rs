//! Python's values as a kernel's arguments.

use crate::array::Array;
use crate::errors::attempt;
use crate::program::Kernel;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};
use warpline::ir::{TextureKind, TextureType, Type};
use warpline::reflection::{ParamInfo, ParamRole};
use warpline::run::{Arg, Dispatch, Texture};
use warpline::{Constant, Diagnostic, Diagnostics};

const SAMPLER_HELP: &str = "pass WebGPU's words, as in \"linear,repeat\"";

/// One argument. Only its parameter can say what bytes a number is.
enum Argument<'py> {
    Array(Bound<'py, Array>),
    /// Bytes with no padding at their end, and each address in them.
    Struct(PyBackedBytes, Vec<(u32, Bound<'py, Array>)>),
    Number(Constant),
    /// A sampler's settings.
    Text(String),
    /// The fields of `Texture`: texels, their format, and how many levels to make of them.
    Texture(Bound<'py, Array>, Option<String>, u32),
    Null,
}

/// A cause and a way out.
type Mistake = (String, &'static str);

impl<'py> Argument<'py> {
    /// The usual values, which need no call into Python.
    fn plain(value: &Bound<'py, PyAny>) -> Option<Self> {
        Some(if value.is_instance_of::<PyInt>() {
            let integer = value.extract::<i64>().map(i128::from).or_else(|_| value.extract());
            Self::Number(integer.map_or_else(|_| value.extract().unwrap_or(f64::INFINITY).into(), Constant::Int))
        } else if let Ok(array) = value.cast::<Array>() {
            Self::Array(array.clone())
        } else if let Ok(number) = value.cast::<PyFloat>() {
            Self::Number(number.value().into())
        } else if value.is_none() {
            Self::Null
        } else {
            return None;
        })
    }

    fn new(value: &Bound<'py, PyAny>, convert: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Some(plain) = Self::plain(value) {
            return Ok(plain);
        }
        let value = convert.call1((value,))?;
        match Self::plain(&value) {
            Some(plain) => Ok(plain),
            None if let Ok(text) = value.extract() => Ok(Self::Text(text)),
            None if let Ok((array, format, levels)) = value.extract() => Ok(Self::Texture(array, format, levels)),
            None => value.extract().map(|(bytes, arrays)| Self::Struct(bytes, arrays)),
        }
    }

    fn typed(
        self,
        kernel: &Kernel,
        (position, param): (usize, &ParamInfo),
        dispatch: &mut Dispatch,
    ) -> Result<Arg, Mistake> {
        if let Some(takes) = Texture::taken_by(param) {
            let help = "pass an array, or a `warpline.Texture`";
            return match self {
                Self::Array(array) => texture(takes, &array, None, 1, dispatch),
                Self::Texture(array, format, levels) => texture(takes, &array, format.as_deref(), levels, dispatch),
                _ => Err("it is a texture".into()),
            }
            .map_err(|cause| (cause, help));
        }
        let mut add = |array: &Bound<Array>| {
            dispatch.arrays.push(array.get().bytes.clone());
            dispatch.arrays.len() - 1
        };
        match (self, kernel.types[position].filter(|ty| !ty.is_vector())) {
            (Self::Text(settings), Some(Type::SAMPLER)) => {
                settings.parse().map(Arg::Sampler).map_err(|cause| (cause, SAMPLER_HELP))
            }
            (_, Some(Type::SAMPLER)) => Err(("it is a sampler".into(), SAMPLER_HELP)),
            (Self::Text(_) | Self::Texture(..), _) => {
                Err(("it is no sampler or texture".into(), "pass a number or an array"))
            }
            (Self::Struct(bytes, arrays), _) => {
                let (bytes, buffers) =
                    (padded(param, &bytes)?, Vec::from_iter(arrays.iter().map(|(at, it)| (*at, add(it)))));
                Ok(if buffers.is_empty() { Arg::Bytes(bytes) } else { Arg::Struct { bytes, buffers } })
            }
            (_, None) => {
                Err(("it is a struct or a vector".into(), "pass bytes, or a tuple of arrays and NumPy scalars"))
            }
            (Self::Number(number), Some(ty)) => {
                let help = if ty.is_ptr() { "pass an array or None" } else { "an integer must be whole, and fit" };
                let bits = number.bits(ty).ok_or_else(|| (format!("the number is no {ty}"), help))?;
                Ok(Arg::Bytes((bits & ty.mask()).to_le_bytes()[..ty.bytes() as usize].to_vec()))
            }
            (_, Some(ty)) if !ty.is_ptr() && ty != Type::I64 => {
                Err((format!("it is {ty}, not a pointer"), "pass a number"))
            }
            (Self::Null, _) => Ok(Arg::Bytes(vec![0; 8])),
            (Self::Array(array), _) => {
                // What a shader's binding holds is often a struct, which any dtype may stand for.
                if let Some((given, is_signed)) = array.get().element.filter(|_| param.role.is_none())
                    && let Some(used) = kernel.kernel.other_element_type(position, given, is_signed)
                {
                    let help = "convert the array with `astype`, or pass its raw bytes with `view(\"u1\")`";
                    return Err((format!("the kernel uses {used} elements, but the array has {given}"), help));
                }
                Ok(Arg::Buffer(add(&array)))
            }
        }
    }
}

/// Further levels are made on the host, in an array of their own.
fn texture(
    takes: (TextureType, TextureKind),
    array: &Bound<Array>,
    format: Option<&str>,
    levels: u32,
    dispatch: &mut Dispatch,
) -> Result<Arg, String> {
    let shape: Vec<u64> = array.getattr("shape").and_then(|it| it.extract()).map_err(|error| error.to_string())?;
    let Array { bytes, element } = array.get();
    let element = element.ok_or("its elements are not plain numbers")?;
    let mut texture = Texture::of_array(takes, element, &shape, format.map(str::parse).transpose()?)?;
    let mut texels = bytes.clone();
    if levels != 1 {
        texture.check(takes.0, takes.1, bytes.len() as usize)?;
        let mut all = vec![0; texture.bytes()];
        array.py().detach(|| bytes.read_into(&mut all)).map_err(|errors| errors.to_string())?;
        texture.add_levels(&mut all, levels)?;
        texels = bytes.device().array(&all).map_err(|errors| errors.to_string())?;
    }
    dispatch.arrays.push(texels);
    Ok(Arg::Texture { buffer: dispatch.arrays.len() - 1, texture })
}

/// A struct's bytes, with the padding at its end.
fn padded(param: &ParamInfo, bytes: &[u8]) -> Result<Vec<u8>, Mistake> {
    let (size, align) = match param.role {
        // They are the binding's contents, which the runtime checks.
        Some(ParamRole::Binding { .. }) => return Ok(bytes.to_vec()),
        _ => (param.size as usize, if param.ty == "bytes" { param.align as usize } else { 1 }),
    };
    if ![bytes.len(), bytes.len().next_multiple_of(align.max(1))].contains(&size) {
        return Err((format!("it has {size} bytes, not {}", bytes.len()), "check each field's dtype"));
    }
    Ok(bytes.iter().copied().chain(std::iter::repeat(0)).take(size).collect())
}

/// Gives a launch its arguments, in their parameters' types.
pub fn bind(kernel: &Kernel, args: &Bound<PyAny>, dispatch: &mut Dispatch) -> PyResult<()> {
    let convert = kernel.convert.bind(args.py());
    let args = match (args.cast::<PyList>(), args.cast::<PyTuple>()) {
        (Ok(list), _) => list.to_tuple(),
        (_, Ok(tuple)) => tuple.clone(),
        _ => {
            return Err(PyTypeError::new_err(format!(
                "`args` must be a list or a tuple, not {}",
                args.get_type().name()?
            )));
        }
    };
    let (params, name) = (kernel.kernel.params(), kernel.kernel.name());
    let error = |message| Diagnostic::error(message).at(kernel.kernel.place());
    let mut errors = Diagnostics::default();
    if params.len() != args.len() {
        let names = Vec::from_iter(params.iter().map(|param| param.name.as_str())).join(", ");
        let error = error(format!("`{name}` takes {} arguments, but got {}", params.len(), args.len()));
        return attempt(|| Err(error.help(format!("give one for each of ({names})")).into()));
    }
    dispatch.args.reserve_exact(params.len());
    for (position, value) in args.iter().enumerate() {
        match Argument::new(&value, convert)?.typed(kernel, (position, &params[position]), dispatch) {
            Ok(arg) => dispatch.args.push(arg),
            Err((cause, help)) => {
                let label = &params[position].name;
                errors.push(error(format!("argument {position} of `{name}` ({label}): {cause}")).help(help));
            }
        }
    }
    if errors.is_empty() { Ok(()) } else { attempt(|| Err(errors)) }
}
