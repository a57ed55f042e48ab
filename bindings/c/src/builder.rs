//! Writing a function.

use crate::boundary::{array, attempt, given, produce, string};
use crate::error::WarplineError;
use crate::module::WarplineModule;
use std::ffi::c_char;
use warpline::Constant;
use warpline_bindings::{Outcome, SharedBuilder, without_panic};

/// A value, a block or a string of one builder; 0 after an error.
pub type WarplineHandle = u64;

/// Writes one function. It keeps its first error, and ignores what follows, so only `warpline_builder_finish` needs
/// checking. A hook's builder reports its error when the hook returns.
pub struct WarplineBuilder {
    shared: SharedBuilder,
    pub so_far: Outcome,
    is_lent: bool,
}

impl WarplineBuilder {
    /// A hook's argument, which is not the caller's to free.
    pub fn lent(shared: &SharedBuilder) -> Self {
        Self { shared: shared.clone(), so_far: Ok(()), is_lent: true }
    }
}

fn step<T: Default>(builder: Option<&mut WarplineBuilder>, work: impl FnOnce(&SharedBuilder) -> Outcome<T>) -> T {
    let Some(builder) = builder.filter(|builder| builder.so_far.is_ok()) else { return T::default() };
    without_panic(|| work(&builder.shared)).map_err(|errors| builder.so_far = Err(errors)).unwrap_or_default()
}

/// Starts the function with this header in the text form, such as `kernel @scale(%data: ptr, %by: f32)`. The module
/// declares it from now on, and defines it once the builder is finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_module_define(
    module: Option<&mut WarplineModule>,
    header: *const c_char,
    out: *mut *mut WarplineBuilder,
) -> Option<Box<WarplineError>> {
    unsafe {
        produce(out, || {
            let shared = given(module, "module")?.shared.define(string(header, "header")?)?;
            Ok(WarplineBuilder { shared, so_far: Ok(()), is_lent: false })
        })
    }
}

/// Appends one instruction in the text form, in which `%0`, `%1`... are the operands: "fadd %0, %1",
/// "%x: f32 = load %0", "branch %0, %1, %2(%3)". If it has one result, the handle is that value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_builder_emit(
    builder: Option<&mut WarplineBuilder>,
    instruction: *const c_char,
    operands: *const WarplineHandle,
    count: usize,
) -> WarplineHandle {
    step(builder, |it| unsafe { it.emit(string(instruction, "instruction")?, array(operands, count, "operands")?) })
}

/// One result of an instruction that has several.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_builder_result(
    builder: Option<&mut WarplineBuilder>,
    instruction: WarplineHandle,
    position: usize,
) -> WarplineHandle {
    step(builder, |it| it.result(instruction, position))
}

/// One of the function's arguments.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_builder_arg(builder: Option<&mut WarplineBuilder>, position: usize) -> WarplineHandle {
    step(builder, |it| it.arg(position))
}

/// A whole number as a constant of a type such as "i32". It must fit, as signed or as unsigned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_builder_int(
    builder: Option<&mut WarplineBuilder>,
    r#type: *const c_char,
    number: i64,
) -> WarplineHandle {
    step(builder, |it| it.constant(unsafe { string(r#type, "type") }?, Constant::from(number)))
}

/// The nearest constant of a float type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_builder_float(
    builder: Option<&mut WarplineBuilder>,
    r#type: *const c_char,
    number: f64,
) -> WarplineHandle {
    step(builder, |it| it.constant(unsafe { string(r#type, "type") }?, Constant::from(number)))
}

/// A string, quoted as need be: a format, inline assembly, or a symbol's name, as in "call @%0(%1)".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_builder_string(
    builder: Option<&mut WarplineBuilder>,
    text: *const c_char,
) -> WarplineHandle {
    step(builder, |it| it.string(unsafe { string(text, "text") }?))
}

/// The address of a new stack slot. The optimiser keeps a slot that serves as a variable in registers.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_builder_slot(
    builder: Option<&mut WarplineBuilder>,
    size: u32,
    align: u32,
) -> WarplineHandle {
    step(builder, |it| it.slot(size, align))
}

/// A new block.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_builder_add_block(builder: Option<&mut WarplineBuilder>) -> WarplineHandle {
    step(builder, SharedBuilder::add_block)
}

/// A new last parameter of a block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_builder_add_param(
    builder: Option<&mut WarplineBuilder>,
    block: WarplineHandle,
    r#type: *const c_char,
) -> WarplineHandle {
    step(builder, |it| it.add_param(block, unsafe { string(r#type, "type") }?))
}

/// Goes on at the end of a block.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_builder_switch_to(builder: Option<&mut WarplineBuilder>, block: WarplineHandle) {
    step(builder, |it| it.switch_to(block));
}

/// Gives the instructions that follow this place in the file that the header names with `at "FILE"`.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_builder_set_place(builder: Option<&mut WarplineBuilder>, line: u32, column: u32) {
    step(builder, |it| it.set_place(line, column));
}

/// Verifies the function and puts it in its module. After an error it stays a declaration, and can be defined again.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_builder_finish(builder: Option<&mut WarplineBuilder>) -> Option<Box<WarplineError>> {
    attempt(|| {
        let builder = given(builder, "builder")?;
        builder.so_far.clone().inspect_err(|_| builder.shared.abandon())?;
        builder.shared.finish()
    })
}

/// Frees a builder, finished or not. It does nothing to a hook's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_builder_free(builder: *mut WarplineBuilder) {
    if unsafe { builder.as_ref() }.is_some_and(|builder| !builder.is_lent) {
        drop(unsafe { Box::from_raw(builder) });
    }
}
