//! The PTX back end, for `sm_70` and up, with CUDA's ABI.
//!
//! [`legalize`] rewrites each body until it is in the [`form`] where every instruction has a direct spelling, and
//! [`function`] writes that.

mod abi;
mod form;
mod function;
mod globals;
mod header;
mod legalize;
mod lines;
mod names;
mod reflect;
mod text;

use crate::{Artifact, Reflection, TargetOptions, calls, messages};
use abi::Abi;
use header::Header;
use lines::LineTable;
use names::Names;
use text::Text;
use warpline_ir::analysis::CallGraph;
use warpline_ir::scratch::{self, Bump};
use warpline_ir::{Diagnostic, Diagnostics, Module, Stage, Type};
use warpline_passes::runner::{Code, Pass, Runner};

/// The oldest architecture with PTX's memory model and independent threads.
const OLDEST_SM: u32 = 70;
/// About how many bytes of text an instruction takes.
const BYTES_PER_VALUE: usize = 32;

/// What writing any part of a module needs.
struct Context<'a> {
    module: &'a Module,
    names: Names<'a>,
    sm: u32,
    header: Header,
    abi: Abi,
}

/// Compiles a module to PTX text.
pub fn emit(mut module: Module, options: &TargetOptions, runner: &mut Runner) -> Result<Artifact, Diagnostics> {
    let sm = options.profile.sm;
    if sm < OLDEST_SM {
        let error = Diagnostic::error(format!("sm_{sm} is too old an architecture"));
        return Err(error.help(format!("choose sm_{OLDEST_SM} or a later one")).into());
    }
    refuse_graphics(&module)?;
    let mut scratch = scratch::for_passes();
    remove_tail_cycles(&mut module, runner, &scratch)?;
    let messages = runner.try_run(Pass::CudaMessages, &mut module, messages::lower_for_cuda)?;
    legalize::module(&mut module, options, runner, &mut scratch)?;

    let header = Header::new(&module, &options.profile)?;
    let abi = Abi::new(&module, options.relocatable);
    let context = Context { module: &module, names: Names::new(&module), sm, header, abi };
    let reflection = Reflection { messages, ..reflect::describe(&context, options, &scratch)? };
    let mut code = Code::default();
    runner.try_run(Pass::WritePtx, &mut code, |code| {
        write(&context, options.line_tables.then(LineTable::default), &mut scratch).map(|text| code.0 = text)
    })?;
    Ok(Artifact::new(code.0, reflection))
}

/// PTX has no graphics stages, and its textures are not those of a shader.
fn refuse_graphics(module: &Module) -> Result<(), Diagnostics> {
    let errors = module.functions().iter().filter_map(|(func, function)| {
        let cause = match function.kernel.map_or(Stage::Compute, |kernel| kernel.stage) {
            Stage::Compute if function.param_types().any(Type::is_handle) => "takes a texture or a sampler".into(),
            Stage::Compute => return None,
            stage => format!("is a {} stage", stage.name()),
        };
        let error = Diagnostic::error(format!("`{}` {cause}, which PTX cannot express", module.name(func)));
        Some(error.at(module.symbol_place(func)).help("compile it to SPIR-V, MSL or WGSL"))
    });
    Diagnostics::from_iter(errors).into_result()
}

/// PTX has no tail calls, so a cycle of them would overflow the stack.
fn remove_tail_cycles(module: &mut Module, runner: &mut Runner, scratch: &Bump) -> Result<(), Diagnostics> {
    runner.run(Pass::ExposeTailCalls, module, calls::expose_indirect_tail_calls)?;
    runner.run(Pass::LoopTailCalls, module, |module| calls::loop_tail_calls(module, scratch))
}

fn write(context: &Context, mut lines: Option<LineTable>, scratch: &mut Bump) -> Result<Vec<u8>, Diagnostics> {
    let Context { module, sm, .. } = *context;
    let values: usize = module.functions().values().map(|function| function.body.num_values()).sum();
    let mut text = Text::with_capacity(512 + BYTES_PER_VALUE * values);
    context.header.write(&mut text);
    function::write_prototypes(context, &mut text);
    let mut errors = globals::write(context, &mut text, scratch);
    pin_recursive_functions(context, &mut text, scratch);
    for (func, _) in module.functions().iter().filter(|(_, function)| !function.is_declaration()) {
        scratch.reset();
        let order = form::check(module, func, sm, scratch);
        errors.extend(
            order.and_then(|order| function::write(context, func, order, &mut text, lines.as_mut(), scratch)).err(),
        );
    }
    if let Some(lines) = lines {
        lines.finish(module, &mut text);
    }
    errors.into_result().map(|()| text.into_bytes())
}

/// ptxas 12 and 13, and the driver with them, crash when they find that the only call into a cycle of internal
/// functions is dead. They do not if a variable holds those functions' addresses.
fn pin_recursive_functions(context: &Context, text: &mut Text, scratch: &Bump) {
    let module = context.module;
    if module.functions().len() < 2 {
        return;
    }
    let graph = CallGraph::new(module, scratch);
    for func in module.functions().keys().filter(|&func| graph.is_recursive(func)) {
        text.str(".global .u64 $recursive").number(func.as_u32()).str(" = ").str(context.names.get(func)).str(";\n");
    }
}

/// Does all that comes before text is written, so that tests can interpret the result with no GPU.
pub fn legalize_for_ptx(module: &mut Module, options: &TargetOptions) -> Result<(), Diagnostics> {
    let (runner, scratch) = (&mut Runner::default(), &mut Bump::new());
    remove_tail_cycles(module, runner, scratch)?;
    legalize::module(module, options, runner, scratch)
}
