//! The table of GPU operations: that each row is spelled as ptxas and LLVM spell it, and means what the hardware does.

#[path = "../common/mod.rs"]
mod common;
mod copies;
mod hardware;
mod inline_ptx;
mod machine;
mod manual;
mod matrices;
mod spelling;
mod target;
mod values;

use warpline::ir::{Axis, Builder, Function, Intrinsic, Kernel, Linkage, Module, Op, Type};
use warpline::run::{self, Gpu, Launch};
use warpline::{Compiler, Options};
use warpline_ir::intrinsic;

/// Adds a kernel in which each thread applies the operation to its own operands. Each operand and each result takes
/// eight bytes.
fn add_kernel(module: &mut Module, name: &str, id: Intrinsic) {
    let row = intrinsic::row(id);
    let mut function = Function::new(module.intern(name), Linkage::External, &[Type::PTR; 2], &[]);
    function.kernel = Some(Kernel::default());
    let mut b = Builder::define(&mut function);
    let (input, output, thread) = (b.arg(0), b.arg(1), b.global_id(Axis::X));
    let input = b.ptr_add(input, thread, 8 * row.params.len() as u32);
    let output = b.ptr_add(output, thread, 8 * row.results.len() as u32);
    let operands = Vec::from_iter(row.params.iter().enumerate().map(|(position, &ty)| {
        if let Some(example) = row.constants.iter().find(|constant| constant.position == position) {
            return b.constant(
                ty,
                if row.is_portable() && !row.results.is_empty() {
                    example.range.start().midpoint(*example.range.end())
                } else {
                    *example.range.start()
                },
            );
        }
        let address = b.ptr_offset(input, 8 * position as i64);
        let bits = b.load(Type::I64, address);
        if ty.has_offsets() {
            let offset = b.resize_unsigned(Type::I32, bits);
            return b.convert(Op::OffsetToPtr, ty, offset);
        }
        let bits = b.resize_unsigned(ty.as_int(), bits);
        b.reinterpret(ty, bits)
    }));
    let value = b.intrinsic(id, &operands);
    for (position, result) in b.results(value).enumerate() {
        let as_int = b.ty(result).as_int();
        let bits = b.reinterpret(as_int, result);
        let (bits, address) = (b.resize_unsigned(Type::I64, bits), b.ptr_offset(output, 8 * position as i64));
        b.store(address, bits);
    }
    b.ret(&[]);
    module.add_function(function);
}

fn module_of(id: Intrinsic) -> Module {
    let mut module = Module::new();
    add_kernel(&mut module, "apply", id);
    module
}

/// Runs a module's kernel `apply` on a GPU, or else on the interpreter.
fn launch(module: Module, gpu: Option<&mut Gpu>, launch: &mut Launch) -> Result<(), warpline::Diagnostics> {
    let Some(gpu) = gpu else { return run::interpret(&module, launch) };
    let target = gpu.options_for(launch);
    let mut options = Options::new(target.target);
    options.target = target;
    gpu.launch(&Compiler::new(options).compile([module])?, launch)
}

/// The results that [`add_kernel`]'s kernel gives for each list of operands.
fn apply(id: Intrinsic, module: Module, gpu: Option<&mut Gpu>, operands: &[u64]) -> Result<Vec<u64>, String> {
    let row = intrinsic::row(id);
    let threads = (operands.len() / row.params.len()) as u32;
    let mut job = Launch::new("apply", [threads.div_ceil(64), 1, 1], [threads.min(64), 1, 1]);
    job.push_buffer(operands.iter().flat_map(|bits| bits.to_le_bytes()).collect());
    job.push_buffer(vec![0; 8 * threads as usize * row.results.len()]);
    launch(module, gpu, &mut job).map_err(|error| error.to_string())?;
    Ok(job.buffers[1].as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
}
