//! What a launch passes to its kernel.

use super::array::WarplineArray;
use crate::boundary::{array, attempt, given, string};
use crate::error::WarplineError;
use std::ffi::{c_char, c_void};
use warpline::Diagnostic;
use warpline::ir::Dimension;
use warpline::run::{Arg, Dispatch, Texture, TextureFormat};
use warpline_bindings::refuse;

/// The arguments and the settings of a launch. It keeps its arrays alive, and can be launched many times.
pub struct WarplineArguments {
    pub dispatch: Dispatch,
    pub shared_bytes: Option<u32>,
}

/// No arguments so far.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_arguments_new() -> Box<WarplineArguments> {
    Box::new(WarplineArguments { dispatch: Dispatch::new([1; 3], [1; 3]), shared_bytes: None })
}

/// Adds a scalar, a struct, or the contents of a uniform buffer or of push constants. Eight zeros are a null pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_arguments_push_bytes(
    arguments: Option<&mut WarplineArguments>,
    bytes: *const c_void,
    size: usize,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        given(arguments, "arguments")?.dispatch.push_bytes(unsafe { array(bytes.cast(), size, "bytes") }?);
        Ok(())
    })
}

/// Adds an array, for a pointer or a binding.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_arguments_push_array(
    arguments: Option<&mut WarplineArguments>,
    array: Option<&WarplineArray>,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        given(arguments, "arguments")?.dispatch.push_array(&given(array, "array")?.0);
        Ok(())
    })
}

/// Puts an array's address at byte `offset` of the struct that was added last.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_arguments_put_array(
    arguments: Option<&mut WarplineArguments>,
    offset: u32,
    array: Option<&WarplineArray>,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        let (Dispatch { args, arrays, .. }, array) =
            (&mut given(arguments, "arguments")?.dispatch, given(array, "array")?);
        if let Some(Arg::Bytes(bytes)) = args.pop_if(|last| matches!(last, Arg::Bytes(_))) {
            args.push(Arg::Struct { bytes, buffers: Vec::new() });
        }
        let Some(Arg::Struct { buffers, .. }) = args.last_mut() else {
            return refuse("the last argument is no struct", "add its bytes first");
        };
        buffers.push((offset, arrays.len()));
        arrays.push(array.0.clone());
        Ok(())
    })
}

/// Adds a texture whose texels are in an array: each mip level in turn, and in it each layer or plane and each row.
/// `format` and `dimension` are WebGPU's words, such as "rgba8unorm" and "2d". `size` has the width, the height, and the
/// depth or the layers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_arguments_push_texture(
    arguments: Option<&mut WarplineArguments>,
    texels: Option<&WarplineArray>,
    format: *const c_char,
    dimension: *const c_char,
    size: *const u32,
    levels: u32,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        let (format, dimension) = unsafe { (string(format, "format")?, string(dimension, "dimension")?) };
        let unknown = |what, word| Diagnostic::error(format!("`{word}` is no {what} of a texture"));
        let format = TextureFormat::from_name(format).ok_or_else(|| unknown("format", format))?;
        let dimension = Dimension::from_name(dimension).ok_or_else(|| unknown("dimension", dimension))?;
        let mut texture = Texture::new(format, dimension, *given(unsafe { size.cast::<[u32; 3]>().as_ref() }, "size")?);
        texture.levels = levels;
        given(arguments, "arguments")?.dispatch.push_texture(texture, &given(texels, "texels")?.0);
        Ok(())
    })
}

/// Adds a sampler, from WebGPU's words with commas between them, such as "linear,repeat".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_arguments_push_sampler(
    arguments: Option<&mut WarplineArguments>,
    settings: *const c_char,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        let sampler =
            unsafe { string(settings, "settings") }?.parse().map_err(|cause: String| Diagnostic::error(cause))?;
        given(arguments, "arguments")?.dispatch.args.push(Arg::Sampler(sampler));
        Ok(())
    })
}

/// Gives a shader's override a value, by its name or id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_arguments_set_override(
    arguments: Option<&mut WarplineArguments>,
    name: *const c_char,
    value: f64,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        let (overrides, name) =
            (&mut given(arguments, "arguments")?.dispatch.overrides, unsafe { string(name, "name") }?);
        overrides.retain(|(earlier, _)| earlier != name);
        overrides.push((name.into(), value));
        Ok(())
    })
}

/// Sets the size of dynamic shared memory.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_arguments_set_shared_bytes(arguments: Option<&mut WarplineArguments>, bytes: u32) {
    arguments.into_iter().for_each(|arguments| arguments.shared_bytes = Some(bytes));
}

/// Unless `timed` is 0, measures how long the kernel runs, for `warpline_device_take_seconds`.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_arguments_set_timed(arguments: Option<&mut WarplineArguments>, timed: i32) {
    arguments.into_iter().for_each(|arguments| arguments.dispatch.timed = timed != 0);
}

/// Unless `strict` is 0, the interpreter's first warning fails the launch.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_arguments_set_strict(arguments: Option<&mut WarplineArguments>, strict: i32) {
    arguments.into_iter().for_each(|arguments| arguments.dispatch.strict = strict != 0);
}

/// Frees a launch's arguments. Launches that are queued do not need them.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_arguments_free(arguments: Option<Box<WarplineArguments>>) {
    drop(arguments);
}
